//! `kernels`, `explain` and `report` follow a manifest's builds.

use crate::samples::{RESOURCES, SMALL, assert_contains, column, kernels, printed};
use crate::support::Sandbox;

const MANIFEST: &str = r#"
[project]
name = "sample"
version = "1.0.0"

[cuda]
archs = "90-real"

[[embed]]
name = "images"
sources = ["src/resources.cu"]
format = "cubin"

[[library]]
name = "small"
kind = "static"
sources = ["src/small.cu"]
uses = ["images"]
"#;

#[test]
fn from_the_first_build_to_one_with_nothing_to_do() {
    let sandbox = Sandbox::new();
    sandbox.write("gpumake.toml", MANIFEST);
    sandbox.write("src/resources.cu", RESOURCES);
    sandbox.write("src/small.cu", SMALL);
    assert_contains(
        &printed(&sandbox, &["kernels"], 1),
        "run `gpumake build` first",
    );

    assert_contains(
        &printed(&sandbox, &["build"], 0),
        "3 kernels spill registers",
    );
    let built = kernels(&sandbox, &[]);
    assert_eq!(built.len(), 11, "{:?}", column(&built, "name"));
    printed(&sandbox, &["kernels", "--save", "base.json"], 0);
    printed(&sandbox, &["kernels", "--profile", "debug"], 1);

    printed(&sandbox, &["clean"], 0);
    assert_contains(
        &printed(&sandbox, &["build"], 0),
        "3 kernels spill registers",
    );
    assert_eq!(kernels(&sandbox, &[]), built);

    sandbox.write(
        "src/small.cu",
        SMALL.replace("*out = 1;", "volatile int a[9]; a[*out] = 1;"),
    );
    printed(&sandbox, &["build"], 0);
    assert_contains(
        &printed(&sandbox, &["explain"], 0),
        "src/small.cu changed (1 file",
    );
    let check = printed(&sandbox, &["kernels", "--check", "base.json"], 1);
    assert_contains(&check, "worse: fill on sm_90");

    printed(&sandbox, &["build"], 0);
    assert_contains(
        &printed(&sandbox, &["explain"], 0),
        "found everything up to date",
    );
    let report = sandbox.json(&["report", "--json"]);
    assert_eq!(report["jobs"][0]["subject"], "src/small.cu");
}
