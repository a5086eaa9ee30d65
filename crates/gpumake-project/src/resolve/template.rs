//! Fills in a template: each `@name@` becomes a value of the manifest, true as 1 and false as 0.
//!
//! In a C, C++, CUDA or OpenCL file a value stays text wherever the template has text: inside a
//! string it is escaped, and inside a comment it cannot end the comment.

use std::path::{Path, PathBuf};

use gpumake_toolchain::c_syntax::Context;
use gpumake_toolchain::{Language, is_header};
use indexmap::IndexMap;

use super::c_text;
use crate::files::Files;
use crate::manifest::{Located, Mistake, Scalar, Text};
use crate::scope::Scope;

pub(super) fn fill(
    files: Files<'_>,
    template: &Located<PathBuf>,
    output: &Path,
    scope: &Scope<'_>,
    values: &IndexMap<Text, Located<Scalar>>,
) -> Result<String, Mistake> {
    let text = fs_err::read_to_string(files.on_disk(template))
        .map_err(|error| template.mistake(error.to_string()))?;
    let mut inner = scope.clone();
    for (name, value) in values {
        let value = match &value.value {
            Scalar::Text(text) => Scalar::Text(scope.one(&value.with(text.clone()))?.value),
            typed => typed.clone(),
        };
        inner = inner.with(name, value);
    }
    let is_c = is_header(output) || Language::of(output).is_some();
    substitute(&text, is_c, |name| inner.value(name)).map_err(|(name, line)| {
        let message = format!(
            "unknown name `@{name}@` on line {line} of `{}`",
            template.display()
        );
        template.mistake(message).suggest(name, inner.value_names())
    })
}

/// The filled text, or the first unknown name with its line.
fn substitute<'t, 'v>(
    text: &'t str,
    is_c: bool,
    lookup: impl Fn(&str) -> Option<&'v Scalar>,
) -> Result<String, (&'t str, usize)> {
    let (mut filled, mut rest, mut context) = (String::new(), text, Context::Code);
    while let Some((before, name, after)) = next_placeholder(rest) {
        filled.push_str(before);
        if is_c {
            context = context.after(before.as_bytes());
        }
        let line = || text[..text.len() - after.len()].matches('\n').count() + 1;
        match lookup(name).ok_or_else(|| (name, line()))? {
            Scalar::Boolean(truth) => filled.push(if *truth { '1' } else { '0' }),
            value => c_text::append(context, &value.to_string(), &mut filled),
        }
        rest = after;
    }
    Ok(filled + rest)
}

fn next_placeholder(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices('@').find_map(|(start, _)| {
        let (name, after) = text[start + 1..].split_once('@')?;
        let is_part = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && name.chars().all(is_part);
        is_name.then_some((&text[..start], name, after))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(template: &str, value: &str) -> String {
        let value = Scalar::Text(value.to_owned());
        substitute(template, true, |name| (name == "v").then_some(&value)).unwrap()
    }

    #[test]
    fn a_value_is_escaped_only_inside_a_string() {
        assert_eq!(
            filled(r#"f("\"@v@", @v@)"#, "\"\n"),
            "f(\"\\\"\\\"\\012\", \"\n)"
        );
        assert_eq!(filled("// it's\n@v@", "\"a\""), "// it's\n\"a\"");
    }

    #[test]
    fn a_value_cannot_end_a_comment() {
        assert_eq!(filled("// @v@", "a\nb\\"), "// a b ");
        assert_eq!(filled("/* @v@ */", "a*/b"), "/* a* /b */");
        assert_eq!(filled("/* *@v@/ */", "/*"), "/* * / * / */");
        assert_eq!(filled("/* @v@ */", "https://a/b"), "/* https://a/b */");
    }

    #[test]
    fn raw_strings_digit_separators_and_continued_lines_are_understood() {
        assert_eq!(filled(r#"R"x(")" @v@)x""#, "a?"), r#"R"x(")" a?)x""#);
        assert_eq!(filled(r#"R"(@v@)""#, ")\""), r#"R"()" ")\"" R"()""#);
        assert_eq!(filled(r#"R"(")" @v@"#, "\"a\""), r#"R"(")" "a""#);
        assert_eq!(filled("f(1'000, @v@)", "\"a\""), "f(1'000, \"a\")");
        assert_eq!(filled("\"\\\r\n@v@\"", "\""), "\"\\\r\n\\\"\"");
    }

    #[test]
    fn other_uses_of_the_at_sign_stay() {
        assert_eq!(filled("@param a @ b @v@", "1"), "@param a @ b 1");
        assert_eq!(substitute("\n@w@", false, |_| None), Err(("w", 2)));
    }
}
