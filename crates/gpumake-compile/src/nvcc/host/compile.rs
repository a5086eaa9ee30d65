//! Compiles generated host code to assembly, unless the same code was compiled before.

use std::path::Path;
use std::sync::Arc;

use gpumake_engine::journal::Outcome;
use gpumake_engine::{Action, Key, Observer, Product, Result, Staged};
use gpumake_toolchain::Dialect;

use super::code_hash::hash_code;
use super::other_checkouts::{LINK_DEFINES, OtherCheckouts};
use crate::cc::Arguments;
use crate::cc::steps::Object;
use crate::command_line::CommandLine;
use crate::formats::depfile;
use crate::formats::text::{self, Marker};
use crate::identity;
use crate::nvcc::artifacts::HostCode;
use crate::nvcc::module_id::{ModuleId, ModuleIdPolicy, Renaming};
use crate::plan::{Artifact, Context};

/// The host code's assembly, with a placeholder for the fatbin.
pub(super) struct Assembly;

pub(super) struct HostCompile {
    pub(super) arguments: Arguments,
    /// A device link has neither host code nor a module id: it compiles a file of the toolkit.
    pub(super) code: Option<Artifact<HostCode>>,
    pub(super) module_id: Option<Artifact<ModuleId>>,
    pub(super) module_ids: ModuleIdPolicy,
    pub(super) assembly: Artifact<Assembly>,
    pub(super) object: Artifact<Object>,
}

impl HostCompile {
    /// Makes the assembly. `action` is nvcc's host compile, with the generated files as its inputs.
    pub(super) fn run(&self, context: &Context<'_>, mut action: Action) -> Result<Product> {
        let (job, installation) = (context.job, &context.search_path.installation);
        let records_lines =
            (self.arguments.with_inner(&installation.inner_options)).records_lines();
        let names = action.inputs.iter().filter_map(|input| input.file_name());
        let mut code = Key::new("host code")
            .arguments(names)
            .arguments(&installation.processor);
        let command = action.command.clone();
        let [raw, list] = ["+host.raw.s", "+host.d"].map(|name| context.scratch.join(name));
        action.command = action.command.replacing("-c", "-S").with("-o", &raw);
        action.outputs = vec![self.assembly.path().to_owned()];
        // Messages quote the source's lines, comments and all, which the key may leave out.
        action.stores_messages = false;
        if records_lines {
            let option = format!("-fdebug-prefix-map={}/=./", context.scratch.display());
            action.command = action.command.arg(option);
        }
        if let Some((renaming, file)) = self.renaming(context).zip(self.code.as_ref())
            && let Some(option) = renaming.namespace_option(file.path())?
        {
            code = code.setting("private namespace", &option);
            action.command = action.command.arg(option);
        }
        let mut other_checkouts = None;
        // clang names a lambda or an unnamed type by its position, which `__PRETTY_FUNCTION__` shows.
        if installation.dialect == Dialect::Gcc
            && let Some(hash) = hash_code(&action.inputs, records_lines)?
        {
            code = code.file("code without the kernels", hash.digest);
            action.inputs.clear();
            // Any prefix map can change a position, and other checkouts have other maps.
            if !hash.has_positions {
                other_checkouts =
                    OtherCheckouts::new(context, &command, &self.arguments, code.clone(), &list);
            }
        }
        action.context =
            identity::host_facts(code, &command.program, &command, job.engine().cache());

        let compile = || {
            let product = run_observed(context, &action, &list)?;
            if product.output.status.success() {
                drop_markers(&raw, self.assembly.path())?;
            } else if installation.dialect == Dialect::Clang {
                // Asked for the object, clang would remove an earlier one.
                Staged::mark_removed(self.object.path())?;
            }
            Ok(product)
        };
        // clang names an OpenMP target region by its file's inode, which no key has.
        if installation.dialect == Dialect::Clang && self.arguments.has("-fopenmp") {
            return compile();
        }
        job.run_with(&action, || match &mut other_checkouts {
            Some(validator) => job.reuse(&action, validator, Outcome::Reused, compile),
            None => compile(),
        })
    }

    pub(super) fn module_id(&self, context: &Context<'_>) -> Option<Arc<ModuleId>> {
        context.values.get(self.module_id.as_ref()?)
    }

    pub(super) fn renaming(&self, context: &Context<'_>) -> Option<Renaming> {
        self.module_ids
            .renaming(context, &*self.module_id(context)?)
    }
}

/// Runs the compiler, and observes the headers that it names in the depfile `list`.
fn run_observed(context: &Context<'_>, action: &Action, list: &Path) -> Result<Product> {
    let mut observer = Observer::start(context.cache());
    let command = action.command.clone().args(["-MD", "-MF"]).arg(list);
    let output = context.job.execute(&action.with_command(command))?;
    let flags = action.command.clone().without_starting(&LINK_DEFINES);
    match depfile::headers(list, &flags.directory, context.scratch) {
        Some(files) => (context.search_path).observe(&mut observer, &[&flags], &files),
        None => observer.mark_uncacheable(depfile::UNREADABLE),
    }
    Ok(Product::new(output, observer.finish()))
}

/// Copies assembly without the source positions that gcc puts around inline assembly.
fn drop_markers(from: &Path, to: &Path) -> std::io::Result<()> {
    text::rewrite(from, to, |line, writer| match Marker::read(line) {
        Some(_) => Ok(()),
        None => text::write_line(writer, line),
    })
}
