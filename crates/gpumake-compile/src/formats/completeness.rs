//! Tells whether a device tool wrote an output to its end.
//!
//! When the disk fills, cudafe++, cicc, ptxas, nvlink and fatbinary each leave some of their outputs
//! cut short, and still exit with status 0.

use std::io;
use std::path::Path;

use gpumake_engine::search;
use object::elf::{ELFMAG, FileHeader64};
use object::read::elf::FileHeader;
use object::{Endianness, ReadCache, ReadRef};

const FATBIN_MAGIC: [u8; 4] = [0x50, 0xed, 0x55, 0xba];
const FATBIN_HEADER_BYTES: u64 = 16;

/// Parts of the names of text outputs, each with the text that such a file ends with.
const ENDINGS: [(&str, &str); 4] = [
    (".stub.c", "#pragma GCC diagnostic pop\n"),
    (".fatbin.c", "}\n#endif\n"),
    (".gpu", "\n"),
    (".ptx", "\n"),
];

/// On Windows, lines end in two bytes and the stub has no pragmas.
const WINDOWS_ENDINGS: [(&str, &str); 4] = [
    (".stub.c", "\n"),
    (".fatbin.c", "}\r\n#endif\r\n"),
    (".gpu", "\n"),
    (".ptx", "\n"),
];

/// Whether the file at `path` is all there, as far as its format shows.
pub(crate) fn is_whole(path: &Path) -> io::Result<bool> {
    let file = fs_err::File::open(path)?;
    let size = file.metadata()?.len();
    let data = &ReadCache::new(file);
    let bytes = |start: u64, length: u64| data.read_bytes_at(start, length).unwrap_or_default();
    let name = gpumake_toolchain::program::file_name(path);
    let start = bytes(0, size.min(FATBIN_HEADER_BYTES));
    let endings = if cfg!(windows) {
        WINDOWS_ENDINGS
    } else {
        ENDINGS
    };
    Ok(if ELFMAG.starts_with(&start[..start.len().min(4)]) {
        has_its_tables(data).unwrap_or(false)
    } else if FATBIN_MAGIC.starts_with(&start[..start.len().min(4)]) {
        let stated = start.get(8..).and_then(|field| field.try_into().ok());
        stated.is_some_and(|field| u64::from_le_bytes(field) <= size - FATBIN_HEADER_BYTES)
    } else if let Some((_, end)) = endings.iter().find(|(kind, _)| name.ends_with(kind)) {
        bytes(size.saturating_sub(end.len() as u64), end.len() as u64) == end.as_bytes()
    } else if start.starts_with(b"#define NUM_PREL") {
        registers_every_object(bytes(0, size))
    } else {
        true
    })
}

/// The tables of sections and segments come last in a cubin.
fn has_its_tables<'a>(data: impl ReadRef<'a>) -> object::Result<bool> {
    let header = FileHeader64::<Endianness>::parse(data)?;
    header.program_headers(header.endian()?, data)?;
    Ok(!header.section_headers(header.endian()?, data)?.is_empty())
}

/// nvlink's registration file states a number of objects, and then has a line for each.
fn registers_every_object(text: &[u8]) -> bool {
    let count = search::find_all(text, "\nDEFINE_REGISTER_FUNC(").count();
    text.starts_with(format!("#define NUM_PRELINKED_OBJECTS {count}\n").as_bytes())
        && text.ends_with(b"\n")
}
