//! A project whose manifest has been resolved on this machine, but not yet planned.

use std::path::Path;
use std::rc::Rc;

use gpumake_engine::Engine;
use gpumake_toolchain::{Language, Notify};

use crate::Project;
use crate::downloads::Policy;
use crate::left_out::leave_out_unbuilt;
use crate::manifest::Mistake;
use crate::plan::{self, Generators, Inputs, Plan, Purpose, Toolset};
use crate::resolve::{self, Profile, WrittenArchs};
use crate::scope::Names;
use crate::target::Targets;
use crate::tools::{GpuSources, Side, Tools};

pub(crate) struct Resolved<'a> {
    pub(crate) tools: Rc<Tools<'a>>,
    pub(crate) names: Names<'a>,
    pub(crate) targets: Targets,
    profile: Profile,
    archs: WrittenArchs,
}

impl<'a> Resolved<'a> {
    /// Resolves the manifest without any download. What is missing is taken to be there.
    pub(crate) fn without_downloads(
        project: &'a Project,
        engine: &'a Engine,
        notify: Notify<'a>,
    ) -> Result<Self, Mistake> {
        let policy = match project.request.offline {
            true => Policy::Refuse,
            false => Policy::Postpone,
        };
        Self::new(Tools::new(project, engine, notify, Side::Target, policy)?)
    }

    /// Resolves the manifest, and downloads what it needs only once it has shown no mistake.
    pub(crate) fn with_downloads(
        project: &'a Project,
        engine: &'a Engine,
        notify: Notify<'a>,
    ) -> Result<Self, Mistake> {
        let mut resolved = Self::without_downloads(project, engine, notify)?;
        if resolved.tools.downloads.has_postponed() {
            resolved = Self::new(Tools::new(
                project,
                engine,
                notify,
                Side::Target,
                Policy::Download,
            )?)?;
        } else if !project.request.offline {
            resolved.tools.downloads.set_policy(Policy::Download);
        }
        let is_complete = !resolved.targets.skips_dependencies;
        resolved.tools.downloads.save_pins(is_complete)?;
        Ok(resolved)
    }

    /// Resolves again if a CMake package was told wrongly which GPU languages have sources.
    fn new(tools: Tools<'a>) -> Result<Self, Mistake> {
        let tools = Rc::new(tools);
        let assuming = |sources| {
            tools.assumption.sources.set(sources);
            Self::resolve(tools.clone())
        };
        let [cuda, hip] = [".cu", ".hip"].map(|it| tools.project.files.mention(it));
        let first = assuming(GpuSources { cuda, hip });
        if !tools.assumption.is_used.get() {
            return first;
        }
        let actual = match &first {
            Ok(resolved) => resolved.gpu_sources(),
            // The package may have failed for the guess alone.
            Err(_) => match assuming(GpuSources {
                cuda: !cuda,
                hip: !hip,
            }) {
                Ok(resolved) => resolved.gpu_sources(),
                Err(_) => return first,
            },
        };
        if actual == (GpuSources { cuda, hip }).under(tools.cuda_compiler.get()) {
            return first;
        }
        match assuming(actual) {
            Ok(second) if second.gpu_sources() == actual => Ok(second),
            Err(mistake) if first.is_ok() => Err(mistake),
            _ => first,
        }
    }

    fn gpu_sources(&self) -> GpuSources {
        let compiler = self.tools.cuda_compiler.get();
        let has = |language| (self.targets.all.iter()).any(|it| it.compiles(language, compiler));
        GpuSources {
            cuda: has(Language::Cuda),
            hip: has(Language::Hip),
        }
    }

    fn resolve(tools: Rc<Tools<'a>>) -> Result<Self, Mistake> {
        let project = tools.project;
        let (manifest, request) = (&project.manifest, &project.request);
        let (profile, settings) = (request.profile(), &request.settings);
        let mut names = Names::new(manifest, profile, Path::new("."), settings, tools.clone())?;
        (tools.cuda_compiler).set(resolve::cuda_compiler(manifest, &names.scope())?);
        let archs = WrittenArchs::of(manifest, &names.scope())?;
        for (cell, list) in [
            (&tools.cuda_archs, &archs.cuda),
            (&tools.hip_archs, &archs.hip),
        ] {
            list.iter().for_each(|list| _ = cell.set(list.clone()));
        }
        let (targets, mut profile) = resolve::resolve(
            manifest,
            &tools.layout(),
            profile,
            &mut names,
            tools.clone(),
        )?;
        (profile.flags.switches.incremental).get_or_insert(request.is_watched);
        Ok(Self {
            tools,
            names,
            targets,
            profile,
            archs,
        })
    }

    /// Finds the compilers, plans the build, and leaves out what has none of its architectures.
    pub(crate) fn plan(&mut self, purpose: Purpose<'_>) -> Result<(Toolset, Plan), Mistake> {
        let generators = self.generators();
        let (project, profile) = (self.tools.project, &self.profile);
        let toolset = Toolset::gather(&self.tools, &self.targets, profile, &self.archs)?;
        let inputs = Inputs {
            project: &project.manifest.project.name,
            targets: &self.targets,
            profile,
            toolset: &toolset,
            layout: &self.tools.layout(),
            purpose,
        };
        let plan = plan::plan(inputs, generators)?;
        leave_out_unbuilt(&mut self.targets, &plan);
        Ok((toolset, plan))
    }

    /// In a cross build, plans the programs that generators run. The manifest is resolved again for
    /// this machine, since its conditions and dependencies may come out differently.
    fn generators(&self) -> Generators {
        let Tools {
            project,
            engine,
            notify,
            ..
        } = *self.tools;
        let programs = (self.tools.layout().is_cross).then(|| self.targets.run_by_generators());
        let names = Vec::from_iter(
            programs
                .into_iter()
                .flatten()
                .map(|id| &self.targets[id].name),
        );
        if names.is_empty() {
            return Generators::default();
        }
        let policy = self.tools.downloads.policy();
        let plan = || {
            let tools = Tools::new(project, engine, notify, Side::BuildMachine, policy)?;
            let mut native = Self::new(tools)?;
            native.targets.keep_only(&names);
            let (_, plan) = native.plan(Purpose::InPlace)?;
            Ok(Generators::of(&names, &native.targets, plan))
        };
        plan().unwrap_or_else(|mistake| Generators::refused(&names, &mistake))
    }
}
