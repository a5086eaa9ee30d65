//! Gives a finished object the module id of a source at another path.

use std::ops::Range;
use std::path::Path;

use gpumake_engine::search;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};

use super::id::{ANONYMOUS, HASH_LENGTH, hex_hash};
use super::renaming::string_tables;

/// Renames the symbols of an `object` whose source had the real path `earlier`, for a `source` that is
/// compiled to `output`. `None` if renaming is not enough, or if the result must be `exact` and a
/// compile could give another id.
pub(crate) fn relocate(
    object: &mut [u8],
    earlier: &Path,
    (source, output): (&Path, &Path),
    is_exact: bool,
) -> Option<()> {
    let real = source.canonicalize().ok()?;
    let name = source
        .file_name()?
        .to_str()
        .filter(|name| name.is_ascii())?;
    (real.ends_with(name) && earlier.ends_with(name)).then_some(())?;
    let in_id = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    let after_hash = format!("_{}_{in_id}_", name.len());
    let tables = string_tables(object).ok()?;
    let fatbin = fatbin_of(object).unwrap_or_default();
    let hashes = search::find_all(object, &after_hash).filter_map(|at| at.checked_sub(HASH_LENGTH));
    for at in Vec::from_iter(hashes) {
        let hash = at..at + HASH_LENGTH;
        if fatbin.contains(&at) || !object[hash.clone()].iter().all(u8::is_ascii_hexdigit) {
            continue;
        } else if !tables.iter().any(|table| table.contains(&at)) {
            is_device_name(&object[..at]).then_some(())?;
            continue;
        }
        let [earlier, real, output] =
            [earlier, &real, output].map(|it| it.as_os_str().as_encoded_bytes());
        // An id with a process id has been given a hash of its own, for each output.
        let own = match object[hash.clone()] == *hex_hash(earlier).as_bytes() {
            true => hex_hash(real),
            false if is_exact => return None,
            false => hex_hash(&[&object[hash.clone()], real, output].concat()),
        };
        object[hash].copy_from_slice(own.as_bytes());
    }
    Some(())
}

fn fatbin_of(object: &[u8]) -> Option<Range<usize>> {
    let file = ElfFile64::<Endianness>::parse(object).ok()?;
    let (start, size) = file.section_by_name(".nv_fatbin")?.file_range()?;
    Some(start as usize..(start + size) as usize)
}

/// Whether the string that ends `before` an id's hash may keep that hash: it is a name by which device
/// code is registered, and not that of a private type, which the program compares with others.
fn is_device_name(before: &[u8]) -> bool {
    let string = before.rsplit(|byte| *byte == 0).next().unwrap_or_default();
    string.starts_with(b"_Z") || !string.ends_with(format!("{ANONYMOUS}_").as_bytes())
}
