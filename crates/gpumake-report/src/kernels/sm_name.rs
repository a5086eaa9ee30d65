//! An architecture in JSON, as nvcc names its machine code: `sm_90a`.

use gpumake_toolchain::arch::Arch;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

pub(super) fn serialize<S: Serializer>(arch: &Arch, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("sm_{arch}"))
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arch, D::Error> {
    let name = String::deserialize(deserializer)?;
    name.parse()
        .map_err(|_| Error::custom(format!("{name:?} is not an architecture such as sm_90")))
}
