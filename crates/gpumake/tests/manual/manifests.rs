//! The manual's TOML is what gpumake reads.

use gpumake_project::tuning::Results;
use gpumake_project::{Project, Request};
use toml::Table;

use crate::names::is_variable;
use crate::pages::{Page, assert_none};
use crate::reader::Reader;

const HEADING: &str = "[project]\nname = \"excerpt\"\n";

/// Loading a project reads its manifest, and looks for none of the files or targets that it names.
fn check_manifest(text: &str) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("gpumake.toml"), text).unwrap();
    let request = Request {
        directory: Some(folder.path().to_owned()),
        ..Request::default()
    };
    Project::load(request)
        .map(drop)
        .map_err(|error| error.to_string())
}

fn check_results(text: &str) -> Result<(), String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Results::read(file.path())
        .map(drop)
        .map_err(|error| error.to_string())
}

/// Each key of `remote.toml` has a variable of the same name.
fn check_remote(table: &Table) -> Result<(), String> {
    let variable = |key: &str| format!("GPUMAKE_REMOTE_{}", key.replace('-', "_").to_uppercase());
    let mut keys = table.keys().filter(|&key| key != "address");
    let unknown = keys.find(|key| !is_variable(&variable(key)));
    unknown.map_or(Ok(()), |key| Err(format!("remote.toml has no `{key}`")))
}

/// Tells by its keys what a block is an excerpt of.
fn check(text: &str) -> Result<(), String> {
    let table: Table = text.parse().map_err(|error| format!("{error}"))?;
    let has = |key| table.contains_key(key);
    if ["build-dependencies", "build-system", "tool"]
        .into_iter()
        .any(has)
    {
        Ok(())
    } else if has("address") {
        check_remote(&table)
    } else if has("result") {
        check_results(text)
    } else if has("project") {
        check_manifest(text)
    } else if has("sources") {
        check_manifest(&format!("{HEADING}[[library]]\nname = \"excerpt\"\n{text}"))
    } else {
        check_manifest(&format!("{HEADING}{text}"))
    }
}

#[test]
fn each_excerpt_parses() {
    assert_none(Page::all().iter().flat_map(|page| {
        let faults = page.blocks_in("toml").filter_map(|text| check(text).err());
        faults.map(|fault| format!("{}: {fault}", page.name))
    }));
}

#[test]
fn each_whole_manifest_builds() {
    let pages = Page::all();
    let blocks = pages.iter().flat_map(|page| page.blocks_in("toml"));
    let whole = Vec::from_iter(blocks.filter(|text| text.starts_with("[project]")));
    assert!(!whole.is_empty());
    let reader = Reader::new();
    assert_none(whole.iter().filter_map(|text| {
        reader.sandbox.write("gpumake.toml", text);
        reader.enter("gpumake clean && gpumake build").err()
    }));
}
