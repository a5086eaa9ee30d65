//! Gives the host's names in an object its own module id, where it was built under another's.
//!
//! cudafe++ turns an anonymous namespace into one that is named by the id, so under one id the
//! private functions and types of two files would be the same ones. The names by which the host
//! registers device code stay, since they must match the reused code and never leave their module.

use std::io;
use std::ops::Range;
use std::path::Path;

use gpumake_engine::search;
use object::elf::SHT_STRTAB;
use object::read::elf::{ElfFile64, SectionHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol};

use super::module_id::ModuleId;

/// The start of the symbol of a type's name, by which types are compared at run time.
const TYPE_NAME: &str = "_ZTS";

/// Renames in place; the two ids are equally long.
pub(super) fn rename(object: &Path, taken: &ModuleId, own: &ModuleId) -> io::Result<()> {
    let mut bytes = fs_err::read(object)?;
    for place in places_of_names(&bytes).map_err(io::Error::other)? {
        let renamed = search::replace(&bytes[place.clone()], taken.as_str(), own.as_str());
        bytes[place].copy_from_slice(&renamed);
    }
    fs_err::write(object, bytes)
}

/// Where an object has the names of its symbols, sections and types.
fn places_of_names(bytes: &[u8]) -> object::Result<Vec<Range<usize>>> {
    let object = ElfFile64::<Endianness>::parse(bytes)?;
    let tables = (object.sections())
        .filter(|section| section.elf_section_header().sh_type(object.endian()) == SHT_STRTAB)
        .filter_map(|section| section.file_range());
    let types = (object.symbols())
        .filter(|symbol| symbol.name().is_ok_and(|name| name.starts_with(TYPE_NAME)))
        .filter_map(|symbol| {
            let section = object.section_by_index(symbol.section_index()?).ok()?;
            Some((section.file_range()?.0 + symbol.address(), symbol.size()))
        });
    let places = tables.chain(types);
    Ok(places
        .map(|(start, size)| start as usize..(start + size) as usize)
        .collect())
}
