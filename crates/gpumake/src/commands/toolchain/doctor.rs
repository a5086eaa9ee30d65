//! `gpumake doctor`.

use gpumake_report::doctor::{Compiler, Diagnosis, Hip, Platform, Problem, Trial};
use gpumake_toolchain::Environment;
use gpumake_toolchain::gpu::Driver;

use super::toolkit;
use crate::exit::{self, Outcome};
use crate::output::print_either;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        let engine = crate::session::engine_for_probes();
        let diagnosis = Diagnosis::of_this_machine(&Environment::new(&engine));
        print_either(self.json, &diagnosis, describe(&diagnosis).lines())?;
        exit::failure_if(!diagnosis.problems.is_empty())
    }
}

fn describe(diagnosis: &Diagnosis) -> String {
    let mut parts = vec![
        section("Toolkits", diagnosis.toolkits.iter().map(toolkit::row)),
        section(
            "Host compilers",
            diagnosis.compilers.iter().map(compiler_row),
        ),
        section(
            "Driver and GPUs",
            diagnosis.driver.iter().flat_map(driver_rows),
        ),
        section(
            "clang for CUDA",
            diagnosis
                .cuda_clang
                .iter()
                .map(|clang| format!("  {clang}")),
        ),
        section("HIP", diagnosis.hip.iter().flat_map(hip_rows)),
        section(
            "OpenCL platforms",
            diagnosis.opencl.iter().flatten().map(platform_row),
        ),
        section("Remote", diagnosis.remote.iter().flat_map(remote_rows)),
    ];
    let of_cuda = diagnosis.trial.zip(diagnosis.archs.as_ref());
    parts.extend(of_cuda.map(|(trial, archs)| proof(trial, archs)));
    parts.extend((diagnosis.hip.iter()).filter_map(|hip| Some(proof(hip.trial?, &hip.archs))));
    parts.extend(diagnosis.notes.iter().map(|note| remark("note", note)));
    parts.extend(
        diagnosis
            .problems
            .iter()
            .map(|problem| remark("problem", problem)),
    );
    parts.join("\n\n")
}

fn proof(trial: Trial, archs: &dyn std::fmt::Display) -> String {
    match trial {
        Trial::Started => format!("A tiny program for {archs} compiles, links and starts."),
        Trial::RanKernel => {
            format!("A tiny program for {archs} builds, and its kernel gives the right result.")
        }
    }
}

fn section(title: &str, rows: impl Iterator<Item = String>) -> String {
    let rows = rows.collect::<Vec<_>>().join("\n");
    format!(
        "{title}\n{}",
        if rows.is_empty() { "  none" } else { &rows }
    )
}

fn compiler_row(found: &Compiler) -> String {
    let (compiler, mark) = (&found.compiler, if found.chosen { '*' } else { ' ' });
    let verdict = if found.accepted {
        ""
    } else {
        ", too new for the toolkit"
    };
    format!("{mark} {compiler} for {}{verdict}", compiler.processor())
}

fn driver_rows(driver: &Driver) -> impl Iterator<Item = String> {
    let gpus = (driver.gpus.iter())
        .map(|gpu| format!("  {}, compute capability {}", gpu.name, gpu.capability));
    std::iter::once(format!("  driver for CUDA {}", driver.version)).chain(gpus)
}

fn hip_rows(hip: &Hip) -> impl Iterator<Item = String> {
    let libraries = hip.device_libraries.iter();
    std::iter::once(format!("  {}", hip.rocm))
        .chain(hip.clang.iter().map(|clang| format!("  {clang}")))
        .chain(libraries.map(|folder| format!("  device libraries in {folder}")))
        .chain(hip.gpus.iter().map(|gpu| format!("  a GPU, {gpu}")))
}

fn platform_row(platform: &Platform) -> String {
    let version: Vec<_> = platform.version.split_whitespace().take(2).collect();
    format!(
        "  {} ({}): {}",
        platform.name,
        version.join(" "),
        platform.devices.join(", ")
    )
}

fn remote_rows(found: &gpumake_remote::Diagnosis) -> impl Iterator<Item = String> {
    let working = found.working.iter().map(|fact| format!("    {fact}"));
    std::iter::once(format!("  {}", found.summary)).chain(working)
}

fn remark(label: &str, Problem { problem, fix }: &Problem) -> String {
    format!("{label}: {problem}\nfix: {fix}")
}
