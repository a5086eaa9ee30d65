//! An attempt at the cut-off costs nothing when a kernel has changed, and reports tell the truth of it.

use serde_json::Value;

use crate::harness::{Call, KERNEL, nvcc, text};
use crate::support::{Cuda, Sandbox};

/// Has each full run of cicc end with this command, as if its optimiser were slow.
fn with_slow_optimiser<'a>(call: &Call<'a>, command: &str) -> Call<'a> {
    let script =
        format!(r#"case "$*" in *syntax-only* | *Ofast-compile*) ;; *) {command} ;; esac"#);
    call.clone().after("cicc", &script)
}

/// A kernel, host code, and enough further kernels to fill some of cicc's buffers.
fn source(factor: u8, host: u8) -> String {
    let others = (0..150).map(|number| KERNEL.replace("scale", &format!("other_{number}")));
    let edited = KERNEL.replace('2', &factor.to_string());
    format!(
        "{edited}int host() {{ return {host}; }}\n{}",
        String::from_iter(others)
    )
}

/// Why the optimiser ran in the last call.
fn reasons(sandbox: &Sandbox) -> String {
    let explained = sandbox.gpumake(&["explain"]).output().unwrap();
    let printed = text(&explained.stdout);
    String::from_iter(
        printed
            .lines()
            .filter_map(|line| line.strip_prefix("    why cicc ran: ")),
    )
}

fn a_slow_optimiser_is_stopped_only_if_no_kernel_has_changed(cuda: Cuda) {
    let sandbox = Sandbox::with(cuda);
    let call = nvcc(&sandbox, "-c k.cu -arch=sm_90");
    sandbox.write("k.cu", source(2, 1));
    with_slow_optimiser(&call, "sleep 15").run();

    sandbox.write("k.cu", source(2, 2));
    let counts = with_slow_optimiser(&call, "sleep 600").run();
    assert_eq!(
        (counts.device_runs(), counts.stage("cicc", "cut_off")),
        ((0, 0), 1)
    );
    let ours = sandbox.read("k.o");
    call.plain();
    assert!(ours == sandbox.read("k.o"));
    let summary = &sandbox.json(&["explain", "--json"])["summary"];
    assert!(summary["attempts_seconds"].as_f64().unwrap() > 0.0);

    // After a cut-off, the front end may go first. After an edit to a kernel, it does not.
    // The hint at the end needs an optimiser that is far slower than a busy machine's front end.
    for (factor, most_attempts, optimiser) in [(3, 1, "sleep 8"), (4, 0, "sleep 20")] {
        sandbox.write("k.cu", source(factor, 2));
        let counts = with_slow_optimiser(&call, optimiser).run();
        assert_eq!(
            (counts.device_runs(), counts.ran("fingerprint")),
            ((1, 1), 0)
        );
        assert!(counts.ran("front end") <= most_attempts);
    }
    assert_eq!(
        reasons(&sandbox)
            .split_once("with GPUMAKE_INCREMENTAL=1")
            .unzip()
            .0,
        Some("the device code changed: `scale(float*)`")
    );
}

on_toolkits!(a_slow_optimiser_is_stopped_only_if_no_kernel_has_changed, quick: [V13_0], full: [V13_1, V13_2, V13_3, V13_4, V13_5]);

#[test]
fn a_proof_that_cannot_repay_itself_is_not_made() {
    let sandbox = Sandbox::new();
    let slow_front_end = r#"case "$*" in *.ii*) sleep 2 ;; esac"#;
    let call = nvcc(&sandbox, "-ptx k.cu")
        .after("cicc", "")
        .env("BEFORE", slow_front_end);
    for host in [1, 2] {
        sandbox.write("k.cu", format!("{KERNEL}int host() {{ return {host}; }}\n"));
        let counts = call.run();
        let attempts = counts.ran("front end") + counts.ran("fingerprint");
        assert_eq!((counts.ran("cicc"), attempts), (1, 0));
    }
    assert!(reasons(&sandbox).contains("takes longer than optimising"));
}

#[test]
fn explain_names_what_kept_the_optimiser_running() {
    let sandbox = Sandbox::new();
    let call = nvcc(&sandbox, "-ptx k.cu").env("GPUMAKE_CUTOFF", "always");
    for (fields, attribute, reason) in [
        ("int a, b;", "", "no earlier device code"),
        ("int b, a;", "", "the device code changed: `Pair`"),
        ("int b, a;", "__maxnreg__(32)", "IR changed"),
    ] {
        let kernel = format!("{attribute} __global__ void k(Pair* x) {{ x->a = 1; }}");
        sandbox.write("k.cu", format!("struct Pair {{ {fields} }};\n{kernel}\n"));
        call.run();
        assert!(reasons(&sandbox).contains(reason), "{}", reasons(&sandbox));
    }
}

#[test]
fn a_failed_attempt_counts_as_time_lost() {
    let sandbox = Sandbox::new();
    let call = nvcc(&sandbox, "-ptx k.cu").env("GPUMAKE_CUTOFF", "always");
    sandbox.write("k.cu", KERNEL);
    call.run();
    sandbox.write("k.cu", KERNEL.replace('2', "3"));
    let slow_attempt = r#"case "$*" in *syntax-only*) sleep 1 ;; esac"#;
    let call = call.after("cicc", slow_attempt);
    call.run();
    sandbox.write("k.cu", KERNEL.replace('2', "4"));
    let seconds = |value: &Value| value.as_f64().unwrap();
    assert!(seconds(&call.run().0["saved_seconds"]) < 0.0);
    let summary = &sandbox.json(&["explain", "--json"])["summary"];
    assert!(seconds(&summary["lost_seconds"]) > 0.0 && seconds(&summary["saved_seconds"]) == 0.0);
}
