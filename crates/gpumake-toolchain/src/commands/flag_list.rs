//! A compile's flags of every kind in one order, so that later ones win.

use super::device_options::{device_options, for_host, remove_device_options};
use super::switches::Switches;
use crate::identifier::is_word;

/// How some flags are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagKind {
    /// In the host compiler's dialect. They are translated for nvcc.
    Host,
    /// Macros, as `NAME` or `NAME=VALUE`.
    Define,
    /// For the compiler of CUDA or HIP. A host compiler ignores them.
    Device,
}

/// Groups of flags, each of one kind and from one place.
#[derive(Clone, Debug, Default)]
pub struct FlagList {
    groups: Vec<(FlagKind, Vec<String>)>,
    /// The switches that were turned on after flags for device code, each with the number of groups before it.
    late_switches: Vec<(usize, Switches)>,
}

impl FlagList {
    /// Adds a group after the others.
    pub fn add(&mut self, kind: FlagKind, flags: impl IntoIterator<Item = String>) {
        let mut flags = Vec::from_iter(flags);
        if kind != FlagKind::Define {
            let plain =
                |option: &[String]| forwarded_macros(&option.join("=")).unwrap_or(option.to_vec());
            flags = device_options(&flags).flat_map(plain).collect();
        }
        self.groups
            .extend((!flags.is_empty()).then_some((kind, flags)));
    }

    /// The flags of one kind.
    pub fn of(&self, kind: FlagKind) -> impl Iterator<Item = &String> {
        let groups = self.groups.iter().filter(move |(it, _)| *it == kind);
        groups.flat_map(|(_, flags)| flags)
    }

    /// Every compiler's options, each as one word.
    pub fn options(&self) -> impl Iterator<Item = String> {
        self.groups.iter().flat_map(|(kind, flags)| match kind {
            FlagKind::Host => flags.clone(),
            FlagKind::Define => Vec::new(),
            FlagKind::Device => device_options(flags).map(|it| it.join("=")).collect(),
        })
    }

    /// Takes out the flags of one kind that `is_replaced`.
    pub fn remove(&mut self, kind: FlagKind, is_replaced: impl Fn(&str) -> bool) {
        for (_, flags) in self.groups.iter_mut().filter(|(it, _)| *it == kind) {
            match kind {
                FlagKind::Device => remove_device_options(flags, &is_replaced),
                _ => flags.retain(|flag| !is_replaced(flag)),
            }
        }
    }

    /// Takes out the flags for these switches, since no flag would turn them off again.
    pub fn turn_off(&mut self, switches: Switches) {
        self.remove(FlagKind::Device, |option| switches.has_flag(option));
    }

    /// Lets these switches win over the flags so far. They must also be on in the compile's options.
    pub fn turn_on(&mut self, switches: Switches) {
        if self.of(FlagKind::Device).next().is_some() {
            self.remove(FlagKind::Device, |option| switches.is_opposed_by(option));
            self.late_switches.push((self.groups.len(), switches));
        }
    }

    /// The switches that were turned on after this many groups.
    pub(super) fn switches_after(&self, count: usize) -> impl Iterator<Item = Switches> {
        (self.late_switches.iter())
            .filter_map(move |&(before, switches)| (before == count).then_some(switches))
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = (FlagKind, &[String])> {
        self.groups.iter().map(|(kind, flags)| (*kind, &flags[..]))
    }
}

/// The macros of an option that only hands some to the preprocessor. gcc and nvcc rank those apart from
/// `-D` and `-U`, whatever their order.
fn forwarded_macros(option: &str) -> Option<Vec<String>> {
    let of_gcc = option
        .strip_prefix("-Wp,")
        .map(|list| Vec::from_iter(list.split(',')));
    let flags = of_gcc.or_else(|| for_host(option).map(Iterator::collect))?;
    let is_plain_macro = |flag: &&str| {
        let text = flag.strip_prefix("-D").or(flag.strip_prefix("-U"));
        text.is_some_and(|it| !it.is_empty() && it.chars().all(|c| is_word(c) || c == '='))
    };
    (flags.iter().all(is_plain_macro)).then(|| flags.into_iter().map(str::to_owned).collect())
}
