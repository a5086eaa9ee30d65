//! An expression of a `[[tune]]` table, whose errors point at its line.

use super::Parameter;
use crate::expression::{self, Expression, Value};
use crate::manifest::{Located, Mistake, Text};

/// After the name of a parameter whose values are types, this gives the type's size.
pub(super) const BYTES: &str = ".bytes";

/// An expression over parameters and the problem's size.
pub(super) type Formula = Located<Expression>;

/// The values of the names that a formula may use.
#[derive(Clone, Copy)]
pub(super) struct Bindings<'a> {
    pub(super) names: &'a [String],
    pub(super) values: &'a [i64],
    /// Those that the first of `names` stand for.
    pub(super) parameters: &'a [Parameter],
}

impl Bindings<'_> {
    fn get(self, name: &str) -> Option<i64> {
        let of_type = name.strip_suffix(BYTES);
        let index = self
            .names
            .iter()
            .position(|known| known == of_type.unwrap_or(name))?;
        match of_type {
            Some(_) => self.parameters.get(index)?.bytes(self.values[index]),
            None => self.values.get(index).copied(),
        }
    }

    fn assignment(self, index: usize) -> String {
        let (name, number) = (&self.names[index], self.values[index]);
        match self.parameters.get(index) {
            Some(parameter) => format!("{name}={}", parameter.decode(number)),
            None => format!("{name}={number}"),
        }
    }
}

impl Formula {
    /// Parses `text`, which may use only the `known` names. The `parameters` are among them.
    pub(super) fn parse(
        text: &Text,
        known: &[String],
        parameters: &[Parameter],
    ) -> Result<Self, Mistake> {
        let fault = |error: expression::Error| error.into_mistake(text.offset, "");
        let mut expression = Expression::parse_formula(text).map_err(fault)?;
        let worded = Vec::from_iter(parameters.iter().filter(|each| each.has_words()));
        let words_of = |name: &str| {
            let parameter = worded.iter().find(|each| each.name == name)?;
            Some(parameter.coded_words().collect())
        };
        let sizes = worded.iter().map(|each| format!("{}{BYTES}", each.name));
        let known = Vec::from_iter(known.iter().cloned().chain(sizes));
        expression.encode_words(&words_of).map_err(|error| {
            // A misspelt parameter leaves a word with nothing to be compared with.
            let unknown = expression.check_names(&known).err();
            fault(unknown.filter(|it| it.hint.is_some()).unwrap_or(error))
        })?;
        expression.check_names(&known).map_err(fault)?;
        for used in &expression.names {
            let name = used.text.strip_suffix(BYTES);
            if let Some(parameter) = worded.iter().find(|each| Some(&*each.name) == name) {
                check_sizes(parameter, text)?;
            }
        }
        if expression.to_c(str::to_owned).is_none() {
            return Err(text.mistake("a formula takes whole numbers only"));
        }
        Ok(text.with(expression))
    }

    pub(super) fn uses(&self, name: &str) -> bool {
        let mut used = self.names.iter().map(|used| &*used.text);
        used.any(|used| used.strip_suffix(BYTES).unwrap_or(used) == name)
    }

    /// The formula's value. A comparison gives 0 or 1.
    pub(super) fn evaluate(&self, bindings: Bindings<'_>) -> Result<i64, Mistake> {
        let lookup = |name: &str| bindings.get(name).map(Value::Integer);
        let value = self.integer(lookup);
        value.map_err(|error| error.into_mistake(self.offset, &self.with_values(bindings)))
    }

    /// The formula's value, which must be at least `least`.
    pub(super) fn count(&self, bindings: Bindings<'_>, least: u64) -> Result<u64, Mistake> {
        let value = self.evaluate(bindings)?;
        let count = u64::try_from(value).ok().filter(|count| *count >= least);
        count.ok_or_else(|| {
            let with_values = self.with_values(bindings);
            self.mistake(format!(
                "expected at least {least}, found {value}{with_values}"
            ))
        })
    }

    /// The formula with the values of its names, to end a message with.
    pub(super) fn with_values(&self, bindings: Bindings<'_>) -> String {
        let used: Vec<_> = (0..bindings.names.len())
            .filter(|&index| self.uses(&bindings.names[index]))
            .map(|index| bindings.assignment(index))
            .collect();
        let text = &self.text;
        if used.is_empty() {
            format!(" in `{text}`")
        } else {
            format!(" in `{text}` with {}", used.join(" "))
        }
    }
}

fn check_sizes(parameter: &Parameter, formula: &Text) -> Result<(), Mistake> {
    let mut words = parameter.coded_words();
    let Some((word, _)) = words.find(|(_, code)| parameter.bytes(*code).is_none()) else {
        return Ok(());
    };
    let name = &parameter.name;
    let message =
        format!("`{name}{BYTES}` is not known for `{word}`, which is not a built-in type");
    Err(formula.mistake(message).hint(format!(
        "write the sizes out, as in `{name} == '{word}' ? 16 : 4`"
    )))
}
