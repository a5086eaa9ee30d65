//! Writes results into the text of an existing file, keeping its comments and its layout.

use toml_edit::{ArrayOfTables, DocumentMut, Item, RawString, Table, TomlError};

use super::Record;

const RESULT: &str = "result";

/// The keys in which two records for one kernel, device and size can differ.
const MEASURED: [&str; 3] = ["driver", "evaluations", "finalists"];

/// Replaces the records in `text` with `new`. `old` holds the records that `text` has now, in
/// order. A `version` takes the place of the file's.
pub(super) fn edit(
    text: &str,
    old: &[Record],
    new: &[Record],
    version: Option<u32>,
) -> Result<String, TomlError> {
    let mut document: DocumentMut = text.parse()?;
    if let (Some(version), Some(value)) = (version, document["version"].as_value_mut()) {
        let decor = value.decor().clone();
        *value = i64::from(version).into();
        *value.decor_mut() = decor;
    }
    let written = take_tables(&mut document);
    let mut tables = ArrayOfTables::new();
    for (position, record) in (1..).zip(new) {
        let same_key = old.iter().zip(written.iter());
        let mut same_key =
            Vec::from_iter(same_key.filter(|(other, _)| other.key() == record.key()));
        same_key.sort_by_key(|(other, _)| *other != record);
        let fresh = || Ok(take_tables(&mut record.to_text().parse()?).remove(0));
        let mut table = match same_key.first() {
            Some(&(same, table)) if same == record => table.clone(),
            Some(&(_, table)) => remeasured(table.clone(), &fresh()?),
            None => fresh()?,
        };
        // A merge by hand can leave two tables for one record.
        for (_, duplicate) in same_key.iter().skip(1) {
            let prefix = text_of(table.decor().prefix()).to_owned();
            let comments = comments([duplicate.decor().prefix()]);
            table.decor_mut().set_prefix(prefix + &comments);
        }
        table.set_position(Some(position));
        tables.push(table);
    }
    document.insert(RESULT, Item::ArrayOfTables(tables));
    Ok(document.to_string())
}

fn take_tables(document: &mut DocumentMut) -> ArrayOfTables {
    let item = document.remove(RESULT).unwrap_or_default();
    item.into_array_of_tables().unwrap_or_default()
}

/// Updates the measured keys. The lines of the old finalists disappear, so their comments move
/// above the list.
fn remeasured(mut table: Table, fresh: &Table) -> Table {
    for name in MEASURED {
        let (Some((mut key, item)), Some(value)) =
            (table.get_key_value_mut(name), fresh[name].as_value())
        else {
            continue;
        };
        let mut value = value.clone();
        if let Some(old) = item.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        if let Some(list) = item.as_array() {
            let decors = list.iter().map(|finalist| finalist.decor());
            let around = decors.flat_map(|decor| [decor.prefix(), decor.suffix()]);
            let comments = comments(around.chain([Some(list.trailing())]));
            let prefix = text_of(key.leaf_decor().prefix()).to_owned();
            key.leaf_decor_mut().set_prefix(prefix + &comments);
        }
        *item = Item::Value(value);
    }
    table
}

/// The comments in some runs of white space, one to a line.
fn comments<'a>(spaces: impl IntoIterator<Item = Option<&'a RawString>>) -> String {
    let lines = spaces.into_iter().flat_map(|space| text_of(space).lines());
    let comments = lines.map(str::trim).filter(|line| !line.is_empty());
    comments.flat_map(|comment| [comment, "\n"]).collect()
}

fn text_of(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}
