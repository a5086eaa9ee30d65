//! The two views of a pass's device code that can be had without optimising it.
//!
//! | view | what it is | blind to |
//! |---|---|---|
//! | C | the reachable device code, as the front end writes it | some attributes, such as `__maxnreg__` |
//! | IR | unoptimised LTO IR of the text without its layout | `__builtin_LINE()` and its kin |
//!
//! Neither is enough alone. Where both are equal, the optimiser gives equal results.
//!
//! A position could still reach an attribute, unseen by both. So in the text without its layout,
//! `__builtin_LINE()` and its kin are no constants, and a text that needs one has no IR view.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use gpumake_engine::{Command, Digest, Hasher, search};

use crate::nvcc::module_id::ModuleId;
use crate::nvcc::plan::Views;
use crate::nvcc::preprocessed::Place;
use crate::nvcc::step::{DEVICE_C, GENERATED_C, MAKES_MODULE_ID, MODULE_ID, SOURCE_PATH, STUB};
use crate::nvcc::words::Words;
use crate::text::{self, Marker};
use gpumake_toolchain::identifier::is_word;

/// Starts of the names that the front end numbers: locals and the members of a parameter pack by
/// their position, temporaries by count.
const NUMBERED_NAMES: [&str; 3] = [POSITIONAL_NAME, "__T", "__"];
pub(super) const POSITIONAL_NAME: &str = "__cuda_local_var_";

/// The calls that give a source position, each with an expression of its type that is no constant.
const POSITIONS: [(&str, &str); 4] = [
    ("__builtin_LINE()", "(+*(volatile unsigned*)8)"),
    ("__builtin_COLUMN()", "(+*(volatile unsigned*)8)"),
    ("__builtin_FILE()", "(+*(const char* volatile*)8)"),
    (
        "__builtin_source_location()",
        "(+*(const void* volatile*)8)",
    ),
];

/// cicc as `--fdevice-syntax-only` runs it. It writes the stub and the C view just as the full run
/// does, and the first of its [messages](super::messages).
pub(super) fn front_end(cicc: &Command, discarded: &Path) -> Command {
    device_code_to(cicc, discarded).arg("--device-syntax-only")
}

/// cicc on `text` in place of `original`, with every name that could differ between two builds made
/// the same. It gives `view`: unoptimised IR as under `-ltoir -Ofc=max`, or only its exit status.
pub(super) fn on_pinned_text(
    cicc: &Command,
    original: &Path,
    [text, id, ir]: [&Path; 3],
    view: Views,
) -> Command {
    let command = [GENERATED_C, STUB, DEVICE_C]
        .into_iter()
        .fold(device_code_to(cicc, ir), |command, option| {
            command.without(option, 2)
        });
    let command = (command
        .without(MAKES_MODULE_ID, 1)
        .without_starting("--Ofast-compile"))
    .replacing(original, text)
    .with(MODULE_ID, id)
    .with("--orig_src_file_name", "x.cu")
    .with(SOURCE_PATH, "/x.cu")
    .with("--include_file_name", "x.fatbin.c");
    match view {
        Views::Both => command.args(["--Ofast-compile=max", "-lto"]),
        _ => command.arg("--device-syntax-only"),
    }
}

fn device_code_to(cicc: &Command, path: &Path) -> Command {
    (cicc.clone().without("-olto", 2).without("-lto", 1))
        .without("--emit-optix-ir", 1)
        .without("-gen-lto", 1)
        .with("-o", path)
}

/// Puts every line of flat text on line 1, where no position can differ, and takes away the means
/// to ask for one.
pub(super) fn pin_lines(flat: &Path, to: &Path) -> io::Result<()> {
    let mut marker = Place::Source.marker().to_vec();
    text::rewrite(flat, to, |line, writer| {
        // Even before another marker: the compiler takes the first name for the source's.
        text::write_line(writer, &marker)?;
        if Marker::read(line).is_some() {
            line.clone_into(&mut marker);
            Ok(())
        } else if text::asks_for_its_place(line) {
            text::write_line(writer, &without_positions(line))
        } else {
            text::write_line(writer, line)
        }
    })
}

/// A call that is spelled in any other way is left to fail, under a name that nothing declares.
fn without_positions(line: &[u8]) -> Vec<u8> {
    POSITIONS
        .iter()
        .fold(line.to_vec(), |line, (call, variable)| {
            let name = call.trim_end_matches("()");
            search::replace(
                &search::replace(&line, call, variable),
                name,
                "__gpumake_position",
            )
        })
}

/// The digest of the C view, without the module id and the numbers in generated names.
pub(super) fn digest_c(path: &Path, id: &ModuleId, keep_markers: bool) -> io::Result<Digest> {
    let mut hasher = Hasher::default();
    let mut numbers = HashMap::new();
    text::for_each_line(path, |line| {
        if keep_markers || !(line.trim_ascii().is_empty() || Marker::read(line).is_some()) {
            match std::str::from_utf8(line) {
                Ok(line) => hasher.add(renumber(&line.replace(id.as_str(), "<id>"), &mut numbers)),
                Err(_) => hasher.add(line),
            }
        }
        Ok(())
    })?;
    Ok(hasher.finish())
}

/// Numbers generated names in their order of appearance, so that distinct names stay distinct.
fn renumber(line: &str, numbers: &mut HashMap<String, usize>) -> String {
    let mut renumbered = String::with_capacity(line.len());
    for piece in line.split_inclusive(|letter| !is_word(letter)) {
        let word = piece.trim_end_matches(|letter| !is_word(letter));
        let numbered = NUMBERED_NAMES.iter().find_map(|start| {
            let rest = word.strip_prefix(start)?;
            let tail =
                rest.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '_');
            rest.starts_with(|letter: char| letter.is_ascii_digit())
                .then_some(tail)
        });
        match numbered {
            Some(tail) => {
                let next = numbers.len();
                let number = numbers.entry(word.to_owned()).or_insert(next);
                renumbered += &format!("<{number}>{tail}{}", &piece[word.len()..]);
            }
            None => renumbered += piece,
        }
    }
    renumbered
}

#[cfg(test)]
mod tests {
    use super::*;

    fn renumbered(line: &str) -> String {
        renumber(line, &mut HashMap::new())
    }

    #[test]
    fn renumbering_keeps_names_apart() {
        assert_eq!(
            renumbered("__T7=__cuda_local_var_36_5_non_const_t+__T9*__T7+my__T1+__Type;"),
            "<0>=<1>non_const_t+<2>*<0>+my__T1+__Type;"
        );
        assert_eq!(renumbered("f(__2_1751_53_args)"), "f(<0>args)");
        assert_ne!(renumbered("__T1+__T2"), renumbered("__T1+__T1"));
    }
}
