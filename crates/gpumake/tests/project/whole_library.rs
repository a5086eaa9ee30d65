//! A small OpenCL library with the shape of a large one is built, tested on PoCL and installed.

use crate::installing::{install_and_move, with_cmake, with_pkg_config};
use crate::projects::*;

const SAMPLE_OUTPUT: &str = "miniblas 1.2.0: 12 24 36\n";

#[test]
fn the_blas_example_passes_its_tests_and_serves_its_users_shared_and_static() {
    let sandbox = example("blas");
    assert_has(&sandbox.ok("test").stderr, "4 passed, 0 failed, 0 skipped");
    assert_has(
        &sandbox.ok("bench").stdout,
        "axpy of 4096 elements of 32 bits",
    );
    assert_eq!(sandbox.ok("task _32_").stdout.lines().count(), 2);
    let exported = sandbox.output(
        "nm",
        &[
            "-D",
            "--defined-only",
            "--format=just-symbols",
            &format!("{LIB}/libminiblas.so"),
        ],
    );
    assert_eq!(exported, "miniblas_axpy\nminiblas_scal\n");

    for (kind, query) in [("shared", "miniblas"), ("static", "--static miniblas")] {
        install_and_move(&sandbox, &format!("--set kind={kind}"));
        assert_eq!(sandbox.has("../moved/lib/libminiblas.a"), kind == "static");
        assert_eq!(
            sandbox.output(sandbox.path("../moved/bin/miniblas_sample"), &[]),
            SAMPLE_OUTPUT
        );
        assert_eq!(
            with_cmake(
                &sandbox,
                "samples/sample.c",
                "miniblas 1.2",
                "miniblas::miniblas"
            ),
            SAMPLE_OUTPUT
        );
        assert_eq!(
            with_pkg_config(&sandbox, "samples/sample.c", query),
            SAMPLE_OUTPUT
        );
        sandbox.output("rm", &["-r", "../moved", "../user"]);
    }
}
