//! Examines ROCm, and builds a tiny program with it.

use std::path::Path;

use gpumake_engine::Command;
use gpumake_toolchain::arch::{AmdArchs, ArchError, ArchList, TargetId};
use gpumake_toolchain::clang::{Clang, Rocm};
use gpumake_toolchain::commands::{
    CompileOptions, DeviceCode, FlagKind, GpuClang, HostTools, Offload,
};
use gpumake_toolchain::gpu::amd;
use gpumake_toolchain::host::{HostCompiler, HostRequest};
use gpumake_toolchain::{Dialect, Environment, Language, flags};
use serde::Serialize;

use super::problem::Problem;
use super::trial::{Trial, step};

/// What the trial is built for without a GPU or a list. Every ROCm since 4.3 knows it.
const FALLBACK: &str = "gfx90a";

/// ROCm, as far as it was found to work.
#[derive(Debug, Serialize)]
pub struct Hip {
    /// The installation.
    pub rocm: Rocm,
    /// The compiler.
    pub clang: Option<Clang>,
    /// The folder of the device libraries.
    pub device_libraries: Option<String>,
    /// The architecture of each of AMD's GPUs here.
    pub gpus: Vec<TargetId>,
    /// The architectures of the trial program.
    pub archs: AmdArchs,
    /// How far the trial program got, if it did not fail.
    pub trial: Option<Trial>,
}

impl Hip {
    pub(super) fn new(rocm: Rocm) -> Self {
        Self {
            rocm,
            clang: None,
            device_libraries: None,
            gpus: amd::gpus(),
            archs: AmdArchs::default(),
            trial: None,
        }
    }

    /// Fills in the rest, up to the first problem.
    pub(super) fn examine(&mut self, environment: &Environment) -> Result<(), Problem> {
        let clang = self.clang.insert(self.rocm.clang(environment)?).clone();
        let libraries = self.rocm.device_libraries(&clang, environment)?;
        self.device_libraries = Some(libraries.display().to_string());
        self.archs = match ArchList::choose_for_hip(None, None, environment)?.resolve_for_hip() {
            Err(ArchError::NoAmdGpu) => {
                AmdArchs::from_iter([FALLBACK.parse().expect("it is a target id")])
            }
            archs => archs?,
        };
        Rocm::check_archs(&clang, &libraries, &self.archs, environment)?;
        self.trial = Some(self.try_building(&clang, &libraries, environment)?);
        Ok(())
    }

    fn try_building(
        &self,
        clang: &Clang,
        libraries: &Path,
        environment: &Environment,
    ) -> Result<Trial, Problem> {
        let work = tempfile::tempdir()?;
        fs_err::write(work.path().join("trial.hip"), include_str!("trial.hip"))?;
        let command = |program: &Path| Command::new(program, work.path());
        let mut options = CompileOptions::default();
        (options.flags).add(
            FlagKind::Device,
            flags::in_variable("HIPFLAGS", environment, Dialect::OF_SHELL)?,
        );
        let compile = GpuClang::for_hip(clang, &self.rocm, libraries, command)
            .with_options(&options)?
            .compile(Offload::Hip(&self.archs), DeviceCode::Whole)?;
        let fix = "set HIPCXX to the clang that this ROCm was made for";
        step(
            "compile as HIP",
            compile.args(["trial.hip", "-o", "trial.o"]),
            fix,
        )?;

        let host = HostCompiler::choose(&HostRequest::default(), environment)?;
        let runtime = self.rocm.library(Rocm::RUNTIME)?;
        let run_path = host.platform().run_path_flags(runtime.with_file_name(""));
        let link = HostTools::new(&host, environment, command).link(Language::Cxx, &[]);
        let link = link.args(["trial.o", "-o", "trial"]).arg(runtime);
        step("link with HIP", link.args(run_path), "reinstall ROCm")?;

        let has_code = |gpu| self.archs.run_on(gpu);
        let can_launch = !self.gpus.is_empty() && self.gpus.iter().all(has_code);
        let program = command(&work.path().join("trial")).args(can_launch.then_some("launch"));
        let fix = "see that rocminfo works, and that this user is in the group `render`";
        step("run with HIP", program, fix)?;
        Ok(if can_launch {
            Trial::RanKernel
        } else {
            Trial::Started
        })
    }
}
