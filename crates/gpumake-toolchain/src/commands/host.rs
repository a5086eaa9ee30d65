//! Commands for the host compiler and the archiver.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use gpumake_engine::Command;

use super::CompileOptions;
use crate::host::HostCompiler;
use crate::{Environment, Language, Platform};

/// The programs that compile C and C++, link, and archive. Each has the arguments that all of its
/// runs need, such as the target and the sysroot.
#[derive(Clone, Debug)]
pub struct HostTools {
    /// What they build for.
    pub platform: Platform,
    /// The C compiler.
    pub c: Command,
    /// The C++ compiler.
    pub cxx: Command,
    /// `AR`, or else the `ar` for the compiler's target.
    pub archiver: Command,
}

impl HostTools {
    /// `command` gives a program the folder and the variables that it runs with.
    pub fn new(
        host: &HostCompiler,
        environment: &Environment,
        command: impl Fn(&Path) -> Command,
    ) -> Self {
        let archiver = environment.get("AR").map(PathBuf::from);
        Self {
            platform: host.platform(),
            c: command(host.cc()).args(host.cc_args()),
            cxx: command(host.cxx()).args(host.args()),
            archiver: command(&archiver.unwrap_or_else(|| host.tool("ar", environment))),
        }
    }

    /// The compiler that compiles and links a language's host code.
    pub fn driver(&self, language: Language) -> Command {
        match language {
            Language::C => self.c.clone(),
            _ => self.cxx.clone(),
        }
    }

    /// The command that compiles a C or C++ source to an object, without the source and the output.
    pub fn compile(&self, language: Language, options: &CompileOptions) -> Command {
        let joined =
            |flag: &str, folder: &Path| [flag.as_ref(), folder.as_os_str()].join(OsStr::new(""));
        let toolkit = options.toolkit_include.iter();
        self.driver(language)
            .args(options.include.iter().map(|folder| joined("-I", folder)))
            .args(&options.host_flags)
            .args(toolkit.map(|folder| joined("-isystem", folder)))
            .args(options.defines.iter().map(|define| format!("-D{define}")))
            .arg("-c")
    }

    /// The command that makes a static library. It appends, so `archive` must not exist yet.
    pub fn archive(&self, archive: &Path, members: &[PathBuf]) -> Command {
        // `q` keeps members that share a file name, which `r` would replace. `D` leaves out times.
        self.archiver.clone().arg("qcsD").arg(archive).args(members)
    }
}
