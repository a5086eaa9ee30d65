//! The values of enumerators in the [device code as C](super::device_c).
//!
//! The front end writes most of them as numbers. But it writes some by name, even where the enum's type has
//! become a plain integer, so that nothing else in the code leads to their values.

use std::collections::HashMap;
use std::rc::Rc;

/// The last value that the enum spells out, and how many enumerators later this one comes.
type Value = (Rc<[u8]>, usize);

/// Those of all the enums so far. C declares each before its uses.
#[derive(Default)]
pub(super) struct Enumerators {
    values: HashMap<Vec<u8>, Value>,
    previous: Value,
    name: Option<Vec<u8>>,
    spelled: Vec<u8>,
}

impl Enumerators {
    /// Takes a token of an enum's body, from after its `{` up to and with its `}`.
    pub(super) fn take(&mut self, token: &[u8]) {
        match token {
            b"," => self.finish_enumerator(),
            b"}" => {
                self.finish_enumerator();
                self.previous = Value::default();
            }
            _ if token.trim_ascii().is_empty() => {}
            _ if self.name.is_none() => self.name = Some(token.to_vec()),
            _ => {
                let value = self.value_of(token);
                self.spelled.extend(token.iter().chain(&value));
            }
        }
    }

    /// A text that changes whenever the value of `word` does. It is empty for other words.
    pub(super) fn value_of(&self, word: &[u8]) -> Vec<u8> {
        let text =
            |(spelled, later): &Value| [b"<", &**spelled, format!("+{later}>").as_bytes()].concat();
        self.values.get(word).map(text).unwrap_or_default()
    }

    fn finish_enumerator(&mut self) {
        match std::mem::take(&mut self.spelled) {
            spelled if spelled.is_empty() => self.previous.1 += 1,
            spelled => self.previous = (spelled.into(), 0),
        }
        let value = self.previous.clone();
        self.values.extend(self.name.take().zip(Some(value)));
    }
}
