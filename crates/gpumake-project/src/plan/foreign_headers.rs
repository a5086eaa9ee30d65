//! The flags for the headers of other projects.
//!
//! Folders are searched in this order: those of fetched and local dependencies, of installed ones, of the
//! environment, and of the toolkit.

use std::path::{Path, PathBuf};

use gpumake_toolchain::{Dialect, Language};
use indexmap::IndexSet;

use super::context::CompileContext;
use super::planner::{Inputs, Planner};
use super::step::KEEP_HEADER_PATHS;
use crate::dependencies::{Found, Origin, SYSTEM_INCLUDE, folders_named_by};
use crate::target::Kind;

/// In a project with Python modules, a link to each of the installed dependencies' folders of headers. No
/// prefix map holds for `std::source_location` in device code, which would put their paths into a wheel.
pub(super) fn header_links(inputs: Inputs<'_>) -> Vec<(PathBuf, PathBuf)> {
    let has_device_code_in_wheel = inputs.targets.python.is_some() && inputs.toolset.cuda.is_some();
    let mut links = Vec::new();
    for target in inputs
        .targets
        .all
        .iter()
        .filter(|_| has_device_code_in_wheel)
    {
        // The device code of PyTorch and of the toolkit names its files only by `__FILE__`.
        if let Kind::Dependency(found) = &target.kind
            && !found.is_from_toolkit()
            && found.origin != Origin::Torch
        {
            let of_cuda = found.flags_for(Language::Cuda).map(|it| &it.flags);
            let folders = folders_named_by(of_cuda.unwrap_or(&found.compile_flags));
            let is_toolkits = |it: &Path| {
                inputs
                    .toolset
                    .cuda
                    .iter()
                    .any(|cuda| it.starts_with(&cuda.root))
            };
            for (number, folder) in folders
                .filter(|it| it.is_absolute() && !is_toolkits(it))
                .enumerate()
            {
                let name = format!("{}+{number}", target.name.replace('/', "+"));
                links.push((inputs.layout.external().join(name), folder.to_owned()));
            }
        }
    }
    links
}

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
        let includes = toolset
            .cuda
            .iter()
            .flat_map(|it| &it.includes)
            .map(PathBuf::as_path);
        let includes =
            Vec::from_iter(includes.chain(of_toolkit.iter().flat_map(|it| it.include_folders())));
        let is_toolkits = |flag: &String| {
            let folder = flag.strip_prefix(SYSTEM_INCLUDE).map(Path::new);
            folder.is_some_and(|folder| includes.contains(&folder))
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
            flags.iter_mut().for_each(|flag| self.name_by_link(flag));
            flags.extend(self.prefix_maps(context, &flags));
        }
        flags
    }

    /// Has a flag name its folder by the link that [`header_links`] has for it, if any.
    fn name_by_link(&self, flag: &mut String) {
        let named = [SYSTEM_INCLUDE, "-I"].into_iter().find_map(|option| {
            let folder = Path::new(flag.strip_prefix(option)?);
            let (link, _) = self.plan.links.iter().find(|(_, real)| *real == folder)?;
            Some(format!("{option}{}", link.display()))
        });
        named.into_iter().for_each(|named| *flag = named);
    }

    /// The folders that the environment and nvcc add as if by `-I`.
    fn unlisted_folders(&self, language: Language) -> Vec<PathBuf> {
        let toolset = self.inputs.toolset;
        let cuda = toolset.cuda.as_ref().filter(|_| language == Language::Cuda);
        let of_host = match language {
            Language::C => &toolset.c_flags,
            _ => &toolset.cxx_flags,
        };
        let mut flags = of_host.iter().chain(cuda.iter().flat_map(|it| &it.flags));
        let mut folders = Vec::from_iter(
            cuda.iter()
                .flat_map(|it| it.includes.iter().map(PathBuf::as_path)),
        );
        while let Some(flag) = flags.next() {
            folders.extend(match flag.strip_prefix("-I") {
                Some("") => flags.next().map(Path::new),
                joined => joined.map(Path::new),
            });
        }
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

    /// The flags that keep `__FILE__` from putting a path of this machine into a wheel.
    fn prefix_maps(&self, context: &CompileContext<'_>, flags: &[String]) -> Vec<String> {
        let folders = context
            .include
            .iter()
            .map(PathBuf::as_path)
            .chain(folders_named_by(flags));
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
}
