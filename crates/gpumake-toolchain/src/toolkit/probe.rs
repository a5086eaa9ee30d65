//! Identifies the toolkit that an nvcc belongs to: its root, version and architectures.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gpumake_engine::json_path::as_text;
use serde::Serialize;

use super::ToolkitError;
use super::layout::{self, Layout};
use crate::arch::Arch;
use crate::{Environment, Version, program};

/// An nvcc, with the headers and libraries that belong to it.
#[derive(Clone, Debug, Serialize)]
pub struct Toolkit {
    pub(super) version: Version,
    pub(super) layout: Layout,
    #[serde(serialize_with = "as_text")]
    pub(super) root: PathBuf,
    #[serde(serialize_with = "as_text")]
    pub(super) nvcc: PathBuf,
    #[serde(serialize_with = "as_text")]
    pub(super) include: PathBuf,
    #[serde(skip)]
    archs: OnceLock<BTreeSet<Arch>>,
}

impl Toolkit {
    /// The toolkit that this nvcc belongs to. It may be a link or a wrapper.
    pub fn of_nvcc(nvcc: &Path, environment: &Environment) -> Result<Self, ToolkitError> {
        let (nvcc, root) = layout::locate(nvcc, environment)?;
        let banner = probe(&root, "--version", environment)?;
        let version = banner
            .split_once(", V")
            .and_then(|(_, rest)| Version::leading(rest));
        let version = version.ok_or_else(|| ToolkitError::NotNvcc(nvcc.clone()))?;
        let layout = Layout::of(&root, environment);
        Ok(Self {
            version,
            layout,
            include: layout.include(&root)?,
            root,
            nvcc,
            archs: OnceLock::new(),
        })
    }

    /// nvcc's own version, such as 13.0.88.
    pub fn version(&self) -> Version {
        self.version
    }

    /// How the toolkit was packaged.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The folder that holds `bin/nvcc`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The value of clang's `--cuda-path`. Debian has a folder of links for that.
    pub fn root_for_clang(&self) -> &Path {
        match self.layout() {
            Layout::Debian => Path::new("/usr/lib/cuda"),
            _ => self.root(),
        }
    }

    /// The program to run.
    pub fn nvcc(&self) -> &Path {
        &self.nvcc
    }

    /// The folder that holds `cuda_runtime.h`.
    pub fn include(&self) -> &Path {
        &self.include
    }

    /// The include folders that nvcc adds by itself, for C and C++ sources that use CUDA.
    pub fn includes(&self) -> Vec<PathBuf> {
        let cccl = Some(self.include.join("cccl")).filter(|folder| folder.is_dir());
        std::iter::once(self.include.clone()).chain(cccl).collect()
    }

    /// Every architecture that this nvcc builds for.
    pub fn archs(&self, environment: &Environment) -> Result<&BTreeSet<Arch>, ToolkitError> {
        if let Some(archs) = self.archs.get() {
            return Ok(archs);
        }
        // `--list-gpu-code` leaves out the `a` and `f` forms; the help quotes them all.
        let help = probe(&self.root, "--help", environment)?;
        let allowed = help.split("Allowed values for this option:").skip(1);
        let quoted = allowed
            .flat_map(|text| text.split('.').next())
            .flat_map(|list| list.split('\''));
        let archs = quoted
            .filter(|word| word.starts_with("sm_"))
            .flat_map(str::parse);
        Ok(self.archs.get_or_init(|| archs.collect()))
    }
}

fn probe(root: &Path, option: &str, environment: &Environment) -> Result<String, ToolkitError> {
    let program = layout::nvcc_in(root);
    program::probe_once(environment, &program, &[option])
        .map_err(|source| ToolkitError::Run { program, source })
}
