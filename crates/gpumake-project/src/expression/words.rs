//! Turns a formula's comparisons of words into comparisons of integers.

use std::cmp::Ordering::{Greater, Less};

use super::parse::{Node, NodeKind, Operator};
use super::{Error, Expression, Value};

/// For a name whose values are words: each word, with the integer that stands for it.
type WordsOf<'a, 'w> = &'a dyn Fn(&str) -> Option<Vec<(&'w str, i64)>>;

impl Expression {
    /// Replaces each quoted word with its integer. The integers have no order or arithmetic, so a
    /// name that has words may only be compared, for equality, with one of them or another such name.
    pub(crate) fn encode_words(&mut self, words_of: WordsOf<'_, '_>) -> Result<(), Error> {
        self.root.encode_words(words_of)
    }
}

impl Node {
    fn encode_words(&mut self, words_of: WordsOf<'_, '_>) -> Result<(), Error> {
        let children: &mut [Self] = match &mut self.kind {
            NodeKind::Name(name) => {
                let Some(words) = words_of(name) else {
                    return Ok(());
                };
                let error =
                    Error::new(self.offset, format!("`{name}` is a word, and not a number"));
                let hint = format!(
                    "use `==` or `!=` and quotes, as in `{name} == '{}'`",
                    words[0].0
                );
                return Err(error.with_hint(hint));
            }
            NodeKind::Literal(Value::String(word)) => {
                let message = format!("'{word}' is not compared with a parameter that has words");
                return Err(Error::new(self.offset, message));
            }
            NodeKind::Literal(_) => return Ok(()),
            NodeKind::Not(operand) | NodeKind::Negate(operand) => std::slice::from_mut(operand),
            NodeKind::Binary(operator, operands) => {
                let is_equality = matches!(operator, Operator::Compare(it) if it.contains(&Less) == it.contains(&Greater));
                let [left, right] = &mut **operands;
                if is_equality
                    && (right.encode_as_value_of(left, words_of)?
                        || left.encode_as_value_of(right, words_of)?)
                {
                    return Ok(());
                }
                &mut **operands
            }
            NodeKind::Conditional(parts) => &mut **parts,
        };
        children
            .iter_mut()
            .try_for_each(|child| child.encode_words(words_of))
    }

    /// Whether `other` is a name that has words, and this node can be compared with it.
    fn encode_as_value_of(
        &mut self,
        other: &Self,
        words_of: WordsOf<'_, '_>,
    ) -> Result<bool, Error> {
        let NodeKind::Name(name) = &other.kind else {
            return Ok(false);
        };
        match (&self.kind, words_of(name)) {
            (NodeKind::Name(own), Some(_)) => Ok(words_of(own).is_some()),
            (NodeKind::Literal(Value::String(word)), Some(words)) => {
                let Some(&(_, code)) = words.iter().find(|(known, _)| known == word) else {
                    let message = format!("'{word}' is not among the values of `{name}`");
                    let known = Vec::from_iter(words.iter().map(|(known, _)| *known)).join("', '");
                    return Err(
                        Error::new(self.offset, message).with_hint(format!("they are '{known}'"))
                    );
                };
                self.kind = NodeKind::Literal(Value::Integer(code));
                Ok(true)
            }
            _ => Ok(false),
        }
    }
}
