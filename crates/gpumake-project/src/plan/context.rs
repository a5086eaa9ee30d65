//! What all of one target's sources are compiled with.
//!
//! Flags go from the general to the particular, so that later ones win: the built-in profile, the
//! environment, the manifest's profile, the target, the source.

use std::path::PathBuf;

use gpumake_toolchain::Language;
use gpumake_toolchain::commands::CompileOptions;
use indexmap::IndexSet;

use super::planner::Planner;
use super::step::BuildStepId;
use crate::dependencies::Found;
use crate::manifest::{Text, strings};
use crate::target::{Flags, SourceSettings, TargetId};

/// A target's own settings, together with those that it gets from the targets that it uses.
#[derive(Default)]
pub(super) struct CompileContext<'a> {
    pub(super) flags: Flags,
    pub(super) include: IndexSet<PathBuf>,
    /// The steps that make headers which the sources may include.
    pub(super) after: Vec<BuildStepId>,
    /// The target's own and those of what it uses. The compiler reports any that conflict.
    public_defines: Vec<&'a Text>,
    dependencies: Vec<&'a Found>,
    library_flags: Vec<&'static str>,
}

impl CompileContext<'_> {
    /// The flags of a source with these settings of its own.
    pub(super) fn flags_with(&self, own: Option<&SourceSettings>) -> Flags {
        let mut flags = self.flags.clone();
        own.into_iter().for_each(|own| flags.extend(&own.flags));
        flags
    }
}

impl<'a> Planner<'a> {
    pub(super) fn compile_context(&self, id: TargetId) -> CompileContext<'a> {
        let targets = self.inputs.targets;
        let (target, visible) = (&targets[id], targets.visible_to(id));
        let mut context = CompileContext {
            flags: self.flags_of(id),
            include: target.settings.include.iter().cloned().collect(),
            dependencies: targets.dependencies(visible.iter().copied()).collect(),
            ..CompileContext::default()
        };
        for seen in std::iter::once(id).chain(visible) {
            let (settings, product) = (&targets[seen].settings, self.plan.product(seen));
            let folders = settings.public_include.iter().chain(&product.generated);
            context.include.extend(folders.cloned());
            context.public_defines.extend(&settings.public_defines);
            context.after.extend(&product.ready);
        }
        if let Some(library) = target.library() {
            let flags = &mut context.library_flags;
            flags.push(self.platform.position_independent_flag());
            flags.extend((library.hidden).then(|| self.platform.hidden_visibility_flag()));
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
        let mut host_flags = Vec::new();
        for found in &context.dependencies {
            // nvcc finds the toolkit's headers by itself.
            if language.is_host() || !found.is_from_toolkit() {
                host_flags.extend_from_slice(&found.compile_flags);
            }
        }
        host_flags.extend(context.library_flags.iter().map(ToString::to_string));
        host_flags.extend(self.host_flags(language, flags));
        let defines = context.public_defines.iter().copied().chain(&flags.defines);
        CompileOptions {
            include: context.include.iter().cloned().collect(),
            host_flags,
            defines: strings(defines).collect(),
            ..CompileOptions::default()
        }
    }

    /// The profile's, the environment's and the manifest's flags for gcc or clang.
    pub(super) fn host_flags(&self, language: Language, flags: &Flags) -> Vec<String> {
        let (profile, toolset) = (self.inputs.profile, self.inputs.toolset);
        let (from_environment, standard, own) = match language {
            Language::C => (&toolset.c_flags, &profile.c_standard, &flags.c),
            _ => (&toolset.cxx_flags, &profile.cxx_standard, &flags.cxx),
        };
        let default_level = Some(profile.default_level).filter(|_| profile.level.is_none());
        let mut all = Vec::from_iter(default_level.map(|level| format!("-O{level}")));
        all.extend(profile.debug_info.then(|| "-g".to_owned()));
        all.extend((!profile.assertions).then(|| "-DNDEBUG".to_owned()));
        all.extend_from_slice(from_environment);
        all.extend(profile.level.iter().map(|level| format!("-O{level}")));
        all.extend(strings(standard.iter().chain(own)));
        all
    }
}
