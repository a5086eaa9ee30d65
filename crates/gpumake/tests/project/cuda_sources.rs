//! Architectures, switches, host flags and host compilers reach a manifest's CUDA sources.

use crate::projects::*;
use crate::support::{Cuda, Sandbox};

const KERNEL: &str = "__global__ void kernel(float* x) { *x = 1 / *x; }\n";
const LIBRARY: &str = "[[library]]\nname = 'kernels'\nsources = ['kernel.cu']\n";

fn architectures(command: &str) -> Vec<&str> {
    let codes = command.split(",code=").skip(1);
    codes
        .filter_map(|rest| rest.split(['\'', ' ']).next())
        .collect()
}

#[test]
fn architectures_come_from_the_flag_then_the_variable_then_the_manifest() {
    let sandbox = project(
        &format!("cuda.archs = [80, 8.6]\n{LIBRARY}"),
        &[("kernel.cu", KERNEL)],
    );
    let chosen = |line: &str, variable: &str| {
        let printed = ends_with(
            0,
            sandbox
                .line(&format!("build -n{line}"))
                .env(variable, "89-real"),
        );
        architectures(&printed.stdout).join(" ")
    };
    assert_eq!(chosen(" --archs 90a", "GPUMAKE_ARCHS"), "sm_90a");
    assert_eq!(chosen("", "GPUMAKE_ARCHS"), "sm_89");
    assert_eq!(chosen("", "CUDAARCHS"), "sm_80 sm_86 compute_86");
    sandbox.manifest(&format!("cuda.archs = 9.0\n{LIBRARY}"));
    assert_eq!(chosen("", "CUDAARCHS"), "sm_90 compute_90");
    sandbox.manifest(LIBRARY);
    assert_eq!(chosen("", "CUDAARCHS"), "sm_89");

    sandbox.manifest(&format!("cuda.archs = '61'\n{LIBRARY}"));
    let refusal = sandbox.status(2, "build").stderr;
    assert_has(&refusal, "sm_61");
    assert_has(&refusal, "gpumake.toml:2:14");
}

#[test]
fn a_sources_own_list_is_intersected_with_the_builds() {
    let manifest = "library = [{ name = 'kernels', sources = ['*.cu', { path = 'hopper.cu', archs = '90a' }] }]";
    let hopper = "__global__ void __launch_bounds__(128, 1) hopper() { asm volatile(\"setmaxnreg.inc.sync.aligned.u32 240;\"); }";
    let sandbox = project(manifest, &[("kernel.cu", KERNEL), ("hopper.cu", hopper)]);
    sandbox.ok("build --archs 80-real,90-real");
    assert_eq!(
        sandbox.images("gpumake-out/release/objects/kernels/hopper.cu.o"),
        ["sm_90a.cubin"]
    );
    assert_eq!(
        sandbox.images("gpumake-out/release/objects/kernels/kernel.cu.o"),
        ["sm_80.cubin", "sm_90.cubin"]
    );
    let without = sandbox.ok("build --archs 80-real");
    assert_has(&without.stderr, "left out hopper.cu");
    assert_eq!(
        sandbox.images(&format!("{LIB}/libkernels.a")),
        ["sm_80.cubin"]
    );
}

#[test]
fn a_program_for_another_gpu_is_left_out_and_the_rest_is_built() {
    let manifest = "executable = [{ name = 'app', sources = ['main.c'] }]\n\
                    test = [{ name = 'hopper', sources = [{ path = 'h.cu', archs = '90a' }] }]";
    let sandbox = project(manifest, &[("main.c", EMPTY_MAIN), ("h.cu", "")]);
    let build = sandbox.ok("build --archs 80");
    assert_has(&build.stderr, "left out hopper, h.cu: the build has none");
    assert_eq!(build.steps(), ["compile main.c", "link app"]);
    assert_has(&sandbox.ok("test --archs 80").stderr, "0 tests");
    assert_has(
        &sandbox.status(1, "run hopper --archs 80").stderr,
        "`hopper` is left out",
    );
}

#[test]
fn switches_have_profile_defaults_and_the_nearest_table_wins() {
    let manifest = r#"
        cuda = { archs = "90", fast-math = true }
        profile.profiling = { inherits = "release", line-info = true, fast-math = false }
        [[library]]
        name = "kernels"
        sources = ["kernel.cu", { path = "own.cu", device-debug = true, extended-lambda = false, allow-unsupported-compiler = true }]
    "#;
    let sandbox = project(manifest, &[("kernel.cu", KERNEL), ("own.cu", "")]);
    let switches = |profile: &str, source: &str| {
        let command = sandbox.command_with(
            &format!("build --profile {profile}"),
            &format!("{source} -o"),
        );
        let all = [
            "-lineinfo",
            "-G",
            "--use_fast_math",
            "--extended-lambda",
            "--expt-relaxed-constexpr",
            "--allow-unsupported-compiler",
        ];
        Vec::from_iter(command.split(' ').filter(|arg| all.contains(arg))).join(" ")
    };
    assert_eq!(
        switches("release", "kernel.cu"),
        "--use_fast_math --extended-lambda --expt-relaxed-constexpr"
    );
    assert_eq!(
        switches("debug", "kernel.cu"),
        "-lineinfo --use_fast_math --extended-lambda --expt-relaxed-constexpr"
    );
    assert_eq!(
        switches("profiling", "kernel.cu"),
        "-lineinfo --extended-lambda --expt-relaxed-constexpr"
    );
    assert_eq!(
        switches("profiling", "own.cu"),
        "-G --expt-relaxed-constexpr --allow-unsupported-compiler"
    );
}

#[test]
fn intermediates_statistics_and_early_include_folders() {
    let manifest = r#"
        cuda = { archs = "90-real", keep-intermediates = true, ptxas-statistics = true, include = ["newer"] }
        library = [{ name = "kernels", sources = ["*/k.cu"] }]
    "#;
    let source =
        |name| format!("#include <thrust/version.h>\n__global__ void {name}(Newer) {{}}\n");
    let sandbox = project(
        manifest,
        &[
            ("a/k.cu", &source("one")),
            ("b/k.cu", &source("two")),
            ("newer/thrust/version.h", "struct Newer {};"),
        ],
    );
    assert_has(&sandbox.ok("build").stderr, "registers");
    let kept = |folder| format!("gpumake-out/release/objects/kernels/{folder}/k.cu.intermediates");
    assert_has(&sandbox.read_text(kept("a") + "/k.ptx"), "one");
    assert_has(&sandbox.read_text(kept("b") + "/k.ptx"), "two");

    std::fs::remove_dir_all(sandbox.path("b")).unwrap();
    sandbox.ok("build");
    assert!(!sandbox.has(&kept("b")));
}

#[test]
fn host_flags_and_defines_arrive_as_typed_or_are_reported() {
    let manifest = r#"
        cuda.archs = "90-real"
        [[executable]]
        name = "app"
        sources = ["main.cu"]
        defines = ["PAIR=Pair<int, float>", 'TEXT="a, $b"']
        cxx-flags = ["-funsigned-char", "-Wpedantic"]
    "#;
    let source = "template <class A, class B> struct Pair { A a; B b; };\n__global__ void kernel(PAIR) {}\n\
                  int main() { printf(\"%s %d %d\", TEXT, char(-1) > 0, AMBIENT); }";
    let sandbox = project(
        manifest,
        &[("main.cu", &format!("#include <stdio.h>\n{source}"))],
    );
    let run = ends_with(
        0,
        sandbox
            .line("run")
            .env("CXXFLAGS", "-Wp,-DAMBIENT=4 -std=gnu++17"),
    );
    assert_eq!(run.stdout, "a, $b 1 4");
    assert_has(
        &run.stderr,
        "warning: `-Wpedantic` is dropped for CUDA sources",
    );
    assert_has(&run.stderr, "warning: `-std=gnu++17` becomes `-std=c++17`");
}

#[test]
fn a_cross_build_gives_objects_for_the_target() {
    let manifest = format!(
        "cuda.archs = '90-real'\n{LIBRARY}[[executable]]\nname = 'app'\nsources = ['main.c']\nuses = ['kernels']\n[[executable]]\nname = 'plain'\nsources = ['main.c']"
    );
    let sandbox = project(&manifest, &[("kernel.cu", KERNEL), ("main.c", EMPTY_MAIN)]);
    sandbox.ok("build kernels plain --target aarch64-linux-gnu");
    for file in ["lib/libkernels.a", "bin/plain"] {
        assert_has(
            &sandbox.output(
                "readelf",
                &[
                    "-h",
                    &format!("gpumake-out/aarch64-linux-gnu/release/{file}"),
                ],
            ),
            "AArch64",
        );
    }
    assert_has(
        &sandbox
            .status(1, "build app --target aarch64-linux-gnu")
            .stderr,
        "cross packages",
    );

    let sysroot = sandbox.path("root");
    std::fs::create_dir(&sysroot).unwrap();
    for part in ["kernel.cu -o", "main.c -o", "bin/plain"] {
        assert_has(
            &sandbox.command_with("build --sysroot root", part),
            &format!("--sysroot={}", sysroot.display()),
        );
    }
}

#[track_caller]
fn assert_program_starts(cuda: Cuda, runtime: &str, compiler: &str, version: &str) {
    let source = format!(
        "#include <stdio.h>\n{KERNEL}int main() {{ cudaGetLastError(); printf(\"%d\", CUDART_VERSION); }}"
    );
    let sandbox = Sandbox::with(cuda);
    sandbox.manifest(&format!("cuda = {{ archs = '90-real', runtime = '{runtime}' }}\nexecutable = [{{ name = 'app', sources = ['main.cu'] }}]"));
    sandbox.write("main.cu", &source);
    assert_eq!(
        ends_with(0, sandbox.line("run").env("CXX", compiler)).stdout,
        version
    );
    assert_eq!(
        sandbox
            .dynamic_section(&format!("{BIN}/app"))
            .contains("libcudart.so"),
        runtime == "shared"
    );
}

#[test]
fn a_program_starts_with_the_static_runtime_and_clang() {
    assert_program_starts(Cuda::V13_4, "static", "clang++", "13040");
}

#[test]
#[ignore = "part of the full check"]
fn a_program_starts_with_the_shared_runtime_of_cuda_12_and_gcc() {
    assert_program_starts(Cuda::V12_6, "shared", "g++", "12060");
}

#[test]
fn a_missing_toolkit_is_not_installed_offline() {
    let sandbox = project(
        &format!("cuda.toolkit = '13.2'\n{LIBRARY}"),
        &[("kernel.cu", KERNEL)],
    );
    let refusal = ends_with(
        1,
        sandbox.line("build --offline").env_remove("GPUMAKE_CUDA"),
    )
    .stderr;
    assert_has(&refusal, "gpumake.toml:2:16");
    assert_has(&refusal, "gpumake toolkit install 13.2");
}
