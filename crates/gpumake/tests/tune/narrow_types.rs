//! The types of machine learning reach a kernel in their own formats, and are compared as numbers.

use serde_json::Value;

use crate::project::{assert_has, project, trial, tune};

/// `STEPS` changes one output by that many of its type's steps. Nothing is written unless the
/// scalar and the input have exactly the expected bits.
const KERNEL: &str = "__kernel void add(BITS alpha, __global BITS* x, __global BITS* y) {
    const int i = get_global_id(0);
    if (alpha == EXPECTED && x[i] == EXPECTED) y[i] = x[i] + (i == 63 ? STEPS : 0);
}";

fn tuned(element: &str, value: f64, bits: (&str, u16), output_keys: &str) -> Value {
    let (storage, expected) = bits;
    let table = format!(
        r#"[[tune]]
name = "add"
source = "add.cl"
parameters = {{ STEPS = [0, 1, 8] }}
defines = ["BITS={storage}", "EXPECTED={expected}"]
block = [8]
grid = [8]
arguments = [
    {{ name = "alpha", type = "{element}", value = {value} }},
    {{ name = "x", type = "{element}", length = 64, fill = {value} }},
    {{ name = "y", type = "{element}", length = 64, output = true{output_keys} }},
]"#
    );
    tune(&project(&table, KERNEL), &["--strategy", "exhaustive"])
}

#[track_caller]
fn assert_wrong_from(entry: &Value, steps: i64, message: &str) {
    for each in [0, 1, 8] {
        let trial = trial(entry, "STEPS", each);
        assert_eq!(trial["status"] == "wrong", each >= steps, "{trial}");
    }
    assert_has(
        trial(entry, "STEPS", steps)["message"].as_str().unwrap(),
        message,
    );
}

#[test]
fn a_narrow_float_may_be_off_by_one_rounding() {
    for (element, bits, found) in [
        ("bf16", ("ushort", 0xbfc0), "-1.5625"),
        ("fp8-e4m3", ("uchar", 0xbc), "-3,"),
        ("__nv_fp8_e5m2", ("uchar", 0xbe), "-6,"),
    ] {
        let entry = tuned(element, -1.5, bits, "");
        assert_wrong_from(&entry, 8, &format!("y[63] is {found}"));
    }
}

#[test]
fn a_small_integer_must_be_equal() {
    for (element, value, bits) in [
        ("int8", -100.0, ("uchar", 0x9c)),
        ("i16", -300.0, ("ushort", 0xfed4)),
        ("uint16_t", 60000.0, ("ushort", 60000)),
    ] {
        let message = format!("y[63] is {}, and should be {value}", value + 1.0);
        assert_wrong_from(&tuned(element, value, bits, ""), 1, &message);
    }
}

#[test]
fn an_output_s_own_tolerance_holds_for_integers_too() {
    let entry = tuned("i8", 5.0, ("uchar", 5), ", tolerance = { absolute = 1 }");
    assert_wrong_from(&entry, 8, "y[63] is 13, and should be 5");
}
