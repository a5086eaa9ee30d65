//! What the user of an installed library must compile and link with.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Platform;
use gpumake_toolchain::commands::{DeviceCode, GpuClang};

use crate::Configured;
use crate::dependencies::{Found, Origin, in_header_order};
use crate::manifest::{Mistake, Text, strings};
use crate::plan::{BuildStepId, LinkNeeds};
use crate::target::{Linkage, Target, TargetId};

/// What the package files say of the project as a whole.
pub(super) struct Package<'a> {
    pub(super) platform: Platform,
    pub(super) name: &'a str,
    pub(super) version: &'a str,
    pub(super) description: Option<&'a str>,
    /// The library folder's path below the prefix. It needs no quoting.
    pub(super) libraries: String,
}

impl Package<'_> {
    /// The relative path to the prefix from a folder that is `depth` levels below the library
    /// folder.
    pub(super) fn path_to_prefix(&self, depth: usize) -> String {
        "/..".repeat(depth + self.libraries.split('/').count())
    }
}

/// One installed library, as its users see it.
pub(super) struct Interface {
    pub(super) own: Linked,
    pub(super) is_of_dependency: bool,
    /// Set for a shared library.
    pub(super) soname: Option<String>,
    /// Its files in the library folder, or nothing for a library of headers.
    pub(super) files: Vec<String>,
    pub(super) has_headers: bool,
    pub(super) defines: Vec<String>,
    /// Libraries from outside whose headers its own include.
    pub(super) included: Vec<Found>,
    /// The project's other libraries to link after it, in order.
    pub(super) libraries: Vec<Linked>,
    /// Everything else to link after those, in order.
    pub(super) linked: Vec<Found>,
}

/// The names by which an installed library is linked.
pub(super) struct Linked {
    /// That of its CMake target and of its pkg-config module.
    pub(super) name: String,
    pub(super) file_stem: String,
    /// Whether it is an archive with a shared library beside it, which `-lSTEM` would prefer.
    pub(super) may_be_hidden: bool,
    /// The archive that follows it for users without a device link, if it needs one.
    pub(super) device_linked: Option<String>,
}

impl Configured<'_> {
    pub(super) fn interface(&self, id: TargetId) -> Result<Interface, Mistake> {
        let (targets, name) = (&self.targets, self.targets[id].file_stem());
        let public = Vec::from_iter(std::iter::once(id).chain(targets.public_uses(id)));
        let defines = (public.iter()).flat_map(|&used| &targets[used].settings.public_defines);
        let shared = (targets[id].library()).filter(|library| library.linkage == Linkage::Shared);
        let mut libraries = targets.linked_after(id);
        libraries.retain(|&used| !self.file_names(used).is_empty());
        let names = |used: TargetId| Linked {
            name: targets[used].name.replace('/', "-"),
            file_stem: targets[used].file_stem().to_owned(),
            may_be_hidden: self.may_be_hidden(used),
            device_linked: self.device_linked_name(used),
        };
        let included = Vec::from_iter(targets.dependencies(public.iter().copied()));
        Ok(Interface {
            own: names(id),
            is_of_dependency: targets[id].owner.is_some(),
            soname: shared.map(|library| library.soname(name, self.toolset.host.platform)),
            files: self.file_names(id),
            has_headers: self.header_files(id).next().is_some(),
            defines: strings(defines).collect(),
            included: Vec::from_iter(
                in_header_order(included, self.toolset.host.platform)
                    .into_iter()
                    .cloned(),
            ),
            libraries: libraries.into_iter().map(names).collect(),
            linked: self.linked_from_outside(id)?,
        })
    }

    /// The prefix may have a dependency's own shared library.
    fn may_be_hidden(&self, id: TargetId) -> bool {
        let (target, name) = (&self.targets[id], self.targets[id].file_stem());
        let is_shared = |it: &Target| it.linkage() == Some(Linkage::Shared);
        let hides = |it: &Target| it.installed && is_shared(it) && it.file_stem() == name;
        !is_shared(target) && (target.owner.is_some() || self.targets.all.iter().any(hides))
    }

    /// A library's file, and then its links. One made of headers alone has none.
    pub(super) fn file_names(&self, id: TargetId) -> Vec<String> {
        let (target, platform) = (&self.targets[id], self.toolset.host.platform);
        let built = self.plan.product(id).file.and(target.library());
        built.map_or_else(Vec::new, |built| {
            built.file_names(target.file_stem(), platform)
        })
    }

    /// The file of a shared library that is installed among the programs.
    pub(super) fn dll_name(&self, id: TargetId) -> Option<String> {
        let (target, platform) = (&self.targets[id], self.toolset.host.platform);
        (platform.has_dlls() && target.linkage() == Some(Linkage::Shared))
            .then(|| platform.shared_library(target.file_stem()))
    }

    /// The second archive of a static library with relocatable device code.
    pub(super) fn device_linked_name(&self, id: TargetId) -> Option<String> {
        let (name, platform) = (self.targets[id].file_stem(), self.toolset.host.platform);
        (self.plan.product(id).staged).map(|_| platform.device_linked_library(name))
    }

    /// A library's headers: each one's path below the prefix, and the step that makes it.
    pub(super) fn header_files(
        &self,
        id: TargetId,
    ) -> impl Iterator<Item = (PathBuf, BuildStepId)> {
        let owners = std::iter::once(id).chain(self.targets.public_uses(id));
        let steps = owners.flat_map(move |owner| {
            let steps = self.plan.product(owner).headers.iter();
            let dependency = self.targets[owner].owner.as_deref();
            steps.map(move |&step| (dependency, step))
        });
        steps.filter_map(move |(dependency, step)| {
            let folder = self.project.layout.headers(dependency);
            let name = self.plan.step(step).output().strip_prefix(&folder).ok()?;
            Some((Path::new("include").join(name), step))
        })
    }

    fn linked_from_outside(&self, id: TargetId) -> Result<Vec<Found>, Mistake> {
        let (targets, linked) = (&self.targets, self.targets.linked_after(id));
        let mut all = vec![Found::linked_by(strings(self.passed_link_flags(id)))];
        all.extend(self.exported(linked.clone()));

        let owners = std::iter::once(id).chain(linked);
        let archives = owners.filter(|&owner| targets[owner].linkage() == Some(Linkage::Static));
        let needs = Vec::from_iter(archives.map(|id| LinkNeeds::of(id, targets, &self.plan)));
        let amount = |it: &&LinkNeeds| (it.has_cuda, it.device, it.brought_runtime.is_some());
        // Of equals the first is taken, since it sees every `uses` that names a runtime.
        if let Some(most) = needs.iter().rev().max_by_key(amount) {
            all.extend(most.runtimes(&self.toolset)?.into_iter().cloned());
        }
        if let Some((most, hip)) =
            (needs.iter().max_by_key(|it| it.hip)).zip(self.toolset.hip.as_ref())
        {
            all.extend(most.hip_runtime(&self.toolset)?.cloned());
            if most.hip > Some(DeviceCode::Whole) {
                if !hip.clang.links_whole_archives() {
                    let name = &targets[id].name;
                    let message = format!(
                        "a link with this clang would lose the kernels of the installed `{name}`"
                    );
                    let hint =
                        "make the library shared, set install = false, or use clang 17 or later";
                    return Err(name.mistake(message).hint(hint));
                }
                all.push(Found::linked_by(GpuClang::hip_link_flags(&hip.archs)));
            }
        }
        if needs.iter().any(|needs| needs.has_cxx) {
            // The user may link with a C compiler.
            let platform = self.toolset.host.platform;
            let names = platform
                .cxx_library()
                .into_iter()
                .flat_map(|name| [name, "m"]);
            let flags = names.map(|name| platform.library_flag(name));
            all.push(Found::linked_by(flags));
        }
        all.insert(
            0,
            self.toolset
                .search_order(&Vec::from_iter(&all), &[])
                .leading,
        );
        Ok(all)
    }

    /// The `link-flags` that a library and those after it leave to its users.
    pub(super) fn passed_link_flags(&self, id: TargetId) -> Vec<&Text> {
        let owners = std::iter::once(id).chain(self.targets.linked_after(id));
        self.targets.passed_link_flags(owners).collect()
    }

    /// The dependencies among `ids`, as users link them. Users have a driver or a stub of their
    /// own.
    fn exported(&self, ids: Vec<TargetId>) -> impl Iterator<Item = Found> {
        self.targets.dependencies(ids).cloned().map(|mut found| {
            if let Origin::DriverStub(name) = found.origin {
                found.link_flags = vec![self.toolset.host.platform.library_flag(name)];
            }
            found
        })
    }
}
