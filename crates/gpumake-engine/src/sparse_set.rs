//! A compact set of indices.
//!
//! A build state has one set for each of thousands of steps, over the headers of the whole project.
//! Plain bitmaps would be mostly zeros, and lists would be slow to load.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const BITS: usize = u64::BITS as usize;

/// The words of a bitmap that are not zero, each with its position, in ascending order.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct SparseSet(Vec<(usize, u64)>);

impl SparseSet {
    pub(crate) fn union<'a>(sets: impl Iterator<Item = &'a Self>) -> Self {
        let mut words = Vec::new();
        for &(position, word) in sets.flat_map(|set| &set.0) {
            words.resize(words.len().max(position + 1), 0);
            words[position] |= word;
        }
        Self(
            words
                .into_iter()
                .enumerate()
                .filter(|(_, word)| *word != 0)
                .collect(),
        )
    }

    /// The indices, in ascending order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|&(position, word)| {
            let bits = (0..BITS).filter(move |bit| word >> bit & 1 == 1);
            bits.map(move |bit| position * BITS + bit)
        })
    }

    pub(crate) fn intersects(&self, other: &Self) -> bool {
        self.0.iter().any(|(position, word)| {
            let found = other
                .0
                .binary_search_by_key(position, |(position, _)| *position);
            found.is_ok_and(|found| other.0[found].1 & word != 0)
        })
    }
}

impl FromIterator<usize> for SparseSet {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        let mut words = BTreeMap::<usize, u64>::new();
        for index in indices {
            *words.entry(index / BITS).or_default() |= 1 << (index % BITS);
        }
        Self(words.into_iter().collect())
    }
}
