//! Reads the `parameters` of a `[[tune]]` table.

use std::collections::HashSet;

use gpumake_toolchain::Language;
use indexmap::IndexSet;

use super::{Parameter, Value, word};
use crate::manifest::tune::TuneTable;
use crate::manifest::{Located, Mistake, Scalar, Text};
use crate::scope::Scope;

const PARAMETER_LIMIT: usize = 64;
const VALUE_LIMIT: usize = 1024;

pub(super) fn read(
    table: &TuneTable,
    scope: &Scope<'_>,
    language: Language,
) -> Result<Vec<Parameter>, Mistake> {
    if !(1..=PARAMETER_LIMIT).contains(&table.parameters.len()) {
        let message = format!("a kernel takes 1 to {PARAMETER_LIMIT} parameters");
        return Err(table.name.mistake(message));
    }
    let mut reader = Reader {
        language,
        vocabulary: IndexSet::new(),
        macros: table.parameters.keys().map(Text::to_string).collect(),
    };
    let parameters = table.parameters.iter();
    parameters
        .map(|(name, written)| reader.parameter(name, values(written, scope)?))
        .collect()
}

/// The value that a string or a number stands for. A variable gives a number as a string.
pub(super) fn value(text: &str) -> Value {
    text.parse()
        .map_or_else(|_| Value::Word(text.to_owned()), Value::Integer)
}

fn values(
    written: &[Located<Scalar>],
    scope: &Scope<'_>,
) -> Result<IndexSet<Located<Value>>, Mistake> {
    let mut values = IndexSet::new();
    for member in written {
        let texts = scope.expand(&member.with(member.to_string()))?;
        values.extend(texts.iter().map(|text| member.with(value(text))));
    }
    Ok(values)
}

struct Reader {
    language: Language,
    /// The words so far. A word's code is its index.
    vocabulary: IndexSet<String>,
    /// The names of the parameters, and of the words' flags so far.
    macros: HashSet<String>,
}

impl Reader {
    fn parameter(
        &mut self,
        name: &Text,
        values: IndexSet<Located<Value>>,
    ) -> Result<Parameter, Mistake> {
        if values.is_empty() {
            return Err(name.mistake(format!("the search space is empty: `{name}` has no values")));
        }
        if values.len() > VALUE_LIMIT {
            return Err(name.mistake(format!("`{name}` has more than {VALUE_LIMIT} values")));
        }
        let (mut numbers, mut words) = (Vec::new(), Vec::new());
        for value in values {
            match &value.value {
                Value::Integer(number) => numbers.push(*number),
                Value::Word(word) => {
                    numbers.push(self.code(name, &value.with(word.clone()))?);
                    words.push(word.clone());
                }
            }
            if !words.is_empty() && words.len() != numbers.len() {
                return Err(value
                    .mistake(format!("`{name}` has both numbers and words"))
                    .hint("use two parameters"));
            }
        }
        Ok(Parameter {
            name: name.to_string(),
            values: numbers,
            words,
        })
    }

    fn code(&mut self, parameter: &str, word: &Text) -> Result<i64, Mistake> {
        word::check(word, self.language)?;
        // The preprocessor and formulas take these for numbers.
        if word.parse::<bool>().is_ok() {
            return Err(word
                .mistake(format!("`{word}` cannot be a parameter's value"))
                .hint("write 0 and 1"));
        }
        let flag = word::flag(parameter, word);
        if !self.macros.insert(flag.clone()) {
            let message =
                format!("the macro `{flag}`, which stands for `{word}`, already has a meaning");
            return Err(word.mistake(message));
        }
        Ok(self.vocabulary.insert_full(word.to_string()).0 as i64)
    }
}
