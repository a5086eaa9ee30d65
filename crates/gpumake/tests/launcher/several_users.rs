//! A group can share a cache, root leaves a user's cache usable, and a user who is shut out is told.
//!
//! Only root can act as other users. Run by anyone else, every part is played by that one user, and
//! the permissions that the others would depend on are still checked.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use serde_json::Value;

use crate::harness::text;
use crate::support::{Sandbox, gpumake, skip};

const ROOT: u32 = 0;
const FIRST: u32 = 50_001;
const SECOND: u32 = 50_002;
const GROUP: u32 = 50_000;

/// A sandbox that every user may work in, with a copy of gpumake that all can run.
struct Machine {
    sandbox: Sandbox,
    is_root: bool,
}

impl Machine {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        for folder in [sandbox.path(".."), sandbox.path(""), sandbox.temporary()] {
            set_mode(&folder, 0o777);
        }
        let mut install = sandbox.command("install");
        install.arg(gpumake()).arg("gpumake").assert().success();
        sandbox.write("k.c", "int x = VALUE;\n");
        set_mode(&sandbox.path("k.c"), 0o644);
        let is_root = sandbox.home().metadata().unwrap().uid() == ROOT;
        if !is_root {
            skip("only root can act as other users, so one user plays every part");
        }
        Self { sandbox, is_root }
    }

    /// Makes a folder of the first user's.
    fn make_folder(&self, path: &Path, mode: u32) {
        fs::create_dir_all(path).unwrap();
        if self.is_root {
            chown(path, Some(FIRST), Some(GROUP)).unwrap();
        }
        set_mode(path, mode);
    }

    /// Runs a script under the strictest umask, and gives its standard output and error.
    #[track_caller]
    fn run(&self, user: u32, script: &str) -> (String, String) {
        let mut shell = self.sandbox.command("setpriv");
        if self.is_root && user != ROOT {
            shell
                .arg(format!("--reuid={user}"))
                .arg(format!("--regid={user}"));
            shell.arg(format!("--groups={GROUP}"));
        }
        shell.args(["sh", "-ec", &format!("umask 077; {script}")]);
        let result = shell.env("PATH", "/usr/bin:/bin").assert().success();
        let output = result.get_output();
        (text(&output.stdout), text(&output.stderr))
    }

    /// Compiles once for each value, and gives the hits, misses and faults.
    #[track_caller]
    fn compile(&self, user: u32, values: &str) -> [u64; 3] {
        let compiles = format!("for n in {values}; do ./gpumake gcc -c k.c -DVALUE=$n; done");
        let (stats, said) = self.run(
            user,
            &format!("{compiles}; ./gpumake cache stats --zero --json"),
        );
        let stats: Value = serde_json::from_str(&stats).unwrap();
        assert_eq!((said.as_str(), &stats["trouble"]), ("", &Value::Null));
        [
            &stats["calls"]["hit"],
            &stats["calls"]["built"],
            &stats["faults"],
        ]
        .map(|it| it.as_u64().unwrap())
    }
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn all_below(folder: &Path) -> Vec<fs::Metadata> {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).into_iter();
    let found = Vec::from_iter(entries.map(|entry| entry.unwrap().metadata().unwrap()));
    assert!(!found.is_empty());
    found
}

#[test]
fn a_group_shares_a_setgid_folder_whatever_the_umask() {
    let machine = Machine::new();
    let cache = machine.sandbox.cache();
    machine.make_folder(&cache, 0o2775);
    assert_eq!(machine.compile(FIRST, "1"), [0, 1, 0]);
    assert_eq!(machine.compile(SECOND, "1 2"), [1, 1, 0]);
    assert_eq!(machine.compile(ROOT, "2 3"), [1, 1, 0]);
    assert_eq!(machine.compile(FIRST, "2 3"), [2, 0, 0]);
    for found in all_below(&cache) {
        let expected = if found.is_dir() { 0o2770 } else { 0o660 };
        assert_eq!(found.mode() & 0o7777, expected);
    }
    machine.run(SECOND, "./gpumake cache clear");
    assert_eq!(machine.compile(FIRST, "1"), [0, 1, 0]);
}

#[test]
fn the_default_cache_stays_private_in_a_home_that_a_group_may_write() {
    let machine = Machine::new();
    let cache = machine.sandbox.home().join(".cache/gpumake");
    machine.make_folder(&cache, 0o2775);
    machine.run(
        FIRST,
        "unset GPUMAKE_CACHE_DIR; ./gpumake gcc -c k.c -DVALUE=1",
    );
    assert!(all_below(&cache).iter().all(|it| it.mode() & 0o77 == 0));
}

#[test]
fn root_leaves_a_user_s_cache_to_that_user() {
    let machine = Machine::new();
    let cache = machine.sandbox.cache();
    machine.make_folder(&cache, 0o700);
    assert_eq!(machine.compile(ROOT, "1"), [0, 1, 0]);
    assert_eq!(machine.compile(FIRST, "1 2"), [1, 1, 0]);
    assert_eq!(machine.compile(ROOT, "2 3"), [1, 1, 0]);
    let owner = cache.metadata().unwrap().uid();
    assert!(all_below(&cache).iter().all(|it| it.uid() == owner));
    machine.run(FIRST, "./gpumake cache clear");
}

#[test]
fn a_user_who_is_shut_out_is_told_once_and_can_ask_again() {
    let machine = Machine::new();
    let cache = machine.sandbox.cache();
    machine.make_folder(&cache, 0o555);
    let compiles = "for n in 1 2 3 4; do ./gpumake gcc -c k.c -DVALUE=$n -o $n.o & done; wait";
    let (_, said) = machine.run(
        SECOND,
        &format!("./gpumake gcc --version; {compiles}; ls 4.o"),
    );
    assert_eq!(said.matches("warning:").count(), 1, "{said}");
    let (stats, _) = machine.run(SECOND, "./gpumake cache stats");
    let (doctor, _) = machine.run(SECOND, "./gpumake doctor || true");
    for said in [said, stats, doctor] {
        for words in [
            "nothing is reused",
            "Permission denied",
            "GPUMAKE_CACHE_DIR",
        ] {
            assert!(said.contains(words), "{said}");
        }
    }
}
