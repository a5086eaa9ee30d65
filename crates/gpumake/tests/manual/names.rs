//! The commands, flags and variables that the manual's sentences name are those that exist.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use gpumake::variables::GROUPS;
use gpumake_report::build::STAGES;
use gpumake_toolchain::CompilerKind;

use crate::pages::{Page, assert_none, files, repository};
use crate::shell::commands;

/// Names that look like gpumake's variables, and why the table leaves them out.
const UNLISTED: [(&str, &str); 6] = [
    ("GPUMAKE_EXECUTABLE", "it is a variable in CMake"),
    ("GPUMAKE_NESTED", "gpumake sets it for its own children"),
    (
        "GPUMAKE_PROBE",
        "gpumake sets it to ask whether a script leads back to it",
    ),
    ("GPUMAKE_TEST_ALL_HEADERS", "only the tests read it"),
    ("GPUMAKE_TEST_TOOLS", "only the tests read it"),
    (
        "GPUMAKE_WRAPPERS",
        "gpumake sets it for the wrappers that it runs",
    ),
];

fn variables() -> impl Iterator<Item = &'static str> {
    (GROUPS.iter()).flat_map(|group| group.variables.iter().map(|(name, _)| *name))
}

pub(crate) fn is_variable(name: &str) -> bool {
    variables().any(|listed| listed == name)
}

fn is_unknown_variable(word: &&str) -> bool {
    let is_whole = word.starts_with("GPUMAKE_") && !word.ends_with('_');
    is_whole && !is_variable(word) && !UNLISTED.iter().any(|(name, _)| name == word)
}

fn is_in_a_variable(letter: char) -> bool {
    letter.is_ascii_uppercase() || letter == '_'
}

/// The product's sources, but for the table of variables.
fn sources() -> Vec<String> {
    let sources = files("crates", "rs").filter(|path| {
        path.iter().any(|part| part == "src") && !path.ends_with("gpumake/src/variables.rs")
    });
    Vec::from_iter(sources.map(|path| fs::read_to_string(path).unwrap()))
}

/// What stands between double quotes in them.
fn literals() -> BTreeSet<String> {
    sources()
        .iter()
        .flat_map(|text| text.split('"'))
        .map(str::to_owned)
        .collect()
}

#[test]
fn the_table_has_each_variable_of_gpumake_s_that_the_sources_read() {
    let literals = literals();
    let names = literals
        .iter()
        .filter(|it| it.chars().all(is_in_a_variable));
    let unknown = names.map(String::as_str).filter(is_unknown_variable);
    assert_none(unknown.map(|name| format!("add {name} to crates/gpumake/src/variables.rs")));
}

#[test]
fn the_sources_read_each_variable_in_the_table() {
    let literals = literals();
    let is_read = |name: &str| match name.strip_prefix("GPUMAKE_REMOTE_") {
        Some(key) => literals.contains(&key.to_lowercase().replace('_', "-")),
        // A library finds the user's folders.
        None => literals.contains(name) || name.starts_with("XDG_"),
    };
    let unread = variables().filter(|name| !is_read(name));
    assert_none(unread.map(|name| format!("nothing reads {name}")));
}

#[test]
fn each_variable_in_the_manual_exists() {
    assert_none(Page::all().iter().flat_map(|page| {
        let code = page.spans.iter().chain(page.blocks.iter().map(|it| &it.1));
        let words = code.flat_map(|text| text.split(|letter| !is_in_a_variable(letter)));
        (words.filter(is_unknown_variable)).map(|name| format!("{}: there is no {name}", page.name))
    }));
}

#[test]
fn the_help_lists_exactly_the_stages_that_the_sources_have() {
    let sources = sources();
    let definitions = sources
        .iter()
        .flat_map(|text| text.split(": Stage = Stage::new(\"").skip(1));
    let defined = BTreeSet::from_iter(definitions.filter_map(|rest| rest.split('"').next()));
    assert_eq!(defined, BTreeSet::from(STAGES.map(|(name, _)| name)));
}

#[test]
fn the_glossary_has_each_stage_that_the_help_lists() {
    let glossary = Page::read(&repository().join("docs/glossary.md"));
    let names = STAGES.iter().map(|(name, _)| name.to_string());
    let missing = names.filter(|name| !glossary.spans.contains(name));
    assert_none(missing.map(|name| format!("the glossary lacks the stage `{name}`")));
}

/// Whether a word is neither a compiler nor a stand-in such as `COMPILER`.
fn looks_like_a_command(word: &str) -> bool {
    word.starts_with(char::is_lowercase)
        && word != "help"
        && CompilerKind::of(Path::new(word)).is_none()
}

/// Whether a phrase such as `gpumake cache trim [--size N]` names a command and flags of it.
fn exists(phrase: &str, commands: &[(String, clap::Command)]) -> bool {
    let names = |path: &str| format!("{phrase} ").starts_with(&format!("{path} "));
    let (path, command) = commands.iter().rfind(|(path, _)| names(path)).unwrap();
    if path == "gpumake nvcc" {
        return true;
    }
    let words = phrase[path.len()..]
        .split([' ', '[', ']'])
        .filter(|it| !it.is_empty());
    words
        .take_while(|&word| word != "--")
        .all(|word| match word.strip_prefix("--") {
            Some(flag) => (command.get_arguments()).any(|it| it.get_long() == Some(flag)),
            None => !command.has_subcommands() || !looks_like_a_command(word),
        })
}

#[test]
fn each_command_and_flag_in_a_sentence_exists() {
    let commands = commands();
    assert_none(Page::all().iter().flat_map(|page| {
        let phrases = page.spans.iter().filter(|it| it.starts_with("gpumake "));
        let wrong = phrases.filter(|phrase| !exists(phrase, &commands));
        wrong.map(|phrase| format!("{}: there is no `{phrase}`", page.name))
    }));
}
