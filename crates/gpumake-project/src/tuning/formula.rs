//! An expression of a `[[tune]]` table, whose errors point at its line.

use crate::expression::{self, Expression, Value};
use crate::manifest::{Located, Mistake, Text};

/// An expression over parameters and the problem's size.
pub(super) type Formula = Located<Expression>;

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
        let fault = |error: expression::Error| error.into_mistake(text.offset, "");
        let expression = Expression::parse_formula(text).map_err(fault)?;
        expression.check_names(known).map_err(fault)?;
        if expression.to_c(str::to_owned).is_none() {
            return Err(text.mistake("a formula takes whole numbers only"));
        }
        Ok(text.with(expression))
    }

    pub(super) fn uses(&self, name: &str) -> bool {
        self.names.iter().any(|used| used.text == name)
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
        let used: Vec<_> = std::iter::zip(bindings.names, bindings.values)
            .filter(|(name, _)| self.uses(name))
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        let text = &self.text;
        if used.is_empty() {
            format!(" in `{text}`")
        } else {
            format!(" in `{text}` with {}", used.join(" "))
        }
    }
}
