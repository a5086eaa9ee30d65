//! Reads the commands of a dry run: which tool each runs, and the files that join them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gpumake_engine::{Action, Command, Stage};
use gpumake_toolchain::program;

use super::cc1::Cc1;
use crate::command_line::CommandLine;
use crate::pass_through::{Reason, Stop};
use crate::plan::Artifact;
use crate::stages;

/// The starts of the names of the tools, each with its stage and the option that names its output.
const TOOLS: [(&str, Stage, &str); 8] = [
    ("lld", stages::LLD, "-o"),
    ("ld.lld", stages::LLD, "-o"),
    ("ptxas", stages::PTXAS, "--output-file"),
    ("fatbinary", stages::FATBINARY, "--create"),
    ("clang-offload-bundler", stages::BUNDLE, "-output"),
    ("clang-offload-packager", stages::BUNDLE, "-o"),
    ("llvm-offload-binary", stages::BUNDLE, "-o"),
    ("clang-linker-wrapper", stages::LINKER_WRAPPER, "-o"),
];

/// What one command makes for another, or for the user.
pub(super) struct Code;

pub(super) struct Invocation {
    /// Its command has the scratch folder's files in the place of clang's.
    pub(super) action: Action,
    /// Set if it compiles the source.
    pub(super) cc1: Option<Cc1>,
    pub(super) inputs: Vec<Artifact<Code>>,
    pub(super) output: Artifact<Code>,
}

/// The files of one call.
pub(super) struct Paths<'a> {
    /// As they were typed.
    pub(super) source: &'a Path,
    pub(super) output: &'a Path,
    /// The dry run's temporary folder too.
    pub(super) scratch: &'a Path,
}

impl Invocation {
    /// Reads the `commands` of a dry run of `clang`. The last of them makes the call's output.
    pub(super) fn read_all(
        commands: &[Vec<String>],
        clang: &Command,
        paths: &Paths<'_>,
    ) -> Result<Vec<Self>, Stop> {
        let mut all = Vec::<(String, Self)>::new();
        for (position, words) in commands.iter().enumerate() {
            let unknown = |what: &str| Reason::UnknownPlan.of(format!("{}: {what}", words[0]));
            let mut command = Command {
                program: PathBuf::from(&words[0]),
                ..clang.without_args().args(&words[1..])
            };
            let (stage, option) = tool_of(&command).ok_or_else(|| unknown("no known tool"))?;
            let named = command
                .value(option)
                .ok_or_else(|| unknown("no output"))?
                .to_owned();
            let is_expected = match position + 1 == commands.len() {
                true => Path::new(&named) == paths.output,
                false => Path::new(&named).starts_with(paths.scratch),
            };
            if !is_expected
                || command
                    .text_args()
                    .filter(|it| is_option(it, option))
                    .count()
                    > 1
            {
                return Err(unknown(&format!("it writes {named}")));
            }

            // clang's names are random, and tools go by their extensions.
            let extension = Path::new(&named).extension().unwrap_or_default();
            let output = paths
                .scratch
                .join(position.to_string())
                .with_extension(extension);
            command = with_output(command, option, &output);
            let mut makers = Vec::new();
            for (name, maker) in &all {
                makers.extend(rename(&mut command, name, maker.output.path()).then_some(maker));
            }
            let compiles_source = command.has("-cc1")
                && (command.args.last()).is_some_and(|last| Path::new(last) == paths.source);
            if compiles_source && command.has("-fgpu-rdc") && command.value("-cuid").is_none() {
                return Err(unknown(
                    "without an id, it names private code by the source's inode",
                ));
            }
            let variant = match &makers[..] {
                _ if stage == stages::DEVICE => architecture(&command),
                [only] if [stages::LLD, stages::PTXAS].contains(&stage) => {
                    only.action.variant.clone()
                }
                _ => String::new(),
            };
            let invocation = Self {
                cc1: compiles_source.then(|| Cc1::read(&command)),
                inputs: makers.iter().map(|maker| maker.output.clone()).collect(),
                output: Artifact::at(output),
                action: Action {
                    variant,
                    scratch: Some(paths.scratch.to_owned()),
                    ..Action::new(stage, command)
                },
            };
            all.push((named, invocation));
        }
        Ok(all.into_iter().map(|(_, invocation)| invocation).collect())
    }
}

/// A command's stage, and the option that names its output.
fn tool_of(command: &Command) -> Option<(Stage, &'static str)> {
    if command.args.first()? == "-cc1" {
        let is_device = command.has("-fcuda-is-device");
        return Some((
            if is_device {
                stages::DEVICE
            } else {
                stages::HOST
            },
            "-o",
        ));
    }
    let name = program::file_name(&command.program);
    let (_, stage, option) = TOOLS.iter().find(|(start, ..)| name.starts_with(start))?;
    // A search for libraries would read files that no argument names.
    let searches =
        |arg: &str| arg.starts_with("-L") || (arg.starts_with("-l") && *stage != stages::PTXAS);
    (!command.text_args().any(searches)).then_some((*stage, option))
}

fn is_option(arg: &str, option: &str) -> bool {
    (arg.strip_prefix(option)).is_some_and(|rest| rest.is_empty() || rest.starts_with('='))
}

fn with_output(command: Command, option: &str, output: &Path) -> Command {
    let joined = command
        .text_args()
        .find(|arg| is_option(arg, option) && *arg != option);
    match joined.map(OsString::from) {
        Some(old) => command.replacing(old, format!("{option}={}", output.display())),
        None => command.with(option, output),
    }
}

/// Puts `new` for `old` wherever an argument holds it, and says whether one did.
fn rename(command: &mut Command, old: &str, new: &Path) -> bool {
    let mut is_named = false;
    for arg in &mut command.args {
        if let Some(text) = arg.to_str().filter(|text| text.contains(old)) {
            *arg = text.replace(old, &new.to_string_lossy()).into();
            is_named = true;
        }
    }
    is_named
}

/// The GPU that a pass is for, as `--offload-arch` spells it: `sm_90`, or `gfx90a:xnack+`.
fn architecture(cc1: &Command) -> String {
    let processor = cc1.value("-target-cpu").or_else(|| cc1.value("-triple"));
    let features = cc1.text_args().filter_map(|arg| {
        let (sign, name) = arg.split_at_checked(1)?;
        ["sramecc", "xnack"]
            .contains(&name)
            .then(|| format!(":{name}{sign}"))
    });
    processor.unwrap_or_default().to_owned() + &features.collect::<String>()
}
