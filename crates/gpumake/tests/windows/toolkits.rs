//! gpumake.exe finds NVIDIA's toolkit for Windows, and builds and reads kernels with it.

use assert_cmd::Command;

use crate::support::{Sandbox, tools};
use crate::wine::windows_path;

fn toolkit() -> std::path::PathBuf {
    tools().join("cuda-13.0-windows/nvidia/cu13")
}

#[track_caller]
fn printed(command: &mut Command) -> String {
    String::from_utf8_lossy(&command.assert().success().get_output().stdout).into_owned()
}

/// gpumake.exe with the toolkit in `CUDA_PATH`, and a stand-in for `cl` on `PATH`.
fn gpumake(sandbox: &Sandbox, line: &str) -> Command {
    let msvc = tools().join("msvc-stand-in/VC/Tools/MSVC/14.44");
    let mut command = sandbox.gpumake_exe(&Vec::from_iter(line.split(' ')));
    command.env("CUDA_PATH", windows_path(&toolkit()));
    command.env("WINEPATH", windows_path(&msvc.join("bin/Hostx64/x64")));
    command
}

#[test]
#[ignore = "part of the full check"]
fn a_toolkit_in_the_active_python_environment_is_found() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path("venv/Lib")).unwrap();
    let wheels = tools().join("cuda-13.0-windows");
    std::os::unix::fs::symlink(wheels, sandbox.path("venv/Lib/site-packages")).unwrap();
    let mut list = sandbox.gpumake_exe(&["toolkit", "list"]);
    let listed = printed(list.env("VIRTUAL_ENV", windows_path(&sandbox.path("venv"))));
    assert!(
        listed.contains("13.0.88") && listed.contains("usual place"),
        "{listed}"
    );
}

#[test]
#[ignore = "part of the full check"]
fn the_toolkit_and_the_compiler_are_reported() {
    let sandbox = Sandbox::new();
    let archs = printed(&mut gpumake(&sandbox, "archs 80,90a"));
    assert!(archs.contains("sm_90a"), "{archs}");
    // The trial program needs Microsoft's headers, so the status is that of a problem.
    let report = gpumake(&sandbox, "doctor").assert().code(1);
    let report = String::from_utf8_lossy(&report.get_output().stdout);
    for part in ["13.0.88", "msvc 19.44", "does not compile"] {
        assert!(report.contains(part), "no `{part}` in {report}");
    }
}

#[test]
#[ignore = "part of the full check"]
fn a_manifest_embeds_kernels_and_links_the_toolkits_import_libraries() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "gpumake.toml",
        "project.name = 'demo'\ncuda = { archs = '80', include = ['prelude'] }\n\
         embed = [{ name = 'kernels', sources = ['fill.cu'], format = 'cubin' }]\n\
         executable = [{ name = 'app', sources = ['main.c'], uses = ['driver', 'cudart'] }]\n",
    );
    // The real header needs Microsoft's C++ library.
    sandbox.write("prelude/cuda_runtime.h", "#include <crt/host_defines.h>\n");
    sandbox.write(
        "fill.cu",
        "extern \"C\" __global__ void fill(int* out) { *out = 1; }\n",
    );
    sandbox.write("main.c", "");
    gpumake(&sandbox, "build kernels").assert().success();
    let object = "gpumake-out/release/objects/kernels/kernels.obj";
    let images = printed(&mut gpumake(&sandbox, &format!("inspect {object}")));
    assert!(images.contains("sm_80"), "{images}");
    let kernels = printed(&mut gpumake(&sandbox, "kernels"));
    assert!(kernels.contains("fill"), "{kernels}");

    let commands = printed(&mut gpumake(&sandbox, "build --dry-run app"));
    for library in ["cuda.lib", "cudart_static.lib"] {
        assert!(commands.contains(&format!(r"x64\\{library}")), "{commands}");
    }
    assert!(!commands.contains("pthread"), "{commands}");
}
