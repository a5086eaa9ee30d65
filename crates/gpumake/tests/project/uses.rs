//! What a library keeps to itself, and what reaches its users.

use crate::projects::*;

const LAYERS: &str = r#"
options.kind.default = "static"

[[library]]
name = "base"
kind = "${kind}"
sources = ["base.cpp"]
public-include = ["base"]
public-defines = ["BASE=1"]

[[library]]
name = "hidden"
kind = "${kind}"
sources = ["hidden.c"]
public-include = ["hidden"]
public-defines = ["HIDDEN"]
uses = ["m"]

[[library]]
name = "middle"
kind = "${kind}"
sources = ["middle.c"]
defines = ["PRIVATE"]
public-uses = ["base"]
uses = ["hidden"]

[[executable]]
name = "app"
sources = ["main.c"]
uses = ["middle"]
"#;

#[test]
fn public_settings_pass_on_and_private_ones_only_link() {
    let main = "#include <base.h>\n#if defined HIDDEN || defined PRIVATE || __has_include(<hidden.h>)\n#error\n#endif\n\
                int middle(void);\n#define VALUE (BASE + base() + middle())\n";
    let files = [
        ("base/base.h", "int base(void);"),
        (
            "base.cpp",
            "extern \"C\" int base() { try { throw 20; } catch (int value) { return value; } }",
        ),
        ("hidden/hidden.h", "int hidden(double);"),
        (
            "hidden.c",
            "double cbrt(double); int hidden(double x) { return cbrt(x) + 0.5; }",
        ),
        (
            "middle.c",
            "#include <hidden.h>\nint middle(void) { return 100 * hidden(27); }",
        ),
        ("main.c", &format!("{main}{PRINT_VALUE}")),
    ];
    let sandbox = project(LAYERS, &files);
    for kind in ["static", "shared"] {
        assert_eq!(sandbox.ok(&format!("run --set kind={kind}")).stdout, "321");
    }
    let section = sandbox.dynamic_section(&format!("{BIN}/app"));
    assert_has(&section, "[libmiddle.so.1]");
    assert_lacks(&section, "libhidden");
    assert!(!sandbox.has(&format!("{LIB}/libmiddle.a")));
}

#[test]
fn an_object_library_is_compiled_once_and_linked_whole() {
    let manifest = r#"
        library = [{ name = "start", kind = "object", sources = ["start.c"] }, { name = "both", kind = "object", uses = ["start"] }]
        executable = [{ name = "app${n}", for-each = { n = [1, 2] }, sources = ["main.c"], uses = ["start", "both"] }]
    "#;
    let start = "int puts(const char*); __attribute__((constructor)) static void start(void) { puts(\"started\"); }";
    let sandbox = project(manifest, &[("main.c", EMPTY_MAIN), ("start.c", start)]);
    assert_eq!(
        sandbox
            .ok("build")
            .steps()
            .iter()
            .filter(|step| **step == "compile start.c")
            .count(),
        1
    );
    assert_eq!(sandbox.ok("run app2").stdout, "started\n");
}

#[test]
fn an_export_macro_hides_all_that_it_does_not_mark() {
    let manifest = r#"
        [[library]]
        name = "api"
        sources = ["api.c"]
        export-macro = "API"
        soversion = 7
        when = [{ if = "true", kind = "shared" }]
    "#;
    let source = "#include \"api_export.h\"\nint inner(void) { return 1; }\nAPI int outer(void) { return inner(); }";
    let sandbox = project(manifest, &[("api.c", source)]);
    sandbox.ok("build");
    let library = format!("{LIB}/libapi.so");
    assert_eq!(
        sandbox.output(
            "nm",
            &["-D", "--defined-only", "--format=just-symbols", &library]
        ),
        "outer\n"
    );
    assert_has(&sandbox.dynamic_section(&library), "soname: [libapi.so.7]");
    assert!(sandbox.has("gpumake-out/release/include/api_export.h"));
}

#[test]
fn a_library_of_headers_has_no_file() {
    let manifest = r#"
        defaults.uses = ["numbers"]
        library = [{ name = "numbers", public-defines = ["VALUE=6"] }]
        executable = [{ name = "app", sources = ["main.c"] }]
    "#;
    let sandbox = project(manifest, &[("main.c", PRINT_VALUE)]);
    let run = sandbox.ok("run");
    assert_eq!(
        (run.steps(), run.stdout.as_str()),
        (vec!["compile main.c", "link app"], "6")
    );
}
