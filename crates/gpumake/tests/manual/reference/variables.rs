//! Makes the page of variables from their table.

use gpumake::variables::{GROUPS, Group};

use super::table;

pub(super) fn page() -> String {
    format!("# Variables\n{}", GROUPS.map(section).concat())
}

fn section(group: Group) -> String {
    let row = |(name, meaning): &(&str, &str)| [format!("`{name}`"), (*meaning).to_owned()];
    let rows = table(["variable", "meaning"], group.variables.iter().map(row));
    format!("\n## {}\n\n{}\n{rows}", group.title, group.introduction)
}
