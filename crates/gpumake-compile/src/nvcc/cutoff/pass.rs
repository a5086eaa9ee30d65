//! One pass of cicc while it runs: its front end, its keys, and what earlier builds say of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpumake_engine::{Action, Cache, Digest, Key, Output, Reach, Result};
use serde::{Deserialize, Serialize};

use super::fingerprints;
use super::policy::{CiccSupport, CutoffPolicy};
use crate::nvcc::command_line::CommandLine;
use crate::nvcc::device_tools::DeviceTools;
use crate::nvcc::invocation::Cicc;
use crate::nvcc::module_id::{ModuleId, ModuleIdPolicy};
use crate::nvcc::preprocessed::{Preprocessed, Stripped};
use crate::nvcc::tool_options::{
    DEVICE_C, GENERATED_C, LTO_OUTPUT, MAKES_MODULE_ID, MODULE_ID, QUOTES_SOURCE, SOURCE_NAME,
    SOURCE_PATH, STUB, WRAPPER_NAME,
};
use crate::plan::Context;
use crate::stages;

/// What all the passes of one call share. It plans their [steps](super::steps).
pub(crate) struct Cutoff {
    pub(crate) support: CiccSupport,
    pub(crate) policy: CutoffPolicy,
    pub(crate) tools: DeviceTools,
    pub(crate) module_ids: ModuleIdPolicy,
}

/// A run of cicc's front end alone.
pub(crate) struct FrontEndRun {
    pub(crate) module_id: ModuleId,
    /// The text of its stub, if it succeeded.
    pub(crate) stub: Option<Vec<u8>>,
    pub(super) output: Output,
}

/// What happened when this source last missed the cache. It guides the next attempt, and never
/// decides a result.
#[derive(Serialize, Deserialize)]
struct LastMiss {
    source: Digest,
    module_id: ModuleId,
    /// Whether the optimiser took longer than the fingerprints would.
    pays: bool,
}

pub(super) struct Pass<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) cutoff: &'a Cutoff,
    pub(super) files: &'a Cicc,
    /// The full run.
    pub(super) action: Action,
    source: Option<Arc<Preprocessed>>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(
        context: &'a Context<'a>,
        cutoff: &'a Cutoff,
        files: &'a Cicc,
        action: &Action,
    ) -> Result<Self> {
        let mut action = cutoff.tools.keyed(context, action.clone())?;
        action.scrubbed = Vec::from_iter(files.stub.iter().map(|stub| stub.path().to_owned()));
        let source = context.values.get(&files.source);
        Ok(Self {
            context,
            cutoff,
            files,
            action,
            source,
        })
    }

    /// The source without its layout. `None` if the cut-off is off.
    pub(super) fn stripped(&self) -> Option<&Stripped> {
        self.source.as_ref()?.stripped.as_ref()
    }

    /// Whether there is reason to expect an earlier result that is worth looking for.
    pub(super) fn is_promising(&self) -> bool {
        if self.stripped().is_none() || self.action.command.has(QUOTES_SOURCE) {
            return false;
        }
        let pays = || {
            self.cutoff.policy == CutoffPolicy::Always
                || self.last_miss().is_some_and(|last| last.pays)
        };
        (self.cutoff.support == CiccSupport::SyntaxOnlyAndIr && pays())
            || self.id_of_similar_source().is_some()
    }

    /// The id of this source's last miss, or else that of a copy in another checkout. `None` if the
    /// source is unchanged since that miss, as the pass will then be a plain hit.
    pub(super) fn likeliest_module_id(&self) -> Result<Option<ModuleId>> {
        Ok(match self.last_miss() {
            Some(last) => (last.source != Digest::of_file(self.files.source.path())?)
                .then_some(last.module_id),
            None if self.cutoff.module_ids.spans_checkouts => self.id_of_similar_source(),
            None => None,
        })
    }

    /// cicc's front end alone, with the module id in `id_file`.
    pub(super) fn front_end(&self, id_file: &Path) -> Action {
        let command = fingerprints::front_end(&self.action.command, &self.own_file("discarded"));
        Action {
            stage: stages::FRONT_END,
            command: command.with(MODULE_ID, id_file),
            outputs: Vec::new(),
            scrubbed: Vec::new(),
            portable: None,
            ..self.action.clone()
        }
    }

    /// Writes the stub and the device code as C, as a full run with this id would.
    pub(super) fn run_front_end(&self, module_id: ModuleId) -> Result<FrontEndRun> {
        let id_file = self.own_file("module_id");
        module_id.write(&id_file)?;
        let mut action = self.front_end(&id_file);
        action.scrubbed.clone_from(&self.action.scrubbed);
        action.outputs = [&action.scrubbed[..], &[self.device_c().into()]].concat();
        let output = self.context.job.execute(&action)?;
        let stub = (self.files.stub.as_ref()).filter(|_| output.status.success());
        let stub = stub.map(|stub| fs_err::read(stub.path())).transpose()?;
        Ok(FrontEndRun {
            module_id,
            stub,
            output,
        })
    }

    pub(super) fn remember_miss(&self, module_id: ModuleId, pays: bool) -> Result<()> {
        let source = Digest::of_file(self.files.source.path())?;
        let miss = LastMiss {
            source,
            module_id,
            pays,
        };
        self.cache().set(&self.last_miss_key(), &miss);
        Ok(())
    }

    /// Tells builds of this code in any folder that it has been optimised, and under which id.
    pub(super) fn remember_source(&self, stripped: &Stripped, id: &ModuleId) {
        self.cache()
            .add(&self.similar_source_key(stripped), Reach::Shared, id, &[]);
    }

    /// All that decides the pass besides its source and module id, with no file's name.
    pub(super) fn flags_key(&self, purpose: &str) -> Key {
        let mut flags = (self.action.command.clone().without_switch(MAKES_MODULE_ID))
            .replacing(self.files.source.path(), "")
            .without_options([MODULE_ID, GENERATED_C, STUB, DEVICE_C, WRAPPER_NAME]);
        let paths = [SOURCE_NAME, SOURCE_PATH]
            .into_iter()
            .filter(|_| !self.cutoff.tools.records_lines);
        for option in ["-o", LTO_OUTPUT].into_iter().chain(paths) {
            if flags.has(option) {
                flags = flags.with(option, "");
            }
        }
        let key = self.action.context.clone();
        key.setting("cut-off", purpose).arguments(flags.args)
    }

    pub(super) fn device_c(&self) -> &Path {
        let file = self.files.device_c.as_ref();
        file.expect("the cut-off has asked for it").path()
    }

    pub(super) fn own_file(&self, extension: &str) -> PathBuf {
        let name = format!("+{}.{extension}", self.action.variant);
        self.context.scratch.join(name)
    }

    pub(super) fn cache(&self) -> &Cache {
        self.context.cache()
    }

    fn last_miss(&self) -> Option<LastMiss> {
        self.cache().get(&self.last_miss_key(), Reach::Local)
    }

    fn last_miss_key(&self) -> Key {
        self.flags_key("last miss")
            .setting("source", self.context.job.subject())
    }

    fn id_of_similar_source(&self) -> Option<ModuleId> {
        self.cache()
            .get(&self.similar_source_key(self.stripped()?), Reach::Shared)
    }

    fn similar_source_key(&self, stripped: &Stripped) -> Key {
        self.flags_key("similar source")
            .file("source", stripped.path_independent_hash)
    }
}
