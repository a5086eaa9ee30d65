//! The example crate builds, and so does the manual's excerpt of it.

use crate::package::{ALL_HEADERS, Package, assert_mentions, repository, succeeds};

const FILES: [&str; 4] = ["Cargo.toml", "build.rs", "kernels", "src"];

const AROUND_THE_EXCERPT: &str = "use cudarc::{driver::*, nvrtc::Ptx};\n\
    fn main() -> Result<(), DriverError> { let context = CudaContext::new(0)?;\nEXCERPT Ok(()) }";

#[test]
#[ignore = "part of the full check"]
fn the_example_builds_without_a_gpu_or_a_warning() {
    // A copy, so that it builds with the workspace's versions and leaves the repository untouched.
    let package = Package::new("example", ALL_HEADERS, "");
    package.copy(&repository().join("examples/rust"), &FILES);
    let manifest = std::fs::read_to_string(package.path("Cargo.toml")).unwrap();
    package.write(
        "Cargo.toml",
        &manifest.replace("../..", repository().to_str().unwrap()),
    );

    let printed = succeeds(&mut package.cargo_from_source(&["build"]));
    assert_mentions(&printed.err, &["Finished"]);
    assert!(!printed.err.contains("warning"), "{}", printed.err);

    let page = std::fs::read_to_string(repository().join("docs/rust.md")).unwrap();
    let blocks = page.split("```").filter_map(|it| it.strip_prefix("rust\n"));
    let [script, excerpt] = Vec::from_iter(blocks)[..] else {
        panic!("the page has other blocks than this test compiles");
    };
    package.write("build.rs", script);
    package.write(
        "src/main.rs",
        &AROUND_THE_EXCERPT.replace("EXCERPT", excerpt),
    );
    succeeds(&mut package.cargo_from_source(&["build"]));
}
