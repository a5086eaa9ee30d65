//! Compiles a C or C++ file with gcc or clang.
//!
//! A miss costs no run of the preprocessor: the compiler itself lists what it read.

mod arguments;
mod options;

use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command, Job, Key, Observer, Output, Product, copy_atomically};

pub(super) use arguments::{Arguments, Language, Listing, names_a_file};

use super::headers::{self, Installation};
use super::options_file::OptionsFiles;
use super::{Call, Reason, Stop, depfile, identity, scratch, stages, words};

pub(super) struct CcCall {
    command: Command,
    arguments: Arguments,
    options_files: OptionsFiles,
}

impl CcCall {
    pub(super) fn read(command: &Command) -> Result<Self, Stop> {
        let mut options_files = OptionsFiles::new(&command.directory);
        let mut expanded = Vec::new();
        expand(words(command)?, &mut options_files, &mut expanded)?;
        Arguments::check_mode(&expanded)?;
        Ok(Self {
            command: command.clone(),
            arguments: Arguments::read(&expanded, &command.directory)?.run_by(&command.program),
            options_files,
        })
    }

    fn object(&self) -> PathBuf {
        let beside_us =
            || Path::new(self.source().file_name().unwrap_or_default()).with_extension("o");
        self.arguments.output.clone().unwrap_or_else(beside_us)
    }

    /// The user's depfile flags, with the target that the compiler would derive from the output.
    fn depfile_flags(&self) -> Vec<String> {
        let mut flags = self.arguments.depfile_flags.clone();
        let has_target = flags
            .iter()
            .any(|flag| flag.starts_with("-MT") || flag.starts_with("-MQ"));
        if self.arguments.listing.is_some() && !has_target {
            flags.extend(["-MQ".to_owned(), self.object().display().to_string()]);
        }
        flags
    }

    /// Compiles into `scratch`, and gives the results' paths and that of a list of all headers.
    fn run(&self, job: &Job<'_>, scratch: &Path) -> Result<(Output, [PathBuf; 2], PathBuf), Stop> {
        let [object, depfile, everything] =
            ["object.o", "user.d", "all.d"].map(|name| scratch.join(name));
        let base = self.command.without_args().args(&self.arguments.kept);
        let flags = match self.arguments.listing {
            Some(_) => self.depfile_flags(),
            None => vec!["-MD".to_owned()],
        };
        let compile = base
            .clone()
            .args(flags)
            .arg("-MF")
            .arg(&depfile)
            .arg("-o")
            .arg(&object);
        let output = job.execute(&Action::new(stages::CC, compile))?;
        if self.arguments.listing != Some(Listing::User) || !output.status.success() {
            return Ok((output, [object, depfile.clone()], depfile));
        }
        let list = base.args(["-w", "-M", "-MF"]).arg(&everything);
        job.execute(&Action::new(stages::PREPROCESS, list))?;
        Ok((output, [object, depfile], everything))
    }
}

impl Call for CcCall {
    fn source(&self) -> &Path {
        &self.arguments.source
    }

    fn outputs(&self) -> Vec<PathBuf> {
        let beside_object = || self.object().with_extension("d");
        let depfile = (self.arguments.listing)
            .map(|_| self.arguments.depfile.clone().unwrap_or_else(beside_object));
        [self.object()].into_iter().chain(depfile).collect()
    }

    fn key(&self, job: &Job<'_>) -> Result<Key, Stop> {
        let (command, cache) = (&self.command, job.engine().cache());
        let key = identity::host_facts(Key::new("cc call"), &command.program, command, cache)
            .arguments(&self.arguments.kept)
            .arguments(self.depfile_flags());
        let key = source_fact(key, job)?;
        if !self.is_native() {
            return Ok(key);
        }
        let installation = Installation::of(job, command, &self.arguments)?;
        Ok(key.setting("processor", installation.processor.join(" ")))
    }

    fn is_native(&self) -> bool {
        self.arguments.is_native()
    }

    fn build(&self, job: &Job<'_>) -> Result<Product, Stop> {
        let mut observer = Observer::start(job.engine().cache());
        let installation = Installation::of(job, &self.command, &self.arguments)?;
        let scratch = scratch(&self.command)?;
        let (output, made, list) = self.run(job, scratch.path())?;
        // The object goes last: a build tool takes it as the sign that the step is done. A compile
        // that fails can still leave a depfile.
        for (from, to) in made.iter().zip(self.outputs()).rev() {
            if from.exists() {
                copy_atomically(from, self.command.directory.join(to))?;
            }
        }
        if !output.status.success() {
            return Ok(output.into());
        }
        let expanded = self.command.without_args().args(&self.arguments.kept);
        observe_listed(
            &mut observer,
            &expanded,
            &installation,
            &list,
            scratch.path(),
        );
        self.options_files.observe(&mut observer);
        let observations = observer.finish();
        Ok(Product::new(output, observations))
    }
}

/// Adds the contents of the job's source, so that each version of it has results of its own.
pub(super) fn source_fact(key: Key, job: &Job<'_>) -> Result<Key, Stop> {
    let source = job.subject();
    let digest = job.engine().cache().digest(source);
    let digest = digest.map_err(|_| Reason::SpecialInput.of(source.display()))?;
    Ok(key.file(source, digest))
}

/// Notes what `command` depends on, given the depfile `list` that it wrote. Files in `scratch`
/// are the caller's own, and are left out.
pub(super) fn observe_listed(
    observer: &mut Observer<'_>,
    command: &Command,
    installation: &Installation,
    list: &Path,
    scratch: &Path,
) {
    let files = listed(list, &command.directory, scratch).unwrap_or_else(|| {
        observer.doubt("the compiler gave no readable list of its headers");
        Vec::new()
    });
    headers::observe(observer, command, installation, &files);
    observer.include(&installation.observations);
}

/// The files outside `scratch` that the depfile `list` names, unless it names none at all.
pub(super) fn listed(list: &Path, directory: &Path, scratch: &Path) -> Option<Vec<PathBuf>> {
    let listed = depfile::prerequisites(&std::fs::read_to_string(list).ok()?);
    let files = listed.iter().map(|file| directory.join(file));
    (!listed.is_empty()).then(|| files.filter(|file| !file.starts_with(scratch)).collect())
}

fn expand(
    words: Vec<String>,
    files: &mut OptionsFiles,
    into: &mut Vec<String>,
) -> Result<(), Stop> {
    for word in words {
        match word.strip_prefix('@') {
            Some(name) => files.expand(name, |files, words| expand(words, files, into))?,
            None => into.push(word),
        }
    }
    Ok(())
}
