//! `LD_LIBRARY_PATH` as the user set it, without what Cargo and rustup add for a build script.
//!
//! The variable can change what a compiler loads, so it is part of a compile's key. The added
//! folders hold only Rust's libraries, and differ between profiles, checkouts and Rust toolchains.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gpumake_toolchain::Platform;

/// `None` if the variable is not set. An empty value means the same to the loader.
pub(crate) fn of_user() -> Option<OsString> {
    let rustup_home = env::var_os("RUSTUP_HOME").map(PathBuf::from);
    let given = env::var_os(Platform::NATIVE.library_path_variable())?;
    let own =
        env::split_paths(&given).filter(|folder| !is_added_by_rust(folder, rustup_home.as_deref()));
    env::join_paths(own).ok()
}

/// Without rustup, a toolchain's `lib` is not added, and may be the user's own, as conda's is.
fn is_added_by_rust(folder: &Path, rustup_home: Option<&Path>) -> bool {
    // Cargo keeps this file in each profile's folder, wherever the target and build folders are.
    let is_profile = |above: &Path| above.is_absolute() && above.join(".cargo-lock").is_file();
    let is_standard_library =
        (folder.ancestors().nth(2)).is_some_and(|above| above.ends_with("rustlib"));
    is_standard_library
        || rustup_home.is_some_and(|home| folder.starts_with(home.join("toolchains")))
        || folder.ancestors().any(is_profile)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folders_that_rust_alone_uses_are_left_out() {
        for (folder, expected) in [
            ("/rustup/toolchains/stable/lib", true),
            ("/conda/lib/rustlib/x86_64-unknown-linux-gnu/lib", true),
            ("/conda/lib", false),
            ("", false),
        ] {
            let found = is_added_by_rust(folder.as_ref(), Some("/rustup".as_ref()));
            assert_eq!(found, expected, "{folder}");
        }
    }
}
