//! A build does exactly the work that a change calls for: never less, and with no change, none.

use std::fs;
use std::time::SystemTime;

use crate::projects::*;
use crate::support::{Sandbox, gpumake};

const MANIFEST: &str = r#"
[[library]]
name = "core"
sources = ["src/*.c"]
include = ["first", "second"]

[[executable]]
name = "app"
sources = ["main.c"]
uses = ["core"]
"#;

const AFTER_A_HEADER: [&str; 3] = ["archive libcore.a", "compile src/value.c", "link app"];

fn built() -> Sandbox {
    let files = [
        ("main.c", PRINT_CALL),
        (
            "src/value.c",
            "#include <number.h>\nint value(void) { return NUMBER; }\n",
        ),
        ("src/other.c", "int other;\n"),
        ("first/unrelated.h", ""),
        ("second/number.h", "#define NUMBER 1\n"),
    ];
    let sandbox = project(MANIFEST, &files);
    assert_eq!(sandbox.ok("run").stdout, "1");
    sandbox
}

#[track_caller]
fn assert_rebuilds(sandbox: &Sandbox, steps: &[&str], value: &str) {
    let run = sandbox.ok("run");
    assert_eq!(
        (run.steps().as_slice(), run.stdout.as_str()),
        (steps, value)
    );
    assert_eq!(sandbox.ok("build").stderr, "Up to date\n");
}

#[test]
fn with_nothing_to_do_no_process_starts() {
    let manifest = r#"
        cuda.archs = "90"
        dependencies.opencl = { pkg-config = "OpenCL" }
        dependencies.absent = { pkg-config = "no-such-module", optional = true }
        generate = [{ name = "made", command = ["touch", "${out}/made.h"], outputs = ["made.h"] }]
        embed = [{ name = "text", sources = ["main.c"], format = "source" }]
        [[executable]]
        name = "app"
        sources = ["main.c", "kernel.cu"]
        uses = ["opencl", "made", "text", "driver"]
        when = [{ if = "compiler == 'gcc' && cuda-version >= 13", defines = ["NEW"] }]
    "#;
    let sandbox = project(
        manifest,
        &[
            ("main.c", EMPTY_MAIN),
            ("kernel.cu", "__global__ void kernel() {}\n"),
        ],
    );
    sandbox.ok("build");
    let calls = || sandbox.json(&["cache", "stats", "--json"])["calls"].clone();
    let before = calls();
    let traced = [
        "-f",
        "-e",
        "trace=execve",
        "-o",
        "trace",
        gpumake().to_str().unwrap(),
        "build",
    ];
    assert_eq!(
        ends_with(0, sandbox.command("strace").args(traced)).stderr,
        "Up to date\n"
    );
    assert_eq!(sandbox.read_text("trace").matches("execve(").count(), 1);
    assert_eq!(calls(), before);
}

#[test]
fn an_edit_counts_even_with_the_same_size_and_an_older_time() {
    let sandbox = built();
    sandbox.write("second/number.h", "#define NUMBER 2\n");
    let file = fs::File::options()
        .write(true)
        .open(sandbox.path("second/number.h"))
        .unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_rebuilds(&sandbox, &AFTER_A_HEADER, "2");
}

#[test]
fn a_header_that_appears_earlier_on_the_path_counts() {
    let sandbox = built();
    sandbox.write("first/another.h", "");
    assert_rebuilds(&sandbox, &[], "1");
    sandbox.write("first/number.h", "#define NUMBER 3\n");
    assert_rebuilds(&sandbox, &AFTER_A_HEADER, "3");
}

#[test]
fn a_changed_flag_rebuilds_its_own_target_and_a_comment_nothing() {
    let sandbox = built();
    sandbox.replace(
        "gpumake.toml",
        "[[executable]]",
        "# A comment.\n[[executable]]",
    );
    assert_rebuilds(&sandbox, &[], "1");
    sandbox.replace("gpumake.toml", "uses =", "defines = ['X']\nuses =");
    assert_rebuilds(&sandbox, &["compile main.c", "link app"], "1");
}

#[test]
fn a_variable_that_steers_the_compiler_counts() {
    let manifest = r#"executable = [{ name = "app", sources = ["main.c"] }]"#;
    let source = format!("#include <number.h>\n{PRINT_VALUE}");
    let sandbox = project(
        manifest,
        &[
            ("main.c", &source),
            ("4/number.h", "#define VALUE 4"),
            ("5/number.h", "#define VALUE 5"),
        ],
    );
    for folder in ["4", "5"] {
        assert_eq!(
            ends_with(0, sandbox.line("run").env("CPATH", folder)).stdout,
            folder
        );
    }
}

#[test]
fn a_damaged_output_is_made_again_from_the_cache() {
    let sandbox = built();
    sandbox.write("gpumake-out/release/objects/core/src/value.c.o", "damaged");
    let build = sandbox.ok("build");
    assert_eq!(build.steps(), AFTER_A_HEADER);
    assert_has(&build.stderr, "compile src/value.c (cached)");
    fs::remove_file(sandbox.path(format!("{BIN}/app"))).unwrap();
    assert_rebuilds(&sandbox, &["link app"], "1");
}

#[test]
fn a_library_or_a_script_from_outside_counts_for_the_link() {
    let manifest = r#"
        [[executable]]
        name = "app"
        sources = ["main.c"]
        link-flags = ["-Wl,-L,first", "-Xlinker", "-Lsecond", "-lvalue", "-Wl,--version-script=app.map,-Map=written.map"]
    "#;
    let sandbox = project(
        manifest,
        &[("main.c", PRINT_CALL), ("app.map", "{ local: *; };")],
    );
    let archive = |folder: &str, value: u8| {
        sandbox.write(
            format!("{folder}/value.c"),
            format!("int value(void) {{ return {value}; }}"),
        );
        sandbox.output(
            "sh",
            &[
                "-c",
                &format!("cd {folder} && gcc -c value.c && ar rcs libvalue.a value.o"),
            ],
        );
    };
    archive("second", 1);
    assert_rebuilds(&sandbox, &["compile main.c", "link app"], "1");
    archive("second", 2);
    assert_rebuilds(&sandbox, &["link app"], "2");
    archive("first", 3);
    assert_rebuilds(&sandbox, &["link app"], "3");
    sandbox.write("app.map", "{ global: *; };");
    assert_rebuilds(&sandbox, &["link app"], "3");
}

#[test]
fn a_shared_library_that_the_linker_would_now_load_counts() {
    let sandbox = built();
    sandbox.write("libraries/notes", "");
    let build = || {
        let mut build = sandbox.line("build");
        ends_with(0, build.env("LD_LIBRARY_PATH", sandbox.path("libraries")))
    };
    build();
    assert_eq!(build().stderr, "Up to date\n");
    // Of all the tools of this build, only the linker uses libctf.
    let copy = "cp $(ldd /usr/bin/ld | awk '/libctf/ { print $3 }') libraries";
    sandbox.output("sh", &["-c", copy]);
    assert_eq!(build().steps(), ["link app"]);
}

#[test]
fn an_input_whose_link_is_switched_during_the_step_counts() {
    let manifest = r#"
        [[generate]]
        name = "made"
        command = ["sh", "-c", "cp link $0 && ln -sf second link", "${out}/made.txt"]
        inputs = ["link"]
        outputs = ["made.txt"]
    "#;
    let sandbox = project(manifest, &[("first", "1"), ("second", "2")]);
    sandbox.output("ln", &["-s", "first", "link"]);
    for made in ["1", "2"] {
        sandbox.ok("build made");
        let show = [
            "gpumake-out",
            "-name",
            "made.txt",
            "-exec",
            "cat",
            "{}",
            "+",
        ];
        assert_eq!(sandbox.output("find", &show), made);
    }
}

#[test]
fn the_links_through_which_a_shell_reached_the_project_do_not_show_in_its_outputs() {
    let manifest = r#"executable = [{ name = "app", sources = ["main.c"] }]"#;
    let sandbox = project(manifest, &[("main.c", EMPTY_MAIN)]);
    sandbox.output("ln", &["-s", "work", "../shortcut"]);
    let mut build = sandbox.line("build");
    let shortcut = sandbox.home().with_file_name("shortcut");
    ends_with(0, build.env("PWD", shortcut).env("CFLAGS", "-g"));
    let debug = sandbox.output("readelf", &["-wi", &format!("{BIN}/app")]);
    assert_has(&debug, "DW_AT_comp_dir");
    assert_lacks(&debug, "shortcut");
}

#[test]
fn the_state_of_another_release_only_costs_a_look_into_the_cache() {
    let sandbox = built();
    let state = "gpumake-out/release/.gpumake-state";
    assert!(sandbox.has(state));
    sandbox.write(state, "gpumake build state 2\n");
    let run = sandbox.ok("run");
    assert_eq!((run.steps().len(), run.stdout.as_str()), (5, "1"));
    assert_has(&run.stderr, "compile main.c (cached)");
    assert_rebuilds(&sandbox, &[], "1");
}

#[test]
fn a_glob_follows_the_folder_and_removed_things_do_not_linger() {
    let sandbox = built();
    fs::rename(sandbox.path("src/other.c"), sandbox.path("src/renamed.c")).unwrap();
    assert_rebuilds(
        &sandbox,
        &["archive libcore.a", "compile src/renamed.c", "link app"],
        "1",
    );
    assert_eq!(
        sandbox.output("ar", &["t", &format!("{LIB}/libcore.a")]),
        "renamed.c.o\nvalue.c.o\n"
    );
    assert!(!sandbox.has("gpumake-out/release/objects/core/src/other.c.o"));

    sandbox.write(format!("{BIN}/notes.txt"), "the user's own");
    sandbox.manifest("library = [{ name = 'next', kind = 'shared', sources = ['src/renamed.c'] }]");
    sandbox.ok("build");
    let listed = sandbox.output(
        "sh",
        &[
            "-c",
            "cd gpumake-out/release && find bin lib objects -mindepth 1 -maxdepth 1 | sort",
        ],
    );
    assert_eq!(
        listed,
        "bin/notes.txt\nlib/libnext.so\nlib/libnext.so.1\nlib/libnext.so.1.2.3\nobjects/next\n"
    );
}

#[test]
fn nothing_lingers_from_a_build_that_was_killed_or_moved() {
    let manifest = r#"
        executable = [{ name = "killer", sources = ["main.c"] }]
        generate = [{ name = "made", command = ["killer"], outputs = ["made.h"] }]
    "#;
    let source =
        "#include <signal.h>\n#include <unistd.h>\nint main(void) { kill(getppid(), SIGKILL); }";
    let sandbox = project("", &[("first/main.c", source)]);
    sandbox.write("first/gpumake.toml", format!("{HEADING}{manifest}"));
    sandbox.line("build -C first").assert().interrupted();
    assert!(sandbox.has(&format!("first/{BIN}/killer")));
    fs::rename(sandbox.path("first"), sandbox.path("second")).unwrap();
    sandbox.write("second/gpumake.toml", HEADING);
    sandbox.ok("build -C second");
    assert_eq!(sandbox.output("ls", &["second/gpumake-out/release"]), "");
}

#[test]
fn options_and_variables_count_each_time_they_change() {
    let manifest = r#"
        options.fast.default = false
        generate = [{ name = "config", template = "config.h.in", values = { tens = "${env.TENS:-0}" } }]
        executable = [{ name = "app", sources = ["main.c"], uses = ["config"], defines = ["FAST=${option.fast}"] }]
    "#;
    let main = format!("#include <config.h>\n{PRINT_VALUE}");
    let template = "#define VALUE (@tens@ * 10 + FAST)";
    let sandbox = project(manifest, &[("main.c", &main), ("config.h.in", template)]);
    let run = |line, tens| ends_with(0, sandbox.line(line).env("TENS", tens)).stdout;
    assert_eq!(run("run", "1"), "10");
    assert_eq!(run("run --set fast=true", "1"), "11");
    assert_eq!(run("run", "2"), "20");
    sandbox.replace("config.h.in", "* 10", "* 100");
    assert_eq!(run("run", "2"), "200");
}

#[test]
fn building_one_target_does_not_hide_a_change_from_another() {
    let manifest =
        r#"executable = [{ name = "app${n}", for-each = { n = [1, 2] }, sources = ["main.c"] }]"#;
    let sandbox = project(
        manifest,
        &[
            ("main.c", &format!("#include \"v.h\"\n{PRINT_VALUE}")),
            ("v.h", "#define VALUE 1"),
        ],
    );
    sandbox.ok("build");
    sandbox.write("v.h", "#define VALUE 2");
    assert_eq!(sandbox.ok("run app1").stdout, "2");
    assert_eq!(sandbox.ok("run app2").stdout, "2");
}

#[test]
fn a_copied_project_builds_its_own_sources_and_leaves_the_original_alone() {
    let sandbox = built();
    sandbox.output("cp", &["-a", ".", "../copy"]);
    sandbox.write("../copy/second/number.h", "#define NUMBER 8\n");
    fs::remove_file(sandbox.path("../copy/src/other.c")).unwrap();
    assert_eq!(sandbox.ok("run -C ../copy").stdout, "8");
    assert_rebuilds(&sandbox, &[], "1");
}

#[test]
fn two_builds_at_once_do_the_work_once() {
    let sandbox = built();
    sandbox.ok("clean");
    let steps = std::thread::scope(|scope| {
        let builds = [(); 2].map(|()| scope.spawn(|| sandbox.ok("build").steps().len()));
        builds.map(|build| build.join().unwrap())
    });
    assert_eq!(steps.iter().sum::<usize>(), 5);
}

#[test]
fn a_build_that_only_copies_a_file_says_so() {
    let sandbox = project(
        "executable = [{ name = 'app', sources = ['main.c'], data = ['table.txt'] }]",
        &[("main.c", "int main(void) {}"), ("table.txt", "1")],
    );
    sandbox.ok("build");
    sandbox.write("table.txt", "2");
    assert_eq!(sandbox.ok("build").stderr, "Updated 1 file\n");
    assert_eq!(sandbox.read_text(format!("{BIN}/table.txt")), "2");
    assert_eq!(sandbox.ok("build").stderr, "Up to date\n");
}

#[test]
fn a_deleted_side_file_of_a_compile_is_written_again() {
    let sandbox = project(
        "executable = [{ name = 'app', sources = ['main.c'], c-flags = ['-g', '-gsplit-dwarf', '--coverage'] }]",
        &[("main.c", "int main(void) {}")],
    );
    sandbox.ok("build");
    for extension in ["dwo", "gcno"] {
        assert_has(&sandbox.ok("build").stderr, "Up to date");
        let file = format!("gpumake-out/release/objects/app/main.c.{extension}");
        std::fs::remove_file(sandbox.path(&file)).unwrap();
        sandbox.ok("build");
        assert!(sandbox.has(&file));
    }
}
