//! What a project's settings and a compile's flags say about links.

use super::device_options::{device_options, remove_device_options};
use super::flag_list::{FlagKind, FlagList};
use crate::flags::nvcc_options;

/// What the device code in an object needs of a device link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DeviceCode {
    /// No device link: the object has no device code, or it is complete.
    #[default]
    Whole,
    /// A device link, since it may call device code in other objects.
    Relocatable,
    /// A device link with link-time optimisation.
    Lto,
}

/// What some settings or flags state. `None` leaves a choice as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeviceLinking {
    /// Whether the code is relocatable.
    pub relocatable: Option<bool>,
    /// Whether it is optimised at the link, which makes it relocatable too.
    pub lto: Option<bool>,
}

impl DeviceLinking {
    /// What the last of these flags for nvcc or clang state.
    pub fn of(flags: &[String]) -> Self {
        let stated = device_options(flags).map(|it| Self::of_option(&it.join("=")));
        stated.fold(Self::default(), Self::then)
    }

    /// Takes out the flags that ask for a device link or for none.
    pub fn remove_from(flags: &mut Vec<String>) {
        remove_device_options(flags, |option| Self::of_option(option) != Self::default());
    }

    fn of_option(option: &str) -> Self {
        let of_nvcc = nvcc_options::find(option).map(|(it, value)| (it.long, value));
        let (relocatable, lto) = match of_nvcc.unwrap_or((option, None)) {
            ("relocatable-device-code", Some("true")) | ("device-c" | "-fgpu-rdc", _) => {
                (Some(true), None)
            }
            ("relocatable-device-code", Some("false")) | ("device-w" | "-fno-gpu-rdc", _) => {
                (Some(false), None)
            }
            ("dlink-time-opt" | "lto", _) => (None, Some(true)),
            _ => (None, None),
        };
        Self { relocatable, lto }
    }

    /// These choices, with those that `later` states replaced.
    #[must_use]
    pub fn then(self, later: Self) -> Self {
        Self {
            relocatable: later.relocatable.or(self.relocatable),
            lto: later.lto.or(self.lto),
        }
    }

    /// What they ask for.
    pub fn device_code(self) -> DeviceCode {
        match (self.lto, self.relocatable) {
            (Some(true), _) => DeviceCode::Lto,
            (_, Some(true)) => DeviceCode::Relocatable,
            _ => DeviceCode::Whole,
        }
    }
}

impl FlagList {
    /// Takes out the flags that say otherwise than `stated`.
    pub fn state_linking(&mut self, stated: DeviceLinking) {
        self.remove(FlagKind::Device, |option| {
            let own = DeviceLinking::of_option(option);
            own.then(stated) != stated.then(own)
        });
    }

    /// Takes out the flags that ask for a device link or for none, and gives what they say.
    pub fn take_linking(&mut self) -> DeviceLinking {
        let stated = DeviceLinking::of(&Vec::from_iter(self.of(FlagKind::Device).cloned()));
        self.groups_mut(FlagKind::Device)
            .for_each(DeviceLinking::remove_from);
        stated
    }

    /// Those of nvcc's options that affect only a link of host code, and so do nothing in a compile.
    pub fn host_link_options(&self) -> impl Iterator<Item = String> {
        self.nvcc_options(&["cudart", "library", "library-path", "linker-options"])
    }

    /// Those of nvcc's options that add architectures, for a device link, which makes machine code of IR.
    pub fn architecture_options(&self) -> impl Iterator<Item = String> {
        let options = self.nvcc_options(&["generate-code", "gpu-architecture", "gpu-code"]);
        options.map(|it| it.replace("lto_", "sm_"))
    }

    /// Those with these long names, each as one word.
    fn nvcc_options(&self, names: &[&str]) -> impl Iterator<Item = String> {
        self.device_options()
            .filter(|option| nvcc_options::long_name(option).is_some_and(|it| names.contains(&it)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_ask_for_a_device_link_by_their_last_value() {
        for (line, expected) in [
            ("-rdc=true", DeviceCode::Relocatable),
            ("--relocatable-device-code true", DeviceCode::Relocatable),
            ("-rdc false", DeviceCode::Whole),
            ("-dc -rdc=false", DeviceCode::Whole),
            ("-dlto -rdc=true", DeviceCode::Lto),
            ("-fgpu-rdc", DeviceCode::Relocatable),
            ("-Xnvlink -lto", DeviceCode::Whole),
        ] {
            let flags = Vec::from_iter(line.split(' ').map(str::to_owned));
            assert_eq!(DeviceLinking::of(&flags).device_code(), expected, "{line}");
        }
    }
}
