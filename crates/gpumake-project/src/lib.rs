//! Internal to gpumake.

pub mod expression;
