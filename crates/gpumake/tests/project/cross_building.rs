//! A build for another platform runs its generators here, and its tests through a runner.

use crate::projects::{assert_has, assert_lacks, ends_with, project};
use crate::support::Sandbox;

const GENERATED: &str = r#"
library = [{ name = "number", kind = "shared", sources = ["number.c"], defines = ["OS_${os}"] }]
generate = [{ name = "table", command = ["tool", "${out}/table.h"], outputs = ["table.h"] }]
test = [{ name = "check", sources = ["check.c"], uses = ["table"], command = ["${program}", "word"] }]
task = [{ name = "script", command = ["sh", "-c", "true"] }]

[[executable]]
name = "tool"
sources = ["tool.c"]
uses = ["number"]
install = false
"#;

const TOOL: &str = r##"#include <elf.h>
#include <stdio.h>
int number(void);
int main(int count, char** args) { fprintf(fopen(args[1], "w"), "#define NUMBER %d\n", number()); }
"##;

fn generated(more: &str) -> Sandbox {
    let number = "#ifdef OS_linux\nint number(void) { return 7; }\n#endif\n";
    let check =
        "#include <table.h>\nint main(int count, char** args) { return NUMBER + count != 9; }\n";
    let files = [("tool.c", TOOL), ("number.c", number), ("check.c", check)];
    project(&format!("{GENERATED}{more}"), &files)
}

#[test]
fn a_generators_program_is_built_for_this_machine_with_its_own_flags() {
    let sandbox =
        generated("[dependencies]\nsockets = { header = 'winsock2.h', library = 'ws2_32' }\n");
    let build = || {
        let mut build = sandbox.line("build --target x86_64-w64-mingw32");
        ends_with(
            0,
            build
                .env("LDFLAGS", "-mconsole")
                .env("CXX", "x86_64-w64-mingw32-g++"),
        )
    };
    let table = "gpumake-out/x86_64-w64-mingw32/release/generated/table/table.h";
    assert_lacks(&build().stderr, "tool.exe");
    assert_eq!(sandbox.read_text(table), "#define NUMBER 7\n");
    assert_eq!(build().steps(), [""; 0]);
    sandbox.replace("number.c", "7", "8");
    build();
    assert_eq!(sandbox.read_text(table), "#define NUMBER 8\n");

    sandbox.replace(
        "gpumake.toml",
        "uses = [\"number\"]",
        "uses = [\"number\", \"sockets\"]",
    );
    let refused = sandbox
        .status(1, "build --target x86_64-w64-mingw32")
        .stderr;
    assert_has(&refused, "built for this machine, which lacks `sockets`");
}

#[test]
fn only_the_programs_of_a_cross_build_go_through_the_runner() {
    let sandbox = generated("");
    let runner = sandbox.script("runner", "echo \"$@\" >> ran");
    let run = |line: &str| {
        let mut command = sandbox.line(line);
        ends_with(
            0,
            command.env(
                "GPUMAKE_RUNNER",
                format!("{} 'an option'", runner.display()),
            ),
        );
    };
    run("test");
    run("test --target x86_64-w64-mingw32");
    run("task --target x86_64-w64-mingw32");
    let program = sandbox.path("gpumake-out/x86_64-w64-mingw32/release/bin/check.exe");
    assert_eq!(
        sandbox.read_text("ran"),
        format!("an option {} word\n", program.display())
    );
}

#[test]
#[ignore = "part of the full check"]
fn tests_for_another_processor_run_under_qemu() {
    let sandbox = generated("");
    let mut test = sandbox.line("test --target aarch64-linux-gnu");
    test.env("GPUMAKE_RUNNER", "qemu-aarch64 -L /usr/aarch64-linux-gnu");
    assert_has(&ends_with(0, &mut test).stderr, "1 passed");
}

#[test]
fn a_program_that_a_generator_names_by_its_path_is_built_for_this_machine_too() {
    let sandbox = generated("");
    sandbox.replace("gpumake.toml", r#"["tool", "#, r#"["env", "${bin}/tool", "#);
    sandbox.ok("build --target x86_64-w64-mingw32");
    let table = "gpumake-out/x86_64-w64-mingw32/release/generated/table/table.h";
    assert_eq!(sandbox.read_text(table), "#define NUMBER 7\n");
}
