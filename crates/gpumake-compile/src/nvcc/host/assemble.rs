//! Puts a placeholder where nvcc has the fatbin's bytes, and at the end the bytes in its place.

use std::path::Path;

use gpumake_engine::{Action, Output, Stage};
use gpumake_toolchain::Dialect;

use super::compile::HostCompile;
use super::ir;
use crate::cc::steps::Object;
use crate::formats::text;
use crate::nvcc::artifacts::{Fatbin, FatbinWrapper};
use crate::nvcc::command_line::CommandLine;
use crate::nvcc::device_tools::DeviceTools;
use crate::pass_through::{Reason, Stop};
use crate::plan::{Artifact, Step};
use crate::stages;

/// A symbol, since clang reads inline assembly and would choke on, or inline, anything else.
const PLACEHOLDER: &str = "__gpumake_fatbin";

/// Has fatbinary write its C text around no images, and puts the placeholder for the data.
pub(super) fn wrapper_step(
    action: Action,
    wrapper: &Artifact<FatbinWrapper>,
    tools: &DeviceTools,
) -> Step {
    let (tools, path) = (tools.clone(), wrapper.path().to_owned());
    let step = Step::new("fatbin wrapper", action, move |context, action| {
        let action = tools.keyed(context.job, action)?;
        let product = context.job.run_with(&action, || {
            let output = context.job.execute(&action)?;
            if output.status.success() {
                fs_err::write(&path, with_placeholder(&fs_err::read_to_string(&path)?))?;
            }
            Ok(output.into())
        })?;
        expect_silence(product.output, action.stage)
    });
    step.writes([wrapper])
}

/// Assembles the host code around the fatbin. It always runs: it is quick, and the user's own
/// assembly may read files that no key has.
pub(super) fn step(
    action: Action,
    host: HostCompile,
    fatbin: &Artifact<Fatbin>,
    object: Artifact<Object>,
) -> Step {
    let (assembly, bytes, path) = (
        host.assembly.clone(),
        fatbin.clone(),
        object.path().to_owned(),
    );
    let action = Action {
        stage: stages::ASSEMBLE,
        ..action
    };
    let step = Step::new("assemble", action, move |context, mut action| {
        let whole = context.scratch.join("+host.whole.s");
        include_fatbin(host.assembly.path(), bytes.path(), &whole)?;
        action.command = action
            .command
            .with("-x", "assembler")
            .replacing(&host.arguments.source, whole);
        if context.search_path.installation.dialect == Dialect::Clang {
            action.command = action.command.arg("-Qunused-arguments");
        }
        let output = expect_silence(context.job.execute(&action)?, action.stage)?;
        if output.status.success() {
            if let Some(section) = ir::find(&path)? {
                return Err(Reason::HostIr.of(section));
            }
            host.renaming(context)
                .map(|it| it.rename_symbols(&path))
                .transpose()?;
        }
        Ok(output)
    });
    step.reads([&assembly]).reads([fatbin]).writes([&object])
}

/// nvcc never runs these two commands, so if one has anything to say, the call is left to nvcc.
fn expect_silence(output: Output, stage: Stage) -> Result<Output, Stop> {
    match output == Output::default() || output.is_out_of_memory {
        true => Ok(output),
        false => Err(Reason::Crashed.of(stage.name)),
    }
}

fn with_placeholder(wrapper: &str) -> String {
    let change = |line: &str| match line.split_once("fatbinData[") {
        _ if line.starts_with("\".quad ") => format!("\".quad {PLACEHOLDER}\\n\"\n"),
        Some((declaration, _)) => format!("{declaration}fatbinData[];\n"),
        None => format!("{line}\n"),
    };
    wrapper.lines().map(change).collect()
}

fn include_fatbin(assembly: &Path, fatbin: &Path, to: &Path) -> Result<(), Stop> {
    let mut has_placeholder = false;
    text::rewrite(assembly, to, |line, writer| {
        let directive = line.trim_ascii();
        if directive.starts_with(b".quad") && directive.ends_with(PLACEHOLDER.as_bytes()) {
            has_placeholder = true;
            // The dry run would not have been accepted if the path needed escapes.
            return writeln!(writer, ".incbin \"{}\"\n.balign 8, 0", fatbin.display());
        }
        text::write_line(writer, line)
    })?;
    match has_placeholder {
        true => Ok(()),
        false => Err(Reason::UnknownPlan.of("fatbinary's wrapper has a new form")),
    }
}
