//! A build uses the copy of a library that was found, whatever other copies its folders hold.

use crate::projects::*;
use crate::support::Sandbox;

const MAIN: &str = "#include <stdio.h>\n#include <w.h>\nint w(void);\n\
    int main(void) { printf(\"header %d, library %d\", W, w()); }";

/// Installs version `value` of a shared library, with its header and its files for CMake and pkg-config.
fn install(sandbox: &Sandbox, prefix: &str, name: &str, value: u32) {
    let (macro_name, at) = (
        name.to_uppercase(),
        sandbox.path(prefix).display().to_string(),
    );
    sandbox.write(
        format!("{prefix}/include/{name}.h"),
        format!("#define {macro_name} {value}\n"),
    );
    sandbox.write(
        format!("{prefix}/{name}.c"),
        format!("#include <{name}.h>\nint {name}(void) {{ return {macro_name}; }}"),
    );
    sandbox.write(
        format!("{prefix}/lib/pkgconfig/{name}.pc"),
        format!("Name: {name}\nDescription:\nVersion: {value}\nCflags: -I{at}/include\nLibs: -L{at}/lib -l{name}\n"),
    );
    sandbox.write(
        format!("{prefix}/lib/cmake/{name}/{name}Config.cmake"),
        format!(
            "add_library({name}::{name} SHARED IMPORTED)\nset_target_properties({name}::{name} PROPERTIES \
             IMPORTED_LOCATION {at}/lib/lib{name}.so INTERFACE_INCLUDE_DIRECTORIES {at}/include)"
        ),
    );
    let line = format!(
        "cd {prefix} && gcc -shared -Iinclude {name}.c -Wl,-soname,lib{name}.so -o lib/lib{name}.so"
    );
    sandbox.output("sh", &["-c", &line]);
}

/// `../new` has version 2 of `w`. `../old` has version 1, and `q`.
fn with_two_versions() -> Sandbox {
    let sandbox = project("", &[("main.c", MAIN)]);
    for (prefix, name, value) in [("../old", "q", 0), ("../old", "w", 1), ("../new", "w", 2)] {
        install(&sandbox, prefix, name, value);
    }
    sandbox
}

/// Every way to declare an installed library.
fn declarations(name: &str, prefix: &str) -> [String; 3] {
    ["pkg-config", "cmake", "library"]
        .map(|key| format!("{key} = '{name}', prefixes = ['{prefix}']"))
        .map(|it| it.replace("library =", &format!("header = '{name}.h', library =")))
}

fn declarations_of_w() -> impl Iterator<Item = String> {
    let local = "path = '../new', sources = ['w.c']".to_owned();
    declarations("w", "../new").into_iter().chain([local])
}

#[test]
fn another_dependencys_prefix_hides_neither_header_nor_library() {
    let sandbox = with_two_versions();
    for w in declarations_of_w() {
        for q in declarations("q", "../old") {
            for uses in ["'q', 'w'", "'w', 'q'"] {
                sandbox.manifest(&format!(
                    "dependencies = {{ q = {{ {q} }}, w = {{ {w} }} }}\n\
                     executable = [{{ name = 'app', sources = ['main.c'], uses = [{uses}] }}]"
                ));
                assert_eq!(
                    sandbox.ok("run").stdout,
                    "header 2, library 2",
                    "{w}; {q}; {uses}"
                );
            }
        }
    }
}

#[test]
fn the_environments_folders_hide_neither_header_nor_library() {
    let sandbox = with_two_versions();
    let [old, new] = ["../old", "../new"].map(|it| sandbox.path(it).display().to_string());
    let of_conda = [
        ("CPPFLAGS", format!("-I {old}/include")),
        ("LDFLAGS", format!("-L{old}/lib -Wl,-rpath,{old}/lib")),
    ];
    let of_modules = [
        ("CPATH", format!("{old}/include:{new}/include")),
        ("LIBRARY_PATH", format!("{old}/lib:{new}/lib")),
    ];
    for w in declarations_of_w() {
        sandbox.manifest(&format!(
            "dependencies.w = {{ {w} }}\nexecutable = [{{ name = 'app', sources = ['main.c'], uses = ['w'] }}]"
        ));
        for variables in [of_conda.clone(), of_modules.clone()] {
            let printed = ends_with(0, sandbox.line("run").envs(variables.clone()));
            assert_eq!(printed.stdout, "header 2, library 2", "{w}; {variables:?}");
        }
    }
}

#[test]
fn a_header_without_a_library_comes_from_its_own_prefix_also_for_users_of_an_install() {
    let sandbox = with_two_versions();
    sandbox.write(
        "main.c",
        format!("#include <w.h>\n#define VALUE W\n{PRINT_VALUE}"),
    );
    sandbox.manifest(
        "dependencies.q = { header = 'q.h', prefixes = ['../old'] }\n\
         dependencies.w = { header = 'w.h', prefixes = ['../new'] }\n\
         library = [{ name = 'both', public-uses = ['q', 'w'] }]\n\
         executable = [{ name = 'app', sources = ['main.c'], uses = ['both'] }]",
    );
    // These would give both dependencies their libraries.
    sandbox.output("rm", &["-r", "../old/lib", "../new/lib"]);
    assert_eq!(sandbox.ok("run").stdout, "2");
    sandbox.ok("install --prefix ../moved");
    assert_eq!(
        crate::installing::with_cmake(&sandbox, "main.c", "demo", "demo::both"),
        "2"
    );
}

#[test]
fn a_run_path_in_ldflags_does_not_hide_the_builds_own_library() {
    let sandbox = with_two_versions();
    sandbox.write("w.h", "#define W 3");
    sandbox.write("w.c", "int w(void) { return 3; }");
    sandbox.manifest(
        "library = [{ name = 'w', kind = 'shared', sources = ['w.c'] }]\n\
         executable = [{ name = 'app', sources = ['main.c'], include = ['.'], uses = ['w'] }]",
    );
    let flags = format!(
        "-Wl,--disable-new-dtags,-rpath,{}",
        sandbox.path("../old/lib").display()
    );
    let printed = ends_with(0, sandbox.line("run").env("LDFLAGS", flags));
    assert_eq!(printed.stdout, "header 3, library 3");
}

#[test]
fn a_generator_runs_again_when_a_library_that_it_loads_changes() {
    let sandbox = with_two_versions();
    sandbox.write("main.c", format!("#include <value.h>\n{PRINT_VALUE}"));
    sandbox.write(
        "tool.c",
        "#include <stdio.h>\nint w(void);\n\
         int main(int count, char** args) { fprintf(fopen(args[1], \"w\"), \"#define VALUE %d\", w()); }",
    );
    let manifest = |tool: &str| {
        sandbox.manifest(&format!(
            "dependencies.w = {{ library = 'w', prefixes = ['../new'] }}\n\
             generate = [{{ name = 'value', command = ['tool', '${{out}}/value.h'], outputs = ['value.h'] }}]\n\
             executable = [{{ name = 'tool', {tool} }}, {{ name = 'app', sources = ['main.c'], uses = ['value'] }}]"
        ));
    };
    manifest("sources = ['tool.c'], uses = ['w']");
    for value in [2, 3, 2] {
        install(&sandbox, "../new", "w", value);
        assert_eq!(sandbox.ok("run app").stdout, value.to_string());
        assert_eq!(sandbox.ok("build").stderr, "Up to date\n");
    }

    // A static program has no loader to ask, and must not be run in its place.
    sandbox.write("w.c", "int w(void) { return 4; }");
    manifest("sources = ['tool.c', 'w.c'], link-flags = ['-static']");
    assert_eq!(sandbox.ok("run app").stdout, "4");
    assert!(!sandbox.has("--version"));
}

#[test]
fn the_environments_copy_of_a_toolkits_header_serves_every_language() {
    let sandbox = project(
        "cuda.archs = '80'\nexecutable = [{ name = 'app', sources = ['main.c', 'f.cu'], uses = ['cudart'] }]",
        &[
            (
                "main.c",
                &format!(
                    "#include <cuComplex.h>\nint f(void);\n#define VALUE MINE + f()\n{PRINT_VALUE}"
                ),
            ),
            (
                "f.cu",
                "#include <cuComplex.h>\nextern \"C\" int f() { return MINE; }",
            ),
            ("mine/cuComplex.h", "#define MINE 1"),
        ],
    );
    let printed = ends_with(0, sandbox.line("run").env("CPPFLAGS", "-Imine"));
    assert_eq!(printed.stdout, "2");
}

#[test]
fn an_mpi_is_loaded_from_the_folder_that_its_wrapper_links_from() {
    let sandbox = with_two_versions();
    let new = sandbox.path("../new").display().to_string();
    sandbox.write(
        "../new/bin/mpicc",
        format!("#!/bin/sh\necho gcc -I{new}/include -L{new}/lib -lw"),
    );
    sandbox.output("chmod", &["+x", "../new/bin/mpicc"]);
    sandbox.manifest("executable = [{ name = 'app', sources = ['main.c'], uses = ['mpi'] }]");
    let printed = ends_with(
        0,
        sandbox.line("run").env("MPICC", format!("{new}/bin/mpicc")),
    );
    assert_eq!(printed.stdout, "header 2, library 2");
}
