//! What all of one target's sources are compiled with.
//!
//! Flags go from the general to the particular, so that later ones win: the built-in profile, the
//! environment, the manifest's profile, the target, the source.

use std::path::{Path, PathBuf};

use gpumake_toolchain::commands::CompileOptions;
use gpumake_toolchain::{Dialect, Language};
use indexmap::IndexSet;

use super::planner::Planner;
use super::step::{BuildStepId, KEEP_HEADER_PATHS};
use crate::dependencies::{Found, LanguageFlags, Origin};
use crate::manifest::{Offset, Text, strings};
use crate::standard::Standard;
use crate::target::{Flags, Kind, SourceSettings, TargetId};

/// How the flags of dependencies name a system folder, whatever the compiler.
const SYSTEM_INCLUDE: &str = "-isystem";

/// A target's own settings, together with those that it gets from the targets that it uses.
#[derive(Default)]
pub(super) struct CompileContext<'a> {
    /// Where the target is declared.
    pub(super) offset: Option<Offset>,
    pub(super) flags: Flags,
    pub(super) include: IndexSet<PathBuf>,
    /// The folders of other projects, whose warnings are not this target's concern.
    pub(super) system_include: IndexSet<PathBuf>,
    /// The steps that make headers which the sources may include.
    pub(super) after: Vec<BuildStepId>,
    /// The target's own and those of what it uses. The compiler reports any that conflict.
    public_defines: Vec<&'a Text>,
    dependencies: Vec<&'a Found>,
    /// The absolute folders of its sources.
    source_folders: Vec<&'a Path>,
    /// The flags that go with the target's kind.
    kind_flags: Vec<String>,
    /// The oldest standard of C++ in which all the headers that it sees compile.
    minimum_standard: Option<Standard>,
}

impl CompileContext<'_> {
    /// The flags of a source with these settings of its own.
    pub(super) fn flags_with(&self, own: Option<&SourceSettings>) -> Flags {
        let mut flags = self.flags.clone();
        own.into_iter().for_each(|own| flags.extend(&own.flags));
        flags
    }

    /// What its dependencies have for the CUDA compiler.
    pub(super) fn cuda_options(&self) -> Vec<String> {
        let all = self
            .own_flags(Language::Cuda)
            .flat_map(|it| &it.cuda_options);
        let mut all = Vec::from_iter(all.cloned());
        if !all.is_empty() {
            all.insert(0, "-forward-unknown-to-host-compiler".to_owned());
        }
        all
    }

    fn own_flags(&self, language: Language) -> impl Iterator<Item = &LanguageFlags> {
        (self.dependencies.iter()).filter_map(move |it| it.flags_for(language))
    }

    fn minimum_for(&self, language: Language) -> Option<Standard> {
        let own = self.own_flags(language);
        let of_cxx = self.minimum_standard.filter(|_| language != Language::C);
        own.filter_map(|it| it.minimum_standard).chain(of_cxx).max()
    }
}

impl<'a> Planner<'a> {
    pub(super) fn compile_context(&self, id: TargetId) -> CompileContext<'a> {
        let targets = self.inputs.targets;
        let (target, visible) = (&targets[id], targets.visible_to(id));
        let mut context = CompileContext {
            offset: Some(target.name.offset),
            flags: self.flags_of(id),
            include: target.settings.include.iter().cloned().collect(),
            dependencies: targets.dependencies(visible.iter().copied()).collect(),
            source_folders: (target.settings.sources.iter())
                .filter_map(|source| source.path.is_absolute().then(|| source.path.parent())?)
                .collect(),
            ..CompileContext::default()
        };
        for seen in std::iter::once(id).chain(visible) {
            let (settings, product) = (&targets[seen].settings, self.plan.product(seen));
            let folders = settings.public_include.iter().chain(&product.generated);
            match targets[seen].owner == target.owner {
                true => context.include.extend(folders.cloned()),
                false => context.system_include.extend(folders.cloned()),
            }
            context.minimum_standard = context.minimum_standard.max(settings.minimum_standard);
            context.public_defines.extend(&settings.public_defines);
            context.after.extend(&product.ready);
        }
        let is_hidden = match &target.kind {
            Kind::Library(library) => library.hidden,
            Kind::PythonModule(_) => true,
            _ => return context,
        };
        let flags = &mut context.kind_flags;
        let hiding = self.platform.hidden_visibility_flag().filter(|_| is_hidden);
        let of_kind = self
            .platform
            .position_independent_flag()
            .into_iter()
            .chain(hiding);
        flags.extend(of_kind.map(str::to_owned));
        let building = target
            .library()
            .and_then(|it| it.building_macro(self.platform));
        flags.extend(building.map(|name| format!("-D{name}")));
        let uses_torch = (context.dependencies.iter()).any(|found| found.origin == Origin::Torch);
        if uses_torch && matches!(target.kind, Kind::PythonModule(_)) {
            let name = target.name.rsplit('.').next().unwrap_or_default();
            flags.push(format!("-DTORCH_EXTENSION_NAME={name}"));
        }
        context
    }

    /// The profile's flags, followed by the target's.
    pub(super) fn flags_of(&self, id: TargetId) -> Flags {
        let mut flags = self.inputs.profile.flags.clone();
        flags.extend(&self.inputs.targets[id].settings.flags);
        flags
    }

    /// The options that host compilers and nvcc have in common, for a source with these `flags`.
    pub(super) fn compile_options(
        &self,
        context: &CompileContext<'_>,
        language: Language,
        flags: &Flags,
    ) -> CompileOptions {
        let mut host_flags = self.foreign_flags(context, language);
        host_flags.extend_from_slice(&context.kind_flags);
        host_flags.extend(self.host_flags(language, flags, context.minimum_for(language)));
        let defines = context.public_defines.iter().copied().chain(&flags.defines);
        CompileOptions {
            include: context.include.iter().cloned().collect(),
            host_flags,
            defines: strings(defines).collect(),
            ..CompileOptions::default()
        }
    }

    /// The flags for the headers of other projects.
    fn foreign_flags(&self, context: &CompileContext<'_>, language: Language) -> Vec<String> {
        let toolset = self.inputs.toolset;
        let system = context.system_include.iter();
        let mut flags =
            Vec::from_iter(system.map(|it| format!("{SYSTEM_INCLUDE}{}", it.display())));
        // The toolkit's headers come last, so that every language prefers a dependency's copy of one.
        let (of_toolkit, others): (Vec<&Found>, _) =
            (context.dependencies.iter()).partition(|it| it.is_from_toolkit());
        // nvcc finds them by itself.
        for found in others
            .into_iter()
            .chain(of_toolkit.into_iter().filter(|_| language.is_host()))
        {
            let own = found.flags_for(language).map(|it| &it.flags);
            flags.extend_from_slice(own.unwrap_or(&found.compile_flags));
        }
        let includes = toolset.cuda.as_ref().map_or(&[][..], |it| &it.includes);
        flags.sort_by_key(|flag| {
            let folder = flag.strip_prefix(SYSTEM_INCLUDE).map(Path::new);
            folder.is_some_and(|folder| includes.iter().any(|it| it == folder))
        });
        let cuda = toolset.cuda.as_ref().filter(|_| language == Language::Cuda);
        let (external, dialect) = (self.inputs.layout.external(), self.dialect_of(language));
        for flag in &mut flags {
            if let Some(folder) = flag.strip_prefix(SYSTEM_INCLUDE) {
                *flag = match cuda.is_some_and(|it| it.overridden_by.contains(Path::new(folder))) {
                    true => format!("-I{folder}"),
                    false => format!("{}{folder}", dialect.system_include_flag()),
                };
            }
        }
        let has_links = (context.system_include.iter()).any(|it| it.starts_with(&external));
        // A prefix map, like a link, holds only for the path as it is spelled.
        let maps_paths = self.inputs.targets.python.is_some();
        if dialect == Dialect::Gcc && (has_links || maps_paths) {
            flags.push(KEEP_HEADER_PATHS.to_owned());
        }
        if maps_paths {
            flags.extend(self.prefix_maps(context, &flags));
        }
        flags
    }

    /// The flags that keep `__FILE__` from putting a path of this machine into a wheel.
    fn prefix_maps(&self, context: &CompileContext<'_>, flags: &[String]) -> Vec<String> {
        let named = flags
            .iter()
            .filter_map(|it| it.strip_prefix(SYSTEM_INCLUDE).or(it.strip_prefix("-I")));
        let folders = context
            .include
            .iter()
            .map(PathBuf::as_path)
            .chain(named.map(Path::new));
        let toolkit = self
            .inputs
            .toolset
            .cuda
            .as_ref()
            .map(|cuda| cuda.root.as_path());
        let all: IndexSet<_> = folders
            .chain(context.source_folders.iter().copied())
            .chain(toolkit)
            .chain(self.inputs.toolset.hip.iter().map(|hip| hip.root.as_path()))
            .collect();
        let map = |folder: &Path| {
            let name = if Some(folder) == toolkit {
                "cuda"
            } else {
                "external"
            };
            format!("-fmacro-prefix-map={}={name}", folder.display())
        };
        all.into_iter()
            .filter(|it| it.is_absolute())
            .map(map)
            .collect()
    }

    /// That of the host compiler which a source of this language meets.
    fn dialect_of(&self, language: Language) -> Dialect {
        let toolset = self.inputs.toolset;
        match (language, &toolset.cuda) {
            (Language::Hip, _) => Dialect::Clang,
            (Language::Cuda, Some(cuda)) => cuda.dialect,
            _ => toolset.host.dialect,
        }
    }

    /// The profile's, the environment's and the manifest's flags for a host compiler. The language's
    /// standard is at least `minimum`.
    pub(super) fn host_flags(
        &self,
        language: Language,
        flags: &Flags,
        minimum: Option<Standard>,
    ) -> Vec<String> {
        let (profile, toolset) = (self.inputs.profile, self.inputs.toolset);
        let (from_environment, stated, own) = match language {
            Language::C => (&toolset.c_flags, &flags.c_standard, &flags.c),
            _ => (&toolset.cxx_flags, &flags.cxx_standard, &flags.cxx),
        };
        let stated = stated.as_ref().map(|it| it.value);
        let default_level = Some(profile.default_level).filter(|_| profile.level.is_none());
        let dialect = self.dialect_of(language);
        // Device code for another platform meets this machine's compiler, which may not know them.
        let takes_users_flags = dialect.spells_like(toolset.host.dialect);
        let mut all = dialect.basic_flags(language, profile.msvc_runtime);
        all.extend(default_level.map(|level| dialect.optimization_flag(level)));
        all.extend((profile.debug_info).then(|| dialect.debug_info_flag().to_owned()));
        all.extend((!profile.assertions).then(|| "-DNDEBUG".to_owned()));
        all.extend(
            from_environment
                .iter()
                .filter(|_| takes_users_flags)
                .cloned(),
        );
        all.extend((profile.level.iter()).map(|level| dialect.optimization_flag(level)));
        all.extend(stated.map(|standard| standard.flag(language, dialect)));
        all.extend(strings(own).filter(|_| takes_users_flags));
        all.extend(minimum.and_then(|it| it.raising(&all, language, dialect)));
        all
    }
}
