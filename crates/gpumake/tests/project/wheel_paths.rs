//! A wheel holds no path of the machine that built it.

use crate::projects::*;
use crate::support::{Sandbox, tools};
use crate::wheels::{PYPROJECT, package};

impl Sandbox {
    #[track_caller]
    pub(crate) fn assert_wheel_has_no_local_path(&self) {
        let places = [
            self.path("..").canonicalize().unwrap(),
            tools(),
            "/usr/include".into(),
        ];
        for place in places {
            let mut grep = self.command("grep");
            ends_with(1, grep.arg("-rF").arg(place).arg("../unpacked"));
        }
    }
}

#[test]
fn a_wheel_takes_nothing_by_accident() {
    let sandbox = package();
    let outside = sandbox.path("../outside");
    sandbox.write(
        "../outside/include/place.h",
        "const char* place = __FILE__;",
    );
    sandbox.write("../outside/more.c", "const char* more = __FILE__;");
    sandbox.write(
        "value.c",
        "#include <place.h>\nextern const char* more;\nint value(void) { return *more; }",
    );
    let dependency =
        format!("dependencies.x = {{ path = {outside:?}, sources = ['more.c'] }}\npython.stable");
    sandbox.replace("gpumake.toml", "python.stable", &dependency);
    sandbox.replace("gpumake.toml", "['value.c']", "['value.c'], uses = ['x']");
    sandbox.write(
        "pyproject.toml",
        format!("tool.gpumake.include = ['src/ops/data']{PYPROJECT}"),
    );
    sandbox.write("../.git/HEAD", "");
    sandbox.write("../.gitignore", "secret.py");
    for file in [
        "secret.py",
        "data/.env",
        "_core.cpython-311-x86_64-linux-gnu.so",
    ] {
        sandbox.write(format!("src/ops/{file}"), "");
    }
    sandbox.shell("uv build --wheel");
    sandbox.unpack_wheel();
    sandbox.assert_wheel_has_no_local_path();
    let files = sandbox
        .shell("cd ../unpacked/ops; find . -type f | LC_ALL=C sort | xargs")
        .stdout;
    assert_eq!(
        files,
        "./__init__.py ./_core.abi3.so ./data/run.log ./data/table.csv\n"
    );
}

#[test]
fn a_device_link_leaves_no_path_in_a_wheel() {
    let manifest = "cuda = { archs = [80, 100], relocatable-device-code = true }\n\
        library = [{ name = 'f', sources = ['f.cu'], device-lto = false }]\n\
        python-module = [{ name = 'ops._core', sources = ['core.c', 'k.cu'], uses = ['f'] }]";
    let sandbox = package();
    let header = "project = { name = 'demo', version = '1.0' }\npython.stable-abi = '3.9'";
    sandbox.write("f.cu", "__device__ int f() { return 1; }");
    let kernel = "__device__ int f();\n__global__ void k(int* p) { *p = f(); }";
    sandbox.write("k.cu", kernel);
    for setting in ["device-lto = false", "device-lto = true"] {
        let manifest = manifest.replace("device-lto = false", setting);
        sandbox.write("gpumake.toml", format!("{header}\n{manifest}"));
        sandbox.shell("NVCC_APPEND_FLAGS=-Xfatbin=-compress-all uv build --wheel");
        sandbox.unpack_wheel();
        sandbox.assert_wheel_has_no_local_path();
        let dump = sandbox.output("cuobjdump", &["-elf", "../unpacked/ops/_core.abi3.so"]);
        assert_has(&dump, "Tool Name: nvlink");
        assert_lacks(&dump, " -L ");
    }
}

#[test]
fn a_source_location_in_a_headers_device_code_leaves_no_path_in_a_wheel() {
    let sandbox = package();
    let outside = sandbox.path("../prefix").display().to_string();
    sandbox.write(
        "gpumake.toml",
        format!(
            "project = {{ name = 'demo', version = '1.0' }}\npython.stable-abi = '3.9'\ncuda.archs = '80-real'\n\
             dependencies.installed = {{ header = 'installed.h', prefixes = ['../prefix'] }}\n\
             dependencies.local = {{ path = '{outside}', include = ['local'] }}\n\
             [[python-module]]\nname = 'ops._core'\nsources = ['core.c', 'k.cu', '{outside}/far.cu']\n\
             uses = ['installed', 'local']\ninclude = ['{outside}/own']\n\
             cxx-flags = ['-I{outside}/host']\ncuda-flags = ['-isystem', '{outside}/device']"
        ),
    );
    let mut source = String::new();
    for (folder, name) in [
        ("include", "installed"),
        ("local", "local"),
        ("own", "own"),
        ("host", "host"),
        ("device", "device"),
        (".", "beside"),
    ] {
        sandbox.write(
            format!("../prefix/{folder}/{name}.h"),
            format!("__global__ void {name}(const char** p) {{ *p = __builtin_FILE(); }}"),
        );
        source += &format!("#include \"{name}.h\"\n");
    }
    sandbox.write("../prefix/far.cu", source);
    sandbox.write("k.cu", "");
    sandbox.shell("NVCC_APPEND_FLAGS=--no-compress uv build --wheel");
    sandbox.unpack_wheel();
    sandbox.ok("build");
    assert_has(
        &sandbox.read_text("gpumake-out/compile_commands.json"),
        "prefix/far.cu\"",
    );
    sandbox.shell("for h in installed local own host device beside; do grep -q /$h.h ../unpacked/ops/_core.abi3.so || exit 1; done");
    sandbox.assert_wheel_has_no_local_path();
}

#[test]
fn an_output_folder_outside_the_project_leaves_no_path_in_a_wheel() {
    let sandbox = package();
    let outside = sandbox
        .path("..")
        .canonicalize()
        .unwrap()
        .display()
        .to_string();
    sandbox.write("../far/far.h", "const char* far(void) { return __FILE__; }");
    sandbox.write("value.c", "#include <far.h>\nint value(void) { return 1; }");
    sandbox.replace(
        "gpumake.toml",
        "sources = ['value.c']",
        &format!("sources = ['value.c'], include = ['{outside}/far']"),
    );
    sandbox.shell(&format!("uv build --wheel -C out-dir={outside}/out"));
    sandbox.unpack_wheel();
    sandbox.shell("grep -rq /far.h ../unpacked");
    sandbox.assert_wheel_has_no_local_path();
}

#[test]
fn a_run_path_from_pkg_config_stays_out_of_a_wheel() {
    let sandbox = package();
    let prefix = sandbox.path("..").canonicalize().unwrap().join("prefix");
    let module = format!(
        "Name: e\nDescription: e\nVersion: 1\nLibs: -Wl,-rpath,{}/lib -lm",
        prefix.display()
    );
    sandbox.write("../prefix/lib/pkgconfig/e.pc", module);
    let declared =
        "dependencies.e = { pkg-config = 'e', prefixes = ['../prefix'] }\npython.stable-abi";
    sandbox.replace("gpumake.toml", "python.stable-abi", declared);
    sandbox.replace("gpumake.toml", "uses = ['value']", "uses = ['value', 'e']");
    assert_has(
        &sandbox.shell("uv build --wheel").stderr,
        "where a wheel does not look",
    );
    sandbox.unpack_wheel();
    sandbox.assert_wheel_has_no_local_path();
}
