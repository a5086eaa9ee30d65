//! Changes a whole module's cubin as an edit has changed that of an excerpt.

use std::collections::HashSet;

use super::cubin::Cubin;
use super::records::owner;
use super::{Refusal, Result};

/// A kernel's records are equal in the excerpt and the whole but for indices and offsets, none of which
/// is wider than this.
const WORD: usize = 4;

/// `whole` with its `changed` kernels as they are in `new`. It has them as `old` does.
pub(super) fn merge(
    [whole, old, new]: [&[u8]; 3],
    changed: &HashSet<&str>,
    all_kernels: &HashSet<&str>,
) -> Result<Vec<u8>> {
    let parse = |bytes| Cubin::parse(bytes).ok_or(Refusal::Unknown);
    let (whole, old, new) = (parse(whole)?, parse(old)?, parse(new)?);
    // If the same merge turns `old` into `new`, it misses no difference between them.
    if apply(&old, (&old, &new), changed).as_deref() != Some(new.bytes) {
        return Err(Refusal::Shape);
    }
    // A function with a section of its own is compiled once for all its callers.
    let mut code = (whole.sections.iter()).filter(|it| it.name.starts_with(".text."));
    let slots = |cubin: &Cubin<'_>| {
        cubin
            .address_slots()
            .is_some_and(|own| (whole.address_slots()).is_some_and(|all| own.is_subset(&all)))
    };
    let is_independent = code.all(|it| all_kernels.contains(owner(it.name))) && slots(&old);
    let merged = apply(&whole, (&old, &new), changed);
    merged.filter(|_| is_independent).ok_or(Refusal::Dependent)
}

/// `None` at a conflict.
fn apply(
    target: &Cubin<'_>,
    (old, new): (&Cubin<'_>, &Cubin<'_>),
    kernels: &HashSet<&str>,
) -> Option<Vec<u8>> {
    let all = [target, old, new].map(|cubin| cubin.records_of(kernels));
    let [Some(own), Some(before), Some(after)] = all else {
        return None;
    };
    let shapes = [&own, &before, &after]
        .map(|records| Vec::from_iter(records.iter().map(|(place, it)| (place, it.len()))));
    (shapes[0] == shapes[1] && shapes[1] == shapes[2]).then_some(())?;
    let mut edits = Vec::new();
    for (place, ranges) in &own {
        for (range, (before, after)) in ranges.iter().zip(before[place].iter().zip(&after[place])) {
            let own = &target.bytes[range.clone()];
            let (before, after) = (&old.bytes[before.clone()], &new.bytes[after.clone()]);
            // An index that is new in the excerpt could mean something else in the target.
            (place.subject(before) == place.subject(after)).then_some(())?;
            let merged = match own == before {
                true => after.to_vec(),
                false if place.is_code() => return None,
                false if before == after => continue,
                false => merge_words(own, before, after)?,
            };
            (merged.len() == own.len() || place.allows_resizing()).then_some(())?;
            edits.push((range.clone(), merged));
        }
    }
    target.edited(edits)
}

fn merge_words(own: &[u8], old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    (own.len() == old.len() && old.len() == new.len()).then_some(())?;
    let mut merged = Vec::new();
    for (own, (old, new)) in own.chunks(WORD).zip(old.chunks(WORD).zip(new.chunks(WORD))) {
        (own == old || old == new).then_some(())?;
        merged.extend(if own == old { new } else { own });
    }
    Some(merged)
}

#[cfg(test)]
mod tests {
    use super::merge_words;

    #[test]
    fn a_word_is_taken_from_the_side_that_changed_it_and_not_from_both() {
        let merged = merge_words(b"OWN.same....", b"old.same....", b"old.sameNEW.");
        assert_eq!(merged.as_deref(), Some(&b"OWN.sameNEW."[..]));
        assert_eq!(merge_words(b"Xold", b"_old", b"_olX"), None);
        assert_eq!(merge_words(b"OWN.", b"old.", b"old.more"), None);
    }
}
