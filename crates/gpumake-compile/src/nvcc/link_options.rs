//! Picks out those of a compile's options that take effect only in its device link.

use gpumake_engine::Command;

use super::arguments::Arguments;
use crate::command_line::CommandLine;
use crate::formats::options_file::OptionsFiles;

const FOR_ANY_LINK: [&str; 4] = [
    "--allow-unsupported-compiler",
    "--Werror",
    "--nvlink-options",
    "--fatbin-options",
];

/// With LTO the link runs ptxas. The IR itself holds the options for arithmetic and `-maxrregcount`.
const FOR_LTO: [&str; 3] = [
    "--ptxas-options",
    "--resource-usage",
    "--generate-line-info",
];

/// The options of nvcc's `compile` and of its options files that a device link must have too, each as one
/// argument.
pub fn device_link_options(compile: &Command, is_lto: bool) -> Vec<String> {
    let mut arguments = Arguments::new(cfg!(windows));
    let args = Vec::from_iter(compile.text_args().map(str::to_owned));
    // The compile itself reports a bad options file.
    _ = arguments.take(&args, &mut OptionsFiles::new(&compile.directory));
    let is_needed = |option: &String| {
        let name = option.split('=').next().unwrap_or_default();
        FOR_ANY_LINK.contains(&name) || (is_lto && FOR_LTO.contains(&name))
    };
    arguments.canonical.into_iter().filter(is_needed).collect()
}
