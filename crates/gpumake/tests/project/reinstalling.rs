//! Installing over an earlier installation removes its library files, and no others.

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
fn another_kind_or_version_of_a_library_replaces_the_earlier_one() {
    let sandbox = project("", &[("main.c", PRINT_CALL)]);
    for (kind, version, files) in [
        ("shared", 1, "libvalue.so libvalue.so.1 libvalue.so.1.0.0\n"),
        ("static", 2, "libvalue.a\n"),
        ("shared", 3, "libvalue.so libvalue.so.3 libvalue.so.3.0.0\n"),
        ("shared", 4, "libvalue.so libvalue.so.4 libvalue.so.4.0.0\n"),
    ] {
        assert_lacks(&install(&sandbox, kind, version).stderr, "warning");
        assert_eq!(
            with_pkg_config(&sandbox, "main.c", "value"),
            version.to_string()
        );
        assert_eq!(libraries(&sandbox), files);
    }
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
