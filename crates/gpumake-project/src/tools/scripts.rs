//! Finds the programs that do a script's work: its interpreter, and what a version manager chooses.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use gpumake_engine::{Output, trace};

use super::Tools;

/// Linux reads no more of a script's first line.
const LINE_LIMIT: u64 = 256;

/// The program of a `[[generate]]` command.
#[derive(Clone, Debug)]
pub(crate) struct GeneratorProgram {
    pub(crate) path: PathBuf,
    /// The other programs that run in its place. `None` if a shim does not show which it chooses.
    pub(crate) behind: Option<Vec<PathBuf>>,
}

impl GeneratorProgram {
    /// One that does its own work.
    pub(crate) fn binary(path: PathBuf) -> Self {
        Self {
            path,
            behind: Some(Vec::new()),
        }
    }
}

impl Tools<'_> {
    /// The program called `name`, when that is started in `directory`.
    pub(crate) fn generator_program(
        &self,
        name: &str,
        directory: &Path,
    ) -> Option<GeneratorProgram> {
        let path = self.program(name)?;
        let behind = self.programs_behind(&path, directory);
        Some(GeneratorProgram { path, behind })
    }

    fn programs_behind(&self, program: &Path, directory: &Path) -> Option<Vec<PathBuf>> {
        let mut all = vec![self.past_shim(program, directory)?];
        if let Some(interpreter) = self.interpreter(&all[0]) {
            all.extend([self.past_shim(&interpreter, directory)?, interpreter]);
        }
        all.retain(|it| it != program);
        all.dedup();
        Some(all)
    }

    /// pyenv, rbenv, asdf and mise have a folder of shims, each of which chooses a program of its own name
    /// by files and variables. The shim is run up to that point. Any other program stands for itself.
    fn past_shim(&self, shim: &Path, directory: &Path) -> Option<PathBuf> {
        if !shim.parent().is_some_and(|it| it.ends_with("shims")) {
            return Some(shim.to_owned());
        }
        let (mut command, mut chosen) = (self.command(shim).arg("--version"), None);
        command.directory = self.project.layout.root().join(directory);
        let traced = trace::run(&command, |started| {
            // A script is the first argument of its interpreter.
            let script = started
                .args
                .first()
                .map(Path::new)
                .filter(|it| it.is_absolute());
            let mut files = std::iter::once(&*started.program).chain(script);
            let file = files.find(|it| *it != shim && it.file_name() == shim.file_name())?;
            chosen = Some(file.to_owned());
            Some(Output::default())
        });
        traced.ok().and(chosen)
    }

    /// The program after `#!`, or the one on `PATH` if that is `env`.
    fn interpreter(&self, script: &Path) -> Option<PathBuf> {
        let start = BufReader::new(File::open(script).ok()?.take(LINE_LIMIT));
        let line = start.lines().next()?.ok()?;
        let mut words = line.strip_prefix("#!")?.split_whitespace();
        let name = match words.next()? {
            env if env.ends_with("/env") => {
                words.find(|word| !word.starts_with('-') && !word.contains('='))?
            }
            name => name,
        };
        self.program(name)
    }
}
