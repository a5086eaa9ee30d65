//! Identifies the run of Make or Ninja that a launcher call belongs to.
//!
//! The launcher records this build id with its job, so that two builds are told apart however
//! closely they follow each other. It costs one small read for each ancestor process.

use gpumake_engine::sys::process_table::ProcessInfo;

const BUILD_TOOLS: [&str; 6] = ["cmake", "gmake", "make", "meson", "ninja", "samu"];

/// A shell may sit between a build tool and its commands, or between two levels of Make.
const SHELLS: [&str; 7] = ["ash", "bash", "cmd", "dash", "ksh", "sh", "zsh"];

/// The build id of the outermost build tool that started this process through only shells and other
/// build tools, if there is one.
pub fn calling_build() -> Option<String> {
    let parent = |child: &ProcessInfo| ProcessInfo::of(child.parent);
    outermost_build(std::iter::successors(ProcessInfo::current(), parent).skip(1))
}

fn outermost_build(ancestors: impl Iterator<Item = ProcessInfo>) -> Option<String> {
    let is_tool = |process: &ProcessInfo| BUILD_TOOLS.contains(&process.name.as_str());
    let chain = ancestors.take_while(|it| is_tool(it) || SHELLS.contains(&it.name.as_str()));
    let tool = chain.filter(is_tool).last()?;
    Some(format!("{}-{}-{}", tool.name, tool.id, tool.started))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The build id for ancestors with these names, the parent first.
    fn build_id(names: &[&str]) -> Option<String> {
        outermost_build(names.iter().zip(0..).map(|(name, id)| ProcessInfo {
            id,
            name: (*name).to_owned(),
            parent: 1,
            started: 77,
            has_exited: false,
        }))
    }

    #[test]
    fn recursive_makes_are_one_build() {
        assert_eq!(
            build_id(&["sh", "make", "sh", "make", "bash"]).unwrap(),
            "make-3-77"
        );
    }

    #[test]
    fn another_program_ends_the_search() {
        assert_eq!(
            build_id(&["ninja", "python3", "make"]).unwrap(),
            "ninja-0-77"
        );
        assert_eq!(build_id(&["bash", "odd) (name", "make"]), None);
    }
}
