//! The types of a kernel's scalars and buffer elements.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::manifest::{Mistake, Text};

/// The type of one real number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is the type that it names")]
pub enum Component {
    Uint8,
    Int32,
    Uint32,
    Int64,
    Uint64,
    Half,
    Single,
    Double,
}

/// A real or complex type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Element {
    /// The type of the number, or of each of its two parts.
    pub component: Component,
    /// Whether an imaginary part follows the real one.
    pub complex: bool,
}

/// Each type's name, and for a precision its number.
const ELEMENTS: [(&str, Option<i64>, Component, bool); 10] = [
    ("half", Some(16), Component::Half, false),
    ("single", Some(32), Component::Single, false),
    ("double", Some(64), Component::Double, false),
    ("complex-single", Some(3232), Component::Single, true),
    ("complex-double", Some(6464), Component::Double, true),
    ("uint8", None, Component::Uint8, false),
    ("int32", None, Component::Int32, false),
    ("uint32", None, Component::Uint32, false),
    ("int64", None, Component::Int64, false),
    ("uint64", None, Component::Uint64, false),
];

impl Component {
    /// Its size.
    pub fn bytes(self) -> usize {
        match self {
            Self::Uint8 => 1,
            Self::Half => 2,
            Self::Int32 | Self::Uint32 | Self::Single => 4,
            Self::Int64 | Self::Uint64 | Self::Double => 8,
        }
    }

    /// The relative error that is allowed by default; `None` for an integer.
    pub fn tolerance(self) -> Option<f64> {
        match self {
            Self::Half => Some(1e-2),
            Self::Single => Some(1e-4),
            Self::Double => Some(1e-10),
            _ => None,
        }
    }

    /// Whether it has no fractions.
    pub fn is_integer(self) -> bool {
        self.tolerance().is_none()
    }

    /// Whether `number` is one of its values, apart from rounding. Numbers are held as `f64`, which
    /// limits the 64-bit integers to 53 bits.
    pub(super) fn holds(self, number: f64) -> bool {
        const EXACT: f64 = ((1_u64 << f64::MANTISSA_DIGITS) - 1) as f64;
        let range = match self {
            Self::Uint8 => 0.0..=u8::MAX.into(),
            Self::Int32 => i32::MIN.into()..=i32::MAX.into(),
            Self::Uint32 => 0.0..=u32::MAX.into(),
            Self::Int64 => -EXACT..=EXACT,
            Self::Uint64 => 0.0..=EXACT,
            Self::Half => -65504.0..=65504.0,
            Self::Single => f32::MIN.into()..=f32::MAX.into(),
            Self::Double => f64::MIN..=f64::MAX,
        };
        range.contains(&number) && (!self.is_integer() || number.fract() == 0.0)
    }
}

impl Element {
    /// Reads a type's name, C's `int` or `float`, or a precision's number.
    pub(super) fn parse(text: &Text) -> Result<Self, Mistake> {
        let name = text.to_lowercase().replace('_', "-");
        let name = match name.as_str() {
            "int" => "int32",
            "float" => "single",
            other => other,
        };
        let number = name.parse().ok();
        let mut rows = ELEMENTS.iter();
        match rows.find(|row| row.0 == name || (number.is_some() && row.1 == number)) {
            Some(&(.., component, complex)) => Ok(Self { component, complex }),
            None => {
                let mistake = text.mistake(format!("unknown type `{text}`"));
                Err(mistake.suggest(text, ELEMENTS.map(|row| row.0)))
            }
        }
    }

    /// Its size.
    pub fn bytes(self) -> usize {
        self.component.bytes() * self.parts()
    }

    /// How many components it has.
    pub fn parts(self) -> usize {
        1 + usize::from(self.complex)
    }

    /// The value of the macro `PRECISION`; `None` for an integer.
    pub(super) fn precision_number(self) -> Option<i64> {
        self.row()?.1
    }

    fn row(self) -> Option<(&'static str, Option<i64>, Component, bool)> {
        let mut rows = ELEMENTS.into_iter();
        rows.find(|row| (row.2, row.3) == (self.component, self.complex))
    }
}

impl fmt::Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.row().ok_or(fmt::Error)?.0)
    }
}
