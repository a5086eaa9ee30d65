//! A real shell completes commands, flags and values.

use crate::shell::commands;
use crate::support::Sandbox;

/// What bash offers for the last word of `line`.
fn offers(line: &str) -> Vec<String> {
    let script = r#"source <(gpumake completions bash)
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _gpumake gpumake "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\n' "${COMPREPLY[@]}""#;
    let sandbox = Sandbox::new();
    let mut bash = sandbox.command("bash");
    let result = bash
        .args(["-c", script, "bash"])
        .args(line.split(' '))
        .assert()
        .success();
    let printed = String::from_utf8_lossy(&result.get_output().stdout);
    printed.lines().map(str::to_owned).collect()
}

#[test]
fn bash_offers_each_command_and_its_flags() {
    for (path, command) in &commands()[1..] {
        let (parent, name) = path.rsplit_once(' ').unwrap();
        assert!(
            offers(&format!("{parent} ")).contains(&name.to_owned()),
            "{path}"
        );
        let offered = offers(&format!("{path} --"));
        let shown = command.get_arguments().filter(|flag| !flag.is_hide_set());
        for flag in shown.filter_map(clap::Arg::get_long) {
            assert!(offered.contains(&format!("--{flag}")), "{path} --{flag}");
        }
    }
}

#[test]
fn bash_offers_a_flag_s_values_and_no_hidden_command() {
    assert_eq!(offers("gpumake kernels --sort reg"), ["registers"]);
    assert_eq!(offers("gpumake tun"), ["tune"]);
}

#[test]
fn a_reader_that_stops_early_is_no_failure() {
    let sandbox = Sandbox::new();
    for line in ["completions zsh", "cmake-module", "cache stats"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut gpumake = sandbox.process("gpumake");
        let result = gpumake
            .args(line.split(' '))
            .stdout(writer)
            .output()
            .unwrap();
        assert!(
            result.status.success() && result.stderr.is_empty(),
            "{result:?}"
        );
    }
}
