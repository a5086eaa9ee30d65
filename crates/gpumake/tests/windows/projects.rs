//! gpumake.exe builds manifests, with a stand-in for Visual Studio.

use assert_cmd::Command;

use crate::support::{Sandbox, tools};
use crate::wine::windows_path;

/// Runs the tool in Zig's wheel that does the job of the one that it is named after.
const FORWARDER: &str = r#"
#include <process.h>
#include <stdlib.h>
#include <string.h>
int main(int count, char** args) {
  const char** all = calloc(count + 2, sizeof(char*));
  memcpy(all + 1, args, count * sizeof(char*));
  all[0] = "zig";
  all[1] = strstr(args[0], "link.exe") ? "lld-link" : "lib";
  return _spawnvp(_P_WAIT, "zig", all);
}
"#;

const MANIFEST: &str = r#"
project = { name = "demo", version = "1.0.0", minimum-compiler.msvc = "19.40" }
dependencies.parts = { path = "../parts", include = ["."] }
embed = [{ name = "files", sources = ["src/digit.txt"], format = "bytes" }]
test = [{ name = "sum", run = "app", skip-status = 14 }]

[[library]]
name = "blas"
kind = "shared"
sources = ["src/**/scale*.cpp"]
export-macro = "BLAS_API"
when = [{ if = "os == 'windows' && compiler == 'msvc'", defines = ["FACTOR=2"] }]

[[library]]
name = "util"
sources = ["src/util.c"]
uses = ["parts"]

[[executable]]
name = "app"
sources = ["src/main.c"]
uses = ["blas", "util", "files"]
"#;

const MAIN: &str = r#"#include <blas_export.h>
#include <files.h>
BLAS_API int scale(int);
int util(void);
int main(void) { return scale(util()) + files_digit[0] - '0'; }
"#;

/// Gives the sandbox `link`, `lib`, and an SDK that is just enough to start a program.
fn write_sdk(sandbox: &Sandbox) {
    sandbox.write("tools/forwarder.c", FORWARDER);
    sandbox.write(
        "tools/kernel32.def",
        "LIBRARY kernel32.dll\nEXPORTS\nExitProcess\n",
    );
    sandbox.write(
        "tools/start.c",
        "#pragma comment(lib, \"kernel32\")\n__declspec(dllimport) void ExitProcess(int);\n\
         int main(void);\nvoid mainCRTStartup(void) { ExitProcess(main()); }\n",
    );
    sandbox.write(
        "tools/dll.c",
        "int _DllMainCRTStartup(void) { return 1; }\n",
    );
    let script = "cd tools && x86_64-w64-mingw32-gcc forwarder.c -o link.exe && cp link.exe lib.exe && \
        llvm-dlltool -m i386:x86-64 -d kernel32.def -l kernel32.lib && \
        clang --driver-mode=cl -c -Zl start.c dll.c && llvm-lib -out:msvcrt.lib start.obj dll.obj && \
        echo '!<arch>' > oldnames.lib && mkdir -p ../kits/lib/10.0/ucrt/x64 && mv *.lib ../kits/lib/10.0/ucrt/x64";
    sandbox
        .command("sh")
        .args(["-c", script])
        .assert()
        .success();
    let key = r"HKLM\SOFTWARE\Microsoft\Windows Kits\Installed Roots";
    let mut register = sandbox.wine("reg");
    register.args(["add", key, "/reg:32", "/f", "/v", "KitsRoot10", "/d"]);
    register
        .arg(windows_path(&sandbox.path("kits")))
        .assert()
        .success();
}

/// gpumake.exe in a developer prompt for another processor. It has neither `cl` on `PATH` nor `INCLUDE`
/// and `LIB`, so they must come from Visual Studio's folders and the SDK's key in the registry.
fn gpumake(sandbox: &Sandbox, line: &str) -> Command {
    let studio = windows_path(&tools().join("msvc-stand-in"));
    let mut command = sandbox.gpumake_exe(&Vec::from_iter(line.split(' ')));
    command
        .env("VSINSTALLDIR", &studio)
        .env("VCINSTALLDIR", studio + r"\VC");
    command.env("VSCMD_ARG_TGT_ARCH", "x86");
    command.env("WINEPATH", windows_path(&sandbox.path("tools")));
    command
}

#[test]
#[ignore = "part of the full check"]
fn a_manifest_is_built_run_and_installed() {
    let sandbox = Sandbox::new();
    write_sdk(&sandbox);
    sandbox.write("gpumake.toml", MANIFEST);
    sandbox.write("../parts/parts.h", "#define PARTS 3\n");
    sandbox.write(
        "src/util.c",
        "#include <parts.h>\nint util(void) { return PARTS; }\n",
    );
    sandbox.write(
        "src/deep/scale.cpp",
        "#include <blas_export.h>\nextern \"C\" BLAS_API int scale(int x) { return x * FACTOR; }\n",
    );
    sandbox.write("src/main.c", MAIN);
    sandbox.write("src/digit.txt", "8");
    gpumake(&sandbox, "run").assert().code(14);
    let tested = gpumake(&sandbox, "test").assert().success();
    let printed = String::from_utf8_lossy(&tested.get_output().stderr);
    assert!(
        printed.contains("exit status 14") && !printed.contains("compile"),
        "{printed}"
    );

    sandbox.write("../parts/parts.h", "#define PARTS 4\n");
    gpumake(&sandbox, "install --prefix prefix --libdir lib/x64")
        .assert()
        .success();
    sandbox.wine("prefix/bin/app.exe").assert().code(16);
    let package = sandbox.read_text("prefix/lib/x64/cmake/demo/demo-config.cmake");
    assert!(package.contains("prefix}/lib/x64/blas.lib"), "{package}");
    assert!(sandbox.path("prefix/lib/x64/util.lib").is_file());
    gpumake(&sandbox, "clean").assert().success();
    assert!(!sandbox.path("gpumake-out").exists());

    // The registry has one SDK, so this shares the test that sets it.
    sandbox.write(
        "gpumake.toml",
        "project.name = 'demo'\ncuda = { archs = '80', include = ['prelude'] }\n\
         embed = [{ name = 'kernels', sources = ['fill.cu'], format = 'cubin' }]\n",
    );
    sandbox.write("prelude/cuda_runtime.h", "#include <crt/host_defines.h>\n");
    sandbox.write("fill.cu", "__global__ void fill(int* x) { *x = 1; }\n");
    let toolkit = windows_path(&tools().join("cuda-13.0-windows/nvidia/cu13"));
    let build = || {
        gpumake(&sandbox, "clean").assert().success();
        let built = (gpumake(&sandbox, "build").env("CUDA_PATH", &toolkit)).assert();
        String::from_utf8_lossy(&built.success().get_output().stderr).into_owned()
    };
    assert!(!build().contains("(cached)"));
    let printed = build();
    assert!(printed.contains("(cached)"), "{printed}");
}
