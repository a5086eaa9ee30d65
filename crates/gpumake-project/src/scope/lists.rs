//! Expands `[lists]`, whose members may name other lists in any order.

use indexmap::IndexMap;

use super::Names;
use super::pattern::{check_new_name, placeholders};
use crate::manifest::{Located, Mistake, Scalar, Text};

/// The most lists in a chain where each names the next.
const DEPTH_LIMIT: usize = 64;

type Lists = IndexMap<Text, Vec<Located<Scalar>>>;

pub(super) fn define(names: &mut Names<'_>, lists: &Lists) -> Result<(), Mistake> {
    for name in lists.keys() {
        check_new_name(name, "list")?;
        if names.scope().value(name).is_some() {
            return Err(name
                .mistake(format!(
                    "the list `{name}` has the name of an option or a built-in value"
                ))
                .hint("rename the list"));
        }
    }
    for name in lists.keys() {
        define_one(names, lists, name, &mut Vec::new())?;
    }
    Ok(())
}

/// Defines the lists that `name` names, and then `name`. `open` holds the lists that wait for it.
fn define_one(
    names: &mut Names<'_>,
    lists: &Lists,
    name: &Text,
    open: &mut Vec<String>,
) -> Result<(), Mistake> {
    let Some(members) = lists
        .get(name)
        .filter(|_| !names.lists.contains_key(name.as_str()))
    else {
        return Ok(());
    };
    if let Some(start) = open.iter().position(|waiting| waiting == name.as_str()) {
        let cycle = open[start..].join(" -> ");
        return Err(name.mistake(format!("the lists form a cycle: {cycle} -> {name}")));
    }
    if open.len() == DEPTH_LIMIT {
        return Err(name.mistake(format!("lists nest deeper than the limit of {DEPTH_LIMIT}")));
    }
    open.push(name.value.clone());
    for member in members {
        if let Scalar::Text(text) = &member.value {
            for inner in placeholders(text, member.offset)? {
                define_one(names, lists, &member.with(inner.to_owned()), open)?;
            }
        }
    }
    open.pop();
    let expanded = names.scope().scalars(members)?;
    names.lists.insert(name.value.clone(), expanded);
    Ok(())
}
