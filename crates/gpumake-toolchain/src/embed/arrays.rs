//! The embedded arrays: their names, and the assembly that defines them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gpumake_engine::Digest;

use super::EmbedError;
use crate::c_syntax::string_literal;
use crate::identifier::{is_identifier, is_word};

/// The alignment of every array. Cubins and fatbins need 8.
pub const ALIGNMENT: usize = 16;

const KEYWORDS: &str = "alignas alignof and asm auto bool break case catch char class compl concept const \
    constexpr continue decltype default delete do double else enum explicit export extern false float for \
    friend goto if inline int long main mutable namespace new noexcept not nullptr operator or private \
    protected public register requires restrict return short signed sizeof static struct switch template \
    this throw true try typedef typeid typename union unsigned using virtual void volatile while xor";

/// The functions of C's library that kernels are often named after.
const LIBRARY_FUNCTIONS: &str = "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh div \
    erf erfc exp exp10 exp2 expm1 fabs floor fma fmax fmin fmod frexp gamma hypot ldexp lgamma log log10 \
    log1p log2 memcpy memmove memset modf pow qsort rand random remainder rint round sin sincos sinh sqrt \
    tan tanh tgamma trunc";

/// One embedded file. It defines `NAME` and `NAME_size`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    name: String,
    file: PathBuf,
}

/// The arrays of one header, whose names are valid and distinct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arrays(Vec<Array>);

impl Array {
    /// The array's name in C.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file that it is named after.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The array's symbol, which is unique to its `owner`. If two static libraries defined the same
    /// symbol, the linker would silently use the first for both.
    pub fn symbol(&self, owner: &str) -> String {
        format!("{}_{:.12}", self.name, Digest::of(owner).to_string())
    }

    /// Assembly for gcc or clang that defines `owner`'s array as the contents of `data`.
    ///
    /// The assembler copies the bytes, so no parser sees them. It reads `data` when it runs.
    pub fn assembly(&self, owner: &str, data: &Path) -> String {
        let name = self.symbol(owner);
        let data = string_literal(data.as_os_str().as_encoded_bytes());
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

    fn new(prefix: &str, file: &Path) -> Result<Self, EmbedError> {
        let name = format!("{prefix}{}", identifier(file));
        let file = file.to_owned();
        let is_among = |names: &str| names.split(' ').any(|known| known == name);
        let problem = if !is_identifier(&name) {
            "does not start with a letter"
        } else if is_among(KEYWORDS) {
            "C or C++ reserves"
        } else if is_among(LIBRARY_FUNCTIONS) {
            "is a function of C's library"
        } else {
            return Ok(Self { name, file });
        };
        Err(EmbedError::BadName {
            name,
            file,
            problem,
        })
    }
}

impl Arrays {
    /// Names an array for each file: `prefix`, then the file's stem.
    pub fn new(prefix: &str, files: &[impl AsRef<Path>]) -> Result<Self, EmbedError> {
        if !prefix.is_empty() && !is_identifier(prefix) {
            return Err(EmbedError::BadPrefix(prefix.to_owned()));
        }
        let arrays = files.iter().map(|file| Array::new(prefix, file.as_ref()));
        let arrays = arrays.collect::<Result<Vec<_>, _>>()?;
        let mut owners = HashMap::new();
        for array in &arrays {
            for name in [array.name.clone(), format!("{}_size", array.name)] {
                if let Some(first) = owners.insert(name.clone(), &array.file) {
                    let (first, second) = (first.clone(), array.file.clone());
                    return Err(EmbedError::Clash {
                        name,
                        first,
                        second,
                    });
                }
            }
        }
        Ok(Self(arrays))
    }

    /// The arrays, in their files' order.
    pub fn iter(&self) -> impl Iterator<Item = &Array> {
        self.0.iter()
    }
}

/// The prefix of a header's arrays, unless the user gives another: its stem and `_`.
pub fn default_prefix(header: &Path) -> String {
    let stem = identifier(header);
    let lead = if is_identifier(&stem) { "" } else { "_" };
    format!("{lead}{stem}_")
}

/// A file's stem, with `_` for each character that a name cannot hold.
pub fn identifier(file: &Path) -> String {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    stem.replace(|c| !is_word(c), "_")
}
