//! CUDA candidates go through the real nvcc, and then to a driver: a stand-in, or a GPU's.

use serde_json::{Value, json};

use crate::project::{assert_has, project, table, trial, trials, tune};
use crate::support::{Cuda, Sandbox};

const KERNEL: &str = "__global__ void add(int n, float* x, float* y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (FAULT == 1 && i == n) y[i] += 2 * x[i];
    if (FAULT == 2) *(float*)8 = 1;
    if (i < n) y[i] += 2 * x[i];
}";

pub(crate) fn cuda_project(keys: &str) -> Sandbox {
    let sandbox = project(&table(keys).replace("add.cl", "add.cu"), "");
    sandbox.write("add.cu", KERNEL);
    sandbox
}

/// `gpumake tune` with `args`, on the stand-in.
pub(crate) fn on_stand_in(sandbox: &Sandbox, args: &[&str]) -> assert_cmd::Command {
    sandbox.write("driver.c", include_str!("driver.c"));
    let mut compiler = sandbox.command("gcc");
    compiler.args(["-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1", "-I"]);
    compiler
        .arg(Cuda::V13_0.root().join("include"))
        .assert()
        .success();
    let mut command = sandbox.gpumake(&["tune", "--strategy", "exhaustive"]);
    command.args(args).env("LD_LIBRARY_PATH", sandbox.path(""));
    command
}

pub(crate) fn tune_on_stand_in(sandbox: &Sandbox) -> Value {
    let output = on_stand_in(sandbox, &["--json"]).output().unwrap();
    let report = serde_json::from_slice::<Value>(&output.stdout);
    report.unwrap_or_else(|_| panic!("{output:?}"))["entries"][0].clone()
}

#[test]
fn equal_code_runs_once_and_a_finalist_that_turns_wrong_cannot_win() {
    let keys = "parameters = { BLOCK = [32, 96, 64, 128, 1024], UNUSED = [0, 1] }\n\
        constraints = [\"UNUSED == 0 || BLOCK == 128\"]\ndefines = [\"FAULT=0\"]\nshared-memory = \"4 * BLOCK\"";
    let sandbox = cuda_project(keys);
    let entry = tune_on_stand_in(&sandbox);

    let statuses: Vec<_> = trials(&entry)
        .iter()
        .map(|trial| &trial["status"])
        .collect();
    assert_eq!(
        statuses,
        [
            "correct",
            "crashed",
            "correct",
            "wrong",
            "wrong",
            "cannot_launch"
        ]
    );
    assert_has(
        trial(&entry, "BLOCK", 96)["message"].as_str().unwrap(),
        "CUDA_ERROR_ILLEGAL_ADDRESS",
    );
    assert_eq!(
        trial(&entry, "UNUSED", 1)["same_as"],
        json!({ "BLOCK": 128, "UNUSED": 0 })
    );
    assert_eq!(
        entry["finalists"][0],
        json!({ "microseconds": 1000.0, "parameters": { "BLOCK": 64, "UNUSED": 0 } })
    );
    assert_eq!(entry["default_microseconds"], 2000.0);

    let launches = sandbox.read_text("launches.log");
    assert_eq!(
        launches.lines().filter(|line| *line == "128 512").count(),
        9
    );
    assert!(!launches.contains("1024"));
    assert_has(
        &sandbox.read_text("tuning.toml"),
        "architecture = \"sm_90\"",
    );
}

#[test]
fn arguments_that_do_not_fit_the_kernel_never_reach_the_driver() {
    let sandbox = cuda_project("parameters = { BLOCK = [32], FAULT = [0] }");
    sandbox.write(
        "gpumake.toml",
        sandbox.read_text("gpumake.toml").replace("int32", "int64"),
    );
    let entry = tune_on_stand_in(&sandbox);
    assert_has(
        entry["reason"].as_str().unwrap(),
        "the kernel takes 4 bytes for `n`, and is given 8",
    );
    assert!(!sandbox.path("launches.log").exists());
}

#[test]
fn candidates_get_the_architecture_and_flags_of_the_build() {
    let keys = "parameters = { BLOCK = [32], FAULT = [0] }\ncuda-flags = [\"-DOWN\"]\n\
        [cuda]\narchs = \"80,90a\"\n[profile.release]\ndefines = [\"SHARED\"]";
    let sandbox = cuda_project(keys);
    let check = "#if !(__CUDA_ARCH_SPECIFIC__ == 900 && OWN && SHARED)\n#error\n#endif\n";
    sandbox.write("add.cu", format!("{check}{KERNEL}"));
    let entry = tune_on_stand_in(&sandbox);
    assert_eq!(entry["outcome"], "tuned", "{entry}");
}

/// CUDA's own headers use the name `T`, and the build's header has the default's value.
#[test]
fn parameters_reach_a_source_as_they_do_in_the_build() {
    let sandbox = cuda_project("parameters = { BLOCK = [32], T = [0, 1] }");
    let start = "#include \"add_parameters.h\"\n#define FAULT T\nstatic_assert(M_PI > 3);\n";
    sandbox.write("add.cu", format!("{start}{KERNEL}"));
    let entry = tune_on_stand_in(&sandbox);
    let second = trial(&entry, "T", 1);
    assert_eq!(
        (&second["status"], &second["same_as"]),
        (&json!("correct"), &Value::Null)
    );
}

#[test]
fn a_template_is_found_whatever_its_arguments() {
    let sandbox = cuda_project("parameters = { BLOCK = [32, 64], FAULT = [0] }");
    let instance = "template __global__ void add<BLOCK>(int, float*, float*);";
    sandbox.write("add.cu", format!("template <int> {KERNEL}\n{instance}"));
    let entry = tune_on_stand_in(&sandbox);
    assert_eq!(entry["finalists"][0]["parameters"]["BLOCK"], 64, "{entry}");
}

/// Each kernel compiles with fewer headers than the build reads, for some configuration.
#[test]
fn candidates_have_the_code_that_all_of_the_headers_give() {
    // The second candidate alone needs a header.
    let sandbox = cuda_project("parameters = { BLOCK = [32, 64], FAULT = [0] }");
    let root = "\n#if BLOCK == 64\ny[i] = sqrtf(y[i]);\n#endif\n}";
    sandbox.write("add.cu", KERNEL.replace("\n}", root));
    assert_eq!(
        trial(&tune_on_stand_in(&sandbox), "BLOCK", 64)["status"],
        "correct"
    );

    // With all of the headers, the parameter makes no difference.
    let sandbox = cuda_project("parameters = { BLOCK = [32], FAULT = [0, 1] }");
    let guard = "#ifdef M_PI\n#undef FAULT\n#define FAULT 1\n#endif\n";
    sandbox.write("add.cu", format!("{guard}{KERNEL}"));
    assert_eq!(
        trial(&tune_on_stand_in(&sandbox), "FAULT", 1)["same_as"],
        json!({ "BLOCK": 32, "FAULT": 0 })
    );
}

#[test]
#[ignore = "needs a GPU"]
fn faults_on_a_gpu_are_recorded() {
    let entry = tune(
        &cuda_project("parameters = { BLOCK = [64], FAULT = [0, 1, 2, 3] }"),
        &["--strategy", "exhaustive"],
    );
    let statuses: Vec<_> = trials(&entry)
        .iter()
        .map(|trial| &trial["status"])
        .collect();
    assert_eq!(statuses, ["correct", "out_of_bounds", "crashed", "correct"]);
}
