//! Commands and templates make files that other targets compile and include.

use crate::projects::*;
use crate::support::Sandbox;

const SCRIPTED: &str = r#"
[[generate]]
name = "tables"
command = ["sh", "make.sh", "${out}"]
inputs = ["number.txt"]
outputs = ["table.c", "sub/table.h"]

[[executable]]
name = "app"
sources = ["main.c"]
uses = ["tables"]
"#;

const SCRIPT: &str = "echo ran >> runs.log\necho \"int table = $(cat number.txt);\" > $1/table.c\necho 'extern int table;' > $1/sub/table.h\n";

#[test]
fn a_command_runs_when_its_inputs_change_and_is_otherwise_cached() {
    let main = format!("#include <sub/table.h>\n#define VALUE table\n{PRINT_VALUE}");
    let sandbox = project(
        SCRIPTED,
        &[("main.c", &main), ("make.sh", SCRIPT), ("number.txt", "1")],
    );
    let value_and_runs = || {
        (
            sandbox.ok("run").stdout,
            sandbox.read_text("runs.log").lines().count(),
        )
    };
    assert_eq!(value_and_runs(), ("1".into(), 1));
    sandbox.write("number.txt", "2");
    assert_eq!(value_and_runs(), ("2".into(), 2));
    sandbox.write("number.txt", "1");
    sandbox.ok("clean");
    assert_eq!(value_and_runs(), ("1".into(), 2));
    sandbox.replace("make.sh", "table = ", "table = 50 + ");
    assert_eq!(value_and_runs(), ("51".into(), 3));
}

#[test]
fn a_command_that_fails_or_forgets_an_output_fails_the_build() {
    let sandbox = project(
        SCRIPTED,
        &[
            ("main.c", EMPTY_MAIN),
            ("make.sh", "touch $1/table.c"),
            ("number.txt", ""),
        ],
    );
    assert_has(
        &sandbox.status(1, "build").stderr,
        "did not write `gpumake-out/release/generated/tables/sub/table.h`",
    );
    sandbox.write("make.sh", "exit 3");
    assert_has(&sandbox.status(1, "build").stderr, "exit status: 3");
    sandbox.replace("gpumake.toml", "\"sh\"", "\"no-such-shell\"");
    assert_has(
        &sandbox.status(1, "build").stderr,
        "cannot find the program `no-such-shell`\n  --> gpumake.toml:5:12",
    );
}

#[test]
fn a_missing_program_stops_only_the_builds_that_need_it() {
    let manifest = r#"
        generate = [{ name = "made", command = ["no-such-tool"], outputs = ["made.h"] }]
        executable = [{ name = "app", sources = ["main.c"] }]
    "#;
    let sandbox = project(manifest, &[("main.c", EMPTY_MAIN)]);
    assert_eq!(sandbox.status(1, "build").steps(), [""; 0]);
    sandbox.ok("build app");
}

#[test]
fn a_file_that_a_flag_names_is_an_input() {
    let manifest = r#"
        generate = [{ name = "made", command = ["dd", "if=value.txt", "of=${out}/made.h"], outputs = ["made.h"] }]
        executable = [{ name = "app", sources = ["main.c"], uses = ["made"] }]
    "#;
    let sandbox = project(
        manifest,
        &[("main.c", &format!("#include <made.h>\n{PRINT_VALUE}"))],
    );
    for value in ["1", "2"] {
        sandbox.write("value.txt", format!("#define VALUE {value}"));
        assert_eq!(sandbox.ok("run").stdout, value);
    }
    assert_eq!(sandbox.ok("build").stderr, "Up to date\n");
}

#[test]
fn a_file_that_outputs_forgets_is_missing_with_the_cache_and_without() {
    let script = "touch $1/table.c $1/sub/table.h $1/extra.h";
    let main = format!("#include <extra.h>\n{EMPTY_MAIN}");
    let sandbox = project(
        SCRIPTED,
        &[("main.c", &main), ("make.sh", script), ("number.txt", "")],
    );
    for _ in 0..2 {
        let stderr = sandbox.status(1, "build").stderr;
        assert_has(&stderr, "removed `extra.h`, which `outputs` does not list");
        assert_has(&stderr, "extra.h: No such file");
        sandbox.ok("clean");
    }
}

#[test]
fn no_program_from_the_path_stands_in_for_one_that_is_left_out() {
    let manifest = r#"
        generate = [{ name = "made", command = ["touch", "${out}/made.h"], outputs = ["made.h"] }]
        executable = [{ name = "touch", sources = ["main.c"], if = "false" }]
    "#;
    assert_has(
        &project(manifest, &[]).ok("build").stderr,
        "left out made: `touch` is left out",
    );
}

#[test]
fn a_command_can_be_a_program_of_the_project() {
    let manifest = r#"
        library = [{ name = "number", kind = "shared", sources = ["number.c"] }]
        generate = [{ name = "made", command = ["writer", "${out}/made.h"], outputs = ["made.h"] }]
        executable = [{ name = "app", sources = ["main.c"], uses = ["made"] }, { name = "writer", sources = ["writer.c"], uses = ["number"] }]
    "#;
    let writer = "#include <stdio.h>\nint number(void);\nint main(int n, char** v) { fprintf(fopen(v[1], \"w\"), \"#define VALUE %d\\n\", number()); }";
    let main = format!("#include <made.h>\n{PRINT_VALUE}");
    let sandbox = project(manifest, &[("main.c", &main), ("writer.c", writer)]);
    for number in ["1", "2"] {
        sandbox.write(
            "number.c",
            format!("int number(void) {{ return {number}; }}"),
        );
        assert_eq!(sandbox.ok("run app").stdout, number);
    }
}

#[test]
fn a_users_text_stays_text_in_a_generated_header() {
    let manifest = r#"
        options = { motto.default = "", fast.default = true }
        generate = [{ name = "config", template = "config.h.in", values = { tag = "v${project.version}" } }]
        executable = [{ name = "app", sources = ["main.c"], uses = ["config"], c-flags = ["-trigraphs"] }]
    "#;
    let template = "/* @motto@ */ // @motto@\n#define TEXT \"@tag@ @option.motto@\"\n#define FAST @option.fast@\nchar raw[] = R\"(@motto@)\";\n";
    let main = "#include <config.h>\nint printf(const char*, ...);\nint main(void) { printf(\"%d %s %s\", FAST, TEXT, raw); }";
    let sandbox = project(manifest, &[("main.c", main), ("config.h.in", template)]);
    let motto = "\"); */ @tag@ ${x} %s ü\n#error ??/ \\";
    let run = ends_with(
        0,
        &mut sandbox.gpumake(&["run", "--set", &format!("motto={motto}")]),
    );
    assert_eq!(run.stdout, format!("1 v1.2.3 {motto} {motto}"));
}

#[test]
fn one_generator_feeds_another() {
    let sandbox = project(
        r#"
        generate = [
          { name = "header", command = ["sh", "-c", "sed 's/^/#define VALUE /' ${out.sum}/sum > ${out}/value.h"], uses = ["sum"], outputs = ["value.h"] },
          { name = "sum", command = ["sh", "-c", "wc -l < lines > ${out}/sum"], inputs = ["lines"], outputs = ["sum"] },
        ]
        executable = [{ name = "app", sources = ["main.c"], uses = ["header"] }]
        "#,
        &[("main.c", PRINT_HEADER), ("lines", "a\n")],
    );
    assert_eq!(sandbox.ok("run").stdout, "1");
    sandbox.write("lines", "a\nb\n");
    assert_eq!(sandbox.ok("run").stdout, "2");
    sandbox.write("lines", "c\nd\n");
    assert_has(&sandbox.ok("build").stderr, "generate value.h (cached)");
}

#[test]
fn a_script_runs_again_under_another_interpreter() {
    let main = format!("#include <value.h>\n{PRINT_VALUE}");
    let sandbox = project(
        "generate = [{ name = 'value', command = ['./make', '${out}/value.h'], outputs = ['value.h'] }]\n\
         executable = [{ name = 'app', sources = ['main.c'], uses = ['value'] }]",
        &[("main.c", &main)],
    );
    sandbox.script("make", "");
    sandbox.write("make", "#!/usr/bin/env interpreter\n");
    for value in ["1", "2"] {
        sandbox.script(
            &format!("{value}/interpreter"),
            &format!("echo '#define VALUE {value}' > $2"),
        );
    }
    for value in ["1", "2"] {
        let path = format!("{}:/usr/bin:/bin", sandbox.path(value).display());
        assert_eq!(
            ends_with(0, sandbox.line("run").env("PATH", path)).stdout,
            value
        );
    }
}

/// A project whose generator is a shim, which starts `program` in the folder that `.version` names.
fn with_shim(program: &str) -> Sandbox {
    let main = format!("#include <value.h>\n{PRINT_VALUE}");
    let sandbox = project(
        "generate = [{ name = 'value', command = ['shims/tool', '${out}/value.h'], outputs = ['value.h'] }]\n\
         executable = [{ name = 'app', sources = ['main.c'], uses = ['value'] }]",
        &[("main.c", &main)],
    );
    sandbox.script(
        "shims/tool",
        &format!("exec \"$PWD/$(cat .version)/{program}\" \"$@\""),
    );
    for value in ["1", "2"] {
        sandbox.script(
            &format!("{value}/{program}"),
            &format!("[ \"$1\" = --version ] || echo '#define VALUE {value}' > \"$1\""),
        );
    }
    sandbox
}

#[test]
fn a_command_runs_again_when_a_shim_chooses_another_program() {
    let sandbox = with_shim("tool");
    for value in ["1", "2", "1"] {
        sandbox.write(".version", value);
        assert_eq!(sandbox.ok("run").stdout, value);
        assert_has(&sandbox.ok("build").stderr, "Up to date");
    }
}

#[test]
fn a_shim_whose_choice_is_not_seen_runs_in_every_build() {
    let sandbox = with_shim("renamed");
    for value in ["1", "2", "1"] {
        sandbox.write(".version", value);
        assert_eq!(sandbox.ok("run").stdout, value);
    }
}
