//! A released manifest still means the same.
//!
//! Each project's program `show` prints what the manifest's keys gave it, and `expected.txt`, which
//! is written with the manifest, lists commands and what they print.

use crate::release::Release;

#[test]
fn each_release_s_manifest_builds_runs_and_installs_as_it_did() {
    for release in Release::all() {
        let sandbox = release.project();
        let transcript = sandbox.read_text("expected.txt");
        let (_, commands) = transcript.split_once("$ ").unwrap();
        for part in commands.split("$ ") {
            let (line, expected) = part.split_once('\n').unwrap();
            let mut shell = sandbox.command("bash");
            let result = shell
                .args(["-o", "pipefail", "-c", line])
                .assert()
                .success();
            let found = String::from_utf8_lossy(&result.get_output().stdout);
            assert_eq!(found, expected, "{line}");
        }
    }
}
