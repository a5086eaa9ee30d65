//! The pages in `docs/reference` are what the program's own descriptions give.
//!
//! `UPDATE_EXPECT=1 cargo test --test manual reference` writes them anew.

mod commands;
mod manifest;
mod variables;

use crate::pages::repository;

const NOTE: &str =
    "<!-- Generated. To write it anew: UPDATE_EXPECT=1 cargo test --test manual reference -->";

fn assert_current(name: &str, page: &str) {
    let path = repository().join("docs/reference").join(name);
    expect_test::expect_file![path].assert_eq(&format!("{NOTE}\n\n{page}"));
}

/// A table in Markdown, after an empty line.
fn table<const N: usize>(titles: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| {
        format!(
            "| {} |\n",
            cells.map(|it| it.replace('|', "\\|")).join(" | ")
        )
    };
    let rows: String = rows.into_iter().map(line).collect();
    format!(
        "\n{}|{}\n{rows}",
        line(titles.map(str::to_owned)),
        "---|".repeat(N)
    )
}

#[test]
fn the_page_of_commands_is_current() {
    assert_current("commands.md", &commands::page());
}

#[test]
fn the_page_of_the_manifest_is_current() {
    assert_current("manifest.md", &manifest::page());
}

#[test]
fn the_page_of_variables_is_current() {
    assert_current("variables.md", &variables::page());
}
