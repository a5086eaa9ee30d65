//! One table tunes every precision and size, and a precision that the device lacks is skipped.

use crate::project::{assert_has, project};

const TABLE: &str = r#"
[[tune]]
name = "add_${precision}"
for-each = { precision = ["half", "single", "double", "complex-single", 6464], n = [64, 256] }
source = "add.cl"
precision = "${precision}"
size = { n = "${n}" }
parameters = { WRONG = [0, 1] }
block = [8]
grid = ["n / 8"]
shared-memory = "8 * ELEMENT_BYTES"
arguments = [
    { name = "alpha", type = "${precision}", value = [3, 5] },
    { name = "y", type = "${precision}", length = "n", fill = [1, 2], output = true },
]
"#;

/// Writes nothing unless the scalar and the data are as the table says.
const KERNEL: &str = r#"
#if PRECISION == 32
typedef float number;
#elif PRECISION == 64
typedef double number;
#elif PRECISION == 3232
typedef float2 number;
#else
typedef double2 number;
#endif
#if PRECISION > 64
#define LAST(value) (value).y
#else
#define LAST(value) (value)
#endif
__kernel void add(number alpha, __global number* y, __local number* staged) {
    const int i = get_global_id(0);
    if (LAST(alpha) != (PRECISION > 64 ? 5 : 3) || LAST(y[i]) < 1 || LAST(y[i]) > 2) return;
    staged[i % 8] = y[i] + alpha;
    y[i] = staged[i % 8];
    if (WRONG && i == 63) LAST(y[i]) += 1;
}
"#;

#[test]
fn every_precision_and_size_is_tuned_or_visibly_skipped() {
    let sandbox = project(TABLE, KERNEL);
    let result = sandbox.gpumake(&["tune", "--json"]).assert().success();
    let report: serde_json::Value = serde_json::from_slice(&result.get_output().stdout).unwrap();
    let entries = report["entries"].as_array().unwrap();
    assert_eq!(entries.len(), 10);
    for entry in &entries[2..] {
        assert_eq!(entry["trials"][0]["status"], "correct", "{entry}");
        assert_has(entry["trials"][1]["message"].as_str().unwrap(), "y[63] is");
    }
    let messages = String::from_utf8_lossy(&result.get_output().stderr);
    assert_has(&messages, "skipped add_half (n=64)");
    assert_has(&messages, "has no half precision");
    assert_eq!(
        sandbox
            .read_text("tuning.toml")
            .matches("[[result]]")
            .count(),
        8
    );
}
