//! Hits where users expect them: another folder, another branch, one more architecture.

use gpumake_toolchain::binary;

use crate::harness::{KERNEL, TWO_ARCHS, nvcc, text};
use crate::support::{Cuda, Sandbox};

/// Builds `source` in one folder and then, by absolute path as CMake does, in another.
fn second_checkout(sandbox: &Sandbox, source: &str, flags: &str) -> (u64, u64) {
    let mut runs = (0, 0);
    for folder in ["first", "second copy"] {
        sandbox.write(format!("{folder}/k.cu"), source);
        let path = sandbox.path(folder).join("k.cu");
        let call = nvcc(sandbox, &format!("'{}' {flags}", path.display())).within(folder);
        // A path in the host code takes a proof, which would not pay for so small a file.
        let policy = if source.contains("__FILE__") {
            "always"
        } else {
            "auto"
        };
        runs = call.env("GPUMAKE_CUTOFF", policy).run().device_runs();
    }
    runs
}

fn another_folder_runs_neither_the_optimiser_nor_ptxas(cuda: Cuda) {
    let sandbox = Sandbox::with(cuda);
    let host = if cuda == Cuda::V12_6 {
        ""
    } else {
        "const char* place = __FILE__;\n"
    };
    assert_eq!(
        second_checkout(&sandbox, &format!("{KERNEL}{host}"), "-c"),
        (0, 0)
    );
    let ours = sandbox.read("second copy/k.o");
    nvcc(
        &sandbox,
        &format!("-c '{}'", sandbox.path("second copy/k.cu").display()),
    )
    .plain();
    assert!(ours == sandbox.read("k.o"));
}

on_toolkits!(another_folder_runs_neither_the_optimiser_nor_ptxas);

#[test]
fn another_folder_reuses_the_host_code_unless_it_hides_one_of_its_headers() {
    let sandbox = Sandbox::new();
    let hiding = "#include_next <fatbinary_section.h>\nint added_by_the_header = 1;\n";
    sandbox.write("hiding/include/fatbinary_section.h", hiding);
    let host_runs = |folder: &str, verify| {
        sandbox.write(format!("{folder}/k.cu"), KERNEL);
        sandbox.write(format!("{folder}/include/unrelated.h"), folder);
        let root = sandbox.path(folder).display().to_string();
        let line =
            format!("-c {root}/k.cu -I{root}/include -Xcompiler=-fmacro-prefix-map={root}=.");
        let call = nvcc(&sandbox, &line)
            .within(folder)
            .env("GPUMAKE_VERIFY", verify);
        call.check(&["k.o"]).ran("host")
    };
    assert_eq!(host_runs("first", "0"), 1);
    assert_eq!(host_runs("second", "0"), 0);
    assert_eq!(host_runs("hiding", "0"), 1);
    assert_eq!(host_runs("verified", "1"), 1);
    // What the second checkout took must still notice a header that appears there.
    sandbox.write(
        "second/include/fatbinary_section.h",
        hiding.replace('1', "2"),
    );
    assert_eq!(host_runs("second", "0"), 1);
}

#[test]
fn private_kernels_are_reused_under_the_name_that_the_host_registers() {
    let sandbox = Sandbox::new();
    let source = "namespace { __global__ void k() {} }\nvoid launch() { k<<<1, 1>>>(); }\n";
    assert_eq!(second_checkout(&sandbox, source, "-c -arch=sm_90"), (0, 0));
    // The host must register the very name that the reused code has.
    let images = binary::images(&sandbox.path("second copy/k.o")).unwrap();
    let cubin = images.iter().find_map(|image| image.cubin().ok()).unwrap();
    let mut strings = sandbox.process("readelf");
    let strings = strings
        .args(["-p", ".rodata", "second copy/k.o"])
        .output()
        .unwrap();
    assert!(text(&strings.stdout).contains(&cubin.kernels[0].symbol));
}

#[test]
fn another_folder_parses_each_pass_once_wherever_the_id_appears() {
    let in_c_view = "static __device__ int next(int a) { return a + 1; }\n\
                     __global__ void k(int* x) { *x = next(*x); }\n";
    let in_code = "namespace { template <class T> __global__ void k(T) {} struct S {}; }\n\
                   void launch() { k<<<1, 1>>>(S()); }\n";
    for source in [KERNEL, in_c_view, in_code] {
        let sandbox = Sandbox::new();
        let call = |folder: &str| {
            sandbox.write(format!("{folder}/k.cu"), format!("// {folder}\n{source}"));
            nvcc(&sandbox, &format!("-c k.cu {TWO_ARCHS}")).within(folder)
        };
        call("first").run();
        let counts = call("second").run();
        assert_eq!(counts.device_runs(), (0, 0), "{source}");
        assert_eq!((counts.ran("cudafe++"), counts.ran("front end")), (1, 2));
        // This runs each stage in full, and compares its outputs with those just stored.
        call("second").env("GPUMAKE_VERIFY", "1").run();
    }
}

#[test]
fn code_that_holds_its_path_gets_its_own() {
    for (source, flags) in [
        (KERNEL, "-ptx -lineinfo"),
        ("__device__ char place[] = __FILE__;\n", "-ptx"),
        (
            "__global__ void k(const char** x) { *x = __builtin_FILE(); }\n",
            "-ptx",
        ),
    ] {
        let sandbox = Sandbox::new();
        assert_eq!(second_checkout(&sandbox, source, flags).0, 1);
        assert_ne!(
            sandbox.read_text("first/k.ptx"),
            sandbox.read_text("second copy/k.ptx")
        );
    }
}

#[test]
fn a_relative_source_with_line_information_names_its_own_folder() {
    let sandbox = Sandbox::new();
    for folder in ["first", "second"] {
        sandbox.write(format!("{folder}/k.cu"), KERNEL);
        nvcc(&sandbox, "-ptx -lineinfo k.cu")
            .within(folder)
            .check(&["k.ptx"])
            .assert_built();
    }
}

#[test]
fn switching_a_branch_and_back_is_a_full_hit() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cu",
        "#include \"x.h\"\n__global__ void k(int* x) { *x = VALUE; }\n",
    );
    let call = nvcc(&sandbox, "-ptx k.cu");
    for (value, hits) in [(1, 0), (2, 0), (1, 1), (2, 1)] {
        sandbox.write("x.h", format!("#define VALUE {value}\n"));
        assert_eq!(call.check(&["k.ptx"]).calls("hit"), hits);
    }
}

#[test]
fn one_more_architecture_optimises_only_that_one() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    nvcc(&sandbox, "-c k.cu -gencode arch=compute_80,code=sm_80").run();
    let counts = nvcc(&sandbox, &format!("-c k.cu {TWO_ARCHS}")).check(&["k.o"]);
    assert_eq!(counts.device_runs(), (1, 1));
}

#[test]
fn a_prefix_map_reaches_host_code_that_asks_for_its_file() {
    let sandbox = Sandbox::new();
    let asks = "const char* file(const char* name = __builtin_FILE()) { return name; }\n\
                const char* own() { return file(); }\n";
    sandbox.write("k.cu", format!("{}{asks}", crate::harness::KERNEL));
    for mapped in ["first", "second"] {
        let line = format!("-c k.cu -Xcompiler -fmacro-prefix-map=k={mapped}");
        nvcc(&sandbox, &line).check(&["k.o"]).assert_built();
    }
}
