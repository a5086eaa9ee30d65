//! nvcc.exe through the launcher.

use crate::calls::Call;
use crate::support::Sandbox;
use crate::wine::windows_path;

const KERNEL: &str = "#include <factor.h>\n__global__ void scale(float* x) { int unused; x[threadIdx.x] *= FACTOR; }\n";

/// A kernel with a short prelude, since the real `cuda_runtime.h` needs Microsoft's headers.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "cuda_runtime.h",
        "#include <builtin_types.h>\n#include <device_launch_parameters.h>\n",
    );
    sandbox.write("k.cu", KERNEL);
    sandbox.write("far away/factor.h", "#define FACTOR 2\n");
    sandbox.write("near/other.h", "");
    sandbox
}

fn nvcc<'a>(sandbox: &'a Sandbox, line: &str) -> Call<'a> {
    Call::new(sandbox, &format!("nvcc.exe -Inear '-Ifar away' {line}"))
}

fn is_cached_and_never_stale(mode: &str) {
    let (sandbox, output) = (sandbox(), format!("k.{mode}"));
    let call = nvcc(&sandbox, &format!("-{mode} k.cu -arch=sm_80"));
    call.check(&[&output]).assert("built");
    call.check(&[&output]).assert("hit");
    sandbox.write("far away/factor.h", "#define FACTOR 3\n");
    call.check(&[&output]).assert("built");
    sandbox.write("near/FACTOR.H", "#define FACTOR 4\n");
    call.check(&[&output]).assert("built");
    call.check(&[&output]).assert("hit");
}

#[test]
#[ignore = "part of the full check"]
fn a_cubin_is_nvccs_own_until_a_header_changes_or_is_shadowed_in_another_case() {
    is_cached_and_never_stale("cubin");
}

#[test]
#[ignore = "part of the full check"]
fn ptx_is_nvccs_own_until_a_header_changes_or_is_shadowed_in_another_case() {
    is_cached_and_never_stale("ptx");
}

#[test]
#[ignore = "part of the full check"]
fn each_stage_of_a_fatbin_is_cached_by_its_inputs() {
    let sandbox = sandbox();
    sandbox.write(
        "src/k.cu",
        format!("{KERNEL}#include \"..\\near\\other.h\"\n"),
    );
    let call = nvcc(
        &sandbox,
        r#"-fatbin 'src\k.cu' -o 'near\o k.fatbin' -MD -MP -O1 -O2 '-DTEXT="a b"' -Xptxas -warn-spills
           -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90"#,
    );
    let files = ["near/o k.fatbin", "near/o k.d"];
    call.check(&files)
        .assert("built")
        .assert_device_runs([2, 2]);
    call.check(&files).assert("hit");
    sandbox.write("near/other.h", "// A comment.");
    call.check(&files)
        .assert("built")
        .assert_device_runs([0, 0]);
    sandbox.write("near/other.h", "int on_the_host();");
    call.check(&files)
        .assert("built")
        .assert_device_runs([2, 0]);
    sandbox.write("near/other.h", "unknown name;");
    call.check(&files[..1]).assert("failed");
    sandbox.write("near/other.h", "#error broken");
    call.check(&files[..1]).assert("failed");
}

#[test]
#[ignore = "part of the full check"]
fn an_object_is_cached_with_the_headers_of_its_host_code() {
    let sandbox = sandbox();
    // The stub calls these, and the header that declares them is left out with the math library.
    let launch = "template <class... T> int __cudaGetKernel(T...);\n\
                  template <class... T> int __cudaLaunchKernel_helper(T...);\n";
    sandbox.write("k.cu", format!("{launch}{KERNEL}"));
    let line = "-c k.cu -arch=sm_80 -Xcompiler -D__COMMON_FUNCTIONS_H__,-w";
    let call = nvcc(&sandbox, &format!("{line} -MD"));
    call.check(&["k.obj", "k.d"]).assert("built");
    call.check(&["k.obj", "k.d"]).assert("hit");
    sandbox.write("near/fatbinary_section.h", "#error shadowed\n");
    call.launch().1.assert("failed").assert_device_runs([0, 0]);
    std::fs::remove_file(sandbox.path("near/fatbinary_section.h")).unwrap();

    let source = windows_path(&sandbox.path("k.cu"));
    let of_cmake = format!(
        r"-forward-unknown-to-host-compiler '-Xcompiler=/EHsc -O2 -w -D__COMMON_FUNCTIONS_H__' -std=c++17
          --generate-code=arch=compute_80,code=[compute_80,sm_80] -Xcompiler=-MD -MD -MT 'near\k.cu.obj'
          -MF 'near\k.cu.obj.d' -x cu -rdc=true -c '{source}' -o 'near\k.cu.obj' '-Xcompiler=-Fdnear\,-FS'"
    );
    let (call, files) = (
        nvcc(&sandbox, &of_cmake),
        ["near/k.cu.obj", "near/k.cu.obj.d"],
    );
    call.check(&files).assert("built");
    call.check(&files).assert("hit");

    let with_pdb = nvcc(&sandbox, &format!("{line},-Zi -o other.obj"));
    with_pdb.launch().1.assert("built");
    with_pdb
        .launch()
        .1
        .assert("built")
        .assert_device_runs([0, 0]);
}

#[test]
#[ignore = "part of the full check"]
fn a_call_passes_through_unless_its_plan_is_all_that_nvcc_would_do() {
    let sandbox = sandbox();
    let outside_a_prompt = |line| nvcc(&sandbox, line).env("VSCMD_VER", "");
    (outside_a_prompt("-ptx k.cu").launch().1).assert_passed_through("nvcc sets up Visual Studio");
    (outside_a_prompt("-ptx k.cu --use-local-env -ccbin cl.exe").check(&["k.ptx"])).assert("built");
    for (line, reason) in [
        ("-ptx k.cu -DA=%OS%", "unknown plan"),
        ("-ptx k.cu --keep", "not cached on Windows"),
        ("-ptx k.cu -Xcompiler /FAs", "option with side files"),
    ] {
        let (output, counts) = nvcc(&sandbox, line).launch();
        assert!(output.status.success(), "{line}");
        counts.assert_passed_through(reason);
    }
}
