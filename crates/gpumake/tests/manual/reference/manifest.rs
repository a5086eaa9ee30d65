//! Makes the manifest's page from its JSON Schema.

use serde_json::{Map, Value};

use super::table;
use crate::pages::anchor;
use crate::support::Sandbox;

const INTRODUCTION: &str = "# Manifest reference

Every key of `gpumake.toml`, as `gpumake schema` describes it. [The guide](../manifest.md) shows them
in use. A *scalar* is a string, an integer or a boolean.
";

/// Keys that many tables share are described once: those that both named tables have.
const GROUPS: [(&str, [&str; 2]); 3] = [
    ("switches", ["cuda", "profile"]),
    ("flags", ["source", "profile"]),
    ("settings", ["defaults", "when"]),
];

type Keys = Map<String, Value>;

pub(super) fn page() -> String {
    let schema = Sandbox::new().json(&["schema"]);
    let tables = schema["definitions"].as_object().unwrap();
    let groups = groups(tables);
    let mut page = INTRODUCTION.to_owned() + &section("The top level", &schema, &[]);
    for (name, table) in tables.iter().filter(|it| it.1.get("properties").is_some()) {
        page += &section(name, table, &groups);
    }
    for (name, keys) in &groups {
        let rows = rows(keys, &Value::Null);
        page += &format!("\n## {name}\n\nKeys that several tables share.\n{rows}");
    }
    page
}

fn groups(tables: &Keys) -> Vec<(&'static str, Keys)> {
    let mut groups = Vec::<(_, Keys)>::new();
    for (name, pair) in GROUPS {
        let [mut keys, others] = pair.map(|table| keys(&tables[table]));
        let is_taken = |key: &String| groups.iter().any(|(_, earlier)| earlier.contains_key(key));
        keys.retain(|key, _| others.contains_key(key) && !is_taken(key));
        groups.push((name, keys));
    }
    groups
}

fn keys(table: &Value) -> Keys {
    table["properties"].as_object().unwrap().clone()
}

fn section(name: &str, table: &Value, groups: &[(&str, Keys)]) -> String {
    let mut keys = keys(table);
    let mut shared = Vec::new();
    for (group, members) in groups {
        if members.keys().all(|member| keys.contains_key(member)) {
            keys.retain(|key, _| !members.contains_key(key));
            shared.push(format!("[{group}](#{group})"));
        }
    }
    let mut text = format!("\n## {name}\n\n{}", description(table));
    if !shared.is_empty() {
        text += &format!(" It also takes the {}.", shared.join(", the "));
    }
    text + "\n" + &rows(&keys, &table["required"])
}

fn description(schema: &Value) -> String {
    let text = schema["description"].as_str();
    text.unwrap_or_else(|| panic!("nothing describes {schema}"))
        .to_owned()
}

fn rows(keys: &Keys, required: &Value) -> String {
    let row = |(key, schema): (&String, &Value)| {
        let is_required = required
            .as_array()
            .into_iter()
            .flatten()
            .any(|it| it == key);
        let mark = if is_required { " (required)" } else { "" };
        let kind = type_of(schema).replace("string or integer or boolean", "scalar");
        [format!("`{key}`{mark}"), kind, description(schema)]
    };
    table(["key", "type", "meaning"], keys.iter().map(row))
}

fn type_of(schema: &Value) -> String {
    if let Some(path) = schema["$ref"].as_str() {
        let name = path.trim_start_matches("#/definitions/");
        return format!("[{name}](#{})", anchor(name));
    }
    if let Some(constant) = schema.get("const") {
        return format!("`{constant}`");
    }
    let alternatives = ["anyOf", "oneOf", "allOf"]
        .iter()
        .find_map(|key| schema[key].as_array());
    let mut forms: Vec<_> = match (alternatives, &schema["type"]) {
        (Some(forms), _) => forms.iter().map(type_of).collect(),
        (None, Value::Array(names)) => names.iter().map(|name| named(name, schema)).collect(),
        (None, name) => vec![named(name, schema)],
    };
    forms.dedup();
    forms.join(" or ")
}

fn named(name: &Value, schema: &Value) -> String {
    let of = |container: &str, members: &Value| match type_of(members).as_str() {
        "" => container.to_owned(),
        members => format!("{container} of {members}"),
    };
    match name.as_str().unwrap_or_default() {
        "array" => of("list", &schema["items"]),
        "object" => of("table", &schema["additionalProperties"]),
        other => other.to_owned(),
    }
}
