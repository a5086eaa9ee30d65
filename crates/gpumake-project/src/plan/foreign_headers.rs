//! The flags for the headers of other projects.
//!
//! Folders are searched in this order: those of fetched and local dependencies, of installed ones, of the
//! environment, and of the toolkit.

use std::path::{Path, PathBuf};

use gpumake_toolchain::flags::include_options;
use gpumake_toolchain::{Dialect, Language};

use super::context::CompileContext;
use super::planner::Planner;
use super::step::KEEP_HEADER_PATHS;
use crate::dependencies::{Found, SYSTEM_INCLUDE};

impl Planner<'_> {
    pub(super) fn foreign_flags(
        &self,
        context: &CompileContext<'_>,
        language: Language,
    ) -> Vec<String> {
        let toolset = self.inputs.toolset;
        let system = context.system_include.iter();
        let mut flags =
            Vec::from_iter(system.map(|it| format!("{SYSTEM_INCLUDE}{}", it.display())));
        let (of_toolkit, others): (Vec<&Found>, _) =
            (context.dependencies.iter()).partition(|it| it.is_from_toolkit());
        // nvcc finds the toolkit's headers by itself.
        let needed = of_toolkit.iter().filter(|_| language.is_host());
        for found in others.iter().chain(needed) {
            let own = found.flags_for(language).map(|it| &it.flags);
            flags.extend_from_slice(own.unwrap_or(&found.compile_flags));
        }
        // They come last, so that every language prefers another copy of one, as nvcc does.
        let includes = Vec::from_iter(of_toolkit.iter().flat_map(|it| it.include_folders()));
        let is_toolkits = |flag: &String| {
            let folder = flag.strip_prefix(SYSTEM_INCLUDE).map(Path::new);
            folder.is_some_and(|it| toolset.is_toolkit_include(it) || includes.contains(&it))
        };
        flags.sort_by_key(is_toolkits);
        let (external, dialect) = (self.inputs.layout.external(), self.dialect_of(language));
        // A compiler searches every `-I` before any system folder. So a system folder loses that
        // status if one that belongs after it would hide one of its headers.
        let mut later = self.unlisted_folders(language);
        for flag in flags.iter_mut().rev() {
            if let Some(folder) = flag.strip_prefix(SYSTEM_INCLUDE) {
                *flag = match !is_toolkits(flag) && self.shares_an_entry(Path::new(folder), &later)
                {
                    true => format!("-I{folder}"),
                    false => format!("{}{folder}", dialect.system_include_flag()),
                };
            }
            later.extend(
                flag.strip_prefix("-I")
                    .map(|it| self.real_folder(Path::new(it))),
            );
        }
        let has_links = (context.system_include.iter()).any(|it| it.starts_with(&external));
        // A prefix map, like a link, holds only for the path as it is spelled.
        let maps_paths = self.inputs.targets.python.is_some();
        if dialect == Dialect::Gcc && (has_links || maps_paths) {
            flags.push(KEEP_HEADER_PATHS.to_owned());
        }
        if maps_paths {
            flags.extend(self.prefix_maps(context));
        }
        flags
    }

    /// The folders that the environment and nvcc add as if by `-I`.
    fn unlisted_folders(&self, language: Language) -> Vec<PathBuf> {
        let toolset = self.inputs.toolset;
        let cuda = toolset.cuda.as_ref().filter(|_| language == Language::Cuda);
        let of_host = match language {
            Language::C => &toolset.c_flags,
            _ => &toolset.cxx_flags,
        };
        let flags = Vec::from_iter(of_host.iter().chain(cuda.iter().flat_map(|it| &it.flags)));
        let mut folders = Vec::from_iter(
            cuda.iter()
                .flat_map(|it| it.includes.iter().map(PathBuf::as_path)),
        );
        let ordinary = include_options::find(&flags).filter(|it| it.is_ordinary);
        folders.extend(ordinary.map(|it| Path::new(it.folder)));
        folders.extend(toolset.include_path.iter().map(PathBuf::as_path));
        folders.iter().map(|it| self.real_folder(it)).collect()
    }

    /// Whether one of `others` has another file or folder with the name of one in `folder`.
    fn shares_an_entry(&self, folder: &Path, others: &[PathBuf]) -> bool {
        if others.is_empty() {
            return false;
        }
        let folder = self.real_folder(folder);
        let others = Vec::from_iter(others.iter().filter(|other| **other != folder));
        let mut entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
        entries.any(|entry| others.iter().any(|it| it.join(entry.file_name()).exists()))
    }

    /// Where a folder of a command is. A dependency's link may be yet to be made.
    fn real_folder(&self, folder: &Path) -> PathBuf {
        let mut links = self.inputs.targets.links.iter();
        let linked =
            links.find_map(|(link, real)| Some(real.join(folder.strip_prefix(link).ok()?)));
        let folder = linked.unwrap_or_else(|| self.inputs.layout.root().join(folder));
        folder.canonicalize().unwrap_or(folder)
    }
}
