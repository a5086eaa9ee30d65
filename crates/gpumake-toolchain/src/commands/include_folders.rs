//! Renames the folders of headers in a compile's options.

use std::path::{Path, PathBuf};

use super::{CompileOptions, FlagKind};
use crate::flags::include_options;

impl CompileOptions {
    /// Replaces each include folder, also one in a flag, for which `renamed` has another name.
    pub fn rename_include_folders(&mut self, renamed: impl Fn(&Path) -> Option<PathBuf>) {
        for folder in &mut self.include {
            if let Some(name) = renamed(folder) {
                *folder = name;
            }
        }
        for kind in [FlagKind::Host, FlagKind::Device] {
            for flags in self.flags.groups_mut(kind) {
                rename_in(flags, kind, &renamed);
            }
        }
    }
}

fn rename_in(flags: &mut [String], kind: FlagKind, renamed: impl Fn(&Path) -> Option<PathBuf>) {
    let found = include_options::find(flags).filter_map(|it| {
        let is_plain = match kind {
            // nvcc also takes a list of folders, and quotes within one.
            FlagKind::Device => !it.folder.contains([',', '"']),
            // To gcc, `=` stands for the sysroot.
            _ => !flags[it.index].ends_with(&format!("={}", it.folder)),
        };
        let name = is_plain.then(|| renamed(Path::new(it.folder)))??;
        Some((it.index, it.folder.len(), name))
    });
    for (index, length, name) in Vec::from_iter(found) {
        let flag = &mut flags[index];
        flag.replace_range(flag.len() - length.., &name.display().to_string());
    }
}
