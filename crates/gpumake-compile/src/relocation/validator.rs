//! Decides whether a result from other folders is right here, and stores a new one.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use gpumake_engine::{
    Description, Digest, Job, Key, Observations, Observer, Output, Product, Reach, Result,
    SingleKey, State, Validator, search,
};
use gpumake_toolchain::Dialect;
use serde::{Deserialize, Serialize};

use super::call::Relocatable;
use super::folders::{Folders, Move};
use super::shown;
use crate::cc::USES_POSITIONS;
use crate::driver::Driver;
use crate::formats::{depfile, stored_paths};
use crate::runner::Trace;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Evidence {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    observed: Digest,
    folders: Folders,
    /// For each of those, whether the result is right only where it is.
    is_shown: Vec<bool>,
    /// The folders that the compiler searches of its own accord.
    #[serde(with = "stored_paths")]
    fixed: Vec<PathBuf>,
    /// The observed paths within the call's folders that no search for headers led to.
    #[serde(with = "stored_paths")]
    tools: Vec<PathBuf>,
    /// The options files, whose contents the key has.
    #[serde(with = "stored_paths")]
    options_files: Vec<PathBuf>,
    real_source: String,
    dialect: Dialect,
}

pub(super) struct Relocation<'a> {
    job: &'a Job<'a>,
    driver: &'a dyn Driver,
    call: Relocatable,
    /// Set once the plan has run.
    trace: &'a OnceCell<Trace>,
    key: SingleKey,
    /// The result that has just been found valid, with what it observed.
    accepted: Option<(Evidence, Observations)>,
    /// How many of its outputs have been adapted.
    adapted: usize,
}

impl<'a> Relocation<'a> {
    pub(super) fn new(
        job: &'a Job<'a>,
        driver: &'a dyn Driver,
        call: Relocatable,
        trace: &'a OnceCell<Trace>,
    ) -> Self {
        Self {
            key: SingleKey::new(call.folders.facts(call.key.clone())),
            job,
            driver,
            call,
            trace,
            accepted: None,
            adapted: 0,
        }
    }

    /// The position, the old path and the new path of each folder that has moved.
    fn moved<'b>(
        &'b self,
        earlier: &'b Evidence,
    ) -> impl Iterator<Item = (usize, &'b Path, &'b Path)> {
        let pairs = earlier
            .folders
            .all
            .iter()
            .zip(&self.call.folders.all)
            .enumerate();
        let moved = pairs.filter(|(_, (old, new))| old.as_os_str() != new.as_os_str());
        moved.map(|(at, (old, new))| (at, &**old, &**new))
    }

    fn shows_a_move(&self, earlier: &Evidence, bytes: &[u8]) -> bool {
        self.moved(earlier)
            .any(|(_, old, new)| shown::in_output(bytes, old, new))
    }

    /// The observations of `earlier` in this call's folders, if they hold there.
    fn observe(&self, earlier: &Evidence, observed: &Observations) -> Option<Observations> {
        let cache = self.job.engine().cache();
        let way = Move::new(
            (&earlier.folders, &self.call.folders),
            &earlier.fixed,
            observed,
        );
        let (old, new) = (&earlier.folders, &self.call.folders);
        let is_mapped_alike = |path: &Path| {
            way.of_header(path)
                .iter()
                .all(|it| old.remains(path).eq(new.remains(it)))
        };
        let mut paths = observed.files().chain(old.all.iter().map(PathBuf::as_path));
        (old.mapped.is_empty() || paths.all(is_mapped_alike)).then_some(())?;
        let mut observer = Observer::start(cache);
        let has_moved = self.moved(earlier).next().is_some();
        let mut moved = observed.moved(|path, state| {
            let is_among = |paths: &[PathBuf]| paths.iter().any(|it| it == path);
            match state {
                _ if is_among(&earlier.options_files) => Vec::new(),
                _ if !has_moved => vec![path.to_owned()],
                State::Resolved(_) => way.of_header(path),
                // Whether its path was absolute or relative is not known.
                State::Folder if is_among(&earlier.tools) => Vec::new(),
                _ if is_among(&earlier.tools) => way.all_images(path).map(|it| it.1).collect(),
                _ => way.of_header(path),
            }
        });
        moved.renew(cache)?;
        observer.include(&moved);
        self.driver.options_files().observe(&mut observer);
        observer.finish().ok()
    }

    fn rewrite_depfile(&self, text: &[u8]) -> Option<Vec<u8>> {
        let (earlier, observed) = self.accepted.as_ref()?;
        let way = Move::new(
            (&earlier.folders, &self.call.folders),
            &earlier.fixed,
            observed,
        );
        let rename = |file: &str| match &way.of_header(file.as_ref())[..] {
            [] => Some(file.to_owned()),
            [only] => Some(only.to_str()?.to_owned())
                .filter(|it| it == file || depfile::needs_no_escapes(it)),
            _ => None,
        };
        match &self.call.target {
            Some(target) => depfile::rewritten(text, target, earlier.dialect, rename),
            None => (!self.shows_a_move(earlier, text)).then(|| text.to_vec()),
        }
    }

    /// For each of the call's folders, whether the result depends on its path in a way that a search of
    /// the outputs could miss.
    fn shown_folders(&self, product: &Product, trace: &Trace) -> Option<Vec<bool>> {
        let (folders, dialect) = (&self.call.folders, trace.installation.dialect);
        let object = fs_err::read(&product.staged.as_ref()?.files[0]).ok()?;
        // clang's debug information has only the part of a path that the working folder lacks.
        let has_parts = dialect == Dialect::Clang && search::contains(&object, ".debug_");
        let uses_paths = |option: &String| USES_POSITIONS.iter().any(|it| option.starts_with(it));
        let is_opaque =
            shown::is_opaque(&object) || trace.installation.inner_options.iter().any(uses_paths);
        let mut is_shown = Vec::new();
        let resolved = shown::resolved(product.observations.as_ref().ok()?);
        for folder in &folders.all {
            let leaves = |(path, real): &(&Path, PathBuf)| {
                path.starts_with(folder) && !real.starts_with(folder)
            };
            is_shown.push(
                is_opaque
                    || folder.parent().is_none()
                    || (has_parts && folders.remains(folder).all(|it| it.is_none()))
                    || resolved.iter().any(leaves)
                    || self.driver.hides(folder).ok()?,
            );
        }
        for source in &trace.preprocessed {
            let in_source = shown::in_source(source, &folders.all, dialect).ok()?;
            (is_shown.iter_mut().zip(in_source)).for_each(|(all, this)| *all |= this);
        }
        Some(is_shown)
    }

    fn evidence(&self, product: &Product, trace: &Trace) -> Option<Evidence> {
        let (folders, Output { stdout, stderr, .. }) = (&self.call.folders, &product.output);
        let outputs = self.driver.outputs();
        let is_named = |it: &PathBuf| search::contains(stderr, it.as_os_str().as_encoded_bytes());
        let is_shown = self.shown_folders(product, trace)?;
        if outputs.iter().any(is_named)
            || (product.is_tied_to_outputs && !is_shown.contains(&false))
        {
            return None;
        }
        let is_typed =
            |it: &PathBuf| folders.all[1..].contains(it) || folders.relative.contains(it);
        let is_within = |path: &&Path| folders.all.iter().any(|it| path.starts_with(it));
        let tools = trace.tools.iter().map(|seen| seen.path()).filter(is_within);
        let searched = trace.installation.include_folders.iter();
        Some(Evidence {
            stdout: stdout.clone(),
            stderr: stderr.clone(),
            observed: (product.observations.as_ref().ok()?).store(self.job.engine().cache())?,
            folders: folders.clone(),
            is_shown,
            fixed: searched.filter(|it| !is_typed(it)).cloned().collect(),
            tools: tools.map(Path::to_owned).collect(),
            options_files: self
                .driver
                .options_files()
                .paths()
                .map(Path::to_owned)
                .collect(),
            real_source: self.job.subject().canonicalize().ok()?.to_str()?.to_owned(),
            dialect: trace.installation.dialect,
        })
    }
}

impl Validator for Relocation<'_> {
    type Evidence = Evidence;
    const HAS_EXACT_MESSAGES: bool = false;

    fn next_key(&mut self) -> Result<Option<(Key, Reach)>> {
        Ok(self.key.next_look_up())
    }

    fn validate(&mut self, earlier: &mut Evidence) -> Option<Product> {
        let output = Output {
            stdout: earlier.stdout.clone(),
            stderr: earlier.stderr.clone(),
            ..Output::default()
        };
        // The compiler ignores a folder that is one of its own.
        let matters = |(at, _, new): (usize, &Path, &Path)| {
            earlier.is_shown[at] || earlier.fixed.iter().any(|it| it == new)
        };
        if self.moved(earlier).any(matters)
            || self.shows_a_move(earlier, &[&output.stdout[..], &output.stderr].concat())
        {
            return None;
        }
        let observed = Observations::load(self.job.engine().cache(), earlier.observed)?;
        let observations = self.observe(earlier, &observed)?;
        (self.accepted, self.adapted) = (Some((earlier.clone(), observed)), 0);
        Some(Product {
            is_tied_to_outputs: true,
            ..Product::new(output, Ok(observations))
        })
    }

    fn adapt(&mut self, output: Digest) -> Option<Digest> {
        let (cache, is_main) = (self.job.engine().cache(), self.adapted == 0);
        self.adapted += 1;
        let (earlier, _) = self.accepted.as_ref()?;
        let mut bytes = cache.read(output)?;
        if !is_main {
            bytes = self.rewrite_depfile(&bytes)?;
        } else if self.shows_a_move(earlier, &bytes)
            || !self
                .driver
                .relocate(&mut bytes, earlier.real_source.as_ref(), self.job)
        {
            return None;
        }
        match Digest::of(&bytes) == output {
            true => Some(output),
            false => cache.put(bytes.as_slice()),
        }
    }

    fn describe(&mut self, product: &Product) -> Result<Option<Description<Evidence>>> {
        let evidence = (self.trace.get()).and_then(|trace| self.evidence(product, trace));
        Ok(evidence.map(|evidence| Description {
            key: self.key.key(),
            blobs: vec![evidence.observed],
            evidence,
        }))
    }
}
