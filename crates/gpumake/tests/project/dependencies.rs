//! Libraries from outside are found, chosen among, done without, or named as missing.

use crate::installing::with_pkg_config;
use crate::projects::*;
use crate::support::Sandbox;

const MAIN: &str = "#include <outside.h>\nint printf(const char*, ...);\nint main(void) { printf(\"%d\", outside() + EXTRA); }";

/// A project, with `liboutside.so` and its header under the prefix `a prefix`.
fn with_library(manifest: &str) -> Sandbox {
    let files = [
        ("main.c", MAIN),
        ("a prefix/include/outside.h", "int outside(void);"),
        ("a prefix/lib/outside.c", "int outside(void) { return 40; }"),
    ];
    let sandbox = project(manifest, &files);
    sandbox.output(
        "gcc",
        &[
            "-shared",
            "-o",
            "a prefix/lib/liboutside.so",
            "a prefix/lib/outside.c",
        ],
    );
    sandbox
}

#[test]
fn pkg_config_tries_alternatives_and_its_files_are_watched() {
    let sandbox = with_library(
        r#"
        dependencies.outside = { pkg-config = ["absent", "outside >= 3", "outside >= 2"] }
        executable = [{ name = "app", sources = ["main.c"], uses = ["outside"] }]
        "#,
    );
    let run = |status| {
        ends_with(
            status,
            sandbox
                .line("run")
                .env("PKG_CONFIG_PATH", sandbox.path("modules")),
        )
    };
    assert_has(&run(1).stderr, "`outside` was not found");
    let prefix = sandbox
        .path("a prefix")
        .display()
        .to_string()
        .replace(' ', "\\ ");
    let module = format!(
        "Name: o\nDescription: o\nVersion: 2.1\nCflags: -I{prefix}/include -DEXTRA=1\nLibs: -L{prefix}/lib -loutside\n"
    );
    sandbox.write("modules/outside.pc", module);
    assert_eq!(run(0).stdout, "41");
    sandbox.replace("modules/outside.pc", "EXTRA=1", "EXTRA=2");
    assert_eq!(run(0).stdout, "42");
}

#[test]
fn a_header_and_a_library_are_the_fallback() {
    let sandbox = with_library(
        r#"
        dependencies.outside = { pkg-config = "absent", header = "outside.h", library = ["other", "outside"], defines = ["EXTRA=3"] }
        executable = [{ name = "app", sources = ["main.c"], uses = ["outside"] }]
        "#,
    );
    assert_eq!(
        ends_with(
            0,
            sandbox
                .line("run")
                .env("CMAKE_PREFIX_PATH", sandbox.path("a prefix"))
        )
        .stdout,
        "43"
    );
    sandbox.replace(
        "gpumake.toml",
        "defines",
        "prefixes = ['a prefix'], defines",
    );
    assert_eq!(sandbox.ok("run").stdout, "43");
}

#[test]
fn the_manifests_prefixes_come_before_the_systems_modules() {
    let sandbox = with_library(
        r#"
        dependencies.outside = { pkg-config = "OpenCL", header = "outside.h", library = "outside", prefixes = ["a prefix"] }
        executable = [{ name = "app", sources = ["main.c"], uses = ["outside"] }]
        "#,
    );
    assert_has(&sandbox.command_with("build", "bin/app"), " -loutside");
    let module = "Name: o\nDescription: o\nVersion: 1\nLibs: -lmodule\n";
    sandbox.write("a prefix/lib/pkgconfig/OpenCL.pc", module);
    assert_has(&sandbox.command_with("build", "bin/app"), " -lmodule");

    sandbox.replace("gpumake.toml", ", prefixes = [\"a prefix\"]", "");
    assert_has(&sandbox.command_with("build", "bin/app"), " -lOpenCL");
    let mut build = sandbox.line("build --dry-run");
    build.env("CMAKE_PREFIX_PATH", sandbox.path("a prefix"));
    assert_has(&ends_with(0, &mut build).stdout, " -lmodule");
}

#[test]
fn a_missing_required_dependency_names_its_package() {
    let sandbox = project(
        "dependencies.fft = { pkg-config = 'absent', header = 'absent.h', package = 'libfft-dev' }",
        &[],
    );
    let expected = "error: the dependency `fft` was not found; gpumake looked for the pkg-config module `absent`, the header `absent.h`\n  \
                    --> gpumake.toml:2:14\nhint: install the package libfft-dev,";
    assert_has(&sandbox.status(1, "build").stderr, expected);

    sandbox.manifest("dependencies.blas = { pkg-config = 'openblas >= 99' }");
    assert_has(
        &sandbox.status(1, "build").stderr,
        "install the package libopenblas-dev",
    );
}

#[test]
fn targets_choose_among_optional_dependencies_and_those_left_out_are_reported() {
    let manifest = r#"
        [dependencies]
        absent = { pkg-config = "absent", optional = true, package = "libabsent-dev" }
        first = { library = "m", defines = ["VALUE=1"] }
        second = { library = "m", defines = ["VALUE=2"] }

        [[executable]]
        name = "chooses"
        sources = ["main.c"]
        uses = [{ any-of = ["absent", "first", "second"] }, { if-found = "absent" }]

        [[library]]
        name = "needs"
        uses = ["absent"]

        [[test]]
        name = "through"
        sources = ["main.c"]
        uses = ["needs"]

        [[library]]
        name = "asks"
        if = "found.absent && found.first"

        [[library]]
        name = "unwanted"
        if = "false && found.absent"
    "#;
    let sandbox = project(manifest, &[("main.c", PRINT_VALUE)]);
    let build = sandbox.ok("build");
    assert_has(
        &build.stderr,
        "warning: left out asks, needs, through: `absent` was not found (install libabsent-dev)\n",
    );
    assert_eq!(sandbox.ok("run chooses").stdout, "1");
    assert_has(
        &sandbox.status(1, "build through").stderr,
        "`through` is left out: `absent` was not found",
    );
}

#[test]
fn c_code_can_use_the_toolkits_libraries_by_name() {
    let manifest = r#"
        dependencies.blas = { toolkit = "cusparse", optional = true }
        executable = [{ name = "app", sources = ["main.c"], uses = ["cudart-shared"] }, { name = "sparse", sources = ["main.c"], uses = ["blas"] }]
    "#;
    let source = format!(
        "#include <cuda_runtime_api.h>\nstatic int v;\n#define VALUE (cudaRuntimeGetVersion(&v), CUDART_VERSION)\n{PRINT_VALUE}"
    );
    let sandbox = project(manifest, &[("main.c", &source)]);
    assert_has(
        &sandbox.ok("build").stderr,
        "left out sparse: `blas` was not found",
    );
    assert_eq!(sandbox.ok("run app").stdout, "13000");
    assert_has(
        &sandbox.dynamic_section(&format!("{BIN}/app")),
        "[libcudart.so.13]",
    );

    sandbox.replace("gpumake.toml", ", optional = true", "");
    assert_has(
        &sandbox.status(1, "build").stderr,
        "pip install 'cuda-toolkit[cusparse]==13.0.*'",
    );
}

#[test]
fn a_cross_build_does_not_find_this_machines_libraries() {
    let manifest = "dependencies.opencl = { optional = true }\nlibrary = [{ name = 'user', uses = ['opencl'] }]";
    let sandbox = project(manifest, &[]);
    assert_eq!(sandbox.ok("build").stderr, "Up to date\n");
    assert_has(
        &sandbox.ok("build --target aarch64-linux-gnu").stderr,
        "left out user",
    );
}

#[test]
fn a_copy_in_another_dependencys_folder_is_neither_linked_nor_loaded() {
    let main = format!("int f(void), h(void);\n#define VALUE f() + h()\n{PRINT_VALUE}");
    let sandbox = project("", &[("main.c", &main)]);
    for (prefix, name, value) in [("a", "h", 0), ("a", "f", 1), ("b", "f", 2)] {
        sandbox.write("one.c", format!("int {name}(void) {{ return {value}; }}"));
        let config = format!(
            "add_library({name}::{name} SHARED IMPORTED)\nset_target_properties({name}::{name} PROPERTIES \
             IMPORTED_LOCATION ${{CMAKE_CURRENT_LIST_DIR}}/../../lib{name}.so.1.0)"
        );
        sandbox.write(
            format!("{prefix}/lib/cmake/{name}/{name}Config.cmake"),
            config,
        );
        let (soname, file) = (format!("lib{name}.so.1"), format!("lib{name}.so.1.0"));
        let line = format!(
            "cd {prefix}/lib && gcc -shared ../../one.c -Wl,-soname,{soname} -o {file} && \
             ln -s {file} {soname} && ln -s {soname} lib{name}.so"
        );
        sandbox.output("sh", &["-c", &line]);
    }
    for key in ["library", "cmake"] {
        sandbox.manifest(&format!(
            "dependencies.h = {{ {key} = 'h', prefixes = ['a'] }}\n\
             dependencies.f = {{ {key} = 'f', prefixes = ['b'] }}\n\
             library = [{{ name = 'both', sources = ['empty.c'], uses = ['h', 'f'] }}]\n\
             executable = [{{ name = 'app', sources = ['main.c'], uses = ['both'] }}]"
        ));
        sandbox.write("empty.c", "");
        assert_eq!(sandbox.ok("run").stdout, "2", "{key}");
        sandbox.ok("install --prefix ../prefix");
        let user =
            "gcc main.c $(pkg-config --libs ../prefix/lib/pkgconfig/both.pc) && ./a.out > printed";
        sandbox.output("sh", &["-c", user]);
        assert_eq!(sandbox.read_text("printed"), "2", "{key}");
    }

    sandbox.output("cp", &["a/lib/libf.so.1", "a/lib/libOpenCL.so.1"]);
    sandbox.replace("gpumake.toml", "['h', 'f']", "['h', 'f', 'opencl']");
    let stderr = sandbox.ok("build").stderr;
    assert_has(&stderr, "may be linked or loaded in place of /usr/lib");
}

#[test]
fn a_dependencys_name_gives_all_the_objects_of_its_object_library() {
    let sandbox = project(
        "dependencies.d = { path = '../d', targets = ['o'] }\n\
         dependencies.plain = { path = '../plain', sources = ['zero.c'] }\n\
         executable = [{ name = 'app', sources = ['main.c'], uses = ['d'] }]",
        &[("main.c", "int main(void) {}")],
    );
    sandbox.write("../plain/zero.c", "int zero;");
    sandbox.write(
        "../d/gpumake.toml",
        "project.name = 'd'\nlibrary = [{ name = 'o', kind = 'object', sources = ['e.c'] }]",
    );
    sandbox.write(
        "../d/e.c",
        "int puts(const char*);\n__attribute__((constructor)) void e(void) { puts(\"ran\"); }",
    );
    assert_eq!(sandbox.ok("run").stdout, "ran\n");
}

/// A project with a static library `core`, and a dependency whose `core` is of this kind.
fn with_two_cores(kind: &str) -> Sandbox {
    let sandbox = project(
        "dependencies.d = { path = '../d', options = { value = 1 } }\n\
         library = [{ name = 'core', sources = ['core.c'], uses = ['d'] }]",
        &[("core.c", "int value(void) { return 2; }")],
    );
    sandbox.write(
        "../d/gpumake.toml",
        format!(
            "project.name = 'd'\noptions.value.default = 3\nprofile.release.link-flags = ['-s']\n\
             library = [{{ name = 'core', kind = '{kind}', sources = ['d.c'], defines = ['V=${{option.value}}'] }}]"
        ),
    );
    sandbox.write("../d/d.c", "int value(void) { return V; }");
    sandbox
}

#[test]
fn an_installed_archive_is_linked_though_a_shared_library_has_its_name() {
    let sandbox = with_two_cores("shared");
    sandbox.ok("install --prefix ../prefix");
    sandbox.write(
        "main.c",
        format!("int value(void);\n#define VALUE value()\n{PRINT_VALUE}"),
    );
    let user = "gcc main.c $(pkg-config --libs ../prefix/lib/pkgconfig/core.pc) && \
        LD_LIBRARY_PATH=../prefix/lib ./a.out > printed";
    sandbox.output("sh", &["-c", user]);
    assert_eq!(sandbox.read_text("printed"), "2");
}

#[test]
fn an_installation_neither_replaces_a_dependencys_own_nor_takes_its_profile() {
    let sandbox = with_two_cores("static");
    sandbox.replace("gpumake.toml", "name = 'core'", "name = 'top'");
    sandbox.ok("install --prefix ../alone");
    assert_lacks(&sandbox.read_text("../alone/lib/pkgconfig/top.pc"), " -s");

    sandbox.ok("install -C ../d --prefix ../prefix");
    let archive = sandbox.read("../prefix/lib/libcore.a");
    let stderr = sandbox.status(1, "install --prefix ../prefix").stderr;
    assert_has(&stderr, "libcore.a belongs to");
    assert!(sandbox.read("../prefix/lib/libcore.a") == archive);
}

#[test]
fn an_installation_leaves_a_dependencys_own_files_and_does_not_link_them() {
    let sandbox = project(
        "dependencies.d = { path = 'd', sources = ['d.c'] }\n\
         library = [{ name = 'l', sources = ['l.c'], uses = ['d'] }]",
        &[("l.c", ""), ("d/d.c", "int d(void) { return 1; }")],
    );
    sandbox.write(
        "main.c",
        format!("int d(void);\n#define VALUE d()\n{PRINT_VALUE}"),
    );
    for file in ["pkgconfig/d.pc", "libd.so"] {
        sandbox.write(format!("../moved/lib/{file}"), "another's");
    }
    for value in ["1", "2"] {
        sandbox.write("d/d.c", format!("int d(void) {{ return {value}; }}"));
        sandbox.ok("install --prefix ../moved");
        assert_eq!(with_pkg_config(&sandbox, "main.c", "l"), value);
    }
    assert_eq!(
        sandbox.read_text("../moved/lib/pkgconfig/d.pc"),
        "another's"
    );
    sandbox.write("../moved/lib/libd.a", "another's");
    sandbox.status(1, "install --prefix ../moved");
}
