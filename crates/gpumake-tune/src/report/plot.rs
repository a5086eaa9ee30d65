//! Draws how a search converged, as SVG: each trial's time, and the best so far.

use html_escape::encode_text as escape;

use crate::{Microseconds, Trial};

const LEFT: f64 = 80.0;
const RIGHT: f64 = 890.0;
const TOP: f64 = 40.0;
const BOTTOM: f64 = 300.0;
/// The row of the trials that have no time.
const FAILED: f64 = 14.0;
const TICKS: u8 = 4;

/// Evaluations run to the right, and the logarithm of the time upwards.
struct Axes {
    count: usize,
    fastest: f64,
    /// The slowest time over the fastest.
    spread: f64,
}

impl Axes {
    fn x(&self, index: usize) -> f64 {
        LEFT + (RIGHT - LEFT) * (index as f64 + 0.5) / self.count as f64
    }

    fn y(&self, time: f64) -> f64 {
        BOTTOM - (BOTTOM - TOP) * (time / self.fastest).max(1.0).log(self.spread)
    }

    fn labels(&self) -> String {
        let label = |x: f64, y: f64, anchor: &str, text: &dyn std::fmt::Display| {
            format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{text}</text>"#)
        };
        let mut svg = label(LEFT - 8.0, FAILED, "end", &"failed");
        for step in (0..=TICKS).map(|tick| f64::from(tick) / f64::from(TICKS)) {
            let time = self.fastest * self.spread.powf(step);
            let y = self.y(time);
            let index = (step * (self.count - 1) as f64).round() as usize;
            svg += &format!(r#"<path class="grid" d="M{LEFT} {y:.1}H{RIGHT}"/>"#);
            svg += &label(LEFT - 8.0, y, "end", &Microseconds(time));
            svg += &label(self.x(index), BOTTOM + 18.0, "middle", &(index + 1));
        }
        svg + &label(
            f64::midpoint(LEFT, RIGHT),
            BOTTOM + 38.0,
            "middle",
            &"evaluation",
        )
    }
}

/// Empty if no trial has a time.
pub(super) fn convergence(trials: &[Trial]) -> String {
    let times = || trials.iter().filter_map(|trial| trial.result.time());
    let (Some(fastest), Some(slowest)) = (times().reduce(f64::min), times().reduce(f64::max))
    else {
        return String::new();
    };
    let fastest = fastest.max(1e-3);
    let axes = Axes {
        count: trials.len(),
        fastest,
        spread: (slowest / fastest).max(1.1),
    };
    let dots: String = trials
        .iter()
        .enumerate()
        .map(|(index, trial)| dot(&axes, index, trial))
        .collect();
    format!(
        r#"<svg viewBox="0 0 900 350" role="img" aria-label="Time by evaluation">{}<path class="best" d="{}"/>{dots}</svg>"#,
        axes.labels(),
        staircase(&axes, trials),
    )
}

fn dot(axes: &Axes, index: usize, trial: &Trial) -> String {
    let (class, y, result) = match trial.result.time() {
        Some(time) => ("timed", axes.y(time), Microseconds(time).to_string()),
        None => ("failed", FAILED, trial.result.status.to_string()),
    };
    let title = format!("{result}: {}", trial.parameters);
    let (x, title) = (axes.x(index), escape(&title));
    format!(
        r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="3.5"><title>{title}</title></circle>"#
    )
}

fn staircase(axes: &Axes, trials: &[Trial]) -> String {
    let (mut path, mut best) = (String::new(), f64::INFINITY);
    for (index, trial) in trials.iter().enumerate() {
        if let Some(time) = trial.result.time().filter(|time| *time < best) {
            let (x, y) = (axes.x(index), axes.y(time));
            path += &if path.is_empty() {
                format!("M{x:.1} {y:.1}")
            } else {
                format!("H{x:.1}V{y:.1}")
            };
            best = time;
        }
    }
    format!("{path}H{RIGHT}")
}
