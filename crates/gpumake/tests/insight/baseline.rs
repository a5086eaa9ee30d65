//! `gpumake kernels --save` and `--check` catch kernels that got worse, and nothing else.

use crate::samples::{assert_contains, column, kernels, printed, resources_cubin, run, tool};
use crate::support::{Cuda, Sandbox};

const CHECK: [&str; 3] = ["kernels", "--check", "base.json"];

fn saved() -> Sandbox {
    let sandbox = resources_cubin();
    printed(&sandbox, &["kernels", "--save", "base.json"], 0);
    sandbox
}

fn check(sandbox: &Sandbox, flags: &[&str], status: i32) -> String {
    printed(sandbox, &[&CHECK, flags].concat(), status)
}

fn assemble(sandbox: &Sandbox, flags: &str) {
    let args = format!("{flags} resources.ptx -o resources.cubin");
    tool(sandbox, Cuda::V13_0, "ptxas", &args);
}

#[test]
fn a_worse_kernel_fails_with_before_and_after_unless_it_is_tolerated() {
    let sandbox = saved();
    assert_contains(&check(&sandbox, &[], 0), "10 kernels compared: 0 worse");

    assemble(&sandbox, "-arch=sm_90 -maxrregcount=56");
    let now = &kernels(&sandbox, &["--filter=many_registers"])[0];
    let text = check(&sandbox, &[], 1)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    assert_contains(
        &text,
        "worse: many_registers(float*, int) on sm_90 registers 128 -> 56",
    );
    assert_contains(
        &text,
        &format!("! spill store bytes 0 -> {}", now["spill_store_bytes"]),
    );

    let one = "--filter=many_registers";
    let stack = now["stack_bytes"].as_u64().unwrap();
    let allow = |stack| format!("--tolerance=spills=any,code=500%,stack={stack}");
    check(&sandbox, &[one, &allow(stack)], 0);
    check(&sandbox, &[one, &allow(stack - 1)], 1);
}

#[test]
fn a_baseline_that_is_saved_again_keeps_its_link_and_its_permissions() {
    let sandbox = resources_cubin();
    sandbox.write("shared/base.json", "");
    run(&sandbox, "chmod", "660 shared/base.json");
    run(&sandbox, "ln", "-s shared/base.json base.json");
    printed(&sandbox, &["kernels", "--save", "base.json"], 0);
    assert_contains(&sandbox.read_text("shared/base.json"), "many_registers");
    let mut mode = sandbox.command("stat");
    mode.args(["-Lc%a", "base.json"]).assert().stdout("660\n");
}

#[test]
fn lost_occupancy_is_worse() {
    let sandbox = saved();
    let ptx = sandbox.read_text("resources.ptx");
    sandbox.write("resources.ptx", ptx.replace("[40000]", "[48000]"));
    assemble(&sandbox, "-arch=sm_90");
    let text = check(&sandbox, &["--tolerance=shared=20%"], 1);
    assert_contains(&text, "! occupancy %");
    assert_contains(&text, "1 worse");
}

#[test]
fn the_baseline_is_the_same_whatever_the_module_ids() {
    let source = "
        namespace { struct Tag {}; __global__ void hidden(int* out) { *out = 1; } }
        static __global__ void local(int* out) { *out = 2; }
        template <class T> __global__ void tagged(int* out) { *out = 3; }
        void launch() { hidden<<<1, 1>>>(0); local<<<1, 1>>>(0); tagged<Tag><<<1, 1>>>(0); }";
    let sandbox = Sandbox::new();
    let [first, second] = ["one", "another"].map(|folder| {
        sandbox.write(format!("{folder}/k.cu"), source);
        let args = format!("-cubin -rdc=true -arch=sm_90 {folder}/k.cu -o {folder}/k.cubin");
        run(&sandbox, sandbox.nvcc(), &args);
        printed(&sandbox, &["kernels", folder, "--save", "base.json"], 0);
        (kernels(&sandbox, &[folder]), sandbox.read_text("base.json"))
    });
    let symbols = std::iter::zip(column(&first.0, "symbol"), column(&second.0, "symbol"));
    assert_eq!(symbols.filter(|(a, b)| a != b).count(), 3);
    assert_eq!(first.1, second.1);
    assert_eq!(
        first
            .1
            .lines()
            .filter(|line| line.contains("\"name\""))
            .count(),
        3
    );
    assert_contains(&check(&sandbox, &["one"], 0), "3 kernels compared");
}

#[test]
fn a_check_that_would_compare_nothing_fails() {
    let sandbox = saved();
    assemble(&sandbox, "-arch=sm_80");
    assert_contains(&check(&sandbox, &[], 1), "none of the baseline's kernels");

    let before = sandbox.read("base.json");
    sandbox.write("resources.cubin", &sandbox.read("resources.cubin")[..500]);
    assert_contains(&check(&sandbox, &[], 1), "truncated or corrupt");
    std::fs::remove_file(sandbox.path("resources.cubin")).unwrap();
    assert_contains(&check(&sandbox, &[], 1), "found no kernels");
    printed(&sandbox, &["kernels", "--save", "base.json"], 1);
    assert_eq!(sandbox.read("base.json"), before);
}

#[test]
fn the_check_uses_the_baselines_launch() {
    let sandbox = resources_cubin();
    printed(
        &sandbox,
        &["kernels", "--save", "base.json", "--block-size=32"],
        0,
    );
    assert_contains(&check(&sandbox, &[], 0), "0 worse, 0 better");
    check(&sandbox, &["--block-size=32"], 0);
    assert_contains(
        &check(&sandbox, &["--block-size=64"], 2),
        "another block size",
    );
}

#[test]
fn a_baseline_survives_an_editor_and_a_bad_one_is_refused() {
    let sandbox = saved();
    let text = sandbox.read_text("base.json");
    sandbox.write(
        "base.json",
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    );
    check(&sandbox, &[], 0);

    for (bad, message) in [
        (
            text.replace("\"version\": 1", "\"version\": 9"),
            "of version 9",
        ),
        (text.replace("\"launch\"", "<<<<<<<"), "base.json:3:3"),
        (text.replace("\"registers\"", "\"regsiters\""), "regsiters"),
        (
            text.replacen("sm_90", "sm_90 ", 1),
            "is not an architecture",
        ),
        (String::new(), "not a baseline"),
    ] {
        sandbox.write("base.json", bad);
        assert_contains(&check(&sandbox, &[], 2), message);
    }
}
