//! Sources and compiled files that several tests share.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::Path;

use gpumake_engine::{Digest, write_atomically};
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

/// Gives the sandbox the `output` that a tool of CUDA 13.0 makes of `input`. Each test is a process
/// of its own, so the first to need it leaves it in the target folder for the others.
fn make_once(sandbox: &Sandbox, name: &str, flags: &str, input: &str, output: &str) {
    let program = Cuda::V13_0.root().join("bin").join(name);
    let installed = program.metadata().unwrap().modified().unwrap();
    let contents = Digest::of(sandbox.read(input));
    let recipe = format!("{program:?} {installed:?} {flags} {contents}");
    let kept =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{output}", Digest::of(recipe)));
    let lock = File::create(kept.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !kept.exists() {
        run(sandbox, program, &format!("{flags} {input} -o {output}"));
        write_atomically(&kept, sandbox.read(output)).unwrap();
    }
    sandbox.write(output, fs::read(kept).unwrap());
}

/// A sandbox with `resources.cu`, and its PTX for compute_75 from CUDA 13.0.
pub(crate) fn resources() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("resources.cu", RESOURCES);
    let flags = "-ptx -arch=compute_75";
    make_once(&sandbox, "nvcc", flags, "resources.cu", "resources.ptx");
    sandbox
}

/// [`resources`], with `resources.cubin` for sm_90.
pub(crate) fn resources_cubin() -> Sandbox {
    let sandbox = resources();
    let flags = "-arch=sm_90";
    make_once(&sandbox, "ptxas", flags, "resources.ptx", "resources.cubin");
    sandbox
}

/// A sandbox with `small.o` from CUDA 13.0: sm_80, sm_90a and compute_90, all compressed.
pub(crate) fn small_object() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("small.cu", SMALL);
    let flags = "-c -Xcompiler=-fPIC -Xfatbin=--compress-all \
        -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90a,code=sm_90a \
        -gencode=arch=compute_90,code=compute_90";
    make_once(&sandbox, "nvcc", flags, "small.cu", "small.o");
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
