//! The values of a project's options: their defaults, replaced by `--set NAME=VALUE`.

use std::str::FromStr;

use indexmap::IndexMap;

use super::names::check_new_name;
use crate::manifest::{Mistake, OptionTable, Scalar, Text};

/// A value for an option: one `--set NAME=VALUE`, or one of a dependency's `options`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    name: String,
    value: String,
}

impl Setting {
    pub(crate) fn new(name: &str, value: String) -> Self {
        let name = name.to_owned();
        Self { name, value }
    }
}

impl FromStr for Setting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text
            .split_once('=')
            .ok_or_else(|| format!("write OPTION=VALUE, such as {text}=true"))?;
        Ok(Self {
            name: name.trim().to_owned(),
            value: value.to_owned(),
        })
    }
}

pub(super) fn choose<'a>(
    options: &'a IndexMap<Text, OptionTable>,
    settings: &[Setting],
) -> Result<IndexMap<&'a str, Scalar>, Mistake> {
    let mut values = IndexMap::new();
    for (name, option) in options {
        check_new_name(name, "option")?;
        check_choice(name, option, &option.default)
            .map_err(|mistake| mistake.at(option.default.offset))?;
        values.insert(name.as_str(), option.default.value.clone());
    }
    for setting in settings {
        let Some((name, option)) = options.get_key_value(setting.name.as_str()) else {
            let mistake = Mistake::unlocated(format!("unknown option `{}`", setting.name));
            let mistake = mistake.hint("the manifest declares no [options]");
            return Err(mistake.suggest(&setting.name, values.keys().copied()));
        };
        let value = read(setting, &option.default).map_err(|mistake| mistake.at(name.offset))?;
        check_choice(name, option, &value)?;
        values.insert(name.as_str(), value);
    }
    Ok(values)
}

/// Reads a setting's value as the type of the option's default.
fn read(Setting { name, value }: &Setting, default: &Scalar) -> Result<Scalar, Mistake> {
    let refuse = |wanted| {
        Mistake::unlocated(format!("the option `{name}` takes {wanted}, not `{value}`"))
            .hint(format!("write --set {name}={default}"))
    };
    match default {
        Scalar::Text(_) => Ok(Scalar::Text(value.clone())),
        Scalar::Integer(_) => {
            (value.trim().parse().map(Scalar::Integer)).map_err(|_| refuse("a whole number"))
        }
        Scalar::Boolean(_) => gpumake_engine::switch(value.trim())
            .map(Scalar::Boolean)
            .ok_or_else(|| refuse("true or false")),
    }
}

fn check_choice(name: &Text, option: &OptionTable, value: &Scalar) -> Result<(), Mistake> {
    if option.values.is_empty() || option.values.iter().any(|choice| choice.value == *value) {
        return Ok(());
    }
    let choices: Vec<_> = option.values.iter().map(ToString::to_string).collect();
    Err(name
        .mistake(format!("the option `{name}` cannot be `{value}`"))
        .hint(format!("its values are `{}`", choices.join("`, `"))))
}
