//! A compile's flags of every kind in one order, so that later ones win.

use super::switches::Switches;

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
pub struct FlagList(Vec<(FlagKind, Vec<String>)>);

impl FlagList {
    /// Adds a group after the others.
    pub fn add(&mut self, kind: FlagKind, flags: impl IntoIterator<Item = String>) {
        let flags = Vec::from_iter(flags);
        self.0.extend((!flags.is_empty()).then_some((kind, flags)));
    }

    /// The flags of one kind.
    pub fn of(&self, kind: FlagKind) -> impl Iterator<Item = &String> {
        let groups = self.0.iter().filter(move |(it, _)| *it == kind);
        groups.flat_map(|(_, flags)| flags)
    }

    /// Every compiler's options, each as one word.
    pub fn options(&self) -> impl Iterator<Item = String> {
        self.0.iter().flat_map(|(kind, flags)| match kind {
            FlagKind::Host => flags.clone(),
            FlagKind::Define => Vec::new(),
            FlagKind::Device => device_options(flags).map(|it| it.join("=")).collect(),
        })
    }

    /// Takes out the flags of one kind that `is_replaced`.
    pub fn remove(&mut self, kind: FlagKind, is_replaced: impl Fn(&str) -> bool) {
        for (_, flags) in self.0.iter_mut().filter(|(it, _)| *it == kind) {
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

    pub(super) fn groups(&self) -> impl Iterator<Item = (FlagKind, &[String])> {
        self.0.iter().map(|(kind, flags)| (*kind, &flags[..]))
    }
}

/// Joins groups of nvcc's arguments. nvcc warns of a second standard, and puts its own `-O` and `-g` after
/// the host compiler's. So those are left out if a later group has such a setting.
pub(super) fn join_for_nvcc(mut groups: Vec<Vec<String>>) -> Vec<String> {
    let (mut has_standard, mut has_level, mut lacks_debug_info) = (false, false, false);
    let is_standard = |option: &str| option.starts_with("-std=") || option.starts_with("--std=");
    let is_level = |option: &str| option.starts_with("--optimize=") || is_short_level(option);
    for group in groups.iter_mut().rev() {
        remove_device_options(group, |option| {
            (has_standard && is_standard(option))
                || (has_level && is_level(option))
                || (lacks_debug_info && ["-g", "--debug"].contains(&option))
        });
        for option in device_options(group).map(|it| it.join("=")) {
            let list =
                (option.strip_prefix("-Xcompiler=")).or(option.strip_prefix("--compiler-options="));
            let for_host = || list.into_iter().flat_map(|it| it.split([',', ' ']));
            has_standard |= is_standard(&option);
            has_level |= is_level(&option)
                || for_host().any(|it| it.starts_with("-O") || it.starts_with("/O"));
            lacks_debug_info |= for_host().any(|it| it == "-g0");
        }
    }
    groups.concat()
}

/// `-O3` or `-O=3`, but not `-Ofc`, which is for device code.
fn is_short_level(option: &str) -> bool {
    let level = option
        .strip_prefix("-O")
        .map(|it| it.trim_start_matches('='));
    level.is_some_and(|it| it.parse::<u8>().is_ok())
}

fn remove_device_options(args: &mut Vec<String>, is_replaced: impl Fn(&str) -> bool) {
    let kept = device_options(args).filter(|option| !is_replaced(&option.join("=")));
    *args = kept.flatten().cloned().collect();
}

/// Each argument, together with the next if that is a standard, a level or another program's option.
fn device_options(mut args: &[String]) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let name = args.first()?.as_str();
        let passes_on =
            (name.starts_with("-X") || name.ends_with("-options")) && !name.contains('=');
        let has_value = passes_on || ["-std", "--std", "-O", "--optimize"].contains(&name);
        args.split_off(..args.len().min(1 + usize::from(has_value)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(groups: &[&str]) -> String {
        let words = |group: &&str| group.split(' ').map(str::to_owned).collect();
        join_for_nvcc(groups.iter().map(words).collect()).join(" ")
    }

    #[test]
    fn only_a_later_group_replaces_an_option_of_nvcc() {
        assert_eq!(
            joined(&[
                "-O 3 -g --std c++17 -Xptxas -O1 -Ofc=max",
                "-Xcompiler -O0,-g0 -std=c++20"
            ]),
            "-Xptxas -O1 -Ofc=max -Xcompiler -O0,-g0 -std=c++20"
        );
        assert_eq!(
            joined(&["-O3 -Xcompiler=-O0", "-Xptxas -O1"]),
            "-O3 -Xcompiler=-O0 -Xptxas -O1"
        );
    }
}
