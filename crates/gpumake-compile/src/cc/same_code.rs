//! The second chance of a C or C++ file: an earlier object is right if the preprocessor has given the
//! same code, whatever has happened to comments, unused macros and include folders.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::journal::Outcome;
use gpumake_engine::{
    Action, Description, Digest, Hasher, Key, Observations, Output, Product, Reach, Result,
    SingleKey, Validator, search,
};
use gpumake_toolchain::Dialect;
use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, Source};
use crate::identity;
use crate::plan::Context;

/// A result's messages, which quote whole lines, and tell how their files were included.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Evidence {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    /// If there are any, a hash of all files, and of all macros, since a message may suggest one.
    sources: Option<Digest>,
}

/// Has `compile` do the `action`, unless the same code has been compiled before. `key` holds what the
/// source's arguments do not show. `compile` may ask whether the inputs are still untouched.
pub(crate) fn reuse(
    source: &Source<'_>,
    (inputs, mut observations): (&Inputs, Observations),
    (action, key): (&Action, Key),
    compile: impl FnOnce(&mut dyn FnMut() -> bool) -> Result<Output>,
) -> Result<Product> {
    let mut is_changed = Ok(());
    let compile = || {
        let output = compile(&mut || observations.check_untouched().is_ok())?;
        is_changed = observations.check_untouched();
        Ok(Product::new(
            output,
            is_changed.clone().map(|()| Observations::default()),
        ))
    };
    let validator = || SameCode::new(source, inputs, key).ok();
    let product = match inputs.is_faithful.then(validator).flatten() {
        Some(mut validator) => {
            (source.context.job).reuse(action, &mut validator, Outcome::Reused, compile)?
        }
        None => compile()?,
    };
    Ok(Product::new(
        product.output,
        is_changed.map(|()| observations),
    ))
}

struct SameCode<'a> {
    context: &'a Context<'a>,
    directory: &'a Path,
    /// The source and its headers, as the compiler spells them.
    files: Vec<&'a PathBuf>,
    macros: Digest,
    key: SingleKey,
}

impl<'a> SameCode<'a> {
    fn new(source: &Source<'a>, inputs: &'a Inputs, key: Key) -> io::Result<Self> {
        let (context, command, arguments) = (source.context, source.command, source.arguments);
        let (cache, installation) = (context.cache(), &context.search_path.installation);
        let summary = &inputs.summary;
        let (records_lines, is_clang) = (
            arguments.records_lines(),
            installation.dialect == Dialect::Clang,
        );
        // gcc ignores `-c` beside `-S` or `-fsyntax-only`. clang may warn of it.
        let effective = if is_clang {
            arguments
        } else {
            &arguments.without("-c")
        };
        // The preprocessed source has all that this variable changes.
        let timeless = command
            .without_args()
            .with_variable("SOURCE_DATE_EPOCH", "");
        let mut key = identity::host_program_facts(key, &command.program, &timeless, cache)
            .file("installation", installation.digest())
            .arguments(effective.code_options())
            .file(
                arguments.source.file_name().unwrap_or_default(),
                summary.code,
            );
        // clang's debug information has a checksum of each file.
        let is_whole =
            summary.is_partial || arguments.sees_whole_source() || (is_clang && records_lines);
        if is_whole {
            key = key.arguments(effective.kept());
        }
        for file in inputs
            .named
            .iter()
            .chain(inputs.headers.iter().filter(|_| is_whole))
        {
            key = key.file(file, cache.digest(file)?);
        }
        // The summary has the columns of the user's files alone.
        let is_system = |it: &&PathBuf| !summary.named.contains(*it);
        for file in (summary.included.iter().filter(is_system)).filter(|_| records_lines) {
            key = key.file("", cache.digest(&command.directory.join(file))?);
        }
        // clang names a lambda or an unnamed type by its position.
        if records_lines || is_clang || summary.uses_positions {
            key = key.file(&arguments.source, summary.positions);
        }
        if records_lines || is_whole {
            key = identity::folder_facts(key, command);
        }
        if arguments.is_compiled_in_place() {
            key = key.setting("output", arguments.output());
        }
        Ok(Self {
            context,
            directory: &command.directory,
            files: [&arguments.source]
                .into_iter()
                .chain(&summary.included)
                .collect(),
            macros: summary.macros,
            key: SingleKey::new(key),
        })
    }

    fn hash_sources(&self) -> Option<Digest> {
        let mut hasher = Hasher::default();
        hasher.add(self.macros.as_bytes());
        for file in &self.files {
            let digest = self.context.cache().digest(&self.directory.join(file));
            hasher.add(file.as_os_str().as_encoded_bytes());
            hasher.add(digest.ok()?.as_bytes());
        }
        Some(hasher.finish())
    }
}

impl Validator for SameCode<'_> {
    type Evidence = Evidence;

    fn next_key(&mut self) -> Result<Option<(Key, Reach)>> {
        Ok(self.key.next_look_up())
    }

    fn validate(&mut self, evidence: &mut Evidence) -> Option<Product> {
        let is_current = |earlier| self.hash_sources() == Some(earlier);
        let output = Output {
            stdout: evidence.stdout.clone(),
            stderr: evidence.stderr.clone(),
            ..Output::default()
        };
        evidence
            .sources
            .is_none_or(is_current)
            .then(|| output.into())
    }

    fn describe(&mut self, product: &Product) -> Result<Option<Description<Evidence>>> {
        let (Output { stdout, stderr, .. }, mut evidence) = (&product.output, Evidence::default());
        // A note on a macro from the command line quotes an option that the key may lack.
        if product.observations.is_err() || search::contains(stderr, "<command") {
            return Ok(None);
        } else if product.output != Output::default() {
            let Some(sources) = self.hash_sources() else {
                return Ok(None);
            };
            evidence = Evidence {
                stdout: stdout.clone(),
                stderr: stderr.clone(),
                sources: Some(sources),
            };
        }
        Ok(Some(Description {
            key: self.key.key(),
            evidence,
            blobs: Vec::new(),
        }))
    }
}
