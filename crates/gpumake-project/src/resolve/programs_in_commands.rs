//! Finds the programs of the build that a command runs, so that they are built before it.

use super::declarations::Declarations;
use super::workspace::{NamedUse, first_part};
use crate::layout::Layout;
use crate::manifest::Text;

impl Declarations<'_, '_, '_> {
    /// Whether a command's first word is a program of the build, as far as they are declared.
    pub(super) fn is_own_program(&self, word: &str) -> bool {
        self.workspace.programs.contains_key(&self.full_name(word))
            || (word.contains('/') && self.is_of_dependency(word))
    }

    /// Whether a word such as `common/tool` names a dependency's target, and not a file.
    pub(super) fn is_of_dependency(&self, word: &str) -> bool {
        let table = self.manifest.dependencies.get(first_part(word));
        table.is_some_and(|table| table.has_files()) && !self.files.folder.join(word).exists()
    }

    /// This manifest's programs that some `words` of the command of `user` name by their paths
    /// in `layout`.
    pub(super) fn programs_in(
        &self,
        layout: &Layout,
        words: &[&String],
        user: &Text,
    ) -> Vec<NamedUse> {
        let folder = layout.programs().join("");
        let folder = folder.to_string_lossy();
        let ends = |c: char| !c.is_ascii_alphanumeric() && !"_-+.".contains(c);
        let paths = words.iter().flat_map(|word| word.split(&*folder).skip(1));
        let files = Vec::from_iter(paths.filter_map(|rest| rest.split(ends).next()));
        let is_named = |file: &str| {
            files
                .iter()
                .any(|it| it.trim_end_matches(".exe") == file.trim_end_matches(".exe"))
        };
        let named = self.programs().filter(|(_, file)| is_named(file));
        named
            .map(|(name, _)| NamedUse::needed(user.with(name.to_owned())))
            .collect()
    }

    /// The name and the file's name of each program of this manifest.
    pub(super) fn programs(&self) -> impl Iterator<Item = (&str, &str)> {
        let prefix = self.full_name("");
        self.workspace
            .programs
            .iter()
            .filter_map(move |(name, file)| {
                let own = name.strip_prefix(&prefix)?;
                Some((own, file.as_str())).filter(|_| !own.contains('/'))
            })
    }
}
