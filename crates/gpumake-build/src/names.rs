//! Rust's names for modules and kernels.

use std::collections::{HashMap, HashSet};

use gpumake_toolchain::embed;

use crate::error::{Failure, Fallible};
use crate::sources::Source;

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern false final \
    fn for gen if impl in let loop macro match mod move mut override priv pub ref return static struct trait true \
    try type typeof unsafe unsized use virtual where while yield";

/// Keywords that have no raw form.
const PATH_KEYWORDS: [&str; 3] = ["crate", "self", "super"];

/// What every generated module may define besides its kernels. One more name here would rename
/// some user's kernel, so a new item needs a name that no kernel's constant can have.
const TAKEN: [&str; 4] = ["ALIGNED", "BYTES", "KERNELS", "TEXT"];

/// A module's name for each source: its stem in snake case.
pub(crate) fn of_modules(sources: &[Source]) -> Fallible<Vec<String>> {
    let mut owners = HashMap::new();
    let mut names = Vec::new();
    for Source { path, .. } in sources {
        let name = match snake_case(&embed::identifier(path)) {
            name if KEYWORDS.split(' ').any(|keyword| keyword == name) => format!("r#{name}"),
            name if PATH_KEYWORDS.contains(&name.as_str()) => format!("{name}_"),
            name => name,
        };
        if let Some(first) = owners.insert(name.clone(), path) {
            let (first, second) = (first.display(), path.display());
            let message = format!("{first} and {second} would both be the module `{name}`");
            let hint = "rename one, or give each its own call of `modules`";
            return Err(Failure::setting(message, hint));
        }
        names.push(name);
    }
    Ok(names)
}

/// A constant's name for each kernel's declaration: its name and template arguments in capitals,
/// with the types of its parameters where it is overloaded.
pub(crate) fn of_kernels(declarations: &[&str]) -> Vec<String> {
    let plain = |declaration: &str| {
        declaration
            .strip_prefix("void ")
            .unwrap_or(declaration)
            .replace("(anonymous namespace)::", "")
    };
    let constant =
        |text: &str| snake_case(&text.replace('*', " ptr").replace('-', " minus ")).to_uppercase();
    let short: Vec<_> = declarations
        .iter()
        .map(|&each| constant(without_parameters(&plain(each))))
        .collect();
    let mut uses = HashMap::new();
    short
        .iter()
        .for_each(|name| *uses.entry(name).or_insert(0) += 1);

    let mut taken: HashSet<_> = TAKEN.map(str::to_owned).into();
    let name = |(short, declaration): (&String, &&str)| {
        let wanted = match uses[short] {
            1 => short.clone(),
            _ => constant(&plain(declaration)),
        };
        let numbered = (2..).map(|number| format!("{wanted}_{number}"));
        let mut candidates = std::iter::once(wanted.clone()).chain(numbered);
        candidates
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default()
    };
    short.iter().zip(declarations).map(name).collect()
}

/// Template arguments may hold brackets too, so the parameters are the last balanced pair.
fn without_parameters(declaration: &str) -> &str {
    let mut depth = 0;
    let opening = declaration.rfind(|character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0 && character == '('
    });
    &declaration[..opening.unwrap_or(declaration.len())]
}

/// `myKernel<float, 4>` gives `my_kernel_float_4`.
fn snake_case(text: &str) -> String {
    let mut spaced = String::new();
    for character in text.chars() {
        if character.is_ascii_uppercase()
            && spaced.ends_with(|last: char| last.is_ascii_lowercase())
        {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    let words = spaced
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("_").to_ascii_lowercase();
    match name.chars().next() {
        Some(first) if first.is_ascii_alphabetic() => name,
        Some(_) => format!("_{name}"),
        None => "unnamed".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_gets_a_readable_name_of_its_own() {
        let (declarations, expected): (Vec<_>, Vec<_>) = [
            ("saxpy", "SAXPY"),
            ("blas::softMax(float*)", "BLAS_SOFT_MAX"),
            (
                "void scale<float, (Mode)-1>(float*, int)",
                "SCALE_FLOAT_MODE_MINUS_1",
            ),
            ("(anonymous namespace)::hidden()", "HIDDEN"),
            ("fill(int*)", "FILL_INT_PTR"),
            ("fill(float*)", "FILL_FLOAT_PTR"),
            ("bytes", "BYTES_2"),
            ("Sum", "SUM"),
            ("sum", "SUM_2"),
        ]
        .into_iter()
        .unzip();
        assert_eq!(of_kernels(&declarations), expected);
    }
}
