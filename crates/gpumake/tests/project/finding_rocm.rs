//! A build finds ROCm in AMD's layout and in Debian's, and says which part is missing.

use crate::hip_projects::*;
use crate::projects::*;
use crate::support::Sandbox;

/// Debian's files, laid out in the folder `rocm` as AMD's packages are.
fn with_amds_layout(manifest: &str) -> (Sandbox, String) {
    let sandbox = hip_project(manifest, &[("kernel.hip", KERNEL), ("main.c", PRINT_CALL)]);
    let links = format!(
        "mkdir -p rocm/include rocm/lib rocm/amdgcn && cd rocm && ln -s /usr/include/hip include && \
         ln -s /usr/lib/llvm-15 llvm && ln -s {DEVICE_LIBRARIES} amdgcn && \
         ln -s /usr/lib/x86_64-linux-gnu/libamdhip64.so* lib"
    );
    sandbox.output("sh", &["-c", &links]);
    let root = sandbox.path("rocm").display().to_string();
    (sandbox, root)
}

#[test]
fn a_program_loads_the_runtime_from_the_rocm_that_built_it() {
    let manifest = "executable = [{ name = 'app', sources = ['kernel.hip', 'main.c'] }]";
    let (sandbox, root) = with_amds_layout(manifest);
    let printed = ends_with(0, sandbox.line("run -v").env("ROCM_PATH", &root));
    assert_eq!(printed.stdout, "7");
    assert_has(&printed.stderr, &format!("-isystem{root}/include"));
    assert_has(&printed.stderr, &format!("lib-path={root}/amdgcn/bitcode"));
    let loaded = sandbox.output("ldd", &[&format!("{BIN}/app")]);
    assert_has(&loaded, &format!("{root}/lib/libamdhip64.so.5"));
}

#[test]
fn hipcc_on_the_path_shows_the_root_and_in_debian_the_clang() {
    let (sandbox, root) = with_amds_layout(LIBRARY);
    let command = sandbox.command_with("build", "kernel.hip");
    assert!(
        command.starts_with("/usr/lib/llvm-15/bin/clang++ '--rocm-path=/usr' "),
        "{command}"
    );
    assert_lacks(&command, "-isystem");

    sandbox.script("rocm/bin/hipcc", "exit 1");
    let mut build = sandbox.line("build -n");
    let printed = ends_with(0, build.env("PATH", format!("{root}/bin:/usr/bin")));
    assert_has(&printed.stdout, &format!("--rocm-path={root}' "));
}

#[test]
fn rocms_libraries_are_known_by_name() {
    let manifest = "executable = [{ name = 'app', sources = ['main.c'], uses = ['hipblas'] }]";
    let (sandbox, root) = with_amds_layout(manifest);
    let run = |status| ends_with(status, sandbox.line("run").env("ROCM_PATH", &root));
    assert_has(
        &run(1).stderr,
        "has no libhipblas.so\n  --> gpumake.toml:3:",
    );
    sandbox.write("blas.c", "int value(void) { return 3; }");
    let flags = [
        "-shared",
        "-Wl,-soname,libhipblas.so",
        "blas.c",
        "-o",
        "rocm/lib/libhipblas.so",
    ];
    sandbox.output("gcc", &flags);
    assert_eq!(run(0).stdout, "3");
}

#[test]
fn a_variable_that_leads_nowhere_is_named() {
    let sandbox = hip_project(LIBRARY, &[("kernel.hip", KERNEL)]);
    for (variable, value, expected) in [
        (
            "ROCM_PATH",
            "/nowhere",
            "ROCM_PATH is `/nowhere`, which has no include/hip",
        ),
        ("HIP_PATH", "/nowhere", "HIP_PATH is `/nowhere`"),
        (
            "HIPCXX",
            "nothing++",
            "HIPCXX is `nothing++`, which names no program",
        ),
        ("HIPCXX", "g++", "g++, which is not clang"),
        ("HIP_DEVICE_LIB_PATH", "/nowhere", "which has no ocml.bc"),
    ] {
        let refusal = ends_with(1, sandbox.line("build").env(variable, value)).stderr;
        assert_has(&refusal, expected);
        assert_has(&refusal, "\nhint: set it to ");
    }
    let refusal = sandbox.status(1, "build --target aarch64-linux-gnu").stderr;
    assert_has(
        &refusal,
        "builds HIP only on Linux, and for the same processor",
    );
}
