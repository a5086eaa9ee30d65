//! Tunes one problem on one device: runs the reference, searches, and writes the results.

use std::path::PathBuf;
use std::thread;
use std::time::Instant;

use gpumake_engine::{Digest, Engine, Key, write_atomically};
use gpumake_project::Tuning;
use gpumake_project::tuning::{Configuration, Kernel, Problem, Record, Results, Timing, Tunable};
use gpumake_toolchain::embed::inline_includes;

use crate::benchmarker::{Benchmarker, reference_error};
use crate::budget::RunningBudget;
use crate::compile::{Compiler, Tool};
use crate::device::Program;
use crate::journal::Journal;
use crate::prelude::Prelude;
use crate::saving::Contest;
use crate::session::Session;
use crate::summary::title;
use crate::threads::join;
use crate::{Device, Error, Event, RecordChange, Search, Settings, Strategy, Trial, Tuned, report};

/// The most winners of other devices and sizes that a search starts from.
const MAX_OTHER_WINNERS: usize = 4;

pub(crate) struct Task<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) tuning: &'a Tuning<'a>,
    pub(crate) settings: &'a Settings,
    pub(crate) notify: &'a dyn Fn(Event<'_>),
    pub(crate) tunable: &'a Tunable,
    pub(crate) problem: &'a Problem,
    pub(crate) device: &'a Device,
    pub(crate) tool: Tool<'a>,
}

impl Task<'_> {
    pub(crate) fn run(&self, benchmarker: &mut Benchmarker) -> Result<Tuned, Error> {
        let (problem, device, settings) = (self.problem, self.device, self.settings);
        let (began, notify) = (Instant::now(), self.notify);
        let results = Results::of_project(self.tuning.root())?;
        let mut search = Search::new(&problem.space, settings.strategy, settings.seed)?;
        for configuration in search.listed().unwrap_or_default() {
            self.tunable.kernel.launch(&problem.space, configuration)?;
        }
        notify(Event::Began {
            title: &self.title(),
            device,
        });
        let compiler = self.compiler(&self.tunable.kernel)?;
        let (reference, prelude) = self.first_compiles(&compiler)?;
        let key = self.journal_key(&compiler, &reference);
        benchmarker.set_workload(problem, reference);
        let journal = Journal::open(&self.file("jsonl")?, &key, settings.afresh)?;
        let recorded = results.counterpart(&self.record(Vec::new(), 0));
        let winner = recorded.and_then(Record::winner);
        let incumbent = winner.and_then(|timing| problem.space.find(&timing.parameters));
        let required = search.begin_with(self.required(&journal, incumbent.as_ref()));
        if settings.strategy == Strategy::Guided {
            search.begin_with(self.other_winners(&results));
            let runners_up = recorded.iter().flat_map(|record| &record.finalists);
            let runners_up = runners_up.filter_map(|timing| problem.space.find(&timing.parameters));
            search.begin_with(runners_up.collect());
        }
        let mut session = Session::new(&compiler, benchmarker, journal, notify);
        session.search(
            &mut search,
            RunningBudget::start(settings.budget(), required),
            prelude,
        )?;
        notify(Event::Retiming);
        let ranking = session.retime_finalists(incumbent.as_ref().filter(|_| !settings.force))?;
        let trials = session.trials.into_iter().map(|(_, trial)| trial).collect();
        let mut tuned = self.report(ranking.finalists, trials, session.resumed, began)?;
        let contest = Contest {
            old: recorded,
            new: self.record(tuned.finalists.clone(), tuned.trials.len()),
            trials: &tuned.trials,
            duel: ranking.duel,
            is_forced: settings.force,
        };
        tuned.record = contest.save(self.tuning.root())?;
        Ok(tuned)
    }

    fn title(&self) -> String {
        title(&self.tunable.name, &self.problem.size)
    }

    fn compiler<'a>(&'a self, kernel: &'a Kernel) -> Result<Compiler<'a>, Error> {
        let root = self.tuning.root();
        let (source, include) = (root.join(&kernel.source), &self.tunable.recipe.include);
        let folders = Vec::from_iter(include.iter().map(|folder| root.join(folder)));
        Ok(Compiler {
            engine: self.engine,
            device: self.device,
            tool: self.tool,
            tunable: self.tunable,
            problem: self.problem,
            kernel,
            text: match self.tool {
                Tool::Nvcc(_) => fs_err::read(source)?,
                Tool::OpenCl(..) => inline_includes(&source, &folders, root)?.text,
            },
        })
    }

    /// Compiles the reference, and meanwhile chooses the prelude for the candidates.
    fn first_compiles(&self, tuned: &Compiler<'_>) -> Result<(Program, Prelude), Error> {
        let (kernel, configuration) = &self.problem.reference;
        let compiler = self.compiler(kernel)?;
        thread::scope(|scope| {
            let prelude = scope.spawn(|| tuned.shortest_prelude());
            let reference = compiler.compile(configuration, Prelude::Full)?;
            let reference = reference.map_err(|result| reference_error(&result))?;
            Ok((reference, join(prelude)?))
        })
    }

    /// The reference's code is in the key to detect a change of compiler or headers.
    fn journal_key(&self, tuned: &Compiler<'_>, reference: &Program) -> Key {
        (self.device.add_to_key(Key::new("tuning journal")))
            .file("source", Digest::of(&tuned.text))
            .setting("reference", reference.fingerprint())
            .setting("arguments", format!("{:?}", self.problem.arguments))
            .setting("timeout", format!("{:?}", self.problem.timeout))
    }

    /// The configurations that are evaluated whatever the budget: the default, to compare with; the
    /// trials of earlier runs; and the recorded winner, so that a short run cannot replace it with
    /// a worse one.
    fn required(&self, journal: &Journal, incumbent: Option<&Configuration>) -> Vec<Configuration> {
        let problem = self.problem;
        let mut required = vec![problem.default.clone()];
        required.extend((journal.earlier.iter()).filter_map(|values| problem.space.find(values)));
        required.extend(incumbent.cloned());
        required.extend_from_slice(&problem.named);
        required
    }

    /// The winners for other sizes and devices, this device's first, as promising starting points.
    fn other_winners(&self, results: &Results) -> Vec<Configuration> {
        let mut records: Vec<_> = results.of_kernel(&self.tunable.name).collect();
        records.sort_by_key(|record| !self.is_of_device(record));
        let winners = records
            .into_iter()
            .filter_map(|record| self.problem.space.find(&record.winner()?.parameters));
        winners.take(MAX_OTHER_WINNERS).collect()
    }

    fn is_of_device(&self, record: &Record) -> bool {
        record.vendor == self.device.vendor && record.device == self.device.name
    }

    /// One of this task's files, in a folder for the device.
    fn file(&self, extension: &str) -> Result<PathBuf, Error> {
        let separates = |character: char| !character.is_ascii_alphanumeric();
        let words = self.device.name.split(separates);
        let name: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let folder = self.tuning.folder().join(name.join("-").to_lowercase());
        fs_err::create_dir_all(&folder)?;
        let lengths = self.problem.size.0.values();
        let size: String = lengths.map(|length| format!(".{length}")).collect();
        Ok(folder.join(format!("{}{size}.{extension}", self.tunable.name)))
    }

    /// Writes the reports, and fails if no configuration worked.
    fn report(
        &self,
        finalists: Vec<Timing>,
        trials: Vec<Trial>,
        resumed: usize,
        began: Instant,
    ) -> Result<Tuned, Error> {
        let default = self.problem.space.describe(&self.problem.default);
        let default = finalists.iter().find(|timing| timing.parameters == default);
        let tuned = Tuned {
            device: self.device.name.clone(),
            default_microseconds: default.map(|timing| timing.microseconds),
            seconds: began.elapsed().as_secs_f64(),
            page: self.file("html")?,
            t4: self.file("t4.json")?,
            record: RecordChange::default(),
            finalists,
            resumed,
            trials,
        };
        write_atomically(&tuned.t4, report::t4(&tuned.trials))?;
        write_atomically(&tuned.page, report::page(&self.title(), &tuned))?;
        if tuned.finalists.is_empty() {
            let (tally, page) = (tuned.tally(), tuned.page.display());
            return Err(Error::Problem(format!(
                "no configuration worked: {tally}\nhint: {page} has each message"
            )));
        }
        Ok(tuned)
    }

    fn record(&self, finalists: Vec<Timing>, evaluations: usize) -> Record {
        Record {
            name: self.tunable.name.to_string(),
            vendor: self.device.vendor.clone(),
            architecture: self.device.architecture.clone(),
            device: self.device.name.clone(),
            driver: self.device.driver.clone(),
            size: self.problem.size.clone(),
            evaluations,
            finalists,
        }
    }
}
