//! Generates the data of kernel arguments, and compares outputs within a tolerance.

use float8::{F8E4M3, F8E5M2};
use gpumake_project::tuning::{Component, Element, Tolerance};
use half::{bf16, f16};

/// Bytes that are compared at once before any is decoded. A multiple of every element's size.
const BLOCK: usize = 4096;

/// How many elements are sampled to estimate a buffer's typical magnitude.
const SAMPLE: usize = 4099;

pub(super) fn encode(component: Component, number: f64, bytes: &mut Vec<u8>) {
    match component {
        Component::Int8 => bytes.push((number as i8).cast_unsigned()),
        Component::Uint8 => bytes.push(number as u8),
        Component::Int16 => bytes.extend_from_slice(&(number as i16).to_ne_bytes()),
        Component::Uint16 => bytes.extend_from_slice(&(number as u16).to_ne_bytes()),
        Component::Int32 => bytes.extend_from_slice(&(number as i32).to_ne_bytes()),
        Component::Uint32 => bytes.extend_from_slice(&(number as u32).to_ne_bytes()),
        Component::Int64 => bytes.extend_from_slice(&(number as i64).to_ne_bytes()),
        Component::Uint64 => bytes.extend_from_slice(&(number as u64).to_ne_bytes()),
        Component::Fp8E4m3 => bytes.push(F8E4M3::from_f64(number).to_bits()),
        Component::Fp8E5m2 => bytes.push(F8E5M2::from_f64(number).to_bits()),
        Component::Bfloat16 => bytes.extend_from_slice(&bf16::from_f64(number).to_ne_bytes()),
        Component::Half => bytes.extend_from_slice(&f16::from_f64(number).to_ne_bytes()),
        Component::Single => bytes.extend_from_slice(&(number as f32).to_ne_bytes()),
        Component::Double => bytes.extend_from_slice(&number.to_ne_bytes()),
    }
}

#[inline]
fn decode(component: Component, bytes: &[u8]) -> f64 {
    match component {
        Component::Int8 => bytes[0].cast_signed().into(),
        Component::Uint8 => bytes[0].into(),
        Component::Int16 => i16::from_ne_bytes(array(bytes)).into(),
        Component::Uint16 => u16::from_ne_bytes(array(bytes)).into(),
        Component::Int32 => i32::from_ne_bytes(array(bytes)).into(),
        Component::Uint32 => u32::from_ne_bytes(array(bytes)).into(),
        Component::Int64 => i64::from_ne_bytes(array(bytes)) as f64,
        Component::Uint64 => u64::from_ne_bytes(array(bytes)) as f64,
        Component::Fp8E4m3 => F8E4M3::from_bits(bytes[0]).to_f64(),
        Component::Fp8E5m2 => F8E5M2::from_bits(bytes[0]).to_f64(),
        Component::Bfloat16 => bf16::from_ne_bytes(array(bytes)).into(),
        Component::Half => f16::from_ne_bytes(array(bytes)).into(),
        Component::Single => f32::from_ne_bytes(array(bytes)).into(),
        Component::Double => f64::from_ne_bytes(array(bytes)),
    }
}

/// The first number in `bytes`, with the digits that tell it from the next of its type.
fn as_text(component: Component, bytes: &[u8]) -> String {
    let number = decode(component, bytes);
    match component {
        Component::Int64 => i64::from_ne_bytes(array(bytes)).to_string(),
        Component::Uint64 => u64::from_ne_bytes(array(bytes)).to_string(),
        Component::Bfloat16 | Component::Half | Component::Single => format!("{:e}", number as f32),
        Component::Double => format!("{number:e}"),
        _ => number.to_string(),
    }
}

fn array<const LENGTH: usize>(bytes: &[u8]) -> [u8; LENGTH] {
    *bytes.first_chunk().expect("buffers hold whole elements")
}

/// Appends `length` bytes of numbers that are drawn uniformly from `low` to `high`.
pub(super) fn fill(
    component: Component,
    [low, high]: [f64; 2],
    length: usize,
    random: &mut fastrand::Rng,
    bytes: &mut Vec<u8>,
) {
    for _ in 0..length / component.bytes() {
        let number = if component.is_integer() {
            random.i64(low as i64..=high as i64) as f64
        } else {
            low + (high - low) * random.f64()
        };
        encode(component, number, bytes);
    }
}

/// The reference's contents for an output buffer, with the tolerance.
pub(super) struct Expected {
    element: Element,
    bytes: Vec<u8>,
    relative: f64,
    absolute: f64,
}

impl Expected {
    pub(super) fn new(element: Element, bytes: Vec<u8>, tolerance: Tolerance) -> Self {
        let Tolerance { relative, absolute } = tolerance;
        let absolute =
            absolute.unwrap_or_else(|| relative * typical_magnitude(element.component, &bytes));
        Self {
            element,
            bytes,
            relative,
            absolute,
        }
    }

    /// Whether any number is finite. If none is, nearly any kernel would match.
    pub(super) fn is_meaningful(&self) -> bool {
        let component = self.element.component;
        let mut numbers = self.bytes.chunks_exact(component.bytes());
        numbers.any(|bytes| decode(component, bytes).is_finite())
    }

    /// Describes the first element of `found` that is out of tolerance, as `[INDEX] is …`.
    pub(super) fn first_mismatch(&self, found: &[u8]) -> Option<String> {
        let component = self.element.component;
        let size = component.bytes();
        let blocks = self
            .bytes
            .chunks(BLOCK)
            .zip(found.chunks(BLOCK))
            .enumerate();
        let mut differing = blocks.filter(|(_, (expected, found))| expected != found);
        let offset = differing.find_map(|(block, (expected, found))| {
            let mut pairs = expected.chunks_exact(size).zip(found.chunks_exact(size));
            let index = pairs.position(|(expected, found)| !self.accepts(expected, found))?;
            Some(block * BLOCK + index * size)
        })?;
        let [expected, found] =
            [&self.bytes[..], found].map(|bytes| as_text(component, &bytes[offset..]));
        let index = offset / self.element.bytes();
        Some(format!("[{index}] is {found}, and should be {expected}"))
    }

    #[inline]
    fn accepts(&self, expected: &[u8], found: &[u8]) -> bool {
        let component = self.element.component;
        // Decoding rounds the largest integers, so two that differ could seem equal.
        if component.is_integer() && self.absolute + self.relative == 0.0 {
            return expected == found;
        }
        let (expected, found) = (decode(component, expected), decode(component, found));
        if expected.is_finite() {
            (found - expected).abs() <= self.absolute + self.relative * expected.abs()
        } else {
            found == expected || (found.is_nan() && expected.is_nan())
        }
    }
}

/// The median magnitude. A mean would let a few huge elements hide errors in all the others.
fn typical_magnitude(component: Component, bytes: &[u8]) -> f64 {
    let numbers = bytes.chunks_exact(component.bytes());
    let stride = (numbers.len() / SAMPLE) | 1;
    let sample = numbers
        .step_by(stride)
        .map(|bytes| decode(component, bytes).abs());
    let finite: Vec<f64> = sample.filter(|number| number.is_finite()).collect();
    // Ordinary data reaches below fp8's least normal number, where its steps shrink no further.
    let least = match component {
        Component::Fp8E4m3 => 2_f64.powi(-6),
        Component::Fp8E5m2 => 2_f64.powi(-14),
        _ => 0.0,
    };
    crate::statistics::median(&finite).unwrap_or(0.0).max(least)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mismatch(component: Component, expected: &[f64], found: &[f64]) -> Option<String> {
        let bytes = |numbers: &[f64]| {
            let mut bytes = Vec::new();
            numbers
                .iter()
                .for_each(|number| encode(component, *number, &mut bytes));
            bytes
        };
        let tolerance = Tolerance {
            relative: component.tolerance().unwrap_or(0.0),
            absolute: None,
        };
        let element = Element {
            component,
            complex: false,
        };
        Expected::new(element, bytes(expected), tolerance).first_mismatch(&bytes(found))
    }

    #[test]
    fn one_wrong_element_among_many_is_found() {
        for component in [
            Component::Half,
            Component::Single,
            Component::Double,
            Component::Bfloat16,
        ] {
            let mut found = vec![8.0; 10_000];
            found[9_000] = 9.0;
            let message = mismatch(component, &[8.0; 10_000], &found).unwrap();
            assert_eq!(message, "[9000] is 9e0, and should be 8e0");
        }
    }

    #[test]
    fn integers_must_be_equal_and_keep_their_sign() {
        for component in [Component::Int8, Component::Int16, Component::Int64] {
            let message = mismatch(component, &[5.0, -128.0], &[5.0, -127.0]).unwrap();
            assert_eq!(message, "[1] is -127, and should be -128");
        }
    }

    #[test]
    fn neighbouring_numbers_are_shown_apart() {
        let text = |component, bits: u64| as_text(component, &bits.to_ne_bytes());
        assert_eq!(text(Component::Uint64, !1), "18446744073709551614");
        assert_eq!(text(Component::Int64, !0 >> 1), "9223372036854775807");
        let above_one = 1_f64.to_bits() + 1;
        assert_eq!(text(Component::Double, above_one), "1.0000000000000002e0");
    }

    #[test]
    fn each_fp8_value_passes_for_its_neighbours_but_not_for_a_value_twice_as_large() {
        for (component, largest) in [(Component::Fp8E4m3, 0x7e), (Component::Fp8E5m2, 0x7b)] {
            let values = Vec::from_iter((0..=largest).map(|bits| decode(component, &[bits])));
            for pair in values.windows(2) {
                assert_eq!(mismatch(component, &pair[..1], &pair[1..]), None);
                assert_eq!(mismatch(component, &pair[1..], &pair[..1]), None);
            }
            let message = mismatch(component, &[-1.5], &[-3.0]).unwrap();
            assert_eq!(message, "[0] is -3, and should be -1.5");
        }
    }

    #[test]
    fn rounding_passes_and_what_is_not_a_number_does_not() {
        let single = |expected, found| mismatch(Component::Single, expected, found).is_some();
        assert!(!single(&[1.0, 1.0, 0.0], &[1.00001, 1.0, 0.00001]));
        assert!(single(&[1.0], &[f64::NAN]));
        assert!(single(&[f64::INFINITY], &[1.0]));
        assert!(single(&[1e30, 1.0, 1.0], &[1e30, 1.0, 2.0]));
    }
}
