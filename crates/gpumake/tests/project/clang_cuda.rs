//! With `compiler = "clang"`, clang builds the same images from the same manifest as nvcc.

use crate::hip_projects::KERNEL;
use crate::projects::*;
use crate::support::Sandbox;
use crate::support::clang::cuda_for_clang;

const PROGRAM: &str = "executable = [{ name = 'app', sources = ['*.cu', 'main.c'] }]";

fn clang_project(manifest: &str) -> Sandbox {
    let sandbox = Sandbox::with_toolkit(cuda_for_clang());
    sandbox.manifest(&format!("cuda.compiler = 'clang'\n{manifest}"));
    sandbox.write("kernel.cu", KERNEL);
    sandbox.write("main.c", PRINT_CALL);
    sandbox
}

#[test]
fn a_program_has_the_lists_machine_code_and_ptx() {
    let sandbox = clang_project(&format!("cuda.archs = '80,90'\n{PROGRAM}"));
    let check = "#if !defined __CUDA__ || !__has_include(<cub/version.cuh>)\n#error\n#endif\n";
    sandbox.write("kernel.cu", format!("{check}{KERNEL}"));
    assert_eq!(sandbox.ok("run").stdout, "7");
    let images = sandbox.images(&format!("{BIN}/app"));
    assert_eq!(images, ["sm_80.cubin", "sm_90.cubin", "sm_90.ptx"]);
}

#[test]
fn switches_and_nvccs_flags_are_translated() {
    let manifest = "cuda.archs = '80'\n\
        [[embed]]\nname = 'text'\nformat = 'ptx'\nsources = ['kernel.cu']\nfast-math = true\n\
        ptxas-statistics = true\ncxx-flags = ['-Werror', '-Wduplicated-cond']\n\
        [[embed]]\nname = 'all'\nsources = ['kernel.cu']\n\
        cuda-flags = ['-maxrregcount', '8', '-Xptxas=-v', '--extended-lambda', '-Xcompiler=-Wall,-Wextra']";
    let sandbox = clang_project(manifest);
    let printed = sandbox.ok("build --profile debug").stderr;
    assert_has(&printed, "register count of 8 to lower bound");
    assert_has(&printed, " registers");
    let ptx = sandbox.read_text("gpumake-out/debug/objects/text/text_kernel.ptx");
    assert_has(&ptx, "div.approx.ftz.f32");
    assert_has(&ptx, ".loc\t1 4 ");
    assert_has(&ptx, ".target sm_80\n");
    let images = sandbox.images("gpumake-out/debug/objects/all/all_kernel.fatbin");
    assert_eq!(images, ["sm_80.cubin", "sm_80.ptx"]);
}

#[test]
fn device_arithmetic_is_exact_whatever_the_hosts_flags_are() {
    let sandbox = clang_project(
        "cuda.archs = '80'\n[[embed]]\nname = 'text'\nformat = 'ptx'\nsources = ['kernel.cu']\n\
         cxx-flags = ['-Ofast']\ncuda-flags = ['-Xcompiler', '-ffast-math']",
    );
    sandbox.write(
        "kernel.cu",
        "__global__ void k(float* x) { *x = sqrtf(x[1]) / x[2]; }",
    );
    sandbox.ok("build");
    let ptx = sandbox.read_text("gpumake-out/release/objects/text/text_kernel.ptx");
    assert_has(&ptx, "div.rn.f32");
    assert_has(&ptx, "sqrt.rn.f32");
}

#[test]
fn nvccs_levels_for_the_host_leave_device_code_alone() {
    let sandbox = clang_project("");
    let source = "#if defined __CUDA_ARCH__ && defined __OPTIMIZE__ != DEVICE\n#error device\n\
        #elif !defined __CUDA_ARCH__ && defined __OPTIMIZE__ != HOST\n#error host\n#endif\n\
        __global__ void k(int* x) { *x = 1; }";
    sandbox.write("kernel.cu", source);
    for (flags, host, device) in [
        ("'-Xcompiler=-O0,-g'", 0, 1),
        ("'-O0', '-g'", 0, 1),
        ("'-G', '-O', '2'", 1, 0),
    ] {
        sandbox.manifest(&format!(
            "cuda = {{ compiler = 'clang', archs = '80' }}\n[[library]]\nname = 'k'\nsources = ['kernel.cu']\n\
             cuda-flags = [{flags}]\ndefines = ['HOST={host}', 'DEVICE={device}']"
        ));
        sandbox.ok("build");
        let ptx = sandbox.output("cuobjdump", &["-ptx", "gpumake-out/release/lib/libk.a"]);
        assert_eq!(ptx.contains(".target sm_80, debug"), device == 0, "{flags}");
    }
}

#[test]
fn lists_in_nvccs_flags_mean_what_they_do_to_nvcc() {
    let sandbox = clang_project(
        r#"cuda.archs = '80'
        [[executable]]
        name = 'app'
        sources = ['lists.cu']
        cuda-flags = ['-DA=1,B=2,GONE,TOO', '-U=GONE,TOO', '-D', 'C=3\,4', '--define-macro=D="x,y"',
            '-Inone,"a,b"', '-Xcompiler', "-DE='5 + 1' -DF=7,-DG=8"]"#,
    );
    sandbox.write("a,b/list.h", "#include <cstdio>");
    sandbox.write(
        "lists.cu",
        "#include <list.h>\nint GONE, TOO;\n\
         int main() { printf(\"%d %d %d %d %s %d %d %d\", A, B, C, D, E, F, G); }",
    );
    assert_eq!(sandbox.ok("run").stdout, "1 2 3 4 x,y 6 7 8");
    sandbox.replace("gpumake.toml", "'clang'", "'nvcc'");
    assert_eq!(sandbox.ok("run").stdout, "1 2 3 4 x,y 6 7 8");
}

#[test]
fn a_cmake_package_sees_clang_and_its_version() {
    let program = PROGRAM.replace(" }]", ", uses = ['p'] }]");
    let sandbox = clang_project(&format!(
        "cuda.archs = '80'\ndependencies.p = {{ cmake = 'P', prefixes = ['p'] }}\n{program}"
    ));
    sandbox.write(
        "p/PConfig.cmake",
        "add_library(P::P INTERFACE IMPORTED)\n\
         target_compile_definitions(P::P INTERFACE SEEN=${CMAKE_CUDA_COMPILER_ID}-$<CUDA_COMPILER_VERSION>)",
    );
    assert_has(&sandbox.ok("build -v").stderr, "-DSEEN=Clang-22.");
}

#[test]
fn relocatable_code_gets_nvccs_device_link() {
    let manifest =
        format!("cuda.archs = '80-real'\ncuda.relocatable-device-code = true\n{PROGRAM}");
    let sandbox = clang_project(&manifest);
    sandbox.replace(
        "kernel.cu",
        "__global__",
        "__device__ float half_of(float);\n__global__",
    );
    sandbox.replace("kernel.cu", "x[1] / x[2]", "half_of(x[1])");
    sandbox.write(
        "callee.cu",
        "__device__ float half_of(float x) { return x / 2; }",
    );
    let printed = sandbox.ok("run");
    assert_eq!(printed.stdout, "7");
    assert!(printed.steps().contains(&"device-link app"));
    assert_eq!(sandbox.images(&format!("{BIN}/app")), ["sm_80.cubin"]);
}

#[test]
fn what_clang_cannot_do_is_refused_where_it_is_written() {
    let sandbox = clang_project("");
    for (line, expected, place) in [
        ("cuda.archs = '100f'", "cannot build for sm_100f", "3:14"),
        ("cuda.archs = '8.6(8.0)'", "sm_86 from compute_80", "3:14"),
        (
            "cuda.archs = 'default'",
            "leaves the architectures to nvcc",
            "3:14",
        ),
        ("cuda.device-lto = true", "`device-lto` needs nvcc", "4:24"),
        (
            "defaults.cuda-flags = ['-arch=sm_80']",
            "`-arch=sm_80` cannot be given to clang",
            "3:24",
        ),
    ] {
        sandbox.manifest(&format!("cuda.compiler = 'clang'\n{line}\n{PROGRAM}"));
        let refusal = sandbox.status(2, "build").stderr;
        assert_has(&refusal, expected);
        assert_has(&refusal, &format!("  --> gpumake.toml:{place}\nhint: "));
    }
}

#[test]
fn a_condition_tells_the_compiler_that_an_option_chooses() {
    let sandbox = clang_project("");
    sandbox.manifest(&format!(
        "options.cc.default = 'nvcc'\ncuda = {{ compiler = '${{option.cc}}', archs = '80' }}\n{PROGRAM}\n\
         defaults.when = [{{ if = \"cuda-compiler == 'nvcc'\", cuda-flags = ['-prec-div=false'] }}]"
    ));
    assert_has(
        &sandbox.command_with("build", "kernel.cu"),
        "-prec-div=false",
    );
    let command = sandbox.command_with("build --set cc=clang", "kernel.cu");
    assert!(
        command.starts_with("/usr/lib/llvm-22/bin/clang++ "),
        "{command}"
    );
    assert_has(
        &sandbox.status(2, "build --set cc=clnag").stderr,
        "did you mean `clang`?",
    );
}

#[test]
fn an_old_clang_and_a_toolkit_without_curand_are_reported() {
    let manifest = format!("cuda = {{ compiler = 'clang', archs = '80' }}\n{PROGRAM}");
    let sandbox = project(&manifest, &[("kernel.cu", KERNEL), ("main.c", PRINT_CALL)]);
    let refusal = ends_with(1, sandbox.line("build").env("CUDACXX", "clang++-15")).stderr;
    assert_has(&refusal, "CUDA 13.0 needs clang 21 or later, not clang 15.");
    let refusal = sandbox.status(1, "build").stderr;
    assert_has(
        &refusal,
        "clang includes a header of cuRAND in every CUDA source, but ",
    );
    assert_has(&refusal, "cuda-toolkit[curand]");
}
