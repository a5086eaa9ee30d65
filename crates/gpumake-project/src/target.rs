//! A project's targets once the manifest is resolved: every name is known, every file exists.

use std::collections::{BTreeSet, HashSet};
use std::ops::Index;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gpumake_toolchain::embed::Format;
use gpumake_toolchain::{Language, Platform, Version};
use indexmap::IndexMap;

use crate::cuda_compiler::CudaCompiler;
use crate::dependencies::{Found, TargetType};
use crate::manifest::{ArchText, Located, Mistake, SwitchKeys, Text};
use crate::standard::Standard;
use crate::tuning::Tunable;

/// A target's position in [`Targets`]. What a target uses comes before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TargetId(pub(crate) usize);

/// Everything that the manifest declares under the chosen options, on this machine.
#[derive(Debug, Default)]
pub(crate) struct Targets {
    pub(crate) all: Vec<Target>,
    pub(crate) runs: Vec<Run>,
    pub(crate) left_out: Vec<LeftOut>,
    /// Each link of the [external folder](crate::Layout::external), with the folder that it leads to.
    pub(crate) links: IndexMap<PathBuf, PathBuf>,
    /// Set if the project has Python modules.
    pub(crate) python: Option<PythonProject>,
    /// Whether a dependency was passed over, so that what it would fetch is not known.
    pub(crate) skips_dependencies: bool,
}

/// What all of a project's Python modules have in common.
#[derive(Debug)]
pub(crate) struct PythonProject {
    /// The interpreter that they are built for.
    pub(crate) interpreter: PathBuf,
    /// The oldest Python that can load them, if they keep to the stable ABI.
    pub(crate) stable_abi: Option<Version>,
    /// The project's Python packages and single modules, from its root.
    pub(crate) packages: Vec<PathBuf>,
}

impl Targets {
    pub(crate) fn iter(&self) -> impl Iterator<Item = (TargetId, &Target)> {
        let numbered = self.all.iter().enumerate();
        numbered.map(|(index, target)| (TargetId(index), target))
    }

    /// All but the programs that a `[[test]]` or a `[[bench]]` declares.
    pub(crate) fn apart_from_runs(&self) -> impl Iterator<Item = (TargetId, &Target)> {
        let tables: BTreeSet<_> = self.runs.iter().map(|run| run.name.offset).collect();
        self.iter()
            .filter(move |(_, target)| !tables.contains(&target.name.offset))
    }
}

impl Index<TargetId> for Targets {
    type Output = Target;

    fn index(&self, id: TargetId) -> &Target {
        &self.all[id.0]
    }
}

/// Something that can be built or used. `U` is how it refers to the targets that it uses.
#[derive(Debug)]
pub(crate) struct Target<U = Use> {
    /// For a target of a dependency's manifest, `DEPENDENCY/NAME`.
    pub(crate) name: Text,
    /// The dependency that it is or belongs to, unless it is the project's own.
    pub(crate) owner: Option<String>,
    pub(crate) output_name: Option<Text>,
    pub(crate) kind: Kind,
    pub(crate) settings: Settings,
    pub(crate) uses: Vec<U>,
    /// The targets whose files are copied beside its program, each with the folder there.
    pub(crate) built_data: Vec<(U, PathBuf)>,
    pub(crate) installed: bool,
}

impl<U> Target<U> {
    /// A target of the project's own that is not installed.
    pub(crate) fn new(name: Text, kind: Kind, settings: Settings, uses: Vec<U>) -> Self {
        Self {
            name,
            owner: None,
            output_name: None,
            kind,
            settings,
            uses,
            built_data: Vec::new(),
            installed: false,
        }
    }

    /// Its name in its own manifest.
    pub(crate) fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// The name of its program, or the name in its library's files.
    pub(crate) fn file_stem(&self) -> &str {
        (self.output_name.as_ref()).map_or(self.short_name(), |name| name)
    }
}

impl Target {
    pub(crate) fn library(&self) -> Option<&Library> {
        match &self.kind {
            Kind::Library(library) => Some(library),
            _ => None,
        }
    }

    pub(crate) fn linkage(&self) -> Option<Linkage> {
        self.library().map(|library| library.linkage)
    }

    /// Whether it has or makes a source that is compiled as `language`.
    pub(crate) fn compiles(&self, language: Language, compiler: CudaCompiler) -> bool {
        let is_in_it = |path: &PathBuf| compiler.language_of(path) == Some(language);
        match &self.kind {
            Kind::Embed(embed) if !embed.is_compiled() => false,
            Kind::Generate(generate) => generate.outputs.iter().any(|output| is_in_it(output)),
            Kind::Tune(tune) => {
                tune.is_cuda() && language == Language::Cuda && compiler == CudaCompiler::Nvcc
            }
            _ => (self.settings.sources.iter()).any(|source| is_in_it(&source.path)),
        }
    }

    /// What it is to a CMake package that it uses.
    pub(crate) fn cmake_type(&self) -> TargetType {
        match (&self.kind, self.linkage()) {
            (Kind::Program, _) => TargetType::Program,
            (Kind::PythonModule(_), _) => TargetType::Module,
            (_, Some(Linkage::Shared)) => TargetType::Shared,
            (_, Some(Linkage::Static)) => TargetType::Static,
            _ => TargetType::Object,
        }
    }

    /// The architecture lists that its sources have of their own.
    pub(crate) fn source_archs(&self) -> impl Iterator<Item = &Located<ArchText>> {
        let sources = self.settings.sources.iter();
        sources.filter_map(|source| source.own.as_ref()?.archs.as_ref())
    }
}

#[derive(Debug)]
pub(crate) enum Kind {
    Library(Library),
    Program,
    /// Its file, below the folder that Python searches.
    PythonModule(PathBuf),
    Embed(Embed),
    Generate(Generate),
    Tune(Box<Tune>),
    Dependency(Found),
}

#[derive(Debug)]
pub(crate) struct Library {
    pub(crate) linkage: Linkage,
    pub(crate) headers: Vec<Located<PathBuf>>,
    pub(crate) export_macro: Option<Text>,
    pub(crate) hidden: bool,
    /// The versions in the SONAME and in the file's name, if the library has any.
    pub(crate) versions: Option<(String, String)>,
}

impl Library {
    /// A static library that publishes no headers.
    pub(crate) fn archive() -> Self {
        Self {
            linkage: Linkage::Static,
            headers: Vec::new(),
            export_macro: None,
            hidden: false,
            versions: None,
        }
    }

    /// Its files in the library folder. For a shared library that is its own file and then the
    /// links to it, its SONAME and the linker's name; or for a DLL, the import library alone.
    pub(crate) fn file_names(&self, name: &str, platform: Platform) -> Vec<String> {
        if self.linkage != Linkage::Shared {
            return vec![platform.static_library(name)];
        }
        if platform.has_dlls() {
            return vec![platform.linked_library(name)];
        }
        let full = (self.versions.as_ref()).map(|(_, full)| platform.versioned_library(name, full));
        let mut names = Vec::from_iter(full);
        names.extend([self.soname(name, platform), platform.shared_library(name)]);
        names.dedup();
        names
    }

    /// The macro that tells the export header that it is read by the library's own sources, where
    /// those need another attribute than its users.
    pub(crate) fn building_macro(&self, platform: Platform) -> Option<String> {
        let name = self.export_macro.as_ref()?;
        (self.linkage != Linkage::Static && platform.has_dlls()).then(|| format!("{name}_BUILDING"))
    }

    /// The name by which programs load it, if it is a shared library.
    pub(crate) fn soname(&self, name: &str, platform: Platform) -> String {
        match &self.versions {
            Some((soversion, _)) => platform.versioned_library(name, soversion),
            None => platform.shared_library(name),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    Shared,
    Static,
    Object,
}

#[derive(Debug)]
pub(crate) struct Embed {
    /// What each source becomes. `None` embeds its bytes unchanged.
    pub(crate) format: Option<Format>,
    pub(crate) prefix: Option<Text>,
    pub(crate) archs: Option<Located<ArchText>>,
}

impl Embed {
    pub(crate) fn is_compiled(&self) -> bool {
        self.format.is_some_and(|format| format != Format::Source)
    }
}

/// A tunable as a target of the build.
#[derive(Debug)]
pub(crate) struct Tune {
    pub(crate) tunable: Tunable,
    /// The name and the text of each header.
    pub(crate) headers: [(String, String); 2],
    /// Warnings about results that the build cannot use.
    pub(crate) warnings: Vec<String>,
}

impl Tune {
    pub(crate) fn is_cuda(&self) -> bool {
        self.tunable.recipe.language == Language::Cuda
    }
}

#[derive(Debug)]
pub(crate) struct Generate {
    /// The folder that `${out}` stands for.
    pub(crate) folder: PathBuf,
    /// The files made, below that folder.
    pub(crate) outputs: Vec<Located<PathBuf>>,
    pub(crate) generator: Generator,
}

impl Generate {
    /// The files made, from the project's root.
    pub(crate) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let outputs = self.outputs.iter();
        outputs.map(|output| self.folder.join(&output.value))
    }
}

#[derive(Debug)]
pub(crate) enum Generator {
    /// A command. If the target uses a program by the same name, that is the one to run.
    Command {
        program: Text,
        args: Vec<String>,
        /// The folder of its manifest, from the project's root.
        directory: PathBuf,
        inputs: Vec<PathBuf>,
    },
    /// A template, already filled in.
    Contents(String),
}

impl Generator {
    pub(crate) fn program(&self) -> Option<&Text> {
        match self {
            Self::Command { program, .. } => Some(program),
            Self::Contents(_) => None,
        }
    }
}

/// An edge to a target that is used.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub(crate) target: TargetId,
    pub(crate) public: bool,
}

/// What a target is made of. Paths are relative to the project's root, or absolute.
#[derive(Debug, Default)]
pub(crate) struct Settings {
    pub(crate) sources: Vec<Source>,
    pub(crate) include: Vec<PathBuf>,
    pub(crate) public_include: Vec<PathBuf>,
    pub(crate) public_defines: Vec<Text>,
    /// The oldest standard of C++ in which its headers compile.
    pub(crate) minimum_standard: Option<Standard>,
    pub(crate) link_flags: Vec<Text>,
    pub(crate) flags: Flags,
    pub(crate) data: Vec<DataFile>,
}

/// A file that is copied beside a program.
#[derive(Clone, Debug)]
pub(crate) struct DataFile {
    pub(crate) source: PathBuf,
    /// Its path from the program's folder.
    pub(crate) destination: PathBuf,
}

/// The flags of a compile command.
#[derive(Clone, Debug, Default)]
pub(crate) struct Flags {
    pub(crate) defines: Vec<Text>,
    pub(crate) c: Vec<Text>,
    pub(crate) cxx: Vec<Text>,
    pub(crate) cuda: Vec<Text>,
    pub(crate) hip: Vec<Text>,
    pub(crate) c_standard: Option<Located<Standard>>,
    pub(crate) cxx_standard: Option<Located<Standard>>,
    pub(crate) switches: SwitchKeys,
}

impl Flags {
    /// Adds flags that come later on the command line, and so win.
    pub(crate) fn extend(&mut self, later: &Self) {
        override_defines(&mut self.defines, &later.defines);
        // A later table's standard also replaces one that an earlier table gives as a flag.
        for (flags, standard) in [
            (&mut self.c, &later.c_standard),
            (&mut self.cxx, &later.cxx_standard),
        ] {
            flags.retain(|flag| standard.is_none() || Standard::in_flag(flag).is_none());
        }
        self.c.extend_from_slice(&later.c);
        self.cxx.extend_from_slice(&later.cxx);
        self.cuda.extend_from_slice(&later.cuda);
        self.hip.extend_from_slice(&later.hip);
        self.c_standard = later.c_standard.clone().or(self.c_standard.take());
        self.cxx_standard = later.cxx_standard.clone().or(self.cxx_standard.take());
        self.switches = self.switches.then(later.switches);
    }
}

/// Adds macros, in place of those with the same names: a compiler would warn of each repeat.
pub(crate) fn override_defines(defines: &mut Vec<Text>, later: &[Text]) {
    let names: HashSet<&str> = later.iter().map(|define| macro_name(define)).collect();
    defines.retain(|define| !names.contains(macro_name(define)));
    defines.extend_from_slice(later);
}

/// The name in `NAME`, `NAME=VALUE` or `NAME(PARAMETERS)=VALUE`.
pub(crate) fn macro_name(define: &str) -> &str {
    define.split(['=', '(']).next().unwrap_or_default()
}

#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) path: Located<PathBuf>,
    pub(crate) own: Option<Box<SourceSettings>>,
}

#[derive(Debug, Default)]
pub(crate) struct SourceSettings {
    pub(crate) flags: Flags,
    pub(crate) archs: Option<Located<ArchText>>,
}

/// Whether a file is included by sources, and not compiled itself.
pub(crate) fn is_header(path: &Path) -> bool {
    const EXTENSIONS: [&str; 13] = [
        "h", "hh", "hpp", "hxx", "h++", "H", "cuh", "inl", "inc", "ipp", "tpp", "tcc", "def",
    ];
    (path.extension()).is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}

/// Which command runs a `Run`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// `gpumake test`.
    Test,
    /// `gpumake bench`.
    Bench,
    /// `gpumake task`.
    Task,
}

impl Role {
    /// What one run of this role is called.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Test => "test",
            Self::Bench => "benchmark",
            Self::Task => "task",
        }
    }
}

/// A test, a benchmark or a task.
#[derive(Debug)]
pub(crate) struct Run<Program = TargetId, Used = TargetId> {
    pub(crate) name: Text,
    pub(crate) role: Role,
    /// The program of the project that it runs, by itself or through its command.
    pub(crate) program: Option<Program>,
    /// What else is built before it.
    pub(crate) uses: Vec<Used>,
    /// An unset environment variable is reported only if this run is asked for.
    pub(crate) invocation: Result<Invocation, Mistake>,
}

impl Run {
    /// The targets that are built before it.
    pub(crate) fn needs(&self) -> impl Iterator<Item = TargetId> {
        self.program.iter().chain(&self.uses).copied()
    }
}

/// How a program is run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Invocation {
    /// A program and its first arguments. Without any, the run's own program starts.
    pub(crate) command: Vec<String>,
    pub(crate) args: Vec<String>,
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) directory: PathBuf,
    pub(crate) timeout: Option<Duration>,
    pub(crate) needs_gpu: bool,
    pub(crate) skip_status: u8,
}

/// A target or a task that the manifest declares, and that this build does not have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LeftOut {
    pub(crate) name: String,
    pub(crate) role: Option<Role>,
    pub(crate) absence: Absence,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Absence {
    /// The manifest's own condition for it is false. A build does not report this.
    Disabled(String),
    /// Something that it needs is not there.
    Unavailable(String),
}

impl Absence {
    /// What the users of the target `name` give as the reason that they are left out too.
    pub(crate) fn for_users(&self, name: &str) -> String {
        match self {
            Self::Unavailable(reason) => reason.clone(),
            Self::Disabled(reason) => format!("`{name}` is left out, as {reason}"),
        }
    }

    pub(crate) fn reason(&self) -> &str {
        match self {
            Self::Disabled(reason) | Self::Unavailable(reason) => reason,
        }
    }
}
