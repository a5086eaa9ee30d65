//! The example of the documentation builds.

use crate::package::{Package, WHEELS, assert_mentions, repository, succeeds};

const FILES: [&str; 4] = ["Cargo.toml", "build.rs", "kernels", "src"];

#[test]
fn the_example_builds_without_a_gpu_or_a_warning() {
    // A copy, so that it builds with the workspace's versions and leaves the repository untouched.
    let package = Package::new("example", WHEELS, "");
    succeeds(
        package
            .command("cp")
            .arg("-r")
            .args(FILES.map(|name| repository().join("examples/rust").join(name)))
            .arg("."),
    );
    let manifest = std::fs::read_to_string(package.path("Cargo.toml")).unwrap();
    package.write(
        "Cargo.toml",
        &manifest.replace("../..", repository().to_str().unwrap()),
    );

    let printed = succeeds(&mut package.cargo(&["build"]));
    assert_mentions(&printed.err, &["Finished"]);
    assert!(!printed.err.contains("warning"), "{}", printed.err);
}
