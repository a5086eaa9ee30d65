//! The layout of an action's files on a worker.
//!
//! ```text
//! k.cpp1.ii, k.ptx, ...    the scratch folder's files; the command runs here
//! tools/                   the program and its files, placed among themselves as in the toolkit
//! tmp/
//! usr/, bin, lib, lib64    places for the worker's C library
//! ```
//!
//! Local paths are replaced, except in arguments that name none of the action's files.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::Action;
use gpumake_engine::remote::Portable;

use crate::protocol::{ActionSpec, Blob, Tree};
use crate::settings::Settings;

const TOOLS: &str = "tools";
const TEMPORARY: &str = "tmp";

pub(super) struct Layout {
    pub(super) spec: ActionSpec,
    pub(super) tools: Vec<Blob>,
    /// Each output's path on the worker, and its local path.
    pub(super) outputs: Vec<(String, PathBuf)>,
}

impl Layout {
    /// `None` if the protocol cannot express the action, such as one with a name that is not UTF-8.
    pub(super) fn of(
        action: &Action,
        portable: &Portable,
        settings: &Settings,
    ) -> io::Result<Option<Self>> {
        let Some(names) = WorkerPaths::of(action, portable) else {
            return Ok(None);
        };
        let mut inputs = system_root();
        inputs.folder(TEMPORARY);
        let mut tools = Vec::new();
        for (name, path) in &names.tools {
            let blob = Blob::file(path)?;
            inputs.add_file(name, blob.clone(), true);
            tools.push(blob);
        }
        for (name, path) in &names.inputs {
            inputs.add_file(name, Blob::file(path)?, false);
        }
        let temporary = ("TMPDIR".into(), TEMPORARY.into());
        let spec = ActionSpec {
            arguments: names.arguments,
            variables: names.variables.into_iter().chain([temporary]).collect(),
            inputs,
            outputs: names.outputs.iter().map(|(name, _)| name.clone()).collect(),
            platform: settings.platform.clone(),
        };
        Ok(Some(Self {
            spec,
            tools,
            outputs: names.outputs,
        }))
    }
}

/// An input root in which programs can start. Some workers use the input root as `/` and mount
/// their own `/usr` into it. Other workers ignore these entries.
pub(crate) fn system_root() -> Tree {
    let mut root = Tree::default();
    root.folder("usr");
    for name in ["bin", "lib", "lib64"] {
        root.add_link(name, &format!("usr/{name}"));
    }
    root
}

/// The action, with each path as a worker sees it.
struct WorkerPaths {
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
    tools: Vec<(String, PathBuf)>,
    inputs: Vec<(String, PathBuf)>,
    outputs: Vec<(String, PathBuf)>,
}

impl WorkerPaths {
    fn of(action: &Action, portable: &Portable) -> Option<Self> {
        let scratch = action.scratch.as_deref()?;
        let toolkit = common_folder(&portable.tools)?;
        let in_tools = |path: &Path| {
            let path = path.canonicalize().ok()?;
            let below = path.strip_prefix(&toolkit).ok()?.to_str()?;
            Some(format!("{TOOLS}/{below}"))
        };
        let in_scratch = |path: &Path| Some(path.strip_prefix(scratch).ok()?.to_str()?.to_owned());
        let arguments = action
            .command
            .args
            .iter()
            .map(|arg| action.relative(arg).into_string().ok());
        Some(Self {
            arguments: std::iter::once(in_tools(&action.command.program))
                .chain(arguments)
                .collect::<Option<_>>()?,
            variables: (portable.folder_variables.iter())
                .map(|(name, folder)| Some((name.to_string(), in_tools(folder)?)))
                .collect::<Option<_>>()?,
            tools: named(&portable.tools, in_tools)?,
            inputs: named(&action.inputs, in_scratch)?,
            outputs: named(&action.outputs, in_scratch)?,
        })
    }
}

fn named(
    paths: &[PathBuf],
    name: impl Fn(&Path) -> Option<String>,
) -> Option<Vec<(String, PathBuf)>> {
    paths
        .iter()
        .map(|path| Some((name(path)?, path.clone())))
        .collect()
}

/// The deepest folder that holds all of `files`, after resolving symbolic links.
fn common_folder(files: &[PathBuf]) -> Option<PathBuf> {
    let files: Vec<_> = files
        .iter()
        .map(|file| file.canonicalize().ok())
        .collect::<Option<_>>()?;
    let holds_all = |folder: &&Path| files.iter().all(|file| file.starts_with(folder));
    files
        .first()?
        .ancestors()
        .skip(1)
        .find(holds_all)
        .map(Path::to_owned)
}
