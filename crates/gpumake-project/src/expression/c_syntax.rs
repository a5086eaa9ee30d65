//! Writes an integer formula as C, for generated code that must agree with it.

use super::Value;
use super::parse::{FUNCTIONS, INFIX, Node, NodeKind, Operator};

impl Node {
    pub(super) fn to_c(&self, name_in_c: &dyn Fn(&str) -> String) -> Option<String> {
        Some(match &self.kind {
            NodeKind::Literal(Value::Integer(number)) => format!("{number}LL"),
            NodeKind::Literal(Value::Boolean(truth)) => u8::from(*truth).to_string(),
            NodeKind::Literal(_) => return None,
            NodeKind::Name(name) => name_in_c(name),
            NodeKind::Not(operand) => format!("(!{})", operand.to_c(name_in_c)?),
            NodeKind::Negate(operand) => format!("(-{})", operand.to_c(name_in_c)?),
            NodeKind::Binary(operator, operands) => {
                let [left, right] = &**operands;
                binary(*operator, &left.to_c(name_in_c)?, &right.to_c(name_in_c)?)?
            }
            NodeKind::Conditional(parts) => {
                let [condition, chosen, otherwise] =
                    parts.each_ref().map(|part| part.to_c(name_in_c));
                format!("({} ? {} : {})", condition?, chosen?, otherwise?)
            }
        })
    }
}

fn binary(operator: Operator, left: &str, right: &str) -> Option<String> {
    if let Some((symbol, ..)) = INFIX.iter().find(|row| row.2 == operator) {
        return Some(format!("({left} {symbol} {right})"));
    }
    let mut functions = FUNCTIONS.iter();
    let (name, _) = functions.find(|row| Operator::Calculate(row.1) == operator)?;
    Some(format!("gpumake_{name}({left}, {right})"))
}
