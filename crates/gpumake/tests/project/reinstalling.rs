//! Installing over an earlier installation removes what `-l` could wrongly find, and nothing else.

use crate::installing::with_pkg_config;
use crate::projects::*;
use crate::support::Sandbox;

fn install(sandbox: &Sandbox, kind: &str, version: u8) -> Printed {
    let manifest = format!(
        "project = {{ name = 'demo', version = '{version}.0.0' }}\n\
         library = [{{ name = 'value', kind = '{kind}', sources = ['value.c'] }}]"
    );
    sandbox.write("gpumake.toml", manifest);
    sandbox.write(
        "value.c",
        format!("int value(void) {{ return {version}; }}"),
    );
    sandbox.ok("install --prefix ../moved")
}

fn libraries(sandbox: &Sandbox) -> String {
    sandbox.output("sh", &["-c", "cd ../moved/lib && echo lib*"])
}

#[test]
fn the_linker_finds_only_the_library_that_was_installed_last() {
    let sandbox = project("", &[("main.c", PRINT_CALL)]);
    for (kind, version, found) in [
        ("shared", 1, "libvalue.so"),
        ("static", 2, "libvalue.a"),
        ("shared", 3, "libvalue.so"),
        ("shared", 4, "libvalue.so"),
    ] {
        assert_lacks(&install(&sandbox, kind, version).stderr, "warning");
        assert_eq!(
            with_pkg_config(&sandbox, "main.c", "value"),
            version.to_string()
        );
        let files = libraries(&sandbox);
        let unversioned = files.split_whitespace().filter(|it| !it.contains(".so."));
        assert_eq!(Vec::from_iter(unversioned), [found]);
    }
}

#[test]
fn a_program_that_needs_an_earlier_soname_still_runs() {
    let sandbox = project("", &[("main.c", PRINT_CALL)]);
    install(&sandbox, "shared", 1);
    let link = "gcc main.c -L../moved/lib -lvalue -Wl,-rpath,../moved/lib -o old";
    sandbox.output("sh", &["-c", link]);
    for (kind, version) in [("shared", 2), ("static", 3)] {
        install(&sandbox, kind, version);
        assert_eq!(sandbox.output(sandbox.path("old"), &[]), "1");
    }
    assert_eq!(
        libraries(&sandbox),
        "libvalue.a libvalue.so.1 libvalue.so.1.0.0 libvalue.so.2 libvalue.so.2.0.0\n"
    );
}

#[test]
fn a_file_that_another_installer_wrote_stays_with_its_links() {
    let sandbox = Sandbox::new();
    install(&sandbox, "shared", 1);
    sandbox.write("../moved/lib/libvalue.so.1.0.0", "replaced");
    sandbox.write("../moved/lib/libvalue.so.0", "older");
    let printed = install(&sandbox, "static", 2);
    assert_has(&printed.stderr, "libvalue.so, which gpumake has no record");
    assert_eq!(
        libraries(&sandbox),
        "libvalue.a libvalue.so libvalue.so.0 libvalue.so.1 libvalue.so.1.0.0\n"
    );
}
