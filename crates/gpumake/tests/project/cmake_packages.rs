//! CMake is asked for a package, and each build gets its present answer.

use crate::projects::*;
use crate::support::Sandbox;

const CONFIG: &str = r#"
include(CMakeFindDependencyMacro)
find_dependency(Threads)
get_filename_component(prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
add_library(Outside::core SHARED IMPORTED)
set_target_properties(Outside::core PROPERTIES IMPORTED_LOCATION "${prefix}/lib/libcore.so"
  IMPORTED_SONAME libcore.so INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include"
  INTERFACE_COMPILE_FEATURES cxx_std_20 INTERFACE_LINK_LIBRARIES Threads::Threads)
add_library(Outside::Outside INTERFACE IMPORTED)
set_target_properties(Outside::Outside PROPERTIES INTERFACE_LINK_LIBRARIES Outside::core
  INTERFACE_COMPILE_DEFINITIONS "$<$<CONFIG:Release>:EXTRA=2>;TEXT=\"a b\"")
"#;

const MAIN: &str = "#include <cstdio>\n#include <core.h>\nstatic_assert(__cplusplus >= 202002);\n\
    int main() { std::printf(\"%d %s\", core() + EXTRA, TEXT); }";

fn depending(keys: &str) -> Sandbox {
    let manifest = format!(
        "dependencies.outside = {{ cmake = 'Outside', prefixes = ['first', 'a prefix'], {keys} }}\n\
         [[executable]]\nname = 'app'\nsources = ['main.cpp']\nuses = ['outside']\n\
         cxx-standard = 17\ncxx-flags = ['-Wall', '-Werror']"
    );
    project(&manifest, &[("main.cpp", MAIN)])
}

fn install(sandbox: &Sandbox, prefix: &str, value: u32) {
    let path = |file| format!("{prefix}/{file}");
    sandbox.write(path("lib/cmake/Outside/OutsideConfig.cmake"), CONFIG);
    sandbox.write(
        path("include/core.h"),
        "static int unused;\nextern \"C\" int core();",
    );
    sandbox.write("core.c", format!("int core(void) {{ return {value}; }}"));
    let library = path("lib/libcore.so");
    sandbox.output(
        "gcc",
        &[
            "-shared",
            "-Wl,-soname,libcore.so",
            "core.c",
            "-o",
            &library,
        ],
    );
}

#[test]
fn a_package_brings_its_flags_and_its_changes_are_seen() {
    let sandbox = depending("");
    assert_has(
        &sandbox.status(1, "build").stderr,
        "looked for the CMake package `Outside`",
    );
    install(&sandbox, "a prefix", 40);
    assert_eq!(sandbox.ok("run").stdout, "42 a b");
    let trace = [
        "-f",
        "-e",
        "trace=execve",
        "-o",
        "../started",
        "gpumake",
        "build",
    ];
    sandbox.output("strace", &trace);
    // CMake detects the compilers only once.
    assert_lacks(&sandbox.read_text("../started"), "CMakeCCompilerId");

    sandbox.replace(
        "a prefix/lib/cmake/Outside/OutsideConfig.cmake",
        "EXTRA=2",
        "EXTRA=3",
    );
    assert_eq!(sandbox.ok("run").stdout, "43 a b");
    install(&sandbox, "first", 10);
    assert_eq!(sandbox.ok("run").stdout, "12 a b");
}

#[test]
fn whatever_a_package_reads_is_an_input() {
    let sandbox = project(
        "dependencies.p = { cmake = 'P', prefixes = ['../prefix'] }\n\
         executable = [{ name = 'app', sources = ['main.c'], uses = ['p'] }]",
        &[("main.c", PRINT_VALUE)],
    );
    let data = sandbox.path("../data").display().to_string();
    sandbox.write("../data/read", "1");
    sandbox.write("../data/show", format!("cat '{data}/hidden'"));
    sandbox.write("../data/hidden", "1");
    sandbox.write("../data/a;b", "1");
    sandbox.write("../data/globbed/other", "");
    sandbox.write("../data/searched/lib/other", "");
    sandbox.write("../data/folders/one/other", "");
    sandbox.write("../data/include/sub/old.h", "1");
    let compile = |header: &str| {
        format!(
            "include(CheckCSourceCompiles)\nset(CMAKE_REQUIRED_INCLUDES @/include)\n\
             check_c_source_compiles(\"int main(void) {{ _Static_assert(2 ==\n\
             #include <sub/{header}>\n, \\\"\\\"); }}\" found)"
        )
    };
    let found = "\nif(found)\nset(value 2)\nendif()";
    for (code, then, changed) in [
        ("set(value 1$ENV{ANY_NAME})", "", ""),
        ("file(STRINGS @/read value)", "", "read"),
        (
            "execute_process(COMMAND sh @/show OUTPUT_VARIABLE value)",
            "",
            "hidden",
        ),
        ("file(GLOB found @/folders/*/new)", found, "folders/one/new"),
        (&compile("old.h"), found, "include/sub/old.h"),
        (&compile("new.h"), found, "include/sub/new.h"),
        ("file(GLOB found @/globbed/*.txt)", found, "globbed/new.txt"),
        (
            "find_library(found new PATHS @/searched PATH_SUFFIXES lib)",
            found,
            "searched/lib/libnew.a",
        ),
        (
            "find_library(found new PATHS @/searched PATH_SUFFIXES lib)",
            "\nif(found MATCHES [.]so$)\nset(value 2)\nendif()",
            "searched/lib/libnew.so",
        ),
        (r#"file(READ "@/a;b" value)"#, "", "a;b"),
    ] {
        let config = format!(
            "set(value 1)\n{}{then}\nadd_library(P::P INTERFACE IMPORTED)\n\
             target_compile_definitions(P::P INTERFACE VALUE=${{value}})",
            code.replace('@', "${data}")
        );
        sandbox.write(
            "../prefix/PConfig.cmake",
            format!("set(data \"{data}\")\n{config}"),
        );
        assert_eq!(sandbox.ok("run").stdout, "1", "{code}");
        let mut run = sandbox.line("run");
        match changed {
            "" => _ = run.env("ANY_NAME", "+1"),
            file => sandbox.write(format!("../data/{file}"), "2"),
        }
        assert_eq!(ends_with(0, &mut run).stdout, "2", "{code}");
    }
}

#[test]
fn a_wrong_target_version_or_package_file_is_named() {
    let sandbox = depending("targets = ['Outside::main']");
    install(&sandbox, "first", 1);
    let stderr = sandbox.status(2, "build").stderr;
    assert_has(
        &stderr,
        "has no target `Outside::main`\n  --> gpumake.toml:2:",
    );
    assert_has(&stderr, "`Outside::core`");

    sandbox.replace(
        "gpumake.toml",
        "targets = ['Outside::main']",
        "version = '2', optional = true",
    );
    assert_has(
        &sandbox.ok("build").stderr,
        "left out app: `outside` was not found",
    );
    sandbox.replace("gpumake.toml", "version = '2', ", "");
    sandbox.write(
        "first/lib/cmake/Outside/OutsideConfig.cmake",
        "message(FATAL_ERROR damaged)",
    );
    assert_has(&sandbox.status(1, "build").stderr, "damaged");
    sandbox.write(
        "first/lib/cmake/Outside/OutsideConfig.cmake",
        "file(WRITE ${CMAKE_BINARY_DIR}/made/core.h \"\")\n\
         add_library(Outside::Outside INTERFACE IMPORTED)\n\
         target_include_directories(Outside::Outside INTERFACE ${CMAKE_BINARY_DIR}/made)",
    );
    let stderr = sandbox.status(1, "build").stderr;
    assert_has(&stderr, "makes files in CMake's build folder");
}

#[test]
fn a_package_that_appears_in_an_existing_folder_is_found() {
    let sandbox = depending("");
    sandbox.write("first/lib/cmake/Outside/other", "");
    sandbox.status(1, "build");
    install(&sandbox, "first", 1);
    assert_eq!(sandbox.ok("run").stdout, "3 a b");
}

#[test]
fn c_sources_get_the_flags_for_c() {
    let sandbox = project(
        "dependencies.omp = { cmake = 'OpenMP', targets = ['OpenMP::OpenMP_C'] }\n\
         executable = [{ name = 'app', sources = ['main.c'], uses = ['omp'], defines = ['VALUE=_OPENMP>0'] }]",
        &[("main.c", PRINT_VALUE)],
    );
    assert_eq!(sandbox.ok("run").stdout, "1");
}

#[test]
fn a_package_sees_the_compilers_that_the_build_has_now() {
    let sandbox = project(
        "dependencies.p = { cmake = 'P', prefixes = ['prefix'] }\n\
         executable = [{ name = 'app', sources = ['main.c'], uses = ['p'] }]",
        &[("main.c", PRINT_VALUE)],
    );
    sandbox.write(
        "prefix/PConfig.cmake",
        "add_library(P::P INTERFACE IMPORTED)\n\
         string(LENGTH ${CMAKE_C_COMPILER_ID}${CMAKE_EXECUTABLE_FORMAT} value)\n\
         target_compile_definitions(P::P INTERFACE VALUE=${value})",
    );
    for (cxx, seen) in [
        ("g++", "GNUELF"),
        ("clang++", "ClangELF"),
        ("g++", "GNUELF"),
    ] {
        let printed = ends_with(0, sandbox.line("run").env("CXX", cxx));
        assert_eq!(printed.stdout, seen.len().to_string());
    }
}
