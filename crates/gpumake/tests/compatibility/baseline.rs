//! A released baseline of kernels still passes the code that it was saved for, and fails worse code.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::release::{Release, printed};

const FILE: &str = "kernels.json";

pub(crate) fn write(release: &Release, folder: &Path) {
    let sandbox = release.project();
    printed(&sandbox, "build device");
    printed(
        &sandbox,
        "kernels --block-size 128 --dynamic-shared 1KiB --save kernels.json",
    );
    fs::write(folder.join(FILE), sandbox.read(FILE)).unwrap();
}

#[test]
fn each_release_s_baseline_is_still_a_gate() {
    for release in Release::all() {
        let sandbox = release.project();
        let check = |status| {
            let mut gpumake = sandbox.gpumake(&["kernels", "--json", "--check"]);
            let result = gpumake.arg(release.written(FILE)).assert().code(status);
            let verdict: Value = serde_json::from_slice(&result.get_output().stdout).unwrap();
            let count = |list| verdict[list].as_array().unwrap().len();
            assert_eq!(verdict["compared"], 2);
            ["worse", "better", "added", "removed"].map(count)
        };
        printed(&sandbox, "build device");
        assert_eq!(check(0), [0; 4]);
        printed(&sandbox, "build device --set tile=4096");
        assert_eq!(check(1), [2, 0, 0, 0]);
    }
}
