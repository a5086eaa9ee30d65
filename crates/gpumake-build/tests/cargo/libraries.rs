//! A static library links into a Rust program, and the program starts.

use gpumake_toolchain::binary;

use crate::package::{CONDA, Package, WHEELS, assert_mentions, succeeds};

const MAIN: &str =
    r#"unsafe extern "C" { safe fn answer() -> i32; } fn main() { print!("{}", answer()) }"#;

fn assert_device_code_is_linked(name: &'static str, toolkit: &'static str, setting: &str) {
    let files = r#"["a/k.cu", "b/k.cu", "a/k.cc", "a/k.c"]"#;
    let script =
        format!(r#"Build::new().files({files}).define("PAIR", "40, 2").{setting}.library("gpu")"#);
    let package = Package::new(name, toolkit, &script);
    package.write("b/k.cu", "__device__ int twice(int x) { return 2 * x; }");
    package.write(
            "a/k.cu",
            "__device__ int twice(int);\n__global__ void k(int *x) { *x = twice(*x); }\nint add(int, int);\n\
             extern \"C\" int answer() { k<<<0, 0>>>(nullptr); return cudaGetLastError() ? add(PAIR) : 0; }",
        );
    package.write(
        "a/k.cc",
        "#include <string>\nextern \"C\" int zero();\n\
             int add(int a, int b) { return std::stoi(std::to_string(a + b + zero())); }",
    );
    package.write(
        "a/k.c",
        "#include <driver_types.h>\nint zero(void) { int class = cudaSuccess; return class; }",
    );
    package.write("src/main.rs", MAIN);
    assert_eq!(succeeds(&mut package.cargo(&["run"])).out, "42");
    assert_mentions(
        &succeeds(&mut package.cargo(&["build", "-v"])).err,
        &[&format!("Fresh {name}")],
    );
}

#[test]
fn device_code_in_two_files_is_linked_with_wheels() {
    assert_device_code_is_linked("wheels", WHEELS, r#"flag("-dlto")"#);
}

#[test]
#[ignore = "part of the full check"]
fn device_code_in_two_files_is_linked_with_conda() {
    assert_device_code_is_linked("conda", CONDA, "relocatable(true)");
}

#[test]
fn code_for_one_gpu_is_not_linked_into_a_portable_image() {
    let script = r#"Build::new().archs("100-real").file("plain.cu").file_for("own.cu", "100a").relocatable(true).library("gpu")"#;
    let package = Package::new("specific", WHEELS, script);
    package.write("plain.cu", "__global__ void plain() {}");
    package.write("own.cu", "__global__ void own() {}");
    let (_, out) = package.script_and_output();
    let images = binary::images(&out.join("gpu.objects/device-link.o")).unwrap();
    let archs = Vec::from_iter(images.iter().map(|image| image.arch.to_string()));
    assert_eq!(archs, ["100a"]);
    assert_eq!(images[0].cubin().unwrap().kernels.len(), 2);
}

#[test]
fn a_kernel_that_only_rust_may_launch_is_kept() {
    let script = r#"Build::new().archs("80-real").file("k.cu").relocatable(true).library("gpu")"#;
    let package = Package::new("kept", WHEELS, script);
    package.write(
        "k.cu",
        "__global__ void launched() {}\nextern \"C\" __global__ void for_rust() {}\n\
         void launch() { launched<<<1, 1>>>(); }",
    );
    let (_, out) = package.script_and_output();
    let images = binary::images(&out.join("gpu.objects/device-link.o")).unwrap();
    assert_eq!(images[0].cubin().unwrap().kernels.len(), 2);
}

#[test]
fn the_shared_runtime_is_found_and_the_drivers_stub_is_not() {
    let script = r#"Build::new().file("k.cu").file_for("hopper.cu", "90a").link("cudart-shared").link("driver").library("gpu")"#;
    let package = Package::new("shared", WHEELS, script);
    package.write("hopper.cu", "#error only for sm_90a");
    package.write(
        "k.cu",
        "extern \"C\" int answer() { return cudaGetErrorName(cudaSuccess)[0]; }",
    );
    package.write(
        "src/main.rs",
        &MAIN.replace(
            "answer()) }",
            "format!(\"{} {:?}\", answer(), std::env::var(\"LD_LIBRARY_PATH\"))) }",
        ),
    );
    let printed = succeeds(&mut package.cargo(&["run"])).out;
    assert!(
        printed.starts_with("99 Ok(") && !printed.contains("stubs"),
        "{printed}"
    );
}

#[test]
fn each_of_two_libraries_finds_the_runtime() {
    // Only the second uses the runtime, and GNU ld searches no library that came before it.
    for (name, runtime) in [("two_static", "cudart"), ("two_shared", "cudart-shared")] {
        let script = format!(
            r#"println!("cargo::rustc-link-arg=-fuse-ld=bfd");
            Build::new().file("first.c").link({runtime:?}).library("first")?;
            Build::new().file("second.c").link({runtime:?}).library("second")"#
        );
        let package = Package::new(name, WHEELS, &script);
        package.write("first.c", "int unused(void) { return 0; }");
        package.write(
            "second.c",
            "#include <cuda_runtime_api.h>\n\
             int answer(void) { int version; cudaRuntimeGetVersion(&version); return version; }",
        );
        package.write("src/main.rs", MAIN);
        assert_eq!(succeeds(&mut package.cargo(&["run"])).out, "13000");
    }
}

#[test]
fn a_library_outside_the_toolkit_gives_its_header_and_its_file() {
    let script = r#"Build::new().file("k.cu").link("nccl").library("gpu")"#;
    let package = Package::new("outside", WHEELS, script);
    package.write("nccl/include/nccl.h", "extern \"C\" int stand_in();");
    package.write("nccl/lib/nccl.c", "int stand_in(void) { return 7; }");
    let args = "-shared -fPIC -Wl,-soname,libnccl.so.2 nccl/lib/nccl.c -o nccl/lib/libnccl.so.2";
    succeeds(package.command("gcc").args(args.split(' ')));
    package.write(
        "k.cu",
        "#include <nccl.h>\nextern \"C\" int answer() { return stand_in(); }",
    );
    package.write("src/main.rs", MAIN);
    let mut cargo = package.cargo(&["run"]);
    assert_eq!(
        succeeds(cargo.env("NCCL_ROOT", package.path("nccl"))).out,
        "7"
    );
}

#[test]
fn flags_for_the_target_add_to_the_plain_ones() {
    let package = Package::new(
        "added",
        WHEELS,
        r#"Build::new().file("value.cpp").library("value")"#,
    );
    package.write(
        "value.cpp",
        "extern \"C\" int value() { return PLAIN + LAST; }",
    );
    package.write(
        "src/main.rs",
        r#"unsafe extern "C" { safe fn value() -> i32; } fn main() { print!("{}", value()); }"#,
    );
    let mut run = package.cargo(&["run"]);
    run.env("CXXFLAGS", "-DPLAIN=10 -DLAST=1")
        .env("HOST_CXXFLAGS", "-ULAST -DLAST=2");
    assert_eq!(succeeds(&mut run).out.trim(), "12");
}
