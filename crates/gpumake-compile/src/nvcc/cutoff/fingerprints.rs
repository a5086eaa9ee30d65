//! The two fingerprints of a pass's device code that can be had without optimising it.
//!
//! | fingerprint | what it hashes | blind to |
//! |---|---|---|
//! | C | the reachable device code, as the front end writes it | some attributes, such as `__maxnreg__` |
//! | IR | unoptimised LTO IR of the source without its layout | `__builtin_LINE()` and its kin |
//!
//! Neither is enough alone. Where both are equal, the optimiser gives equal results.
//!
//! A position could still reach an attribute, unseen by both. So in the source without its layout,
//! `__builtin_LINE()` and its kin are no constants, and a source that needs one has no IR fingerprint.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use gpumake_engine::{Command, Digest, Hasher, search};
use gpumake_toolchain::identifier::is_word;

use crate::formats::text::{self, Marker};
use crate::nvcc::command_line::CommandLine;
use crate::nvcc::module_id::ModuleId;
use crate::nvcc::preprocessed::FileKind;
use crate::nvcc::tool_options::{
    DEVICE_C, GENERATED_C, LTO_OUTPUT, MAKES_MODULE_ID, MODULE_ID, SOURCE_NAME, SOURCE_PATH, STUB,
    WRAPPER_NAME,
};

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

/// cicc as `--fdevice-syntax-only` runs it. It writes the stub and the generated C just as the full run
/// does, and the first of its [messages](super::messages).
pub(super) fn front_end(cicc: &Command, discarded: &Path) -> Command {
    device_code_to(cicc, discarded).arg("--device-syntax-only")
}

/// How far cicc goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    /// It gives only its exit status.
    Syntax,
    /// It gives unoptimised IR, as under `-ltoir -Ofc=max`.
    Ir,
}

/// cicc with every name that could differ between two builds made the same.
pub(super) fn neutral_command(cicc: &Command, id: &Path, ir: &Path, until: Until) -> Command {
    let command = device_code_to(cicc, ir)
        .without_options([GENERATED_C, STUB, DEVICE_C])
        .without_switch(MAKES_MODULE_ID)
        .without_starting(&["--Ofast-compile"])
        .with(MODULE_ID, id)
        .with(SOURCE_NAME, "x.cu")
        .with(SOURCE_PATH, "/x.cu")
        .with(WRAPPER_NAME, "x.fatbin.c");
    match until {
        Until::Syntax => command.arg("--device-syntax-only"),
        Until::Ir => command.args(["--Ofast-compile=max", "-lto"]),
    }
}

fn device_code_to(cicc: &Command, path: &Path) -> Command {
    (cicc
        .clone()
        .without_options([LTO_OUTPUT])
        .without_switch("-lto"))
    .without_switch("--emit-optix-ir")
    .without_switch("-gen-lto")
    .with("-o", path)
}

/// Puts every line of a stripped source on line 1, where no position can differ, and takes away the means
/// to ask for one.
pub(super) fn pin_lines(stripped: &Path, to: &Path) -> io::Result<()> {
    let mut marker = FileKind::Source.marker().to_vec();
    text::rewrite(stripped, to, |line, writer| {
        // Even before another marker: the compiler takes the first name for the source's.
        text::write_line(writer, &marker)?;
        if Marker::read(line).is_some() {
            line.clone_into(&mut marker);
            Ok(())
        } else if text::uses_source_location(line) {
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

/// The C fingerprint: a hash of the generated C without the module id and the numbers in generated names.
pub(super) fn of_device_c(path: &Path, id: &ModuleId, keep_markers: bool) -> io::Result<Digest> {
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
    for piece in line.split_inclusive(|character| !is_word(character)) {
        let word = piece.trim_end_matches(|character| !is_word(character));
        let numbered = NUMBERED_NAMES.iter().find_map(|start| {
            let rest = word.strip_prefix(start)?;
            let tail = rest.trim_start_matches(|character: char| {
                character.is_ascii_digit() || character == '_'
            });
            rest.starts_with(|character: char| character.is_ascii_digit())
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
