//! Objects that take another build's module id still link as nvcc's own would.

use gpumake_toolchain::binary;

use crate::harness::{nvcc, text};
use crate::support::{Cuda, Sandbox};

const PRIVATE: &str = "namespace { __global__ void k() {} }\n";

fn libraries(sandbox: &Sandbox) -> String {
    format!("-L{}", sandbox.nvcc().with_file_name("../lib").display())
}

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
        call.run();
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
fn two_generations_of_an_object_never_share_an_id() {
    let source = "#include \"config.h\"\n\
        namespace { template <class T> __global__ void k(T* x) { *x = ON_THE_DEVICE; } }\n\
        static int used = (k<<<1, 1>>>(&used), ON_THE_HOST);\n";
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", source);
    let generations = [(1, 1), (2, 1), (2, 2)].map(|(host, device)| {
        let config = format!(
            "#define ON_THE_HOST {host}\n#ifdef __CUDA_ARCH__\n#define ON_THE_DEVICE {device}\n\
             #else\n#define ON_THE_DEVICE 0\n#endif\n"
        );
        sandbox.write("config.h", config);
        nvcc(&sandbox, "-c k.cu").run();
        let symbols = text(
            &sandbox
                .process("nm")
                .args(["-j", "k.o"])
                .output()
                .unwrap()
                .stdout,
        );
        symbols
            .lines()
            .find(|name| name.contains("_GLOBAL__N_"))
            .unwrap()
            .to_owned()
    });
    assert_eq!(std::collections::BTreeSet::from(generations).len(), 3);
    sandbox.write("k.cu", format!("// A comment.\n{source}"));
    assert_eq!(nvcc(&sandbox, "-c k.cu").run().device_runs(), (0, 0));
}

#[test]
fn generations_that_differ_only_in_a_line_that_they_ask_for_keep_their_own() {
    let sandbox = Sandbox::new();
    let source = "extern \"C\" int printf(const char*, ...);\n\
        namespace { struct T { int line(int n = __builtin_LINE()) { return n; } int own() { return line(); } }; }\n\
        static int printed = printf(\"%d \", T().own());\n";
    sandbox.write("main.cpp", "int main() {}");
    let [ours, theirs] = [true, false].map(|is_launched| {
        for (object, above) in [("1.o", ""), ("2.o", "\n\n\n")] {
            sandbox.write("k.cu", format!("{above}{source}"));
            let call = nvcc(&sandbox, "-c k.cu");
            let output = if is_launched {
                call.launch().0
            } else {
                call.plain()
            };
            assert!(output.status.success());
            sandbox.write(object, sandbox.read("k.o"));
        }
        let line = format!("main.cpp 1.o 2.o -o main {}", libraries(&sandbox));
        assert!(nvcc(&sandbox, &line).plain().status.success());
        text(
            &sandbox
                .process(sandbox.path("main"))
                .output()
                .unwrap()
                .stdout,
        )
    });
    assert_eq!(ours, theirs);
}

#[test]
fn a_host_edit_keeps_the_device_code_of_a_file_with_no_external_symbol() {
    let sandbox = Sandbox::new();
    let call = nvcc(&sandbox, "-c k.cu").env("GPUMAKE_CUTOFF", "always");
    let runs = [1, 2].map(|value| {
        sandbox.write(
            "k.cu",
            format!("{PRIVATE}static int used = (k<<<1, 1>>>(), {value});\n"),
        );
        let runs = call.run().device_runs();
        sandbox.write(format!("{value}.o"), sandbox.read("k.o"));
        runs
    });
    assert_eq!(runs, [(1, 1), (0, 0)]);
    assert_link(&sandbox, &["1.o", "2.o"]);
}

fn an_object_that_took_an_id_has_the_host_symbols_of_nvccs(cuda: Cuda) {
    let source = format!("{PRIVATE}void launch_the_kernel() {{ k<<<1, 1>>>(); }}\n");
    let sandbox = Sandbox::with(cuda);
    let symbols = || {
        let mut list = sandbox.process("nm");
        text(&list.args(["-j", "b/k.o"]).output().unwrap().stdout)
    };
    let [first, second] = ["a", "b"].map(|folder| {
        sandbox.write(format!("{folder}/k.cu"), &source);
        nvcc(&sandbox, "-c k.cu").within(folder)
    });
    first.run();
    assert_eq!(second.run().device_runs(), (0, 0));
    let ours = symbols();
    second.plain();
    assert!(ours.contains("_GLOBAL__N_"));
    assert_eq!(ours, symbols());
}

on_toolkits!(an_object_that_took_an_id_has_the_host_symbols_of_nvccs);

#[test]
fn two_files_of_one_name_keep_their_private_functions_and_types_apart() {
    let source = "#include <typeinfo>\n\
        __constant__ int first[2] = {1, 2};\n\
        namespace { __global__ void k() {} struct Own { char name() { return '@'; } }; }\n\
        char name_@(bool launch) { if (launch) k<<<1, 1>>>(); return Own().name(); }\n\
        const std::type_info& type_@() { return typeid(Own); }\n";
    let main = "#include <typeinfo>\n\
        char name_a(bool), name_b(bool);\n\
        const std::type_info &type_a(), &type_b();\n\
        int main() { return name_a(0) != 'a' || name_b(0) != 'b' || type_a() == type_b(); }\n";
    for host in ["g++", "clang++"] {
        let sandbox = Sandbox::new();
        let runs = ["a", "b"].map(|name| {
            sandbox.write(format!("{name}/k.cu"), source.replace('@', name));
            let line = format!("-ccbin {host} -c {name}/k.cu -o {name}.o");
            nvcc(&sandbox, &line)
                .env("GPUMAKE_CUTOFF", "always")
                .run()
                .device_runs()
        });
        assert_eq!(runs, [(1, 1), (0, 0)], "{host}");
        sandbox.write("main.cpp", main);
        let line = format!("main.cpp a.o b.o -o main {}", libraries(&sandbox));
        assert!(nvcc(&sandbox, &line).plain().status.success(), "{host}");
        sandbox.command(sandbox.path("main")).assert().success();
    }
}

#[test]
fn the_host_optimiser_sees_the_type_names_that_the_program_has() {
    let source = "#include <cstdio>\n#include <cstring>\n#include <typeinfo>\n\
        namespace { __global__ void k() {} struct Own {}; }\n\
        void launch() { k<<<1, 1>>>(); }\n\
        int main() { char copy[33] = {}; memcpy(copy, typeid(Own).name(), 32); puts(copy); }\n";
    for host in ["g++", "clang++"] {
        let sandbox = Sandbox::new();
        let printed = || {
            let line = format!("b/k.o -o main {}", libraries(&sandbox));
            assert!(nvcc(&sandbox, &line).plain().status.success());
            text(
                &sandbox
                    .process(sandbox.path("main"))
                    .output()
                    .unwrap()
                    .stdout,
            )
        };
        let [first, second] = ["a", "b"].map(|folder| {
            sandbox.write(format!("{folder}/k.cu"), source);
            nvcc(&sandbox, &format!("-ccbin {host} -O2 -c k.cu")).within(folder)
        });
        first.run();
        assert_eq!(second.run().device_runs(), (0, 0), "{host}");
        let ours = printed();
        second.plain();
        assert!(ours.contains("_GLOBAL__N_"));
        assert_eq!(ours, printed(), "{host}");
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
        let line = format!("-dlink {link} k.o -o linked.o {}", libraries(&sandbox));
        assert!(nvcc(&sandbox, &line).plain().status.success());
        let images = binary::images(&sandbox.path("linked.o")).unwrap();
        let cubin = images.iter().find_map(|image| image.cubin().ok()).unwrap();
        assert_eq!(cubin.kernels.len(), 1, "{compile}");
    }
}
