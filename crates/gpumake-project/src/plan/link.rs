//! Plans libraries and programs: their archives and links.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Language;
use gpumake_toolchain::commands::DeviceCode;
use gpumake_toolchain::commands::FlagKind;
use indexmap::IndexSet;

use super::flag_order::Inherited;
use super::link_needs::LinkNeeds;
use super::planner::{Planner, Purpose};
use super::run_paths::{Site, bundled_libraries, to_top};
use super::step::{BuildStepId, Tool, ToolCall, Work};
use crate::dependencies::{Found, Origin, folders_in};
use crate::manifest::{Mistake, Text, strings};
use crate::target::{Library, Linkage, TargetId};

/// The name of the library folder in the build's own output.
const LIBRARY_FOLDER: &str = "lib";

impl<'a> Planner<'a> {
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
            Linkage::Shared if self.platform.has_dlls() => Some(self.dll(id, library)),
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
            if !self.inputs.targets.linked_into(id).iter().any(has_file) {
                return Err(no_sources(&target.name));
            }
        }
        let device_links = self.device_links(id);
        let link_to = |planner: &mut Self, folder: PathBuf, libraries: &Path| {
            let site = Site::Machine(Path::new("..").join(libraries));
            let file = folder.join(planner.platform.program(target.file_stem()));
            planner.link(id, &device_links, file, &[], &site)
        };
        let file = link_to(self, layout.programs(), Path::new(LIBRARY_FOLDER));
        if let Purpose::Install(folder) = self.inputs.purpose
            && target.installed
            && folder != LIBRARY_FOLDER
            && !self.platform.has_dlls()
        {
            self.product(id).staged = Some(link_to(self, layout.staging().join("bin"), folder));
        }
        self.data_files(id);
        self.complete(id, Some(file));
        Ok(())
    }

    /// Records the goals of a target: its own steps, and the goals of all that it uses.
    pub(super) fn complete(&mut self, id: TargetId, file: Option<BuildStepId>) {
        let uses = self.inputs.targets[id].uses.iter();
        let used = uses.flat_map(|used| &self.plan.product(used.target).goals);
        let mut goals: IndexSet<BuildStepId> = used.copied().collect();
        let product = self.product(id);
        goals.extend(product.headers.iter().chain(&product.data));
        match file {
            Some(file) => goals.extend([file]),
            None => goals.extend(product.objects.iter().map(|object| object.step)),
        }
        product.goals = goals.into_iter().collect();
        product.file = file;
    }

    /// For users who build without nvcc, an installed library with relocatable code gets a second
    /// archive that also holds a device link. The first cannot hold one, or nvlink would skip it.
    fn static_library(&mut self, id: TargetId) -> BuildStepId {
        let (target, layout) = (&self.inputs.targets[id], self.inputs.layout);
        let name = self.platform.static_library(target.file_stem());
        let mut objects = self.plan.product(id).objects.iter();
        let is_relocatable =
            objects.any(|it| it.language == Language::Cuda && it.device != DeviceCode::Whole);
        let is_installed = matches!(self.inputs.purpose, Purpose::Install(_)) && target.installed;
        if is_installed && is_relocatable {
            let output = layout.staging().join("lib").join(&name);
            let device_link = self.cuda_device_link(id);
            self.product(id).staged = Some(self.archive(id, device_link, output));
        }
        // Each dependency has a folder, since two of them may well name a library alike.
        let folder = layout
            .libraries()
            .join(Path::new(&*target.name).with_file_name(""));
        self.archive(id, None, folder.join(name))
    }

    fn archive(
        &mut self,
        id: TargetId,
        device_link: Option<BuildStepId>,
        output: PathBuf,
    ) -> BuildStepId {
        let members: Vec<_> = self.object_steps(id).chain(device_link).collect();
        let inputs = self.outputs(&members);
        let call = ToolCall::new(self.inputs.toolset.host.archive(&output, &inputs), inputs);
        self.add(Work::Tool(Tool::Archive, call), output, members)
    }

    fn shared_library(&mut self, id: TargetId, library: &Library) -> BuildStepId {
        let (name, platform) = (self.inputs.targets[id].file_stem(), self.platform);
        // A process loads one library of each name, and other packages may have one that is called the same.
        let in_python = format!("{name}-{}", self.inputs.project);
        let name = match self.inputs.purpose {
            Purpose::Editable => &in_python,
            _ => name,
        };
        let names = library.file_names(name, platform).into_iter();
        let files = Vec::from_iter(names.map(|name| self.inputs.layout.libraries().join(name)));
        let flags = platform.shared_library_flags(&library.soname(name, platform), &files[0]);
        let device_links = self.device_links(id);
        let site = Site::Machine(PathBuf::new());
        let step = self.link(id, &device_links, files[0].clone(), &flags, &site);
        self.plan.steps[step.0].outputs = files;
        if self.inputs.purpose == Purpose::Wheel {
            // A wheel cannot hold links, so the file has the name by which it is loaded.
            let soname = library.soname(&in_python, platform);
            let file = bundled_libraries(self.inputs.project).join(&soname);
            let output = self.inputs.layout.staging().join("python").join(&file);
            let flags = platform.shared_library_flags(&soname, soname.as_ref());
            let staged = self.link(
                id,
                &device_links,
                output,
                &flags,
                &Site::Wheel(to_top(&file)),
            );
            self.product(id).staged = Some(staged);
        }
        step
    }

    /// A DLL goes beside the programs that load it, and its import library among the libraries.
    fn dll(&mut self, id: TargetId, library: &Library) -> BuildStepId {
        let (target, layout, platform) =
            (&self.inputs.targets[id], self.inputs.layout, self.platform);
        let name = platform.shared_library(target.file_stem());
        let import_library = layout
            .libraries()
            .join(platform.linked_library(target.file_stem()));
        let mut flags = platform.shared_library_flags(&name, &import_library);
        let hiding = platform.hidden_symbols_flag(library.hidden);
        flags.extend(hiding.map(str::to_owned));
        let export_list = (platform.needs_export_list() && !library.hidden).then(|| {
            let objects = Vec::from_iter(self.object_steps(id));
            let file = layout.objects(&target.name).join("+exports.def");
            flags.push(format!("-def:{}", file.display()));
            self.add(Work::ExportList(self.outputs(&objects)), file, objects)
        });
        let (device_links, site) = (self.device_links(id), Site::Machine(PathBuf::new()));
        let id = self.link(
            id,
            &device_links,
            layout.programs().join(name),
            &flags,
            &site,
        );
        let step = &mut self.plan.steps[id.0];
        step.outputs.insert(1, import_library);
        step.after.extend(export_list);
        id
    }

    /// The device links that a program or a shared library needs: one for each vendor, at most.
    pub(super) fn device_links(&mut self, id: TargetId) -> Vec<BuildStepId> {
        let links = [self.cuda_device_link(id), self.hip_device_link(id)];
        links.into_iter().flatten().collect()
    }

    pub(super) fn link(
        &mut self,
        id: TargetId,
        device_links: &[BuildStepId],
        output: PathBuf,
        mode: &[String],
        site: &Site,
    ) -> BuildStepId {
        let (targets, toolset) = (self.inputs.targets, self.inputs.toolset);
        let needs = LinkNeeds::of(id, targets, &self.plan);
        let runtimes = match (needs.runtimes(toolset), needs.hip_runtime(toolset)) {
            (Ok(cuda), Ok(hip)) => cuda.into_iter().chain(hip),
            (Err(mistake), _) | (_, Err(mistake)) => {
                let mistake = mistake.or_at(targets[id].name.offset);
                return self.add(Work::Unbuildable(mistake), output, Vec::new());
            }
        };
        let linked = targets.linked_into(id);
        let library_file = |&used: &TargetId| {
            let product = self.plan.product(used);
            let bundled = product.staged.filter(|_| matches!(site, Site::Wheel(_)));
            targets[used].library().and(bundled.or(product.file))
        };
        // HIP's device link holds its objects' host code too.
        let replaced = self.relocatable_objects(id, Language::Hip);
        let objects = self.plan.product(id).objects.iter();
        let objects = objects
            .filter(|it| !replaced.contains(*it))
            .map(|it| it.step);
        let mut after = Vec::from_iter(objects.chain(device_links.iter().copied()));
        after.extend(linked.iter().filter_map(library_file));
        let inputs = Vec::from_iter(
            after
                .iter()
                .map(|&step| self.plan.step(step).linked_file().to_owned()),
        );
        let used = targets.dependencies(linked.iter().copied());
        let mut found = Vec::from_iter(used.map(|it| it.for_type(targets[id].cmake_type())));
        found.extend(self.driver_stubs(id, &found).into_iter().chain(runtimes));

        let language = match needs.has_cxx {
            true => Language::Cxx,
            false => Language::C,
        };
        let (platform, profile) = (self.platform, self.inputs.profile);
        let debug_file = platform.debug_file(&output).filter(|_| profile.debug_info);
        let debug_flags = (debug_file.iter())
            .flat_map(|it| ["-debug".to_owned(), format!("-pdb:{}", it.display())]);
        let before = (toolset.link_flags.iter().cloned()).chain(strings(&profile.link_flags));
        let own = strings(&targets[id].settings.link_flags)
            .chain(strings(targets.passed_link_flags(linked)));
        let (before, own) = (Vec::from_iter(before), Vec::from_iter(own));
        let mut foreign = folders_in(&[&before[..], &own].concat(), self.inputs.layout.root());
        foreign.extend_from_slice(&toolset.library_path);
        let order = toolset.search_order(&found, &foreign);

        // The build's own libraries come before any folder that may have an installed copy of them.
        let shared = self.shared_libraries(id);
        let leading_paths = self.run_paths(site, !shared.is_empty(), &[&order.leading]);
        let other_paths = &self.run_paths(site, false, &found) - &leading_paths;
        let run_path_flags = |folders: IndexSet<_>| {
            folders
                .into_iter()
                .flat_map(|it| platform.run_path_flags(it))
        };
        let libraries = (!shared.is_empty()).then(|| self.inputs.layout.libraries());
        let for_linker = |flag: &String| platform.link_argument(flag);
        let of_compile = self.ordered_flags(language, Inherited::default(), &self.flags_of(id));
        let compile_flags = Vec::from_iter(of_compile.of(FlagKind::Host).cloned());
        let mut command = (toolset.host.link(language, &compile_flags))
            .args(debug_flags)
            .args(run_path_flags(leading_paths))
            .args(
                libraries
                    .iter()
                    .flat_map(|it| platform.indirect_library_flags(it)),
            )
            .args(
                order
                    .leading
                    .link_flags
                    .iter()
                    .chain(&before)
                    .map(for_linker),
            )
            .args(mode)
            .args(platform.output_flags(&output))
            .args(&inputs)
            .args(
                own.iter()
                    .chain(found.iter().flat_map(|it| &it.link_flags))
                    .map(for_linker),
            )
            .args(run_path_flags(other_paths));
        if matches!(site, Site::Wheel(_)) && !self.inputs.profile.debug_info {
            command = command.arg(self.platform.strip_flag());
        }
        after.extend(shared);
        let step = self.add(Work::Link(ToolCall::new(command, inputs)), output, after);
        self.plan.steps[step.0].outputs.extend(debug_file);
        self.plan.warnings.extend(order.warnings);
        step
    }

    /// The stubs of the driver's libraries that shared libraries call and are not `linked` yet.
    /// The linker checks what shared libraries call, and the real driver may not be installed.
    fn driver_stubs(&self, id: TargetId, linked: &[&Found]) -> Vec<&'a Found> {
        let targets = self.inputs.targets;
        let is_stub = |found: &&Found| matches!(found.origin, Origin::DriverStub(_));
        let all = targets.dependencies(targets.transitive_uses(id));
        Vec::from_iter(all.filter(|found| is_stub(found) && !linked.contains(found)))
    }

    /// The steps of all the project's shared libraries that are loaded with this target.
    pub(super) fn shared_libraries(&self, id: TargetId) -> Vec<BuildStepId> {
        let loaded = self.inputs.targets.loaded_with(id);
        Vec::from_iter(loaded.filter_map(|library| self.plan.product(library).file))
    }

    fn object_steps(&self, id: TargetId) -> impl Iterator<Item = BuildStepId> {
        let objects = self.plan.product(id).objects.iter();
        objects.map(|object| object.step)
    }
}

pub(super) fn no_sources(name: &Text) -> Mistake {
    name.mistake(format!("`{name}` has no sources to build"))
        .hint("list its files in `sources`")
}
