//! The text of `gpumake kernels --check`.

use gpumake_report::kernels::{Changed, Comparison};
use gpumake_toolchain::binary::Architecture;

use crate::output::counted;

pub(super) fn describe(comparison: &Comparison) -> Vec<String> {
    let Comparison {
        compared,
        worse,
        better,
        added,
        removed,
    } = comparison;
    let mut lines = Vec::new();
    for (verdict, records) in [("new", added), ("gone", removed)] {
        let headings = records.iter();
        lines.extend(headings.map(|it| heading(verdict, &it.name, it.arch, it.file.as_deref())));
    }
    // What fails the check comes last, where the tail of a log shows it.
    for (verdict, kernels) in [("better", better), ("worse", worse)] {
        lines.extend(kernels.iter().flat_map(|kernel| changes(verdict, kernel)));
    }
    lines.push(format!(
        "{} compared: {} worse, {} better; {} new, {} gone.",
        counted(*compared, "kernel"),
        worse.len(),
        better.len(),
        added.len(),
        removed.len()
    ));
    lines
}

fn heading(verdict: &str, name: &str, arch: Architecture, file: Option<&str>) -> String {
    let place = file.map(|file| format!(" in {file}")).unwrap_or_default();
    format!("{verdict}: {name} on {}{place}", arch.name())
}

fn changes(verdict: &str, kernel: &Changed) -> Vec<String> {
    let heading = heading(verdict, &kernel.name, kernel.arch, kernel.file.as_deref());
    let figures = kernel.changes.iter().map(|change| {
        let mark = if change.fails { '!' } else { ' ' };
        let (figure, before, after) = (change.figure, change.before, change.after);
        format!("  {mark} {figure:<17} {before:>7} -> {after}")
    });
    [heading].into_iter().chain(figures).collect()
}
