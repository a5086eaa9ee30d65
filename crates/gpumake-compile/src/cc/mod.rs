//! Compiles a C or C++ file with gcc or clang.

mod arguments;
pub(crate) mod inputs;
mod options;

use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command, Job, Key, Observer, Product, Staged};

pub(crate) use arguments::{Arguments, Language, Listing, names_a_file};

use super::headers::{Installation, SearchPath};
use super::options_file::OptionsFiles;
use super::{Call, Reason, Stop, identity, response_file, scratch, stages, words};

pub(crate) struct CcCall {
    command: Command,
    arguments: Arguments,
    options_files: OptionsFiles,
}

impl CcCall {
    pub(crate) fn read(command: &Command) -> Result<Self, Stop> {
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
        if !self.is_probed() {
            return Ok(key);
        }
        let installation = Installation::of(job, command, &self.arguments)?;
        Ok(key.setting("processor", installation.processor.join(" ")))
    }

    fn is_probed(&self) -> bool {
        self.arguments.is_native()
    }

    fn build(&self, job: &Job<'_>) -> Result<Product, Stop> {
        let mut observer = Observer::start(job.engine().cache());
        let installation = Installation::of(job, &self.command, &self.arguments)?;
        let search_path = SearchPath::new(installation, &self.command.directory, job.subject());
        let scratch = scratch(&self.command)?;
        let [object, depfile, arguments] =
            ["object.o", "user.d", "arguments"].map(|name| scratch.path().join(name));
        let expanded = self.command.without_args().args(&self.arguments.kept);
        let mut compile = expanded.clone().args(self.depfile_flags());
        let mut files = vec![object.clone()];
        if self.arguments.listing.is_some() {
            compile = compile.arg("-MF").arg(&depfile);
            files.push(depfile);
        }
        let compile = response_file::shorten(compile.arg("-o").arg(object), &arguments)?;
        let compile = Action::new(stages::CC, compile);
        let output = inputs::observe_compile(
            job,
            &mut observer,
            &search_path,
            &expanded,
            scratch.path(),
            &compile,
        )?;
        self.options_files.observe(&mut observer);
        let scratch = scratch.into();
        Ok(Product {
            staged: Some(Staged { scratch, files }),
            ..Product::new(output, observer.finish())
        })
    }
}

/// Adds the contents of the job's source, so that each version of it has results of its own.
pub(crate) fn source_fact(key: Key, job: &Job<'_>) -> Result<Key, Stop> {
    let source = job.subject();
    let digest = job.engine().cache().digest(source);
    let digest = digest.map_err(|_| Reason::SpecialInput.of(source.display()))?;
    Ok(key.file(source, digest))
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
