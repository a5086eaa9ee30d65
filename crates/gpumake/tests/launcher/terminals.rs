//! gcc's and clang's messages have colours where they would have them without gpumake.

use crate::harness::{Counts, call, text};
use crate::support::{Sandbox, gpumake};

#[test]
fn one_result_serves_a_terminal_and_a_pipe() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.c",
        "int f(void) { int unused; return 0; }\n#warning \"\x1b[1m\"\n",
    );
    let on_terminal = |line: &str| {
        let mut script = sandbox.process("script");
        script
            .args(["-qec", line, "/dev/null"])
            .envs([("TERM", "xterm"), ("GCC_URLS", "no")]);
        text(&script.output().unwrap().stdout)
    };
    for compiler in ["gcc", "clang"] {
        let piped =
            |flag| call(&sandbox, compiler, &format!("-Wall -c a.c {flag}")).env("GCC_URLS", "no");
        piped("").check(&["a.o"]).assert_built();
        piped("-fdiagnostics-color=always")
            .check(&["a.o"])
            .assert_hit();
        for (flag, has_colours) in [("", true), ("-fdiagnostics-color=never", false)] {
            let line = format!("{compiler} -Wall -c a.c {flag}");
            let ours = on_terminal(&format!("{} {line}", gpumake().display()));
            assert_eq!(ours, on_terminal(&line));
            assert_eq!(ours.contains("35m"), has_colours, "{ours}");
            Counts::take(&sandbox).assert_hit();
        }
    }
}
