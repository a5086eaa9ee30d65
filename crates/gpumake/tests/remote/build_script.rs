//! With its feature `remote`, gpumake-build shares the same cache.

use std::env;

use crate::buildbox::BuildBox;
use crate::client::Client;

/// This test's program plays the build script, which spares compiling gRPC a second time.
#[test]
fn a_build_script_on_another_machine_runs_neither_the_optimiser_nor_ptxas() {
    if env::var_os("PLAYS_BUILD_SCRIPT").is_some() {
        return gpumake_build::Build::new()
            .folder(".")
            .modules("kernels")
            .unwrap();
    }
    let server = BuildBox::with(&[]);
    for (mode, ran) in [("write", [1, 1]), ("read", [0, 0])] {
        let client = Client::new(&server.address(), mode);
        let target = format!("{}-unknown-linux-gnu", env::consts::ARCH);
        client.sandbox.write("../out/.keep", "");
        client
            .command(&env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap()])
            .envs([("PLAYS_BUILD_SCRIPT", "1"), ("GPUMAKE_ARCHS", "90")])
            .envs([("TARGET", &target), ("HOST", &target)])
            .env("CARGO_MANIFEST_DIR", client.sandbox.path(""))
            .env("OUT_DIR", client.sandbox.path("../out"))
            .assert()
            .success();
        assert!(
            client
                .sandbox
                .read_text("../out/kernels.rs")
                .contains("BYTES")
        );
        assert_eq!(client.device_stages("ran"), ran);
    }
}
