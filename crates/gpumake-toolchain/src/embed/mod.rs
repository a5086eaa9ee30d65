//! Turns files into C arrays.
//!
//! Each array is aligned for the driver and ends in a NUL that its size leaves out, so one form
//! serves text and binaries alike.

mod format;
mod header;
mod includes;
mod names;

use std::io;
use std::path::{Path, PathBuf};

pub use format::Format;
pub use header::{Sizeof, write_depfile, write_header};
pub use includes::{Inlined, inline_includes};
pub use names::{Array, Arrays, default_prefix, identifier};

use crate::arch::Archs;

/// The alignment of every array. Cubins and fatbins need 8.
const ALIGNMENT: usize = 16;

/// Files that cannot be embedded.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum EmbedError {
    #[error(
        "{first} and {second} would both define `{name}`\nhint: rename one, or embed them in different headers"
    )]
    Clash {
        name: String,
        first: PathBuf,
        second: PathBuf,
    },
    #[error(
        "{file} would be called `{name}`, which {problem}\nhint: give a prefix, such as `kernels_`"
    )]
    BadName {
        name: String,
        file: PathBuf,
        problem: &'static str,
    },
    #[error("`{0}` cannot start a name in C\nhint: use letters, digits and `_`, as in `kernels_`")]
    BadPrefix(String),
    #[error(
        "the header {0} is also one of the files to embed\nhint: write the header to another path"
    )]
    Overwrite(PathBuf),
    #[error(
        "cannot find the included file `{name}`\n  --> {file}:{line}\nhint: put it beside this file, or add its folder as an include folder"
    )]
    MissingInclude {
        name: String,
        file: PathBuf,
        line: usize,
    },
    #[error("{0} is too large with its includes, which may nest {depth} deep and add {mebibytes} MiB in {count} inclusions\nhint: look for headers that include each other many times", depth = includes::DEPTH_LIMIT, mebibytes = includes::SIZE_LIMIT >> 20, count = includes::COUNT_LIMIT)]
    TooLarge(PathBuf),
    #[error(
        "a cubin holds machine code for one architecture, and the list gives {0}\nhint: name one, such as 90, or embed a fatbin"
    )]
    CubinArchs(Archs),
    #[error("`{0}` is not a format to embed\nhint: write fatbin, ptx, cubin, optix-ir or source")]
    UnknownFormat(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Array {
    /// Assembly for gcc or clang that defines `owner`'s array as the contents of `data`.
    ///
    /// The assembler copies the bytes, so no parser sees them. It reads `data` when it runs.
    pub fn assembly(&self, owner: &str, data: &Path) -> String {
        let (name, data) = (
            self.symbol(owner),
            string_literal(data.as_os_str().as_encoded_bytes()),
        );
        format!(
            "\t.section .rodata.{name},\"a\",%progbits\n\
             \t.balign {ALIGNMENT}\n\
             \t.globl {name}\n\
             \t.type {name},%object\n\
             {name}:\n\
             \t.incbin {data}\n\
             .Lend_{name}:\n\
             \t.byte 0\n\
             \t.size {name},.-{name}\n\
             \t.balign 8\n\
             \t.globl {name}_size\n\
             \t.type {name}_size,%object\n\
             {name}_size:\n\
             \t.quad .Lend_{name}-{name}\n\
             \t.size {name}_size,8\n\
             \t.section .note.GNU-stack,\"\",%progbits\n"
        )
    }
}

/// `text` as a string for C or the assembler.
fn string_literal(text: &[u8]) -> String {
    let escaped = text.iter().map(|&byte| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
