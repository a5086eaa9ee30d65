//! Messages for the user while a toolchain is found or installed.

/// A message that is not an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// Something slow is starting, such as a download.
    Progress(String),
    /// The build goes on, but perhaps not as the user expects.
    Warning(String),
}

/// Where notices go.
pub type Notify<'a> = &'a dyn Fn(Notice);
