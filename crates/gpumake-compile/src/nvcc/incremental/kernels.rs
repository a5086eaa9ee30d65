//! Makes a pass's PTX from the kernels in the cache and from those that it compiles.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use gpumake_engine::journal::Outcome;
use gpumake_engine::{Cache, Digest, Flow, Graph, Job, Key, Output, Reach};
use gpumake_toolchain::identifier::is_word_byte;
use serde::{Deserialize, Serialize};

use super::fingerprint::{DeviceCode, Fingerprint};
use super::join::join;
use super::obstacle::{Obstacle, Result};
use super::parts::{self, Compiler};
use super::piece::{Compiled, Piece, StoredKernel};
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

/// Kernels by their position in the skeleton.
type ByPosition = BTreeMap<usize, Compiled>;

/// The pass with the fingerprint of each of its kernels.
struct Build<'a> {
    pass: &'a Kernels<'a>,
    job: &'a Job<'a>,
    cache: &'a Cache,
    code: &'a DeviceCode,
    kernels: Vec<Fingerprint<'a>>,
}

impl Kernels<'_> {
    /// Stores each kernel of the `ptx` that a whole compile has made in the time `work`, and
    /// writes it again as later builds will, so that they can reuse its machine code.
    pub(crate) fn store_whole(&self, ptx: &Path, work: Duration) -> Result<()> {
        let code = DeviceCode::read(self.device_c, self.skeleton)?;
        let build = Build::new(self, &code)?;
        let all = Vec::from_iter(0..build.kernels.len());
        let compiled = build.cut(&Module::read(ptx)?, &all, work)?;
        let joined = build.join(&compiled)?;
        build.store(&compiled)?;
        fs_err::write(ptx, joined)?;
        build.remember(&compiled);
        Ok(())
    }

    /// Writes the pass's `ptx`.
    pub(crate) fn compile(&self, ptx: &Path) -> Result<()> {
        let code = DeviceCode::read(self.device_c, self.skeleton)?;
        let (build, action) = (Build::new(self, &code)?, self.compiler.action);
        let last: LastBuild =
            (build.cache.get(&self.history_key, Reach::Local)).unwrap_or_default();
        let mut all = build.look_up();
        let saved = all.values().map(|kernel| kernel.work).sum();
        let changed = Vec::from_iter((0..build.kernels.len()).filter(|at| !all.contains_key(at)));
        let compiled = build.compile_parts(build.share_out(&changed, &last))?;
        build.store(&compiled)?;
        all.extend(compiled);
        fs_err::write(ptx, build.join(&all)?)?;

        build.remember(&all);
        if changed.len() < all.len() {
            build.job.note_skipped(action, Outcome::Reused, saved);
        }
        if !changed.is_empty() {
            build
                .job
                .remark(action, explain(&changed, &build.kernels, &last));
        }
        let run_again = || {
            let text = build.compile_again(all, &changed);
            fs_err::write(ptx, text.unwrap_or_else(|obstacle| obstacle.to_string()))?;
            Ok(Output::default())
        };
        Ok((build.job.engine()).verify(&[ptx.to_owned()], &Output::default(), run_again)?)
    }
}

impl<'a> Build<'a> {
    fn new(pass: &'a Kernels<'a>, code: &'a DeviceCode) -> Result<Self> {
        let build = Self {
            pass,
            job: pass.compiler.context.job,
            cache: pass.compiler.context.cache(),
            code,
            kernels: code.fingerprints(pass.skeleton)?,
        };
        build.check_messages(&pass.skeleton.output).map(|()| build)
    }

    /// Only the front end's messages are printed.
    fn check_messages(&self, run: &Output) -> Result<()> {
        let is_quiet = run.status.success() && messages::are_among(run, self.pass.front_end);
        is_quiet.then_some(()).ok_or(Obstacle::Messages)
    }

    fn key(&self, kernel: &Fingerprint<'_>) -> Key {
        self.pass.flags_key.clone().file("kernel", kernel.hash)
    }

    fn look_up(&self) -> ByPosition {
        let find = |(at, kernel)| {
            let stored: StoredKernel = self.cache.get(&self.key(kernel), Reach::Local)?;
            Some((at, stored.relocate(kernel, &self.pass.skeleton.source)?))
        };
        self.kernels.iter().enumerate().filter_map(find).collect()
    }

    fn store(&self, compiled: &ByPosition) -> Result<()> {
        for (at, compiled) in compiled {
            let kernel = &self.kernels[*at];
            let stored = StoredKernel::new(compiled.clone(), kernel, &self.pass.skeleton.source)?;
            self.cache.set(&self.key(kernel), &stored);
        }
        Ok(())
    }

    fn remember(&self, all: &ByPosition) {
        let work = all
            .iter()
            .map(|(at, it)| (self.kernels[*at].kernel.to_owned(), it.work));
        let last = LastBuild {
            work: work.collect(),
            entities: self
                .code
                .0
                .iter()
                .filter_map(|entity| entity.hash)
                .collect(),
        };
        self.cache.set(&self.pass.history_key, &last);
    }

    /// The parts for the `changed` kernels. A kernel that is new is taken to cost the average.
    fn share_out(&self, changed: &[usize], last: &LastBuild) -> Vec<Vec<usize>> {
        let average = last.work.values().sum::<Duration>() / last.work.len().max(1) as u32;
        let cost = |at: &usize| {
            (
                *at,
                *last.work.get(self.kernels[*at].kernel).unwrap_or(&average),
            )
        };
        let most = match self.job.would_send(self.pass.compiler.action) {
            true => MOST_PARTS,
            false => self.job.engine().idle_cores(MOST_PARTS.min(changed.len())),
        };
        parts::balance(
            changed.iter().map(cost).collect(),
            self.front_end_time(),
            most,
        )
    }

    fn front_end_time(&self) -> Duration {
        (self.job).work_of(stages::FRONT_END, &self.pass.compiler.action.variant)
    }

    /// The module with each kernel that was reused compiled anew, beside those of its old neighbours
    /// that still exist.
    fn compile_again(&self, mut all: ByPosition, changed: &[usize]) -> Result<String> {
        let reused = all.iter().filter(|(at, _)| !changed.contains(at));
        let lists = HashSet::<Digest>::from_iter(reused.filter_map(|(_, kernel)| kernel.part));
        let names = self.kernels.iter().map(|it| it.kernel.as_bytes());
        let places = HashMap::<_, _>::from_iter(names.zip(0..));
        for list in lists {
            let names = self.cache.read(list).unwrap_or_default();
            let part = names
                .split(|it| *it == b' ')
                .filter_map(|it| places.get(it).copied());
            for (at, fresh) in self.compile_parts(vec![part.collect()])? {
                if all[&at].part == Some(list) {
                    all.insert(at, fresh);
                }
            }
        }
        self.join(&all)
    }

    fn compile_parts(&self, parts: Vec<Vec<usize>>) -> Result<ByPosition> {
        let results = Vec::from_iter(parts.iter().map(|_| OnceLock::new()));
        let graph = Graph::from_iter((0..parts.len()).map(|at| (at, stages::CICC.guess.duration)));
        self.job.run_graph(graph, |job, at| {
            results[at].get_or_init(|| self.compile_part(job, at + 1, &parts[at]));
            Flow::Continue
        });
        let mut compiled = ByPosition::new();
        for result in results {
            compiled.extend(result.into_inner().expect("every task has run")?);
        }
        Ok(compiled)
    }

    fn compile_part(&self, job: &Job<'_>, number: usize, part: &[usize]) -> Result<ByPosition> {
        let (skeleton, name) = (self.pass.skeleton, format!("part {number}"));
        let mut action = (self.pass.compiler).action(stages::CICC, &name, &skeleton.module_id)?;
        action.variant = format!("{} {name}", action.variant);
        let (members, mut kept, mut others) =
            (HashSet::<_>::from_iter(part), Vec::new(), Vec::new());
        for (at, kernel) in skeleton.kernels.iter().enumerate() {
            match members.contains(&at) {
                true => kept.push(kernel.tag),
                false => others.push(kernel.tag),
            }
        }
        (skeleton.bodies).write(&skeleton.source, (&kept, &others), &action.inputs[0])?;
        self.check_messages(&job.execute(&action)?)?;
        let work = job.work_of(stages::CICC, &action.variant);
        let optimising = work.saturating_sub(self.front_end_time()).max(work / 10);
        self.cut(&Module::read(&action.outputs[0])?, part, optimising)
    }

    /// The kernels of a `part`, which share its `work` by their sizes.
    fn cut(&self, module: &Module, part: &[usize], work: Duration) -> Result<ByPosition> {
        let names = Vec::from_iter(part.iter().map(|at| self.kernels[*at].kernel));
        let list = self.cache.put(names.join(" ").as_bytes());
        let declared = HashSet::from_iter(self.code.0.iter().map(|entity| &*entity.name));
        let pieces =
            (part.iter()).map(|at| Piece::of_kernel(module, &self.kernels[*at], &declared));
        let pieces = pieces.collect::<Result<Vec<_>>>()?;
        let total: usize = pieces.iter().map(Piece::code_size).sum();
        let with_share = |piece: Piece| Compiled {
            work: work.mul_f32(piece.code_size() as f32 / total as f32),
            part: list,
            piece,
        };
        Ok(part
            .iter()
            .copied()
            .zip(pieces.into_iter().map(with_share))
            .collect())
    }

    fn join(&self, all: &ByPosition) -> Result<String> {
        let module = &self.pass.skeleton.module;
        let registered = HashSet::<&[u8]>::from_iter(self.pass.stub.split(|it| !is_word_byte(*it)));
        let mut pieces = vec![Piece::frame(module)];
        pieces.extend(all.values().map(|kernel| kernel.piece.clone()));
        let is_needed = |name: &str| registered.contains(name.as_bytes());
        join(&module.preamble, pieces, self.code.variables(), is_needed)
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
