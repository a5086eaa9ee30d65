//! What the last builds left behind, so that the next can tell what changed without a process.
//!
//! For each step it holds a digest of the command, and *facts*: a path with what was there, for
//! every file that the step read, looked for in vain, or wrote. Most facts are headers that many
//! steps share, so each is stored and examined once, and a step's facts are a set of bits.
//!
//! The file is [`MAGIC`] and then [`State`] in postcard's encoding, replaced atomically. One that
//! is missing, damaged or of another version only costs a look into the cache for each step.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gpumake_engine::{
    ActionKey, Digest, Moment, Observation, Observations, Stamp, write_atomically,
};
use serde::{Deserialize, Serialize};

const FILE_NAME: &str = ".gpumake-state";
const MAGIC: &[u8] = b"gpumake build state 3\n";

/// Facts to a word of a [`FactSet`].
const WORD: usize = u64::BITS as usize;

/// A thread pays for itself on about this many words of facts.
const WORDS_PER_THREAD: usize = 32;

/// Above this many absent paths, a search counts by its folders' stamps. Any new file in one of them
/// then costs a look into the cache.
const MOST_ABSENT_PATHS: usize = 50_000;

/// What was at an absolute path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Fact {
    path: OsString,
    seen: Seen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Seen {
    Absent,
    Folder,
    /// A file whose contents do not matter.
    AnyFile,
    File(Stamp),
    /// A folder whose entries all matter.
    Entries(Stamp),
}

impl Fact {
    /// What is at `path` now.
    pub(super) fn of(path: PathBuf) -> Self {
        Self {
            seen: look(&path),
            path: path.into(),
        }
    }

    /// The facts that stand for `observations`, if some do.
    pub(super) fn all_of(observations: &Observations) -> Option<Vec<Self>> {
        let fact = |path: PathBuf, seen| Self {
            path: path.into(),
            seen,
        };
        let mut facts = Vec::from_iter(observations.iter().map(Self::from));
        for search in observations.searches() {
            if search.names().len() * search.folders().len() <= MOST_ABSENT_PATHS {
                facts.extend(search.absent().map(|path| fact(path, Seen::Absent)));
                continue;
            }
            for (folder, stamp) in search.folders() {
                facts.push(fact(folder.into(), Seen::Entries(stamp?)));
            }
        }
        let index = observations.library_index();
        facts.extend(index.map(|(path, stamp)| fact(path.into(), Seen::File(stamp))));
        Some(facts)
    }

    /// Whether it is of a file that may have been written at or after `moment`.
    pub(super) fn changed_since(&self, moment: Moment) -> bool {
        matches!(self.seen, Seen::File(stamp) if stamp.changed_at_since(self.path.as_ref(), moment))
    }

    fn holds(&self) -> bool {
        let path = Path::new(&self.path);
        match (self.seen, look(path)) {
            (Seen::Entries(stamp), _) => Stamp::at(path).is_ok_and(|now| now == stamp),
            (Seen::AnyFile, Seen::File(_)) => true,
            (then, now) => then == now,
        }
    }
}

impl From<&Observation> for Fact {
    fn from(observation: &Observation) -> Self {
        use gpumake_engine::State::{Absent, Folder, Present, Read};
        let seen = match observation.state {
            Absent => Seen::Absent,
            Folder => Seen::Folder,
            Present => Seen::AnyFile,
            Read(_, stamp) => Seen::File(stamp),
        };
        Self {
            path: observation.path().into(),
            seen,
        }
    }
}

fn look(path: &Path) -> Seen {
    match Stamp::at(path) {
        Err(_) => Seen::Absent,
        Ok(stamp) if stamp.is_folder() => Seen::Folder,
        Ok(stamp) => Seen::File(stamp),
    }
}

/// Positions in [`State::facts`], as the words of a bitmap that are not zero, with their indices.
#[derive(Debug, Default, Serialize, Deserialize)]
struct FactSet(Vec<(u32, u64)>);

impl FactSet {
    fn of(positions: impl Iterator<Item = usize>) -> Self {
        let mut words = BTreeMap::<u32, u64>::new();
        for position in positions {
            *words.entry((position / WORD) as u32).or_default() |= 1 << (position % WORD);
        }
        Self(words.into_iter().collect())
    }

    fn words(&self) -> impl Iterator<Item = (usize, u64)> {
        self.0.iter().map(|&(index, word)| (index as usize, word))
    }

    fn positions(&self) -> impl Iterator<Item = usize> {
        self.words()
            .flat_map(|(index, word)| bits(word).map(move |bit| index * WORD + bit))
    }
}

fn bits(word: u64) -> impl Iterator<Item = usize> {
    (0..WORD).filter(move |bit| word >> bit & 1 == 1)
}

/// How one step last went.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// As the plan spells them. The first names the step.
    outputs: Vec<OsString>,
    /// `None` if the step has not run, or the facts do not tell all that the step depends on.
    pub(super) digest: Option<Digest>,
    /// What a wrapper or this machine answered, which must be asked again.
    pub(super) probed_key: Option<ActionKey>,
    pub(super) elapsed: Duration,
    facts: FactSet,
}

impl Record {
    pub(super) fn name(&self) -> &OsStr {
        &self.outputs[0]
    }

    pub(super) fn outputs(&self) -> impl Iterator<Item = &OsStr> {
        self.outputs.iter().map(OsString::as_os_str)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct State {
    #[serde(skip)]
    file: PathBuf,
    facts: Vec<Fact>,
    pub(super) records: Vec<Record>,
}

/// Which facts were found to hold.
pub(super) struct Holding(Vec<u64>);

impl Holding {
    pub(super) fn covers(&self, record: &Record) -> bool {
        record
            .facts
            .words()
            .all(|(index, word)| self.0[index] & word == word)
    }
}

impl State {
    pub(super) fn load(folder: &Path) -> Self {
        let file = folder.join(FILE_NAME);
        let read = || {
            let bytes = std::fs::read(&file).ok()?;
            let (checksum, body) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
            (Digest::of(body).as_bytes() == checksum)
                .then(|| postcard::from_bytes::<Self>(body).ok())?
        };
        let stored = read().unwrap_or_default();
        Self { file, ..stored }
    }

    /// Gives each of these lists of outputs a record, drops all others, and writes the file.
    pub(super) fn list<'a>(
        &mut self,
        steps: impl Iterator<Item = Vec<&'a Path>>,
    ) -> io::Result<()> {
        let records = std::mem::take(&mut self.records).into_iter();
        let mut known: HashMap<_, _> = records
            .map(|record| (record.outputs.clone(), record))
            .collect();
        for outputs in steps {
            let outputs: Vec<OsString> = outputs.into_iter().map(Into::into).collect();
            let record = known.remove(&outputs).unwrap_or(Record {
                outputs,
                ..Record::default()
            });
            self.records.push(record);
        }
        self.write()
    }

    /// Examines the facts of some records, each once.
    pub(super) fn examine<'r>(&self, records: impl Iterator<Item = &'r Record>) -> Holding {
        let mut words = self.mentioned(records);
        let examine = |first: usize, words: &mut [u64]| {
            for (word, facts) in words
                .iter_mut()
                .zip(self.facts[first * WORD..].chunks(WORD))
            {
                *word = bits(*word)
                    .filter(|&bit| facts[bit].holds())
                    .map(|bit| 1 << bit)
                    .sum();
            }
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let share = words.len().div_ceil(cores).max(WORDS_PER_THREAD);
        std::thread::scope(|scope| {
            let mut shares = words.chunks_mut(share).enumerate();
            let own = shares.next();
            for (index, words) in shares {
                scope.spawn(move || examine(index * share, words));
            }
            own.into_iter().for_each(|(_, words)| examine(0, words));
        });
        Holding(words)
    }

    /// Whether a record's facts hold at this moment.
    pub(super) fn still_holds(&self, record: &Record) -> bool {
        record
            .facts
            .positions()
            .all(|position| self.facts[position].holds())
    }

    fn mentioned<'r>(&self, records: impl Iterator<Item = &'r Record>) -> Vec<u64> {
        let mut words = vec![0; self.facts.len().div_ceil(WORD)];
        for (index, word) in records.flat_map(|record| record.facts.words()) {
            words[index] |= word;
        }
        words
    }

    /// Adds what a build learned, and writes the file.
    pub(super) fn save(mut self, news: News) -> io::Result<()> {
        let News { facts, records, .. } = news;
        let renewed: HashSet<&OsStr> = records.iter().map(Record::name).collect();
        self.records
            .retain(|record| !renewed.contains(record.name()));
        self.records.extend(records);
        self.facts.extend(facts);
        self.write()
    }

    fn write(&mut self) -> io::Result<()> {
        self.drop_dead_facts();
        let body = postcard::to_stdvec(&self).map_err(io::Error::other)?;
        let checksum = Digest::of(&body);
        write_atomically(&self.file, [MAGIC, checksum.as_bytes(), &body].concat())
    }

    /// Renumbering touches every record, so it waits until a quarter of the facts are dead.
    fn drop_dead_facts(&mut self) {
        let words = self.mentioned(self.records.iter());
        let live: usize = words.iter().map(|word| word.count_ones() as usize).sum();
        if live * 4 >= self.facts.len() * 3 {
            return;
        }
        let mut renumbered = Vec::with_capacity(self.facts.len());
        for (position, fact) in std::mem::take(&mut self.facts).into_iter().enumerate() {
            renumbered.push(self.facts.len());
            if words[position / WORD] >> (position % WORD) & 1 == 1 {
                self.facts.push(fact);
            }
        }
        for record in &mut self.records {
            record.facts = FactSet::of(record.facts.positions().map(|old| renumbered[old]));
        }
    }
}

/// The records of the steps that one build ran, with the facts that are new.
#[derive(Default)]
pub(super) struct News {
    /// The position of every fact, old and new. It is filled on first use.
    positions: HashMap<Fact, usize>,
    facts: Vec<Fact>,
    records: Vec<Record>,
}

impl News {
    pub(super) fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub(super) fn add(
        &mut self,
        old: &State,
        outputs: &[&Path],
        (digest, probed_key): (Option<Digest>, Option<ActionKey>),
        elapsed: Duration,
        facts: Vec<Fact>,
    ) {
        if self.records.is_empty() {
            self.positions = old.facts.iter().cloned().zip(0..).collect();
        }
        let position = |fact| {
            *self.positions.entry(fact).or_insert_with_key(|fact| {
                self.facts.push(fact.clone());
                old.facts.len() + self.facts.len() - 1
            })
        };
        let facts = FactSet::of(facts.into_iter().map(position));
        let outputs = outputs.iter().map(Into::into).collect();
        self.records.push(Record {
            outputs,
            digest,
            probed_key,
            elapsed,
            facts,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(folder: &Path, name: &str, inputs: std::ops::Range<usize>) {
        let (state, mut news) = (State::load(folder), News::default());
        let facts = inputs
            .map(|number| Fact::of(folder.join(number.to_string())))
            .collect();
        news.add(
            &state,
            &[name.as_ref()],
            (None, None),
            Duration::ZERO,
            facts,
        );
        state.save(news).unwrap();
    }

    fn holding(folder: &Path) -> Vec<String> {
        let state = State::load(folder);
        let holding = state.examine(state.records.iter());
        let records = state.records.iter().filter(|record| holding.covers(record));
        records
            .map(|record| record.name().display().to_string())
            .collect()
    }

    #[test]
    fn a_change_spoils_exactly_the_records_that_mention_it_even_after_renumbering() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        record(folder, "a", 0..9000);
        record(folder, "b", 6000..12000);
        record(folder, "a", 0..10);
        assert_eq!(State::load(folder).facts.len(), 6010);
        assert_eq!(holding(folder), ["b", "a"]);
        std::fs::write(folder.join("11999"), "").unwrap();
        assert_eq!(holding(folder), ["a"]);
    }

    #[test]
    fn a_damaged_file_is_no_state() {
        let folder = tempfile::tempdir().unwrap();
        record(folder.path(), "a", 0..3);
        let file = folder.path().join(FILE_NAME);
        let mut bytes = std::fs::read(&file).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        std::fs::write(file, bytes).unwrap();
        assert!(State::load(folder.path()).records.is_empty());
    }
}
