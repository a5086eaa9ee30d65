//! A compile's flags of every kind in one order, so that later ones win.

use super::device_options::{device_options, remove_device_options};
use super::handed_on::{unwrap_ranked_flags, without_statistics};
use super::switches::Switches;
use crate::flags::nvcc_options::{self, Role};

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
    groups: Vec<Group>,
}

#[derive(Clone, Debug)]
pub(super) struct Group {
    pub(super) kind: FlagKind,
    pub(super) flags: Vec<String>,
    /// The switches that were turned on after it, and win over it.
    pub(super) later_switches: Vec<Switches>,
}

impl FlagList {
    /// Adds a group after the others.
    pub fn add(&mut self, kind: FlagKind, flags: impl IntoIterator<Item = String>) {
        let mut flags = Vec::from_iter(flags);
        if kind != FlagKind::Define {
            flags = unwrap_ranked_flags(&flags);
        }
        self.groups.extend((!flags.is_empty()).then_some(Group {
            kind,
            flags,
            later_switches: Vec::new(),
        }));
    }

    /// The flags of one kind.
    pub fn of(&self, kind: FlagKind) -> impl Iterator<Item = &String> {
        let groups = self.groups.iter().filter(move |it| it.kind == kind);
        groups.flat_map(|it| &it.flags)
    }

    /// Every compiler's options, each as one word.
    pub fn options(&self) -> impl Iterator<Item = String> {
        self.groups
            .iter()
            .flat_map(|Group { kind, flags, .. }| match kind {
                FlagKind::Host => flags.clone(),
                FlagKind::Define => Vec::new(),
                FlagKind::Device => device_options(flags).map(|it| it.join("=")).collect(),
            })
    }

    /// Takes out the flags of one kind that `is_replaced`.
    pub fn remove(&mut self, kind: FlagKind, is_replaced: impl Fn(&str) -> bool) {
        for flags in self.groups_mut(kind) {
            match kind {
                FlagKind::Device => remove_device_options(flags, &is_replaced),
                _ => flags.retain(|flag| !is_replaced(flag)),
            }
        }
    }

    /// Takes out the flags for these switches, since no flag would turn them off again.
    pub fn turn_off(&mut self, switches: Switches) {
        if switches.ptxas_statistics {
            for flags in self.groups_mut(FlagKind::Device) {
                *flags = device_options(flags).flat_map(without_statistics).collect();
            }
        }
        self.remove(FlagKind::Device, |option| switches.has_flag(option));
    }

    /// Takes out the flags that keep nvcc's intermediate files, or that say where.
    pub fn remove_keeping(&mut self) {
        self.remove(FlagKind::Device, |option| {
            nvcc_options::find(option)
                .is_some_and(|(it, _)| matches!(it.role, Role::Keep | Role::KeepFolder))
        });
    }

    /// Lets these switches win over the flags so far. They must also be on in the compile's options.
    pub fn turn_on(&mut self, switches: Switches) {
        if self.of(FlagKind::Device).next().is_some() {
            self.remove(FlagKind::Device, |option| switches.is_opposed_by(option));
            (self.groups.last_mut().into_iter())
                .for_each(|last| last.later_switches.push(switches));
        }
    }

    /// The options for the compiler of CUDA or HIP, each as one word.
    pub(super) fn device_options(&self) -> impl Iterator<Item = String> {
        let groups = self.groups.iter().filter(|it| it.kind == FlagKind::Device);
        groups.flat_map(|it| device_options(&it.flags).map(|it| it.join("=")))
    }

    pub(super) fn groups_mut(&mut self, kind: FlagKind) -> impl Iterator<Item = &mut Vec<String>> {
        let groups = self.groups.iter_mut().filter(move |it| it.kind == kind);
        groups.map(|it| &mut it.flags)
    }

    pub(super) fn groups(&self) -> &[Group] {
        &self.groups
    }
}
