//! Options files have limits; paths have none beyond the compiler's own.

use crate::harness::{KERNEL, call, nvcc, text};
use crate::support::Sandbox;

#[test]
fn runaway_options_files_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    sandbox.write("loop", "-optf ./loop");
    sandbox.write("huge", vec![b' '; 17 << 20]);
    for level in 0..20 {
        sandbox.write(format!("deep{level}"), format!("-optf deep{}", level + 1));
        sandbox.write(
            format!("wide{level}"),
            format!("-optf wide{} ", level + 1).repeat(if level < 12 { 9 } else { 0 }),
        );
    }
    for (file, problem) in [
        ("loop", "includes itself"),
        ("deep0", "limit of 16 levels"),
        ("wide0", "limit of 1000"),
        ("huge", "limit of 16 MiB"),
    ] {
        let (output, _) = nvcc(&sandbox, &format!("-c k.cu -optf {file}")).launch();
        assert_eq!(output.status.code(), Some(2));
        assert!(
            text(&output.stderr).contains(problem),
            "{}",
            text(&output.stderr)
        );
    }
    sandbox.write("loop", "@loop");
    assert!(
        text(&call(&sandbox, "gcc", "-c k.c @loop").launch().0.stderr).contains("includes itself")
    );
}

#[test]
fn odd_paths_work_wherever_nvcc_takes_them() {
    let sandbox = Sandbox::new();
    for (name, is_cached) in [
        ("a b#é", true),
        ("it's", true),
        ("a,b", false),
        ("a$b", false),
        ("a\"b", false),
    ] {
        sandbox.write(format!("{name}/{name}.cu"), KERNEL);
        let [source, object] = ["cu", "o"].map(|kind| format!("{name}/{name}.{kind}"));
        let line = shlex::try_join(["-c", &source, "-o", &object, "-MD", "-MF", "k.d"]).unwrap();
        let call = nvcc(&sandbox, &line);
        if is_cached {
            call.check(&[&object, "k.d"]).assert_built();
            call.run().assert_hit();
        } else {
            let ours = call.launch().0.status;
            let theirs = sandbox
                .process(sandbox.nvcc())
                .args(shlex::split(&line).unwrap())
                .output();
            assert_eq!(ours, theirs.unwrap().status, "{name}");
        }
    }
}
