//! Gives the host's names in an object its own module id, where it is built under another's.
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
use object::{Endianness, Object, ObjectSection};

use super::id::{ANONYMOUS, ModuleId};
use crate::formats::text;

/// Two module ids, which are equally long.
pub(crate) struct Renaming {
    pub(super) taken: ModuleId,
    pub(super) own: ModuleId,
}

impl Renaming {
    /// The option that renames the anonymous namespace of the host code in this file, if it has
    /// one. The compiler must see the right name: its optimiser copies and hashes types' names.
    pub(crate) fn namespace_option(&self, code: &Path) -> io::Result<Option<String>> {
        let [taken, own] = [&self.taken, &self.own].map(|id| format!("{ANONYMOUS}{}", id.as_str()));
        let is_declared = text::contains(code, &format!("namespace {taken}"))?;
        Ok(is_declared.then(|| format!("-D{taken}={own}")))
    }

    /// Renames in place the symbols that are made from device names, such as a kernel's stub.
    pub(crate) fn rename_symbols(&self, object: &Path) -> io::Result<()> {
        let mut bytes = fs_err::read(object)?;
        for table in string_tables(&bytes).map_err(io::Error::other)? {
            let (taken, own) = (self.taken.as_str(), self.own.as_str());
            let renamed = search::replace(&bytes[table.clone()], taken, own);
            bytes[table].copy_from_slice(&renamed);
        }
        fs_err::write(object, bytes)
    }
}

/// Where an object has the names of its symbols and sections.
pub(super) fn string_tables(bytes: &[u8]) -> object::Result<Vec<Range<usize>>> {
    let object = ElfFile64::<Endianness>::parse(bytes)?;
    Ok((object.sections())
        .filter(|section| section.elf_section_header().sh_type(object.endian()) == SHT_STRTAB)
        .filter_map(|section| section.file_range())
        .map(|(start, size)| start as usize..(start + size) as usize)
        .collect())
}
