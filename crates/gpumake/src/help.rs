//! The sections of `--help` that follow the flags.

use clap::builder::Styles;
use gpumake_report::build::STAGES;

use crate::variables::OWN;

/// Example command lines. The tests parse each one, and run those that need no GPU and no network.
pub(crate) fn examples<const N: usize>(lines: [&str; N]) -> String {
    section("Examples", lines.map(str::to_owned))
}

/// gpumake's own variables.
pub(crate) fn variables() -> String {
    definitions("Variables", OWN.variables)
}

/// The stages that `explain` names.
pub(crate) fn stages() -> String {
    definitions("Stages", &STAGES)
}

fn definitions(title: &str, terms: &[(&str, &str)]) -> String {
    let width = terms.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let row =
        |(name, meaning): &(&str, &str)| format!("{name:width$}  {}", meaning.replace('`', ""));
    section(title, terms.iter().map(row))
}

fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let style = *Styles::default().get_header();
    let lines: String = lines
        .into_iter()
        .map(|line| format!("  {line}\n"))
        .collect();
    format!("{style}{title}:{style:#}\n{lines}")
}
