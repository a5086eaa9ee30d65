//! Expands `[lists]`, whose members may name other lists in any order, and the lists of a
//! `for-each`.

use indexmap::IndexMap;

use super::limits;
use super::names::{Names, Scope, check_new_name};
use super::pattern::placeholders;
use crate::manifest::{ForEach, Located, Mistake, Scalar, Text, TextOrList};

/// The most lists in a chain where each names the next.
const DEPTH_LIMIT: usize = 64;

type Lists = IndexMap<Text, Vec<Located<Scalar>>>;

pub(super) fn define(names: &mut Names<'_>, lists: &Lists) -> Result<(), Mistake> {
    for name in lists.keys() {
        check_new_name(name, "list")?;
        if names.scope().value(name).is_some() {
            let message =
                format!("the list `{name}` has the name of an option or a built-in value");
            return Err(name.mistake(message).hint("rename the list"));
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
    let is_defined = names.lists.contains_key(name.as_str());
    let Some(members) = lists.get(name).filter(|_| !is_defined) else {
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

impl Scope<'_> {
    /// One scope for each combination of the variables' members; the last varies fastest.
    pub(crate) fn repeat(&self, for_each: &ForEach) -> Result<Vec<Self>, Mistake> {
        let mut scopes = vec![self.clone()];
        for (variable, list) in for_each {
            check_new_name(variable, "variable")?;
            let members = self.members(list)?;
            limits::check_targets(scopes.len().saturating_mul(members.len()), list.offset)?;
            let extend = |scope: &Self| -> Vec<Self> {
                let with = |member: &Scalar| scope.with(variable, member.clone());
                members.iter().map(with).collect()
            };
            scopes = scopes.iter().flat_map(extend).collect();
        }
        Ok(scopes)
    }

    fn members(&self, list: &Located<TextOrList<Scalar>>) -> Result<Vec<Scalar>, Mistake> {
        match &list.value {
            TextOrList::List(members) => self.scalars(members),
            TextOrList::Text(written) => {
                let braced = written
                    .strip_prefix("${")
                    .and_then(|rest| rest.strip_suffix('}'));
                let name = braced.unwrap_or(written);
                self.names.lists.get(name).cloned().ok_or_else(|| {
                    list.mistake(format!("unknown list `{name}`"))
                        .hint("define it under [lists], or write its members here, in brackets")
                        .suggest(name, self.list_names())
                })
            }
        }
    }
}
