//! Puts a placeholder where nvcc has the fatbin's bytes, and at the end the bytes in its place.

use std::path::Path;

use gpumake_engine::{Action, Output, Stage};
use gpumake_toolchain::Dialect;

use super::compile::HostCompile;
use super::ir;
use crate::command_line::CommandLine;
use crate::formats::text;
use crate::nvcc::artifacts::{Fatbin, FatbinWrapper};
use crate::nvcc::device_tools::DeviceTools;
use crate::pass_through::{Reason, Stop};
use crate::plan::{Artifact, Step};
use crate::stages;

/// A symbol, since clang reads inline assembly and would choke on, or inline, anything else.
const PLACEHOLDER: &str = "__gpumake_fatbin";

/// Has fatbinary write its C text around no images, and puts the placeholder for the data.
pub(super) fn wrapper_step<'a>(
    action: &Action,
    wrapper: &'a Artifact<FatbinWrapper>,
    tools: &'a DeviceTools,
) -> Step<'a> {
    let step = Step::new("fatbin wrapper", action).writes([wrapper]);
    step.does(|context, action| {
        let (action, path) = (tools.keyed(context, action)?, wrapper.path());
        let product = context.job.run_with(&action, || {
            let output = context.job.execute(&action)?;
            if output.status.success() {
                fs_err::write(path, with_placeholder(&fs_err::read_to_string(path)?))?;
            }
            Ok(output.into())
        })?;
        expect_silence(product.output, action.stage)
    })
}

/// Assembles the host code around the fatbin. It always runs: it is quick, and the user's own
/// assembly may read files that no key has.
pub(super) fn step<'a>(
    action: &Action,
    host: &'a HostCompile,
    fatbin: &'a Artifact<Fatbin>,
) -> Step<'a> {
    let object = &host.object;
    let step = Step::new("assemble", &action.as_stage(stages::ASSEMBLE)).writes([object]);
    let step = step.reads([&host.assembly]).reads([fatbin]);
    step.does(|context, mut action| {
        let whole = context.scratch.join("+host.whole.s");
        include_fatbin(host.assembly.path(), fatbin.path(), &whole)?;
        let command = action.command.replacing(&host.arguments.source, whole);
        let quiet = (context.host_dialect() == Dialect::Clang).then_some("-Qunused-arguments");
        action.command = command.with("-x", "assembler").args(quiet);
        let output = expect_silence(context.job.execute(&action)?, action.stage)?;
        if output.status.success() {
            if let Some(section) = ir::find(object.path())? {
                return Err(Reason::HostIr.of(section));
            } else if let Some(renaming) = host.renaming(context) {
                renaming.rename_symbols(object.path())?;
            }
        }
        Ok(output)
    })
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
