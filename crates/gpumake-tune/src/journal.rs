//! The trials of one problem, kept as they happen so that an interrupted run loses nothing.
//!
//! The file is JSON Lines: a header with the format's version and a key, then one trial on each
//! line. The key covers everything that a trial's result depends on except its own code, and a file
//! with another key is emptied. A truncated line is skipped, and of two lines for one fingerprint
//! the later one counts.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::path::Path;

use gpumake_engine::Key;
use gpumake_project::tuning::Values;

use crate::Trial;

const VERSION: u32 = 1;

pub(crate) struct Journal {
    file: fs_err::File,
    /// The configurations of earlier runs, in order.
    pub(crate) earlier: Vec<Values>,
    /// The trial that really ran, for each fingerprint.
    measured: HashMap<String, Trial>,
}

impl Journal {
    /// Opens the journal at `path`. It is emptied if `afresh`, or if it has another key.
    pub(crate) fn open(path: &Path, key: &Key, afresh: bool) -> io::Result<Self> {
        let mut file = fs_err::OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(path)?;
        let mut contents = Vec::new();
        file.read_to_end(&mut contents)?;
        let header =
            serde_json::json!({ "version": VERSION, "key": key.digest().to_string() }).to_string();
        let kept = contents.strip_prefix(header.as_bytes()).filter(|_| !afresh);
        if kept.is_none() {
            file.set_len(0)?;
            file.write_all(header.as_bytes())?;
        }
        let mut journal = Self {
            file,
            earlier: Vec::new(),
            measured: HashMap::new(),
        };
        let lines = kept.unwrap_or_default().split(|byte| *byte == b'\n');
        for trial in lines.filter_map(|line| serde_json::from_slice::<Trial>(line).ok()) {
            journal.earlier.push(trial.parameters.clone());
            journal.remember(&trial);
        }
        Ok(journal)
    }

    /// The trial that measured a program with this fingerprint, in this run or an earlier one.
    pub(crate) fn measured(&self, fingerprint: &str) -> Option<&Trial> {
        self.measured.get(fingerprint)
    }

    /// Writes the newline first, so that it also ends a line that a killed run left incomplete.
    pub(crate) fn append(&mut self, trial: &Trial) -> io::Result<()> {
        self.remember(trial);
        let line = format!("\n{}", serde_json::to_string(trial)?);
        self.file.write_all(line.as_bytes())
    }

    fn remember(&mut self, trial: &Trial) {
        if let (Some(fingerprint), None) = (&trial.fingerprint, &trial.same_as) {
            self.measured.insert(fingerprint.clone(), trial.clone());
        }
    }
}
