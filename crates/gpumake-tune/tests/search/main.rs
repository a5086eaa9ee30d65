//! The search strategies, apart from any device.

mod formulas;
mod recorded;
mod simulation;
