//! One command of nvcc's plan, with the files that it reads and writes, found by their meaning.

use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Stage};

use super::options::TOOL_SIDE_FILES;
use super::words::Words;
use crate::cc::names_a_file;
use crate::{Reason, Stop, stages};
use gpumake_toolchain::program::file_name;

pub(super) const MAKES_MODULE_ID: &str = "--gen_module_id_file";
pub(super) const MODULE_ID: &str = "--module_id_file_name";
pub(super) const STUB: &str = "--stub_file_name";
pub(super) const DEVICE_C: &str = "--gen_device_file_name";
pub(super) const GENERATED_C: &str = "--gen_c_file_name";
pub(super) const REGISTRATION: &str = "--register-link-binaries";
pub(super) const EMBEDDED: &str = "--embedded-fatbin";
/// The options with which cicc writes IR, which is binary, for an optimiser that runs later.
pub(super) const MAKES_IR: [&str; 3] = ["-lto", "-olto", "--emit-optix-ir"];
/// The options with which cudafe++ and cicc write code for a device link.
pub(super) const FOR_DEVICE_LINK: [&str; 2] = ["--device-c", "--partial-link"];
pub(super) const SOURCE_PATH: &str = "--orig_src_path_name";
pub(super) const FATBIN: &str = "--create";

/// What a step does. The last six are gpumake's own, made from nvcc's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Preprocess,
    Cudafe,
    Cicc,
    Ptxas,
    Nvlink,
    Fatbinary,
    /// Compiles generated host code to assembly.
    Host,
    /// Compiles a file with no device code.
    PlainHost,
    /// Has cicc's front end make the module id, so that no pass waits for another's optimiser.
    ModuleId,
    /// Runs cicc's front end for the cut-off before the module id is known.
    Anticipate,
    /// Compiles the host code with that run's stub, before the pass is over.
    EarlyHost,
    /// Gets the C text around a fatbin, without the fatbin.
    Wrapper,
    /// Joins the host's assembly and the fatbin.
    Assemble,
}

impl Kind {
    pub(super) fn stage(self) -> Stage {
        match self {
            Self::Preprocess => stages::PREPROCESS,
            Self::Cudafe => stages::CUDAFE,
            Self::Cicc => stages::CICC,
            Self::Ptxas => stages::PTXAS,
            Self::Nvlink => stages::NVLINK,
            Self::Fatbinary => stages::FATBINARY,
            Self::Host | Self::EarlyHost => stages::HOST,
            Self::PlainHost => stages::CC,
            Self::ModuleId | Self::Anticipate => stages::FRONT_END,
            Self::Wrapper => stages::QUERY,
            Self::Assemble => stages::ASSEMBLE,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Step {
    pub(super) kind: Kind,
    /// The architecture that it works for, if one.
    pub(super) variant: String,
    pub(super) command: Command,
    /// The intermediate files that it reads, the main one first.
    pub(super) inputs: Vec<PathBuf>,
    /// The files that it writes, the main one first.
    pub(super) outputs: Vec<PathBuf>,
}

impl Step {
    /// Understands a command whose intermediate files are all in `scratch`.
    pub(super) fn read(command: Command, scratch: &Path) -> Result<Self, Stop> {
        let paths =
            |options: &[&str]| Vec::from_iter(options.iter().filter_map(|name| command.path(name)));
        let ending = |end: &str| {
            let found = command
                .words()
                .filter(|word| word.ends_with(end) && Path::new(word).starts_with(scratch));
            Vec::from_iter(found.map(PathBuf::from))
        };
        let (kind, mut inputs, mut outputs) = match file_name(&command.program) {
            "cudafe++" => (Kind::Cudafe, ending(".ii"), paths(&[GENERATED_C])),
            "cicc" => (
                Kind::Cicc,
                ending(".ii"),
                paths(&["-o", "-olto", STUB, DEVICE_C]),
            ),
            "ptxas" => (Kind::Ptxas, ending(".ptx"), paths(&["-o"])),
            "nvlink" => (Kind::Nvlink, Vec::new(), paths(&["-o", REGISTRATION])),
            "fatbinary" => (
                Kind::Fatbinary,
                images(&command),
                paths(&[FATBIN, EMBEDDED]),
            ),
            _ if command.has("-E") => (Kind::Preprocess, Vec::new(), paths(&["-o"])),
            _ if command.has("-c") => (Kind::Host, ending(".cudafe1.cpp"), paths(&["-o"])),
            _ => return Err(Reason::UnknownPlan.of(&command)),
        };
        let side = if command.has(MAKES_MODULE_ID) {
            &mut outputs
        } else {
            &mut inputs
        };
        side.extend(command.path(MODULE_ID));

        let variant = command.value("-arch").or(command.value("--arch"));
        let step = Self {
            kind,
            variant: variant.unwrap_or_default().to_owned(),
            inputs,
            outputs,
            command,
        };
        step.check(scratch)?;
        Ok(step)
    }

    /// The same command as another kind of step.
    pub(super) fn derive(&self, kind: Kind, inputs: Vec<PathBuf>, outputs: Vec<PathBuf>) -> Self {
        Self {
            kind,
            inputs,
            outputs,
            ..self.clone()
        }
    }

    /// Makes sure that the step has its main files, and that a device tool names no others.
    fn check(&self, scratch: &Path) -> Result<(), Stop> {
        let reads = matches!(self.kind, Kind::Cudafe | Kind::Cicc | Kind::Ptxas);
        let has_id = self.command.has(MODULE_ID) || !matches!(self.kind, Kind::Cudafe | Kind::Cicc);
        if (reads && self.inputs.is_empty())
            || (self.kind != Kind::Ptxas && self.outputs.is_empty())
            || self
                .outputs
                .iter()
                .any(|output| !output.starts_with(scratch))
            || !has_id
        {
            return Err(Reason::UnknownPlan.of(&self.command));
        }
        // fatbinary splits its images' names at commas, so there a name decides the result.
        if let Some(path) = self
            .inputs
            .iter()
            .find(|path| path.to_string_lossy().contains(','))
        {
            return Err(Reason::Refused.of(path.display()));
        }
        if matches!(self.kind, Kind::Preprocess | Kind::Host) {
            return Ok(());
        }
        let named = (self.command.clone())
            .without("--orig_src_file_name", 2)
            .without("--orig_src_path_name", 2)
            .without("--include_file_name", 2)
            .without("--host-ccbin", 2)
            .without(STUB, 2)
            .without(GENERATED_C, 2)
            .without_starting("--ident=");
        let declared = || {
            self.inputs
                .iter()
                .chain(&self.outputs)
                .filter_map(|path| path.to_str())
        };
        for word in named
            .words()
            .filter(|word| !declared().any(|path| word.ends_with(path)))
        {
            let is_linked = self.kind == Kind::Nvlink && !word.starts_with('-');
            let undashed = word
                .strip_prefix('-')
                .filter(|rest| rest.starts_with('-'))
                .unwrap_or(word);
            if word.contains(&*scratch.to_string_lossy()) {
                return Err(Reason::UnknownPlan.of(word));
            } else if TOOL_SIDE_FILES
                .iter()
                .any(|start| undashed.starts_with(start))
                || (!is_linked && names_a_file(word, &self.command.directory))
            {
                return Err(Reason::SideFiles.of(word));
            }
        }
        Ok(())
    }
}

/// The files of fatbinary's `--image3=kind=elf,sm=90,file=PATH`.
fn images(command: &Command) -> Vec<PathBuf> {
    let images = command.words().filter(|word| word.starts_with("--image"));
    images
        .filter_map(|image| Some(image.split_once(",file=")?.1.into()))
        .collect()
}
