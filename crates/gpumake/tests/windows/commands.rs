//! The commands that need no compiler.

use crate::support::Sandbox;

#[test]
#[ignore = "part of the full check"]
fn the_cache_is_in_the_users_own_folder_by_default() {
    let sandbox = Sandbox::new();
    let mut stats = sandbox.gpumake_exe(&["cache", "stats"]);
    let stats = stats.env_remove("GPUMAKE_CACHE_DIR").assert().success();
    let stats = String::from_utf8_lossy(&stats.get_output().stdout);
    assert!(stats.contains(r"\AppData\Local\gpumake"), "{stats}");
}
