//! The types of a kernel's scalars and buffer elements.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::manifest::{Mistake, Text};

/// The type of one real number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is the type that it names")]
pub enum Component {
    Int8,
    Uint8,
    Int16,
    Uint16,
    Int32,
    Uint32,
    Int64,
    Uint64,
    Fp8E4m3,
    Fp8E5m2,
    Bfloat16,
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

/// Each type's name, and for a precision its number. That of a format for machine learning is its
/// size, then its exponent's bits and its fraction's.
const ELEMENTS: [(&str, Option<i64>, Component, bool); 16] = [
    ("fp8-e4m3", Some(843), Component::Fp8E4m3, false),
    ("fp8-e5m2", Some(852), Component::Fp8E5m2, false),
    ("bfloat16", Some(1687), Component::Bfloat16, false),
    ("half", Some(16), Component::Half, false),
    ("single", Some(32), Component::Single, false),
    ("double", Some(64), Component::Double, false),
    ("complex-single", Some(3232), Component::Single, true),
    ("complex-double", Some(6464), Component::Double, true),
    ("int8", None, Component::Int8, false),
    ("uint8", None, Component::Uint8, false),
    ("int16", None, Component::Int16, false),
    ("uint16", None, Component::Uint16, false),
    ("int32", None, Component::Int32, false),
    ("uint32", None, Component::Uint32, false),
    ("int64", None, Component::Int64, false),
    ("uint64", None, Component::Uint64, false),
];

/// What C, CUDA, PyTorch and Rust call the types, with `-` for `_` and none at the start.
const ALIASES: [(&str, &[&str]); 14] = [
    ("fp8-e4m3", &["e4m3", "nv-fp8-e4m3", "float8-e4m3fn"]),
    ("fp8-e5m2", &["e5m2", "nv-fp8-e5m2", "float8-e5m2"]),
    ("bfloat16", &["bf16", "nv-bfloat16"]),
    ("half", &["f16", "fp16", "float16"]),
    ("single", &["f32", "fp32", "float32", "float"]),
    ("double", &["f64", "fp64", "float64"]),
    ("int8", &["i8", "int8-t"]),
    ("uint8", &["u8", "uint8-t"]),
    ("int16", &["i16", "int16-t", "short"]),
    ("uint16", &["u16", "uint16-t"]),
    ("int32", &["i32", "int32-t", "int"]),
    ("uint32", &["u32", "uint32-t"]),
    ("int64", &["i64", "int64-t"]),
    ("uint64", &["u64", "uint64-t"]),
];

impl Component {
    /// Its size.
    pub fn bytes(self) -> usize {
        match self {
            Self::Int8 | Self::Uint8 | Self::Fp8E4m3 | Self::Fp8E5m2 => 1,
            Self::Int16 | Self::Uint16 | Self::Bfloat16 | Self::Half => 2,
            Self::Int32 | Self::Uint32 | Self::Single => 4,
            Self::Int64 | Self::Uint64 | Self::Double => 8,
        }
    }

    /// The relative error that is allowed by default; `None` for an integer.
    pub fn tolerance(self) -> Option<f64> {
        match self {
            // Two right kernels can round an element to neighbouring values, which are this far apart.
            Self::Fp8E4m3 => Some(0.125),
            Self::Fp8E5m2 => Some(0.25),
            Self::Bfloat16 => Some(2e-2),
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

    /// The bounds of a buffer's random numbers, unless it has a `fill`. Small signed integers get
    /// negative ones too, which show a kernel that widens them without their sign.
    pub(super) fn default_range(self) -> [f64; 2] {
        match self {
            Self::Int8 | Self::Int16 => [-100.0, 100.0],
            _ if self.is_integer() => [0.0, 100.0],
            _ => [-1.0, 1.0],
        }
    }

    /// Whether `number` is one of its values, apart from rounding. Numbers are held as `f64`, which
    /// limits the 64-bit integers to 53 bits.
    pub(super) fn holds(self, number: f64) -> bool {
        const EXACT: f64 = ((1_u64 << f64::MANTISSA_DIGITS) - 1) as f64;
        let range = match self {
            Self::Int8 => i8::MIN.into()..=i8::MAX.into(),
            Self::Uint8 => 0.0..=u8::MAX.into(),
            Self::Int16 => i16::MIN.into()..=i16::MAX.into(),
            Self::Uint16 => 0.0..=u16::MAX.into(),
            Self::Int32 => i32::MIN.into()..=i32::MAX.into(),
            Self::Uint32 => 0.0..=u32::MAX.into(),
            Self::Int64 => -EXACT..=EXACT,
            Self::Uint64 => 0.0..=EXACT,
            Self::Fp8E4m3 => -448.0..=448.0,
            Self::Fp8E5m2 => -57344.0..=57344.0,
            Self::Bfloat16 => -3.39e38..=3.39e38,
            Self::Half => -65504.0..=65504.0,
            Self::Single => f32::MIN.into()..=f32::MAX.into(),
            Self::Double => f64::MIN..=f64::MAX,
        };
        range.contains(&number) && (!self.is_integer() || number.fract() == 0.0)
    }
}

impl Element {
    /// Reads a type's name, one of its aliases, or a precision's number.
    pub(super) fn parse(text: &Text) -> Result<Self, Mistake> {
        let name = text.to_lowercase().replace('_', "-");
        let name = name.strip_prefix("--").unwrap_or(&name);
        let alias = ALIASES.iter().find(|row| row.1.contains(&name));
        let name = alias.map_or(name, |row| row.0);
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
