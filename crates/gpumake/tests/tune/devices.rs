//! Choosing the device, and the kernels to tune.

use crate::project::{assert_has, kernel, project, stderr, table};

#[test]
fn a_flag_overrides_the_variable_and_a_missing_device_is_named() {
    let sandbox = project(&table("parameters = { BLOCK = [8] }"), &kernel(None));
    let listed = sandbox.json(&["tune", "--list-devices", "--json"]);
    let mut devices = listed["devices"].as_array().unwrap().iter();
    let processor = devices
        .find(|device| device["architecture"] == "cpu")
        .unwrap();
    let with_variable = |args: &[&str]| {
        sandbox
            .gpumake(args)
            .env("GPUMAKE_DEVICE", "opencl:0:99")
            .assert()
    };

    let refused = with_variable(&["tune"]).code(1);
    assert_has(
        &String::from_utf8_lossy(&refused.get_output().stderr),
        "there is no device opencl:0:99",
    );
    with_variable(&["tune", "--device", processor["selector"].as_str().unwrap()]).success();
    assert_has(
        &sandbox.read_text("tuning.toml"),
        &format!("device = {}", processor["name"]),
    );
}

#[test]
fn tuning_nothing_is_a_failure_that_says_why() {
    let sandbox = project(&table("parameters = { BLOCK = [8] }"), &kernel(None));
    assert_has(
        &stderr(&sandbox, &["tune", "--device", "cuda"], 1),
        "it is OpenCL, and the device is cuda:0",
    );
    assert_has(
        &stderr(&sandbox, &["tune", "--device", "metal"], 2),
        "opencl[:PLATFORM[:DEVICE]]",
    );
    assert_has(
        &stderr(&sandbox, &["tune", "addd"], 2),
        "did you mean `add`?",
    );

    for mode in ["--list-devices", "--merge=other.toml"] {
        assert_has(
            &stderr(&sandbox, &["tune", mode, "--budget=9"], 2),
            "cannot be used with",
        );
    }

    let without_drivers = sandbox
        .gpumake(&["tune"])
        .env("OCL_ICD_VENDORS", sandbox.temporary())
        .assert()
        .code(1);
    assert_has(
        &String::from_utf8_lossy(&without_drivers.get_output().stderr),
        "there is no OpenCL device",
    );
}
