//! Picks out those of a compile's options that take effect only in its device link.

use std::path::Path;

use super::quoting::split_nvcc_list;

/// A file of options that names itself is nvcc's to report.
const MOST_FILES: usize = 64;

/// Each option's names, whether it has a value, and whether the link needs it only with LTO, where it
/// runs ptxas. The IR itself holds the options for arithmetic and `-maxrregcount`.
const OPTIONS: [([&str; 2], bool, bool); 6] = [
    (["-Werror", "--Werror"], true, false),
    (["-Xnvlink", "--nvlink-options"], true, false),
    (["-Xfatbin", "--fatbin-options"], true, false),
    (["-Xptxas", "--ptxas-options"], true, true),
    (["-res-usage", "--resource-usage"], false, true),
    (["-lineinfo", "--generate-line-info"], false, true),
];

/// The options among nvcc's `args` that a device link must have too, each as one argument. nvcc runs
/// in `directory`.
pub fn link_options(mut args: Vec<String>, directory: &Path, is_lto: bool) -> Vec<String> {
    let (mut options, mut files) = (Vec::new(), 0);
    args.reverse();
    while let Some(arg) = args.pop() {
        let (name, joined) = arg
            .split_once('=')
            .map_or((&*arg, None), |(name, value)| (name, Some(value)));
        let known = OPTIONS.iter().find(|(names, ..)| names.contains(&name));
        let names_files = ["-optf", "--options-file"].contains(&name);
        // The value of another program's option may look like one of nvcc's.
        let has_value = known.map_or(
            names_files || name.starts_with("-X") || name.ends_with("-options"),
            |it| it.1,
        );
        let value = joined
            .map(str::to_owned)
            .or_else(|| has_value.then(|| args.pop())?);
        if names_files && files < MOST_FILES {
            files += 1;
            let names = split_nvcc_list(&value.unwrap_or_default());
            let texts = names
                .iter()
                .flat_map(|it| std::fs::read_to_string(directory.join(it)));
            args.extend(texts.flat_map(|it| shlex::split(&it)).flatten().rev());
        } else if known.is_some_and(|&(_, _, needs_lto)| is_lto || !needs_lto) {
            options.push(value.map_or(name.to_owned(), |value| format!("{name}={value}")));
        }
    }
    options
}
