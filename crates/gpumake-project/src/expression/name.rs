//! The names in an expression, and the error for an unknown one.

use super::Error;

/// One use of a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Name {
    /// The whole name, with its dots.
    pub text: String,
    /// The byte that it starts at.
    pub offset: usize,
}

impl Error {
    /// The error for `name`, with the nearest of the `known` names as its hint.
    pub(crate) fn unknown_name<'a>(name: &Name, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let distance = |other: &str| {
            strsim::damerau_levenshtein(&name.text.to_lowercase(), &other.to_lowercase())
        };
        let nearest = known.iter().min_by_key(|other| distance(other));
        let subtracts = |other: &&str| {
            let rest = name.text.strip_prefix(other);
            rest.is_some_and(|rest| rest.starts_with('-'))
        };
        let hint = if known.iter().any(subtracts) {
            Some("to subtract, put spaces around `-`".to_owned())
        } else {
            nearest
                .filter(|other| distance(other) <= name.text.len().div_ceil(3))
                .map(|other| format!("did you mean `{other}`?"))
        };
        let mut error = Self::new(name.offset, format!("unknown name `{}`", name.text));
        error.hint = hint;
        error
    }
}
