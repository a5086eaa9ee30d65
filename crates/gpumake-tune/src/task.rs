//! One problem on one device, from the reference's answer to the files that record the winner.

use std::path::PathBuf;
use std::time::Instant;

use gpumake_engine::{Digest, Key, write_atomically};
use gpumake_project::tuning::{Configuration, Kernel, Problem, Record, Results, Timing, Tunable};

use crate::compile::{Compiler, Tool, device_key, fingerprint, source_text};
use crate::journal::Journal;
use crate::meter::{Meter, no_reference};
use crate::session::{Session, compile};
use crate::summary::{tally, title};
use crate::{Budget, Device, Error, Event, Search, Strategy, Trial, Tuned, Tuner, report};

/// The budget where the user gives none, unless the search is exhaustive.
const DEFAULT_EVALUATIONS: usize = 100;

/// The most winners of other devices and sizes that a search starts from.
const BORROWED_WINNERS: usize = 4;

pub(crate) struct Task<'a> {
    pub(crate) tuner: &'a Tuner<'a>,
    pub(crate) tunable: &'a Tunable,
    pub(crate) problem: &'a Problem,
    pub(crate) device: &'a Device,
    pub(crate) tool: Tool<'a>,
}

impl Task<'_> {
    pub(crate) fn run(&self, meter: &mut Meter<'_>) -> Result<Tuned, Error> {
        let Self {
            tuner,
            problem,
            device,
            ..
        } = *self;
        let (began, notify) = (Instant::now(), tuner.notify);
        let results = Results::of_project(tuner.tuning.root())?;
        let mut search = Search::new(&problem.space, tuner.settings.strategy, tuner.settings.seed)?;
        for configuration in search.listed().unwrap_or_default() {
            self.tunable.kernel.launch(&problem.space, configuration)?;
        }
        notify(Event::Began {
            title: &self.title(),
            device,
        });
        let compiler = self.compiler(&self.tunable.kernel)?;
        let key = self.set_up(&compiler, meter)?;
        let journal = Journal::open(&self.file("jsonl")?, &key, tuner.settings.afresh)?;
        let owed = search.begin_with(self.owed(&journal, &results));
        if tuner.settings.strategy == Strategy::Guided {
            search.begin_with(self.borrowed(&results));
        }
        let mut session = Session::new(problem, &compiler, meter, journal, notify);
        session.search(&mut search, self.budget(), owed)?;
        notify(Event::Finals);
        let finalists = session.finals()?;
        let trials = session.trials.into_iter().map(|(_, trial)| trial).collect();
        self.conclude(finalists, trials, session.resumed, began)
    }

    fn title(&self) -> String {
        title(&self.tunable.name, &self.problem.size)
    }

    fn budget(&self) -> Budget {
        let settings = &self.tuner.settings;
        settings
            .budget
            .unwrap_or(Budget::Evaluations(match settings.strategy {
                Strategy::Exhaustive => usize::MAX,
                _ => DEFAULT_EVALUATIONS,
            }))
    }

    fn compiler<'a>(&'a self, kernel: &'a Kernel) -> Result<Compiler<'a>, Error> {
        let Self { device, tool, .. } = *self;
        let (engine, recipe, arguments) = (
            self.tuner.engine,
            &self.tunable.recipe,
            &self.problem.arguments,
        );
        let text = source_text(tool, self.tuner.tuning.root(), recipe, kernel)?;
        Ok(Compiler {
            engine,
            device,
            tool,
            recipe,
            kernel,
            arguments,
            text,
        })
    }

    /// Has the device learn the right answer, and gives the key of the journal. The reference's
    /// code stands for the compiler and for the headers.
    fn set_up(&self, tuned: &Compiler<'_>, meter: &mut Meter<'_>) -> Result<Key, Error> {
        let (kernel, configuration) = &self.problem.reference;
        let reference = compile(&self.compiler(kernel)?, self.problem, configuration.clone())?;
        let reference = reference
            .candidate
            .map_err(|finding| no_reference(&finding))?;
        let key = device_key(Key::new("tuning journal"), self.device)
            .file("source", Digest::of(&tuned.text))
            .setting("reference", fingerprint(&reference))
            .setting("arguments", format!("{:?}", self.problem.arguments))
            .setting("timeout", format!("{:?}", self.problem.timeout));
        meter.set_up(self.problem, reference)?;
        Ok(key)
    }

    /// What is evaluated whatever the budget: the default, to compare with; the trials of earlier
    /// runs; and the winner on record, so that a short run cannot replace it with a worse one.
    fn owed(&self, journal: &Journal, results: &Results) -> Vec<Configuration> {
        let Problem {
            space,
            size,
            default,
            ..
        } = self.problem;
        let records = results.of_kernel(&self.tunable.name);
        let own = records.filter(|record| record.size == *size && self.is_of_device(record));
        let on_record = own
            .filter_map(|record| record.best.first())
            .map(|timing| &timing.parameters);
        let known = journal
            .earlier()
            .iter()
            .chain(on_record)
            .filter_map(|values| space.find(values));
        [default.clone()]
            .into_iter()
            .chain(known)
            .chain(self.problem.named.clone())
            .collect()
    }

    /// Winners elsewhere, this device's first, which are likely to be good here too.
    fn borrowed(&self, results: &Results) -> Vec<Configuration> {
        let mut records: Vec<_> = results.of_kernel(&self.tunable.name).collect();
        records.sort_by_key(|record| !self.is_of_device(record));
        let winners = records
            .into_iter()
            .filter_map(|record| self.problem.space.find(&record.best.first()?.parameters));
        winners.take(BORROWED_WINNERS).collect()
    }

    fn is_of_device(&self, record: &Record) -> bool {
        record.vendor == self.device.vendor && record.device == self.device.name
    }

    /// One of this task's files, in a folder for the device.
    fn file(&self, extension: &str) -> Result<PathBuf, Error> {
        let Self {
            tunable,
            problem,
            device,
            ..
        } = self;
        let words = device
            .name
            .split(|letter: char| !letter.is_ascii_alphanumeric());
        let name: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let folder = self
            .tuner
            .tuning
            .folder()
            .join(name.join("-").to_lowercase());
        fs_err::create_dir_all(&folder)?;
        let size: String = problem
            .size
            .0
            .values()
            .map(|length| format!(".{length}"))
            .collect();
        Ok(folder.join(format!("{}{size}.{extension}", tunable.name)))
    }

    fn conclude(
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
            finalists,
            resumed,
            trials,
        };
        write_atomically(&tuned.t4, report::t4(&tuned.trials))?;
        write_atomically(&tuned.page, report::page(&self.title(), &tuned))?;
        if tuned.finalists.is_empty() {
            let (tally, page) = (tally(&tuned.trials), tuned.page.display());
            return Err(Error::Problem(format!(
                "no configuration worked: {tally}\nhint: {page} has each message"
            )));
        }
        Results::update(self.tuner.tuning.root(), |results| {
            results.insert(self.record(&tuned))
        })?;
        Ok(tuned)
    }

    fn record(&self, tuned: &Tuned) -> Record {
        let Device {
            vendor,
            architecture,
            name,
            driver,
            ..
        } = self.device.clone();
        Record {
            kernel: self.tunable.name.to_string(),
            vendor,
            architecture,
            device: name,
            driver,
            size: self.problem.size.clone(),
            evaluations: tuned.trials.len(),
            best: tuned.finalists.clone(),
        }
    }
}
