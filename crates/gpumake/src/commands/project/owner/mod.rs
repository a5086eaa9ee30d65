//! The user who builds. This is not among the engine's services, since only the program may change
//! its process's user, and build scripts need not compile what that takes.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
pub(crate) use linux::Owner;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub(crate) use windows::Owner;
