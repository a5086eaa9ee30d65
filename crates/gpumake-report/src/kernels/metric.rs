//! The metrics that are compared with a baseline, and how much worse each may get.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Row;

/// Code grows with nearly every edit, so only a jump is worth a failure.
const DEFAULT_CODE_MARGIN: Margin = Margin::Percent(10.0);

/// A measure of a kernel's resource use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// Registers for each thread. On AMD's GPUs, VGPRs and AGPRs together.
    Registers,
    /// Scalar registers, on AMD's GPUs.
    Sgprs,
    /// Bytes stored by spills, with those of called functions.
    SpillStoreBytes,
    /// Bytes loaded by spills, with those of called functions.
    SpillLoadBytes,
    /// Spills of vector registers, on AMD's GPUs.
    VgprSpills,
    /// Spills of scalar registers, on AMD's GPUs.
    SgprSpills,
    /// Stack or scratch memory for each thread.
    StackBytes,
    /// Static shared memory or LDS.
    SharedBytes,
    /// Bytes of instructions.
    CodeBytes,
    /// Occupancy in percent: the only metric that is worse when lower.
    #[serde(rename = "occupancy_percent")]
    Occupancy,
}

impl Metric {
    pub(super) const ALL: [Self; 10] = [
        Self::Registers,
        Self::Sgprs,
        Self::SpillStoreBytes,
        Self::SpillLoadBytes,
        Self::VgprSpills,
        Self::SgprSpills,
        Self::StackBytes,
        Self::SharedBytes,
        Self::CodeBytes,
        Self::Occupancy,
    ];

    pub(super) fn of(self, row: &Row) -> Option<f64> {
        Some(match self {
            Self::Registers => row.registers.into(),
            Self::Sgprs => row.amd()?.sgprs.into(),
            Self::SpillStoreBytes => row.nvidia().map(|_| row.all_spill_store_bytes())? as f64,
            Self::SpillLoadBytes => row.nvidia()?.all_spill_load_bytes() as f64,
            Self::VgprSpills => row.amd()?.vgpr_spills.into(),
            Self::SgprSpills => row.amd()?.sgpr_spills.into(),
            Self::StackBytes => row.stack_bytes as f64,
            Self::SharedBytes => row.shared_bytes as f64,
            Self::CodeBytes => row.code_bytes as f64,
            Self::Occupancy => row.occupancy.as_ref()?.percent,
        })
    }

    /// How much worse `after` is; negative if it is better.
    pub(super) fn loss(self, before: f64, after: f64) -> f64 {
        let rise = ((after - before) * 10.0).round() / 10.0;
        if self == Self::Occupancy { -rise } else { rise }
    }

    /// The greatest loss from `before` that passes. The last tolerance that names the metric
    /// counts.
    pub(super) fn allowed_loss(self, before: f64, tolerances: &[Tolerance]) -> f64 {
        let stated = tolerances.iter().rfind(|it| it.figures.contains(&self));
        let default = match self {
            Self::CodeBytes => DEFAULT_CODE_MARGIN,
            _ => Margin::Amount(0.0),
        };
        match stated.map_or(default, |tolerance| tolerance.margin) {
            Margin::Amount(amount) => amount,
            Margin::Percent(percent) => before * percent / 100.0,
        }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Registers => "registers",
            Self::SpillStoreBytes => "spill store bytes",
            Self::SpillLoadBytes => "spill load bytes",
            Self::Sgprs => "SGPRs",
            Self::VgprSpills => "VGPR spills",
            Self::SgprSpills => "SGPR spills",
            Self::StackBytes => "stack bytes",
            Self::SharedBytes => "shared bytes",
            Self::CodeBytes => "code bytes",
            Self::Occupancy => "occupancy %",
        })
    }
}

/// How much worse some metrics may get: `registers=2`, `code=25%`, `stack=any`, or `5%` for all.
#[derive(Clone, Debug, PartialEq)]
pub struct Tolerance {
    figures: &'static [Metric],
    margin: Margin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Margin {
    Amount(f64),
    Percent(f64),
}

impl FromStr for Tolerance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, amount) = text.split_once('=').unwrap_or(("all", text));
        let figures: &[Metric] = match name.trim() {
            "all" => &Metric::ALL,
            "registers" | "vgprs" => &[Metric::Registers],
            "sgprs" => &[Metric::Sgprs],
            "spills" => &[
                Metric::SpillStoreBytes,
                Metric::SpillLoadBytes,
                Metric::VgprSpills,
                Metric::SgprSpills,
            ],
            "stack" | "scratch" => &[Metric::StackBytes],
            "shared" | "lds" => &[Metric::SharedBytes],
            "code" => &[Metric::CodeBytes],
            "occupancy" => &[Metric::Occupancy],
            _ => {
                let known = "registers, sgprs, spills, stack, shared, code and occupancy";
                return Err(format!("`{name}` is not one of {known}"));
            }
        };
        let number = |text: &str| {
            let number = text.trim().parse().ok();
            number
                .filter(|number: &f64| number.is_finite() && *number >= 0.0)
                .ok_or_else(|| {
                    format!(
                        "`{amount}` is not a number such as 2, a percentage such as 10%, or `any`"
                    )
                })
        };
        let margin = match amount.trim().strip_suffix('%') {
            Some(percent) => Margin::Percent(number(percent)?),
            None if amount.trim() == "any" => Margin::Amount(f64::INFINITY),
            None => Margin::Amount(number(amount)?),
        };
        Ok(Self { figures, margin })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_tolerance_for_a_figure_holds() {
        let stated = ["5%", "registers = 2", "spills=any"].map(|text| text.parse().unwrap());
        let allowed = Metric::ALL.map(|figure| figure.allowed_loss(200.0, &stated));
        let any = f64::INFINITY;
        assert_eq!(
            allowed,
            [2.0, 10.0, any, any, any, any, 10.0, 10.0, 10.0, 10.0]
        );
    }

    #[test]
    fn nonsense_is_no_tolerance() {
        for text in ["", "regs=1", "code=", "code=-1", "code=NaN", "code=1%%"] {
            assert!(text.parse::<Tolerance>().is_err(), "{text}");
        }
    }
}
