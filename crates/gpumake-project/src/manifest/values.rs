//! Values that a manifest may write in more than one form.
//!
//! Serde's untagged enums would lose locations and say only that no form matched, so each type has
//! a visitor that names the forms it takes.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use gpumake_toolchain::arch::ArchList;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Located, Mistake};

/// Implements `Deserialize` for a type, from a description of its forms and the method of serde's
/// `Visitor` that reads each.
macro_rules! forms {
    ($name:ident $(<$generic:ident>)?, $expected:literal, $($visit:item)*) => {
        impl<'de $(, $generic: Deserialize<'de>)?> Deserialize<'de> for $name$(<$generic>)? {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Forms::<Self>(PhantomData))
            }
        }

        impl<'de $(, $generic: Deserialize<'de>)?> Visitor<'de> for Forms<$name$(<$generic>)?> {
            type Value = $name$(<$generic>)?;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str($expected)
            }

            $($visit)*
        }
    };
}

/// The visitor that reads a `T`.
struct Forms<T>(PhantomData<T>);

/// A string, a whole number, or true or false.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Scalar {
    /// A string.
    Text(String),
    /// A whole number.
    Integer(i64),
    /// True or false.
    Boolean(bool),
}

impl fmt::Display for Scalar {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(formatter),
            Self::Integer(number) => number.fmt(formatter),
            Self::Boolean(truth) => truth.fmt(formatter),
        }
    }
}

forms! {
    Scalar, "a string, a whole number, true or false",

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Scalar, E> {
        Ok(Scalar::Text(text.to_owned()))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Scalar, E> {
        Ok(Scalar::Integer(number))
    }

    fn visit_bool<E: de::Error>(self, truth: bool) -> Result<Scalar, E> {
        Ok(Scalar::Boolean(truth))
    }
}

/// A string, or a table that says more.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub(crate) enum TextOrTable<T> {
    /// The short form.
    Text(String),
    /// The long form.
    Table(Box<T>),
}

forms! {
    TextOrTable<T>, "a string or a table",

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(TextOrTable::Text(text.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        Box::deserialize(MapAccessDeserializer::new(map)).map(TextOrTable::Table)
    }
}

/// A string, or a list.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub(crate) enum TextOrList<T> {
    /// One string.
    Text(String),
    /// Any number of values.
    List(Vec<Located<T>>),
}

impl Located<TextOrList<String>> {
    /// The strings, however they were written.
    pub(crate) fn members(&self) -> Vec<Located<String>> {
        match &self.value {
            TextOrList::Text(text) => vec![self.with(text.clone())],
            TextOrList::List(list) => list.clone(),
        }
    }
}

forms! {
    TextOrList<T>, "a string or a list",

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(TextOrList::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(TextOrList::List)
    }
}

/// An architecture list as text, whether it was written `"80,90"`, `90`, `8.6` or `[80, 90]`.
#[derive(Clone, Debug, PartialEq, Eq, JsonSchema)]
#[schemars(inline, extend("type" = ["string", "number", "array"]))]
pub(crate) struct ArchText(pub String);

impl Located<u32> {
    /// The time-out of this many seconds.
    pub(crate) fn timeout(&self) -> Result<Duration, Mistake> {
        match self.value {
            0 => Err(self.mistake("a time-out is at least 1 second")),
            seconds => Ok(Duration::from_secs(seconds.into())),
        }
    }
}

impl Located<ArchText> {
    pub(crate) fn parse(&self) -> Result<ArchList, Mistake> {
        let list = self.0.parse::<ArchList>();
        list.map_err(|error| self.mistake(error.to_string()))
    }
}

forms! {
    ArchText, "architectures, such as \"80,90\"",

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(ArchText(text.to_owned()))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self::Value, E> {
        Ok(ArchText(number.to_string()))
    }

    /// `Debug` keeps the `.0` of `8.0`.
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self::Value, E> {
        Ok(ArchText(format!("{number:?}")))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(ArchText(entry)) = list.next_element()? {
            entries.push(entry);
        }
        Ok(ArchText(entries.join(",")))
    }
}

/// A number, a formula, or a pair of them.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub(crate) enum Number {
    /// A whole number.
    Integer(i64),
    /// A number with a fraction.
    Real(f64),
    /// A formula over the problem's size.
    Formula(String),
    /// A complex number, or a range.
    List(#[schemars(with = "Vec<serde_json::Value>")] Vec<Number>),
}

forms! {
    Number, "a number, a formula or a pair",

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Number, E> {
        Ok(Number::Integer(number))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Number, E> {
        Ok(Number::Real(number))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Number, E> {
        Ok(Number::Formula(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Number, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Number::List)
    }
}
