//! Occupancy is the number of waves for each SIMD that the compiler reports.

use gpumake_toolchain::arch::TargetId;
use serde_json::json;

use super::samples::{BARE, REMARKS, compile, remarks, sources};
use crate::samples::{kernels, run};
use crate::support::Sandbox;
use crate::support::clang::Clang;

/// Kernels that each resource limits in turn, all with the attribute `BLOCK`.
fn sweep() -> String {
    let registers = (20..128).step_by(9).map(|n| format!("v{n}"));
    let registers = registers.chain([72, 79, 85, 92].map(|n| format!("s{n}")));
    let clobbers = registers.map(|name| format!("asm volatile(\"\" ::: \"{name}\");"));
    let lds = [1, 1700, 3300, 5000, 9400, 13100, 21800, 33000, 65536]
        .map(|bytes| format!("__shared__ volatile char lds[{bytes}]; lds[i] = 1;"));
    let kernels = (clobbers.chain(lds).enumerate())
        .map(|(n, body)| format!("__global__ BLOCK void k{n}(int i) {{ {body} }}\n"));
    String::from_iter(kernels)
}

/// Compiles the sweep once for each of `blocks`, a range of sizes, into one code object.
fn agrees(sandbox: &Sandbox, arch: &str, flags: &str, blocks: &[(u32, u32)]) {
    let mut source = "__global__ __attribute__((amdgpu_waves_per_eu(4, 5))) \
        __attribute__((amdgpu_flat_work_group_size(1, 64))) void capped() {}\n"
        .to_owned();
    for (least, most) in blocks {
        let attribute = format!("__attribute__((amdgpu_flat_work_group_size({least}, {most})))");
        let kernels = sweep().replace("BLOCK", &attribute);
        source += &format!("namespace from_{least}_to_{most} {{ {kernels} }}\n");
    }
    sandbox.write("sweep.hip", source);
    let args = format!("{BARE} {REMARKS} -fno-caret-diagnostics {flags} sweep.hip -o k.co");
    let report = compile(sandbox, Clang::Hip22, arch, &args);
    let expected = remarks(&report);
    // A kernel's least block size is not recorded, so a fixed size has to be asked for.
    let mut rows = kernels(sandbox, &["k.co", "--block-size=1024"]);
    rows.retain(|row| !row["name"].as_str().unwrap().starts_with("from_1_"));
    rows.extend(kernels(sandbox, &["k.co", "--filter=from_1_"]));
    assert_eq!(rows.len(), expected.len());
    for row in rows {
        let waves = expected[row["symbol"].as_str().unwrap()]["Occupancy"];
        let found = row["occupancy"]["waves_per_simd"].to_string();
        assert_eq!(found, waves, "{flags} {row}");
    }
}

#[test]
fn each_generation_s_occupancy_is_the_compiler_s() {
    let sandbox = sources();
    for (arch, flags) in [
        ("gfx906", ""),
        ("gfx90a", ""),
        ("gfx1030", "-mcumode"),
        ("gfx1100", ""),
        ("gfx1201", "-mwavefrontsize64"),
    ] {
        agrees(&sandbox, arch, flags, &[(1, 1024), (128, 128), (320, 320)]);
    }
}

#[test]
#[ignore = "part of the full check"]
fn every_processor_s_occupancy_is_the_compiler_s_in_each_mode() {
    let sandbox = sources();
    let args = "--target=amdgcn-amd-amdhsa --print-supported-cpus";
    let listed = run(&sandbox, Clang::Hip22.program(), args);
    let mut blank = Vec::new();
    for arch in listed
        .split_whitespace()
        .filter(|it| it.parse::<TargetId>().is_ok())
    {
        compile(
            &sandbox,
            Clang::Hip22,
            arch,
            &format!("{BARE} one.hip -o k.co"),
        );
        let row = kernels(&sandbox, &["k.co"]).remove(0);
        assert_eq!(row["arch"], arch);
        if row["occupancy"].is_null() {
            blank.push(arch);
            continue;
        }
        let modes = ["", "-mcumode -mwavefrontsize64"];
        for flags in &modes[..if row["wavefront_size"] == 32 { 2 } else { 1 }] {
            agrees(&sandbox, arch, flags, &[(1, 1024), (1, 96), (192, 192)]);
        }
    }
    blank.retain(|arch| !arch.starts_with("gfx6") && !arch.starts_with("gfx7"));
    assert_eq!(blank, ["gfx1250", "gfx1251"]);
}

#[test]
fn the_launch_and_the_limiting_resource_are_taken_into_account() {
    let sandbox = sources();
    compile(&sandbox, Clang::Hip22, "gfx90a", "resources.hip -o k.o");
    let occupancy = |args: &[&str]| kernels(&sandbox, args).remove(0)["occupancy"].clone();
    assert_eq!(
        occupancy(&["--filter=tile<", "--block-size=256"]),
        json!({"blocks": 1, "warps": 4, "waves_per_simd": 1, "percent": 12.5, "limited_by": ["shared_memory"]})
    );
    let too_much = occupancy(&["--filter=tile<", "--dynamic-shared=32KiB"]);
    assert_eq!(too_much["percent"], 0.0);
    let by_registers = occupancy(&["--filter=accumulate"]);
    assert_eq!(by_registers["limited_by"], json!(["registers"]));
}
