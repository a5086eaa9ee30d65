//! Plans archives and links.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Language;
use indexmap::IndexSet;

use super::compile::values;
use super::{BuildStepId, DeviceCode, Object, Plan, Planner, Reach, Tool, ToolCall, Toolset, Work};
use crate::dependencies::{Found, Origin};
use crate::manifest::{Mistake, Text};
use crate::target::{Kind, Library, Linkage, TargetId, Targets};

/// The name of the library folder in the build's own output.
const LIBRARY_FOLDER: &str = "lib";

/// What the objects and static libraries of a link need of it.
pub(crate) struct LinkNeeds {
    pub(crate) has_cxx: bool,
    pub(crate) has_cuda: bool,
    pub(crate) device: DeviceCode,
    /// Whether the manifest chooses the CUDA runtime itself, through `uses`.
    names_runtime: bool,
}

impl LinkNeeds {
    pub(crate) fn of(id: TargetId, targets: &Targets, plan: &Plan) -> Self {
        let linked = Reach(targets).linked(id);
        let objects = linked_objects(id, targets, plan);
        Self {
            has_cxx: objects.iter().any(|object| object.language != Language::C),
            has_cuda: objects
                .iter()
                .any(|object| object.language == Language::Cuda),
            device: objects
                .iter()
                .map(|object| object.device)
                .max()
                .unwrap_or_default(),
            names_runtime: dependencies(targets, linked.iter().copied())
                .any(|found| found.origin == Origin::Runtime),
        }
    }

    /// The toolkit's runtimes that the link needs.
    pub(crate) fn runtimes<'t>(&self, toolset: &'t Toolset) -> Result<Vec<&'t Found>, Mistake> {
        let Some(cuda) = toolset.cuda.as_ref().filter(|_| self.has_cuda) else {
            return Ok(Vec::new());
        };
        let device = Some(&cuda.device_runtime).filter(|_| self.device != DeviceCode::Whole);
        let host = cuda.runtime.as_ref().filter(|_| !self.names_runtime);
        (device.into_iter().chain(host))
            .map(|found| found.as_ref().map_err(Mistake::clone))
            .collect()
    }
}

/// A target's objects, and those of the static libraries on its link line.
pub(super) fn linked_objects(id: TargetId, targets: &Targets, plan: &Plan) -> Vec<Object> {
    let linked = Reach(targets).linked(id).into_iter();
    let archives = linked.filter(|&other| targets[other].linkage() == Some(Linkage::Static));
    let owners = std::iter::once(id).chain(archives);
    owners
        .flat_map(|owner| &plan.product(owner).objects)
        .copied()
        .collect()
}

/// The `link-flags` that some libraries leave to their users: all but a shared library's.
pub(crate) fn unlinked_flags(
    targets: &Targets,
    libraries: impl Iterator<Item = TargetId>,
) -> impl Iterator<Item = &Text> {
    let libraries = libraries.map(|library| &targets[library]);
    let unlinked = libraries.filter(|library| library.linkage() != Some(Linkage::Shared));
    unlinked.flat_map(|library| &library.settings.link_flags)
}

/// A shared library's file, its SONAME and its name for the linker, each once.
pub(crate) fn shared_names(name: &str, library: &Library) -> Vec<String> {
    let plain = format!("lib{name}.so");
    let versions = library
        .versions
        .iter()
        .flat_map(|(soversion, full)| [full, soversion]);
    let mut names: Vec<_> = versions
        .map(|version| format!("{plain}.{version}"))
        .collect();
    names.dedup();
    names.push(plain);
    names
}

impl Planner<'_> {
    pub(super) fn library(&mut self, id: TargetId, library: &Library) -> Result<(), Mistake> {
        self.export_header(id, library);
        self.objects(id)?;
        self.publish_headers(id, library)?;
        let product = self.plan.product(id);
        let file = match library.linkage {
            Linkage::Shared if product.objects.is_empty() && !product.lacks_architectures => {
                return Err(no_sources(&self.inputs.targets[id].name));
            }
            // A library without objects is made of headers alone.
            _ if product.objects.is_empty() => None,
            Linkage::Object => None,
            Linkage::Static => Some(self.static_library(id)),
            Linkage::Shared => Some(self.shared_library(id, library)),
        };
        self.complete(id, file);
        Ok(())
    }

    pub(super) fn program(&mut self, id: TargetId) -> Result<(), Mistake> {
        let (target, layout) = (&self.inputs.targets[id], self.inputs.layout);
        self.objects(id)?;
        let has_file = |&other: &TargetId| self.plan.product(other).file.is_some();
        if self.plan.product(id).objects.is_empty() {
            if self.plan.product(id).lacks_architectures {
                return Ok(());
            }
            if !self.reach().linked(id).iter().any(has_file) {
                return Err(no_sources(&target.name));
            }
        }
        let device_link = self.device_link(id);
        let link_to = |planner: &mut Self, folder: PathBuf, libraries: &Path| {
            let run_path = format!("$ORIGIN/../{}", libraries.display());
            planner.link(id, device_link, folder.join(&*target.name), &[], &run_path)
        };
        let file = link_to(self, layout.programs(), Path::new(LIBRARY_FOLDER));
        let other_folder = self
            .inputs
            .install_libraries
            .filter(|&folder| target.installed && folder != LIBRARY_FOLDER);
        self.product(id).staged =
            other_folder.map(|folder| link_to(self, layout.staging().join("bin"), folder));
        self.complete(id, Some(file));
        Ok(())
    }

    fn complete(&mut self, id: TargetId, file: Option<BuildStepId>) {
        let used = self.inputs.targets[id]
            .uses
            .iter()
            .flat_map(|used| &self.plan.product(used.target).goals);
        let mut goals: IndexSet<BuildStepId> = used.copied().collect();
        let product = self.product(id);
        goals.extend(&product.headers);
        match file {
            Some(file) => goals.extend([file]),
            None => goals.extend(product.objects.iter().map(|object| object.step)),
        }
        product.goals = goals.into_iter().collect();
        product.file = file;
    }

    /// For users who build without nvcc, an installed library with relocatable code gets a second
    /// archive that also holds a device link. The first cannot: nvlink would pass over its objects.
    fn static_library(&mut self, id: TargetId) -> BuildStepId {
        let (target, layout) = (&self.inputs.targets[id], self.inputs.layout);
        let name = format!("lib{}.a", target.name);
        let is_relocatable = self
            .plan
            .product(id)
            .objects
            .iter()
            .any(|object| object.device != DeviceCode::Whole);
        if self.inputs.install_libraries.is_some() && target.installed && is_relocatable {
            let device_link = self.device_link(id);
            self.product(id).staged =
                Some(self.archive(id, device_link, layout.staging().join("lib").join(&name)));
        }
        self.archive(id, None, layout.libraries().join(name))
    }

    fn archive(
        &mut self,
        id: TargetId,
        device_link: Option<BuildStepId>,
        output: PathBuf,
    ) -> BuildStepId {
        let members: Vec<_> = self.object_steps(id).chain(device_link).collect();
        let mut call = ToolCall::new(&self.inputs.toolset.archiver);
        // `q` keeps members that share a file name, where `r` would replace them.
        call.args(["qcsD"]).args([&output]);
        for &member in &members {
            call.input(self.output(member));
        }
        self.add(Work::Tool(Tool::Archive, call), output, members)
    }

    fn shared_library(&mut self, id: TargetId, library: &Library) -> BuildStepId {
        let folder = self.inputs.layout.libraries();
        let names = shared_names(&self.inputs.targets[id].name, library);
        let soname = &names[names.len().saturating_sub(2)];
        let flags = ["-shared".to_owned(), format!("-Wl,-soname,{soname}")];
        let device_link = self.device_link(id);
        let step = self.link(id, device_link, folder.join(&names[0]), &flags, "$ORIGIN");
        self.plan.steps[step.0]
            .outputs
            .extend(names[1..].iter().map(|name| folder.join(name)));
        step
    }

    fn link(
        &mut self,
        id: TargetId,
        device_link: Option<BuildStepId>,
        output: PathBuf,
        mode: &[String],
        run_path: &str,
    ) -> BuildStepId {
        let (targets, toolset) = (self.inputs.targets, self.inputs.toolset);
        let needs = LinkNeeds::of(id, targets, &self.plan);
        let runtimes = match needs.runtimes(toolset) {
            Ok(runtimes) => runtimes,
            Err(mistake) => {
                return self.add(
                    Work::Refused(mistake.or_at(targets[id].name.offset)),
                    output,
                    Vec::new(),
                );
            }
        };
        let linked = self.reach().linked(id);
        let libraries = linked
            .iter()
            .filter_map(|&other| targets[other].library().and(self.plan.product(other).file));
        let mut after: Vec<_> = self
            .object_steps(id)
            .chain(device_link)
            .chain(libraries)
            .collect();

        let mut call = self.linker(id, needs.has_cxx);
        call.args(mode).args(["-o"]).args([&output]);
        for &input in &after {
            call.input(self.output(input));
        }
        call.args(values(&targets[id].settings.link_flags));
        call.args(unlinked_flags(targets, linked.iter().copied()).map(|flag| &flag.value));
        let found: Vec<_> = dependencies(targets, linked)
            .chain(self.driver_stubs(id))
            .chain(runtimes)
            .collect();
        call.args(found.iter().flat_map(|found| &found.link_flags));

        let shared = self.shared_libraries(id);
        self.add_run_paths(&mut call, (!shared.is_empty()).then_some(run_path), &found);
        after.extend(shared);
        self.add(Work::Link(call), output, after)
    }

    /// `own` leads to the project's shared libraries, if the output loads any.
    fn add_run_paths(&self, call: &mut ToolCall, own: Option<&str>, found: &[&Found]) {
        if let Some(own) = own {
            call.args(["-Xlinker", "-rpath", "-Xlinker", own]);
            call.args(["-Xlinker", "-rpath-link", "-Xlinker"])
                .args([self.inputs.layout.libraries()]);
        }
        let folders: IndexSet<_> = found.iter().flat_map(|found| &found.run_paths).collect();
        for folder in folders {
            call.args(["-Xlinker", "-rpath", "-Xlinker"]).args([folder]);
        }
    }

    /// The compiler that links gets the compile flags too, as `-fsanitize` and `-flto` need.
    fn linker(&self, id: TargetId, has_cxx: bool) -> ToolCall {
        let (profile, toolset) = (self.inputs.profile, self.inputs.toolset);
        let language = if has_cxx { Language::Cxx } else { Language::C };
        let driver = toolset.driver(language);
        let mut flags = profile.flags.clone();
        flags.extend(&self.inputs.targets[id].settings.flags);
        let mut call = ToolCall::new(&driver.program);
        call.args(&driver.args)
            .args(self.host_flags(language, &flags));
        call.args(&toolset.link_flags)
            .args(values(&profile.link_flags));
        call
    }

    /// The linker checks what shared libraries call, and the driver may not be installed.
    fn driver_stubs(&self, id: TargetId) -> Option<&Found> {
        let targets = self.inputs.targets;
        let is_stub = |found: &&Found| found.origin == Origin::DriverStub;
        let is_linked = dependencies(targets, self.reach().linked(id)).any(|found| is_stub(&found));
        dependencies(targets, self.reach().all(id))
            .find(is_stub)
            .filter(|_| !is_linked)
    }

    /// The steps of all the project's shared libraries that are loaded with this target.
    pub(super) fn shared_libraries(&self, id: TargetId) -> Vec<BuildStepId> {
        let all = self.reach().all(id).into_iter();
        let shared =
            all.filter(|&other| self.inputs.targets[other].linkage() == Some(Linkage::Shared));
        shared
            .filter_map(|other| self.plan.product(other).file)
            .collect()
    }

    fn object_steps(&self, id: TargetId) -> impl Iterator<Item = BuildStepId> {
        self.plan
            .product(id)
            .objects
            .iter()
            .map(|object| object.step)
    }
}

fn no_sources(name: &Text) -> Mistake {
    name.mistake(format!("`{name}` has no sources to build"))
        .hint("list its files in `sources`")
}

fn dependencies(
    targets: &Targets,
    among: impl IntoIterator<Item = TargetId>,
) -> impl Iterator<Item = &Found> {
    among.into_iter().filter_map(|id| match &targets[id].kind {
        Kind::Dependency(found) => Some(found),
        _ => None,
    })
}
