//! Which builds may have the same module id.
//!
//! An id holds a hash of the source's path, and sometimes a process id. Left alone, those would make
//! the same code look new in another checkout, or on every run. So the cache keeps a *canonical* id,
//! which later builds take in place of their own:
//!
//! - an id with a process id becomes canonical at once, since nvcc's own differs each time;
//! - any other only once it is seen in device code, so most objects have exactly nvcc's id.
//!
//! Names with the same id must not meet in a link. Device code that is not relocatable is never
//! linked, so checkouts and edits share its id, and each object's host code [gets its own id
//! back](super::renaming). In the place of an id with a process id, that is one for its output, its
//! arguments and its code, so that two generations of an object can be linked together. Relocatable
//! code has such an id throughout.

use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Hasher, Key, Output, Product, Reach, Result};

use super::id::ModuleId;
use super::renaming::Renaming;
use crate::command_line::CommandLine;
use crate::nvcc::preprocessed::Preprocessed;
use crate::nvcc::tool_options::{FOR_DEVICE_LINK, MAKES_MODULE_ID};
use crate::plan::{Artifact, Context, Step, Values};

/// The id's file, as one stage uses it.
#[derive(Clone)]
pub(crate) struct ModuleIdFile {
    pub(crate) artifact: Artifact<ModuleId>,
    /// Whether this stage writes the file. All others read it.
    pub(crate) is_made_here: bool,
}

/// An output that will be linked with others.
#[derive(Clone)]
pub(crate) struct LinkedOutput {
    pub(crate) path: PathBuf,
    /// They tell apart the variants that are built under one name and then moved.
    pub(crate) arguments: String,
}

#[derive(Clone, Default)]
pub(crate) struct ModuleIdPolicy {
    /// Whether copies of the source in other folders may have its id.
    pub(crate) spans_checkouts: bool,
    pub(crate) is_relocatable: bool,
    /// Whether no id is ever canonical, since the host's names could not be changed back.
    pub(crate) keeps_own: bool,
    pub(crate) linked: Option<LinkedOutput>,
    /// Whether more than one stage takes the id.
    pub(crate) has_several_users: bool,
    /// The path that nvcc hashes.
    pub(crate) source_path: Option<PathBuf>,
    /// The source of every pass.
    pub(crate) sources: Vec<Artifact<Preprocessed>>,
}

impl ModuleIdPolicy {
    /// Declares that a step reads the id, or that it makes it from the code of every pass.
    pub(crate) fn declare<'a>(&self, step: Step<'a>, file: &ModuleIdFile) -> Step<'a> {
        match file.is_made_here {
            true => step.after(&self.sources).writes([&file.artifact]),
            false => step.reads([&file.artifact]),
        }
    }

    /// Whether the id must be known before cicc's optimiser runs: for other stages, which would
    /// otherwise wait for that, or because a linked output must have the canonical one.
    pub(crate) fn is_needed_early(&self) -> bool {
        self.has_several_users || self.linked.is_some()
    }

    /// Runs a front end through the cache. If it makes the id, the canonical one takes that one's
    /// place, also in the `host_code` that it wrote.
    pub(crate) fn run_front_end(
        &self,
        context: &Context<'_>,
        action: Action,
        file: &ModuleIdFile,
        host_code: Option<&Path>,
    ) -> Result<Product> {
        self.run(context, action, file, true, |action| {
            let output = context.job.execute(action)?;
            match file.is_made_here && output.status.success() {
                true => {
                    self.take_canonical(context, action, output, (file.artifact.path(), host_code))
                }
                false => Ok(output),
            }
        })
    }

    /// Has `execute` run a stage, through the cache if it `is_stored`, and passes on the id if the
    /// stage makes it.
    pub(crate) fn run(
        &self,
        context: &Context<'_>,
        mut action: Action,
        file: &ModuleIdFile,
        is_stored: bool,
        execute: impl FnOnce(&Action) -> Result<Output>,
    ) -> Result<Product> {
        if file.is_made_here && (self.is_relocatable || self.keeps_own) {
            action.context = self.linked_facts(action.context, context.values);
        }
        let mut product = Product::from(match is_stored {
            true => {
                (context
                    .job
                    .run_with(&action, || Ok(execute(&action)?.into()))?)
                .output
            }
            false => execute(&action)?,
        });
        if file.is_made_here && product.output.status.success() {
            let id = ModuleId::read(file.artifact.path())?;
            product.is_tied_to_outputs = id.without_process().is_some() && self.linked.is_some();
            context.values.set(&file.artifact, id);
        }
        Ok(product)
    }

    /// Gives the build its id, where its `own` is known without running a stage.
    pub(crate) fn settle(
        &self,
        context: &Context<'_>,
        file: &ModuleIdFile,
        own: ModuleId,
    ) -> Result<()> {
        let id = self.canonical(context, own);
        id.write(file.artifact.path())?;
        context.values.set(&file.artifact, id);
        Ok(())
    }

    /// The id that the build will have if its first symbol is still that of the `earlier` id.
    pub(crate) fn expected(&self, context: &Context<'_>, earlier: &ModuleId) -> Option<ModuleId> {
        let own = earlier.at(self.source_path.as_ref()?);
        (!self.is_exclusive(&own)).then(|| self.canonical(context, own))
    }

    /// Whether generated code with the id `old` becomes that for `new` by a change of names. cicc
    /// uses an id only in names, whose characters and length vary in nvcc's own runs. Code that
    /// `is_opaque` spells names as numbers.
    pub(crate) fn can_rename(&self, old: &ModuleId, new: &ModuleId, is_opaque: bool) -> bool {
        old == new || !(is_opaque || self.is_relocatable)
    }

    /// Makes `id` canonical, unless another is already.
    pub(crate) fn make_canonical(&self, context: &Context<'_>, id: &ModuleId) {
        let (cache, key) = (context.cache(), self.cache_key(id, context.values));
        if cache.get::<ModuleId>(&key, Reach::Local).is_none() {
            cache.add(&key, Reach::Shared, id, &[]);
        }
    }

    /// What the host's names need, if this is an object that shares its id with others.
    pub(crate) fn renaming(&self, context: &Context<'_>, taken: &ModuleId) -> Option<Renaming> {
        let path = self
            .source_path
            .as_ref()
            .filter(|_| self.linked.is_some() && !self.is_relocatable)?;
        let own = if taken.without_process().is_some() {
            let facts =
                self.linked_facts(Key::new("own id").setting("source", path), context.values);
            taken.with_hash_of(facts.digest().to_string().as_bytes())
        } else {
            self.spans_checkouts.then(|| taken.at(path))?
        };
        let taken = taken.clone();
        (own != taken).then_some(Renaming { taken, own })
    }

    /// The id that a build takes whose own is `own`.
    fn canonical(&self, context: &Context<'_>, own: ModuleId) -> ModuleId {
        if self.keeps_own {
            return own;
        }
        let canonical = context
            .cache()
            .get(&self.cache_key(&own, context.values), Reach::Shared);
        if canonical.is_none() && own.without_process().is_some() {
            self.make_canonical(context, &own);
        }
        canonical.unwrap_or(own)
    }

    /// Changes the files that `maker` has just written to what the canonical id would have given.
    fn take_canonical(
        &self,
        context: &Context<'_>,
        maker: &Action,
        messages: Output,
        (id_file, host_code): (&Path, Option<&Path>),
    ) -> Result<Output> {
        let (job, own) = (context.job, ModuleId::read(id_file)?);
        let canonical = self.canonical(context, own.clone());
        if canonical == own {
            return Ok(messages);
        }
        canonical.write(id_file)?;
        let Some(host_code) = host_code else {
            return Ok(messages);
        };
        let command = maker.command.clone().without_switch(MAKES_MODULE_ID);
        let run_again = || job.execute(&maker.with_command(command));
        // For a device link, cudafe++ also spells names as arrays of numbers.
        if maker.command.has_any(&FOR_DEVICE_LINK) || !canonical.substitute(&own, host_code)? {
            return run_again();
        }
        job.engine()
            .verify(&[host_code.to_owned()], &messages, run_again)?;
        Ok(messages)
    }

    /// Whether `id` belongs to this output alone.
    fn is_exclusive(&self, id: &ModuleId) -> bool {
        id.without_process().is_some() && self.is_relocatable
    }

    /// Adds the output, its arguments and the code of all its passes, if it will be linked.
    fn linked_facts(&self, key: Key, values: &Values) -> Key {
        let Some(linked) = &self.linked else {
            return key;
        };
        let mut code = Hasher::default();
        for source in self.sources.iter().filter_map(|source| values.get(source)) {
            code.add(source.code_hash.as_bytes());
        }
        (key.setting("object", &linked.path))
            .setting("object's arguments", &linked.arguments)
            .file("object's code", code.finish())
    }

    /// The key of the canonical id for a build whose own is `id`.
    fn cache_key(&self, id: &ModuleId, values: &Values) -> Key {
        let (key, whole) = (
            Key::new("module id"),
            id.without_process().unwrap_or(id.as_str()),
        );
        match id.steady_part() {
            _ if self.is_exclusive(id) => self.linked_facts(key.setting("id", whole), values),
            Some(name) if self.spans_checkouts => key.setting("name", name),
            _ => key.setting("id", whole),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_ignores_the_process_and_at_most_the_path() {
        let same = |spans_checkouts, one: &str, other: &str| {
            let (path, arguments) = ("k.o".into(), "-c k.cu".into());
            let policy = ModuleIdPolicy {
                spans_checkouts,
                linked: Some(LinkedOutput { path, arguments }),
                ..ModuleIdPolicy::default()
            };
            let key = |id: &str| policy.cache_key(&ModuleId(id.into()), &Values::default());
            key(one) == key(other)
        };
        let timed = "_c2de202b_4_a_cu_e2995811_1";
        let elsewhere = "_ad63c04f_4_a_cu_e2995811_1";
        assert!(same(true, timed, elsewhere) && !same(false, timed, elsewhere));
        assert!(same(false, timed, "_c2de202b_4_a_cu_00000001_17385"));
        let [here, there] = ["_c2de202b_4_a_cu__Z1kPfi", "_ad63c04f_4_a_cu__Z1kPfi"];
        assert!(same(true, here, there) && !same(false, here, there));
        let [one, other] = ["_c2de202b_4_a_cu_12345678", "_c2de202b_4_a_cu_87654321"];
        assert!(!same(true, one, other));
    }
}
