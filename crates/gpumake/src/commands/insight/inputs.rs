//! The arguments by which `kernels` chooses what to read.

use std::path::PathBuf;

use anyhow::bail;
use gpumake_project::{Error, Request};

#[derive(clap::Args)]
#[command(next_help_heading = "Project")]
pub(super) struct Inputs {
    /// Built files, or folders to search [default: the project's outputs, or else this folder]
    #[arg(value_name = "PATH", help_heading = None, conflicts_with_all = ["directory", "profile", "out_dir", "target"])]
    paths: Vec<PathBuf>,

    /// The folder of a project, or of any other build
    #[arg(short = 'C', value_name = "DIR")]
    directory: Option<PathBuf>,

    /// The profile that was built [default: release]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,

    /// The output folder [default: gpumake-out, beside the manifest]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,

    /// The platform that was built for
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
}

impl Inputs {
    pub(super) fn paths(&self) -> anyhow::Result<Vec<PathBuf>> {
        if !self.paths.is_empty() {
            return Ok(self.paths.clone());
        }
        let request = Request {
            directory: self.directory.clone(),
            profile: self.profile.clone(),
            out_dir: self.out_dir.clone(),
            target: self.target.clone(),
            ..Request::default()
        };
        let needs_project =
            self.profile.is_some() || self.out_dir.is_some() || self.target.is_some();
        match request.layout().map(|layout| layout.folder()) {
            Ok(folder) if folder.is_dir() => Ok(vec![folder]),
            Ok(folder) => bail!(
                "nothing has been built in {}\nhint: run `gpumake build` first, or name a folder to search",
                folder.display()
            ),
            Err(Error::NoManifest(_)) if !needs_project => {
                Ok(vec![self.directory.clone().unwrap_or(".".into())])
            }
            Err(error) => Err(error.into()),
        }
    }
}
