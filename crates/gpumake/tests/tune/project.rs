//! A project with one small kernel, and ways to read what tuning it gave.

use serde_json::Value;

use crate::support::{Cuda, Sandbox};

pub(crate) const HEADING: &str = "[project]\nname = \"tuned\"\n";

/// A kernel for `y += 2 x`, with `body` in place of that statement if it is given.
pub(crate) fn kernel(body: Option<&str>) -> String {
    let body = body.unwrap_or("if (i < n) y[i] += 2 * x[i];");
    format!(
        "__kernel void add(int n, __global float* x, __global float* y) {{
    const int i = get_global_id(0);
    {body}
}}\n"
    )
}

/// The table for [`kernel`], to which `keys` must give `parameters` with a `BLOCK` among them.
pub(crate) fn table(keys: &str) -> String {
    format!(
        r#"
[[tune]]
name = "add"
source = "add.cl"
size = {{ n = 1000 }}
block = ["BLOCK"]
grid = ["ceil_div(n, BLOCK)"]
arguments = [
    {{ name = "n", type = "int32", value = "n" }},
    {{ name = "x", type = "single", length = "n" }},
    {{ name = "y", type = "single", length = "n", output = true }},
]
{keys}
"#
    )
}

pub(crate) fn project(table: &str, kernel: &str) -> Sandbox {
    let sandbox = Sandbox::with_all_headers(Cuda::V13_0);
    sandbox.write("gpumake.toml", format!("{HEADING}{table}"));
    sandbox.write("add.cl", kernel);
    sandbox
}

/// Tunes a project with one entry, and gives that entry.
#[track_caller]
pub(crate) fn tune(sandbox: &Sandbox, args: &[&str]) -> Value {
    let report = sandbox.json(&[&["tune", "--json"], args].concat());
    assert_eq!(report["entries"].as_array().unwrap().len(), 1);
    report["entries"][0].clone()
}

pub(crate) fn trials(entry: &Value) -> &[Value] {
    entry["trials"].as_array().unwrap()
}

/// The trial in which `parameter` has `value`.
#[track_caller]
pub(crate) fn trial<'a>(entry: &'a Value, parameter: &str, value: i64) -> &'a Value {
    let mut trials = trials(entry).iter();
    trials
        .find(|trial| trial["parameters"][parameter] == value)
        .unwrap()
}

/// Runs gpumake, which must exit with `status`, and gives its standard error.
#[track_caller]
pub(crate) fn stderr(sandbox: &Sandbox, args: &[&str], status: i32) -> String {
    let result = sandbox.gpumake(args).assert().code(status);
    String::from_utf8_lossy(&result.get_output().stderr).into_owned()
}

#[track_caller]
pub(crate) fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no `{wanted}` in:\n{text}");
}

/// A `[[result]]` for the kernel `add`. Each of `best` is a time and a `BLOCK`.
pub(crate) fn result(
    [vendor, architecture, device]: [&str; 3],
    n: u32,
    best: &[(f64, u32)],
) -> String {
    let line = |(time, block): &(f64, u32)| {
        format!("    {{ microseconds = {time:.3}, parameters = {{ BLOCK = {block} }} }},\n")
    };
    let best: String = best.iter().map(line).collect();
    format!(
        "\n[[result]]\nname = \"add\"\nvendor = {vendor:?}\narchitecture = {architecture:?}\n\
         device = {device:?}\ndriver = \"1\"\nsize = {{ n = {n} }}\nevaluations = 9\nfinalists = [\n{best}]\n"
    )
}
