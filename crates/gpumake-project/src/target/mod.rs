//! A project's targets once the manifest is resolved: every name is known, every file exists.

mod absence;
mod id;
mod run;
mod settings;

use std::collections::BTreeSet;
use std::ops::Index;
use std::path::PathBuf;

use gpumake_toolchain::embed::Format;
use gpumake_toolchain::{Language, Platform, Version};
use indexmap::IndexMap;

use crate::cuda_compiler::CudaCompiler;
use crate::dependencies::{Found, TargetType};
use crate::manifest::{ArchText, Located, Text};
use crate::tuning::Tunable;
pub(crate) use absence::{Absence, LeftOut};
pub(crate) use id::{TargetId, Use};
pub use run::Role;
pub(crate) use run::{Invocation, Run};
pub(crate) use settings::{
    DataFile, FlagTable, Flags, ProfileKeys, Settings, Source, SourceSettings, macro_name,
    override_defines,
};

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
