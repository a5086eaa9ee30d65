//! Reads nvcc's arguments, from its command line and from its variables.

use super::nvcc_options::{self, Spec};
use super::windows_line;

/// The variable with the arguments that nvcc reads before its command line.
pub const PREPENDED: &str = "NVCC_PREPEND_FLAGS";
/// The variable with the arguments that nvcc reads last, so that nothing overrides them.
pub const APPENDED: &str = "NVCC_APPEND_FLAGS";
/// Both, in nvcc's order.
pub const VARIABLES: [&str; 2] = [PREPENDED, APPENDED];

/// An option with its value, or any other word.
#[derive(Clone, Copy, Debug)]
pub struct Argument<'a> {
    /// One word, or two if the value stands apart.
    pub typed: &'a [String],
    /// `None` for an input, and for an option that nvcc does not know.
    pub option: Option<&'static Spec>,
    /// The option's value.
    pub value: Option<&'a str>,
}

impl Argument<'_> {
    /// Whether it is the option with this long name.
    pub fn is(&self, long: &str) -> bool {
        self.option.is_some_and(|it| it.long == long)
    }

    /// Whether the words ended before its value.
    pub fn lacks_value(&self) -> bool {
        self.option.is_some_and(|it| it.takes_value) && self.value.is_none()
    }
}

/// Pairs each option with its value.
pub fn read(mut words: &[String]) -> impl Iterator<Item = Argument<'_>> {
    std::iter::from_fn(move || {
        let (option, joined) = nvcc_options::find(words.first()?).unzip();
        let takes_next = option.is_some_and(|it| it.takes_value) && joined == Some(None);
        let typed = words.split_off(..words.len().min(1 + usize::from(takes_next)))?;
        let value = joined.flatten().or(typed.get(1).map(String::as_str));
        Some(Argument {
            typed,
            option,
            value,
        })
    })
}

/// The words in one of the [`VARIABLES`]. On Linux too, only double quotes join them.
pub fn split_variable(value: &str) -> Vec<String> {
    windows_line::split(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_read_as_an_option() {
        let words = split_variable(r#"-Xcompiler -ccbin -DA="x -G" k.cu -G -o"#);
        let found =
            read(&words).map(|it| (it.option.map(|it| it.short), it.value, it.lacks_value()));
        assert_eq!(
            Vec::from_iter(found),
            [
                (Some("Xcompiler"), Some("-ccbin"), false),
                (Some("D"), Some("A=x -G"), false),
                (None, None, false),
                (Some("G"), None, false),
                (Some("o"), None, true),
            ]
        );
    }
}
