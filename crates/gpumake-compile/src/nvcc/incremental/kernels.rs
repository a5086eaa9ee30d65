//! Makes a pass's PTX from the kernels in the cache and from those that it compiles.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use gpumake_engine::journal::Outcome;
use gpumake_engine::{Digest, Flow, Graph, Job, Key, Output, Reach};
use gpumake_toolchain::identifier::is_word_byte;
use serde::{Deserialize, Serialize};

use super::bodies;
use super::fingerprint::{DeviceCode, Fingerprint};
use super::join::join;
use super::obstacle::{Obstacle, Result};
use super::parts::{self, Compiler};
use super::piece::{Piece, StoredKernel};
use super::ptx::Module;
use super::skeleton::Skeleton;
use crate::nvcc::device_c::DeviceC;
use crate::nvcc::{messages, symbol_list};
use crate::stages;

/// More parts than this would mostly repeat the front end.
const MOST_PARTS: usize = 16;

/// The kernels of one pass, after its front end has run.
pub(crate) struct Kernels<'a> {
    pub(crate) compiler: Compiler<'a>,
    pub(crate) skeleton: &'a Skeleton,
    pub(crate) device_c: DeviceC<'a>,
    pub(crate) front_end: &'a Output,
    pub(crate) stub: &'a [u8],
    /// All that decides the pass besides its source.
    pub(crate) flags_key: Key,
    /// That of the file's [`LastBuild`].
    pub(crate) history_key: Key,
}

/// What guides the next build of a file. It decides no result.
#[derive(Default, Serialize, Deserialize)]
struct LastBuild {
    work: HashMap<String, Duration>,
    entities: HashSet<Digest>,
}

/// A kernel's piece, with its share of the optimiser's time and the list of its part's kernels.
type Made = (Piece, Duration, Option<Digest>);

/// Kernels by their position in the skeleton.
type Pieces = BTreeMap<usize, Made>;

impl Kernels<'_> {
    /// Stores each kernel of the `ptx` that a whole compile has made in the time `work`.
    pub(crate) fn store_whole(&self, ptx: &Path, work: Duration) -> Result<()> {
        let code = DeviceCode::read(self.device_c, self.skeleton)?;
        let kernels = self.fingerprints(&code)?;
        let all = Vec::from_iter(0..kernels.len());
        let pieces = self.cut(&Module::read(ptx)?, &kernels, &all, work)?;
        self.join(&code, &pieces)?;
        self.store(&kernels, &pieces)?;
        self.remember(&code, &kernels, &pieces);
        Ok(())
    }

    /// Writes the pass's `ptx`.
    pub(crate) fn compile(&self, ptx: &Path) -> Result<()> {
        let (job, action) = (self.compiler.context.job, self.compiler.action);
        let code = DeviceCode::read(self.device_c, self.skeleton)?;
        let kernels = self.fingerprints(&code)?;
        let found =
            (kernels.iter().enumerate()).filter_map(|(at, it)| Some((at, self.look_up(it)?)));
        let mut pieces = Pieces::from_iter(found);
        let last = (self.compiler.context.cache()).get(&self.history_key, Reach::Local);
        let last: LastBuild = last.unwrap_or_default();

        let changed = Vec::from_iter((0..kernels.len()).filter(|at| !pieces.contains_key(at)));
        let compiled = self.compile_parts(&kernels, self.share_out(&changed, &kernels, &last))?;
        self.store(&kernels, &compiled)?;
        let (reused_parts, saved) = (
            self.parts_of(&pieces, &kernels),
            pieces.values().map(|it| it.1).sum(),
        );
        pieces.extend(compiled);
        fs_err::write(ptx, self.join(&code, &pieces)?)?;

        self.remember(&code, &kernels, &pieces);
        if changed.len() < kernels.len() {
            job.note_skipped(action, Outcome::Reused, saved);
        }
        if !changed.is_empty() {
            job.remark(action, explain(&changed, &kernels, &last));
        }
        Ok(job
            .engine()
            .verify(&[ptx.to_owned()], &Output::default(), || {
                let text = self
                    .compile_parts(&kernels, reused_parts())
                    .and_then(|fresh| {
                        // A part may also have kernels that have since been compiled in another.
                        for (at, made) in fresh {
                            pieces.entry(at).and_modify(|old| {
                                if old.2 == made.2 {
                                    *old = made
                                }
                            });
                        }
                        self.join(&code, &pieces)
                    });
                fs_err::write(ptx, text.unwrap_or_else(|obstacle| obstacle.to_string()))?;
                Ok(Output::default())
            })?)
    }

    fn fingerprints<'a>(&self, code: &'a DeviceCode) -> Result<Vec<Fingerprint<'a>>> {
        self.check_messages(&self.skeleton.output)?;
        code.fingerprints(self.skeleton)
    }

    /// Only the front end's messages are printed.
    fn check_messages(&self, run: &Output) -> Result<()> {
        let is_quiet = run.status.success() && messages::are_among(run, self.front_end);
        is_quiet.then_some(()).ok_or(Obstacle::Messages)
    }

    fn key(&self, kernel: &Fingerprint<'_>) -> Key {
        self.flags_key.clone().file("kernel", kernel.hash)
    }

    fn look_up(&self, kernel: &Fingerprint<'_>) -> Option<Made> {
        let stored: StoredKernel =
            (self.compiler.context.cache()).get(&self.key(kernel), Reach::Local)?;
        let (work, part) = (stored.work, stored.part);
        Some((stored.relocate(kernel, &self.skeleton.source)?, work, part))
    }

    fn store(&self, kernels: &[Fingerprint<'_>], pieces: &Pieces) -> Result<()> {
        for (at, (piece, work, part)) in pieces {
            let (kernel, source) = (&kernels[*at], &self.skeleton.source);
            let stored = StoredKernel::new(piece.clone(), kernel, source, (*work, *part))?;
            self.compiler
                .context
                .cache()
                .set(&self.key(kernel), &stored);
        }
        Ok(())
    }

    fn remember(&self, code: &DeviceCode, kernels: &[Fingerprint<'_>], pieces: &Pieces) {
        let work = pieces
            .iter()
            .map(|(at, made)| (kernels[*at].kernel.to_owned(), made.1));
        let last = LastBuild {
            work: work.collect(),
            entities: code.0.iter().filter_map(|entity| entity.hash).collect(),
        };
        self.compiler.context.cache().set(&self.history_key, &last);
    }

    /// The parts for the `changed` kernels. A kernel that is new is taken to cost the average.
    fn share_out(
        &self,
        changed: &[usize],
        kernels: &[Fingerprint<'_>],
        last: &LastBuild,
    ) -> Vec<Vec<usize>> {
        let (job, action) = (self.compiler.context.job, self.compiler.action);
        let average = last.work.values().sum::<Duration>() / last.work.len().max(1) as u32;
        let cost = |at: &usize| (*at, *last.work.get(kernels[*at].kernel).unwrap_or(&average));
        let most = match job.would_send(action) {
            true => MOST_PARTS,
            false => job.engine().idle_cores(MOST_PARTS.min(changed.len())),
        };
        parts::balance(
            changed.iter().map(cost).collect(),
            self.front_end_time(),
            most,
        )
    }

    fn front_end_time(&self) -> Duration {
        let (job, variant) = (self.compiler.context.job, &self.compiler.action.variant);
        job.work_of(stages::FRONT_END, variant)
    }

    /// Gives the parts that `pieces` were compiled in, as far as their kernels still exist.
    fn parts_of<'a>(
        &'a self,
        pieces: &Pieces,
        kernels: &'a [Fingerprint<'_>],
    ) -> impl FnOnce() -> Vec<Vec<usize>> + use<'a> {
        let lists = HashSet::<Digest>::from_iter(pieces.values().filter_map(|made| made.2));
        let places =
            HashMap::<&[u8], _>::from_iter(kernels.iter().map(|it| it.kernel.as_bytes()).zip(0..));
        move || {
            let lists = lists
                .into_iter()
                .filter_map(|it| self.compiler.context.cache().read(it));
            let members = |list: Vec<u8>| {
                Vec::from_iter(
                    list.split(|it| *it == b' ')
                        .filter_map(|it| places.get(it).copied()),
                )
            };
            lists.map(members).collect()
        }
    }

    fn compile_parts(&self, kernels: &[Fingerprint<'_>], parts: Vec<Vec<usize>>) -> Result<Pieces> {
        let results = Vec::from_iter(parts.iter().map(|_| OnceLock::new()));
        let graph = Graph::from_iter((0..parts.len()).map(|at| (at, stages::CICC.guess.duration)));
        self.compiler.context.job.run_graph(graph, |job, at| {
            results[at].get_or_init(|| self.compile_part(job, at + 1, &parts[at]));
            Flow::Continue
        });
        let mut pieces = Pieces::new();
        for (part, result) in parts.iter().zip(results) {
            let (module, work) = result.into_inner().ok_or(Obstacle::Bodies)??;
            pieces.extend(self.cut(&module, kernels, part, work)?);
        }
        Ok(pieces)
    }

    /// The module in which these kernels have their bodies, and the optimiser's time for them.
    fn compile_part(
        &self,
        job: &Job<'_>,
        number: usize,
        part: &[usize],
    ) -> Result<(Module, Duration)> {
        let (skeleton, name) = (self.skeleton, format!("part {number}"));
        let mut action = (self.compiler).action(stages::CICC, &name, &skeleton.module_id)?;
        action.variant = format!("{} {name}", action.variant);
        let mut tags = Vec::from_iter(part.iter().map(|at| skeleton.kernels[*at].tag));
        tags.sort_unstable();
        tags.dedup();
        (skeleton.bodies).write(&skeleton.source, &tags, &action.inputs[0])?;
        self.check_messages(&job.execute(&action)?)?;
        let work = job.work_of(stages::CICC, &action.variant);
        let work = work.saturating_sub(self.front_end_time()).max(work / 10);
        Ok((Module::read(&action.outputs[0])?, work))
    }

    /// The pieces of the kernels of a `part`, which share its `work` by their sizes.
    fn cut(
        &self,
        module: &Module,
        kernels: &[Fingerprint<'_>],
        part: &[usize],
        work: Duration,
    ) -> Result<Pieces> {
        let mut names = Vec::from_iter(part.iter().map(|at| kernels[*at].kernel));
        names.sort_unstable();
        let list = self
            .compiler
            .context
            .cache()
            .put(names.join(" ").as_bytes());
        let pieces = Vec::from_iter(
            part.iter()
                .map(|at| (*at, Piece::of_kernel(module, &kernels[*at]))),
        );
        let total: usize = pieces.iter().map(|(_, piece)| piece.code_size()).sum();
        let with_share = |(at, piece): (usize, Piece)| {
            let own = piece
                .symbols
                .last()
                .filter(|it| it.name == kernels[at].kernel);
            own.filter(|it| bodies::tag_in(&it.text).is_none())
                .ok_or(Obstacle::Bodies)?;
            let share = work.mul_f32(piece.code_size() as f32 / total as f32);
            Ok((at, (piece, share, list)))
        };
        pieces.into_iter().map(with_share).collect()
    }

    fn join(&self, code: &DeviceCode, pieces: &Pieces) -> Result<String> {
        let registered = HashSet::<&[u8]>::from_iter(self.stub.split(|byte| !is_word_byte(*byte)));
        let mut all = vec![self.skeleton.frame()];
        all.extend(pieces.values().map(|(piece, ..)| piece.clone()));
        let is_needed = |name: &str| registered.contains(name.as_bytes());
        join(
            &self.skeleton.module.preamble,
            all,
            code.variables(),
            is_needed,
        )
    }
}

/// Names the kernels that were compiled, and what is new in them.
fn explain(changed: &[usize], kernels: &[Fingerprint<'_>], last: &LastBuild) -> String {
    let names = Vec::from_iter(changed.iter().map(|at| kernels[*at].kernel));
    let mut seen = HashSet::new();
    let reached = changed.iter().flat_map(|at| &kernels[*at].entities);
    let new = reached.filter(|it| it.hash.is_some_and(|hash| !last.entities.contains(&hash)));
    let new = Vec::from_iter(new.map(|it| &*it.name).filter(|name| seen.insert(*name)));
    let cause = match &new[..] {
        [] => " after a change to an attribute or a pragma, or because the cache lacks them".into(),
        _ if new == names => String::new(),
        _ => format!(" after a change to {}", symbol_list::describe(&new)),
    };
    let (count, names) = (changed.len(), symbol_list::describe(&names));
    format!(
        "recompiled {count} of {} kernels{cause}: {names}",
        kernels.len()
    )
}
