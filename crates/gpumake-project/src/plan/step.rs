//! A build step: some output files, and the work that makes them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpumake_engine::{Command, Digest, Hasher};
use gpumake_toolchain::arch::Target;
use gpumake_toolchain::{Dialect, Language, Platform};

use crate::manifest::Mistake;

/// Keeps gcc from replacing the path of a system header with its real one where that is shorter,
/// which would undo the links of the [external folder](crate::Layout::external).
pub(super) const KEEP_HEADER_PATHS: &str = "-fno-canonical-system-headers";

/// A step's position in its plan. A step only waits for earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BuildStepId(pub(crate) usize);

/// Paths in a step are relative to the project's root, or absolute.
#[derive(Debug)]
pub(crate) struct BuildStep {
    pub(crate) work: Work,
    /// What its outputs are for. A cross build also has steps for this machine.
    pub(crate) platform: Platform,
    /// The main output comes first, and names the step.
    pub(crate) outputs: Vec<PathBuf>,
    pub(crate) after: Vec<BuildStepId>,
}

#[derive(Debug)]
pub(crate) enum Work {
    /// The headers that it reads are known only after it has run.
    Compile {
        compiler: Arc<Compiler>,
        source: PathBuf,
    },
    /// A tool whose inputs are known beforehand.
    Tool(Tool, ToolCall),
    /// The command of a `[[generate]]`. Its folder holds the outputs and nothing else.
    Generate {
        call: ToolCall,
        folder: PathBuf,
        /// Whether `call` lists every program that does its work. If not, it runs in every build.
        is_cacheable: bool,
    },
    /// A link. Its further outputs are a DLL's import library and debug information, or else
    /// symbolic links, each to the output before it.
    Link(ToolCall),
    /// An object for Windows that holds files as arrays.
    Coff(CoffData),
    /// A definition file that exports what these objects define.
    ExportList(Vec<PathBuf>),
    Write(String),
    Copy(PathBuf),
    /// A source with its local includes put in place.
    Inline {
        source: PathBuf,
        folders: Vec<PathBuf>,
    },
    /// `compile_commands.json`, made from the compile steps when this digest of them changes.
    Database(Digest),
    /// This machine cannot make the output. That is reported only if the build needs this step.
    Unbuildable(Mistake),
}

#[derive(Debug)]
pub(crate) struct CoffData {
    pub(crate) processor: String,
    /// Each array's symbol, and the file with its bytes.
    pub(crate) arrays: Vec<(String, PathBuf)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Archive,
    Assemble,
    DeviceLink,
    /// One whose object holds no path of this machine, since it may go into a wheel.
    PathlessDeviceLink,
    HipDeviceLink,
}

/// A command that runs in the project's root, with the files that it reads.
#[derive(Debug)]
pub(crate) struct ToolCall {
    pub(crate) command: Command,
    pub(crate) inputs: Vec<PathBuf>,
}

impl ToolCall {
    pub(super) fn new(command: Command, inputs: Vec<PathBuf>) -> Self {
        Self { command, inputs }
    }
}

/// A compile command without its source and output. A target's sources share one.
#[derive(Debug)]
pub(crate) struct Compiler {
    pub(crate) language: Language,
    pub(super) command: Command,
    /// How both commands are given the source and the output.
    pub(crate) dialect: Dialect,
    /// The equivalent command for editors, which do not understand nvcc's flags.
    pub(crate) for_editor: Command,
    /// Warnings about host flags that were dropped or rewritten for nvcc.
    pub(crate) warnings: Vec<String>,
    /// The folder for nvcc's intermediate files, which must be made before it runs.
    pub(crate) intermediates: Option<PathBuf>,
    /// The architectures whose machine code it makes, for a device link.
    pub(super) machine_code: Vec<Target>,
    /// The user's own flags for further architectures.
    pub(super) architecture_options: Vec<String>,
    /// Of both commands. It is computed once, since thousands of sources may share them.
    pub(super) digest: Digest,
}

impl Compiler {
    pub(super) fn new(
        language: Language,
        dialect: Dialect,
        command: Command,
        mut for_editor: Command,
    ) -> Self {
        for_editor.args.retain(|arg| arg != KEEP_HEADER_PATHS);
        let mut fields = Hasher::default();
        add_variables(&mut fields, &command);
        add_command(add_command(&mut fields, &command), &for_editor);
        Self {
            language,
            dialect,
            digest: fields.finish(),
            command,
            for_editor,
            warnings: Vec::new(),
            intermediates: None,
            machine_code: Vec::new(),
            architecture_options: Vec::new(),
        }
    }

    pub(crate) fn command(&self, source: &Path, output: &Path) -> Command {
        self.command
            .clone()
            .args(self.dialect.file_args(source, output))
    }
}

impl BuildStep {
    pub(crate) fn output(&self) -> &Path {
        &self.outputs[0]
    }

    /// The output that a link takes: of a DLL, its import library.
    pub(crate) fn linked_file(&self) -> &Path {
        match (&self.work, &self.outputs[..]) {
            (Work::Link(_), [file, import_library, ..])
                if file.extension() == Some("dll".as_ref()) =>
            {
                import_library
            }
            _ => self.output(),
        }
    }

    /// Every file and folder that the step writes.
    pub(crate) fn written_paths(&self) -> impl Iterator<Item = &Path> {
        let intermediates = match &self.work {
            Work::Compile { compiler, .. } => compiler.intermediates.as_ref(),
            Work::Generate { folder, .. } => Some(folder),
            _ => None,
        };
        self.outputs
            .iter()
            .chain(intermediates)
            .map(PathBuf::as_path)
    }

    /// The language that the step compiles, if it is a compile.
    pub(crate) fn language(&self) -> Option<Language> {
        match &self.work {
            Work::Compile { compiler, .. } => Some(compiler.language),
            _ => None,
        }
    }

    /// The command that the step runs, if it runs one.
    pub(crate) fn command(&self) -> Option<Command> {
        match &self.work {
            Work::Compile { compiler, source } => Some(compiler.command(source, self.output())),
            Work::Tool(_, call) | Work::Link(call) | Work::Generate { call, .. } => {
                Some(call.command.clone())
            }
            _ => None,
        }
    }

    /// A hash of everything that decides the step's result, apart from the contents of files.
    pub(crate) fn digest(&self, context: Digest) -> Digest {
        let mut fields = Hasher::default();
        fields.add(context.as_bytes());
        fields.add_list(&self.outputs);
        match &self.work {
            Work::Compile { compiler, source } => {
                fields.add(compiler.digest.as_bytes());
                fields.add_list([source])
            }
            Work::Tool(_, call) | Work::Link(call) | Work::Generate { call, .. } => {
                if !call.command.variables.is_empty() {
                    add_variables(&mut fields, &call.command);
                }
                add_command(&mut fields, &call.command).add_list(&call.inputs)
            }
            Work::Coff(CoffData { processor, arrays }) => {
                let arrays = arrays
                    .iter()
                    .flat_map(|(symbol, file)| [symbol.as_ref(), file.as_os_str()]);
                fields.add_list(["coff", processor]).add_list(arrays)
            }
            Work::ExportList(objects) => fields.add_list(["export"]).add_list(objects),
            Work::Write(text) => fields.add_list(["write", text]),
            Work::Copy(from) => fields.add_list(["copy"]).add_list([from]),
            Work::Inline { source, folders } => fields
                .add_list(["inline"])
                .add_list([source])
                .add_list(folders),
            Work::Database(digest) => fields.add_list([digest.to_string()]),
            Work::Unbuildable(_) => &mut fields,
        };
        fields.finish()
    }
}

fn add_variables(fields: &mut Hasher, command: &Command) {
    fields.add_list((command.variables.iter()).flat_map(|(name, value)| [name, value]));
}

fn add_command<'a>(fields: &'a mut Hasher, command: &Command) -> &'a mut Hasher {
    fields.add_list([&command.program]).add_list(&command.args)
}
