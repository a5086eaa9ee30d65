//! A build step: some output files, and the work that makes them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpumake_engine::{Command, Digest};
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
        let mut fields = FieldHasher::default();
        fields.variables(&command);
        Self {
            language,
            dialect,
            digest: fields.command(&command).command(&for_editor).digest(),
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
        let mut fields = FieldHasher::default();
        fields.bytes(context.as_bytes()).each(&self.outputs);
        match &self.work {
            Work::Compile { compiler, source } => {
                fields.bytes(compiler.digest.as_bytes()).each([source])
            }
            Work::Tool(_, call) | Work::Link(call) | Work::Generate { call, .. } => {
                if !call.command.variables.is_empty() {
                    fields.variables(&call.command);
                }
                fields.command(&call.command).each(&call.inputs)
            }
            Work::Coff(CoffData { processor, arrays }) => {
                let arrays = arrays
                    .iter()
                    .flat_map(|(symbol, file)| [symbol.as_ref(), file.as_os_str()]);
                fields.each(["coff", processor]).each(arrays)
            }
            Work::ExportList(objects) => fields.each(["export"]).each(objects),
            Work::Write(text) => fields.each(["write", text]),
            Work::Copy(from) => fields.each(["copy"]).each([from]),
            Work::Inline { source, folders } => {
                fields.each(["inline"]).each([source]).each(folders)
            }
            Work::Database(digest) => fields.bytes(digest.as_bytes()),
            Work::Unbuildable(_) => &mut fields,
        }
        .digest()
    }
}

/// Hashes values together with their lengths, so that different lists never give the same bytes.
pub(super) struct FieldHasher(Vec<u8>);

impl Default for FieldHasher {
    fn default() -> Self {
        Self(Vec::with_capacity(256))
    }
}

impl FieldHasher {
    pub(crate) fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend(bytes.len().to_le_bytes());
        self.0.extend(bytes);
        self
    }

    /// Adds a list, and marks its end.
    pub(crate) fn each(
        &mut self,
        values: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> &mut Self {
        for value in values {
            self.bytes(value.as_ref().as_encoded_bytes());
        }
        self.0.extend(usize::MAX.to_le_bytes());
        self
    }

    fn variables(&mut self, command: &Command) -> &mut Self {
        self.each((command.variables.iter()).flat_map(|(name, value)| [name, value]))
    }

    fn command(&mut self, command: &Command) -> &mut Self {
        self.each([&command.program]).each(&command.args)
    }

    pub(crate) fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}
