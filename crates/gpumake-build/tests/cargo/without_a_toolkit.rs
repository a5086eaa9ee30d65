//! What needs no toolkit works without one.

use crate::package::{Package, assert_mentions, fails, succeeds};

#[test]
fn docs_rs_gets_every_plain_kernels_name() {
    let script = r#"Build::new().file("k.cu").modules("kernels")?; Build::new().file("k.cu").library("gpu")"#;
    let package = Package::new("documented", "absent", script);
    package.write(
        "k.cu",
        "extern \"C\" __global__ void __launch_bounds__(256, 2)\nsoftMax(float *values) {}",
    );
    package.write_main(
        "let _ = kernels::k::BYTES; const _: () = assert!(kernels::k::SOFT_MAX.accepts(&[8]));",
    );
    succeeds(package.cargo(&["check"]).env("DOCS_RS", "1"));
    assert_mentions(
        &fails(&mut package.cargo(&["check"])).err,
        &["has no bin/nvcc", "hint: "],
    );
}

#[test]
fn opencl_sources_need_none() {
    let package = Package::new(
        "opencl",
        "absent",
        r#"Build::new().folder("cl").modules("kernels")"#,
    );
    package.write("cl/k.cl", "kernel void k() {}");
    package.write_main(r#"print!("{}", kernels::k::TEXT)"#);
    assert_eq!(
        succeeds(&mut package.cargo(&["run"])).out.trim_start(),
        "#line 1 \"cl/k.cl\"\nkernel void k() {}"
    );
}

#[test]
fn nothing_is_downloaded_unless_the_script_allows_it() {
    let script = r#"Build::new().file("k.cu").toolkit("13.99").allow_download(std::env::var("ALLOW").is_ok()).modules("kernels")"#;
    let package = Package::new("downloads", "absent", script);
    package.write("k.cu", "");
    let data = package.home().join("data");
    let mut cargo = package.cargo(&["check"]);
    cargo
        .env_remove("GPUMAKE_CUDA")
        .env("XDG_DATA_HOME", &data)
        .env("PIP_NO_INDEX", "1");
    assert_mentions(
        &fails(&mut cargo).err,
        &["found no CUDA 13.99", "gpumake toolkit install 13.99"],
    );
    assert!(!data.exists());
    cargo.env("ALLOW", "1").env("CARGO_NET_OFFLINE", "false");
    assert_mentions(
        &fails(&mut cargo).err,
        &["pip cannot install cuda-toolkit["],
    );
}

#[test]
fn a_script_that_survives_a_missing_source_sees_it_appear() {
    let script = r#"if Build::new().file("k.cl").modules("kernels").is_err() { println!("cargo::warning=no kernel"); } Ok(())"#;
    let package = Package::new("survivor", "absent", script);
    let build = || succeeds(&mut package.cargo(&["check"])).err;
    assert_mentions(&build(), &["no kernel"]);
    package.write("k.cl", "kernel void k() {}");
    assert!(!build().contains("no kernel"));
}
