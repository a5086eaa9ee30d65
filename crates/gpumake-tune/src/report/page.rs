//! One self-contained HTML page about a search.

use gpumake_project::tuning::Value;
use html_escape::encode_text as escape;

use super::importance::{Effect, effects};
use super::plot::convergence;
use crate::{Microseconds, Tuned};

pub(crate) fn page(title: &str, tuned: &Tuned) -> String {
    let (title, style) = (escape(title), include_str!("page.css"));
    let (device, count, tally) = (escape(&tuned.device), tuned.trials.len(), tuned.tally());
    let sections = [
        section(
            "Convergence",
            "Each dot is a configuration, and the line is the best so far.",
            convergence(&tuned.trials),
        ),
        section(
            "Finalists",
            "The fastest, and the default, timed again in turns.",
            finalists(tuned),
        ),
        section(
            "Parameters that mattered",
            "The share of the variation in time that each explains by itself, among the configurations tried.",
            parameters(tuned),
        ),
        section("Failures", "None of these can win.", failures(tuned)),
    ];
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Tuning {title}</title>
<style>{style}</style>
<h1>{title}</h1>
<p>{count} configurations on {device}: {tally}.</p>
{}</html>
"#,
        sections.concat()
    )
}

/// Empty if `body` is.
fn section(heading: &str, caption: &str, body: String) -> String {
    if body.is_empty() {
        body
    } else {
        format!("<h2>{heading}</h2>\n<p>{caption}</p>\n{body}\n")
    }
}

/// Empty if there are no rows.
fn table<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> String {
    let rows: String = rows
        .map(|cells| format!("<tr><td>{}</td></tr>\n", cells.join("</td><td>")))
        .collect();
    if rows.is_empty() {
        return rows;
    }
    format!(
        "<table>\n<tr><th>{}</th></tr>\n{rows}</table>",
        headings.join("</th><th>")
    )
}

fn finalists(tuned: &Tuned) -> String {
    let rows = tuned.finalists.iter().map(|timing| {
        let speed = tuned
            .default_microseconds
            .map(|default| format!("{:.2}×", default / timing.microseconds));
        [
            Microseconds(timing.microseconds).to_string(),
            speed.unwrap_or_default(),
            escape(&timing.parameters.to_string()).into(),
        ]
    });
    table(["time", "speed-up", "parameters"], rows)
}

fn parameters(tuned: &Tuned) -> String {
    let row = |Effect { name, share, best }| {
        let value = |(value, time): (&Value, f64)| {
            format!(
                r#"<span class="value"><b>{}</b>: {}</span>"#,
                escape(&value.to_string()),
                Microseconds(time)
            )
        };
        let bar = format!(
            r#"<span class="share"><progress value="{share:.3}"></progress> {:.0}%</span>"#,
            share * 100.0
        );
        [
            escape(name).into(),
            bar,
            best.into_iter().map(value).collect(),
        ]
    };
    let varied = effects(&tuned.trials)
        .into_iter()
        .filter(|effect| effect.best.len() > 1);
    table(
        ["parameter", "share", "best time with each value"],
        varied.map(row),
    )
}

fn failures(tuned: &Tuned) -> String {
    let failed = tuned
        .trials
        .iter()
        .filter(|trial| !trial.result.status.is_correct());
    let rows = failed.map(|trial| {
        let parameters = trial.parameters.to_string();
        let (parameters, message) = (escape(&parameters), escape(&trial.result.message));
        [
            trial.result.status.to_string(),
            format!("{parameters}<pre>{message}</pre>"),
        ]
    });
    table(["outcome", "parameters and message"], rows)
}
