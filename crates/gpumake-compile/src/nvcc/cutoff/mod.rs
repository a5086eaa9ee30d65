//! The cut-off: runs cicc's optimiser only if an edit has changed the device code.
//!
//! Each optimised result is filed under its C view, which cicc writes anyway, with the text that
//! it came from. A cold build pays nothing more. On a miss the front end gives the new C view; if
//! a result is filed under that, the IR views of the two texts decide. See [`views`].

mod keys;
mod messages;
mod policy;
mod views;

use std::path::{Path, PathBuf};
use std::time::Duration;

use gpumake_engine::journal::Outcome;
use gpumake_engine::{Action, Cache, Digest, Error, Output, Product, Reach, Result, search};
use serde::{Deserialize, Serialize};

pub use policy::CUTOFF_VARIABLE;
pub(super) use policy::Policy;

use super::module_id::ModuleId;
use super::plan::Views;
use super::preprocessed::{Asker, Flat};
use super::step::{DEVICE_C, MAKES_IR, MAKES_MODULE_ID, MODULE_ID, STUB};
use super::words::Words;
use super::workspace::Workspace;
use crate::stages;
use crate::text;

/// The views cost about three runs of the front end, and one of those about twice the
/// preprocessor. They pay where the optimiser takes longer than that.
const PAYS_FROM_PREPROCESSOR_RUNS: u32 = 6;

/// How many earlier results with the same C view are compared by their IR.
const MOST_COMPARISONS: usize = 2;

/// A result of the optimiser.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Optimised {
    /// The blob of the text from which its IR view can be made.
    text: Digest,
    /// The blobs of the PTX or IR.
    code: Vec<Digest>,
    /// The module id, if the code holds it.
    id: Option<ModuleId>,
    /// How many messages the run gave.
    messages: usize,
    took: Duration,
    pays: bool,
}

/// The last miss of a source file's pass.
#[derive(Serialize, Deserialize)]
struct LastMiss {
    input: Digest,
    id: ModuleId,
    pays: bool,
}

/// A run of the front end.
#[derive(Debug)]
pub(super) struct FrontEnd {
    pub(super) id: ModuleId,
    pub(super) messages: Output,
}

/// One run of cicc.
pub(super) struct Pass<'a> {
    pub(super) workspace: &'a Workspace<'a>,
    pub(super) cicc: Action,
    pub(super) flat: Option<&'a Flat>,
}

impl Pass<'_> {
    /// Whether there is reason to expect an earlier result that is worth looking for.
    pub(super) fn is_promising(&self) -> bool {
        if self.flat.is_none() || self.quotes_source() {
            return false;
        }
        let pays = || self.last_miss().is_some_and(|last| last.pays);
        let has_both = self.workspace.plan.views == Views::Both;
        (has_both && (self.workspace.policy == Policy::Always || pays()))
            || self.id_of_likeness().is_some()
    }

    /// Runs the front end with the likeliest module id while cudafe++ is still working out this one.
    pub(super) fn anticipate(&self) -> Result<Option<FrontEnd>> {
        let likeliest = match self.last_miss() {
            Some(last) => (last.input != Digest::of_file(self.input())?).then_some(last.id),
            None if self.workspace.sharing.across_paths => self.id_of_likeness(),
            None => None,
        };
        let id = likeliest.filter(|_| self.is_promising());
        id.map(|id| self.run_front_end(id)).transpose()
    }

    /// Gives cicc's outputs and messages, by the cheapest way that is sure.
    pub(super) fn run(&self, anticipated: Option<&FrontEnd>) -> Result<Output> {
        let job = self.workspace.job;
        if self.quotes_source() {
            return job.execute(&self.cicc);
        }
        let product = job.run_with(&self.cicc, || {
            if let Some(id) = self.given_id()?
                && let Some((found, messages)) = self.attempt(&id, anticipated)?
                && self.restore(&found, &messages)?
            {
                job.note_skipped(&self.cicc, Outcome::CutOff, found.took);
                self.remember(id, found.pays)?;
                return Ok(messages.into());
            }
            let output = job.execute(&self.cicc)?;
            if output.status.success() {
                self.file(&output)?;
            }
            Ok(Product::from(output))
        })?;
        Ok(product.output)
    }

    /// cicc's front end alone, with the module id in `id_file`.
    pub(super) fn front_end(&self, id_file: &Path) -> Action {
        let command = views::front_end(&self.cicc.command, &self.own_file("discarded"));
        let command = command.with(MODULE_ID, id_file);
        Action {
            stage: stages::FRONT_END,
            command,
            portable: None,
            ..self.cicc.clone()
        }
    }

    /// An earlier result that is current under `id`, and the front end's messages. The anticipated
    /// run serves if it holds under `id` too, and otherwise a new one if that may pay.
    fn attempt(
        &self,
        id: &ModuleId,
        anticipated: Option<&FrontEnd>,
    ) -> Result<Option<(Optimised, Output)>> {
        if let Some(run) = anticipated {
            let found = self.find(run)?;
            if run.id == *id || self.carry_over(run, found.as_ref(), id)? {
                return Ok(found.map(|found| (found, run.messages.clone())));
            }
        }
        if !self.is_promising() {
            return Ok(None);
        }
        let run = self.run_front_end(id.clone())?;
        Ok(self.find(&run)?.map(|found| (found, run.messages)))
    }

    /// Makes a run that found a result `id`'s own, if no more than its C view holds the other id.
    fn carry_over(&self, run: &FrontEnd, found: Option<&Optimised>, id: &ModuleId) -> Result<bool> {
        Ok(found.is_some_and(|found| found.id.is_none())
            && !search::contains(&run.messages.stderr, run.id.as_str())
            && !run.id.is_in(&self.path(STUB))?
            && id.substitute(&run.id, &self.path(DEVICE_C))?)
    }

    fn run_front_end(&self, id: ModuleId) -> Result<FrontEnd> {
        let id_file = self.own_file("module_id");
        id.write(&id_file)?;
        let messages = self.workspace.job.execute(&self.front_end(&id_file))?;
        Ok(FrontEnd { id, messages })
    }

    /// The earlier result that the last run of the front end proves current.
    fn find(&self, FrontEnd { id, messages }: &FrontEnd) -> Result<Option<Optimised>> {
        if !messages.status.success() {
            return Ok(None);
        }
        let text = Digest::of_file(self.kept_text())?;
        let (count, mut comparisons) = (messages::count(messages), 0..MOST_COMPARISONS);
        let current = |earlier: Optimised| {
            let fits = earlier.id.as_ref().is_none_or(|held| held == id)
                && if earlier.text == text {
                    earlier.messages == count && self.needs_no_position()
                } else {
                    comparisons.next().is_some() && self.has_same_ir(earlier.text, count)
                };
            fits.then_some(earlier)
        };
        let key = self.view_key(id)?;
        Ok(self.cache().find(&key, Reach::Shared, current))
    }

    /// Whether the text has the IR of an earlier one, and gives just that many messages.
    fn has_same_ir(&self, earlier_text: Digest, messages: usize) -> bool {
        let earlier = self.own_file("earlier");
        if self.workspace.plan.views != Views::Both
            || self
                .cache()
                .restore(earlier_text, &earlier, false)
                .is_none()
        {
            return false;
        }
        std::thread::scope(|scope| {
            let old = scope.spawn(|| self.ir_view(&earlier, "old"));
            let new = self.ir_view(self.kept_text(), "new");
            matches!(
                (old.join(), new),
                (Ok(Ok(Some((old, _)))), Ok(Some(new))) if (old, messages) == new
            )
        })
    }

    /// Whether lines can move without changing a constant that the C view omits.
    fn needs_no_position(&self) -> bool {
        let compiles = || self.run_on_pinned(self.kept_text(), "pinned", Views::FrontEnd);
        self.asker() != Asker::System
            || self.keeps_lines()
            || compiles().is_ok_and(|(run, _)| run.status.success())
    }

    /// The digest of a text's IR, and how many messages came with it.
    fn ir_view(&self, text: &Path, name: &str) -> Result<Option<(Digest, usize)>> {
        let (run, ir) = self.run_on_pinned(text, name, Views::Both)?;
        let view = run.status.success().then(|| Digest::of_file(ir));
        Ok(view.transpose()?.map(|ir| (ir, messages::count(&run))))
    }

    /// Runs cicc for `view` of a text without its layout, and gives the path of the IR, if any.
    fn run_on_pinned(&self, text: &Path, name: &str, view: Views) -> Result<(Output, PathBuf)> {
        let [input, id, ir] =
            ["ii", "module_id", "ltoir"].map(|kind| self.own_file(&format!("{name}.{kind}")));
        if self.keeps_lines() {
            fs_err::copy(text, &input)?;
        } else {
            views::pin_lines(text, &input)?;
        }
        ModuleId::neutral().write(&id)?;
        let action = Action {
            stage: stages::FINGERPRINT,
            command: views::on_pinned_text(
                &self.cicc.command,
                self.input(),
                [&input, &id, &ir],
                view,
            ),
            inputs: vec![input, id],
            outputs: Vec::from_iter((view == Views::Both).then(|| ir.clone())),
            scrubbed: Vec::new(),
            portable: None,
            // The C views are equal, so the optimiser and ptxas will hardly run.
            followed_by: Duration::ZERO,
            ..self.cicc.clone()
        };
        Ok((self.workspace.job.run(&action)?, ir))
    }

    /// Puts an earlier result in place, and says whether it is still in the cache.
    fn restore(&self, found: &Optimised, messages: &Output) -> Result<bool> {
        let mut files = found.code.iter().zip(self.code_files());
        if !self.workspace.job.engine().config().verify {
            return Ok(
                files.all(|(blob, path)| self.cache().restore(*blob, &path, false).is_some())
            );
        }
        let is_sound = self.workspace.job.execute(&self.cicc)? == *messages;
        match files.find(|(blob, path)| !is_sound || Digest::of_file(path).ok() != Some(**blob)) {
            Some((_, output)) => Err(Error::Mismatch { output }),
            None => Ok(true),
        }
    }

    /// Files what the optimiser has just made, for later builds to find.
    fn file(&self, output: &Output) -> Result<()> {
        let (Some(flat), job, cache) = (self.flat, self.workspace.job, self.cache()) else {
            return Ok(());
        };
        let id = ModuleId::read(&self.path(MODULE_ID))?;
        let took = job.work_of(stages::CICC, &self.cicc.variant);
        let pays = took
            > job.work_of(stages::PREPROCESS, &self.cicc.variant) * PAYS_FROM_PREPROCESSOR_RUNS;
        let (holds_id, holds_positions) = self.inspect_code(&id)?;
        if holds_id {
            self.workspace.sharing.keep(&id, cache);
        }
        let is_reusable = !holds_positions && messages::precede_optimiser(output);
        let store = || {
            let code = self
                .code_files()
                .into_iter()
                .map(|path| cache.put_file(&path));
            Some((
                cache.put_file(self.kept_text())?,
                code.collect::<Option<Vec<_>>>()?,
            ))
        };
        if let Some((text, code)) = is_reusable.then(store).flatten() {
            let blobs = [&[text], &code[..]].concat();
            let optimised = Optimised {
                text,
                code,
                id: holds_id.then(|| id.clone()),
                messages: messages::count(output),
                took,
                pays,
            };
            cache.add(&self.view_key(&id)?, Reach::Shared, &optimised, &blobs);
            cache.add(&self.likeness_key(flat), Reach::Shared, &id, &[]);
        }
        self.remember(id, pays && is_reusable)
    }

    /// Whether the code holds the module id, and whether it holds a name made from a position.
    fn inspect_code(&self, id: &ModuleId) -> Result<(bool, bool)> {
        let is_text = !MAKES_IR.iter().any(|option| self.cicc.command.has(option));
        let (mut holds_id, mut holds_positions) = (false, false);
        // IR is compressed, but it has no name that the C view lacks.
        text::for_each_line(&self.path(if is_text { "-o" } else { DEVICE_C }), |line| {
            holds_id |= search::contains(line, id.as_str());
            holds_positions |= is_text && search::contains(line, views::POSITIONAL_NAME);
            Ok(())
        })?;
        Ok((holds_id, holds_positions))
    }

    fn remember(&self, id: ModuleId, pays: bool) -> Result<()> {
        let input = Digest::of_file(self.input())?;
        self.cache()
            .set(&self.last_miss_key(), &LastMiss { input, id, pays });
        Ok(())
    }

    fn last_miss(&self) -> Option<LastMiss> {
        self.cache().get(&self.last_miss_key(), Reach::Local)
    }

    /// The module id under which a text like this one was optimised, in any folder.
    fn id_of_likeness(&self) -> Option<ModuleId> {
        self.cache()
            .get(&self.likeness_key(self.flat?), Reach::Shared)
    }

    /// The module id, unless this very run makes it.
    fn given_id(&self) -> Result<Option<ModuleId>> {
        let is_given = !self.cicc.command.has(MAKES_MODULE_ID);
        Ok(is_given
            .then(|| ModuleId::read(&self.path(MODULE_ID)))
            .transpose()?)
    }

    /// Whether the layout of the text can be part of the result.
    fn keeps_lines(&self) -> bool {
        self.workspace.records_lines || self.asker() == Asker::User
    }

    fn asker(&self) -> Asker {
        self.flat.map_or(Asker::User, |flat| flat.asker)
    }

    /// Whether cicc copies lines from the sources, comments and all.
    fn quotes_source(&self) -> bool {
        self.cicc.command.has("-show-src")
    }

    fn kept_text(&self) -> &Path {
        self.flat
            .filter(|_| !self.keeps_lines())
            .map_or(self.input(), |flat| &flat.path)
    }

    fn code_files(&self) -> Vec<PathBuf> {
        ["-o", "-olto"]
            .iter()
            .filter_map(|option| self.cicc.command.path(option))
            .collect()
    }

    fn input(&self) -> &Path {
        &self.cicc.inputs[0]
    }

    fn path(&self, option: &str) -> PathBuf {
        self.cicc.command.path(option).unwrap_or_default()
    }

    fn own_file(&self, extension: &str) -> PathBuf {
        self.workspace
            .scratch
            .join(format!("+{}.{extension}", self.cicc.variant))
    }

    fn cache(&self) -> &Cache {
        self.workspace.job.engine().cache()
    }
}
