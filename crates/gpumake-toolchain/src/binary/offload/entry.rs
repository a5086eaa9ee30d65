//! Tells from its first bytes what kind of code an entry of one of clang's containers holds.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::binary::amd::{self, Header};
use crate::binary::{Architecture, Damage, Format, Image, cubin_header, device_elf};

/// Enough for an ELF header.
pub(super) const SNIFFED_BYTES: u64 = 64;

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
const SPIRV_MAGIC: &[u8] = b"\x03\x02\x23\x07";

/// The image that begins with `start`, fills `stored`, and is labelled as for `arch`.
pub(super) fn image(
    file: &Arc<Path>,
    stored: Range<u64>,
    arch: Architecture,
    start: &[u8],
) -> Result<Image, Damage> {
    let of = |format, version| Image::uncompressed(file, stored.clone(), format, arch, version);
    Ok(match arch {
        Architecture::Amd(label) if amd::is_code_object(start) => {
            // The loader goes by the header, which in version 3 is stricter than the label.
            let target = Header::parse(start)?.target().unwrap_or(label);
            Image::of_code_object_header(start, target, file, stored)?
        }
        Architecture::Amd(_) if start.starts_with(SPIRV_MAGIC) => of(Format::Spirv, (0, 0)),
        Architecture::Nvidia(_) if cubin_header::is_cubin(start) => Image {
            relocatable: device_elf::is_relocatable(start),
            ..of(Format::Cubin, (1, start[8].into()))
        },
        _ if start.starts_with(BITCODE_MAGIC) => Image {
            relocatable: true,
            ..of(Format::Bitcode, (0, 0))
        },
        _ => of(Format::Other, (0, 0)),
    })
}
