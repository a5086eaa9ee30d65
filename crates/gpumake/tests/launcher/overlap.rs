//! cicc starts without waiting for cudafe++'s module id, and its outputs get that id afterwards.

use gpumake_toolchain::binary;

use crate::harness::{Call, KERNEL, TWO_ARCHS, nvcc, text};
use crate::support::{Cuda, Sandbox};

const PRIVATE: &str = "namespace { __global__ void k() {} }\n";

/// cudafe++ does not end before a run of cicc has.
fn with_cicc_first<'a>(sandbox: &'a Sandbox, line: &str) -> Call<'a> {
    let wait = r#"until ls "$TMPDIR"/gpumake-*/*.ptx >/dev/null 2>&1; do sleep 0.1; done"#;
    let call = nvcc(sandbox, line).after(
        "cudafe++",
        &format!(r#"case "$*" in *.ii*) {wait} ;; esac"#),
    );
    call.env("GPUMAKE_JOBS", "2")
}

fn a_cold_build_runs_cicc_once_beside_cudafe(cuda: Cuda) {
    let sandbox = Sandbox::with(cuda);
    sandbox.write(
        "k.cu",
        format!("{PRIVATE}void launch() {{ k<<<1, 1>>>(); }}\n"),
    );
    let counts = with_cicc_first(&sandbox, "-c k.cu").run();
    assert_eq!((counts.ran("cicc"), counts.ran("front end")), (1, 0));
    let ours = sandbox.read("k.o");
    nvcc(&sandbox, "-c k.cu").plain();
    assert!(ours == sandbox.read("k.o"));
}

on_toolkits!(a_cold_build_runs_cicc_once_beside_cudafe);

fn ids_with_a_process_id_are_made_to_agree(cuda: Cuda) {
    let sandbox = Sandbox::with(cuda);
    sandbox.write(
        "k.cu",
        format!("{PRIVATE}static int used = (k<<<1, 1>>>(), 0);\n"),
    );
    let counts = with_cicc_first(&sandbox, &format!("-c k.cu {TWO_ARCHS}")).run();
    assert_eq!(counts.ran("cicc"), 2);
    let mut section = sandbox.process("readelf");
    let registered = text(
        &section
            .args(["-p", ".rodata", "k.o"])
            .output()
            .unwrap()
            .stdout,
    );
    let images = binary::images(&sandbox.path("k.o")).unwrap();
    let cubins = Vec::from_iter(images.iter().filter_map(|image| image.cubin().ok()));
    assert_eq!(cubins.len(), 2);
    for cubin in cubins {
        assert!(registered.contains(&format!(" {}\n", cubin.kernels[0].symbol)));
    }
}

on_toolkits!(ids_with_a_process_id_are_made_to_agree);

#[test]
fn a_first_symbol_that_only_the_host_has_gives_nvccs_names() {
    let sandbox = Sandbox::new();
    let host_only = "#ifndef __CUDA_ARCH__\nvoid first() {}\n#endif\n";
    sandbox.write(
        "k.cu",
        format!("{host_only}{PRIVATE}void launch() {{ k<<<1, 1>>>(); }}\n"),
    );
    let counts = nvcc(&sandbox, "-c k.cu").check(&["k.o"]);
    assert_eq!((counts.ran("cicc"), counts.ran("front end")), (1, 0));
}

#[test]
fn an_error_in_the_host_code_does_not_wait_for_the_optimiser() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cu",
        format!("{KERNEL}#ifndef __CUDA_ARCH__\nint a = b;\n#endif\n"),
    );
    let endless = r#"case "$*" in *.ii*) sleep 3600 ;; esac"#;
    let call = nvcc(&sandbox, "-c k.cu")
        .after("cicc", endless)
        .env("GPUMAKE_JOBS", "2");
    assert_eq!(call.check(&["k.o"]).calls("failed"), 1);
}
