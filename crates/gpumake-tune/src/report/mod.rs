//! The files that describe a finished search.

mod importance;
mod page;
mod plot;
mod t4;

pub(crate) use page::page;
pub(crate) use t4::t4;
