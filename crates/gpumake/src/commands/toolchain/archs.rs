//! `gpumake archs`.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use gpumake_toolchain::Environment;
use gpumake_toolchain::arch::{ArchError, ArchList};
use gpumake_toolchain::gpu::Driver;
use gpumake_toolchain::toolkit::Toolkit;
use serde_json::json;

use crate::exit::Outcome;
use crate::output::{print, print_json, show, warn};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Entries such as 86, 9.0, sm_90a, 90-real, compute_90, 9.0+PTX, 8.6(8.0), hopper, auto, all-major
    /// [default: GPUMAKE_ARCHS, CUDAARCHS, TORCH_CUDA_ARCH_LIST, CUDA_COMPUTE_CAP, or else auto]
    list: Vec<String>,

    /// Check the list against this nvcc, and not the one that gpumake finds
    #[arg(long, value_name = "PATH")]
    nvcc: Option<PathBuf>,

    /// Print the compute capabilities of this machine's GPUs instead
    #[arg(long, conflicts_with_all = ["list", "nvcc"])]
    detect: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        let engine = crate::session::engine_for_probes();
        let environment = Environment::new(&engine);
        if self.detect {
            self.print_capabilities(&environment)?;
        } else if self.json {
            print_json(&json!({ "args": self.resolve(&environment)? }))?;
        } else {
            print([self.resolve(&environment)?.join(" ")])?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn resolve(&self, environment: &Environment) -> Result<Vec<String>, ArchError> {
        let typed = (!self.list.is_empty()).then(|| self.list.join(" ").parse());
        let list = ArchList::choose(typed.transpose()?, None, environment)?;
        let toolkit = match &self.nvcc {
            Some(nvcc) => Toolkit::of_nvcc(nvcc, environment)?,
            None => Toolkit::find(None, environment, &show)?,
        };
        Ok(list.resolve(&toolkit, environment, &show)?.args())
    }

    fn print_capabilities(&self, environment: &Environment) -> io::Result<()> {
        let driver = Driver::probe(environment).map_err(warn);
        let gpus = driver.into_iter().flat_map(|driver| driver.gpus);
        let capabilities: BTreeSet<_> = gpus.map(|gpu| gpu.capability).collect();
        if self.json {
            return print_json(&json!({ "capabilities": capabilities }));
        }
        print([Vec::from_iter(capabilities.iter().map(ToString::to_string)).join(" ")])
    }
}
