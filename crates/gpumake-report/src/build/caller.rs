//! Identifies the run of Make or Ninja that a launcher call belongs to, from Linux's `/proc`.
//!
//! The launcher records this build id with its job, so that two builds are told apart however
//! closely they follow each other. It costs one small read for each ancestor process.

use std::os::unix::process::parent_id;

const BUILD_TOOLS: [&str; 6] = ["cmake", "gmake", "make", "meson", "ninja", "samu"];

/// A shell may sit between a build tool and its commands, or between two levels of Make.
const SHELLS: [&str; 6] = ["ash", "bash", "dash", "ksh", "sh", "zsh"];

/// The build id of the outermost build tool that started this process through only shells and other
/// build tools, if there is one.
pub fn calling_build() -> Option<String> {
    let ancestors =
        std::iter::successors(Process::of(parent_id()), |child| Process::of(child.parent));
    outermost_build(ancestors)
}

fn outermost_build(ancestors: impl Iterator<Item = Process>) -> Option<String> {
    let is_tool = |process: &Process| BUILD_TOOLS.contains(&process.name.as_str());
    let chain = ancestors.take_while(|it| is_tool(it) || SHELLS.contains(&it.name.as_str()));
    let tool = chain.filter(is_tool).last()?;
    Some(format!("{}-{}-{}", tool.name, tool.id, tool.started))
}

struct Process {
    id: u32,
    name: String,
    parent: u32,
    /// Clock ticks since boot, which tell apart two processes that had the same id.
    started: u64,
}

impl Process {
    fn of(id: u32) -> Option<Self> {
        Self::parse(&std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?)
    }

    /// Reads `id (name) state parent …`, whose 22nd field is the start. A name may hold brackets.
    fn parse(stat: &str) -> Option<Self> {
        let (head, tail) = stat.rsplit_once(") ")?;
        let (id, name) = head.split_once(" (")?;
        let mut fields = tail.split(' ');
        Some(Self {
            id: id.parse().ok()?,
            name: name.to_owned(),
            parent: fields.nth(1)?.parse().ok()?,
            started: fields.nth(17)?.parse().ok()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The build id for ancestors with these names, the parent first.
    fn build_id(names: &[&str]) -> Option<String> {
        let stat = |(id, name)| format!("{id} ({name}) S 1{} 77 0", " 0".repeat(17));
        let lines = names.iter().enumerate().map(stat);
        outermost_build(lines.map(|line| Process::parse(&line).unwrap()))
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

    #[test]
    fn this_process_is_read() {
        assert_eq!(Process::of(std::process::id()).unwrap().parent, parent_id());
    }
}
