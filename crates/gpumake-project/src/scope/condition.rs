//! Evaluates a manifest's `if`.

use std::cell::Cell;

use gpumake_toolchain::Version as Release;

use super::names::{GPU_NAMES, MACHINE_NAMES, Scope};
use crate::expression::{self, Expression, Value, Version};
use crate::manifest::{Mistake, Offset, Scalar, Text};

/// Whether a target's condition holds.
pub(crate) enum Condition {
    Holds,
    /// It fails whatever is installed.
    Fails,
    /// It would hold if these dependencies were found.
    Needs(Vec<String>),
}

impl Scope<'_> {
    /// Whether a condition holds. An absent condition counts as true.
    pub(crate) fn holds<'t>(
        &self,
        condition: impl Into<Option<&'t Text>>,
    ) -> Result<bool, Mistake> {
        match condition.into() {
            Some(text) => self.evaluate(&self.parse(text)?, text, &[]),
            None => Ok(true),
        }
    }

    /// Like [`Self::holds`], but also says whether the condition fails only for lack of a
    /// dependency.
    pub(crate) fn condition(&self, condition: Option<&Text>) -> Result<Condition, Mistake> {
        let Some(text) = condition else {
            return Ok(Condition::Holds);
        };
        let expression = self.parse(text)?;
        if self.evaluate(&expression, text, &[])? {
            return Ok(Condition::Holds);
        }
        let names = expression.names.iter().map(|name| name.text.as_str());
        let missing: Vec<&str> = names
            .filter(|name| self.value(name) == Some(&Scalar::Boolean(false)))
            .filter_map(|name| name.strip_prefix("found."))
            .collect();
        if missing.is_empty() || !self.evaluate(&expression, text, &missing)? {
            return Ok(Condition::Fails);
        }
        Ok(Condition::Needs(
            missing.into_iter().map(str::to_owned).collect(),
        ))
    }

    fn parse(&self, text: &Text) -> Result<Expression, Mistake> {
        let expression = Expression::parse(text).map_err(|error| mistake(text, error))?;
        let of_machine = [MACHINE_NAMES, GPU_NAMES].concat();
        let is_known = |name: &str| {
            name.starts_with("env.") || of_machine.contains(&name) || self.value(name).is_some()
        };
        if let Some(name) = expression.names.iter().find(|name| !is_known(&name.text)) {
            let known = self.value_names().chain(of_machine);
            let mut error = expression::Error::unknown_name(name, known);
            if let Some(dependency) = name.text.strip_prefix("found.") {
                error.hint.get_or_insert_with(|| {
                    format!("declare `{dependency}` under [dependencies], with optional = true")
                });
            }
            return Err(mistake(text, error));
        }
        Ok(expression)
    }

    fn evaluate(
        &self,
        expression: &Expression,
        text: &Text,
        as_if_found: &[&str],
    ) -> Result<bool, Mistake> {
        let failure = Cell::new(None);
        let result = expression.holds(|name| {
            let dependency = name.strip_prefix("found.");
            if dependency.is_some_and(|dependency| as_if_found.contains(&dependency)) {
                return Some(Value::Boolean(true));
            }
            self.operand(name)
                .map_err(|mistake| failure.set(Some(mistake)))
                .ok()
        });
        result.map_err(|error| failure.take().unwrap_or_else(|| mistake(text, error)))
    }

    fn operand(&self, name: &str) -> Result<Value, Mistake> {
        let machine = &self.names.machine;
        let version = |text: &str| {
            Version::parse(text).map_or_else(|| Value::String(text.into()), Value::Version)
        };
        let or_zero =
            |found: Option<_>| version(&found.map_or("0".into(), |it: Release| it.to_string()));
        Ok(match (self.value(name), name) {
            (Some(Scalar::Text(text)), _) => Value::String(text.clone()),
            (Some(Scalar::Integer(number)), _) => Value::Integer(*number),
            (Some(Scalar::Boolean(truth)), _) => Value::Boolean(*truth),
            (None, "compiler") => Value::String(machine.compiler()?.0.to_string()),
            (None, "compiler-version") => version(&machine.compiler()?.1.to_string()),
            (None, "cuda-version") => or_zero(machine.cuda_version()?),
            (None, "hip-version") => or_zero(machine.hip_version()),
            (None, "cuda-compiler") => Value::String(machine.cuda_compiler().name().into()),
            (None, "gpu-platform") => Value::String(machine.cuda_compiler().platform().into()),
            (None, _) => {
                let value = machine.variable(name.strip_prefix("env.").unwrap_or(name));
                Value::String(value.unwrap_or_default().display().to_string())
            }
        })
    }
}

fn mistake(text: &Text, error: expression::Error) -> Mistake {
    let after_quote = Offset(text.offset.0 + 1 + error.offset);
    error.into_mistake(after_quote, &format!(" in the condition `{text}`"))
}
