//! CMake is asked for a package, and each build gets its present answer.

use crate::passed_on_packages::{PASSING_ON, use_installed};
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

pub(crate) const PRINT_IN_ANY_LANGUAGE: &str =
    "#include <stdio.h>\nint main(void) { printf(\"%d\", VALUE); }";

/// A project whose program is `source`, and uses the package P in `../prefix`.
pub(crate) fn using_p(settings: &str, (source, text): (&str, &str)) -> Sandbox {
    let manifest = format!(
        "dependencies.p = {{ cmake = 'P', prefixes = ['../prefix'] }}\n\
         [[executable]]\nname = 'app'\nsources = ['{source}']\nuses = ['p']\n{settings}"
    );
    project(&manifest, &[(source, text)])
}

pub(crate) fn write_p(sandbox: &Sandbox, prefix: &str, properties: &str) {
    sandbox.write(
        format!("{prefix}/PConfig.cmake"),
        format!(
            "add_library(P::P INTERFACE IMPORTED)\nset_target_properties(P::P PROPERTIES {properties})"
        ),
    );
}

#[test]
fn a_package_raises_only_the_year_of_a_standard() {
    for (settings, source, feature, value, expected) in [
        (
            "c-standard = 99",
            "main.c",
            "c_std_11",
            "__STDC_VERSION__",
            "201112",
        ),
        ("", "main.cpp", "cxx_std_17", "linux", "1"),
        (
            "cxx-flags = ['-std=gnu++1z']",
            "main.cpp",
            "cxx_std_20",
            "linux*__cplusplus",
            "202002",
        ),
        (
            "cxx-flags = ['-std=c++20']",
            "main.cpp",
            "cxx_std_17",
            "__cplusplus",
            "202002",
        ),
        ("", "main.cpp", "cxx_std_20", "linux*__cplusplus", "202002"),
    ] {
        let settings = format!("{settings}\ndefines = ['VALUE=(int)({value})']");
        let sandbox = using_p(&settings, (source, PRINT_IN_ANY_LANGUAGE));
        write_p(
            &sandbox,
            "../prefix",
            &format!("INTERFACE_COMPILE_FEATURES {feature}"),
        );
        assert_eq!(sandbox.ok("run").stdout, expected);
    }
}

#[test]
fn a_packages_options_and_variables_arrive_as_in_cmake() {
    let main = "#include <stdio.h>\nint main() { printf(\"%ld %s\", __cplusplus, TEXT); }";
    let options = r#"target_compile_options(P::P INTERFACE -std=c++20 [[-DTEXT="$A$$B"]])"#;
    let variables = r#"set(CMAKE_CXX_STANDARD 20)
        string(APPEND CMAKE_CXX_FLAGS_RELEASE [[ -DTEXT='"a>b"']])
        string(PREPEND CMAKE_CUDA_FLAGS [[-DTEXT='\"cuda\"' ]])
        string(APPEND CMAKE_EXE_LINKER_FLAGS " -Wl,--defsym,linked=1")"#;
    for (source, package, expected) in [
        ("main.cpp", options, "202002 $A$$B"),
        ("main.cpp", variables, "202002 a>b"),
        ("main.cu", variables, "202002 cuda"),
    ] {
        let sandbox = using_p("cxx-standard = 17\n[cuda]\narchs = [80]", (source, main));
        sandbox.write(
            "../prefix/PConfig.cmake",
            format!("add_library(P::P INTERFACE IMPORTED)\n{package}"),
        );
        assert_eq!(sandbox.ok("run").stdout, expected);
        let symbols = sandbox.output("nm", &[&format!("{BIN}/app")]);
        assert_eq!(symbols.contains("linked"), package == variables);
    }
}

#[test]
fn each_language_gets_its_own_macros() {
    let macros = "INTERFACE_COMPILE_FEATURES cuda_std_20 INTERFACE_COMPILE_DEFINITIONS \"\
        $<$<COMPILE_LANGUAGE:CXX>:A=1>;$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:A=2>;\
        $<$<COMPILE_LANGUAGE:CXX,CUDA>:B=10>;C=100*$<STREQUAL:$<COMPILE_LANGUAGE>,CUDA>;\
        D=1000*$<VERSION_GREATER:$<CUDA_COMPILER_VERSION>,12>;\
        VALUE=A+B+C+D+10000*(__cplusplus/202002==1)\"";
    for (source, expected) in [("main.cpp", "1011"), ("main.cu", "11112")] {
        let sandbox = using_p("[cuda]\narchs = [80]", (source, PRINT_IN_ANY_LANGUAGE));
        write_p(&sandbox, "../prefix", macros);
        assert_eq!(sandbox.ok("run").stdout, expected);
    }
}

#[test]
fn a_packages_options_override_the_built_in_profile() {
    let main = format!(
        "#if defined NDEBUG || defined __OPTIMIZE__\n#define VALUE 0\n#else\n#define VALUE 1\n#endif\n{PRINT_VALUE}"
    );
    let sandbox = using_p("", ("main.c", &main));
    write_p(
        &sandbox,
        "../prefix",
        "INTERFACE_COMPILE_OPTIONS \"-UNDEBUG;-O0\"",
    );
    assert_eq!(sandbox.ok("run").stdout, "1");
}

#[test]
fn each_type_of_target_gets_its_own_flags() {
    let libraries = ["static", "shared", "object"].map(|kind| {
        format!("[[library]]\nname = '{kind}'\nkind = '{kind}'\nsources = ['l.c']\nuses = ['p']\n")
    });
    let main = "#include <stdio.h>\nint STATIC_LIBRARY(void), SHARED_LIBRARY(void), OBJECT_LIBRARY(void);\n\
        int main(void) { printf(\"%d%d%d%d\", IS_PROGRAM, STATIC_LIBRARY(), SHARED_LIBRARY(), OBJECT_LIBRARY()); }";
    let sandbox = using_p(&libraries.concat(), ("main.c", main));
    sandbox.replace(
        "gpumake.toml",
        "['main.c']\nuses = [",
        "['main.c']\nuses = ['static', 'shared', 'object', ",
    );
    sandbox.write("l.c", "int TYPE(void) { return IS_PROGRAM; }");
    write_p(
        &sandbox,
        "../prefix",
        "INTERFACE_COMPILE_DEFINITIONS \"TYPE=$<TARGET_PROPERTY:TYPE>;IS_PROGRAM=$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>\" \
         INTERFACE_LINK_OPTIONS LINKER:-rpath,/$<TARGET_PROPERTY:TYPE>",
    );
    assert_eq!(sandbox.ok("run").stdout, "1000");
    assert_has(
        &sandbox.dynamic_section("gpumake-out/release/lib/libshared.so"),
        "[/SHARED_LIBRARY]",
    );
}

#[test]
fn cuda_is_enabled_for_a_package_exactly_if_the_build_has_cuda_sources() {
    let sandbox = using_p("[cuda]\narchs = '80-real,90'", ("src/main.c", PRINT_VALUE));
    sandbox.write(
        "../prefix/PConfig.cmake",
        "add_library(P::P INTERFACE IMPORTED)\nget_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)\n\
         if(CUDA IN_LIST languages)\nstring(LENGTH \"${CMAKE_CUDA_ARCHITECTURES}\" archs)\nendif()\n\
         target_compile_definitions(P::P INTERFACE VALUE=${archs}+0)",
    );
    let enabled = "80-real;90-real;90-virtual".len().to_string();
    // The manifest's text does not tell: it may name no CUDA source, or mention one that it lacks.
    sandbox.replace("gpumake.toml", "src/main.c", "src/*");
    for comment in ["# glob", "# k.cu"] {
        sandbox.replace("gpumake.toml", "\n[cuda]", &format!("\n{comment}\n[cuda]"));
        assert_eq!(sandbox.ok("run").stdout, "0");
        sandbox.write("src/k.cu", "");
        assert_eq!(sandbox.ok("run").stdout, enabled);
        std::fs::remove_file(sandbox.path("src/k.cu")).unwrap();
    }
}

#[test]
fn cuda_sources_get_openmp_from_cmake() {
    let sandbox = project(
        "dependencies.omp = { cmake = 'OpenMP', targets = ['OpenMP::OpenMP_CUDA'] }\ncuda.archs = [80]\n\
         executable = [{ name = 'app', sources = ['*u'], uses = ['omp'], defines = ['VALUE=_OPENMP>0'] }]",
        &[("main.cu", PRINT_IN_ANY_LANGUAGE)],
    );
    assert_eq!(sandbox.ok("run").stdout, "1");
}

#[test]
fn a_cuda_source_gets_the_options_for_cuda_and_so_does_an_installed_package() {
    let options = "INTERFACE_COMPILE_OPTIONS \"-funsigned-char;$<$<COMPILE_LANGUAGE:CXX>:-DA=1>;\
        $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;SHELL:-Xcompiler -DA=2>\"";
    let main = format!(
        "#define VALUE A*1000+(char)-1+__CUDACC_RELAXED_CONSTEXPR__\n{PRINT_IN_ANY_LANGUAGE}"
    );
    let sandbox = using_p(
        &format!("{PASSING_ON}[cuda]\narchs = [80]"),
        ("main.cu", &main),
    );
    write_p(&sandbox, "../prefix", options);
    assert_eq!(sandbox.ok("run").stdout, "2256");
    use_installed(&sandbox, "../prefix");
    assert_eq!(sandbox.ok("run").stdout, "2256");
}

#[test]
fn device_code_calls_into_a_packages_static_library() {
    let main = "__device__ int f();\n__global__ void k(int* p) { *p = f(); }\nint main() {}";
    let cuda = "[cuda]\narchs = [80]\nrelocatable-device-code = true";
    let sandbox = using_p(cuda, ("main.cu", main));
    let library = "INTERFACE_LINK_LIBRARIES ${CMAKE_CURRENT_LIST_DIR}/libf.a";
    write_p(&sandbox, "../prefix", library);
    for value in ["12345678", "56781234"] {
        sandbox.write(
            "f.cu",
            format!("__device__ int f() {{ return 0x{value}; }}"),
        );
        sandbox.ok("nvcc -arch=sm_80 -dc f.cu");
        sandbox.output("ar", &["rc", "../prefix/libf.a", "f.o"]);
        sandbox.ok("run");
        let code = sandbox.output("cuobjdump", &["-sass", &format!("{BIN}/app")]);
        assert_has(&code, value);
    }
}

#[test]
fn a_packages_objects_are_linked_and_its_sources_are_refused() {
    let sandbox = using_p("", ("main.c", "int main(void) {}"));
    sandbox.write(
        "../prefix/e.c",
        "int puts(const char*);\n__attribute__((constructor)) void e(void) { puts(\"extra\"); }",
    );
    sandbox.output("gcc", &["-c", "../prefix/e.c", "-o", "../prefix/e.o"]);
    sandbox.write(
        "../prefix/PConfig.cmake",
        "add_library(P::P OBJECT IMPORTED)\n\
         set_target_properties(P::P PROPERTIES IMPORTED_OBJECTS ${CMAKE_CURRENT_LIST_DIR}/e.o)",
    );
    assert_eq!(sandbox.ok("run").stdout, "extra\n");
    write_p(
        &sandbox,
        "../prefix",
        "INTERFACE_SOURCES ${CMAKE_CURRENT_LIST_DIR}/e.c",
    );
    assert_has(&sandbox.status(2, "build").stderr, "has its users compile");
    write_p(
        &sandbox,
        "../prefix",
        "INTERFACE_PRECOMPILE_HEADERS <stdio.h>",
    );
    assert_has(
        &sandbox.status(2, "build").stderr,
        "has its users precompile headers",
    );
}

#[test]
fn variables_for_cmake_override_neither_the_prefixes_nor_the_compiler() {
    let sandbox = using_p("", ("main.c", PRINT_VALUE));
    write_p(
        &sandbox,
        "../prefix",
        "INTERFACE_COMPILE_DEFINITIONS VALUE=$<C_COMPILER_ID:GNU>",
    );
    write_p(
        &sandbox,
        "../other",
        "INTERFACE_COMPILE_DEFINITIONS VALUE=2",
    );
    sandbox.write("../clang.cmake", "set(CMAKE_C_COMPILER clang)");
    for (name, path) in [
        ("P_ROOT", "../other"),
        ("CMAKE_TOOLCHAIN_FILE", "../clang.cmake"),
    ] {
        let printed = ends_with(0, sandbox.line("run").env(name, sandbox.path(path)));
        assert_eq!(printed.stdout, "1", "{name}");
    }
}

#[test]
fn a_cross_build_finds_none_of_this_machines_packages() {
    let sandbox = using_p("", ("main.c", "int main(void) {}"));
    let own = sandbox.path("../own");
    write_p(&sandbox, "../own", "INTERFACE_COMPILE_DEFINITIONS OWN");
    sandbox.write("../own/bin/program", "");
    sandbox.write(
        sandbox.home().join(".cmake/packages/P/entry"),
        own.to_str().unwrap(),
    );
    let build = |status, flags: &str| {
        let line = format!("PATH='{}/bin':$PATH gpumake build {flags}", own.display());
        ends_with(status, sandbox.command("sh").args(["-c", &line])).stderr
    };
    let cross = "--target aarch64-linux-gnu";
    build(0, "");
    assert_has(&build(1, cross), "`p` was not found");

    let config = "find_package(PkgConfig REQUIRED)\npkg_check_modules(CL REQUIRED OpenCL)\n\
        add_library(P::P INTERFACE IMPORTED)";
    sandbox.write("../prefix/PConfig.cmake", config);
    build(0, "");
    assert_has(&build(1, cross), "OpenCL");
    write_p(&sandbox, "../prefix", "INTERFACE_COMPILE_DEFINITIONS OTHER");
    build(0, cross);
}

#[test]
fn a_packages_copy_of_a_toolkits_header_serves_every_language() {
    let main = format!(
        "#include <cuComplex.h>\nint f();\n#define VALUE MINE+f()\n{PRINT_IN_ANY_LANGUAGE}"
    );
    let sandbox = using_p("[cuda]\narchs = [80]", ("main.cu", &main));
    sandbox.replace("gpumake.toml", "['main.cu']", "['main.cu', 'f.cpp']");
    sandbox.replace("gpumake.toml", "['p']", "['cudart', 'p']");
    sandbox.write("f.cpp", "#include <cuComplex.h>\nint f() { return MINE; }");
    sandbox.write("../prefix/include/cuComplex.h", "#define MINE 1");
    write_p(
        &sandbox,
        "../prefix",
        "INTERFACE_INCLUDE_DIRECTORIES ${CMAKE_CURRENT_LIST_DIR}/include",
    );
    assert_eq!(sandbox.ok("run").stdout, "2");
}
