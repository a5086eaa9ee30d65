//! Picks out those of a compile's options that take effect only in its device link.

use std::ffi::OsString;

/// Each option's names, whether it has a value, and whether the link needs it only with LTO, where it
/// runs ptxas. The IR itself holds the options for arithmetic and `-maxrregcount`.
const OPTIONS: [([&str; 2], bool, bool); 5] = [
    (["-Xnvlink", "--nvlink-options"], true, false),
    (["-Xfatbin", "--fatbin-options"], true, false),
    (["-Xptxas", "--ptxas-options"], true, true),
    (["-res-usage", "--resource-usage"], false, true),
    (["-lineinfo", "--generate-line-info"], false, true),
];

/// The options among nvcc's `args` that a device link must have too, each as one argument.
pub fn link_options(args: &[OsString], is_lto: bool) -> Vec<String> {
    let (mut args, mut options) = (args.iter().map(|it| it.to_string_lossy()), Vec::new());
    while let Some(arg) = args.next() {
        let name = arg.split('=').next().unwrap_or_default();
        let known = OPTIONS.iter().find(|(names, ..)| names.contains(&name));
        let Some(&(_, has_value, needs_lto)) = known else {
            continue;
        };
        let value = (has_value && name == arg).then(|| args.next()).flatten();
        let option = value.map_or(arg.to_string(), |value| format!("{name}={value}"));
        options.extend((is_lto || !needs_lto).then_some(option));
    }
    options
}
