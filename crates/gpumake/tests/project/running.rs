//! Tests, benchmarks and tasks each get their own outcome.

use serde_json::Value;

use crate::projects::*;
use crate::support::{Sandbox, eventually};

/// A project whose program `sh` hands its arguments to the shell.
fn with_shell(runs: &str) -> Sandbox {
    let source = "#include <unistd.h>\nint main(int n, char** v) { v[0] = \"sh\"; return execv(\"/bin/sh\", v); }";
    project(
        &format!("{runs}\n[[executable]]\nname = 'sh'\nsources = ['sh.c']"),
        &[("sh.c", source)],
    )
}

fn outcomes(printed: &Printed, field: &str) -> Vec<String> {
    let report: Value = serde_json::from_str(&printed.stdout).unwrap();
    let runs = report["runs"].as_array().unwrap().iter();
    runs.map(|run| run[field].as_str().unwrap().to_owned())
        .collect()
}

const ENDINGS: &str = r#"
ROLE = [
    { name = "passes", run = "sh", args = ["-c", "echo quiet"] },
    { name = "crashes", run = "sh", args = ["-c", "kill -SEGV $$$$"] },
    { name = "fails", run = "sh", args = ["-c", "printf '<a & \"b\"> ]]> \\033\\377\\0'; exit 3"] },
    { name = "skips", run = "sh", args = ["-c", "exit 4"], skip-status = 4 },
    { name = "hangs", run = "sh", args = ["-c", "sleep 600 & echo $! > child; wait"], timeout = 1 },
    { name = "last", run = "sh", args = ["-c", "exit 77"] },
]
"#;

#[test]
fn no_ending_stops_the_others() {
    for role in ["test", "bench", "task"] {
        let sandbox = with_shell(&ENDINGS.replace("ROLE", role));
        let printed = sandbox.status(1, &format!("{role} --json"));
        assert_eq!(
            outcomes(&printed, "status"),
            [
                "passed",
                "crashed",
                "failed",
                "skipped",
                "timed_out",
                "skipped"
            ]
        );
        assert_has(&printed.stderr, "1 passed, 3 failed, 2 skipped");
        assert_has(&printed.stderr, "signal 11 (SIGSEGV)");
        assert_lacks(&printed.stderr, "quiet");
        // A killed process still has to be scheduled before it is gone.
        let child = format!("/proc/{}/cmdline", sandbox.read_text("child").trim());
        eventually(|| std::fs::read(&child).unwrap_or_default().is_empty());
    }
}

#[test]
fn the_junit_report_is_xml_whatever_a_test_prints() {
    let sandbox = with_shell(&ENDINGS.replace("ROLE", "test"));
    sandbox.status(
        1,
        "test passes crashes fails skips --junit reports/junit.xml",
    );
    let script = "import xml.etree.ElementTree as xml\n\
                  suite = xml.parse('reports/junit.xml').find('testsuite')\n\
                  print(*(suite.get(key) for key in ['tests', 'failures', 'errors', 'skipped']))\n\
                  for case in suite: print(case.get('name'), *(part.tag for part in case))\n\
                  print(ascii(suite[2][1].text))";
    let expected = "4 1 1 1\npasses system-out\ncrashes error\nfails failure system-out\nskips skipped\n\
                    '<a & \"b\"> ]]> \\\\u{1b}\\ufffd\\\\u{0}'\n";
    assert_eq!(sandbox.output("python3", &["-c", script]), expected);
    // The schemas allow no other attribute on the root.
    let script = "import xml.etree.ElementTree as xml\n\
                  print(*xml.parse('reports/junit.xml').getroot().attrib)";
    let attributes = sandbox.output("python3", &["-c", script]);
    assert_eq!(attributes, "name tests failures errors time\n");

    sandbox.write("sh.c", "broken");
    sandbox.output("ln", &["-s", "reports/junit.xml", "link.xml"]);
    sandbox.status(1, "test --junit link.xml");
    assert_eq!(sandbox.read_text("link.xml"), "");
    sandbox.status(1, "test --junit reports/junit.xml");
    assert!(!sandbox.has("reports/junit.xml"));
}

#[test]
fn filters_choose_by_whole_name_part_or_glob() {
    let sandbox = with_shell(
        "task = [{ name = 't_${r}_${p}', for-each = { r = ['a', 'b'], p = [32, 3232] }, run = 'sh' }]",
    );
    let chosen = |filters| {
        sandbox
            .ok(&format!("task --list {filters}"))
            .stdout
            .replace('\n', " ")
    };
    assert_eq!(chosen("t_a_32"), "t_a_32 ");
    assert_eq!(chosen("_b_"), "t_b_32 t_b_3232 ");
    assert_eq!(chosen("*_32 t_b_3232"), "t_a_32 t_b_32 t_b_3232 ");
    assert_has(
        &sandbox.status(2, "task nothing").stderr,
        "no task matches `nothing`",
    );
    assert!(!sandbox.has("gpumake-out"));
}

#[test]
fn variables_are_read_when_a_test_runs_and_rebuild_nothing() {
    let sandbox = with_shell(
        r#"
        [[test]]
        name = "shows"
        run = "sh"
        args = ["-c", 'echo "$$OWN $${PWD##*/} $$*"', "sh", 32, "${env.PLATFORM:-0}"]
        env = { OWN = "own" }
        working-directory = "data"
        when = [{ if = "env.DEVICE != ''", args = ["-device", "${env.DEVICE}"] }]

        [[task]]
        name = "needs"
        run = "sh"
        args = ["${env.DEVICE}"]
        "#,
    );
    sandbox.write("data/file", "");
    assert_eq!(
        outcomes(&sandbox.ok("test --json"), "output"),
        ["own data 32 0\n"]
    );
    let chosen = ends_with(
        0,
        sandbox
            .line("test --json -- more")
            .env("DEVICE", "1")
            .env("PLATFORM", "2"),
    );
    assert_eq!(
        outcomes(&chosen, "output"),
        ["own data 32 2 -device 1 more\n"]
    );
    assert_has(&chosen.stderr, "Up to date");
    assert_has(&sandbox.status(2, "task").stderr, "`DEVICE` is not set");
}

#[test]
fn tests_run_together_and_tasks_alone_every_time() {
    let sandbox = with_shell(
        r#"
        lists.n = [1, 2]
        test = [{ name = "meets${n}", for-each = { n = "n" }, run = "sh", timeout = 60, args = ["-c", "touch ${n}; until test -e 1 -a -e 2; do sleep 0.01; done"] }]
        task = [{ name = "alone${n}", for-each = { n = "n" }, run = "sh", args = ["-c", "echo start; sleep 0.1; echo end"] }]
        "#,
    );
    sandbox.ok("test -j 2");
    for _ in 0..2 {
        assert_eq!(sandbox.ok("task -j 2").stdout, "start\nend\nstart\nend\n");
    }
}

#[test]
fn a_test_that_claims_a_gpu_is_skipped_without_one() {
    let sandbox =
        with_shell("test = [{ name = 'claims', run = 'sh', args = ['-c', 'exit 1'], gpu = true }]");
    let printed = ends_with(0, sandbox.line("test").env("CUDA_VISIBLE_DEVICES", "-1"));
    assert_has(&printed.stderr, "SKIP claims");
    assert_has(&printed.stderr, "it needs a GPU");
}

#[test]
fn an_interrupt_ends_the_running_tests() {
    let sandbox = with_shell(
        "test = [{ name = 'waits', run = 'sh', args = ['-c', 'echo $$$$ > child; kill -TERM $$PPID; exec sleep 600'] }]",
    );
    sandbox.line("test").assert().failure();
    let process = format!("/proc/{}/cmdline", sandbox.read_text("child").trim());
    let has_ended = |_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        std::fs::read(&process).unwrap_or_default().is_empty()
    };
    assert!((0..500).any(has_ended));
}

#[test]
fn programs_load_the_build_s_library_before_an_installed_copy() {
    let manifest = r#"
        library = [{ name = "value", kind = "shared", sources = ["value.c"] }]
        executable = [{ name = "app", sources = ["main.c"], uses = ["value"] }]
        generate = [{ name = "note", command = ["app", "${out}/note.txt"], outputs = ["note.txt"] }]
        test = [{ name = "check", run = "app" }]
    "#;
    let main = "#include <stdio.h>\nint value(void);\nint main(int count, char** words) {\n\
                fprintf(count > 1 ? fopen(words[1], \"w\") : stdout, \"%d\", value()); return value() != 2; }";
    let value = "__attribute__((visibility(\"default\"))) int value(void) { return 1; }";
    let sandbox = project(manifest, &[("main.c", main), ("value.c", value)]);
    sandbox.ok("install --prefix old");
    sandbox.replace("value.c", "return 1", "return 2");
    for line in ["test", "run app", "build note"] {
        let mut gpumake = sandbox.line(line);
        ends_with(0, gpumake.env("LD_LIBRARY_PATH", sandbox.path("old/lib")));
    }
    assert_eq!(
        sandbox.read_text("gpumake-out/release/generated/note/note.txt"),
        "2"
    );
    let mut alone = sandbox.command(sandbox.path(format!("{BIN}/app")));
    ends_with(1, alone.env("LD_LIBRARY_PATH", sandbox.path("old/lib")));
}
