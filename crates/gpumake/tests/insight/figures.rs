//! Every kernel's figures are those of `ptxas -v` and of `cuobjdump`.

use serde_json::Value;

use crate::samples::{kernels, resources, run, tool};
use crate::support::{Cuda, Sandbox};

/// The number that comes before `label` in one of ptxas's lines.
fn before(line: &str, label: &str) -> Option<u64> {
    let (head, _) = line.split_once(label)?;
    head.split_whitespace().last()?.parse().ok()
}

/// The sum of the numbers that follow `label` in cuobjdump's line.
fn after(line: &str, label: &str) -> u64 {
    let words = line
        .split_whitespace()
        .filter(|word| word.starts_with(label));
    let numbers = words.map(|word| word.split_once(':').unwrap().1.parse::<u64>().unwrap());
    numbers.sum()
}

/// The lines after the one that ends with `heading`.
fn lines_after<'a>(text: &'a str, heading: &str) -> impl Iterator<Item = &'a str> {
    text.split_once(&format!("{heading}\n")).unwrap().1.lines()
}

fn figures<const N: usize>(row: &Value, fields: [&str; N]) -> [u64; N] {
    fields.map(|field| row[field].as_u64().unwrap())
}

#[track_caller]
fn assert_equals_ptxas(row: &Value, log: &str) {
    let heading = format!("properties for {}", row["symbol"].as_str().unwrap());
    let lines = lines_after(log, &heading).take(2).collect::<String>();
    let expected = [
        before(&lines, "registers"),
        before(&lines, "bytes spill stores"),
        before(&lines, "bytes spill loads"),
        before(&lines, "bytes cumulative").or(before(&lines, "bytes stack frame")),
        before(&lines, "bytes smem"),
        before(&lines, "barriers"),
    ];
    let fields = [
        "registers",
        "spill_store_bytes",
        "spill_load_bytes",
        "stack_bytes",
        "shared_bytes",
        "barriers",
    ];
    assert_eq!(
        figures(row, fields),
        expected.map(Option::unwrap_or_default),
        "{row:#}"
    );
}

#[track_caller]
fn assert_equals_cuobjdump(row: &Value, dump: &str) {
    let heading = format!("Function {}:", row["symbol"].as_str().unwrap());
    let line = lines_after(dump, &heading).next().unwrap();
    let [shared, reserved] = figures(row, ["shared_bytes", "reserved_shared_bytes"]);
    assert_eq!(shared + reserved, after(line, "SHARED"), "{row:#}");
    assert_eq!(
        figures(row, ["registers", "constant_bytes"]),
        ["REG", "CONSTANT"].map(|label| after(line, label)),
        "{row:#}"
    );
    // Before a device link cuobjdump shows no stack at all, where ptxas shows the kernel's frame.
    if row["relocatable"] == false {
        assert_eq!(row["stack_bytes"], after(line, "STACK"), "{row:#}");
    }
}

/// Assembles `resources.ptx`, holds each kernel to both tools, and gives the rows and the log.
fn compare(sandbox: &Sandbox, cuda: Cuda, flags: &str) -> (Vec<Value>, String) {
    let log = tool(
        sandbox,
        cuda,
        "ptxas",
        &format!("-v {flags} resources.ptx -o out.cubin"),
    );
    let dump = run(sandbox, "cuobjdump", "--dump-resource-usage out.cubin");
    let rows = kernels(sandbox, &["out.cubin"]);
    assert_eq!(rows.len(), log.matches("Compiling entry").count());
    for row in &rows {
        assert_equals_ptxas(row, &log);
        assert_equals_cuobjdump(row, &dump);
    }
    (rows, log)
}

fn named<'a>(rows: &'a [Value], start: &str) -> &'a Value {
    let is_it = |row: &&Value| row["name"].as_str().unwrap().starts_with(start);
    rows.iter().find(is_it).unwrap()
}

fn compare_archs(sandbox: &Sandbox, cuda: Cuda, archs: &[&str]) {
    for arch in archs {
        let (rows, log) = compare(sandbox, cuda, &format!("-arch={arch}"));
        assert!(rows.iter().all(|row| row["arch"] == *arch), "{rows:#?}");
        assert_ne!(named(&rows, "spill_doubles")["spill_store_bytes"], 0);
        assert_eq!(named(&rows, "tile<10000>(float*)")["launch_bound"], 128);
        assert_eq!(named(&rows, "plain")["module_constant_bytes"], 400);

        let callee = lines_after(&log, "for _Z6calleePfi").next().unwrap();
        let fields = ["callee_spill_store_bytes", "callee_spill_load_bytes"];
        assert_eq!(
            figures(named(&rows, "caller"), fields).map(Some),
            ["bytes spill stores", "bytes spill loads"].map(|label| before(callee, label))
        );
    }
}

#[test]
#[ignore = "part of the full check"]
fn on_cuda_12_6() {
    let sandbox = resources();
    tool(
        &sandbox,
        Cuda::V12_6,
        "nvcc",
        "-ptx -arch=compute_61 resources.cu",
    );
    compare_archs(
        &sandbox,
        Cuda::V12_6,
        &["sm_61", "sm_70", "sm_86", "sm_90a"],
    );
}

#[test]
fn on_cuda_13_0() {
    compare_archs(
        &resources(),
        Cuda::V13_0,
        &["sm_75", "sm_80", "sm_90", "sm_100f"],
    );
}

#[test]
#[ignore = "part of the full check"]
fn on_cuda_13_4() {
    compare_archs(&resources(), Cuda::V13_4, &["sm_89", "sm_90a", "sm_120"]);
}

#[test]
fn in_debug_code() {
    let sandbox = resources();
    run(
        &sandbox,
        sandbox.nvcc(),
        "-ptx -G -arch=compute_90 resources.cu",
    );
    let flags = "-arch=sm_90 -g --dont-merge-basicblocks --return-at-end";
    let (rows, _) = compare(&sandbox, Cuda::V13_0, flags);
    assert_ne!(named(&rows, "caller")["stack_bytes"], 0);
}

#[test]
fn after_a_device_link_which_replaces_the_relocatable_figures() {
    let sandbox = resources();
    run(
        &sandbox,
        sandbox.nvcc(),
        "-ptx -rdc=true -arch=compute_90 resources.cu",
    );
    let (unlinked, _) = compare(&sandbox, Cuda::V13_0, "-arch=sm_90 -c");
    assert!(unlinked.iter().all(|row| row["relocatable"] == true));

    tool(
        &sandbox,
        Cuda::V13_0,
        "nvlink",
        "-arch=sm_90 out.cubin -o linked.cubin",
    );
    let dump = run(&sandbox, "cuobjdump", "--dump-resource-usage linked.cubin");
    let linked = kernels(&sandbox, &[]);
    assert_eq!(linked.len(), unlinked.len());
    for row in &linked {
        assert_eq!(row["file"], "linked.cubin");
        assert_equals_cuobjdump(row, &dump);
    }
    assert_ne!(named(&linked, "caller")["callee_spill_store_bytes"], 0);
    assert_eq!(
        named(&linked, "private_stack")["name"],
        "private_stack(int*, int)"
    );
}
