//! A result is stored only for the files that the compiler saw, and only as the compiler made it.

use crate::harness::{call, eventually};
use crate::support::Sandbox;

/// Runs `change` as the first compile of `source` ends. The next compile must be a new one.
#[track_caller]
fn is_noticed(sandbox: &Sandbox, source: &str, change: &str) {
    sandbox.write("k.c", source);
    let call = call(sandbox, "gcc", "-Iinclude -c k.c");
    call.clone().after("gcc", change).run();
    let call = call.after("gcc", "true");
    call.check(&["k.o"]).assert_built();
    call.run().assert_hit();
}

#[test]
fn an_edit() {
    let sandbox = Sandbox::new();
    sandbox.write("x.h", "int old;\n");
    is_noticed(&sandbox, "#include \"x.h\"\n", "echo 'int new;' > x.h");
}

#[test]
fn a_renamed_folder() {
    for (folder, header) in [("include", "x.h"), ("include/deep/er", "deep/er/x.h")] {
        let sandbox = Sandbox::new();
        sandbox.write(format!("{folder}/x.h"), "int old;\n");
        sandbox.write("prepared/x.h", "int new;\n");
        let change = format!("mv {folder} retired; mv prepared {folder}; touch {folder}/more");
        is_noticed(&sandbox, &format!("#include <{header}>\n"), &change);
    }
}

#[test]
fn a_deleted_header_that_was_only_asked_about() {
    for (header, deleted) in [
        ("x.h", "include/x.h"),
        ("a/b/x.h", "include/a/b/x.h"),
        ("x.h", "include"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(format!("include/{header}"), "");
        let source = format!("#if __has_include(<{header}>)\nint found;\n#endif\n");
        is_noticed(&sandbox, &source, &format!("rm -r {deleted}"));
    }
}

#[test]
fn the_objects_of_a_parallel_build_are_no_change() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "include/deep/part/x.h",
        "#if __has_include(<y.h>)\n#endif\n",
    );
    sandbox.write(
        "k.c",
        "#include <deep/part/x.h>\n#if __has_include(\"y.h\")\n#endif\n",
    );
    let others =
        "touch other.o include/other.o include/deep/other.o include/deep/part/other.o ../other";
    let call = call(&sandbox, "gcc", "-Iinclude -c k.c").after("gcc", others);
    call.run().assert_built();
    call.run().assert_hit();
}

#[test]
fn another_process_that_writes_the_same_output() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value = 1;\n");
    sandbox.write("k.cu", "__device__ int value = 1;\n");
    crate::harness::shorten_prelude(&sandbox);
    let rival = "touch ready; while [ ! -e stop ]; do echo rival > next; mv next out; done";
    for call in [
        call(&sandbox, "gcc", "-c k.c -o out"),
        crate::harness::nvcc(&sandbox, "-ptx k.cu -o out"),
    ] {
        let mut rival = sandbox.process("sh").args(["-c", rival]).spawn().unwrap();
        eventually(|| sandbox.path("ready").exists());
        // Each opening of a file takes a while, in which the rival writes the output.
        call.system_calls("inject=openat:delay_enter=3000");
        sandbox.write("stop", "");
        rival.wait().unwrap();
        call.check(&["out"]).assert_hit();
        for flag in ["ready", "stop"] {
            std::fs::remove_file(sandbox.path(flag)).unwrap();
        }
    }
}
