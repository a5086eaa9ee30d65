//! Toolkits are found in a fixed order, in every shape, and gpumake never takes itself for one.

use std::os::unix::fs::symlink;

use assert_cmd::Command;
use gpumake_toolchain::toolkit::Toolkit;
use serde_json::Value;

use crate::fixtures::{assert_mentions, environment, run};
use crate::support::{Cuda, Sandbox, gpumake};

fn list(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.gpumake(&["toolkit", "list", "--json"]);
    command.env_remove("GPUMAKE_CUDA");
    command
}

/// The toolkits that variables lead to, without any that this machine has in a usual place.
fn toolkits(command: &mut Command) -> Vec<Value> {
    let printed: Value = serde_json::from_str(&run(command, 0).out).unwrap();
    let all = printed["toolkits"].as_array().unwrap().iter().cloned();
    all.filter(|toolkit| toolkit["source"] != "usual_place")
        .collect()
}

#[test]
#[ignore = "part of the full check"]
fn variables_come_before_the_search_path() {
    let sandbox = Sandbox::new();
    let mut command = list(&sandbox);
    command.env("PATH", Cuda::V13_0.root().join("bin"));
    command
        .env("CUDA_HOME", Cuda::V12_6.root())
        .env("CUDACXX", Cuda::V13_4.nvcc());
    let summary = |toolkit: &Value| {
        ["source", "layout", "chosen"]
            .map(|key| toolkit[key].to_string())
            .join(" ")
    };
    let found: Vec<_> = toolkits(&mut command).iter().map(summary).collect();
    assert_eq!(
        found,
        [
            r#""CUDACXX" "pip" true"#,
            r#""CUDA_HOME" "conda" false"#,
            r#""PATH" "pip" false"#
        ]
    );
}

#[test]
#[ignore = "part of the full check"]
fn the_first_toolkit_of_the_wanted_release_is_chosen() {
    let environment = environment()
        .with("GPUMAKE_CUDA", "")
        .with("CUDACXX", Cuda::V13_4.nvcc());
    let environment = environment.with("CUDA_HOME", Cuda::V12_6.root());
    let find = |wanted: &str| Toolkit::find(wanted.parse().ok(), &environment, &|_| ());
    assert_eq!(find("13").unwrap().version().release().to_string(), "13.4");
    assert_eq!(
        find("12.6.3").unwrap().version().release().to_string(),
        "12.6"
    );
    assert_mentions(
        &find("9.2").unwrap_err().to_string(),
        &["no CUDA 9.2, only 13.4, 12.6", "conda-forge"],
    );
}

#[test]
fn a_link_is_followed_and_a_wrapper_is_kept() {
    let sandbox = Sandbox::new();
    let real = Cuda::V13_0.nvcc().canonicalize().unwrap();
    let wrapper = sandbox.script(
        "wrapped/nvcc",
        &format!("PATH=/usr/bin exec '{}' \"$@\"", real.display()),
    );
    symlink(&real, sandbox.path("nvcc")).unwrap();
    for (folder, program) in [("", &real), ("wrapped", &wrapper)] {
        let found = &toolkits(list(&sandbox).env("PATH", sandbox.path(folder)))[0];
        assert_eq!(found["nvcc"], program.to_str().unwrap());
        assert_eq!(
            found["root"],
            real.ancestors().nth(2).unwrap().to_str().unwrap()
        );
    }
}

#[test]
fn an_nvcc_that_leads_back_to_gpumake_is_passed_over() {
    let sandbox = Sandbox::new();
    symlink(gpumake(), sandbox.path("nvcc")).unwrap();
    // A script has to be run to learn where it leads, but never as a compiler.
    let note = r#"[ -n "$GPUMAKE_PROBE" ] || : > was-called"#;
    let launch = format!(r#"exec '{}' nvcc "$@""#, gpumake().display());
    sandbox.script("wrapped/nvcc", &format!("{note}; {launch}"));
    let path = std::env::join_paths([
        sandbox.path(""),
        sandbox.path("wrapped"),
        Cuda::V13_4.root().join("bin"),
    ]);
    let found = toolkits(
        list(&sandbox)
            .env("PATH", path.unwrap())
            .env("CUDACXX", sandbox.path("nvcc")),
    );
    assert_eq!(found.len(), 1);
    assert!(found[0]["version"].as_str().unwrap().starts_with("13.4."));
    assert!(!sandbox.path("was-called").exists());
}

#[test]
fn a_wrong_root_is_an_error_and_not_a_reason_to_look_elsewhere() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.gpumake(&["archs", "90"]);
    command
        .env("GPUMAKE_CUDA", "/nowhere")
        .env("CUDACXX", Cuda::V13_0.nvcc());
    assert_mentions(
        &run(&mut command, 1).err,
        &["GPUMAKE_CUDA is `/nowhere`", "hint:"],
    );
}

#[test]
fn a_toolkit_that_was_seen_before_starts_no_process() {
    let sandbox = Sandbox::new();
    let started = || {
        let mut strace = sandbox.command("strace");
        run(
            strace.args([
                "-f",
                "-o",
                "trace",
                "-e",
                "trace=execve",
                "gpumake",
                "archs",
                "90",
            ]),
            0,
        );
        sandbox.read_text("trace").matches("bin/nvcc\", [").count()
    };
    assert_eq!([started(), started()], [2, 0]);
}
