//! AMD's processors: their numbers in an ELF header, their features and their generic targets.

use std::fmt;

use arrayvec::ArrayString;

/// The processor of portable SPIR-V, which HIP compiles for the GPU as it loads it.
const SPIRV: &str = "amdgcnspirv";

const NEITHER: &[Feature] = &[];
const XNACK: &[Feature] = &[Feature::Xnack];
const BOTH: &[Feature] = &Feature::ALL;

/// The low byte of the ELF flags, the name, the features that can be set, and the generic target
/// whose code also runs on it.
type Facts = (u8, &'static str, &'static [Feature], Option<&'static str>);

const PROCESSORS: &[Facts] = &[
    (0x20, "gfx600", NEITHER, None),
    (0x21, "gfx601", NEITHER, None),
    (0x3a, "gfx602", NEITHER, None),
    (0x22, "gfx700", NEITHER, None),
    (0x23, "gfx701", NEITHER, None),
    (0x24, "gfx702", NEITHER, None),
    (0x25, "gfx703", NEITHER, None),
    (0x26, "gfx704", NEITHER, None),
    (0x3b, "gfx705", NEITHER, None),
    (0x28, "gfx801", XNACK, None),
    (0x29, "gfx802", NEITHER, None),
    (0x2a, "gfx803", NEITHER, None),
    (0x3c, "gfx805", NEITHER, None),
    (0x2b, "gfx810", XNACK, None),
    (0x2c, "gfx900", XNACK, Some("gfx9-generic")),
    (0x2d, "gfx902", XNACK, Some("gfx9-generic")),
    (0x2e, "gfx904", XNACK, Some("gfx9-generic")),
    (0x2f, "gfx906", BOTH, Some("gfx9-generic")),
    (0x30, "gfx908", BOTH, None),
    (0x31, "gfx909", XNACK, Some("gfx9-generic")),
    (0x3f, "gfx90a", BOTH, None),
    (0x32, "gfx90c", XNACK, Some("gfx9-generic")),
    (0x40, "gfx940", BOTH, None),
    (0x4b, "gfx941", BOTH, None),
    (0x4c, "gfx942", BOTH, Some("gfx9-4-generic")),
    (0x4f, "gfx950", BOTH, Some("gfx9-4-generic")),
    (0x33, "gfx1010", XNACK, Some("gfx10-1-generic")),
    (0x34, "gfx1011", XNACK, Some("gfx10-1-generic")),
    (0x35, "gfx1012", XNACK, Some("gfx10-1-generic")),
    (0x42, "gfx1013", XNACK, Some("gfx10-1-generic")),
    (0x36, "gfx1030", NEITHER, Some("gfx10-3-generic")),
    (0x37, "gfx1031", NEITHER, Some("gfx10-3-generic")),
    (0x38, "gfx1032", NEITHER, Some("gfx10-3-generic")),
    (0x39, "gfx1033", NEITHER, Some("gfx10-3-generic")),
    (0x3e, "gfx1034", NEITHER, Some("gfx10-3-generic")),
    (0x3d, "gfx1035", NEITHER, Some("gfx10-3-generic")),
    (0x45, "gfx1036", NEITHER, Some("gfx10-3-generic")),
    (0x41, "gfx1100", NEITHER, Some("gfx11-generic")),
    (0x46, "gfx1101", NEITHER, Some("gfx11-generic")),
    (0x47, "gfx1102", NEITHER, Some("gfx11-generic")),
    (0x44, "gfx1103", NEITHER, Some("gfx11-generic")),
    (0x43, "gfx1150", NEITHER, Some("gfx11-generic")),
    (0x4a, "gfx1151", NEITHER, Some("gfx11-generic")),
    (0x55, "gfx1152", NEITHER, Some("gfx11-generic")),
    (0x58, "gfx1153", NEITHER, Some("gfx11-generic")),
    (0x48, "gfx1200", NEITHER, Some("gfx12-generic")),
    (0x4e, "gfx1201", NEITHER, Some("gfx12-generic")),
    (0x49, "gfx1250", BOTH, Some("gfx12-5-generic")),
    (0x5a, "gfx1251", BOTH, Some("gfx12-5-generic")),
    (0x51, "gfx9-generic", XNACK, None),
    (0x5f, "gfx9-4-generic", BOTH, None),
    (0x52, "gfx10-1-generic", XNACK, None),
    (0x53, "gfx10-3-generic", NEITHER, None),
    (0x54, "gfx11-generic", NEITHER, None),
    (0x59, "gfx12-generic", NEITHER, None),
    (0x5b, "gfx12-5-generic", BOTH, None),
];

/// A mode of a GPU that code can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// Error correction in the GPU's on-chip memory.
    Sramecc,
    /// The retry of a memory access after a page fault.
    Xnack,
}

impl Feature {
    /// Both, in the order of a canonical target id.
    pub const ALL: [Self; 2] = [Self::Sramecc, Self::Xnack];

    /// Its name in a target id.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sramecc => "sramecc",
            Self::Xnack => "xnack",
        }
    }
}

/// A processor, such as `gfx90a` or `gfx11-generic`. It is kept by name, so that the code of a
/// processor that is newer than the table can still be listed and matched with a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Processor(ArrayString<24>);

impl Processor {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let is_allowed = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'z' | b'-');
        let is_gfx = name.strip_prefix("gfx").is_some_and(|rest| {
            rest.len() >= 3 && rest.as_bytes()[0].is_ascii_digit() && rest.bytes().all(is_allowed)
        });
        let name = ArrayString::from(name).ok()?;
        (is_gfx || &name == SPIRV).then_some(Self(name))
    }

    pub(crate) fn numbered(number: u8) -> Option<Self> {
        Self::named(PROCESSORS.iter().find(|facts| facts.0 == number)?.1)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0
    }

    /// Whether it names one kind of GPU, as a generic target and SPIR-V do not.
    pub fn is_gpu(self) -> bool {
        !self.0.ends_with("-generic") && self.name() != SPIRV
    }

    /// The features that it has. A processor that is not known may have both.
    pub fn features(self) -> &'static [Feature] {
        self.facts().map_or(BOTH, |facts| facts.2)
    }

    /// Whether code for this processor runs on `gpu`, given the right features.
    pub fn covers(self, gpu: Self) -> bool {
        let generic = gpu.facts().and_then(|facts| facts.3);
        self == gpu || generic == Some(self.name()) || self.name() == SPIRV
    }

    /// The known GPUs that code for this processor runs on.
    pub fn gpus(self) -> impl Iterator<Item = Self> {
        let all = PROCESSORS.iter().filter_map(|facts| Self::named(facts.1));
        all.filter(move |&gpu| gpu.is_gpu() && self.covers(gpu))
    }

    fn facts(self) -> Option<&'static Facts> {
        PROCESSORS.iter().find(|facts| facts.1 == self.name())
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
