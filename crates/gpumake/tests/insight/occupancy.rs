//! Occupancy is what the toolkit's own calculator gives, at the launch that the flags describe.

use gpumake_report::kernels::{Block, Limit, Multiprocessor};
use gpumake_toolchain::arch::Capability;
use serde_json::json;

use crate::samples::{kernels, resources_cubin, run};
use crate::support::{Cuda, Sandbox};

/// The bit of `cudaOccLimitingFactor`.
fn bit(limit: Limit) -> u32 {
    match limit {
        Limit::Warps => 0x01,
        Limit::Registers => 0x02,
        Limit::SharedMemory => 0x04,
        Limit::Blocks => 0x08,
        Limit::Barriers => 0x10,
        Limit::Sgprs => unreachable!("only AMD's GPUs have scalar registers"),
    }
}

#[test]
fn every_architecture_agrees_with_the_toolkits_calculator() {
    let sandbox = Sandbox::new();
    sandbox.write("occupancy.cpp", include_str!("occupancy.cpp"));
    let include = Cuda::V13_4.root().join("include");
    let mut compile = sandbox.command("g++");
    compile
        .arg("-I")
        .arg(&include)
        .arg("-I")
        .arg(include.join("cccl"));
    compile
        .args(["occupancy.cpp", "-o", "oracle"])
        .arg(Cuda::V13_4.root().join("lib/libcudart_static.a"))
        .assert()
        .success();

    let table = run(&sandbox, sandbox.path("oracle"), "");
    assert!(table.lines().count() > 30_000);
    for line in table.lines() {
        let numbers: Vec<u32> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        let [arch, threads, registers, shared, barriers, blocks, factors] = numbers[..] else {
            panic!("{line}");
        };
        let multiprocessor = Multiprocessor::of(Capability::from_number(arch).into()).unwrap();
        let ours = multiprocessor.occupancy(Block {
            threads,
            registers,
            shared_bytes: shared.into(),
            barriers,
        });
        let bits: u32 = ours.limited_by.iter().copied().map(bit).sum();
        assert_eq!((ours.blocks, bits), (blocks, factors), "{line}");
    }
}

#[test]
fn flags_set_the_launch_within_each_kernels_bound() {
    let sandbox = resources_cubin();
    let launch = |name, flags: &[&str]| {
        let row = &kernels(&sandbox, &[&["--filter", name], flags].concat())[0];
        let occupancy = &row["occupancy"];
        json!([
            row["block_size"],
            occupancy["blocks"],
            occupancy["limited_by"]
        ])
    };
    assert_eq!(launch("plain", &[]), json!([256, 8, ["warps"]]));
    assert_eq!(launch("tile", &[]), json!([128, 5, ["shared_memory"]]));
    assert_eq!(launch("tile", &["--block-size=512"])[0], 128);
    assert_eq!(
        launch("barriers", &["--block-size=32"]),
        json!([32, 9, ["barriers"]])
    );
    assert_eq!(
        launch("plain", &["--dynamic-shared=100KiB"]),
        json!([256, 2, ["shared_memory"]])
    );
    assert_eq!(
        launch("plain", &["--dynamic-shared=1MB"]),
        json!([256, 0, ["shared_memory"]])
    );
}
