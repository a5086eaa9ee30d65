//! How long the search of one problem may go on.

use std::str::FromStr;
use std::time::{Duration, Instant};

/// A number of evaluations, as `200`, or a time, as `60s`, `1.5m` or `2h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    /// A number of configurations, including those of earlier runs.
    Evaluations(usize),
    /// A time, after which no further configuration is started.
    Time(Duration),
}

/// The budget of a search that is under way.
#[derive(Clone, Copy)]
pub(crate) struct RunningBudget {
    /// `None` lets the search cover its whole space.
    pub(crate) budget: Option<Budget>,
    /// The number of evaluations that are made even if they exceed the budget.
    required: usize,
    began: Instant,
}

impl RunningBudget {
    pub(crate) fn start(budget: Option<Budget>, required: usize) -> Self {
        let began = Instant::now();
        Self {
            budget,
            required,
            began,
        }
    }

    /// The number of evaluations allowed, unless the budget is a time.
    pub(crate) fn evaluations(self) -> Option<usize> {
        match self.budget? {
            Budget::Evaluations(count) => Some(count.max(self.required)),
            Budget::Time(_) => None,
        }
    }

    /// Whether another evaluation may begin after `begun`.
    pub(crate) fn allows_more(self, begun: usize) -> bool {
        begun < self.required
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
            let time = Duration::try_from_secs_f64(seconds).ok()?;
            (!time.is_zero()).then_some(Self::Time(time))
        };
        let count = |count| (count > 0).then_some(Self::Evaluations(count));
        let budget = match unit {
            "" => number.parse().ok().and_then(count),
            "s" | "sec" => time(1.0),
            "m" | "min" => time(60.0),
            "h" => time(3600.0),
            _ => None,
        };
        budget.ok_or("expected a count such as 200 or a time such as 60s, 5m or 1h, above zero")
    }
}
