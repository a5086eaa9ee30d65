//! Computes the value of an expression's tree.

use std::cmp::Ordering;

use super::error::OVERFLOW;
use super::parse::{Arithmetic, Node, NodeKind, Operator};
use super::{Error, Value};

type Lookup<'a> = &'a dyn Fn(&str) -> Option<Value>;

impl Node {
    pub(super) fn evaluate(&self, lookup: Lookup<'_>) -> Result<Value, Error> {
        let here = |message: String| Error::new(self.offset, message);
        match &self.kind {
            NodeKind::Literal(value) => Ok(value.clone()),
            NodeKind::Name(name) => {
                lookup(name).ok_or_else(|| here(format!("unknown name `{name}`")))
            }
            NodeKind::Not(operand) => Ok(Value::Boolean(!operand.truth(lookup)?)),
            NodeKind::Negate(operand) => {
                let negated = calculate(Arithmetic::Subtract, 0, operand.integer(lookup)?);
                negated.map(Value::Integer).map_err(here)
            }
            NodeKind::Binary(operator, operands) => self.binary(*operator, operands, lookup),
            NodeKind::Conditional(parts) => {
                let [condition, chosen, otherwise] = &**parts;
                let holds = condition.truth(lookup)?;
                if holds { chosen } else { otherwise }.evaluate(lookup)
            }
        }
    }

    fn binary(
        &self,
        operator: Operator,
        operands: &[Node; 2],
        lookup: Lookup<'_>,
    ) -> Result<Value, Error> {
        let [left, right] = operands;
        let value = match operator {
            Operator::Or => Ok(Value::Boolean(left.truth(lookup)? || right.truth(lookup)?)),
            Operator::And => Ok(Value::Boolean(left.truth(lookup)? && right.truth(lookup)?)),
            Operator::Calculate(arithmetic) => {
                calculate(arithmetic, left.integer(lookup)?, right.integer(lookup)?)
                    .map(Value::Integer)
            }
            Operator::Compare(accepted) => {
                let (left, right) = (left.evaluate(lookup)?, right.evaluate(lookup)?);
                compare(accepted, &left, &right, written_components(operands)).map(Value::Boolean)
            }
        };
        value.map_err(|message| Error::new(self.offset, message))
    }

    pub(super) fn truth(&self, lookup: Lookup<'_>) -> Result<bool, Error> {
        match self.evaluate(lookup)? {
            Value::Boolean(truth) => Ok(truth),
            Value::Integer(number) => Ok(number != 0),
            Value::String(text) => Ok(!text.is_empty()),
            other => Err(self.mismatch("true or false", &other)),
        }
    }

    pub(super) fn integer(&self, lookup: Lookup<'_>) -> Result<i64, Error> {
        match self.evaluate(lookup)? {
            Value::Integer(number) => Ok(number),
            Value::Boolean(truth) => Ok(truth.into()),
            other => Err(self.mismatch("an integer", &other)),
        }
    }

    fn mismatch(&self, wanted: &str, found: &Value) -> Error {
        let found = found.describe();
        Error::new(self.offset, format!("expected {wanted}, found {found}"))
    }
}

fn calculate(arithmetic: Arithmetic, left: i64, right: i64) -> Result<i64, String> {
    use Arithmetic::{
        Add, Divide, DivideUp, Maximum, Minimum, Multiply, Remainder, RoundUp, Subtract,
    };
    let divide_up = || {
        let short = left.checked_rem(right)? != 0 && (left < 0) == (right < 0);
        Some(left / right + i64::from(short))
    };
    let result = match arithmetic {
        Divide | Remainder | DivideUp | RoundUp if right == 0 => {
            return Err("division by zero".to_owned());
        }
        Add => left.checked_add(right),
        Subtract => left.checked_sub(right),
        Multiply => left.checked_mul(right),
        Divide => left.checked_div(right),
        Remainder => left.checked_rem(right),
        Minimum => Some(left.min(right)),
        Maximum => Some(left.max(right)),
        DivideUp => divide_up(),
        RoundUp => divide_up().and_then(|count| count.checked_mul(right)),
    };
    result.ok_or_else(|| OVERFLOW.to_owned())
}

/// The most components of any version literal in a comparison.
fn written_components(operands: &[Node; 2]) -> Option<usize> {
    let components = |node: &Node| match &node.kind {
        NodeKind::Literal(value) => Some(value.to_version()?.components()),
        _ => None,
    };
    operands.iter().filter_map(components).max()
}

fn compare(
    accepted: &[Ordering],
    left: &Value,
    right: &Value,
    components: Option<usize>,
) -> Result<bool, String> {
    let as_versions = || {
        let (left, right) = (left.to_version()?, right.to_version()?);
        Some(left.compare(
            &right,
            components.unwrap_or(left.components().max(right.components())),
        ))
    };
    let equality = accepted.contains(&Ordering::Less) == accepted.contains(&Ordering::Greater);
    let ordering = match (left, right) {
        (Value::Integer(left), Value::Integer(right)) => Some(left.cmp(right)),
        (Value::Boolean(left), Value::Boolean(right)) if equality => Some(left.cmp(right)),
        (Value::String(left), Value::String(right)) if equality => Some(left.cmp(right)),
        // A variable's value is a string, and an unset one equals no number.
        (Value::String(text), Value::Integer(number))
        | (Value::Integer(number), Value::String(text))
            if equality =>
        {
            Some(text.trim().cmp(&number.to_string()))
        }
        _ => as_versions(),
    };
    let ordering = ordering.ok_or_else(|| {
        let (left, right) = (left.describe(), right.describe());
        format!("cannot compare {left} with {right}")
    })?;
    Ok(accepted.contains(&ordering))
}
