//! Plans a target's compiles, and the commands for C and C++ sources.
//!
//! Flags go from the general to the particular, so that later ones win: the built-in profile, the
//! environment, the manifest's profile, the target, the source.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpumake_toolchain::Language;
use indexmap::IndexSet;

use super::{BuildStepId, Compiler, DeviceCode, Object, Planner, Work, cuda};
use crate::dependencies::Found;
use crate::layout::as_argument;
use crate::manifest::{Located, Mistake, Text};
use crate::target::{Flags, Generate, Kind, Linkage, SourceSettings, TargetId};

/// What all of one target's sources are compiled with.
pub(super) struct Surroundings<'a> {
    pub(super) flags: Flags,
    /// The target's own and those that it sees. A clash with one is for the compiler to report.
    public_defines: Vec<&'a Text>,
    pub(super) include: IndexSet<PathBuf>,
    pub(super) dependencies: Vec<&'a Found>,
    /// Flags that follow from the kind of target.
    pub(super) for_kind: Vec<&'static str>,
    /// The steps that make headers which the sources may include.
    pub(super) after: Vec<BuildStepId>,
    /// Whether C and C++ sources see the toolkit's headers.
    sees_toolkit: bool,
}

impl<'a> Planner<'a> {
    pub(super) fn surroundings(&self, id: TargetId) -> Surroundings<'a> {
        let targets = self.inputs.targets;
        let target = &targets[id];
        let mut around = Surroundings {
            flags: self.inputs.profile.flags.clone(),
            include: target.settings.include.iter().cloned().collect(),
            public_defines: Vec::new(),
            dependencies: Vec::new(),
            for_kind: Vec::new(),
            after: Vec::new(),
            sees_toolkit: false,
        };
        for seen in std::iter::once(id).chain(self.reach().visible(id)) {
            let (settings, product) = (&targets[seen].settings, self.plan.product(seen));
            around.include.extend(
                settings
                    .public_include
                    .iter()
                    .chain(&product.generated)
                    .cloned(),
            );
            around.public_defines.extend(&settings.public_defines);
            around.after.extend(&product.ready);
            if let Kind::Dependency(found) = &targets[seen].kind {
                around.dependencies.push(found);
            }
        }
        around.flags.extend(&target.settings.flags);
        if let Some(library) = target.library() {
            around.for_kind.push("-fPIC");
            around
                .for_kind
                .extend(library.hidden.then_some("-fvisibility=hidden"));
        }
        around
    }

    /// Compiles a target's sources, and gives it the objects of what it takes in.
    pub(super) fn objects(&mut self, id: TargetId) -> Result<(), Mistake> {
        let target = &self.inputs.targets[id];
        let generated = self.generated_sources(id);
        let own = target
            .settings
            .sources
            .iter()
            .map(|source| (&*source.path, source.own.as_deref()));
        let sources = own.chain(generated.iter().map(|path| (path, None)));
        let sources: Vec<_> = sources
            .filter_map(|(path, own)| Some((path, Language::of_object_source(path)?, own)))
            .collect();
        let mut around = self.surroundings(id);
        around.sees_toolkit = sources
            .iter()
            .any(|(_, language, _)| *language == Language::Cuda);

        let folder = self.inputs.layout.objects(&target.name);
        let mut shared = HashMap::new();
        let mut objects = IndexSet::with_capacity(sources.len());
        for (source, language, own) in sources {
            let output = self.inputs.layout.object(&folder, source);
            let is_plain = own.is_none() && around.flags.switches.keep_intermediates != Some(true);
            let chosen = match shared.entry(language) {
                Entry::Occupied(known) if is_plain => Clone::clone(known.get()),
                Entry::Vacant(vacant) if is_plain => vacant
                    .insert(self.compiler(&around, language, None, &output)?)
                    .clone(),
                _ => self.compiler(&around, language, own, &output)?,
            };
            let Some((compiler, device)) = chosen else {
                self.plan.unbuilt.push(source.clone());
                self.product(id).lacks_architectures = true;
                continue;
            };
            let work = Work::Compile {
                compiler,
                source: as_argument(source),
            };
            let step = self.add(work, output, around.after.clone());
            objects.insert(Object {
                step,
                language,
                device,
            });
        }
        objects.extend(self.taken_in(id));
        self.product(id).objects = objects.into_iter().collect();
        Ok(())
    }

    fn generated_sources(&self, id: TargetId) -> IndexSet<PathBuf> {
        let targets = self.inputs.targets;
        let generators =
            targets[id]
                .uses
                .iter()
                .filter_map(|used| match &targets[used.target].kind {
                    Kind::Generate(generate) => Some(generate),
                    _ => None,
                });
        generators.flat_map(Generate::paths).collect()
    }

    /// The objects of the object libraries that a target uses, and of the embeds that it sees.
    fn taken_in(&self, id: TargetId) -> Vec<Object> {
        let targets = self.inputs.targets;
        let used = targets[id].uses.iter().map(|used| used.target);
        let libraries = used.filter(|&used| targets[used].linkage() == Some(Linkage::Object));
        let seen = self.reach().visible(id).into_iter();
        let embeds = seen.filter(|&seen| matches!(targets[seen].kind, Kind::Embed(_)));
        let products = libraries
            .chain(embeds)
            .map(|other| self.plan.product(other));
        products
            .flat_map(|product| product.objects.iter().copied())
            .collect()
    }

    /// `None` for a CUDA source that has none of the build's architectures.
    fn compiler(
        &self,
        around: &Surroundings<'_>,
        language: Language,
        own: Option<&SourceSettings>,
        output: &Path,
    ) -> Result<Option<(Arc<Compiler>, DeviceCode)>, Mistake> {
        let flags = around.flags_with(own);
        if language != Language::Cuda {
            let compiler = self.host_compiler(around, language, &flags);
            return Ok(Some((Arc::new(compiler), DeviceCode::Whole)));
        }
        let Some(archs) = self.source_archs(own) else {
            return Ok(None);
        };
        let device = cuda::device_code(flags.switches);
        let mut compiler =
            self.cuda_compiler(around, &flags, cuda::object_mode(archs, device), output)?;
        compiler.machine_code = archs.machine_code();
        Ok(Some((Arc::new(compiler), device)))
    }

    fn host_compiler(
        &self,
        around: &Surroundings<'_>,
        language: Language,
        flags: &Flags,
    ) -> Compiler {
        let toolset = self.inputs.toolset;
        let driver = toolset.driver(language);
        let mut args = driver.args.clone();
        args.extend(
            around
                .include
                .iter()
                .map(|folder| format!("-I{}", folder.display())),
        );
        args.extend(
            around
                .dependencies
                .iter()
                .flat_map(|found| found.compile_flags.iter().cloned()),
        );
        let cuda = toolset.cuda.as_ref().filter(|_| around.sees_toolkit);
        args.extend(cuda.iter().flat_map(|cuda| cuda.includes.iter().cloned()));
        args.extend(around.for_kind.iter().map(|&flag| flag.to_owned()));
        args.extend(self.host_flags(language, flags));
        args.extend(around.defines(flags).map(|define| format!("-D{define}")));
        args.push("-c".to_owned());
        Compiler::new(
            language,
            &driver.program,
            args.into_iter().map(Into::into).collect(),
        )
    }

    /// The profile's, the environment's and the manifest's flags for gcc or clang.
    pub(super) fn host_flags(&self, language: Language, flags: &Flags) -> Vec<String> {
        let (profile, toolset) = (self.inputs.profile, self.inputs.toolset);
        let (standard, own) = match language {
            Language::C => (
                profile.c_standard.as_ref().map(|year| c_standard(**year)),
                &flags.c,
            ),
            _ => (
                profile
                    .cxx_standard
                    .as_ref()
                    .map(|year| cxx_standard(year).value),
                &flags.cxx,
            ),
        };
        let mut all = Vec::new();
        all.extend(
            profile
                .level
                .is_none()
                .then(|| format!("-O{}", profile.default_level)),
        );
        all.extend(profile.debug_info.then(|| "-g".to_owned()));
        all.extend((!profile.assertions).then(|| "-DNDEBUG".to_owned()));
        all.extend(toolset.driver(language).flags.iter().cloned());
        all.extend(profile.level.iter().map(|level| format!("-O{level}")));
        all.extend(standard);
        all.extend(values(own));
        all
    }
}

impl Surroundings<'_> {
    /// Every macro of a source with these flags.
    pub(super) fn defines<'f>(&'f self, flags: &'f Flags) -> impl Iterator<Item = &'f Text> {
        self.public_defines.iter().copied().chain(&flags.defines)
    }

    pub(super) fn flags_with(&self, own: Option<&SourceSettings>) -> Flags {
        let mut flags = self.flags.clone();
        if let Some(own) = own {
            flags.extend(&own.flags);
        }
        flags
    }
}

pub(super) fn cxx_standard(year: &Located<u32>) -> Text {
    year.with(format!("-std=c++{year}"))
}

/// Compilers from before C23's publication know it only as `c2x`, and later ones still do.
fn c_standard(year: u32) -> String {
    if year == 23 {
        "-std=c2x".to_owned()
    } else {
        format!("-std=c{year}")
    }
}

pub(super) fn values(texts: &[Text]) -> impl Iterator<Item = String> {
    texts.iter().map(|text| text.value.clone())
}
