//! Reuses a whole result in other folders, or under another name, without starting a program.
//!
//! A result is stored a second time, under a key in which the call's [`folders`] count only by their
//! positions. Another call may take it if all that was observed holds in its own folders, and if
//! none that has moved [shows](shown) in the result. The depfile is written anew.

pub(crate) mod call;
pub(crate) mod folders;
pub(crate) mod reuse;
mod shown;
mod validator;
