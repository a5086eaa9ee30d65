//! `gpumake explain` names the cause of all that the last build ran.

use serde_json::Value;

use crate::samples::{assert_contains, column, printed, run};
use crate::support::Sandbox;

const MAKEFILE: &str = "
all: a.ptx b.ptx
%.ptx: ../src/%.cu force
\tgpumake nvcc -ptx -I../include $(FLAGS) $< -o $@
force:
";

/// Two kernels that share a header, built by Make through the launcher in `build`.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("include/value.h", "#define VALUE 1\n");
    for name in ["a", "b"] {
        let kernel =
            format!("#include \"value.h\"\n__global__ void {name}(int* p) {{ *p = VALUE; }}");
        sandbox.write(format!("src/{name}.cu"), kernel);
    }
    sandbox.write("build/Makefile", MAKEFILE);
    sandbox
}

fn causes(sandbox: &Sandbox, args: &[&str]) -> Vec<Value> {
    let explanation = sandbox.json(&[&["explain", "--json"], args].concat());
    explanation["causes"].as_array().unwrap().clone()
}

/// Runs Make, and gives the one cause of its work with the files under it.
#[track_caller]
fn only_cause(sandbox: &Sandbox, args: &str) -> String {
    run(sandbox, "make", &format!("-C build {args}"));
    let [group] = &causes(sandbox, &[])[..] else {
        panic!("{}", printed(sandbox, &["explain"], 0));
    };
    let mut files = column(group["jobs"].as_array().unwrap(), "subject");
    files.sort_unstable();
    format!("{}: {}", group["cause"].as_str().unwrap(), files.join(" "))
}

#[test]
fn each_launcher_build_has_its_own_causes() {
    let sandbox = project();
    assert_eq!(
        only_cause(&sandbox, ""),
        "first build of this output: src/a.cu src/b.cu"
    );

    sandbox.write("include/value.h", "#define VALUE 2\n");
    assert_eq!(
        only_cause(&sandbox, ""),
        "include/value.h changed: src/a.cu src/b.cu"
    );
    let text = printed(&sandbox, &["explain"], 0);
    assert_contains(&text, "include/value.h changed (2 files, ");
    assert_contains(&text, "src/a.cu -> build/a.ptx");
    assert_contains(&text, "cicc");
    assert_contains(&text, "\n\n`gpumake explain --help` says");

    run(&sandbox, "make", "-C build");
    let text = printed(&sandbox, &["explain", "-C", "build"], 0);
    assert_contains(&text, "2 from the cache");
    assert_contains(&text, "Nothing had to run.");

    assert_eq!(
        only_cause(&sandbox, "a.ptx FLAGS=-DFAST"),
        "flags added: --define-macro=FAST: src/a.cu"
    );
    assert_eq!(causes(&sandbox, &["--since", "1h"]).len(), 3);
}

#[test]
fn a_call_that_was_passed_through_names_the_option() {
    let cause = only_cause(&project(), "a.ptx FLAGS=--time=times.csv");
    assert!(cause.starts_with("passed through: "), "{cause}");
    assert_contains(&cause, "--time");
}

#[test]
fn a_failed_file_is_marked_and_other_folders_have_no_build() {
    let sandbox = project();
    sandbox.write("src/a.cu", "not a program");
    sandbox.write("elsewhere/file", "");
    printed(&sandbox, &["nvcc", "-ptx", "src/a.cu"], 1);
    assert_eq!(causes(&sandbox, &[])[0]["jobs"][0]["failed"], true);

    for command in ["explain", "report"] {
        let text = printed(&sandbox, &[command, "-C", "elsewhere"], 1);
        assert_contains(&text, "no build is recorded under");
        assert_contains(
            &printed(&sandbox, &[command, "--since", "10"], 2),
            "with its unit",
        );
    }
}
