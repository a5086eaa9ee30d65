//! A call of nvcc with several sources, or that also links, has each of its compiles cached.

use crate::harness::{KERNEL, nvcc, text};
use crate::support::Sandbox;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.cu",
        format!("{KERNEL}int f();\nint main() {{ return f(); }}\n"),
    );
    sandbox.write("b.cpp", "int f() { return 3; }\n");
    sandbox.write(
        "other/a.cu",
        "static __global__ void private_kernel() {}\nstatic auto kept = private_kernel;\n",
    );
    sandbox
}

#[test]
fn a_program_is_linked_from_cached_objects() {
    for flags in ["", "-x cu -rdc=true"] {
        let sandbox = sandbox();
        let libraries = sandbox.nvcc().with_file_name("../lib");
        let line = format!(
            "a.cu b.cpp other/a.cu -w -L{} -o program {flags}",
            libraries.display()
        );
        let status = || {
            sandbox
                .process(sandbox.path("program"))
                .status()
                .unwrap()
                .code()
        };
        assert_eq!(nvcc(&sandbox, &line).run().calls("built"), 3);
        assert_eq!(status(), Some(3));
        sandbox.write("b.cpp", "int f() { return 4; }\n");
        let counts = nvcc(&sandbox, &line).run();
        assert_eq!((counts.calls("hit"), status()), (2, Some(4)), "{flags}");
        assert_eq!(sandbox.temporary().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn each_source_gets_its_own_outputs() {
    let sandbox = sandbox();
    let call = nvcc(&sandbox, "-c a.cu b.cpp -MD");
    assert_eq!(call.check(&["a.o", "a.d", "b.o", "b.d"]).calls("built"), 2);
    assert_eq!(call.check(&["a.o", "a.d", "b.o", "b.d"]).calls("hit"), 2);
}

#[test]
fn sources_that_would_write_one_output_are_left_to_nvcc() {
    let counts = nvcc(&sandbox(), "-ptx -w a.cu other/a.cu").check(&["a.ptx"]);
    counts.assert_passed_through("several sources in one call");
}

#[test]
fn nvccs_warnings_come_once_and_the_first_error_ends_the_call() {
    let sandbox = sandbox();
    sandbox.write("b.cpp", "#error first\n");
    sandbox.write("other/a.cu", "#error second\n");
    let call = nvcc(&sandbox, "-O1 -O2 a.cu b.cpp other/a.cu -o program");
    call.check(&["program"]);
    assert!(text(&call.plain().stderr).starts_with("nvcc warning"));
}
