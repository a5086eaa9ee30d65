//! Commands for nvcc: compiles and device links.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gpumake_engine::Command;

use super::nvcc_precedence::join_for_nvcc;
use super::{CompileOptions, DeviceCode, DeviceLinking, FlagKind, INCREMENTAL_VARIABLE, Switches};
use crate::arch::Archs;
use crate::flags::{self, FlagError, Translator, nvcc_arguments};
use crate::host::HostCompiler;
use crate::toolkit::{Library, Toolkit};
use crate::{Dialect, Platform, text};

/// nvcc with its host compiler, and with the options that it has been given so far.
#[derive(Clone, Debug)]
pub struct Nvcc {
    /// The command, with no mode, architectures or files.
    pub command: Command,
    /// One for each host flag that was dropped or rewritten.
    pub warnings: Vec<String>,
    dialect: Dialect,
    platform: Platform,
    device_runtime: Option<PathBuf>,
}

impl Nvcc {
    /// `command` gives a program the folder and the variables that it runs with.
    pub fn new(toolkit: &Toolkit, host: &HostCompiler, command: impl Fn(&Path) -> Command) -> Self {
        Self {
            command: (host.with_variables(command(toolkit.nvcc()))).args(toolkit.host_args(host)),
            warnings: Vec::new(),
            dialect: host.dialect(),
            platform: host.platform(),
            device_runtime: toolkit.library(Library::DEVICE_RUNTIME, host),
        }
    }

    /// This nvcc with some switches turned on.
    #[must_use]
    pub fn with_switches(&self, switches: Switches) -> Self {
        let mut nvcc = self.clone();
        nvcc.command = nvcc.command.args(switches.args());
        nvcc
    }

    /// This nvcc with all of a compile's options.
    pub fn with_options(&self, options: &CompileOptions) -> Result<Self, FlagError> {
        let mut nvcc = self.with_switches(options.switches);
        // A mistyped value stays, for the compile to report.
        if let Ok(chosen) = nvcc.command.switch(INCREMENTAL_VARIABLE)
            && chosen.unwrap_or(options.switches.incremental)
        {
            nvcc.command = nvcc.command.with_variable(INCREMENTAL_VARIABLE, "1");
        }
        if let Some(folder) = &options.keep_intermediates {
            let folder = text::require("the folder for intermediate files", folder)?;
            nvcc.command = (nvcc.command).args(["--keep", &format!("--keep-dir={folder}")]);
        }
        let mut folders = Vec::new();
        for folder in &options.include {
            folders.extend(["-I".to_owned(), text::require("an include folder", folder)?]);
        }
        let all = Vec::from_iter(folders.iter().chain(options.flags.of(FlagKind::Host)));
        let translator = Translator::for_parts_of(&all, self.dialect)?;
        let mut groups = Vec::new();
        let own = options.flags.groups().iter().map(|it| (it.kind, &it.flags));
        for (kind, flags) in std::iter::once((FlagKind::Host, &folders)).chain(own) {
            groups.push(match kind {
                FlagKind::Host => {
                    let translation = translator.translate(&self.with_nvcc_standard(flags))?;
                    nvcc.warnings.extend(translation.warnings());
                    translation.args
                }
                FlagKind::Define => flags.iter().map(|define| flags::define(define)).collect(),
                FlagKind::Device => flags.to_vec(),
            });
        }
        let unoptimized = flags::for_host(&self.dialect.optimization_flag("0"));
        nvcc.command = nvcc.command.args(join_for_nvcc(groups, &unoptimized));
        Ok(nvcc)
    }

    /// gpumake spells a project's standard with a colon for `cl`, which deserves no warning.
    fn with_nvcc_standard(&self, host_flags: &[String]) -> Vec<String> {
        let respelled = |flag: &String| match flag.strip_prefix("-std:") {
            Some(standard) if self.dialect == Dialect::Msvc => format!("-std={standard}"),
            _ => flag.clone(),
        };
        host_flags.iter().map(respelled).collect()
    }

    /// What its objects need if a build asks for `device`. nvcc's own variables can make them relocatable.
    pub fn device_code(&self, device: DeviceCode) -> DeviceCode {
        let values = nvcc_arguments::VARIABLES
            .iter()
            .filter_map(|it| self.command.variable(it));
        let flags = Vec::from_iter(
            values.flat_map(|it| nvcc_arguments::split_variable(&it.to_string_lossy())),
        );
        device.max(
            DeviceLinking::of(&flags)
                .device_code()
                .min(DeviceCode::Relocatable),
        )
    }

    /// The command that compiles a CUDA source to an object, without the source and the output.
    pub fn compile(&self, archs: &Archs, device: DeviceCode) -> Command {
        let (targets, mode) = match device {
            DeviceCode::Whole => (archs.args(), "-c"),
            DeviceCode::Relocatable => (archs.args(), "-dc"),
            // nvcc takes either `-dlto` or the LTO forms of architectures, but not both.
            DeviceCode::Lto if archs.is_default() => (vec!["-dlto".to_owned()], "-dc"),
            DeviceCode::Lto => (archs.lto_args(), "-dc"),
        };
        self.command.clone().args(targets).arg(mode)
    }

    /// The command that links the device code of `objects` for `archs`, which come from
    /// [`Archs::for_device_link`]. With an [`lto_nvcc`](Toolkit::nvcc_for_lto), it also optimises.
    pub fn device_link(
        &self,
        archs: &Archs,
        lto_nvcc: Option<&Path>,
        objects: &[PathBuf],
        output: &Path,
    ) -> Command {
        // Host code outside these objects may launch a kernel, which nvlink would remove as unused.
        let mut link = self
            .link_mode()
            .args(archs.args())
            .arg("-Xnvlink=--ignore-host-info");
        if let Some(program) = lto_nvcc {
            link.program = program.to_owned();
            link = link.arg("-dlto");
        }
        self.with_files(link, objects, output)
    }

    /// The command that links the device code of one of the toolkit's static libraries, for all architectures.
    pub fn device_link_of_library(&self, archive: &Path, output: &Path) -> Command {
        self.with_files(
            self.link_mode().arg("-arch=all"),
            &[archive.to_owned()],
            output,
        )
    }

    fn link_mode(&self) -> Command {
        let position_independent = (self.platform.position_independent_flag()).map(flags::for_host);
        self.command
            .clone()
            .arg("-dlink")
            .args(position_independent)
    }

    fn with_files(&self, link: Command, inputs: &[PathBuf], output: &Path) -> Command {
        // nvcc looks for the device runtime in `lib64`, a folder that NVIDIA's wheels lack.
        let runtime_folder = self.device_runtime.as_deref().and_then(Path::parent);
        let search = runtime_folder.map(|folder| ["-L".into(), OsString::from(folder)]);
        link.args(inputs)
            .args(search.into_iter().flatten())
            .arg("-o")
            .arg(output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_options(options: &CompileOptions) -> Result<Vec<OsString>, FlagError> {
        let nvcc = Nvcc {
            command: Command::new("nvcc", "/"),
            warnings: Vec::new(),
            dialect: Dialect::Gcc,
            platform: Platform::Linux,
            device_runtime: None,
        };
        Ok(nvcc.with_options(options)?.command.args)
    }

    #[test]
    #[cfg(unix)]
    fn a_folder_that_is_not_utf_8_is_refused() {
        use std::os::unix::ffi::OsStrExt;
        let folder = PathBuf::from(std::ffi::OsStr::from_bytes(b"caf\xe9"));
        let (mut keeping, mut including) = (CompileOptions::default(), CompileOptions::default());
        keeping.keep_intermediates = Some(folder.clone());
        including.include.push(folder);
        for options in [keeping, including] {
            let message = with_options(&options).unwrap_err().to_string();
            assert!(message.contains(r#"UTF-8: "caf\xE9""#), "{message}");
        }
    }

    /// nvcc puts `-Xcompiler` flags before its own `-I`, so mixing the two would reorder folders.
    #[test]
    fn a_folder_that_nvcc_cannot_quote_keeps_its_turn_in_the_search() {
        let mut options = CompileOptions {
            include: vec!["first".into(), "it's".into()],
            ..CompileOptions::default()
        };
        options.flags.add(FlagKind::Host, ["-Ilast".into()]);
        let expected = [
            "-Xcompiler=-I,first",
            r"-Xcompiler=-I,'it'\\''s'",
            "-Xcompiler=-Ilast",
        ];
        assert_eq!(with_options(&options).unwrap(), expected);
    }
}
