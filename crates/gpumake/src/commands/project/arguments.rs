//! The flags that every command on a project takes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use gpumake_engine::Engine;
use gpumake_project::{Project, Request, Setting};
use gpumake_toolchain::arch::ArchList;

use super::owner::Owner;

#[derive(clap::Args)]
#[command(next_help_heading = "Project")]
pub(crate) struct ProjectArgs {
    /// The project's folder [default: the nearest with a gpumake.toml]
    #[arg(short = 'C', value_name = "DIR")]
    directory: Option<PathBuf>,

    /// release, debug, or one of the manifest's own [default: release]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,

    /// GPU architectures, in place of the manifest's: 80,90 or gfx90a or auto
    #[arg(long, value_name = "LIST")]
    archs: Option<ArchList>,

    /// The output folder [default: gpumake-out, beside the manifest]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,

    /// Give one of the manifest's options a value
    #[arg(long = "set", value_name = "OPTION=VALUE")]
    settings: Vec<Setting>,

    /// Run at most this many programs at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,

    /// After a failure, build all that does not depend on it
    #[arg(short, long)]
    pub(crate) keep_going: bool,

    /// Recompile only the kernels that changed, whatever the manifest says
    #[arg(long)]
    incremental: bool,

    /// Set by `gpumake watch` for the command that it runs
    #[arg(long, hide = true)]
    pub(super) watched: bool,

    /// Download no toolkit, library or dependency
    #[arg(long)]
    offline: bool,

    /// Build for another platform, such as aarch64-linux-gnu or x86_64-w64-mingw32
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,

    /// The root of the target platform's headers and libraries
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,

    /// Show each command
    #[arg(short, long)]
    pub(crate) verbose: bool,
}

impl ProjectArgs {
    pub(crate) fn request(&self) -> Request {
        Request {
            directory: self.directory.clone(),
            profile: self.profile.clone(),
            archs: self.archs.clone(),
            out_dir: self.out_dir.clone(),
            settings: self.settings.clone(),
            offline: self.offline,
            update: None,
            part: None,
            target: self.target.clone(),
            sysroot: self.sysroot.clone(),
            incremental: self.incremental,
            is_watched: self.watched,
        }
    }

    /// If this process is root, makes it the user who owns the output folder. Call it before
    /// [`Self::open`].
    pub(crate) fn become_owner(&self) -> anyhow::Result<Owner> {
        let owner = Owner::become_if_root(&self.request().layout()?.output_folder())?;
        if self.watched {
            // However `gpumake watch` ends, its command does too.
            gpumake_engine::sys::process::end_with_parent()?;
        }
        Ok(owner)
    }

    /// The project, and an engine whose jobs count as one build.
    pub(crate) fn open(&self) -> anyhow::Result<(Project, Engine)> {
        self.open_for(self.request())
    }

    /// [`Self::open`], with changes to the [request](Self::request).
    pub(crate) fn open_for(&self, request: Request) -> anyhow::Result<(Project, Engine)> {
        let project = Project::load(request)?;
        Ok((project, crate::session::engine(self.jobs)?.as_one_build()))
    }
}
