//! A crate that was written against a release still builds, and prints the same.
//!
//! Each folder in `releases` uses all of that release's API, and never changes once it is out.

use std::fs;

use crate::package::{Package, WHEELS, repository, succeeds};

#[test]
fn each_release_s_crate_builds_and_prints_what_it_did() {
    let releases = repository().join("crates/gpumake-build/tests/cargo/releases");
    assert!(releases.join(env!("CARGO_PKG_VERSION")).is_dir());
    for release in fs::read_dir(releases).unwrap() {
        let release = release.unwrap().path();
        let package = Package::new("released", WHEELS, "");
        package.copy(&release, &["build.rs", "kernels", "src"]);
        let expected = fs::read_to_string(release.join("expected.txt")).unwrap();
        let printed = succeeds(&mut package.cargo(&["run"]));
        assert_eq!(printed.out, expected.trim_end(), "{}", release.display());
    }
}
