//! The units of a plan: each step makes some files, and says how.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpumake_engine::{Command, Digest};
use gpumake_toolchain::Language;
use gpumake_toolchain::arch::Target;

use crate::manifest::Mistake;

/// A step's position in its plan. A step only waits for earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BuildStepId(pub(crate) usize);

/// Paths in a step are relative to the project's root, or absolute.
#[derive(Debug)]
pub(crate) struct BuildStep {
    pub(crate) work: Work,
    /// The main output comes first, and names the step.
    pub(crate) outputs: Vec<PathBuf>,
    pub(crate) after: Vec<BuildStepId>,
}

#[derive(Debug)]
pub(crate) enum Work {
    /// The compiler says what else it read.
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
    },
    /// The other outputs are symbolic links, each to the one before.
    Link(ToolCall),
    Write(String),
    Copy(PathBuf),
    /// A source with its local includes put in place.
    Inline {
        source: PathBuf,
        folders: Vec<PathBuf>,
    },
    /// `compile_commands.json`, made from the compile steps when this digest of them changes.
    Database(Digest),
    /// This machine cannot make the output. It is a mistake only to ask for it.
    Refused(Mistake),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Archive,
    Assemble,
    DeviceLink,
}

/// A command that runs in the project's root, with the files that it reads.
#[derive(Debug, Default)]
pub(crate) struct ToolCall {
    pub(crate) program: OsString,
    pub(crate) args: Vec<OsString>,
    pub(crate) inputs: Vec<PathBuf>,
}

impl ToolCall {
    pub(crate) fn new(program: &Path) -> Self {
        Self {
            program: program.into(),
            ..Self::default()
        }
    }

    pub(crate) fn args(
        &mut self,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> &mut Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Adds a file as an argument and as an input.
    pub(crate) fn input(&mut self, file: &Path) -> &mut Self {
        self.inputs.push(file.to_owned());
        self.args([file])
    }

    pub(crate) fn command(&self, root: &Path) -> Command {
        Command::new(&self.program, root).args(&self.args)
    }
}

/// A compile command without its source and output. A target's sources share one.
#[derive(Debug)]
pub(crate) struct Compiler {
    pub(crate) language: Language,
    program: PathBuf,
    args: Vec<OsString>,
    /// The same in clang's words, program first, for editors.
    pub(crate) for_editor: Vec<OsString>,
    /// What became of flags that nvcc cannot take as they are.
    pub(crate) notes: Vec<String>,
    /// A folder that the compiler writes into, and does not make.
    pub(crate) side_folder: Option<PathBuf>,
    /// The machine code that it makes for a device link to take.
    pub(crate) machine_code: Vec<Target>,
    pub(crate) digest: Digest,
}

impl Compiler {
    pub(crate) fn new(language: Language, program: &Path, args: Vec<OsString>) -> Self {
        Self {
            language,
            digest: FieldHasher::default().each([program]).each(&args).digest(),
            for_editor: std::iter::once(program.into())
                .chain(args.iter().cloned())
                .collect(),
            program: program.to_owned(),
            args,
            notes: Vec::new(),
            side_folder: None,
            machine_code: Vec::new(),
        }
    }

    /// Gives editors another command than the one that runs.
    pub(crate) fn set_for_editor(&mut self, command: Vec<OsString>) {
        self.digest = FieldHasher::default()
            .bytes(self.digest.as_bytes())
            .each(&command)
            .digest();
        self.for_editor = command;
    }

    pub(crate) fn command(&self, root: &Path, source: &Path, output: &Path) -> Command {
        self.without_files(root).arg(source).arg("-o").arg(output)
    }

    pub(crate) fn without_files(&self, root: &Path) -> Command {
        Command::new(&self.program, root).args(&self.args)
    }
}

impl BuildStep {
    pub(crate) fn output(&self) -> &Path {
        &self.outputs[0]
    }

    /// Every file and folder that the step leaves behind.
    pub(crate) fn leaves(&self) -> impl Iterator<Item = &Path> {
        let side_folder = match &self.work {
            Work::Compile { compiler, .. } => compiler.side_folder.as_ref(),
            Work::Generate { folder, .. } => Some(folder),
            _ => None,
        };
        self.outputs.iter().chain(side_folder).map(PathBuf::as_path)
    }

    /// Whether the step compiles a CUDA source.
    pub(crate) fn holds_device_code(&self) -> bool {
        matches!(&self.work, Work::Compile { compiler, .. } if compiler.language == Language::Cuda)
    }

    /// The command that the step runs, if it runs one.
    pub(crate) fn command(&self, root: &Path) -> Option<Command> {
        match &self.work {
            Work::Compile { compiler, source } => {
                Some(compiler.command(root, source, self.output()))
            }
            Work::Tool(_, call) | Work::Link(call) | Work::Generate { call, .. } => {
                Some(call.command(root))
            }
            _ => None,
        }
    }

    /// Names all that decides the step's result, the contents of files aside.
    pub(crate) fn digest(&self, context: Digest) -> Digest {
        let mut fields = FieldHasher::default();
        fields.bytes(context.as_bytes()).each(&self.outputs);
        match &self.work {
            Work::Compile { compiler, source } => {
                fields.bytes(compiler.digest.as_bytes()).each([source])
            }
            Work::Tool(_, call) | Work::Link(call) | Work::Generate { call, .. } => fields
                .each([&call.program])
                .each(&call.args)
                .each(&call.inputs),
            Work::Write(text) => fields.each(["write", text]),
            Work::Copy(from) => fields.each(["copy"]).each([from]),
            Work::Inline { source, folders } => {
                fields.each(["inline"]).each([source]).each(folders)
            }
            Work::Database(digest) => fields.bytes(digest.as_bytes()),
            Work::Refused(_) => &mut fields,
        }
        .digest()
    }
}

/// Values to digest, each with its length, so that no two lists of them give the same bytes.
pub(crate) struct FieldHasher(Vec<u8>);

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

    pub(crate) fn digest(&self) -> Digest {
        Digest::of(&self.0)
    }
}
