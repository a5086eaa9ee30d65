//! cicc's messages, which come from three phases.
//!
//! | phase | example | given by |
//! |---|---|---|
//! | the front end | an unused variable | every run |
//! | making IR | a call of host code from a template | the IR fingerprint and the full run |
//! | the optimiser | an atomic on local memory | the full run |
//!
//! The cut-off prints only the front end's messages, with their new line numbers. So a result is
//! not stored for it if the optimiser had any. Messages from making IR look like the front end's;
//! they show as a higher [`count`] than the front end alone has on the same source.

use std::collections::HashSet;

use gpumake_engine::Output;

/// Whether the optimiser had nothing to say.
pub(super) fn precede_optimiser(run: &Output) -> bool {
    heads(&String::from_utf8_lossy(&run.stderr)).all(|line| {
        ["): warning #", "): remark #", "): note #"]
            .iter()
            .any(|kind| line.contains(kind))
    })
}

pub(super) fn count(run: &Output) -> usize {
    heads(&String::from_utf8_lossy(&run.stderr)).count()
}

/// Whether `run` says nothing that the `front_end` has not said.
pub(super) fn are_among(run: &Output, front_end: &Output) -> bool {
    let [run, front_end] = [run, front_end].map(|it| String::from_utf8_lossy(&it.stderr));
    let said = HashSet::<&str>::from_iter(heads(&front_end));
    heads(&run).all(|head| said.contains(head))
}

/// The first line of each message.
fn heads(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| {
        !(line.is_empty()
            || line.starts_with([' ', '\t'])
            || line.starts_with("Remark: The warnings can be suppressed"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_optimisers_messages_from_the_others() {
        let [early, late] = [
            "k.cu(4): warning #177-D: unused\n  int a;\n      ^\n\n",
            "k.cu(4): Warning: Cannot do atomic on local memory\n",
        ]
        .map(|text| Output {
            stderr: text.into(),
            ..Output::default()
        });
        assert!(precede_optimiser(&early) && !precede_optimiser(&late));
        assert_eq!((count(&early), count(&late)), (1, 1));
    }
}
