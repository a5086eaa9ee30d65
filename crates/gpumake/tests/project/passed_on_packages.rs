//! An installed library passes on what its CMake dependencies give their users.

use crate::cmake_packages::{PRINT_IN_ANY_LANGUAGE, using_p, write_p};
use crate::installing::with_cmake;
use crate::projects::*;
use crate::support::Sandbox;

pub(crate) const PASSING_ON: &str = "[[library]]\nname = 'l'\npublic-uses = ['p']\n";

/// Installs the project, and has its `p` stand for the installed library from then on.
pub(crate) fn use_installed(sandbox: &Sandbox, prefix: &str) {
    sandbox.ok("install --prefix ../moved");
    let installed = "demo', targets = ['demo::l'], prefixes = ['../moved";
    sandbox.replace(
        "gpumake.toml",
        &format!("P', prefixes = ['{prefix}"),
        installed,
    );
}

#[test]
fn an_installed_package_keeps_a_dependencys_languages_and_linker_options() {
    let sandbox = project(
        "dependencies.p = { cmake = 'P', prefixes = ['../prefix'] }\n\
         library = [{ name = 'l', sources = ['l.c'], public-uses = ['p'] }]",
        &[("l.c", "int l;"), ("main.c", PRINT_IN_ANY_LANGUAGE)],
    );
    sandbox.write(
        "../prefix/e.c",
        "int puts(const char*);\n__attribute__((constructor)) void e(void) { puts(\"ran\"); }",
    );
    sandbox.output(
        "sh",
        &["-c", "cd ../prefix && gcc -c e.c && ar rc 'lib e.a' e.o"],
    );
    write_p(
        &sandbox,
        "../prefix",
        "INTERFACE_COMPILE_FEATURES \"c_std_23;cxx_std_20\" \
         INTERFACE_COMPILE_OPTIONS $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti> \
         INTERFACE_COMPILE_DEFINITIONS \"VALUE=$<IF:$<COMPILE_LANGUAGE:CXX>,0,__STDC_VERSION__/100>\" \
         INTERFACE_LINK_LIBRARIES \"$<LINK_LIBRARY:WHOLE_ARCHIVE,${CMAKE_CURRENT_LIST_DIR}/lib e.a>\"",
    );
    sandbox.ok("install --prefix ../moved");
    assert_eq!(
        with_cmake(&sandbox, "main.c", "demo", "demo::l"),
        "ran\n2020"
    );
    let plan = sandbox.read_text("../user/build/build.ninja");
    assert_lacks(&plan, "rtti");
    // CMake knows the archive for a file, as its device link needs.
    assert_has(&plan, "lib$ e.a");
}

#[test]
fn each_type_of_target_gets_its_own_flags() {
    let shared = "[[library]]\nname = 's'\nkind = 'shared'\nsources = ['s.c']\nuses = ['p']\ninstall = false";
    let main = format!("int s(void);\n#define VALUE 10 * s() + A\n{PRINT_IN_ANY_LANGUAGE}");
    let sandbox = using_p(&format!("{PASSING_ON}{shared}"), ("main.c", &main));
    sandbox.replace(
        "gpumake.toml",
        "['main.c']\nuses = [",
        "['main.c']\ninstall = false\nuses = ['s', ",
    );
    sandbox.write("s.c", "int s(void) { return A; }");
    write_p(
        &sandbox,
        "../prefix",
        "INTERFACE_COMPILE_DEFINITIONS \"A=(8$<ANGLE-R>$<ANGLE-R>$<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,SHARED_LIBRARY>,1,2>)\" \
         INTERFACE_LINK_OPTIONS LINKER:--defsym,$<TARGET_PROPERTY:TYPE>=1",
    );
    use_installed(&sandbox, "../prefix");
    assert_eq!(sandbox.ok("run").stdout, "42");
    let symbols = sandbox.output("nm", &[&format!("{LIB}/libs.so")]);
    assert_has(&symbols, "SHARED_LIBRARY");
    assert_lacks(&symbols, "EXECUTABLE");
}

#[test]
fn a_device_link_gets_every_option_for_it() {
    let kernel = "__global__ void k(int* x) { x[0] = x[1]; }\nint main() { k<<<1, 1>>>(0); }";
    let cuda = "[cuda]\narchs = '80-real'\ndevice-lto = true";
    let sandbox = using_p(&format!("{PASSING_ON}{cuda}"), ("k.cu", kernel));
    let options = "INTERFACE_LINK_OPTIONS \"$<DEVICE_LINK:SHELL:-Xptxas -dlcm=cg;-maxrregcount=16;-fno-common>\"";
    write_p(&sandbox, "../prefix", options);
    assert_has(&sandbox.ok("build -v").stderr, "-maxrregcount=16");
    use_installed(&sandbox, "../prefix");
    assert_has(&sandbox.ok("build").stderr, "Up to date");
    let code = sandbox.output("cuobjdump", &["-sass", &format!("{BIN}/app")]);
    assert_has(&code, "LDG.E.STRONG.GPU");
}
