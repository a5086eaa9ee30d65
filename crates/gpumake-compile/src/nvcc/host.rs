//! The host side of a CUDA file, compiled apart from its fatbin.
//!
//! nvcc hands the fatbin to the C++ parser as megabytes of `.quad` text. Here the compiler gets a
//! placeholder and stops at assembly, which depends on no device code; the assembler then takes
//! the bytes with `.incbin`. The object is the same.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::journal::Outcome;
use gpumake_engine::{Action, Command, Digest, Error, Key, Observer, Output, Product, Result};

use super::host_text::digest_code;
use super::shared_host::SharedHost;
use super::words::Words;
use super::workspace::Workspace;
use crate::cc::{Arguments, inputs};
use crate::headers::SearchPath;
use crate::identity;
use crate::text::{self, Marker};

/// A symbol, since clang reads inline assembly and would choke on, or inline, anything else.
const PLACEHOLDER: &str = "__gpumake_fatbin";

/// How a device link names its fatbin's text to the host compiler.
pub(super) const LINKED_FATBIN: &str = "-DFATBINFILE=";

/// The host compiler, as one command of the plan sets it up.
pub(super) struct Host<'a> {
    pub(super) workspace: &'a Workspace<'a>,
    pub(super) search_path: &'a SearchPath,
    pub(super) arguments: Arguments,
    pub(super) action: Action,
}

impl Host<'_> {
    /// Compiles generated code to assembly, unless the same code was compiled before.
    pub(super) fn compile(self) -> Result<Product> {
        let (job, command) = (self.workspace.job, &self.action.command);
        let cache = job.engine().cache();
        let names = (self.action.inputs.iter()).filter_map(|input| input.file_name());
        let mut code = Key::new("host code")
            .arguments(names)
            .arguments(&self.search_path.installation.processor);
        let mut action = self.to_assembly();
        if let Some(renaming) = self.workspace.renaming()
            && let Some(option) = renaming.namespace_option(&action.inputs[0])?
        {
            code = code.setting("private namespace", &option);
            action.command = action.command.arg(option);
        }
        let mut shared = None;
        // clang names a lambda or an unnamed type by its place, which `__PRETTY_FUNCTION__` shows.
        if !(self.arguments.records_lines() || self.search_path.installation.is_clang)
            && let Some(digest) = digest_code(&action.inputs)?
        {
            code = code.file("code without its layout", digest);
            action.inputs.clear();
            shared = SharedHost::new(
                cache,
                command,
                &self.arguments,
                self.search_path,
                code.clone(),
            );
        }
        action.context = identity::host_facts(code, &command.program, command, cache);

        // Messages quote the source's lines, comments and all, so a result with any is not kept.
        let mut with_messages = None;
        let product = job.run_with(&action, || {
            let product = match &shared {
                Some(shared) => self.reuse_or_run(&action, shared)?,
                None => self.run(&action)?,
            };
            if product.output.stderr.is_empty() {
                return Ok(product);
            }
            let output = with_messages.insert(product).output.clone();
            Ok(Product::new(output, Err("it has warnings".to_owned())))
        })?;
        Ok(with_messages.unwrap_or(product))
    }

    /// The host compile, stopped at assembly.
    fn to_assembly(&self) -> Action {
        let command = self.action.command.clone().replacing("-c", "-S");
        let mut command = command.with("-o", self.raw_assembly());
        if self.arguments.records_lines() {
            let scratch = self.workspace.scratch.display();
            command = command.arg(format!("-fdebug-prefix-map={scratch}=."));
        }
        Action {
            command,
            ..self.action.clone()
        }
    }

    /// Takes another checkout's assembly, or makes it for the next.
    fn reuse_or_run(&self, action: &Action, shared: &SharedHost<'_>) -> Result<Product> {
        let (job, output) = (self.workspace.job, &action.outputs[0]);
        let engine = job.engine();
        if let Some((assembly, observations)) = shared.find() {
            if engine.config().verify {
                let is_quiet = self.run(action)?.output == Output::default();
                if !is_quiet || Digest::of_file(output)? != assembly.blob {
                    let output = output.clone();
                    return Err(Error::Mismatch { output });
                }
            }
            if engine
                .cache()
                .restore(assembly.blob, output, false)
                .is_some()
            {
                job.note_skipped(action, Outcome::Reused, assembly.took);
                return Ok(Product::new(Output::default(), Ok(observations)));
            }
        }
        let product = self.run(action)?;
        let (list, directory) = (self.header_list(), &action.command.directory);
        if product.output == Output::default()
            && let Ok(observations) = &product.observations
            && let Some(headers) = inputs::listed(&list, directory, self.workspace.scratch)
        {
            let took = job.work_of(action.stage, &action.variant);
            shared.keep(output, headers, observations, took);
        }
        Ok(product)
    }

    fn run(&self, action: &Action) -> Result<Product> {
        let product = self.observed(action)?;
        if product.output.status.success() {
            drop_markers(&self.raw_assembly(), &action.outputs[0])?;
        }
        Ok(product)
    }

    fn raw_assembly(&self) -> PathBuf {
        self.action.outputs[0].with_extension("raw.s")
    }

    fn header_list(&self) -> PathBuf {
        self.workspace.scratch.join("+host.d")
    }

    /// Compiles a file with no device code.
    pub(super) fn compile_plain(self) -> Result<Product> {
        let (job, scratch) = (self.workspace.job, self.workspace.scratch);
        let mut observer = Observer::start(job.engine().cache());
        let command = self.action.command.clone().without("-o", 2);
        let output = inputs::observe_compile(
            job,
            &mut observer,
            self.search_path,
            &command,
            scratch,
            &self.action,
        )?;
        Ok(Product::new(output, observer.finish()))
    }

    /// Assembles the host code around the fatbin. It always runs: it is quick, and the user's own
    /// assembly may read files that no key has.
    pub(super) fn assemble(self) -> Result<Product> {
        let [assembly, fatbin] = [0, 1].map(|index| &self.action.inputs[index]);
        let whole = assembly.with_extension("whole.s");
        let mut has_fatbin = false;
        text::rewrite(assembly, &whole, |line, writer| {
            let directive = line.trim_ascii();
            if directive.starts_with(b".quad") && directive.ends_with(PLACEHOLDER.as_bytes()) {
                has_fatbin = true;
                // The plan would not have been read if the path needed escapes.
                return writeln!(writer, ".incbin \"{}\"\n.balign 8, 0", fatbin.display());
            }
            text::write_line(writer, line)
        })?;
        if !has_fatbin {
            // fatbinary's text has a form that is new, so the call is left to nvcc.
            return Ok(Output::failure().into());
        }
        let mut command = (self.action.command.clone().with("-x", "assembler"))
            .replacing(&self.arguments.source, whole);
        if self.search_path.installation.is_clang {
            command = command.arg("-Qunused-arguments");
        }
        let output = self.workspace.job.execute(&Action {
            command,
            ..self.action
        })?;
        Ok(output.into())
    }

    /// Runs the compiler, and notes the headers that it read.
    fn observed(&self, action: &Action) -> Result<Product> {
        let (job, scratch) = (self.workspace.job, self.workspace.scratch);
        let mut observer = Observer::start(job.engine().cache());
        let list = self.header_list();
        let command: Command = action.command.clone().args(["-MD", "-MF"]).arg(&list);
        let output = job.execute(&Action {
            command,
            ..action.clone()
        })?;
        // A device link names its own temporary files in these.
        let flags = (action.command.clone())
            .without_starting(LINKED_FATBIN)
            .without_starting("-DREGISTERLINKBINARYFILE=");
        match inputs::listed(&list, &flags.directory, scratch) {
            Some(files) => self.search_path.observe(&mut observer, &[&flags], &files),
            None => observer.mark_uncacheable("the compiler gave no readable list of its headers"),
        }
        Ok(Product::new(output, observer.finish()))
    }
}

/// Has fatbinary write its C text around no images, and puts the placeholder for the data.
pub(super) fn make_wrapper(workspace: &Workspace<'_>, action: &Action) -> Result<Output> {
    let product = workspace.job.run_with(action, || {
        let output = workspace.job.execute(action)?;
        if output.status.success() {
            let path = &action.outputs[0];
            fs_err::write(path, with_placeholder(&fs_err::read_to_string(path)?))?;
        }
        Ok(output.into())
    })?;
    Ok(product.output)
}

fn with_placeholder(wrapper: &str) -> String {
    let change = |line: &str| match line.split_once("fatbinData[") {
        _ if line.starts_with("\".quad ") => format!("\".quad {PLACEHOLDER}\\n\"\n"),
        Some((declaration, _)) => format!("{declaration}fatbinData[];\n"),
        None => format!("{line}\n"),
    };
    wrapper.lines().map(change).collect()
}

/// Copies assembly without the source positions that gcc puts around inline assembly.
fn drop_markers(from: &Path, to: &Path) -> io::Result<()> {
    text::rewrite(from, to, |line, writer| match Marker::read(line) {
        Some(_) => Ok(()),
        None => text::write_line(writer, line),
    })
}
