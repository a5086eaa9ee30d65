//! A dependency with a manifest of its own is built as a part of the project.

use crate::projects::*;
use crate::support::Sandbox;

const COMMON: &str = r#"
project = { name = "common", version = "2.0.0", c-standard = 11 }
options.base.default = 1
profile.release.defines = ["FROM_PROFILE=0"]
dependencies.framework.git = "../only-its-tests-need-this"
generate = [
  { name = "config", template = "config.h.in" },
  { name = "table", command = ["./table.sh", "${out}"], inputs = ["table.txt"], outputs = ["table.c"] },
]
test = [{ name = "broken", sources = ["absent.c"], uses = ["framework"] }]

[[library]]
name = "util"
sources = ["util.c"]
public-include = ["include"]
headers = ["include/*.h"]
uses = ["config", "table"]
"#;

const UTIL: &str = "#include \"config.h\"\n_Static_assert(__STDC_VERSION__ == 201112, \"\");\n\
    extern int table;\nint value(void) { return BASE + table + FROM_PROFILE; }";

/// The project's own `config` and `util` have the names of the dependency's.
fn with_common(dependency: &str) -> Sandbox {
    let sandbox = project(
        &format!(
            "dependencies.common = {{ {dependency} }}\n\
             defaults.c-flags = ['-Wall', '-Werror']\n\
             generate = [{{ name = 'config', template = 'config.h.in' }}]\n\
             library = [{{ name = 'util', sources = ['own.c'], public-uses = ['common', 'config'] }}]\n\
             executable = [{{ name = 'app', sources = ['main.c'], uses = ['util'] }}]"
        ),
        &[
            ("main.c", PRINT_HEADER),
            ("own.c", "int own;"),
            ("config.h.in", "#define BASE wrong\n"),
            ("../common/gpumake.toml", COMMON),
            ("../common/config.h.in", "#define BASE @option.base@\n"),
            ("../common/util.c", UTIL),
            ("../common/table.txt", "int table = 10;"),
            (
                "../common/include/value.h",
                "static int unused;\nint value(void);\n#define VALUE value()\n",
            ),
        ],
    );
    sandbox.script("../common/table.sh", "cp table.txt \"$1/table.c\"");
    sandbox
}

#[test]
fn its_libraries_are_built_with_its_own_names_settings_and_options() {
    let sandbox = with_common("path = '../common'");
    assert_eq!(sandbox.ok("run").stdout, "11");
    assert_eq!(sandbox.ok("build").steps(), [""; 0]);
    sandbox.write("../common/table.txt", "int table = 20;");
    assert_eq!(sandbox.ok("run").stdout, "21");
    sandbox.replace(
        "gpumake.toml",
        "'../common'",
        "'../common', options.base = 5",
    );
    assert_eq!(sandbox.ok("run").stdout, "25");
    assert_eq!(sandbox.ok("test --list").stdout, "");
    assert!(!sandbox.has("../common/gpumake-out") && !sandbox.has("gpumake.lock"));
}

#[test]
fn a_fetched_one_is_built_and_installed_with_the_project() {
    let sandbox = with_common("git = '../common'");
    sandbox.commit("../common");
    assert_eq!(sandbox.ok("run").stdout, "11");

    assert_has(
        &sandbox.status(2, "install --prefix p").stderr,
        "installed as `lib/libutil.a`",
    );
    sandbox.replace(
        "gpumake.toml",
        "name = 'util',",
        "name = 'util', output-name = 'own',",
    );
    sandbox.ok("install --prefix p");
    let consume =
        "gcc main.c $(PKG_CONFIG_PATH=p/lib/pkgconfig pkg-config --cflags --libs util) && ./a.out";
    assert_eq!(sandbox.output("sh", &["-c", consume]), "11");
}

#[test]
fn its_mistakes_point_into_its_own_manifest() {
    let sandbox = with_common("path = '../common'");
    sandbox.replace("../common/gpumake.toml", "[\"util.c\"]", "[\"utl.c\"]");
    let stderr = sandbox.status(2, "build").stderr;
    assert_has(
        &stderr,
        "common/gpumake.toml:14:12\nhint: did you mean `util.c`?",
    );

    for key in [
        "link-flags = ['-Wl,-Linclude']",
        "c-flags = ['-idirafterinclude']",
    ] {
        sandbox.write("../common/gpumake.toml", format!("{COMMON}{key}"));
        assert_has(
            &sandbox.status(2, "build").stderr,
            "cannot name `include` by a relative path",
        );
    }
    sandbox.write(
        "../common/gpumake.toml",
        format!("{COMMON}c-flags = ['-Iinclude']"),
    );
    assert_has(
        &sandbox.status(2, "build").stderr,
        "write `${project.folder}/include`",
    );
    sandbox.replace(
        "../common/gpumake.toml",
        "-Iinclude",
        "-I${project.folder}/include",
    );
    assert_has(
        &sandbox.command_with("build", "util.c"),
        " -I../common/include ",
    );

    sandbox.replace(
        "gpumake.toml",
        "'../common'",
        "'../common', options.bsae = 5",
    );
    assert_has(&sandbox.status(2, "build").stderr, "did you mean `base`?");
}

/// Two projects that each depend on `shared`, whose `VALUE` is the name of its folder.
fn diamond(left: &str, right: &str) -> Sandbox {
    let sandbox = project(
        "dependencies = { left.path = 'left', right.path = 'right' }\n\
         executable = [{ name = 'app', sources = ['main.c'], uses = ['left', 'right/side'] }]",
        &[("main.c", PRINT_CALL)],
    );
    for (name, folder) in [("left", left), ("right", right)] {
        sandbox.write(
            format!("{name}/gpumake.toml"),
            format!(
                "project.name = '{name}'\ndependencies.shared.path = '../{folder}'\n\
                 library = [{{ name = 'side', public-uses = ['shared'] }}]"
            ),
        );
    }
    for value in ["1", "2"] {
        let manifest =
            "project.name = 'shared'\nlibrary = [{ name = 'shared', sources = ['value.c'] }]";
        sandbox.write(format!("{value}/gpumake.toml"), manifest);
        sandbox.write(
            format!("{value}/value.c"),
            format!("int value(void) {{ return {value}; }}"),
        );
    }
    sandbox
}

#[test]
fn one_that_two_others_need_is_built_once() {
    let printed = diamond("1", "1").ok("run");
    assert_eq!(printed.stdout, "1");
    assert_eq!(printed.stderr.matches("value.c").count(), 1);
}

#[test]
fn the_project_decides_between_two_declarations() {
    let sandbox = diamond("1", "2");
    assert_has(
        &sandbox.status(2, "build").stderr,
        "declares `shared` differently",
    );
    sandbox.replace("gpumake.toml", "'right' }", "'right', shared.path = '2' }");
    assert_eq!(sandbox.ok("run").stdout, "2");
}

#[test]
fn two_declarations_must_agree_in_every_key() {
    let sandbox = diamond("1", "1");
    sandbox.replace(
        "left/gpumake.toml",
        "\nlibrary",
        "\ndependencies.shared.defines = ['X']\nlibrary",
    );
    assert_has(
        &sandbox.status(2, "build").stderr,
        "declares `shared` differently",
    );
}

#[test]
fn a_cycle_of_projects_is_refused() {
    assert_has(
        &diamond(".", "1").status(2, "build").stderr,
        "is the project itself",
    );
    assert_has(
        &diamond("right", "left").status(2, "build").stderr,
        "the targets form a cycle: left -> left/side -> shared",
    );
}

#[test]
fn device_code_and_tools_cross_from_a_dependency() {
    let sandbox = project(
        "dependencies.common.path = 'common'\n\
         generate = [{ name = 'n', command = ['common/tool', '${out}/n.h'], outputs = ['n.h'] }]\n\
         [[executable]]\nname = 'app'\nsources = ['main.cu']\nuses = ['common', 'n']\n\
         relocatable-device-code = true",
        &[
            (
                "main.cu",
                "#include <cstdio>\n#include \"n.h\"\n__device__ int twice(int);\n__global__ void k(int* x) { *x = twice(*x); }\nint main() { std::printf(\"%d\", N); }",
            ),
            (
                "common/twice.cu",
                "__device__ int twice(int x) { return 2 * x; }",
            ),
            (
                "common/tool.c",
                "#include <stdio.h>\nint main(int, char** v) { fputs(\"#define N 3\", fopen(v[1], \"w\")); }",
            ),
            (
                "common/gpumake.toml",
                "project.name = 'common'\ncuda.relocatable-device-code = true\n\
                 library = [{ name = 'twice', sources = ['twice.cu'] }]\n\
                 executable = [{ name = 'tool', sources = ['tool.c'] }]",
            ),
        ],
    );
    assert_eq!(sandbox.ok("run --archs 90").stdout, "3");
}
