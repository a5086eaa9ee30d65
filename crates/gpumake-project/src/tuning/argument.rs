//! A tuned kernel's arguments, as numbers from which their data is made.

use serde::{Deserialize, Serialize};

use super::constants::Constants;
use super::{Component, Element};
use crate::manifest::tune::{ArgumentTable, ToleranceTable, TuneTable};
use crate::manifest::{Located, Mistake, Number, Scalar};

/// The most bytes in one buffer.
const BUFFER_LIMIT: u64 = 1 << 36;

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    /// What messages call it.
    pub name: String,
    /// Its type, or that of its elements.
    pub element: Element,
    /// What it holds.
    pub contents: Contents,
}

/// What an [`Argument`] holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Contents {
    /// A value: its real and imaginary part.
    Scalar([f64; 2]),
    /// Device memory.
    Buffer(Buffer),
}

/// Device memory that a kernel is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    /// How many elements it has.
    pub length: usize,
    /// The bounds of its random numbers.
    pub range: [f64; 2],
    /// Set if the kernel writes it.
    pub output: Option<Tolerance>,
}

/// How far an element may be from the expected one: `absolute + relative * |expected|`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    /// A share of the expected element.
    pub relative: f64,
    /// `None` stands for `relative` times the typical expected element.
    pub absolute: Option<f64>,
}

impl Argument {
    /// The device memory that it takes.
    pub fn buffer_bytes(&self) -> u64 {
        match &self.contents {
            Contents::Scalar(_) => 0,
            Contents::Buffer(buffer) => (buffer.length * self.element.bytes()) as u64,
        }
    }
}

impl Constants<'_> {
    pub(super) fn arguments(&self, table: &TuneTable) -> Result<Vec<Argument>, Mistake> {
        let tolerance = table.tolerance.as_ref().map(check_tolerance).transpose()?;
        let resolve = |argument| self.argument(argument, tolerance.unwrap_or_default());
        let written = &table.arguments;
        let mut types = written.iter().map(|argument| &argument.element);
        if let Some(name) = types.find(|name| {
            table.parameters.contains_key(name.as_str()) && Element::parse(name).is_err()
        }) {
            let mistake = name.mistake(format!(
                "the parameter `{name}` cannot be an argument's type, since every candidate gets the same data"
            ));
            return Err(
                mistake.hint("to tune the kernel for each of several types, use `for-each`")
            );
        }
        let arguments = written.iter().map(resolve).collect::<Result<_, _>>()?;
        if !written.iter().any(|argument| argument.output) {
            let mistake = written.mistake("no argument is an output, so no answer can be checked");
            return Err(mistake.hint("add `output = true` to each buffer that the kernel writes"));
        }
        Ok(arguments)
    }

    fn argument(
        &self,
        table: &ArgumentTable,
        tolerance: ToleranceTable,
    ) -> Result<Argument, Mistake> {
        let name = self.scope.one(&table.name)?;
        let element = Element::parse(&self.scope.one(&table.element)?)?;
        let own = table.tolerance.as_ref();
        if let Some(own) = own.filter(|_| !table.output) {
            return Err(own.mistake(format!("`{name}` is not an output, so it has no tolerance")));
        }
        let own = own.map(check_tolerance).transpose()?;
        let contents = match (&table.value, &table.length) {
            (Some(value), None) if !table.output && table.fill.is_none() => {
                Contents::Scalar(self.scalar(value, element)?)
            }
            (None, Some(length)) => Contents::Buffer(Buffer {
                length: self.length(length, element)?,
                range: self.range(table.fill.as_ref(), element.component)?,
                output: table
                    .output
                    .then(|| tolerance_for(element.component, own, tolerance)),
            }),
            _ => {
                let mistake = name.mistake(format!("`{name}` must be either a scalar or a buffer"));
                return Err(mistake.hint(
                    "a scalar has `value`; a buffer has `length`, and may have `fill` and `output`",
                ));
            }
        };
        let name = name.value;
        Ok(Argument {
            name,
            element,
            contents,
        })
    }

    fn length(&self, written: &Located<Scalar>, element: Element) -> Result<usize, Mistake> {
        let length = self.count(written)?;
        let fits = length.saturating_mul(element.bytes() as u64) <= BUFFER_LIMIT;
        let limit = BUFFER_LIMIT >> 30;
        let message = || format!("{length} elements exceed a buffer's limit of {limit} GiB");
        let length = usize::try_from(length).ok().filter(|_| fits);
        length.ok_or_else(|| written.mistake(message()))
    }

    fn scalar(&self, value: &Located<Number>, element: Element) -> Result<[f64; 2], Mistake> {
        match self.numbers(value, element.component)?[..] {
            [real] => Ok([real, 0.0]),
            [real, imaginary] if element.complex => Ok([real, imaginary]),
            // A real precision ignores the imaginary part, so that one value serves every precision
            // of a `for-each`.
            [real, _] if !element.component.is_integer() => Ok([real, 0.0]),
            _ => Err(value.mistake(format!("this is not a value of the type {element}"))),
        }
    }

    fn range(
        &self,
        fill: Option<&Located<Number>>,
        component: Component,
    ) -> Result<[f64; 2], Mistake> {
        let Some(fill) = fill else {
            return Ok(component.default_range());
        };
        match self.numbers(fill, component)?[..] {
            [only] => Ok([only, only]),
            [low, high] if low <= high => Ok([low, high]),
            _ => Err(fill.mistake("`fill` is a number, or [LOW, HIGH] with the lower first")),
        }
    }

    fn numbers(
        &self,
        written: &Located<Number>,
        component: Component,
    ) -> Result<Vec<f64>, Mistake> {
        let evaluate = |number: &Number| {
            let value = match number {
                Number::Integer(number) => *number as f64,
                Number::Real(number) => *number,
                Number::Formula(text) => {
                    self.integer(&written.with(Scalar::Text(text.clone())))? as f64
                }
                Number::List(_) => {
                    return Err(written.mistake("expected a number, but found a list"));
                }
            };
            let element = Element {
                component,
                complex: false,
            };
            let mistake =
                || written.mistake(format!("{value} is not a value of the type {element}"));
            component.holds(value).then_some(value).ok_or_else(mistake)
        };
        match &written.value {
            Number::List(numbers) => numbers.iter().map(evaluate).collect(),
            number => Ok(vec![evaluate(number)?]),
        }
    }
}

fn check_tolerance(table: &Located<ToleranceTable>) -> Result<ToleranceTable, Mistake> {
    let mut bounds = table.relative.iter().chain(&table.absolute);
    if bounds.all(|bound| bound.is_finite() && *bound >= 0.0) {
        Ok(table.value)
    } else {
        Err(table.mistake("a tolerance is a finite number, and not negative"))
    }
}

/// An output's `own` tolerance takes the place of the table's, which integers do not share.
fn tolerance_for(
    component: Component,
    own: Option<ToleranceTable>,
    shared: ToleranceTable,
) -> Tolerance {
    let written = own.or((!component.is_integer()).then_some(shared));
    let ToleranceTable { relative, absolute } = written.unwrap_or_default();
    Tolerance {
        relative: relative.or(component.tolerance()).unwrap_or(0.0),
        absolute,
    }
}
