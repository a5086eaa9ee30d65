//! Outcomes as JUnit XML, which CI systems read. The `quick-junit` crate does not fit: it puts
//! `skipped` on the root, which the schemas forbid, and drops control characters from the output.

use std::io;
use std::path::Path;

use super::outcome::{Outcome, Status};
use crate::Project;

/// A report that is still to be written.
pub struct JunitFile<'a> {
    path: &'a Path,
    suite: &'a str,
}

impl<'a> JunitFile<'a> {
    /// Removes an earlier report, which would be mistaken for this one if the build failed.
    pub fn prepare(path: &'a Path, project: &'a Project) -> io::Result<Self> {
        if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
            fs_err::remove_file(path)?;
        } else if path.is_file() {
            // A symbolic link stays, and the file that it leads to is emptied.
            fs_err::write(path, "")?;
        }
        path.parent().map_or(Ok(()), fs_err::create_dir_all)?;
        let suite = &project.manifest.project.name;
        Ok(Self { path, suite })
    }

    /// Writes the report into the path, which may be a pipe such as `/dev/stdout`.
    pub fn write(self, outcomes: &[Outcome]) -> io::Result<()> {
        fs_err::write(self.path, report(self.suite, outcomes))
    }
}

fn report(suite: &str, outcomes: &[Outcome]) -> String {
    let elements = Vec::from_iter(outcomes.iter().filter_map(|it| element_of(it.status)));
    let count = |element| elements.iter().filter(|it| **it == element).count();
    let suite = escape(suite);
    let totals = format!(
        r#"name="{suite}" tests="{}" failures="{}" errors="{}" time="{:.3}""#,
        outcomes.len(),
        count("failure"),
        count("error"),
        outcomes
            .iter()
            .fold(0.0, |sum, outcome| sum + outcome.seconds),
    );
    let cases: String = outcomes
        .iter()
        .map(|outcome| case(&suite, outcome))
        .collect();
    // The schemas allow `skipped` on a suite, and not on the root.
    let skipped = count("skipped");
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuites {totals}>\n  <testsuite {totals} skipped=\"{skipped}\">\n\
         {cases}  </testsuite>\n</testsuites>\n"
    )
}

fn case(suite: &str, outcome: &Outcome) -> String {
    let name = escape(&outcome.name);
    let mut text = format!(
        "    <testcase name=\"{name}\" classname=\"{suite}\" time=\"{:.3}\">\n",
        outcome.seconds
    );
    if let Some(element) = element_of(outcome.status) {
        let reason = escape(outcome.reason.as_deref().unwrap_or_default());
        text += &format!("      <{element} message=\"{reason}\"/>\n");
    }
    if !outcome.output.is_empty() {
        text += &format!(
            "      <system-out>{}</system-out>\n",
            escape(&outcome.output)
        );
    }
    text + "    </testcase>\n"
}

fn element_of(status: Status) -> Option<&'static str> {
    match status {
        Status::Passed => None,
        Status::Skipped => Some("skipped"),
        Status::Failed => Some("failure"),
        Status::Crashed | Status::TimedOut => Some("error"),
    }
}

/// XML cannot hold most control characters even as references, so those are spelled out.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\r' => escaped.push_str("&#13;"),
            '\t' | '\n' => escaped.push(character),
            '\0'..='\u{1f}' | '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    escaped
}
