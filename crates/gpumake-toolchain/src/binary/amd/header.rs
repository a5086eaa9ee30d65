//! Reads a code object's version and target from its ELF header.
//!
//! The low byte of the ELF flags numbers the processor. In version 3, one bit for each feature says
//! whether it must be on or off. From version 4 each has two bits, which can also allow either.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::FileHeader;

use crate::arch::{Feature, Processor, TargetId};
use crate::binary::{Damage, device_elf};

/// The OS ABI of HIP, OpenCL and OpenMP. Graphics drivers have others, with other metadata.
const OS_ABI_HSA: u8 = 64;

/// The first version whose metadata is MessagePack.
const FIRST_READABLE_VERSION: u16 = 3;

/// What a code object's first 64 bytes say.
#[derive(Clone, Copy)]
pub(in crate::binary) struct Header {
    pub(in crate::binary) version: u16,
    is_hsa: bool,
    flags: u32,
}

impl Header {
    pub(in crate::binary) fn parse(start: &[u8]) -> Result<Self, Damage> {
        if !is_code_object(start) {
            return Err(Damage::new("an image is not a code object"));
        }
        let header = FileHeader64::<LE>::parse(start)?;
        Ok(Self {
            version: u16::from(header.e_ident.abi_version) + 2,
            is_hsa: header.e_ident.os_abi == OS_ABI_HSA,
            flags: header.e_flags(LE),
        })
    }

    /// Whether its kernels are described in a form that gpumake reads.
    pub(in crate::binary) fn is_readable(self) -> bool {
        self.is_hsa && self.version >= FIRST_READABLE_VERSION
    }

    /// The target, if the processor is a known one.
    pub(in crate::binary) fn target(self) -> Option<TargetId> {
        let processor = Processor::numbered(self.flags.to_le_bytes()[0])?;
        let features = processor.features().iter();
        Some(features.fold(processor.into(), |id: TargetId, &feature| {
            id.with(feature, self.setting(feature))
        }))
    }

    fn setting(self, feature: Feature) -> Option<bool> {
        let (version_3_bit, shift) = match feature {
            Feature::Xnack => (0x100, 8),
            Feature::Sramecc => (0x200, 10),
        };
        match (self.version, self.flags >> shift & 3) {
            (..3, _) => None,
            (3, _) => Some(self.flags & version_3_bit != 0),
            (_, 2) => Some(false),
            (_, 3) => Some(true),
            _ => None,
        }
    }
}

/// The GPUs before GCN share the machine number, but their files are 32-bit.
pub(in crate::binary) fn is_code_object(start: &[u8]) -> bool {
    device_elf::is_for(elf::EM_AMDGPU, start) && start[4] == elf::ELFCLASS64
}
