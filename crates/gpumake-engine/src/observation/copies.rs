//! Files with the same contents, which a compiler may take for one. clang does so if they are one file,
//! and gcc then names both by one path. Under `#pragma once`, gcc also does so if they were modified in
//! the same second, which is the one case in which file times decide a result.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::Path;

use super::observations::Observations;
use super::path::{Observation, State};
use crate::{Digest, Stamp, search};

impl Observations {
    /// Each file that a compiler may take for an earlier one, and that one, in sorted order. A validator
    /// that compares digests itself, and does not [renew](Self::renew), must compare these too.
    pub fn taken_for_one(&self) -> Vec<[&Path; 2]> {
        let (mut by_second, mut by_file, mut pairs) = (HashMap::new(), HashMap::new(), Vec::new());
        for seen in self.iter() {
            if let State::Read(digest, stamp) = seen.state {
                let path = seen.path();
                let first = *by_second.entry((digest, stamp.second())).or_insert(path);
                pairs.extend((first != path && may_have_pragma(first)).then_some([path, first]));
                let first = *by_file.entry(stamp.identity()).or_insert(path);
                pairs.extend((first != path).then_some([path, first]));
            }
        }
        pairs
    }
}

fn may_have_pragma(path: &Path) -> bool {
    !std::fs::read(path).is_ok_and(|text| !search::contains(&text, "once"))
}

/// The first path whose mark is shared with other paths than before, given each one's marks then and now.
pub(super) fn first_regrouped<'a, T: Eq + Hash>(
    marks: impl Iterator<Item = (&'a Path, T, Option<T>)>,
) -> Option<&'a Path> {
    // For each mark, the position of the first path that has it.
    let (mut earlier, mut present) = (HashMap::new(), HashMap::new());
    marks.enumerate().find_map(|(at, (path, then, now))| {
        (earlier.entry(then).or_insert(at) != present.entry(now).or_insert(at)).then_some(path)
    })
}

/// Files with the same contents: each one's position among the observations, and its earlier stamp.
pub(super) struct Copies(Vec<(usize, Stamp)>);

impl Copies {
    /// Every such group among some observations.
    pub(super) fn among(paths: &[Observation]) -> impl Iterator<Item = Self> {
        let mut groups = HashMap::<Digest, Vec<_>>::new();
        for (index, seen) in paths.iter().enumerate() {
            if let State::Read(digest, stamp) = seen.state {
                groups.entry(digest).or_default().push((index, stamp));
            }
        }
        groups.into_values().filter(|it| it.len() > 1).map(Self)
    }

    /// A copy that a compiler would now take for another, or no longer would.
    pub(super) fn regrouped<'a>(&self, paths: &'a [Observation]) -> Option<&'a Path> {
        let by_second = || {
            self.regrouped_by(paths, Stamp::second)
                .filter(|it| may_have_pragma(it))
        };
        self.regrouped_by(paths, |stamp| stamp.identity())
            .or_else(by_second)
    }

    fn regrouped_by<'a, T: Eq + Hash>(
        &self,
        paths: &'a [Observation],
        mark: fn(Stamp) -> T,
    ) -> Option<&'a Path> {
        let marks = self.0.iter().map(|&(index, stamp)| {
            let path = paths[index].path();
            (path, mark(stamp), Stamp::at(path).ok().map(mark))
        });
        first_regrouped(marks)
    }

    /// Gives all the copies their earlier stamps unless all have their present ones. A mixture would
    /// misstate which had the same time.
    pub(super) fn keep_stamps_together(&self, paths: &mut [Observation]) {
        if (self.0.iter()).all(|&(index, _)| paths[index].holds_by_stamp()) {
            return;
        }
        for &(index, earlier) in &self.0 {
            if let State::Read(_, stamp) = &mut paths[index].state {
                *stamp = earlier;
            }
        }
    }
}
