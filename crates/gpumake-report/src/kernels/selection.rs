//! Chooses and orders kernels.

use std::cmp::Reverse;
use std::str::FromStr;

use gpumake_toolchain::arch::Suffix;
use gpumake_toolchain::binary::Architecture;

use super::{Record, Row};

/// Which kernels to keep. The default keeps all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Text that the name must contain, in either letter case.
    pub text: Option<String>,
    /// Architectures to keep. One without a suffix also matches its `a` and `f` forms, and
    /// one that leaves a feature open matches each setting of it.
    pub archs: Vec<Architecture>,
    /// Keep only kernels that spill.
    pub spills: bool,
}

impl Filter {
    /// Whether to keep a kernel of a build.
    pub(super) fn keeps(&self, row: &Row) -> bool {
        self.has_name(&row.name) && self.has_arch(row.arch) && (row.spills() || !self.spills)
    }

    /// Whether to keep a kernel of a baseline.
    pub(super) fn keeps_record(&self, record: &Record) -> bool {
        self.has_name(&record.name) && self.has_arch(record.arch)
    }

    fn has_name(&self, name: &str) -> bool {
        let contains = |text: &String| name.to_lowercase().contains(&text.to_lowercase());
        self.text.as_ref().is_none_or(contains)
    }

    fn has_arch(&self, arch: Architecture) -> bool {
        let covers = |&wanted: &Architecture| match (wanted, arch) {
            (Architecture::Nvidia(wanted), Architecture::Nvidia(arch)) => {
                wanted.capability == arch.capability
                    && (wanted.suffix == arch.suffix || wanted.suffix == Suffix::None)
            }
            (Architecture::Amd(wanted), Architecture::Amd(target)) => {
                wanted.processor == target.processor && wanted.features_hold_in(target)
            }
            _ => false,
        };
        self.archs.is_empty() || self.archs.iter().any(covers)
    }
}

/// The column to sort by. Numeric columns put the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is a column of the table")]
pub enum Order {
    Name,
    File,
    Registers,
    Vgprs,
    Agprs,
    Sgprs,
    Spills,
    Stack,
    Shared,
    Constant,
    Code,
    Occupancy,
}

impl Order {
    /// Each order, by the name that users type.
    pub const NAMES: [(&str, Self); 14] = [
        ("name", Self::Name),
        ("file", Self::File),
        ("registers", Self::Registers),
        ("spills", Self::Spills),
        ("stack", Self::Stack),
        ("shared", Self::Shared),
        ("constant", Self::Constant),
        ("code", Self::Code),
        ("occupancy", Self::Occupancy),
        ("vgprs", Self::Vgprs),
        ("agprs", Self::Agprs),
        ("sgprs", Self::Sgprs),
        ("scratch", Self::Stack),
        ("lds", Self::Shared),
    ];

    /// Sorts rows, keeping the order of those that tie.
    pub fn sort(self, rows: &mut [Row]) {
        match self {
            Self::Name => rows.sort_by(|a, b| a.name.cmp(&b.name)),
            Self::File => rows.sort_by(|a, b| a.file.cmp(&b.file)),
            Self::Registers => rows.sort_by_key(|row| Reverse(row.registers)),
            Self::Vgprs => rows.sort_by_key(|row| Reverse(row.amd().map(|it| it.vgprs))),
            Self::Agprs => rows.sort_by_key(|row| Reverse(row.amd().map(|it| it.agprs))),
            Self::Sgprs => rows.sort_by_key(|row| Reverse(row.amd().map(|it| it.sgprs))),
            Self::Spills => rows.sort_by_key(|row| Reverse(row.all_spill_store_bytes())),
            Self::Stack => rows.sort_by_key(|row| Reverse(row.stack_bytes)),
            Self::Shared => rows.sort_by_key(|row| Reverse(row.shared_bytes)),
            Self::Constant => {
                rows.sort_by_key(|row| Reverse(row.nvidia().map(|it| it.constant_bytes)))
            }
            Self::Code => rows.sort_by_key(|row| Reverse(row.code_bytes)),
            Self::Occupancy => rows.sort_by_key(|row| {
                let occupancy = row.occupancy.as_ref();
                occupancy.map_or(u32::MAX, |it| (it.percent * 10.0).round() as u32)
            }),
        }
    }
}

impl FromStr for Order {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::NAMES.into_iter().find(|&(name, _)| name == text);
        found
            .map(|(_, order)| order)
            .ok_or_else(|| format!("`{text}` is not a column"))
    }
}
