//! NVIDIA's tools exit with status 0 after a write that failed. What they left is never used.

use crate::harness::{KERNEL, nvcc, shorten_prelude, text};
use crate::support::{Sandbox, gpumake};

#[test]
fn an_output_that_a_tool_cut_short_is_an_error_and_is_not_stored() {
    let link = "-dlink d.o -o out";
    for (line, tool, output, size) in [
        ("-c k.cu -o out", "cudafe++", "*.module_id", "0"),
        ("-c k.cu -o out", "cicc", "*.stub.c", "-40"),
        ("-ptx k.cu -o out", "cicc", "*.gpu", "-2"),
        ("-ptx k.cu -o out", "cicc", "*.ptx", "500"),
        ("-cubin k.cu -o out", "ptxas", "*.cubin", "-1"),
        ("-cubin k.cu -o out", "ptxas", "*.cubin", "0"),
        ("-fatbin k.cu -o out", "fatbinary", "*.fatbin", "-8"),
        ("-c k.cu -o out", "fatbinary", "*.fatbin.c", "-8"),
        (link, "nvlink", "*.cubin", "-1"),
        (link, "nvlink", "*.reg.c", "32"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("k.cu", KERNEL);
        if line == link {
            assert!(nvcc(&sandbox, "-dc k.cu -o d.o").plain().status.success());
        } else if !line.starts_with("-c ") {
            shorten_prelude(&sandbox);
        }
        let libraries = sandbox.nvcc().with_file_name("../lib");
        let call = nvcc(&sandbox, &format!("{line} -L{}", libraries.display()));
        let cut = format!(
            "for word; do case $word in {output}) truncate -cs {size} ${{word#*=}} ;; esac; done"
        );
        let failed = call.clone().after(tool, &cut).launch().0;
        let message = text(&failed.stderr);
        let stage = if output == "*.fatbin.c" {
            "query"
        } else {
            tool
        };
        assert!(
            message.contains(&format!("{stage} wrote only a part of")),
            "{output}: {message}"
        );
        assert!(!failed.status.success() && !sandbox.path("out").exists());
        assert_ne!(call.after(tool, "true").run().ran(stage), 0, "{output}");
    }
}

#[test]
fn a_temporary_folder_that_fills_at_any_point_spoils_no_result() {
    let sandbox = Sandbox::new();
    sandbox.write("cuda_runtime.h", "");
    sandbox.write(
        "k.cu",
        "void first() {}\n__attribute__((global)) void k(int* x) { *x *= x[1]; }\n",
    );
    let call = nvcc(&sandbox, "-fatbin k.cu");
    call.plain();
    let (expected, mut cut_short) = (sandbox.read("k.fatbin"), 0);
    for pages in 1..=16 {
        let _ = std::fs::remove_dir_all(sandbox.cache());
        let mut full = sandbox.process("bwrap");
        full.args([
            "--dev-bind",
            "/",
            "/",
            "--size",
            &(pages * 4096).to_string(),
            "--tmpfs",
        ]);
        full.arg(sandbox.temporary())
            .arg(gpumake())
            .args(["nvcc", "-fatbin", "k.cu"]);
        let first = full.output().unwrap();
        cut_short += usize::from(text(&first.stderr).contains("wrote only a part of"));
        assert!(
            !first.status.success() || sandbox.read("k.fatbin") == expected,
            "{pages}"
        );
        call.run();
        assert!(sandbox.read("k.fatbin") == expected, "{pages}");
    }
    assert_ne!(cut_short, 0);
}
