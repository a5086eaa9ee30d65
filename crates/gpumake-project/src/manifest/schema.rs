//! The manifest's JSON Schema.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

use super::Manifest;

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
