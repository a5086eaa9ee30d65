//! An expression of a `[[tune]]` table, whose faults point at its line.

use crate::expression::{self, Expression, Value};
use crate::manifest::{Mistake, Offset, Text};

/// An expression over parameters and the problem's size.
#[derive(Clone, Debug)]
pub(super) struct Formula {
    expression: Expression,
    offset: Offset,
}

/// The values of the names that a formula may use.
#[derive(Clone, Copy)]
pub(super) struct Bindings<'a> {
    pub(super) names: &'a [String],
    pub(super) values: &'a [i64],
}

impl Bindings<'_> {
    fn get(self, name: &str) -> Option<i64> {
        let index = self.names.iter().position(|known| known == name)?;
        self.values.get(index).copied()
    }
}

impl Formula {
    /// Parses `text`, which may use only the `known` names.
    pub(super) fn parse(text: &Text, known: &[String]) -> Result<Self, Mistake> {
        let offset = text.offset;
        let fault = |error| mistake(offset, &error, String::new());
        let expression = Expression::parse_formula(text).map_err(fault)?;
        expression.check_names(known).map_err(fault)?;
        if expression.to_c(str::to_owned).is_none() {
            return Err(text.mistake("a formula takes whole numbers only"));
        }
        Ok(Self { expression, offset })
    }

    pub(super) fn expression(&self) -> &Expression {
        &self.expression
    }

    pub(super) fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake::new(self.offset, message)
    }

    /// The formula's value; a truth is 0 or 1.
    pub(super) fn evaluate(&self, bindings: Bindings<'_>) -> Result<i64, Mistake> {
        let lookup = |name: &str| bindings.get(name).map(Value::from);
        let value = self.expression.integer(lookup);
        value.map_err(|error| mistake(self.offset, &error, self.circumstances(bindings)))
    }

    /// The formula's value, which must be at least `least`.
    pub(super) fn count(&self, bindings: Bindings<'_>, least: u64) -> Result<u64, Mistake> {
        let value = self.evaluate(bindings)?;
        let count = u64::try_from(value).ok().filter(|count| *count >= least);
        count.ok_or_else(|| {
            let circumstances = self.circumstances(bindings);
            self.mistake(format!(
                "expected at least {least}, found {value}{circumstances}"
            ))
        })
    }

    /// The formula with the values of its names, to end a message with.
    pub(super) fn circumstances(&self, bindings: Bindings<'_>) -> String {
        let is_used = |name: &String| {
            self.expression
                .names()
                .iter()
                .any(|used| used.text == *name)
        };
        let used: Vec<_> = std::iter::zip(bindings.names, bindings.values)
            .filter(|(name, _)| is_used(name))
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        let text = self.expression.text();
        if used.is_empty() {
            format!(" in `{text}`")
        } else {
            format!(" in `{text}` with {}", used.join(" "))
        }
    }
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.expression == other.expression
    }
}

fn mistake(offset: Offset, error: &expression::Error, circumstances: String) -> Mistake {
    let mistake = Mistake::new(offset, format!("{error}{circumstances}"));
    match &error.hint {
        Some(hint) => mistake.hint(hint),
        None => mistake,
    }
}
