//! Finds the host compiler's IR in an object.
//!
//! IR is written before the assembler runs, so it has the [placeholder](super::assemble) where nvcc's
//! has the fatbin. No option tells: under `-fopenmp`, gcc keeps IR only for a `target` region.

use std::io;
use std::path::Path;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ReadCache};

/// Starts of the names of sections that hold IR.
const IR_SECTIONS: [&str; 4] = [".gnu.lto_", ".gnu.offload_lto_", ".llvmbc", ".llvm.lto"];

/// The name of a section of IR, if the object has one.
pub(super) fn find(object: &Path) -> io::Result<Option<String>> {
    let data = ReadCache::new(fs_err::File::open(object)?);
    let object = ElfFile64::<Endianness, _>::parse(&data).map_err(io::Error::other)?;
    Ok((object.sections())
        .filter_map(|section| section.name().ok())
        .find(|name| IR_SECTIONS.iter().any(|start| name.starts_with(start)))
        .map(str::to_owned))
}
