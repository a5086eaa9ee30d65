//! The results file merges across machines, and is never lost.

use crate::project::{assert_has, kernel, project, result, stderr, table, tune};

const HEADER: &str = "# Written by `gpumake tune`, read by `gpumake build`.\nversion = 1\n";

#[test]
fn merging_keeps_every_device_in_order_and_the_faster_of_two() {
    let sandbox = project(&table("parameters = { BLOCK = [8, 16] }"), &kernel(None));
    let [slow, fast] = [9.0, 4.0].map(|time| result(["V", "gpu", "A"], 1000, &[(time, 8)]));
    let [second, third] = ["B", "C"].map(|device| result(["V", "gpu", device], 1000, &[(5.0, 16)]));
    sandbox.write("tuning.toml", format!("{HEADER}{third}{slow}"));
    sandbox.write(
        "theirs.toml",
        format!("\u{feff}{HEADER}{second}{fast}").replace('\n', "\r\n"),
    );
    sandbox.write("older.toml", format!("{HEADER}{slow}"));

    sandbox
        .gpumake(&["tune", "--merge", "theirs.toml", "older.toml"])
        .assert()
        .success();
    let merged = format!("{fast}{second}{third}");
    assert_eq!(
        sandbox.read_text("tuning.toml"),
        format!("{HEADER}{merged}")
    );

    tune(&sandbox, &[]);
    let results = sandbox.read_text("tuning.toml");
    assert_has(&results, &merged);
    assert_eq!(results.matches("[[result]]").count(), 4);
}

#[test]
fn a_file_that_cannot_be_read_is_reported_and_left_alone() {
    let sandbox = project(&table("parameters = { BLOCK = [8] }"), &kernel(None));
    for (text, message) in [
        ("version = 2\n[[finding]]\n", "has version 2 of the format"),
        ("version = 1\n<<<<<<< ours\n", "merge conflict"),
        ("version = 1\n[[result]]\nkernel = 3\n", "tuning.toml:3:"),
    ] {
        sandbox.write("tuning.toml", text);
        for command in ["tune", "build"] {
            assert_has(&stderr(&sandbox, &[command], 2), message);
        }
        assert_eq!(sandbox.read_text("tuning.toml"), text);
    }
}
