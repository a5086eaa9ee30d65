//! Every kind of output is nvcc's own, cold and from the cache.

use serde_json::json;

use crate::harness::{Counts, KERNEL, TWO_ARCHS, call, nvcc};
use crate::support::{Cuda, Sandbox};

fn an_object_is_nvccs_and_each_stage_runs_once(cuda: Cuda) {
    let sandbox = Sandbox::with_all_headers(cuda);
    sandbox.write(
        "k.cu",
        format!("{KERNEL}void host() {{ scale<<<1, 1>>>(0); }}\n"),
    );
    let call = nvcc(&sandbox, &format!("-c k.cu -O2 -MD {TWO_ARCHS}"));
    let cold = call.check(&["k.o", "k.d"]);
    let stages = cold.0["stages"].as_object().unwrap();
    let ran = stages
        .keys()
        .map(|stage| (stage.clone(), cold.ran(stage).into()));
    let expected = json!({
        "query": 3, "preprocess": 3, "cudafe++": 1, "cicc": 2, "ptxas": 2,
        "fatbinary": 1, "host": 1, "assemble": 1,
    });
    assert_eq!(serde_json::Value::Object(ran.collect()), expected);

    let files = ["k.o", "k.d"].map(|file| sandbox.read(file));
    sandbox.write("k.o", "spoiled");
    let warm = call.run();
    warm.assert_hit();
    assert_eq!(warm.0["stages"], json!({}));
    assert!(["k.o", "k.d"].map(|file| sandbox.read(file)) == files);
}

on_toolkits!(an_object_is_nvccs_and_each_stage_runs_once);

fn check_modes(cuda: Cuda, modes: &[(&str, &str)]) {
    let sandbox = Sandbox::with(cuda);
    sandbox.write("k.cu", KERNEL);
    for (mode, output) in modes {
        let call = nvcc(&sandbox, &format!("k.cu {mode}"));
        call.check(&[output]).assert_built();
        call.run().assert_hit();
    }
}

#[test]
fn one_source_in_every_mode_shares_one_cache() {
    let fatbin = format!("-fatbin {TWO_ARCHS}");
    let modes = [
        ("-ptx -arch=sm_90", "k.ptx"),
        ("-cubin -arch=sm_90", "k.cubin"),
        (&fatbin, "k.fatbin"),
        ("-optix-ir -arch=sm_90", "k.optixir"),
        ("-dw -arch=sm_90a", "k.o"),
        ("-dc -arch=sm_90", "k.o"),
        ("-dc -dlto -arch=sm_90", "k.o"),
    ];
    check_modes(Cuda::V13_0, &modes);
}

fn device_code_alone_is_nvccs(cuda: Cuda) {
    let fatbin = format!("-fatbin {TWO_ARCHS}");
    let modes = [
        ("-ptx", "k.ptx"),
        ("-cubin -o x.bin", "x.bin"),
        (&fatbin, "k.fatbin"),
    ];
    check_modes(cuda, &modes);
}

on_toolkits!(device_code_alone_is_nvccs, quick: [], full: [V12_6, V13_4]);

#[test]
fn a_device_link_follows_its_objects_and_libraries() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cu",
        "__device__ int f(); __global__ void k(int* x) { *x = f(); }",
    );
    nvcc(&sandbox, &format!("-dc k.cu {TWO_ARCHS}")).run();
    let link_with = |libraries: &str| {
        nvcc(
            &sandbox,
            &format!("-dlink k.o {libraries} -o link.o {TWO_ARCHS}"),
        )
    };
    let link = link_with("-L. -lf");
    for value in [1, 2] {
        sandbox.write("f.cu", format!("__device__ int f() {{ return {value}; }}"));
        nvcc(&sandbox, &format!("-dc f.cu {TWO_ARCHS}")).run();
        sandbox
            .command("ar")
            .args(["rcs", "libf.a", "f.o"])
            .assert()
            .success();
        assert_eq!(link.check(&["link.o"]).ran("nvlink"), 2);
        link.run().assert_hit();
        for spelling in ["-L.,--library=f", "-L.,-l,f", "-L.,-l=f", "-L=.,-lf"] {
            link_with(&format!("-Xnvlink {spelling}")).check(&["link.o"]);
        }
    }
}

#[test]
#[ignore = "part of the full check"]
fn device_link_time_optimisation_is_nvccs() {
    // nvlink cannot find its optimiser in NVIDIA's wheels.
    let sandbox = Sandbox::with(Cuda::V12_6);
    sandbox.write("k.cu", KERNEL);
    nvcc(&sandbox, "-dc -dlto -arch=sm_90 k.cu").run();
    let link = nvcc(&sandbox, "-dlink -dlto -arch=sm_90 k.o");
    link.check(&["a_dlink.o"]).assert_built();
    link.run().assert_hit();
}

#[test]
fn clang_and_a_file_with_no_device_code_work_too() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    sandbox.write(
        "h.cpp",
        "#include <cuda_runtime.h>\nint h() { return cudaSuccess; }\n",
    );
    for (line, files) in [
        ("-ccbin clang++ -O2 -MD -c k.cu", ["k.o", "k.d"]),
        ("-c -MD h.cpp", ["h.o", "h.d"]),
    ] {
        nvcc(&sandbox, line).check(&files).assert_built();
        nvcc(&sandbox, line).run().assert_hit();
    }
}

#[test]
fn an_object_that_keeps_the_host_compilers_ir_is_left_to_nvcc() {
    let sandbox = Sandbox::new();
    let host = "void clear(int* x) {\n#pragma omp REGION\n*x = 0;\n}\n";
    sandbox.write("k.cu", format!("{KERNEL}{host}"));
    for flags in [
        "-Xcompiler -flto",
        "-Xcompiler -fopenmp -DREGION=target",
        "-Xcompiler -fembed-bitcode -ccbin clang++",
    ] {
        let counts = nvcc(&sandbox, &format!("-c k.cu {flags}")).run();
        counts.assert_passed_through("host IR in the object");
    }
    let on_the_host = nvcc(&sandbox, "-c k.cu -Xcompiler -fopenmp -DREGION=parallel");
    on_the_host.check(&["k.o"]).assert_built();
}

#[test]
fn a_hit_starts_no_process() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    sandbox.write("k.c", "int value;\n");
    for call in [nvcc(&sandbox, "-c k.cu"), call(&sandbox, "gcc", "-c k.c")] {
        call.run().assert_built();
        let started = call.system_calls("execve");
        Counts::take(&sandbox).assert_hit();
        assert_eq!(started.lines().count(), 1, "{started}");
    }
}
