//! Internal to gpumake.
