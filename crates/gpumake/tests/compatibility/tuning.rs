//! A released tuning file still decides a build's parameters.
//!
//! The project's kernel is right only with `FACTOR = 2`, so that wins on any device. The default is 1.

use std::fs;
use std::path::Path;

use crate::release::{Release, printed};

const FILE: &str = "tuning.toml";

pub(crate) fn write(release: &Release, folder: &Path) {
    let sandbox = release.project();
    printed(&sandbox, "tune");
    fs::write(folder.join(FILE), sandbox.read(FILE)).unwrap();
}

/// The vendor, the architecture and the name of the device that was tuned.
fn device(text: &str) -> [String; 3] {
    let file: toml::Table = text.parse().unwrap();
    ["vendor", "architecture", "device"].map(|key| file["result"][0][key].as_str().unwrap().into())
}

#[test]
fn each_release_s_results_reach_a_program_as_they_are_and_after_a_merge() {
    for release in Release::all() {
        let sandbox = release.project();
        let text = fs::read_to_string(release.written(FILE)).unwrap();
        let assert_factor = |factor: &'static str| {
            let mut lookup = sandbox.gpumake(&["run", "lookup", "--"]);
            lookup.args(device(&text)).assert().success().stdout(factor);
        };
        assert_factor("1");

        sandbox.write(FILE, &text);
        assert_factor("2");

        fs::rename(sandbox.path(FILE), sandbox.path("released.toml")).unwrap();
        printed(&sandbox, "tune --merge released.toml");
        assert_factor("2");
    }
}
