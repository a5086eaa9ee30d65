//! Objects that take another build's module id still link as nvcc's own would.

use gpumake_toolchain::binary;

use crate::harness::nvcc;
use crate::support::{Cuda, Sandbox};

const PRIVATE: &str = "namespace { __global__ void k() {} }\n";

#[track_caller]
fn assert_link(sandbox: &Sandbox, objects: &[&str]) {
    let mut link = sandbox.command("ld");
    link.arg("-r").args(objects).assert().success();
}

#[test]
fn objects_with_no_external_symbol_never_share_an_id() {
    let sandbox = Sandbox::new();
    let source = format!("{PRIVATE}static int used = (k<<<1, 1>>>(), 0);\n");
    sandbox.write("a/k.cu", &source);
    sandbox.write("b/k.cu", &source);
    for (folder, line) in [
        ("a", "-c"),
        ("a", "-c -o twin.o"),
        ("b", "-c"),
        ("b", "-dc -o twin.o"),
    ] {
        let call = nvcc(&sandbox, &format!("k.cu {line}")).within(folder);
        call.run().assert_built();
        call.run().assert_hit();
    }
    assert_link(&sandbox, &["a/k.o", "a/twin.o", "b/k.o", "b/twin.o"]);
}

#[test]
fn variants_that_are_built_under_one_name_never_share_an_id() {
    let sandbox = Sandbox::new();
    let source = format!("{PRIVATE}static int used = (k<<<1, 1>>>(), 0);\n");
    sandbox.write("k.cu", source);
    for arch in ["80", "90"] {
        nvcc(&sandbox, &format!("-c k.cu -arch=sm_{arch}")).run();
        sandbox.write(format!("{arch}.o"), sandbox.read("k.o"));
    }
    assert_link(&sandbox, &["80.o", "90.o"]);
}

#[test]
fn files_of_one_name_share_no_id_unless_its_symbol_keeps_them_apart() {
    let strong = "extern \"C\" void first() {}";
    let weak = "#pragma weak first\nextern \"C\" void first() {}";
    let private = "__constant__ int table[2] = {1, 2};";
    for (firsts, passed_through) in [
        ([private, private], 0),
        ([weak, weak], 0),
        ([weak, strong], 0),
        ([strong, weak], 1),
    ] {
        let sandbox = Sandbox::new();
        let mut counted = 0;
        for (folder, first) in ["a", "b"].into_iter().zip(firsts) {
            let launch = format!("void launch_{folder}() {{ k<<<1, 1>>>(); }}");
            sandbox.write(
                format!("{folder}/k.cu"),
                format!("{first}\n{PRIVATE}{launch}\n"),
            );
            let counts = nvcc(&sandbox, &format!("-c {folder}/k.cu -o {folder}.o")).run();
            counted += counts.0["passed_through"]["module id of another file"]
                .as_u64()
                .unwrap_or(0);
        }
        assert_eq!(counted, passed_through, "{firsts:?}");
        assert_link(&sandbox, &["a.o", "b.o"]);
    }
}

#[test]
fn a_hashed_symbol_lets_another_folder_take_the_id() {
    for cuda in [Cuda::V13_0, Cuda::V13_4] {
        let sandbox = Sandbox::with(cuda);
        let source = format!("{PRIVATE}void launch_the_kernel() {{ k<<<1, 1>>>(); }}\n");
        let runs = ["a", "b"].map(|folder| {
            sandbox.write(format!("{folder}/k.cu"), &source);
            let counts = nvcc(&sandbox, "-c k.cu").within(folder).run();
            counts.assert_built();
            counts.device_runs()
        });
        assert_eq!(runs, [(1, 1), (0, 0)], "{cuda:?}");
    }
}

#[test]
fn a_device_link_keeps_the_kernels_of_an_object_that_took_an_id() {
    let source = "static __global__ void k(int* x) { *x = 1; }\n\
                  static void helper(int* x) { k<<<1, 1>>>(x); }\n\
                  void launch(int* x) { helper(x); }\n";
    for (compile, link) in [("-dc", ""), ("-c -ewp", "-ewp")] {
        let sandbox = Sandbox::new();
        for above in ["", "// A comment.\n"] {
            sandbox.write("k.cu", format!("{above}{source}"));
            nvcc(&sandbox, &format!("{compile} k.cu")).run();
        }
        let libraries = sandbox.nvcc().with_file_name("../lib");
        let line = format!("-dlink {link} k.o -o linked.o -L{}", libraries.display());
        assert!(nvcc(&sandbox, &line).plain().status.success());
        let images = binary::images(&sandbox.path("linked.o")).unwrap();
        let cubin = images.iter().find_map(|image| image.cubin().ok()).unwrap();
        assert_eq!(cubin.kernels.len(), 1, "{compile}");
    }
}
