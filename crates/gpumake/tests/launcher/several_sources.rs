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

#[test]
fn no_source_after_one_that_fails_gets_its_outputs() {
    let sandbox = sandbox();
    sandbox.write("failing.cpp", "int broken = ;\n");
    sandbox.write("c.cpp", "int also_broken = ;\n");
    let call = nvcc(&sandbox, "-c -MD b.cpp failing.cpp a.cu c.cpp");
    let files = [
        "b.o",
        "b.d",
        "failing.o",
        "failing.d",
        "a.o",
        "a.d",
        "c.o",
        "c.d",
    ];
    // The later source is first compiled, and then found in the cache.
    assert_eq!(call.check(&files).calls("built"), 2);
    assert_eq!(call.check(&files).calls("hit"), 2);
    sandbox.write("a.o", "an earlier object");
    assert!(!call.launch().0.status.success());
    assert_eq!(sandbox.read_text("a.o"), "an earlier object");
    assert_eq!(sandbox.temporary().read_dir().unwrap().count(), 0);
}

#[test]
fn a_source_that_passes_through_waits_for_those_before_it() {
    let sandbox = sandbox();
    // An output that is a link is written through, by nvcc itself.
    std::os::unix::fs::symlink("elsewhere.o", sandbox.path("b.o")).unwrap();
    sandbox.write("first.cpp", "int broken = ;\n");
    let call = nvcc(&sandbox, "-c first.cpp b.cpp");
    assert!(!call.launch().0.status.success());
    assert!(!sandbox.path("elsewhere.o").exists());
    sandbox.write("first.cpp", "int mended;\n");
    assert_eq!(call.run().calls("passed_through"), 1);
    assert!(sandbox.path("elsewhere.o").exists());
}

#[test]
fn two_archives_can_be_unpacked_into_one_folder() {
    let sandbox = Sandbox::new();
    for name in ["x", "y"] {
        sandbox.write(format!("{name}/u.cpp"), format!("int {name};"));
        let (source, archive) = (format!("{name}/u.cpp"), format!("{name}.a"));
        let make = ["nvcc", "-lib", &source, "-o", &archive];
        sandbox.gpumake(&make).assert().success();
    }
    let mut merge = sandbox.command("sh");
    merge.args(["-ec", "ar x x.a; ar x y.a; nm -j *.o | sort | xargs"]);
    merge.assert().success().stdout("x y\n");
}
