//! The two views of a pass's device code that can be had without optimising it.
//!
//! | view | what it is | blind to |
//! |---|---|---|
//! | C | the reachable device code, as the front end writes it | some attributes, such as `__maxnreg__` |
//! | IR | unoptimised LTO IR of the text without its layout | `__builtin_LINE()` and its kin |
//!
//! Neither is enough alone. Where both are equal, the optimiser gives equal results.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use gpumake_engine::{Command, Digest, Hasher};

use crate::compile::nvcc::module_id::ModuleId;
use crate::compile::nvcc::step::{DEVICE_C, GENERATED_C, MAKES_MODULE_ID, MODULE_ID, STUB};
use crate::compile::nvcc::text::{self, Marker};
use crate::compile::nvcc::words::Words;
use crate::identifier::is_word;

/// Starts of the names that the front end numbers: locals and the members of a parameter pack by
/// their position, temporaries by count.
const NUMBERED_NAMES: [&str; 3] = [POSITIONAL_NAME, "__T", "__"];
pub(super) const POSITIONAL_NAME: &str = "__cuda_local_var_";

/// cicc as `--fdevice-syntax-only` runs it. It writes the stub, the C view and the front end's
/// warnings just as the full run does.
pub(super) fn front_end(cicc: &Command, discarded: &Path) -> Command {
    device_code_to(cicc, discarded).arg("--device-syntax-only")
}

/// cicc as `-ltoir -Ofc=max` runs it, on `text` in place of `original`, with every name that
/// could differ between two builds made the same.
pub(super) fn unoptimised_ir(
    cicc: &Command,
    original: &Path,
    [text, id, ir]: [&Path; 3],
) -> Command {
    let command = [GENERATED_C, STUB, DEVICE_C]
        .into_iter()
        .fold(device_code_to(cicc, ir), |command, option| {
            command.without(option, 2)
        });
    (command
        .without(MAKES_MODULE_ID, 1)
        .without_starting("--Ofast-compile"))
    .replacing(original, text)
    .with(MODULE_ID, id)
    .with("--orig_src_file_name", "x.cu")
    .with("--orig_src_path_name", "/x.cu")
    .with("--include_file_name", "x.fatbin.c")
    .args(["--Ofast-compile=max", "-lto"])
}

fn device_code_to(cicc: &Command, path: &Path) -> Command {
    (cicc.clone().without("-olto", 2).without("-lto", 1))
        .without("--emit-optix-ir", 1)
        .without("-gen-lto", 1)
        .with("-o", path)
}

/// Puts every line of flat text on line 1 of a system header, where no position can differ and no
/// warning can become an error.
pub(super) fn pin_lines(flat: &Path, to: &Path) -> io::Result<()> {
    text::rewrite(flat, to, |line, writer| {
        writer.write_all(b"# 1 \"x\" 3\n")?;
        text::write_line(writer, line)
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

/// Whether all of cicc's messages are the front end's, which a run of it gives anew. The
/// optimiser's hold line numbers, and could only be replayed outdated.
pub(super) fn is_from_front_end(messages: &[u8]) -> bool {
    String::from_utf8_lossy(messages).lines().all(|line| {
        line.is_empty()
            || line.starts_with([' ', '\t'])
            || line.starts_with("Remark: The warnings can be suppressed")
            || ["): warning #", "): remark #", "): note #"]
                .iter()
                .any(|kind| line.contains(kind))
    })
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

    #[test]
    fn tells_the_optimisers_messages_from_the_front_ends() {
        assert!(is_from_front_end(
            b"k.cu(4): warning #177-D: unused\n  int a;\n      ^\n\n"
        ));
        assert!(!is_from_front_end(
            b"k.cu(4): Warning: Cannot do atomic on local memory\n"
        ));
    }
}
