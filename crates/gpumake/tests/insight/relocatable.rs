//! `report` gives relocatable kernels the figures that they have once linked, as `kernels` does.

use crate::samples::{kernels, printed, run};
use crate::support::{Cuda, Sandbox};

/// Until a device link, a template's shared memory belongs to no kernel.
const SOURCE: &str = "
    template <int N> __global__ void tile(float* x) {
        volatile __shared__ float values[N];
        values[(int)x[0]] = x[1];
        x[2] = values[3];
    }
    template __global__ void tile<128>(float*);";

#[test]
fn a_device_link_outside_the_launcher_gives_the_report_its_figures() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", SOURCE);
    let libraries = Cuda::V13_0.root().join("lib");
    let link = |folder: &str| {
        let args = format!(
            "-dlink -arch=sm_80 -L{} {folder}/src/k.o -o {folder}/link.o",
            libraries.display()
        );
        run(&sandbox, sandbox.nvcc(), &args);
    };
    let compile = |folder: &str, flags: &str| {
        sandbox.write(format!("{folder}/src/.keep"), "");
        format!("nvcc -dc -arch=sm_80 {flags} k.cu -o {folder}/src/k.o")
    };
    // Another configuration, which is no part of the build, has a kernel of the same name.
    let other = compile("other", "-G");
    run(&sandbox, sandbox.nvcc(), other.trim_start_matches("nvcc"));
    link("other");
    printed(
        &sandbox,
        &Vec::from_iter(compile("ours", "-O2").split(' ')),
        0,
    );
    let reported = || sandbox.json(&["report", "--json"])["kernels"].clone();
    assert_eq!(reported()[0]["file"], "ours/src/k.o");

    link("ours");
    let expected = kernels(&sandbox, &["ours/link.o"]);
    assert_eq!(expected[0]["shared_bytes"], 512);
    assert_eq!(reported().as_array().unwrap(), &expected);
}
