//! Reads and rewrites the lists that options such as `-Xcompiler` hand on to another program.

use super::device_options::{device_options, hands_on};
use crate::flags::nvcc_options;
use crate::flags::quoting::split_nvcc_list;
use crate::identifier::is_word;

/// The flags that one of nvcc's options gives the host compiler.
pub(super) fn for_host(option: &str) -> Option<Vec<String>> {
    let members = split_nvcc_list(nvcc_options::value_of(option, "compiler-options")?);
    let words = members.iter().flat_map(|it| it.split_whitespace());
    Some(words.map(str::to_owned).collect())
}

/// An option, without the `-v` that it may have for ptxas.
pub(super) fn without_statistics(option: &[String]) -> Vec<String> {
    let joined = option.join("=");
    let members = nvcc_options::value_of(&joined, "ptxas-options").map(split_nvcc_list);
    let words = Vec::from_iter(
        members
            .iter()
            .flatten()
            .flat_map(|it| it.split_whitespace()),
    );
    let is_verbose = |word: &&str| ["-v", "--verbose"].contains(word);
    match words.iter().any(is_verbose) {
        true => Vec::from_iter(
            words
                .into_iter()
                .filter(|it| !is_verbose(it))
                .map(|it| format!("-Xptxas={it}")),
        ),
        false => option.to_vec(),
    }
}

/// Some flags, with the macros and the standard that they hand on as options of their own. gcc and nvcc rank
/// those in `-Wp,` or `-Xcompiler` apart from `-D`, `-U` and `-std`, whatever their order.
pub(super) fn unwrap_ranked_flags(flags: &[String]) -> Vec<String> {
    let has_standard =
        device_options(flags).any(|it| nvcc_options::long_name(&it[0]) == Some("std"));
    device_options(flags)
        .flat_map(|option| unwrap_option(option, has_standard))
        .collect()
}

/// `has_standard` is whether nvcc has a standard of its own beside the list.
fn unwrap_option(option: &[String], has_standard: bool) -> Vec<String> {
    let joined = option.join("=");
    let (start, list) = match (
        joined.strip_prefix("-Wp,"),
        nvcc_options::value_of(&joined, "compiler-options"),
    ) {
        (Some(list), _) => ("-Wp,", Vec::from_iter(list.split(','))),
        (_, Some(list)) => ("-Xcompiler=", unquoted_pieces(list)),
        _ => return option.to_vec(),
    };
    let (mut own, mut others) = (Vec::new(), Vec::<&str>::new());
    for piece in list {
        let options = match start {
            "-Wp," => as_macro(piece),
            _ => as_macro(piece).or_else(|| as_standard(piece, has_standard)),
        };
        match options.filter(|_| !others.last().is_some_and(|it| hands_on(it))) {
            Some(options) => own.extend(options),
            None => others.push(piece),
        }
    }
    if own.is_empty() {
        return option.to_vec();
    }
    let rest = (!others.is_empty()).then(|| format!("{start}{}", others.join(",")));
    rest.into_iter().chain(own).collect()
}

fn as_macro(flag: &str) -> Option<Vec<String>> {
    let text = flag.strip_prefix("-D").or(flag.strip_prefix("-U"))?;
    let is_plain = !text.is_empty() && text.chars().all(|c| is_word(c) || "=.+-/:".contains(c));
    is_plain.then(|| vec![flag.to_owned()])
}

fn as_standard(flag: &str, has_standard: bool) -> Option<Vec<String>> {
    let (dialect @ ("-std=c" | "-std=gnu"), year @ ("11" | "14" | "17" | "20")) =
        flag.split_once("++")?
    else {
        return None;
    };
    let for_nvcc = (!has_standard).then(|| format!("-std=c++{year}"));
    // nvcc has no names for GNU's dialects.
    let for_host = (has_standard || dialect == "-std=gnu").then(|| format!("-Xcompiler={flag}"));
    Some(for_nvcc.into_iter().chain(for_host).collect())
}

/// The words of one of nvcc's lists, as they are written. From its first quote or backslash on, it is one piece.
fn unquoted_pieces(list: &str) -> Vec<&str> {
    const SEPARATORS: [char; 2] = [',', ' '];
    let quoted = list.find(['"', '\'', '\\']);
    let end = quoted.map_or(list.len(), |at| {
        list[..at].rfind(SEPARATORS).map_or(0, |it| it + 1)
    });
    let pieces = list[..end].split(SEPARATORS).chain([&list[end..]]);
    pieces.filter(|it| !it.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macros_leave_a_list_and_the_rest_stays_as_written() {
        for (option, expected) in [
            (
                "-Xcompiler=-Wall,-UNDEBUG -DX=1.5",
                "-Xcompiler=-Wall -UNDEBUG -DX=1.5",
            ),
            (
                r#"-Xcompiler=-DA,-DB="a,-DC""#,
                r#"-Xcompiler=-DB="a,-DC" -DA"#,
            ),
            ("-Xcompiler=-Xassembler,-DA", "-Xcompiler=-Xassembler,-DA"),
            ("-Wp,-MD,k.d,-DA", "-Wp,-MD,k.d -DA"),
        ] {
            assert_eq!(
                unwrap_ranked_flags(&[option.to_owned()]).join(" "),
                expected
            );
        }
    }

    #[test]
    fn a_standard_for_the_host_does_not_replace_nvccs_own_beside_it() {
        for (line, expected) in [
            ("-Xcompiler=-std=c++14", "-std=c++14"),
            (
                "-Xcompiler=-std=gnu++17",
                "-std=c++17 -Xcompiler=-std=gnu++17",
            ),
            (
                "--std c++17 -Xcompiler=-Wall,-std=c++14",
                "--std c++17 -Xcompiler=-Wall -Xcompiler=-std=c++14",
            ),
            ("-Wp,-std=gnu++17", "-Wp,-std=gnu++17"),
        ] {
            let flags = Vec::from_iter(line.split(' ').map(str::to_owned));
            assert_eq!(unwrap_ranked_flags(&flags).join(" "), expected);
        }
    }
}
