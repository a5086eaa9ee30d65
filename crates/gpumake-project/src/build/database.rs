//! `compile_commands.json`, in the format that clangd and other tools read.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;

use crate::plan::{Plan, Step, Work};

#[derive(Serialize)]
struct Entry<'a> {
    directory: Cow<'a, str>,
    file: String,
    output: Cow<'a, str>,
    arguments: Vec<Cow<'a, str>>,
}

pub(super) fn contents(plan: &Plan, root: &Path) -> serde_json::Result<Vec<u8>> {
    let entries: Vec<_> = plan
        .steps
        .iter()
        .filter_map(|step| entry(step, root))
        .collect();
    serde_json::to_vec_pretty(&entries)
}

fn entry<'a>(step: &'a Step, root: &'a Path) -> Option<Entry<'a>> {
    let Work::Compile { compiler, source } = &step.work else {
        return None;
    };
    let output = step.output().to_string_lossy();
    let flags = compiler.for_editor.iter().map(|arg| arg.to_string_lossy());
    Some(Entry {
        directory: root.to_string_lossy(),
        file: root.join(source).to_string_lossy().into_owned(),
        arguments: flags
            .chain([source.to_string_lossy(), "-o".into(), output.clone()])
            .collect(),
        output,
    })
}
