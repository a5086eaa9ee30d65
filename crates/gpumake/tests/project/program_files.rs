//! A target chooses its file's name and its standard, and a program has its data beside it.

use crate::projects::*;

#[test]
fn data_files_follow_their_sources_and_are_installed() {
    let sandbox = project(
        r#"
        [[executable]]
        name = "${n}"
        for-each.n = ["a", "b"]
        sources = ["main.c"]
        data = ["images/x.pgm", { path = "models/**/*.bin", to = "data" }]
        "#,
        &[
            ("main.c", EMPTY_MAIN),
            ("images/x.pgm", "1"),
            ("models/small/w.bin", "2"),
            ("models/v.bin", "3"),
        ],
    );
    sandbox.ok("build b");
    assert_eq!(sandbox.read_text(format!("{BIN}/x.pgm")), "1");
    sandbox.write("models/small/w.bin", "4");
    std::fs::remove_file(sandbox.path("models/v.bin")).unwrap();
    sandbox.ok("install --prefix p");
    assert!(!sandbox.has(&format!("{BIN}/data/v.bin")));
    assert_eq!(sandbox.read_text("p/bin/data/small/w.bin"), "4");
    sandbox.script("models/script.bin", "echo 5");
    sandbox.ok("install --prefix p");
    assert_eq!(
        sandbox.output(sandbox.path("p/bin/data/script.bin"), &[]),
        "5\n"
    );

    sandbox.write("other/x.pgm", "5");
    sandbox.replace("gpumake.toml", "data = [", "data = ['other/x.pgm', ");
    assert_has(&sandbox.status(2, "build").stderr, "bin/x.pgm` twice");
}

#[test]
fn output_names_reach_links_runs_and_installed_packages() {
    let sandbox = project(
        r#"
        library = [
          { name = "value", kind = "shared", sources = ["value.c"], output-name = "v" },
          { name = "value-static", sources = ["value.c"], output-name = "v" },
        ]
        executable = [{ name = "app", sources = ["main.c"], uses = ["value"], output-name = "value" }]
        "#,
        &[
            ("main.c", PRINT_CALL),
            ("value.c", "int value(void) { return 6; }"),
        ],
    );
    assert_eq!(sandbox.ok("run app").stdout, "6");
    assert_lacks(&sandbox.ok("install --prefix p").stderr, "warning");
    assert_eq!(sandbox.output(sandbox.path("p/bin/value"), &[]), "6");
    assert!(sandbox.has("p/lib/libv.a") && sandbox.has("p/lib/libv.so.1"));
    assert_has(&sandbox.read_text("p/lib/pkgconfig/value.pc"), " -lv\n");
    assert_has(
        &sandbox.read_text("p/lib/cmake/demo/demo-config.cmake"),
        "/bin/value\"",
    );

    sandbox.replace("gpumake.toml", "kind = \"shared\", ", "");
    assert_has(
        &sandbox.status(2, "build").stderr,
        "`value` and `value-static` would both make",
    );
}

#[test]
fn a_target_or_a_source_has_a_standard_of_its_own() {
    let is = |year| format!("static_assert(__cplusplus / 100 == {year}, \"\");");
    let sandbox = project(
        "",
        &[
            ("14.cpp", &is(2014)),
            ("17.cpp", &is(2017)),
            ("20.cpp", &is(2020)),
            ("20.cu", &is(2020)),
        ],
    );
    sandbox.write(
        "gpumake.toml",
        "project = { name = 'p', cxx-standard = 14 }\nlibrary = [\n\
         { name = 'old', sources = ['14.cpp'] },\n\
         { name = 'new', cxx-standard = 20, sources = ['20.*', { path = '17.cpp', cxx-standard = 17 }] }]",
    );
    sandbox.ok("build --archs 90");
}

#[test]
fn images_and_generated_files_are_data_too() {
    let sandbox = project(
        r#"
        embed = [{ name = "kernels", sources = ["src/k.cu"], format = "ptx" }]
        generate = [{ name = "shader", template = "jit.cu.in" }]

        [[executable]]
        name = "app"
        sources = ["main.c"]
        data = [{ target = "kernels", to = "ptx" }, { target = "shader" }]
        "#,
        &[
            ("main.c", EMPTY_MAIN),
            ("src/k.cu", "extern \"C\" __global__ void first() {}"),
            ("jit.cu.in", "not C: @project.name@"),
        ],
    );
    sandbox.ok("build app --archs 90");
    assert_eq!(sandbox.read_text(format!("{BIN}/jit.cu")), "not C: demo");
    sandbox.replace("src/k.cu", "first", "second");
    sandbox.ok("install --prefix p --archs 90");
    assert_has(&sandbox.read_text("p/bin/ptx/k.ptx"), ".entry second(");
}
