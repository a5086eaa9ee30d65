//! Makes the page of commands from the grammar.

use clap::{Arg, Command};

use super::table;
use crate::pages::anchor;
use crate::shell::{Example, commands};

const INTRODUCTION: &str = "# Commands

`gpumake help COMMAND` prints the same. Data goes to standard output, and progress and errors to
standard error. The exit status is 0 for success, 1 if the work failed, and 2 for wrong usage or a
mistake in the manifest. The launcher and `run` end with the status of the program that they run.
";

/// The group of flags that many commands share, which the page describes once.
const PROJECT_FLAGS: &str = "ProjectArgs";

pub(super) fn page() -> String {
    let mut commands = commands();
    commands.retain(|(_, command)| !command.has_subcommands());
    let summary = |(path, command): &(String, Command)| {
        let name = path.trim_start_matches("gpumake ");
        [format!("[`{name}`](#{})", anchor(path)), about(command)]
    };
    let index = table(["command", "does"], commands.iter().map(summary));
    let (_, build) = commands.iter().find(|it| it.0 == "gpumake build").unwrap();
    let shared = flags(build.get_arguments().filter(|flag| is_shared(flag, build)));
    let sections: String = commands.iter().map(|it| section(&it.0, &it.1)).collect();
    format!("{INTRODUCTION}{index}\n## Project flags\n{shared}{sections}")
}

fn section(path: &str, command: &Command) -> String {
    let usage = command.clone().render_usage().to_string();
    let usage = usage.trim_start_matches("Usage: ");
    let mut text = format!(
        "\n## {path}\n\n```text\n{usage}\n```\n\n{}.",
        about(command)
    );
    let (shared, own): (Vec<_>, _) = command
        .get_arguments()
        .partition(|it| is_shared(it, command));
    if !shared.is_empty() {
        text += " It takes the [project flags](#project-flags).";
    }
    let examples: String = (Example::in_help(command).into_iter())
        .map(|it| it.line + "\n")
        .collect();
    format!("{text}\n{}\n```sh\n{examples}```\n", flags(own))
}

fn about(command: &Command) -> String {
    as_markdown(&command.get_about().unwrap().to_string())
}

fn is_shared(flag: &Arg, command: &Command) -> bool {
    let groups = command
        .get_groups()
        .filter(|it| it.get_id() == PROJECT_FLAGS);
    groups
        .flat_map(clap::ArgGroup::get_args)
        .any(|id| id == flag.get_id())
}

fn flags<'a>(flags: impl IntoIterator<Item = &'a Arg>) -> String {
    let shown = (flags.into_iter()).filter(|flag| flag.get_id() != "help" && !flag.is_hide_set());
    let rows = Vec::from_iter(shown.map(|flag| [spelling(flag), meaning(flag)]));
    if rows.is_empty() {
        return String::new();
    }
    table(["argument", "meaning"], rows)
}

fn spelling(flag: &Arg) -> String {
    match (flag.get_short(), flag.get_long()) {
        (Some(short), Some(_)) => format!("`-{short}`, `{flag}`"),
        _ if flag.is_last_set() => format!("`-- {flag}`"),
        _ => format!("`{flag}`"),
    }
}

fn meaning(flag: &Arg) -> String {
    let mut text = as_markdown(&flag.get_help().unwrap().to_string());
    let values = flag.get_possible_values();
    if !values.is_empty() {
        let names = Vec::from_iter(values.iter().map(|it| format!("`{}`", it.get_name())));
        text += &format!(": {}", names.join(", "));
    }
    if let ([default], true) = (flag.get_default_values(), flag.get_action().takes_values()) {
        text += &format!(" [default: `{}`]", default.display());
    }
    if let Some(variable) = flag.get_env() {
        text += &format!(" [variable: `{}`]", variable.display());
    }
    text
}

/// Help is plain text, but for code between backquotes.
fn as_markdown(help: &str) -> String {
    let parts = help
        .split('`')
        .enumerate()
        .map(|(index, part)| match index % 2 {
            0 => part.replace('*', "\\*").replace('<', "\\<"),
            _ => part.to_owned(),
        });
    Vec::from_iter(parts).join("`")
}
