use gpumake_build::{Build, Error, ErrorKind, Format, Result};

fn part(error: &Error) -> &'static str {
    match error.kind() {
        ErrorKind::Setting => "setting",
        ErrorKind::Toolkit | ErrorKind::HostCompiler | ErrorKind::Architecture => "machine",
        ErrorKind::Compile | ErrorKind::Io => "build",
        _ => "other",
    }
}

fn main() -> Result<()> {
    let mut common = Build::default();
    common
        .toolkit("13")
        .allow_download(false)
        .allow_unsupported_compiler(false)
        .archs("80")
        .standard(17)
        .include("kernels/include")
        .define("BASE", "40")
        .define("PRESENT", None)
        .flag("-DSTEP=2")
        .host_flag("-Wall")
        .fast_math(true)
        .line_info(false)
        .debug(false)
        .incremental(false)
        .extended_lambda(true)
        .relaxed_constexpr(true);

    let mut modules = common.clone();
    modules.folder("kernels").format(Format::Fatbin).modules("kernels")?;
    modules.format(Format::Ptx).modules("text")?;
    modules.format(Format::Cubin).modules("machine")?;

    common.file("kernels/fill.cu").files(["src/answer.c"]).file_for("src/hopper.cu", "90a");
    common.relocatable(false).link("cudart").library("gpu")?;
    Ok(())
}

#[allow(dead_code)]
fn explain(error: Error) -> Box<dyn std::error::Error + Send + Sync> {
    println!("{}: {}", part(&error), error.hint().unwrap_or_default());
    error.into()
}
