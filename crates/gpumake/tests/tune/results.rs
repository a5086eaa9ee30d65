//! The results file merges across machines, and is never lost.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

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
fn a_build_says_when_a_device_has_lost_its_results() {
    let sandbox = project(&table("parameters = { BLOCK = [8] }"), &kernel(None));
    let results = [
        result(["V", "gpu", "Resized"], 10, &[(1.0, 8)]),
        result(["V", "gpu", "Narrowed"], 1000, &[(1.0, 16)]),
        result(["V", "gpu", "Kept"], 10, &[(1.0, 8)]),
        result(["V", "gpu", "Kept"], 1000, &[(1.0, 16), (2.0, 8)]),
    ];
    sandbox.write("tuning.toml", HEADER.to_owned() + &results.concat());
    let messages = stderr(&sandbox, &["build"], 0);
    assert_has(&messages, "the results of `add` on Resized no longer fit");
    assert_has(&messages, "the results of `add` on Narrowed no longer fit");
    assert!(!messages.contains("Kept"), "{messages}");
}

#[test]
fn a_file_that_cannot_be_read_is_reported_and_left_alone() {
    let sandbox = project(&table("parameters = { BLOCK = [8] }"), &kernel(None));
    let timed = |time| HEADER.to_owned() + &result(["V", "gpu", "A"], 1000, &[(time, 8)]);
    for (text, message) in [
        ("version = 3\n[[finding]]\n", "has version 3 of the format"),
        ("version = 1\n<<<<<<< ours\n", "merge conflict"),
        ("version = 1\n[[result]]\nname = 3\n", "tuning.toml:3:"),
        (&timed(f64::INFINITY), "a time is a finite number"),
        (&timed(-1.0), "tuning.toml:13:"),
    ] {
        sandbox.write("tuning.toml", text);
        for command in ["tune", "build"] {
            assert_has(&stderr(&sandbox, &[command], 2), message);
        }
        assert_eq!(sandbox.read_text("tuning.toml"), text);
    }
}

#[test]
fn a_rewritten_file_keeps_its_links_its_permissions_and_its_comments() {
    let sandbox = project(&table("parameters = { BLOCK = [8] }"), &kernel(None));
    let timed = |device, time| result(["V", "gpu", device], 1000, &[(time, 8)]);
    let merge = |results: &str| {
        sandbox.write("theirs.toml", format!("{HEADER}{results}"));
        stderr(&sandbox, &["tune", "--merge", "theirs.toml"], 0);
    };
    let annotated = |device, time| {
        let text = timed(device, time).replace("[[result]]", "# In the lab.\n[[result]]");
        text.replace("= 9\n", "= 9 # Few.\n")
    };
    let (heading, ending) = ("# Ours.\nversion = 1 # Still.\n", "\n# The end.\n");
    let [a, c] = ["A", "C"].map(|device| annotated(device, 5.0));
    let [a, c] = [a, c].map(|text| text.replace("} },\n", "} }, # Noisy.\n"));
    sandbox.write("shared/real.toml", format!("{heading}{c}{a}{ending}"));
    let real = sandbox.path("shared/real.toml");
    fs::set_permissions(&real, Permissions::from_mode(0o660)).unwrap();
    symlink("shared/real.toml", sandbox.path("tuning.toml")).unwrap();

    let b = timed("B", 1.0);
    merge(&(b.clone() + &timed("C", 2.0)));
    let c = annotated("C", 2.0).replace("finalists", "# Noisy.\nfinalists");
    let expected = format!("{heading}{a}{b}{c}{ending}");
    assert_eq!(sandbox.read_text("shared/real.toml"), expected);
    assert!(sandbox.path("tuning.toml").is_symlink());
    assert_eq!(real.metadata().unwrap().mode() & 0o777, 0o660);

    fs::hard_link(&real, sandbox.path("twin.toml")).unwrap();
    merge(&timed("D", 1.0));
    assert_has(&sandbox.read_text("twin.toml"), &timed("D", 1.0));
}
