//! `build` and `run` make what is asked for, where it is promised, and say how it went.

use crate::projects::*;

const TWO_PROGRAMS: &str = r#"
executable = [{ name = "one", sources = ["one.c"] }, { name = "two", sources = ["two.c"] }]
"#;

#[test]
fn the_hello_example_builds_for_its_architectures_and_starts() {
    let sandbox = example("hello");
    let steps = [
        "archive libsquares.a",
        "compile main.cpp",
        "compile squares.cu",
        "link hello",
    ];
    assert_eq!(sandbox.ok("build").steps(), steps);
    assert_eq!(
        sandbox.images(&format!("{BIN}/hello")),
        ["sm_80.cubin", "sm_90.cubin", "sm_90.ptx"]
    );
    let run = sandbox.ok("run");
    assert_has(&run.stderr, "Up to date");
    assert_has(&run.stdout, "Hello from ");
}

#[test]
fn run_passes_arguments_and_the_exit_status() {
    let source = "int puts(const char*);\nint main(int n, char** v) { puts(v[1]); return n; }\n";
    let sandbox = project(TWO_PROGRAMS, &[("one.c", source), ("two.c", "broken")]);
    assert_eq!(sandbox.status(3, "run one -- --flag x").stdout, "--flag\n");
    assert!(!sandbox.has(&format!("{BIN}/two")));
    assert_has(
        &sandbox.status(2, "run").stderr,
        "the choices are `one`, `two`",
    );
    assert_has(
        &sandbox.status(2, "build onne").stderr,
        "did you mean `one`?",
    );
}

#[test]
fn a_failure_shows_the_compilers_words_and_keep_going_builds_the_rest() {
    let broken = "int main(void) { return missing; } /* the larger source is compiled first */\n";
    let sandbox = project(TWO_PROGRAMS, &[("one.c", broken), ("two.c", EMPTY_MAIN)]);
    let stopped = sandbox.status(1, "build -j 1");
    assert_eq!(stopped.steps(), ["compile one.c"]);
    assert_has(&stopped.stderr, "one.c:1:25: error:");
    assert_has(&stopped.stderr, "error: 1 step failed: compile one.c");
    assert_eq!(
        sandbox.status(1, "build -j 1 --keep-going").steps(),
        ["compile one.c", "compile two.c", "link two"]
    );
    sandbox.write("one.c", EMPTY_MAIN);
    assert_eq!(sandbox.ok("build").steps(), ["compile one.c", "link one"]);
}

#[test]
fn each_profile_has_its_own_folder_and_flags() {
    let manifest = r#"
        profile.small = { inherits = "checked", optimize = "s" }
        profile.checked = { inherits = "release", assertions = true, defines = ["EXTRA=100"] }
        executable = [{ name = "app", sources = ["main.c"] }]
    "#;
    let source = "enum { VALUE = 0\n#ifdef NDEBUG\n+1\n#endif\n#ifdef __OPTIMIZE__\n+10\n#endif\n\
                  #ifdef __OPTIMIZE_SIZE__\n+EXTRA\n#endif\n};\n";
    let sandbox = project(manifest, &[("main.c", &format!("{source}{PRINT_VALUE}"))]);
    for (profile, value) in [("release", "11"), ("debug", "0"), ("small", "110")] {
        sandbox.ok(&format!("build --profile {profile}"));
        assert_eq!(
            sandbox.output(sandbox.path(format!("gpumake-out/{profile}/bin/app")), &[]),
            value
        );
    }
    assert_has(
        &sandbox.status(2, "build --profile smal").stderr,
        "did you mean `small`?",
    );
}

#[test]
fn the_manifest_outranks_the_environments_flags() {
    let manifest =
        r#"executable = [{ name = "app", sources = ["main.c"], c-flags = ["-UB", "-DB=2"] }]"#;
    let sandbox = project(
        manifest,
        &[(
            "main.c",
            &format!("#define VALUE (A * 10 + B)\n{PRINT_VALUE}"),
        )],
    );
    assert_eq!(
        ends_with(0, sandbox.line("run").env("CFLAGS", "-DA=3 -DB=9")).stdout,
        "32"
    );
}

#[test]
fn the_words_of_cc_and_cxx_reach_their_own_language_alone() {
    let manifest = r#"executable = [{ name = "app", sources = ["main.c", "value.cpp"], c-flags = ["-Werror"] }]"#;
    let main = format!("int value(void);\n#define VALUE (OWN + value())\n{PRINT_VALUE}");
    let value = "extern \"C\" int value() { return OWN; }";
    let sandbox = project(manifest, &[("main.c", &main), ("value.cpp", value)]);
    let mut run = sandbox.line("run");
    run.env("CC", "gcc -DOWN=1")
        .env("CXX", "g++ -DOWN=20 -std=c++17");
    assert_eq!(ends_with(0, &mut run).stdout, "21");
}

#[test]
fn a_later_table_replaces_a_macro_without_a_warning() {
    let manifest = r#"
        profile.release.defines = ["VALUE=1"]
        defaults = { defines = ["VALUE=2"], c-flags = ["-Werror"] }
        [[executable]]
        name = "app"
        sources = [{ path = "main.c", defines = ["VALUE=(3+MORE)"] }]
        public-defines = ["MORE=10"]
        when = [{ if = "true", public-defines = ["MORE=20"] }]
    "#;
    assert_eq!(
        project(manifest, &[("main.c", PRINT_VALUE)])
            .ok("run")
            .stdout,
        "23"
    );
}

#[test]
fn odd_folders_and_file_names_build_from_anywhere() {
    let sandbox = project("", &[]);
    let manifest = r#"executable = [{ name = "app", sources = ["*.c", "../it's $x.c"] }]"#;
    sandbox.write("my project, ü/gpumake.toml", format!("{HEADING}{manifest}"));
    sandbox.write("my project, ü/-main.c", PRINT_CALL);
    sandbox.write("my project, ü/.#-main.c", "an editor's lock file");
    sandbox.write("my project, ü/deep/note", "");
    sandbox.write("it's $x.c", "int value(void) { return 7; }");
    let elsewhere = ["run", "-C", "my project, ü", "--out-dir", "out put"];
    assert_eq!(ends_with(0, &mut sandbox.gpumake(&elsewhere)).stdout, "7");
    assert!(sandbox.has("out put/release/bin/app"));
    assert_eq!(
        ends_with(
            0,
            sandbox
                .line("run")
                .current_dir(sandbox.path("my project, ü/deep"))
        )
        .stdout,
        "7"
    );
}

#[test]
fn a_link_too_long_for_a_command_line_still_works() {
    let manifest = r#"
        lists.digits = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
        lists.numbers = ["${digits}0", "${digits}1", "${digits}2", "${digits}3"]
        lists.long = ["${numbers}_${digits}"]
        executable = [{ name = "app", sources = ["main.c"], link-flags = ["-Wl,--defsym,s${long}LONG=0"] }]
    "#;
    let sandbox = project(
        &manifest.replace("LONG", &"x".repeat(300)),
        &[("main.c", EMPTY_MAIN)],
    );
    sandbox.ok("run");
    assert_eq!(
        sandbox
            .output("nm", &[&format!("{BIN}/app")])
            .matches("xxx\n")
            .count(),
        400
    );
}

#[test]
fn a_terminal_gets_a_bar_in_place_of_lines() {
    let sandbox = project(
        TWO_PROGRAMS,
        &[("one.c", EMPTY_MAIN), ("two.c", EMPTY_MAIN)],
    );
    let script = "import pty, sys; sys.exit(pty.spawn(['gpumake', 'build']))";
    let screen = ends_with(
        0,
        sandbox
            .command("python3")
            .args(["-c", script])
            .env("TERM", "xterm"),
    )
    .stdout;
    assert_has(&screen, "] 0/4");
    assert_lacks(&screen, "compile one.c");
    assert_has(&screen, "4 steps");
}

#[test]
fn a_compiler_older_than_the_minimum_is_refused_at_its_line() {
    let sandbox = project("", &[("main.c", EMPTY_MAIN)]);
    let manifest = "[project]\nname = 'demo'\nminimum-compiler = { gcc = '99', clang = '3' }\n\
                    [[executable]]\nname = 'app'\nsources = ['main.c']\n";
    sandbox.write("gpumake.toml", manifest);
    let refusal = ends_with(1, sandbox.line("build").env("CXX", "g++")).stderr;
    assert_has(&refusal, "the project needs gcc 99 or later");
    assert_has(&refusal, "gpumake.toml:3:28");
    assert_has(&sandbox.command_with("build", "main.c -o"), "clang");
}

#[test]
fn a_targets_standard_replaces_an_earlier_tables_flag() {
    let manifest = "defaults.c-flags = ['-std=gnu11']\n[[executable]]\nname = 'app'\n\
        sources = ['main.c']\nc-standard = 99\ndefines = ['VALUE=(int)__STDC_VERSION__']";
    let sandbox = project(manifest, &[("main.c", PRINT_VALUE)]);
    assert_eq!(sandbox.ok("run").stdout, "199901");
}
