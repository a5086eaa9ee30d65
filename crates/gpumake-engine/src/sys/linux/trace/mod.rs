//! Finds out which programs a program starts.
//!
//! This is how gpumake understands a compiler wrapper such as `mpicxx` without parsing it: the
//! wrapper runs as usual, and its call of the real compiler is intercepted.

mod tracee;
mod tracer;
mod wrapper_probe;

pub use tracer::run;
pub use wrapper_probe::status_unless_wrapper;

pub use crate::sys::records::Traced;
