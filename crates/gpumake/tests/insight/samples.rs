//! Sources and compiled files that several tests share.

use std::ffi::OsStr;
use std::sync::OnceLock;

use serde_json::Value;

use crate::support::{Cuda, Sandbox};

pub(crate) const RESOURCES: &str = include_str!("resources.cu");

pub(crate) const SMALL: &str = "
    extern \"C\" __global__ void fill(int* out) { *out = 1; }
    void launch() { fill<<<1, 1>>>(nullptr); }";

/// Runs a program that must succeed, with arguments split at spaces, and gives all that it printed.
#[track_caller]
pub(crate) fn run(sandbox: &Sandbox, program: impl AsRef<OsStr>, args: &str) -> String {
    let mut command = sandbox.command(program);
    let result = command.args(args.split_whitespace()).assert().success();
    let output = result.get_output();
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// Runs one of a toolkit's programs.
#[track_caller]
pub(crate) fn tool(sandbox: &Sandbox, cuda: Cuda, name: &str, args: &str) -> String {
    run(sandbox, cuda.root().join("bin").join(name), args)
}

/// Runs gpumake, which must exit with `status`, and gives all that it printed.
#[track_caller]
pub(crate) fn printed(sandbox: &Sandbox, args: &[&str], status: i32) -> String {
    let result = sandbox.gpumake(args).assert().code(status);
    let output = result.get_output();
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// The rows of `gpumake kernels`.
#[track_caller]
pub(crate) fn kernels(sandbox: &Sandbox, args: &[&str]) -> Vec<Value> {
    let report = sandbox.json(&[&["kernels", "--json"], args].concat());
    report["kernels"].as_array().unwrap().clone()
}

/// One text field of each row.
pub(crate) fn column<'a>(rows: &'a [Value], field: &str) -> Vec<&'a str> {
    rows.iter()
        .map(|row| row[field].as_str().unwrap())
        .collect()
}

/// A sandbox with `resources.cu`, and its PTX for compute_75 from CUDA 13.0.
pub(crate) fn resources() -> Sandbox {
    static PTX: OnceLock<Vec<u8>> = OnceLock::new();
    let sandbox = Sandbox::new();
    sandbox.write("resources.cu", RESOURCES);
    let ptx = PTX.get_or_init(|| {
        run(
            &sandbox,
            sandbox.nvcc(),
            "-ptx -arch=compute_75 resources.cu",
        );
        sandbox.read("resources.ptx")
    });
    sandbox.write("resources.ptx", ptx);
    sandbox
}

/// [`resources`], with `resources.cubin` for sm_90.
pub(crate) fn resources_cubin() -> Sandbox {
    static CUBIN: OnceLock<Vec<u8>> = OnceLock::new();
    let sandbox = resources();
    let cubin = CUBIN.get_or_init(|| {
        let args = "-arch=sm_90 resources.ptx -o resources.cubin";
        tool(&sandbox, Cuda::V13_0, "ptxas", args);
        sandbox.read("resources.cubin")
    });
    sandbox.write("resources.cubin", cubin);
    sandbox
}

/// A sandbox with `small.o` from CUDA 13.0: sm_80, sm_90a and compute_90, all compressed.
pub(crate) fn small_object() -> Sandbox {
    static OBJECT: OnceLock<Vec<u8>> = OnceLock::new();
    let sandbox = Sandbox::new();
    sandbox.write("small.cu", SMALL);
    let object = OBJECT.get_or_init(|| {
        let args = "-c small.cu -Xcompiler=-fPIC -Xfatbin=--compress-all \
            -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90a,code=sm_90a \
            -gencode=arch=compute_90,code=compute_90";
        run(&sandbox, sandbox.nvcc(), args);
        sandbox.read("small.o")
    });
    sandbox.write("small.o", object);
    sandbox
}

/// Makes a fatbin of an empty kernel, with an image for each of `codes`: `sm_90`, `compute_80`.
pub(crate) fn fatbin(sandbox: &Sandbox, cuda: Cuda, name: &str, codes: &[&str], flags: &str) {
    let version = if cuda == Cuda::V12_6 { "8.5" } else { "9.0" };
    let mut args = format!("--create={name} -64 {flags}");
    for code in codes {
        let (prefix, arch) = code.split_once('_').unwrap();
        // CUDA 12's fatbinary drops the first line.
        let header = format!("//\n.version {version}\n.target sm_{arch}\n.address_size 64\n");
        let ptx = header + ".visible .entry empty(.param .u32 unused) { ret; }\n";
        sandbox.write(format!("{code}.ptx"), ptx);
        let (kind, file) = if prefix == "sm" {
            let assemble = format!("-arch={code} {code}.ptx -o {code}.cubin");
            tool(sandbox, cuda, "ptxas", &assemble);
            ("elf", format!("{code}.cubin"))
        } else {
            ("ptx", format!("{code}.ptx"))
        };
        args += &format!(" --image3=kind={kind},sm={arch},file={file}");
    }
    tool(sandbox, cuda, "fatbinary", &args);
}
