//! Lets later groups of flags win where nvcc would not go by their order.
//!
//! nvcc warns of a second standard, puts its own `-O` and `-g` after the host compiler's flags, and passes
//! nothing on for `-O0`.

use super::device_options::{device_options, remove_device_options};
use super::handed_on::for_host;
use crate::flags::nvcc_options::value_of;

/// Joins groups of nvcc's arguments. `unoptimized` is the one that turns the host's optimiser off.
pub(super) fn join_for_nvcc(mut groups: Vec<Vec<String>>, unoptimized: &str) -> Vec<String> {
    let mut later = Settings::default();
    for group in groups.iter_mut().rev() {
        remove_device_options(group, |option| later.replace(option));
        let options = Vec::from_iter(device_options(group).map(|it| it.join("=")));
        options.iter().for_each(|option| later.note(option));
        if options.iter().rev().find_map(|option| level(option)) == Some(0) {
            group.insert(0, unoptimized.to_owned());
        }
    }
    groups.concat()
}

/// What some options set.
#[derive(Default)]
struct Settings {
    standard: bool,
    level: bool,
    no_debug_info: bool,
}

impl Settings {
    fn note(&mut self, option: &str) {
        self.standard |= is_standard(option);
        self.level |= level(option).is_some();
        for flag in for_host(option).into_iter().flatten() {
            self.level |= flag.starts_with("-O") || flag.starts_with("/O");
            self.no_debug_info |= flag == "-g0";
        }
    }

    fn replace(&self, option: &str) -> bool {
        (self.standard && is_standard(option))
            || (self.level && level(option).is_some())
            || (self.no_debug_info && ["-g", "--debug"].contains(&option))
    }
}

fn is_standard(option: &str) -> bool {
    value_of(option, "std").is_some()
        || for_host(option).is_some_and(|it| matches!(&it[..], [flag] if flag.starts_with("-std=")))
}

/// The level in `-O3` and its like. `-Ofc` is for device code, and has none.
fn level(option: &str) -> Option<u8> {
    value_of(option, "optimize")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn joined(groups: &[&str]) -> String {
        let words = |group: &&str| group.split(' ').map(str::to_owned).collect();
        join_for_nvcc(groups.iter().map(words).collect(), "-Xcompiler=-O0").join(" ")
    }

    #[test]
    fn level_zero_undoes_the_host_level_of_an_earlier_group() {
        assert_eq!(
            joined(&["-Xcompiler=-O3", "-O0"]),
            "-Xcompiler=-O3 -Xcompiler=-O0 -O0"
        );
        assert_eq!(joined(&["-O0", "-O2"]), "-O2");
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
