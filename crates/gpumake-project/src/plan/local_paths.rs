//! Keeps the paths of this machine's headers out of a wheel.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Language;
use indexmap::{IndexMap, IndexSet};

use super::context::CompileContext;
use super::planner::{Inputs, Planner};
use crate::dependencies::{Origin, SYSTEM_INCLUDE, folders_named_by};
use crate::target::Kind;

/// In a project with Python modules and CUDA, a link to each folder of headers that has an absolute
/// path. No prefix map holds for `std::source_location` in device code.
pub(super) fn header_links(inputs: Inputs<'_>) -> Vec<(PathBuf, PathBuf)> {
    let (Some(_), Some(cuda)) = (&inputs.targets.python, &inputs.toolset.cuda) else {
        return Vec::new();
    };
    let mut links = IndexMap::new();
    let mut add = |owner: &str, folders: Vec<&Path>| {
        let is_local = |it: &&Path| it.is_absolute() && cuda.includes.iter().all(|own| own != it);
        for (number, folder) in folders.into_iter().filter(is_local).enumerate() {
            let name = format!("{}+{number}", owner.replace('/', "+"));
            links
                .entry(folder.to_owned())
                .or_insert_with(|| inputs.layout.external().join(name));
        }
    };
    add(
        "",
        Vec::from_iter(inputs.profile.cuda_include.iter().map(PathBuf::as_path)),
    );
    for target in &inputs.targets.all {
        let own = (target.settings.include.iter()).chain(&target.settings.public_include);
        let mut folders = Vec::from_iter(own.map(PathBuf::as_path));
        // For the headers of PyTorch and of the toolkit, the prefix map of `__FILE__` has to serve.
        if let Kind::Dependency(found) = &target.kind
            && found.origin != Origin::Torch
        {
            let of_cuda = found.flags_for(Language::Cuda).map(|it| &it.flags);
            folders.extend(folders_named_by(of_cuda.unwrap_or(&found.compile_flags)));
        }
        add(&target.name, folders);
    }
    Vec::from_iter(links.into_iter().map(|(folder, link)| (link, folder)))
}

impl Planner<'_> {
    /// Changes and adds to a source's `flags` for the headers of other projects.
    pub(super) fn hide_local_paths(&self, context: &CompileContext<'_>, flags: &mut Vec<String>) {
        flags.iter_mut().for_each(|flag| self.name_by_link(flag));
        flags.extend(self.prefix_maps(context, flags));
    }

    /// The link that [`header_links`] has for a folder, if any.
    pub(super) fn link_to(&self, folder: &Path) -> Option<&PathBuf> {
        let mut links = self
            .plan
            .links
            .iter()
            .filter(|_| self.inputs.targets.python.is_some());
        links.find_map(|(link, real)| (real == folder).then_some(link))
    }

    /// Has a flag name its folder by its link.
    fn name_by_link(&self, flag: &mut String) {
        let named = [SYSTEM_INCLUDE, "-I"].into_iter().find_map(|option| {
            let link = self.link_to(Path::new(flag.strip_prefix(option)?))?;
            Some(format!("{option}{}", link.display()))
        });
        named.into_iter().for_each(|named| *flag = named);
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
