//! Keeps this machine's paths out of a wheel.
//!
//! In a project with Python modules, compilers reach absolute folders through links with relative names.
//! A prefix map would not hold for `std::source_location` in device code.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Language;
use gpumake_toolchain::commands::{CompileOptions, as_argument};
use indexmap::IndexSet;

use super::context::CompileContext;
use super::planner::Planner;

impl Planner<'_> {
    /// Has the options name each absolute include folder by a link.
    pub(super) fn hide_local_paths(
        &self,
        context: &CompileContext<'_>,
        options: &mut CompileOptions,
    ) {
        options.rename_include_folders(|folder| self.link_to(folder, context));
    }

    /// What a compiler calls a source. Editors know C and C++ by their own paths, and a prefix map serves those.
    pub(super) fn source_argument(
        &self,
        context: &CompileContext<'_>,
        source: &Path,
        language: Language,
    ) -> PathBuf {
        let folder = source.parent().filter(|_| language == Language::Cuda);
        match (
            folder.and_then(|it| self.link_to(it, context)),
            source.file_name(),
        ) {
            (Some(link), Some(name)) => link.join(name),
            _ => as_argument(source),
        }
    }

    /// The flags for `__FILE__` in the folders that have no link.
    pub(super) fn prefix_maps(&self, context: &CompileContext<'_>) -> Vec<String> {
        let toolset = self.inputs.toolset;
        // It is absolute if it is outside the project.
        let output = self.inputs.layout.external();
        let cuda = toolset.cuda.iter().map(|it| (it.root.as_path(), "cuda"));
        let others = (context.source_folders.iter().copied())
            .chain(toolset.include_path.iter().map(PathBuf::as_path))
            .chain(output.parent())
            .chain(toolset.hip.iter().map(|hip| hip.root.as_path()));
        let all = IndexSet::<_>::from_iter(others.map(|it| (it, "external")).chain(cuda));
        (all.into_iter().filter(|(folder, _)| folder.is_absolute()))
            .map(|(folder, name)| format!("-fmacro-prefix-map={}={name}", folder.display()))
            .collect()
    }

    /// A new link is named after the target, so that a change to one does not rename the links of another.
    fn link_to(&self, folder: &Path, context: &CompileContext<'_>) -> Option<PathBuf> {
        if self.inputs.targets.python.is_none() || !folder.is_absolute() {
            return None;
        }
        let external = self.inputs.layout.external();
        let is_output = external.parent().is_some_and(|it| folder.starts_with(it));
        // nvcc names the toolkit's folders itself.
        if is_output || self.inputs.toolset.is_toolkit_include(folder) {
            return None;
        }
        let mut links = self.links.borrow_mut();
        if let Some((link, _)) = links.iter().find(|(_, real)| *real == folder) {
            return Some(link.clone());
        }
        let owner = context.name.replace('/', "+");
        let mut names = (0..).map(|number| external.join(format!("{owner}+{number}")));
        let link = names.find(|it| !links.contains_key(it))?;
        links.insert(link.clone(), folder.to_owned());
        Some(link)
    }
}
