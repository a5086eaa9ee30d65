//! One command of nvcc's dry run, with its files told apart by their meaning. This is the one place
//! that looks for files in a stage's arguments.

use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command};
use gpumake_toolchain::program::file_name;

use super::artifacts::{
    Cubin, Depfile, DeviceC, Fatbin, FatbinWrapper, HostCode, Image, Ptx, Registration, Stub,
};
use super::dry_run::{DryRun, Line};
use super::module_id::ModuleIdFile;
use super::preprocessed::Preprocessed;
use super::tool_options::{
    DEVICE_C, FATBIN, GENERATED_C, LTO_OUTPUT, MAKES_MODULE_ID, MODULE_ID, REGISTRATION,
    SIDE_FILES, SOURCE_NAME, SOURCE_PATH, STUB, WRAPPER, WRAPPER_NAME,
};
use crate::cc::steps::Object;
use crate::cc::{Arguments, names_a_file};
use crate::command_line::CommandLine;
use crate::driver::text_args;
use crate::pass_through::{Reason, Stop};
use crate::plan::Artifact;
use crate::stages;

pub(super) struct Invocation {
    /// Its stage, architecture and command.
    pub(super) action: Action,
    pub(super) tool: Tool,
}

pub(super) enum Tool {
    Preprocessor(Artifact<Preprocessed>),
    /// nvcc itself writes the depfile at this point.
    Depfile(Artifact<Depfile>),
    Cudafe(Cudafe),
    Cicc(Cicc),
    /// With no cubin, it only checks the PTX.
    Ptxas(Artifact<Ptx>, Option<Artifact<Cubin>>),
    Nvlink(Artifact<Cubin>, Option<Artifact<Registration>>),
    Fatbinary(Fatbinary),
    /// It compiles cudafe++'s host code, a device link's registration, or a plain C or C++ file.
    HostCompiler(Option<Artifact<HostCode>>, Artifact<Object>),
}

pub(super) struct Cudafe {
    pub(super) source: Artifact<Preprocessed>,
    pub(super) module_id: ModuleIdFile,
    pub(super) host_code: Artifact<HostCode>,
    /// The stub that the host code includes, which one run of cicc writes.
    pub(super) stub: Option<Artifact<Stub>>,
}

#[derive(Clone)]
pub(super) struct Cicc {
    pub(super) source: Artifact<Preprocessed>,
    pub(super) module_id: ModuleIdFile,
    pub(super) ptx: Artifact<Ptx>,
    pub(super) lto_ir: Option<Artifact<Ptx>>,
    pub(super) stub: Option<Artifact<Stub>>,
    pub(super) device_c: Option<Artifact<DeviceC>>,
}

pub(super) struct Fatbinary {
    pub(super) images: Vec<Artifact<Image>>,
    pub(super) fatbin: Option<Artifact<Fatbin>>,
    pub(super) wrapper: Option<Artifact<FatbinWrapper>>,
}

/// Where a call's files go.
pub(super) struct Paths {
    /// The folder that the dry run was told to keep its files in.
    pub(super) scratch: PathBuf,
    /// The main output, as the dry run spells it.
    pub(super) output: PathBuf,
    /// Where it is made in the scratch folder instead, so that it only ever appears whole.
    pub(super) staged_output: PathBuf,
    pub(super) staged_depfile: PathBuf,
}

impl Paths {
    /// ptxas knows its input by the `extension`, whatever the user calls the output.
    pub(super) fn new(scratch: &Path, output: PathBuf, extension: &str) -> Self {
        Self {
            scratch: scratch.to_owned(),
            output,
            staged_output: scratch.join("+output").with_extension(extension),
            staged_depfile: scratch.join("+user.d"),
        }
    }

    fn stage_output(&self, command: Command) -> Command {
        let created = |path: &Path| format!("{FATBIN}={}", path.display());
        let command = command.replacing(created(&self.output), created(&self.staged_output));
        if tool_name(&command) == "ptxas" {
            command.replacing(&self.output, &self.staged_output)
        } else if command.path("-o").is_some_and(|path| path == self.output) {
            command.with("-o", &self.staged_output)
        } else {
            command
        }
    }
}

impl Invocation {
    /// Reads every line of `nvcc`'s dry run. `resolve` gives the command to run for each of nvcc's.
    pub(super) fn read_all(
        dry_run: &DryRun,
        nvcc: &Command,
        paths: &Paths,
        mut resolve: impl FnMut(Command) -> Result<Command, Stop>,
    ) -> Result<Vec<Self>, Stop> {
        let mut environment = nvcc.without_args();
        let variables = dry_run.variables.iter();
        (environment.variables).extend(variables.map(|(name, value)| (name.into(), value.into())));
        let read = |line: &Line| match line {
            Line::Command(program, args) => {
                let program = program.into();
                let command = resolve(
                    Command {
                        program,
                        ..environment.clone()
                    }
                    .args(args),
                )?;
                Self::read(paths.stage_output(command), &paths.scratch)
            }
            Line::Dependencies => Ok(Self {
                action: Action::new(stages::DEPFILE, nvcc.without_args()),
                tool: Tool::Depfile(Artifact::at(&paths.staged_depfile)),
            }),
        };
        dry_run.lines.iter().map(read).collect()
    }

    fn read(command: Command, scratch: &Path) -> Result<Self, Stop> {
        let mut files = Files {
            command: &command,
            scratch,
            found: Vec::new(),
        };
        let known = match tool_name(&command) {
            "cudafe++" => files.cudafe().map(|tool| (stages::CUDAFE, tool)),
            "cicc" => files.cicc().map(|tool| (stages::CICC, tool)),
            "ptxas" => (files.ending_with(".ptx"))
                .map(|ptx| (stages::PTXAS, Tool::Ptxas(ptx, files.option("-o")))),
            "nvlink" => (files.option("-o")).map(|cubin| {
                (
                    stages::NVLINK,
                    Tool::Nvlink(cubin, files.option(REGISTRATION)),
                )
            }),
            "fatbinary" => files.fatbinary().map(|tool| (stages::FATBINARY, tool)),
            _ if command.has("-E") => {
                (files.option("-o")).map(|text| (stages::PREPROCESS, Tool::Preprocessor(text)))
            }
            _ if command.has("-c") => files.option("-o").map(|object| {
                (
                    stages::HOST,
                    Tool::HostCompiler(files.ending_with(".cudafe1.cpp"), object),
                )
            }),
            _ => None,
        };
        let (stage, tool) = known
            .filter(|_| files.found.iter().all(|path| path.starts_with(scratch)))
            .ok_or_else(|| Reason::UnknownPlan.of(&command))?;
        files.check(&tool)?;
        let arch = command.value("-arch").or(command.value("--arch"));
        let action = Action {
            variant: arch.unwrap_or_default().to_owned(),
            scratch: Some(scratch.to_owned()),
            ..Action::new(stage, command)
        };
        Ok(Self { action, tool })
    }
}

impl Tool {
    pub(super) fn is_host_compiler(&self) -> bool {
        matches!(self, Self::Preprocessor(_) | Self::HostCompiler(..))
    }
}

fn tool_name(command: &Command) -> &str {
    let name = file_name(&command.program);
    name.strip_suffix(".exe").unwrap_or(name)
}

/// The arguments of a stage that runs the host compiler, if they are all understood.
pub(super) fn host_arguments(command: &Command) -> Result<Arguments, Stop> {
    let arguments = Arguments::read(&text_args(command)?, &command.directory)?;
    // It would write a depfile of its own for each pass.
    let depfile = arguments.depfile.scope.map(|_| "-MD");
    match depfile.or(arguments.option_with_files()) {
        Some(option) => Err(Reason::SideFiles.of(format!("-Xcompiler {option}"))),
        None => Ok(arguments),
    }
}

/// Picks the files out of a command, and remembers which it has found.
struct Files<'a> {
    command: &'a Command,
    scratch: &'a Path,
    found: Vec<PathBuf>,
}

impl Files<'_> {
    fn cudafe(&mut self) -> Option<Tool> {
        Some(Tool::Cudafe(Cudafe {
            source: self.ending_with(".ii")?,
            module_id: self.module_id()?,
            host_code: self.option(GENERATED_C)?,
            stub: (self.command.value(STUB)).map(|name| Artifact::at(self.scratch.join(name))),
        }))
    }

    fn cicc(&mut self) -> Option<Tool> {
        Some(Tool::Cicc(Cicc {
            source: self.ending_with(".ii")?,
            module_id: self.module_id()?,
            ptx: self.option("-o")?,
            lto_ir: self.option(LTO_OUTPUT),
            stub: self.option(STUB),
            device_c: self.option(DEVICE_C),
        }))
    }

    /// An image is given as `--image3=kind=elf,sm=90,file=PATH`.
    fn fatbinary(&mut self) -> Option<Tool> {
        let images = self
            .command
            .text_args()
            .filter(|arg| arg.starts_with("--image"));
        let images = images.filter_map(|image| Some(self.note(image.split_once(",file=")?.1)));
        let images = images.collect();
        let (fatbin, wrapper) = (self.option(FATBIN), self.option(WRAPPER));
        (fatbin.is_some() || wrapper.is_some()).then_some(Tool::Fatbinary(Fatbinary {
            images,
            fatbin,
            wrapper,
        }))
    }

    fn module_id(&mut self) -> Option<ModuleIdFile> {
        Some(ModuleIdFile {
            artifact: self.option(MODULE_ID)?,
            is_made_here: self.command.has(MAKES_MODULE_ID),
        })
    }

    fn option<K>(&mut self, option: &str) -> Option<Artifact<K>> {
        self.command.value(option).map(|path| self.note(path))
    }

    fn ending_with<K>(&mut self, end: &str) -> Option<Artifact<K>> {
        let is_it = |arg: &&str| arg.ends_with(end) && Path::new(arg).starts_with(self.scratch);
        let path = self.command.text_args().find(is_it)?;
        Some(self.note(path))
    }

    fn note<K>(&mut self, path: &str) -> Artifact<K> {
        self.found.push(path.into());
        Artifact::at(path)
    }

    /// Makes sure that a device tool names no files but those that were found.
    fn check(&self, tool: &Tool) -> Result<(), Stop> {
        if tool.is_host_compiler() {
            return Ok(());
        }
        let found = || self.found.iter().filter_map(|path| path.to_str());
        // fatbinary splits its images' names at commas, so there a name decides the result.
        if let Some(path) = found().find(|path| path.contains(',')) {
            return Err(Reason::Refused.of(path));
        }
        let only_named = [
            SOURCE_NAME,
            SOURCE_PATH,
            WRAPPER_NAME,
            "--host-ccbin",
            STUB,
            GENERATED_C,
        ];
        let rest = self
            .command
            .clone()
            .without_options(only_named)
            .without_starting(&["--ident="]);
        for arg in rest
            .text_args()
            .filter(|arg| !found().any(|path| arg.ends_with(path)))
        {
            let is_linked = matches!(tool, Tool::Nvlink(..)) && !arg.starts_with('-');
            let one_dash = arg
                .strip_prefix('-')
                .filter(|rest| rest.starts_with('-'))
                .unwrap_or(arg);
            if arg.contains(&*self.scratch.to_string_lossy()) {
                return Err(Reason::UnknownPlan.of(arg));
            } else if SIDE_FILES.iter().any(|start| one_dash.starts_with(start))
                || (!is_linked && names_a_file(arg, &self.command.directory))
            {
                return Err(Reason::SideFiles.of(arg));
            }
        }
        Ok(())
    }
}
