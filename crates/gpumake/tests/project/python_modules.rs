//! Extension modules are built for the active Python, and a test imports them without an install.

use crate::projects::*;
use crate::support::{Sandbox, tools};

/// The module `ops._core`, whose `VALUE` is what the C function `value` gives.
pub(crate) const C_MODULE: &str = r#"
#include <Python.h>
int value(void);
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_core", __FILE__, -1};
PyMODINIT_FUNC PyInit__core(void) {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "VALUE", value());
  return module;
}
"#;

pub(crate) const LIST_MODULES: &str = "import pkgutil\n\
    names = lambda path: ' '.join(sorted(it.name for it in pkgutil.iter_modules(path)))\n";

const MANIFEST: &str = r#"
python-module = [{ name = "ops._core", sources = ["*.c"] }]
task = [{ name = "show", command = ["python3", "-c", "import ops; print(ops.VALUE)"], uses = ["ops._core"] }]
"#;

/// The package is beside the manifest, where Python finds it before any built copy.
fn with_module(manifest: &str) -> Sandbox {
    let files = [
        ("core.c", C_MODULE),
        ("value.c", "int value(void) { return 1; }"),
        ("ops/__init__.py", "from ._core import *"),
    ];
    project(&format!("{manifest}{MANIFEST}"), &files)
}

/// Installs a package into the environment beside the project.
fn install(sandbox: &Sandbox, package: &str) {
    let wheels = format!("--find-links={}", tools().join("wheels").display());
    sandbox.output(
        "uv",
        &[
            "pip",
            "install",
            "--python=../env",
            "--no-index",
            &wheels,
            package,
        ],
    );
}

fn built(sandbox: &Sandbox) -> String {
    sandbox.output("ls", &["gpumake-out/release/python/ops"])
}

#[test]
fn a_run_imports_the_module_with_its_package() {
    let sandbox = with_module("");
    assert_eq!(sandbox.ok("task").stdout, "1\n");
    assert_has(&built(&sandbox), "_core.cpython-3");
    sandbox.write("value.c", "int value(void) { return 2; }");
    assert_eq!(sandbox.ok("task").stdout, "2\n");

    std::fs::create_dir(sandbox.path("src")).unwrap();
    std::fs::rename(sandbox.path("ops"), sandbox.path("src/ops")).unwrap();
    sandbox.write("theirs/sitecustomize.py", "print('theirs')");
    let printed = ends_with(
        0,
        sandbox
            .line("task")
            .env("PYTHONPATH", sandbox.path("theirs")),
    );
    assert_eq!(
        (printed.stdout.as_str(), printed.steps()),
        ("theirs\n2\n", vec![])
    );
}

#[test]
fn the_stable_abi_is_kept_to_where_the_interpreter_has_it() {
    let sandbox = with_module("python.stable-abi = '3.9'");
    sandbox.write(
        "value.c",
        "int value(void) { return Py_LIMITED_API >> 16; }",
    );
    assert_eq!(sandbox.ok("task").stdout, format!("{}\n", 0x0309));
    assert_eq!(built(&sandbox), "_core.abi3.so\n");

    sandbox.replace("gpumake.toml", "3.9", "3.99");
    sandbox.write("value.c", "int value(void) { return 1; }");
    assert_lacks(&sandbox.command_with("build", "value.c"), "Py_LIMITED_API");
    sandbox.ok("build");
    assert_lacks(&built(&sandbox), "abi3");
}

#[test]
fn pybind11_comes_from_the_named_interpreters_environment() {
    let sandbox = with_module("");
    let module = "#include <pybind11/pybind11.h>\nPYBIND11_MODULE(_core, m) { m.attr(\"VALUE\") = __FILE__; }";
    sandbox.write("core.cpp", module);
    sandbox.replace(
        "gpumake.toml",
        "[\"*.c\"]",
        "['core.cpp'], uses = ['pybind11']",
    );
    let task = |status| {
        let mut command = sandbox.line("task --profile debug");
        ends_with(status, command.env("GPUMAKE_PYTHON", "../env/bin/python"))
    };
    assert_has(
        &task(1).stderr,
        "cannot find the Python `../env/bin/python`",
    );
    sandbox.output("uv", &["venv", "--quiet", "../env"]);
    assert_has(
        &task(1).stderr,
        "has no package `pybind11`\n  --> gpumake.toml:",
    );
    install(&sandbox, "pybind11");
    assert_eq!(task(0).stdout, "core.cpp\n");

    sandbox.replace(
        "gpumake.toml",
        "python-module",
        "python.stable-abi = '3.9'\npython-module",
    );
    assert_has(&task(2).stderr, "pybind11 cannot keep to the stable ABI");
}

#[test]
fn a_build_for_another_processor_leaves_the_modules_out() {
    let stderr = with_module("")
        .ok("build --target aarch64-linux-gnu")
        .stderr;
    assert_has(
        &stderr,
        "left out ops._core, show: Python modules are built only for this machine",
    );
}

#[test]
fn pytest_runs_the_projects_tests_and_not_those_of_a_dependency() {
    let sandbox = with_module(
        "dependencies.lib.git = '../remote'\n\
         test = [{ name = 'py', command = ['python3', '-m', 'pytest'], uses = ['ops._core'] }]",
    );
    sandbox.write(
        "test_own.py",
        "import ops\ndef test(): assert ops.VALUE == 1",
    );
    sandbox.write(
        "../remote/include/test_theirs.py",
        "def test(): assert False",
    );
    sandbox.commit("../remote");
    sandbox.output("uv", &["venv", "--quiet", "../env"]);
    install(&sandbox, "pytest");
    let mut test = sandbox.line("test -v");
    assert_has(
        &ends_with(0, test.env("GPUMAKE_PYTHON", "../env/bin/python")).stderr,
        "= 1 passed",
    );
}

#[test]
fn a_module_needs_no_python_files_for_its_own_package() {
    let sandbox = with_module("");
    sandbox.replace("gpumake.toml", "ops._core", "ops.a.b._core");
    sandbox.write("ops/__init__.py", "from .a.b._core import *");
    assert_eq!(sandbox.ok("task").stdout, "1\n");
}

#[test]
fn a_run_lists_the_module_among_its_packages_files() {
    let sandbox = with_module("");
    sandbox.write("ops/other.py", "");
    sandbox.write(
        "ops/__init__.py",
        format!("{LIST_MODULES}VALUE = names(__path__)"),
    );
    assert_eq!(sandbox.ok("task").stdout, "_core other\n");
}
