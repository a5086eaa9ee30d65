//! Hashes the front end's IR, as text, without what cannot change the machine code.
//!
//! Inline assembly has a `!srcloc` node with its offset among all the files of the compile, which only
//! messages use. Nearly every edit moves those offsets, so they are left out where they can be.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use gpumake_engine::{Digest, Hasher, search};

use crate::formats::text;

/// Whether those offsets are part of the fingerprint.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Positions {
    Count,
    Ignored,
}

pub(super) fn of(ir: &Path, positions: Positions) -> io::Result<Digest> {
    if positions == Positions::Count {
        return Digest::of_file(ir);
    }
    let mut fingerprint = Fingerprint::default();
    text::for_each_line(ir, |line| {
        fingerprint.take(line);
        Ok(())
    })?;
    Ok(fingerprint.finish())
}

#[derive(Default)]
struct Fingerprint {
    hasher: Hasher,
    /// The nodes that are used as a position, and those that are used as anything else. Nodes with equal
    /// contents are one, so some are both.
    positions: HashSet<u64>,
    others: HashSet<u64>,
    /// The definitions of the positions.
    held_back: Vec<(u64, Vec<u8>)>,
}

impl Fingerprint {
    fn take(&mut self, line: &[u8]) {
        let mut nodes = search::find_all(line, "!")
            .filter_map(|at| Some((at, number(&line[at + 1..])?)))
            .peekable();
        match nodes.next_if(|(at, _)| *at == 0) {
            Some((_, node)) if self.positions.contains(&node) => {
                self.held_back.push((node, line.to_vec()))
            }
            _ => self.hasher.add(line),
        }
        for (at, node) in nodes {
            match line[..at].ends_with(b"!srcloc ") {
                true => self.positions.insert(node),
                false => self.others.insert(node),
            };
        }
    }

    fn finish(mut self) -> Digest {
        for (node, line) in &self.held_back {
            self.hasher.add(if self.others.contains(node) {
                line
            } else {
                &b""[..]
            });
        }
        self.hasher.finish()
    }
}

fn number(text: &[u8]) -> Option<u64> {
    let length = text.iter().take_while(|it| it.is_ascii_digit()).count();
    str::from_utf8(&text[..length]).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str, offset: u32) -> Digest {
        let mut fingerprint = Fingerprint::default();
        for line in format!("{text}\n!1 = !{{i64 {offset}}}").lines() {
            fingerprint.take(line.as_bytes());
        }
        fingerprint.finish()
    }

    #[test]
    fn a_node_counts_unless_it_is_only_a_position() {
        let (assembly, load) = ("  call asm, !srcloc !1", "  load ptr, !align !1");
        assert_eq!(of(assembly, 8), of(assembly, 16));
        assert_ne!(of(load, 8), of(load, 16));
        let both = format!("{assembly}\n{load}");
        assert_ne!(of(&both, 8), of(&both, 16));
    }
}
