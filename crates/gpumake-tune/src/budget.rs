//! How long the search of one problem may go on.

use std::str::FromStr;
use std::time::{Duration, Instant};

/// A number of evaluations, as `200`, or a time, as `60s`, `1.5m` or `2h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    /// So many configurations, counting those of an earlier run.
    Evaluations(usize),
    /// No configuration is begun after this long.
    Time(Duration),
}

/// A budget as one search spends it.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    /// Without one, the search goes to the end of its space.
    pub(crate) budget: Option<Budget>,
    /// How many evaluations are made whatever the budget.
    owed: usize,
    began: Instant,
}

impl Allowance {
    pub(crate) fn start(budget: Option<Budget>, owed: usize) -> Self {
        let began = Instant::now();
        Self {
            budget,
            owed,
            began,
        }
    }

    /// How many evaluations it allows, if it counts them.
    pub(crate) fn evaluations(self) -> Option<usize> {
        match self.budget? {
            Budget::Evaluations(count) => Some(count.max(self.owed)),
            Budget::Time(_) => None,
        }
    }

    /// Whether another evaluation may begin after `begun`.
    pub(crate) fn allows_more(self, begun: usize) -> bool {
        begun < self.owed
            || self.budget.is_none_or(|budget| match budget {
                Budget::Evaluations(count) => begun < count,
                Budget::Time(time) => self.began.elapsed() < time,
            })
    }
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_lowercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let time = |scale: f64| {
            let seconds = number.trim().parse::<f64>().ok()? * scale;
            Duration::try_from_secs_f64(seconds)
                .ok()
                .filter(|time| !time.is_zero())
        };
        let budget = match unit {
            "" => number
                .parse()
                .ok()
                .filter(|count| *count > 0)
                .map(Self::Evaluations),
            "s" | "sec" => time(1.0).map(Self::Time),
            "m" | "min" => time(60.0).map(Self::Time),
            "h" => time(3600.0).map(Self::Time),
            _ => None,
        };
        budget.ok_or("expected a count such as 200 or a time such as 60s, 5m or 1h, above zero")
    }
}
