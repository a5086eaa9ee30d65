//! Writes an integer formula as C, for generated code that must agree with it.

use super::Value;
use super::parse::{FUNCTIONS, Form, INFIX, Node, Operator};

impl Node {
    pub(super) fn to_c(&self, spell: &dyn Fn(&str) -> String) -> Option<String> {
        Some(match &self.form {
            Form::Literal(Value::Integer(number)) => format!("{number}LL"),
            Form::Literal(Value::Boolean(truth)) => u8::from(*truth).to_string(),
            Form::Literal(_) => return None,
            Form::Name(name) => spell(name),
            Form::Not(operand) => format!("(!{})", operand.to_c(spell)?),
            Form::Negate(operand) => format!("(-{})", operand.to_c(spell)?),
            Form::Binary(operator, operands) => {
                let [left, right] = &**operands;
                binary(*operator, &left.to_c(spell)?, &right.to_c(spell)?)?
            }
            Form::Choice(parts) => {
                let [condition, chosen, otherwise] = parts.each_ref().map(|part| part.to_c(spell));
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
