//! Pairs the lines of a source with those of an earlier one, and gives them the earlier one's places.
//!
//! No result depends on the pairing being right. The source is compiled in those places, and a bad
//! pairing only makes its IR differ. What matters is that two lines of a file get one number exactly
//! if they had one: the optimiser compares positions for equality and nothing else, so it gives the same
//! code under any such renumbering.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use super::layout::{Layout, Place};
use crate::formats::text;

/// After this, the rest of two very different sources counts as replaced.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// A file, by its position in [`Renumbering::files`], and a line of it.
type Location = (usize, usize);

pub(super) struct Alignment {
    /// One for each line of the new source.
    pub(super) places: Vec<Place>,
    pub(super) renumbering: Renumbering,
    /// Whether each line has the number of the line that it is paired with.
    pub(super) is_exact: bool,
}

/// A one-to-one map between the lines of an earlier source and those of the new one.
#[derive(Default)]
pub(super) struct Renumbering {
    /// By absolute path.
    files: HashMap<PathBuf, usize>,
    earlier: HashMap<Location, usize>,
    new: HashMap<Location, usize>,
}

struct Line {
    hash: u64,
    location: Location,
    span: usize,
}

impl Alignment {
    /// Aligns two sources that were preprocessed in `directory`. `None` if their raw strings allow
    /// no one-to-one map.
    pub(super) fn of(
        [earlier, new]: [&Path; 2],
        layout: Layout,
        directory: &Path,
    ) -> io::Result<Option<Self>> {
        let mut renumbering = Renumbering::default();
        let earlier = renumbering.read(earlier, layout, directory)?;
        let new = renumbering.read(new, layout, directory)?;
        let mut places = vec![
            Place {
                slot: None,
                number: 1
            };
            new.len()
        ];
        let mut is_exact = true;
        for (old, now) in pairs(&earlier, &new) {
            places[now].slot = Some(old);
            let (file, number) = earlier[old].location;
            is_exact &= file == new[now].location.0 && renumbering.bind(new[now].location, number);
        }
        if layout == Layout::Renumbered {
            let ends = earlier.iter().map(|line| line.location.1 + line.span);
            let mut unused = ends.max().unwrap_or(1);
            for (line, place) in new.iter().zip(&mut places) {
                let (file, first) = line.location;
                place.number = (renumbering.earlier.get(&line.location).copied()).unwrap_or(unused);
                unused = unused.max(place.number + line.span);
                let mut offsets = 0..line.span;
                if !offsets.all(|by| renumbering.bind((file, first + by), place.number + by)) {
                    return Ok(None);
                }
            }
        }
        Ok(Some(Self {
            places,
            renumbering,
            is_exact,
        }))
    }
}

/// The positions of the lines that are equal, and then of those that have taken another's place.
fn pairs(earlier: &[Line], new: &[Line]) -> Vec<(usize, usize)> {
    let [earlier, new] = [earlier, new].map(|all| Vec::from_iter(all.iter().map(|it| it.hash)));
    let deadline = Some(Instant::now() + TIME_LIMIT);
    let mut hunks =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &earlier, &new, deadline);
    hunks.sort_by_key(|hunk| hunk.tag() != DiffTag::Equal);
    Vec::from_iter((hunks.iter()).flat_map(|hunk| hunk.old_range().zip(hunk.new_range())))
}

impl Renumbering {
    /// Gives the new number of each line of the file at an absolute path.
    pub(super) fn of_file(&self, path: &Path) -> impl Fn(usize) -> Option<usize> + use<'_> {
        let file = self.files.get(path).copied();
        move |earlier| self.new.get(&(file?, earlier)).copied()
    }

    /// Gives a new line an earlier number, unless either is taken otherwise.
    fn bind(&mut self, (file, new): Location, earlier: usize) -> bool {
        match (
            self.earlier.entry((file, new)),
            self.new.entry((file, earlier)),
        ) {
            (Entry::Vacant(forward), Entry::Vacant(backward)) => {
                forward.insert(earlier);
                backward.insert(new);
                true
            }
            (Entry::Occupied(forward), _) => *forward.get() == earlier,
            _ => false,
        }
    }

    fn read(&mut self, source: &Path, layout: Layout, directory: &Path) -> io::Result<Vec<Line>> {
        let (mut lines, mut last_name, mut file) = (Vec::new(), None, 0);
        layout.for_each_line(source, |line| {
            if last_name.as_deref() != Some(line.file) {
                let (path, next) = (
                    directory.join(text::unescape_path(line.file)),
                    self.files.len(),
                );
                (last_name, file) = (
                    Some(line.file.to_vec()),
                    *self.files.entry(path).or_insert(next),
                );
            }
            lines.push(Line {
                hash: BuildHasherDefault::<DefaultHasher>::new().hash_one(line.identity()),
                location: (file, line.number),
                span: line.span(),
            });
            Ok(())
        })?;
        Ok(lines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers that the lines of `new` get, and whether those are their partners'.
    fn numbers(earlier: &str, new: &str) -> Option<(Vec<usize>, bool)> {
        let folder = tempfile::tempdir().unwrap();
        let paths = [("earlier", earlier), ("new", new)].map(|(name, text)| {
            fs_err::write(folder.path().join(name), format!("# 1 \"k.cu\"\n{text}")).unwrap();
            folder.path().join(name)
        });
        let sources = paths.each_ref().map(PathBuf::as_path);
        let aligned = Alignment::of(sources, Layout::Renumbered, folder.path()).unwrap()?;
        let numbers = aligned.places.iter().map(|place| place.number);
        Some((numbers.collect(), aligned.is_exact))
    }

    #[test]
    fn moved_lines_get_their_old_numbers_and_added_ones_unused_numbers() {
        assert_eq!(
            numbers("a\nb\n", "\n\na\nc\nb\n"),
            Some((vec![1, 3, 2], true))
        );
    }

    #[test]
    fn two_lines_get_one_number_exactly_if_they_have_one() {
        let (apart, together) = ("a\nb\n", "a\n# 1 \"k.cu\"\nb\n");
        assert_eq!(numbers(apart, together), Some((vec![1, 1], false)));
        assert_eq!(numbers(together, apart), Some((vec![1, 2], false)));
    }

    #[test]
    fn a_raw_string_cannot_grow_into_the_numbers_of_other_lines() {
        assert_eq!(
            numbers("R\"(\n)\"\nb\n", "\nR\"(\n)\"\nb\n").unwrap().0,
            [1, 3]
        );
        assert_eq!(numbers("R\"()\"\nb\n", "R\"(\n)\"\nb\n"), None);
    }
}
