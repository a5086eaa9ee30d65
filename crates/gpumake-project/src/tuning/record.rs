//! One `[[result]]` of the results file, and its text.

use gpumake_toolchain::identifier::is_identifier;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Size, Values};

/// The resolution of times in the file. Times are divided by each other, so a shorter one is
/// rounded up to this.
const SHORTEST_MICROSECONDS: f64 = 0.001;

/// The best configurations of one kernel, on one device, at one size.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Record {
    /// The name of the `[[tune]]` table.
    pub name: String,
    /// The device's maker.
    pub vendor: String,
    /// Such as `sm_90`; or `gpu` or `cpu`, where the driver tells no more.
    pub architecture: String,
    /// The device's name.
    pub device: String,
    /// The driver's version.
    pub driver: String,
    /// The problem's dimensions.
    pub size: Size,
    /// How many configurations were tried.
    pub evaluations: usize,
    /// The fastest configurations and the default, the winner first.
    pub finalists: Vec<Timing>,
}

/// A configuration that gave the right answer, and its time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timing {
    /// The median time of a launch.
    #[serde(deserialize_with = "time")]
    pub microseconds: f64,
    /// The configuration.
    pub parameters: Values,
}

impl Record {
    /// The fastest finalist. It need not be the first, since users can edit the file.
    pub fn winner(&self) -> Option<&Timing> {
        let finalists = self.finalists.iter();
        finalists.min_by(|left, right| left.microseconds.total_cmp(&right.microseconds))
    }

    pub(super) fn fastest(&self) -> f64 {
        self.winner()
            .map_or(f64::INFINITY, |timing| timing.microseconds)
    }

    pub(super) fn has_words(&self) -> bool {
        self.finalists
            .iter()
            .any(|timing| timing.parameters.words().next().is_some())
    }

    pub(super) fn key(&self) -> ([&str; 4], Vec<(&String, &i64)>) {
        let names = [&self.name, &self.vendor, &self.architecture, &self.device];
        (names.map(String::as_str), sorted(&self.size))
    }

    pub(super) fn to_text(&self) -> String {
        let strings = [
            ("name", &self.name),
            ("vendor", &self.vendor),
            ("architecture", &self.architecture),
            ("device", &self.device),
            ("driver", &self.driver),
        ];
        let strings = strings
            .map(|(key, text)| format!("{key} = {}\n", quoted(text)))
            .concat();
        let line = |timing: &Timing| {
            let (time, table) = (timing.microseconds, inline_table(&timing.parameters));
            format!("    {{ microseconds = {time:.3}, parameters = {table} }},\n")
        };
        let finalists: String = self.finalists.iter().map(line).collect();
        let (size, evaluations) = (inline_table(&self.size), self.evaluations);
        format!(
            "\n[[result]]\n{strings}size = {size}\nevaluations = {evaluations}\nfinalists = [\n{finalists}]\n"
        )
    }
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let microseconds = f64::deserialize(deserializer)?;
    if microseconds.is_finite() && microseconds >= 0.0 {
        Ok(microseconds.max(SHORTEST_MICROSECONDS))
    } else {
        Err(D::Error::custom(
            "a time is a finite number, and not negative",
        ))
    }
}

fn sorted<T: Ord>(values: &Values<T>) -> Vec<(&String, &T)> {
    let mut pairs: Vec<_> = values.0.iter().collect();
    pairs.sort();
    pairs
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn inline_table<T: Ord + Serialize>(values: &Values<T>) -> String {
    let pair = |(name, value): (&String, &T)| {
        let value = toml::Value::try_from(value).expect("TOML has integers and strings");
        if is_identifier(name) {
            format!(" {name} = {value}")
        } else {
            format!(" {} = {value}", quoted(name))
        }
    };
    let pairs: Vec<_> = sorted(values).into_iter().map(pair).collect();
    format!("{{{} }}", pairs.join(","))
}
