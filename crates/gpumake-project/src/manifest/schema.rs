//! The manifest's JSON Schema, and the reference page that is made from it.

use indexmap::IndexSet;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Map, Value};

use super::Manifest;

/// Keys that many tables share are described once: those that both named tables have.
const GROUPS: [(&str, &str, &str); 3] = [
    ("switches", "cuda", "profile"),
    ("flags", "source", "profile"),
    ("settings", "defaults", "when"),
];

/// The JSON Schema of `gpumake.toml`, in the draft that TOML editors read.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(for_toml));
    settings
        .into_generator()
        .into_root_schema_for::<Manifest>()
        .into()
}

/// TOML has no null, and a description's line breaks are only those of its comment.
fn for_toml(schema: &mut schemars::Schema) {
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
    }
    if let Some(Value::Array(forms)) = schema.get_mut("anyOf") {
        forms.retain(|form| form["type"] != "null");
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    schema.remove("format");
    schema.remove("default");
}

/// The reference page, in Markdown.
pub fn reference() -> String {
    let schema = schema();
    let tables = &schema["definitions"];
    let mut page = "# Manifest reference\n\n\
        Every key of `gpumake.toml`. [The guide](manifest.md) shows them in use. This page is made\n\
        from the JSON Schema that `gpumake schema` prints, by `gpumake schema --markdown`.\n"
        .to_owned();
    let groups = groups(tables);
    page += &section("The top level", &schema, &[]);
    for (name, table) in tables.as_object().into_iter().flatten() {
        if table.get("properties").is_some() {
            page += &section(name, table, &groups);
        }
    }
    for (name, keys) in &groups {
        page += &format!(
            "\n## {name}\n\nKeys that several tables share.\n\n{}",
            rows(keys, &Value::Null)
        );
    }
    page
}

type Group = (&'static str, Map<String, Value>);

fn groups(tables: &Value) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for (name, first, second) in GROUPS {
        let mut keys = properties(&tables[first]);
        let others = properties(&tables[second]);
        keys.retain(|key, _| {
            others.contains_key(key) && !groups.iter().any(|(_, earlier)| earlier.contains_key(key))
        });
        groups.push((name, keys));
    }
    groups
}

fn properties(table: &Value) -> Map<String, Value> {
    table["properties"].as_object().cloned().unwrap_or_default()
}

fn section(name: &str, table: &Value, groups: &[Group]) -> String {
    let mut keys = properties(table);
    let mut shared = Vec::new();
    for (group, members) in groups {
        if members.keys().all(|member| keys.contains_key(member)) {
            keys.retain(|key, _| !members.contains_key(key));
            shared.push(format!("[{group}](#{group})"));
        }
    }
    let mut text = format!(
        "\n## {name}\n\n{}",
        table["description"].as_str().unwrap_or_default()
    );
    if !shared.is_empty() {
        text += &format!(" It also takes the {}.", shared.join(", the "));
    }
    text + "\n\n" + &rows(&keys, &table["required"])
}

fn rows(keys: &Map<String, Value>, required: &Value) -> String {
    let row = |(key, schema): (&String, &Value)| {
        let is_required = required
            .as_array()
            .is_some_and(|required| required.iter().any(|name| name == key));
        let description = schema["description"]
            .as_str()
            .unwrap_or_default()
            .replace('|', "\\|");
        format!(
            "| `{key}`{} | {} | {description} |\n",
            if is_required { " (required)" } else { "" },
            type_of(schema)
        )
    };
    "| key | type | meaning |\n|---|---|---|\n".to_owned()
        + &keys.iter().map(row).collect::<String>()
}

fn type_of(schema: &Value) -> String {
    let either =
        |forms: Vec<String>| Vec::from_iter(IndexSet::<String>::from_iter(forms)).join(" or ");
    if let Some(name) = schema["$ref"]
        .as_str()
        .and_then(|path| path.rsplit('/').next())
    {
        return format!("[{name}](#{})", name.replace('.', ""));
    }
    if let Some(constant) = schema.get("const") {
        return format!("`{constant}`");
    }
    if let Some(forms) = ["anyOf", "oneOf", "allOf"]
        .iter()
        .find_map(|key| schema[key].as_array())
    {
        return either(forms.iter().map(type_of).collect());
    }
    let one = |name: &Value| match name.as_str().unwrap_or_default() {
        "array" => schema.get("items").map_or("list".to_owned(), |item| {
            format!("list of {}", type_of(item))
        }),
        "object" => format!("table of {}", type_of(&schema["additionalProperties"])),
        other => other.to_owned(),
    };
    match &schema["type"] {
        Value::Array(names) => either(names.iter().map(one).collect()),
        name => one(name),
    }
}
