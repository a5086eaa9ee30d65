//! Searches bytes for a substring. The C library here has no `memmem`.

pub(crate) use memchr::memmem::find;
