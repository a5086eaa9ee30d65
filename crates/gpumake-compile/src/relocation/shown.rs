//! Whether a result depends on the path of a folder.
//!
//! Code can compute anything from `__FILE__`, so a path in the preprocessed source counts, even if no
//! output has it. Debug information and messages have paths as text.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::{Observations, State, search};
use gpumake_toolchain::Dialect;
use object::elf::SHF_COMPRESSED;
use object::read::elf::{ElfFile64, SectionHeader};
use object::{Endianness, Object, ObjectSection};

use crate::formats::text::{self, Marker};

/// The functions that take a path only to report a failure. Libraries call them in templates and
/// inline functions, most of which a file never uses, so such a path counts only if an output has it.
const REPORTERS: [&str; 4] = [
    "__assert_fail",
    "pybind11_fail",
    "torchCheckFail",
    "torchInternalAssertFail",
];

/// How far back the start of a statement is looked for.
const LONGEST_STATEMENT: usize = 4096;

/// The optimiser may copy a string in pieces of this size.
const PIECE: usize = 8;

/// Which of the `folders` the preprocessed source in `file` can compute with.
pub(super) fn in_source(
    file: &Path,
    folders: &[impl AsRef<Path>],
    dialect: Dialect,
) -> io::Result<Vec<bool>> {
    let code = fs_err::read(file)?;
    let is_used = |at: usize| {
        let before = &code[at.saturating_sub(LONGEST_STATEMENT)..at];
        let line = before
            .rsplit(|byte| *byte == b'\n')
            .next()
            .unwrap_or_default();
        let statement = before
            .rsplit(|byte| *byte == b';')
            .next()
            .unwrap_or_default();
        !line.starts_with(b"# ") && !REPORTERS.iter().any(|it| search::contains(statement, it))
    };
    // clang names a lambda or an unnamed type by its file.
    let names_types = || search::find_all(&code, "__PRETTY_FUNCTION__").any(is_used);
    let asks = asks_for_its_file(&code) || (dialect == Dialect::Clang && names_types());
    let is_shown = |folder: &Path| {
        let path = folder.as_os_str().as_encoded_bytes();
        // A literal spells any other path with escapes.
        let is_plain = path
            .iter()
            .all(|it| matches!(it, b' '..=b'~') && !b"\"\\".contains(it));
        asks || !is_plain || search::find_all(&code, path).any(is_used)
    };
    Ok(folders.iter().map(|it| is_shown(it.as_ref())).collect())
}

/// Whether code outside system headers asks for a position, as with `std::source_location`.
fn asks_for_its_file(code: &[u8]) -> bool {
    let names = ["__builtin_FILE", "source_location"];
    let mut places = names.iter().flat_map(|name| search::find_all(code, name));
    places.any(|at| {
        let mut lines = code[..at].rsplit(|byte| *byte == b'\n');
        let start = at - lines.next().unwrap_or_default().len();
        let line = code[start..]
            .split(|byte| *byte == b'\n')
            .next()
            .unwrap_or_default();
        let marker = lines.find_map(|line| Marker::read(line).filter(|it| it.name.is_some()));
        text::uses_source_location(line) && marker.is_none_or(|it| !it.is_system())
    })
}

/// The files that were read under two names, each with its real path. gcc lists a system header by that.
pub(super) fn resolved(observed: &Observations) -> Vec<(&Path, PathBuf)> {
    let mut names = HashMap::<_, Vec<_>>::new();
    for seen in observed.iter() {
        if let State::Read(digest, _) = seen.state {
            names.entry(digest).or_default().push(seen.path());
        }
    }
    let mut pairs = Vec::new();
    for same in names.values().filter(|it| it.len() > 1) {
        let real = same
            .iter()
            .filter_map(|it| Some((*it, it.canonicalize().ok()?)));
        // Two copies of a header have the same contents too, but neither is the other's real path.
        pairs.extend(real.filter(|(_, real)| same.contains(&real.as_path())));
    }
    pairs
}

/// Whether `bytes` have the path `old`, or a piece of it that the path `new` lacks.
pub(super) fn in_output(bytes: &[u8], old: &Path, new: &Path) -> bool {
    let [old, new] = [old, new].map(|it| it.as_os_str().as_encoded_bytes());
    let mut pieces = old
        .windows(PIECE)
        .filter(|piece| !search::contains(new, piece));
    search::contains(bytes, old) || pieces.any(|piece| search::contains(bytes, piece))
}

/// Whether an object may have paths that are not text: in compressed debug information, or in IR.
pub(super) fn is_opaque(object: &[u8]) -> bool {
    let Ok(file) = ElfFile64::<Endianness>::parse(object) else {
        return object.starts_with(b"BC\xc0\xde") || object.starts_with(b"\x7fELF");
    };
    file.sections().any(|section| {
        let (name, header) = (
            section.name().unwrap_or_default(),
            section.elf_section_header(),
        );
        header.sh_flags(file.endian()) & u64::from(SHF_COMPRESSED) != 0
            || [".zdebug", ".gnu.lto", ".gnu.offload", ".llvm.", ".llvmbc"]
                .iter()
                .any(|it| name.starts_with(it))
    })
}
