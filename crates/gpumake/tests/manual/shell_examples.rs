//! The commands in the README and the manual parse, run, and print what the page shows.

use std::path::Path;

use crate::pages::{Page, assert_none, repository};
use crate::reader::Reader;
use crate::shell::Example;

/// Commands whose output is the same on every machine.
const EXACT: [&str; 2] = ["gpumake archs 8", "gpumake flags"];

#[test]
fn each_call_of_gpumake_parses() {
    assert_none(Page::all().iter().flat_map(|page| {
        let refusals = (Example::on_page(page).into_iter()).filter_map(|it| it.refusal());
        refusals.map(|refusal| format!("{}: {refusal}", page.name))
    }));
}

fn fault(reader: &Reader, example: &Example) -> Option<String> {
    let is_exact = EXACT.iter().any(|start| example.line.starts_with(start));
    match reader.enter(&example.line) {
        Ok(printed) if is_exact && !example.output.is_empty() && printed != example.output => {
            Some(format!("`{}` prints:\n{printed}", example.line))
        }
        result => result.err(),
    }
}

#[test]
fn the_manual_s_commands_run() {
    let reader = Reader::new();
    let (mut entered, mut faults) = (0, Vec::new());
    // The reference repeats the examples of `--help`, which have a test of their own.
    let is_guide = |name: &str| Path::new(name).parent() == Some(Path::new("docs"));
    for page in Page::all().iter().filter(|page| is_guide(&page.name)) {
        reader.start_afresh();
        for example in Example::on_page(page)
            .iter()
            .filter(|it| Reader::can_run(it))
        {
            entered += 1;
            faults.extend(fault(&reader, example).map(|it| format!("{}: {it}", page.name)));
        }
    }
    assert_none(faults);
    assert!(entered >= 20, "only {entered} lines ran");
}

#[test]
fn the_readme_s_commands_build_test_and_serve_cmake() {
    let examples = Example::on_page(&Page::readme());
    let [build, test, cmake] = &examples[..] else {
        panic!("the README has other commands than this test runs");
    };
    let reader = Reader::new();
    let sandbox = &reader.sandbox;

    // Cargo has built the program already, in the tests' profile.
    let arguments = build.line.strip_prefix("cargo run --release -- ").unwrap();
    sandbox.copy(&repository().join("examples/hello"), "examples/hello");
    reader.enter(&format!("gpumake {arguments}")).unwrap();
    let program = "examples/hello/gpumake-out/release/bin/hello";
    sandbox
        .gpumake(&["inspect", program, "--gpu", "9.0", "--check"])
        .assert()
        .success();

    // This test is a part of that command, so a stand-in shows that CI runs it and gives its status.
    assert!(repository().join(&test.line).is_file());
    sandbox.script(&test.line, "echo checked; exit 3");
    let mut ci = sandbox.command("sh");
    ci.args(["-c", "install -D \"$0\" .ci/run && .ci/run"])
        .arg(repository().join(".ci/run"));
    ci.assert().code(3).stdout("checked\n");

    reader.enter(&cmake.line).unwrap();
    reader
        .enter("gpumake cache stats --zero && cmake --build build")
        .unwrap();
    assert_eq!(
        sandbox.json(&["cache", "stats", "--json"])["calls"]["built"],
        1
    );
}
