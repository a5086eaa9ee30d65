//! Decodes the `NT_AMDGPU_METADATA` notes, in which the compiler describes each kernel.

use object::LittleEndian as LE;
use object::read::elf::SectionHeader;
use serde::Deserialize;

use crate::arch::TargetId;
use crate::binary::Damage;
use crate::binary::device_elf::Elf;
use crate::binary::fields::Unclaimed;

const NOTE_OWNER: &[u8] = b"AMDGPU";
const NT_AMDGPU_METADATA: u32 = 32;

/// Real metadata nests five deep. The decoder recurses, so a limit protects the stack.
const NESTING_LIMIT: usize = 32;

#[derive(Deserialize)]
pub(super) struct Metadata<'a> {
    #[serde(rename = "amdhsa.kernels", borrow, default)]
    pub(super) kernels: Vec<KernelMetadata<'a>>,
    /// The triple and the target id, from version 4.
    #[serde(rename = "amdhsa.target")]
    target: Option<&'a str>,
}

#[derive(Deserialize)]
pub(super) struct KernelMetadata<'a> {
    /// The symbol of its kernel descriptor.
    #[serde(rename = ".symbol")]
    pub(super) descriptor: &'a str,
    /// With the AGPRs, or on gfx908 the larger of the two counts.
    #[serde(rename = ".vgpr_count")]
    pub(super) vector_registers: u32,
    #[serde(rename = ".sgpr_count")]
    pub(super) sgprs: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    pub(super) scratch_bytes: u64,
    #[serde(rename = ".group_segment_fixed_size")]
    pub(super) lds_bytes: u64,
    #[serde(rename = ".kernarg_segment_size")]
    pub(super) argument_bytes: u64,
    #[serde(rename = ".wavefront_size")]
    pub(super) wavefront_size: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub(super) maximum_threads: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    pub(super) required_threads: Option<[u32; 3]>,
    #[serde(rename = ".agpr_count", default)]
    pub(super) agprs: u32,
    #[serde(rename = ".vgpr_spill_count", default)]
    pub(super) vgpr_spills: u32,
    #[serde(rename = ".sgpr_spill_count", default)]
    pub(super) sgpr_spills: u32,
    #[serde(rename = ".uses_dynamic_stack", default)]
    pub(super) dynamic_stack: bool,
}

/// Every note. A linker does not merge them, so there is one for each object that it was given.
pub(super) fn read<'a>(elf: &Elf<'a>) -> Result<Vec<Metadata<'a>>, Damage> {
    let mut all = Vec::new();
    let mut unclaimed = Unclaimed(elf.bytes.len() as u64);
    for section in elf.sections.iter() {
        let Some(mut notes) = section.notes(LE, elf.bytes)? else {
            continue;
        };
        unclaimed.claim(section.sh_size(LE))?;
        while let Some(note) = notes.next()? {
            if note.name() == NOTE_OWNER && note.n_type(LE) == NT_AMDGPU_METADATA {
                all.push(decode(note.desc())?);
            }
        }
    }
    Ok(all)
}

/// The target that the metadata names, for a processor whose number is not known.
pub(in crate::binary) fn recorded_target(elf: &Elf) -> Result<Option<TargetId>, Damage> {
    let recorded = read(elf)?.into_iter().find_map(|metadata| metadata.target);
    Ok(recorded.and_then(|text| text[text.find("gfx")?..].parse().ok()))
}

fn decode(bytes: &[u8]) -> Result<Metadata<'_>, Damage> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(bytes);
    decoder.set_max_depth(NESTING_LIMIT);
    Metadata::deserialize(&mut decoder)
        .map_err(|error| Damage::new(format!("a code object's metadata is malformed: {error}")))
}
