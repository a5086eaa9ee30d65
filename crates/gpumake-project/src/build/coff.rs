//! Writes and reads objects for Windows, where no tool of the compiler's does the job.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gpumake_toolchain::Platform;
use gpumake_toolchain::embed::ALIGNMENT;
use object::read::coff::{CoffBigFile, CoffFile, CoffHeader};
use object::write::{Mangling, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileKind, Object, ObjectSection, ObjectSymbol,
    SectionFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope, pe,
};

use super::performer::Failure;
use crate::plan::CoffData;

/// An object that defines each array, with a NUL after it, and its size.
pub(super) fn arrays(data: &CoffData, platform: Platform, root: &Path) -> Result<Vec<u8>, Failure> {
    let architecture = match &*data.processor {
        "x86_64" => Architecture::X86_64,
        "aarch64" => Architecture::Aarch64,
        "i686" => Architecture::I386,
        other => return Err(format!("cannot embed files for the processor {other}").into()),
    };
    let mut object =
        object::write::Object::new(BinaryFormat::Coff, architecture, Endianness::Little);
    // The header for gcc and clang gives each symbol exactly, and the one for `cl` a name in C.
    if platform != Platform::Msvc {
        object.set_mangling(Mangling::None);
    }
    let section = object.add_section(Vec::new(), b".rdata".into(), SectionKind::ReadOnlyData);
    for (name, file) in &data.arrays {
        let mut bytes = fs_err::read(root.join(file))?;
        let size = (bytes.len() as u64).to_le_bytes();
        bytes.push(0);
        for (name, contents) in [(name.clone(), &bytes[..]), (format!("{name}_size"), &size)] {
            let symbol = object.add_symbol(Symbol {
                name: name.into_bytes(),
                value: 0,
                size: 0,
                kind: SymbolKind::Data,
                scope: SymbolScope::Linkage,
                weak: false,
                section: SymbolSection::Undefined,
                flags: SymbolFlags::None,
            });
            object.add_symbol_data(symbol, section, contents, ALIGNMENT as u64);
        }
    }
    Ok(object.write()?)
}

/// A definition file that exports what the objects define. As with MinGW's linker, it exports
/// nothing more once a source marks a symbol with `dllexport`.
pub(super) fn export_list(objects: &[PathBuf], root: &Path) -> Result<Vec<u8>, Failure> {
    let (mut text, mut symbols) = (String::from("EXPORTS\n"), BTreeMap::new());
    for path in objects {
        let bytes = fs_err::read(root.join(path))?;
        let marks_its_own = match FileKind::parse(&*bytes) {
            Ok(FileKind::Coff) => add_symbols(&<CoffFile<'_>>::parse(&*bytes)?, &mut symbols)?,
            Ok(FileKind::CoffBig) => add_symbols(&CoffBigFile::parse(&*bytes)?, &mut symbols)?,
            _ => {
                return Err(format!(
                    "cannot list the symbols of {}, which holds no machine code\n\
                     hint: with link-time optimisation, give the library an `export-macro`",
                    path.display()
                )
                .into());
            }
        };
        if marks_its_own {
            return Ok(text.into_bytes());
        }
    }
    for (name, is_data) in symbols {
        text += &format!("\"{name}\"{}\n", if is_data { " DATA" } else { "" });
    }
    Ok(text.into_bytes())
}

/// Adds the object's symbols, each with whether it is data, and says whether it exports any itself.
fn add_symbols<'d, Header: CoffHeader>(
    object: &CoffFile<'d, &'d [u8], Header>,
    symbols: &mut BTreeMap<String, bool>,
) -> object::Result<bool> {
    for symbol in object
        .symbols()
        .filter(|it| it.is_global() && !it.is_weak())
    {
        let Some(index) = symbol.section_index() else {
            continue;
        };
        let SectionFlags::Coff { characteristics } = object.section_by_index(index)?.flags() else {
            continue;
        };
        let name = symbol.name()?;
        if !is_internal(name) {
            let name = match object.architecture() {
                // There the linker puts the underscore of a C name back.
                Architecture::I386 if !name.contains('@') => name.strip_prefix('_').unwrap_or(name),
                _ => name,
            };
            symbols.insert(
                name.to_owned(),
                characteristics & pe::IMAGE_SCN_CNT_CODE == 0,
            );
        }
    }
    let directives = object.section_by_name(".drectve").map(|it| it.data());
    let directives = String::from_utf8_lossy(directives.transpose()?.unwrap_or_default());
    Ok(directives.to_ascii_lowercase().contains("/export:"))
}

/// Whether the compiler made the symbol for its own use, or a linker refuses to export it: literals,
/// type information, tables for exceptions, deleting destructors and the entry point.
fn is_internal(name: &str) -> bool {
    const STARTS: [&str; 14] = [
        ".", "$", "??_C", "??_R", "??_G", "??_E", "__real@", "__xmm@", "__ymm@", "__zmm@", "_CT?",
        "_CTA", "_TI", "DllMain",
    ];
    STARTS.iter().any(|start| name.starts_with(start))
}
