//! Each command's `--help` explains every flag, and has examples that work.

use std::collections::HashSet;

use crate::pages::assert_none;
use crate::reader::Reader;
use crate::shell::{Example, commands};
use crate::support::Sandbox;

#[test]
fn each_command_prints_an_example_of_itself() {
    let sandbox = Sandbox::new();
    for (path, command) in commands() {
        let words = Vec::from_iter(path.split(' ').map(str::to_owned));
        let mut examples = Example::in_help(&command).into_iter();
        let own = examples.find(|example| example.calls().any(|call| call.starts_with(&words)));
        let own = own.unwrap_or_else(|| panic!("`{path}` has no example"));
        let help = sandbox
            .gpumake(&["help"])
            .args(&words[1..])
            .assert()
            .success();
        let help = String::from_utf8_lossy(&help.get_output().stdout);
        assert!(help.contains(&own.line) && !help.contains('\x1b'), "{help}");
    }
}

#[test]
fn each_command_and_flag_is_explained() {
    for (path, command) in commands() {
        assert!(command.get_about().is_some(), "{path}");
        for flag in command.get_arguments() {
            assert!(flag.get_help().is_some(), "{path}: {}", flag.get_id());
        }
    }
}

#[test]
fn each_example_parses() {
    let examples = (commands().into_iter()).flat_map(|(_, command)| Example::in_help(&command));
    assert_none(examples.filter_map(|example| example.refusal()));
}

#[test]
fn the_examples_run() {
    let reader = Reader::new();
    let (mut entered, mut faults) = (HashSet::new(), Vec::new());
    for (_, command) in commands() {
        reader.start_afresh();
        for example in Example::in_help(&command) {
            if Reader::can_run(&example) && entered.insert(example.line.clone()) {
                faults.extend(reader.enter(&example.line).err());
            }
        }
    }
    assert_none(faults);
    assert!(entered.len() >= 40, "only {entered:?} ran");
}
