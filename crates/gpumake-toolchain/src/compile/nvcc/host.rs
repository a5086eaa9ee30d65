//! The host side of a CUDA file, compiled apart from its fatbin.
//!
//! nvcc hands the fatbin to the C++ parser as megabytes of `.quad` text. Here the compiler gets a
//! placeholder and stops at assembly, which depends on no device code; the assembler then takes
//! the bytes with `.incbin`. The object is the same.

use std::io;
use std::path::Path;

use gpumake_engine::{Action, Command, Digest, Hasher, Key, Observer, Output, Product, Result};

use super::text::{self, Marker};
use super::words::Words;
use super::workspace::Workspace;
use crate::compile::cc::{self, Arguments};
use crate::compile::headers::Installation;
use crate::compile::identity;

/// A symbol, since clang reads inline assembly and would choke on, or inline, anything else.
const PLACEHOLDER: &str = "__gpumake_fatbin";

/// The host compiler, as one command of the plan sets it up.
pub(super) struct Host<'a> {
    pub(super) workspace: &'a Workspace<'a>,
    pub(super) installation: &'a Installation,
    pub(super) arguments: Arguments,
    pub(super) action: Action,
}

impl Host<'_> {
    /// Compiles generated code to assembly, unless the same code was compiled before.
    pub(super) fn compile(self) -> Result<Product> {
        let (job, command) = (self.workspace.job, &self.action.command);
        let raw = self.action.outputs[0].with_extension("raw.s");
        let names = Vec::from_iter(
            self.action
                .inputs
                .iter()
                .filter_map(|input| input.file_name()),
        );
        let context = identity::host_facts(
            Key::new("host code"),
            &command.program,
            command,
            job.engine().cache(),
        )
        .arguments(names)
        .arguments(&self.installation.processor);
        let mut command = command.clone().replacing("-c", "-S").with("-o", &raw);
        if self.arguments.records_lines() {
            command = command.arg(format!(
                "-fdebug-prefix-map={}=.",
                self.workspace.scratch.display()
            ));
        }
        let mut action = Action {
            command,
            context,
            ..self.action.clone()
        };
        if !self.arguments.records_lines()
            && let Some(code) = digest_code(&action.inputs)?
        {
            action.context = action.context.file("code without its layout", code);
            action.inputs.clear();
        }
        // Messages quote the source's lines, comments and all, so a result with any is not kept.
        let mut with_messages = None;
        let product = job.run_with(&action, || {
            let product = self.observed(&action)?;
            if product.output.status.success() {
                drop_markers(&raw, &action.outputs[0])?;
            }
            if product.output.stderr.is_empty() {
                return Ok(product);
            }
            let output = with_messages.insert(product).output.clone();
            Ok(Product::new(output, Err("it has warnings".to_owned())))
        })?;
        Ok(with_messages.unwrap_or(product))
    }

    /// Compiles a file with no device code.
    pub(super) fn compile_plain(self) -> Result<Product> {
        self.observed(&self.action)
    }

    /// Assembles the host code around the fatbin. It always runs: it is quick, and the user's own
    /// assembly may read files that no key has.
    pub(super) fn assemble(self) -> Result<Product> {
        let [assembly, fatbin] = [0, 1].map(|index| &self.action.inputs[index]);
        let whole = assembly.with_extension("whole.s");
        let mut reads_files = false;
        text::rewrite(assembly, &whole, |line, writer| {
            let directive = line.trim_ascii();
            if directive.starts_with(b".quad") && directive.ends_with(PLACEHOLDER.as_bytes()) {
                // The plan would not have been read if the path needed escapes.
                return writeln!(writer, ".incbin \"{}\"\n.balign 8, 0", fatbin.display());
            }
            reads_files |= !directive.starts_with(b".str")
                && text::contains(directive, ".inc")
                && directive.ends_with(b"\"");
            text::write_line(writer, line)
        })?;
        let mut command = (self.action.command.clone().with("-x", "assembler"))
            .replacing(&self.arguments.source, whole);
        if self.installation.is_clang {
            command = command.arg("-Qunused-arguments");
        }
        let output = self.workspace.job.execute(&Action {
            command,
            ..self.action
        })?;
        Ok(match reads_files {
            true => Product::new(output, Err("its assembly reads other files".to_owned())),
            false => output.into(),
        })
    }

    /// Runs the compiler, and notes the headers that it read.
    fn observed(&self, action: &Action) -> Result<Product> {
        let (job, scratch) = (self.workspace.job, self.workspace.scratch);
        let mut observer = Observer::start(job.engine().cache());
        let list = scratch.join("+host.d");
        let command: Command = action.command.clone().args(["-MD", "-MF"]).arg(&list);
        let output = job.execute(&Action {
            command,
            ..action.clone()
        })?;
        // A device link names its own temporary files in these.
        let flags = (action.command.clone())
            .without_starting("-DFATBINFILE=")
            .without_starting("-DREGISTERLINKBINARYFILE=");
        cc::observe_listed(&mut observer, &flags, self.installation, &list, scratch);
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

/// The digest of generated code without its layout or the device functions' bodies, which cudafe++
/// leaves under `#if 0`. `None` if the layout could be part of the result.
fn digest_code(files: &[impl AsRef<Path>]) -> io::Result<Option<Digest>> {
    let mut hasher = Hasher::default();
    let (mut skipped_depth, mut in_system_header, mut needs_layout) = (0_u32, false, false);
    for file in files {
        text::for_each_line(file.as_ref(), |line| {
            needs_layout |= opens_raw_string(line);
            if line == b"#if 0" || (skipped_depth > 0 && line.starts_with(b"#if")) {
                skipped_depth += 1;
            } else if skipped_depth > 0 {
                needs_layout |= line.starts_with(b"#el");
                skipped_depth -= u32::from(line.starts_with(b"#endif"));
            } else if let Some(marker) = Marker::read(line) {
                in_system_header = marker.name.map_or(in_system_header, |_| marker.is_system());
            } else if !line.trim_ascii().is_empty() {
                needs_layout |= text::asks_for_its_place(line);
                // A system header has no warnings.
                hasher.add([u8::from(in_system_header)]);
                hasher.add(line);
            }
            Ok(())
        })?;
    }
    Ok((!needs_layout).then(|| hasher.finish()))
}

/// Whether a raw string, whose lines could look like anything, may begin on this line.
fn opens_raw_string(line: &[u8]) -> bool {
    memchr::memchr_iter(b'"', line).any(|quote| {
        let mut delimiter = line[quote + 1..]
            .iter()
            .take(17)
            .take_while(|byte| !b" )\"".contains(byte));
        line[..quote].ends_with(b"R") && delimiter.any(|byte| *byte == b'(')
    })
}
