//! A dependency from git is pinned, fetched once, and used offline.

use crate::projects::*;
use crate::support::Sandbox;

const REPOSITORY: &str = "../remote";
const APP: &str = "executable = [{ name = 'app', sources = ['main.c'], uses = ['lib'] }]";

/// A project, and beside it a repository whose `VALUE` is 1, in the commit that is given.
fn with_repository(keys: &str) -> (Sandbox, String) {
    let sandbox = project("", &[("main.c", PRINT_HEADER)]);
    depend(&sandbox, keys);
    let commit = publish(&sandbox, 1);
    (sandbox, commit)
}

fn depend(sandbox: &Sandbox, keys: &str) {
    sandbox.manifest(&format!(
        "dependencies.lib = {{ git = '{REPOSITORY}', {keys} }}\n{APP}"
    ));
}

fn publish(sandbox: &Sandbox, value: u32) -> String {
    let header = format!("#define VALUE {value}\n");
    sandbox.write(format!("{REPOSITORY}/include/value.h"), header);
    sandbox.commit(REPOSITORY)
}

#[test]
fn a_branch_stays_pinned_until_it_is_updated() {
    let (sandbox, first) = with_repository("branch = 'main'");
    assert_has(
        &sandbox.ok("run").stderr,
        "Fetching lib from ../remote at main",
    );
    assert_has(
        &sandbox.read_text("gpumake.lock"),
        &format!("commit = \"{first}\""),
    );

    let second = publish(&sandbox, 2);
    std::fs::remove_dir_all(sandbox.cache()).unwrap();
    assert_eq!(sandbox.ok("run").stdout, "1");
    assert_has(
        &sandbox.status(2, "fetch --update lob").stderr,
        "no dependency `lob`",
    );
    let moved = format!("Updated lib from {first:.12} to {second:.12}");
    assert_has(&sandbox.ok("fetch --update lib").stderr, &moved);
    assert_has(&sandbox.read_text("gpumake.lock"), &second);
    assert_has(
        &sandbox.command_with("build", "main.c"),
        "-isystemgpumake-out/release/.external/lib/",
    );
    assert_eq!(sandbox.ok("run").stdout, "2");
}

#[test]
fn the_manifests_rev_wins_over_a_lock_file_that_contradicts_it() {
    let (sandbox, first) = with_repository("");
    let second = publish(&sandbox, 2);
    for rev in [&first[..], &first[..8]] {
        depend(&sandbox, &format!("rev = '{rev}'"));
        sandbox.ok("fetch");
        let line = |commit: &str| format!("commit = \"{commit}\"");
        sandbox.replace("gpumake.lock", &line(&first), &line(&second));
        assert_eq!(sandbox.ok("run").stdout, "1");
    }
}

#[test]
fn a_new_repository_without_the_old_commit_is_refused() {
    let (sandbox, first) = with_repository("");
    depend(&sandbox, &format!("rev = '{first}'"));
    assert_eq!(sandbox.ok("run").stdout, "1");
    sandbox.write("../fork/include/value.h", "#define VALUE 2\n");
    sandbox.commit("../fork");
    sandbox.replace("gpumake.toml", REPOSITORY, "../fork");
    assert_has(&sandbox.status(1, "build").stderr, "has no commit");
}

#[test]
fn a_changed_tag_or_commit_is_pinned_anew() {
    let (sandbox, first) = with_repository("tag = 'v1'");
    sandbox.git(REPOSITORY, &["tag", "--annotate", "--message=one", "v1"]);
    publish(&sandbox, 2);
    sandbox.git(REPOSITORY, &["tag", "v2"]);
    let third = publish(&sandbox, 3);
    publish(&sandbox, 4);
    assert_eq!(sandbox.ok("run").stdout, "1");
    assert_has(&sandbox.read_text("gpumake.lock"), &first);
    for (keys, value) in [
        ("tag = 'v2'".to_owned(), "2"),
        (format!("rev = '{}'", &third[..8]), "3"),
        (format!("rev = '{first}'"), "1"),
        (String::new(), "4"),
    ] {
        depend(&sandbox, &keys);
        assert_eq!(sandbox.ok("run").stdout, value, "{keys}");
    }

    depend(
        &sandbox,
        &format!("rev = '{}'", sandbox.git(REPOSITORY, &["rev-parse", "v1"])),
    );
    sandbox.ok("fetch");
    assert_eq!(sandbox.ok("run --offline").stdout, "1");

    depend(&sandbox, "tag = 'v9'");
    assert_has(&sandbox.status(1, "build").stderr, "refs/tags/v9");
    depend(&sandbox, "rev = 'abcdef12'");
    assert_has(
        &sandbox.status(1, "build").stderr,
        "has no commit `abcdef12`",
    );
    sandbox.manifest("");
    sandbox.ok("build");
    assert_lacks(&sandbox.read_text("gpumake.lock"), "lib");
}

#[test]
fn what_is_fetched_serves_offline_and_other_projects() {
    let (sandbox, _) = with_repository("branch = 'main'");
    assert_has(
        &sandbox.status(1, "build --offline").stderr,
        "`lib` has no pin for this source",
    );
    sandbox.ok("fetch");
    assert!(!sandbox.has("gpumake-out"));
    std::fs::remove_dir_all(sandbox.path(REPOSITORY)).unwrap();
    assert_eq!(sandbox.ok("run --offline").stdout, "1");

    sandbox.ok("cache clear");
    sandbox.copy(&sandbox.path(""), "../copy");
    let printed = sandbox.ok("run -C ../copy");
    assert_eq!(printed.stdout, "1");
    assert_lacks(&printed.stderr, "Fetching");
}

#[test]
fn sources_and_submodules_are_built_and_their_warnings_break_nothing() {
    let noisy = "static int unused(int parameter) { return 0; }\n";
    let sandbox = project(
        &format!(
            "dependencies.lib = {{ git = '{REPOSITORY}', include = ['inner'], sources = ['*.c'], defines = ['MORE=2'], uses = ['m'] }}\n\
             profile.release.c-flags = ['-Wall', '-Wextra', '-Werror']\n{APP}"
        ),
        &[
            ("main.c", PRINT_HEADER),
            (
                "../inner/value.h",
                &format!("{noisy}int root(double);\n#define VALUE root(1600)\n"),
            ),
            (
                "../remote/root.c",
                &format!(
                    "#include <math.h>\n{noisy}int root(double x) {{ return sqrt(x) + MORE; }}"
                ),
            ),
            (
                "../home/.gitconfig",
                "[protocol \"file\"]\nallow = always\n[core]\nautocrlf = true\n",
            ),
        ],
    );
    sandbox.commit("../inner");
    sandbox.commit(REPOSITORY);
    sandbox.git(REPOSITORY, &["submodule", "add", "../inner"]);
    sandbox.commit(REPOSITORY);
    // As in a git hook that builds.
    let printed = ends_with(
        0,
        sandbox
            .line("run")
            .env("GIT_DIR", sandbox.path("../inner/.git")),
    );
    assert_eq!(printed.stdout, "42");
    assert_lacks(
        &sandbox.read_text("gpumake-out/release/.external/lib/root.c"),
        "\r",
    );
}

#[test]
fn a_dependency_overrides_the_toolkits_copy_of_a_header() {
    let sandbox = project(
        "dependencies.lib.git = '../remote'\n\
         library = [{ name = 'k', sources = ['k.cu'], uses = ['lib'] }]",
        &[
            ("k.cu", "#include <cuComplex.h>\nstatic_assert(OURS);"),
            ("../remote/include/cuComplex.h", "#define OURS true"),
        ],
    );
    sandbox.commit(REPOSITORY);
    sandbox.ok("build --archs 90");
}

#[test]
fn a_lock_file_is_read_as_editors_save_it_or_refused_unchanged() {
    let (sandbox, first) = with_repository("branch = 'main'");
    sandbox.ok("fetch");
    publish(&sandbox, 2);
    let written = sandbox.read_text("gpumake.lock");
    sandbox.write(
        "gpumake.lock",
        format!("\u{feff}{}", written.replace('\n', "\r\n")),
    );
    assert_eq!(sandbox.ok("run").stdout, "1");
    for (text, message) in [
        (
            written.replace("version = 1", "version = 2"),
            "a newer gpumake",
        ),
        (
            written.replace(&first, "../../elsewhere"),
            "is not a whole hash",
        ),
        (format!("<<<<<<< ours\n{written}"), "cannot read"),
    ] {
        sandbox.write("gpumake.lock", &text);
        assert_has(&sandbox.status(2, "build").stderr, message);
        assert_eq!(sandbox.read_text("gpumake.lock"), text);
    }
}

#[test]
fn another_checkout_reuses_whole_objects() {
    let sandbox = project(
        "dependencies.lib.git = '../remote'\n\
         library = [{ name = 'k', sources = ['k.cu'], uses = ['lib'] }]",
        &[
            (
                "k.cu",
                "#include <a.h>\n#include <b.h>\n__global__ void k() {}",
            ),
            ("../remote/include/a.h", "int copied();"),
            ("../remote/include/b.h", "int copied();"),
        ],
    );
    sandbox.commit(REPOSITORY);
    sandbox.ok("build --archs 90");
    sandbox.copy(&sandbox.path(""), "../copy");
    assert_has(
        &sandbox.ok("build --archs 90 -C ../copy").stderr,
        "compile k.cu (cached)",
    );
}

#[test]
fn an_edit_to_a_fetched_file_stops_every_build_that_has_its_pin() {
    let (sandbox, commit) = with_repository("branch = 'main'");
    assert_eq!(sandbox.ok("run").stdout, "1");
    let header = "gpumake-out/release/.external/lib/include/value.h";
    // The same contents with other stamps, as after a copy of the cache.
    sandbox.output("sed", &["-i", "s/absent//", header]);
    assert_eq!(sandbox.ok("run").stdout, "1");

    sandbox.output("sed", &["-i", "s/1/2/", header]);
    for line in ["build", "fetch --update"] {
        assert_has(
            &sandbox.status(1, line).stderr,
            &format!("{commit} has changed since it was fetched"),
        );
    }
    sandbox.output("rm", &["-rf", &format!("../cache/sources-v1/{commit}")]);
    assert_eq!(sandbox.ok("run").stdout, "1");
}
