//! Reads what `--dependency-file` writes: a make rule, and then an empty rule for each input.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths::from_bytes;

/// One input as written, and with make's escapes undone. lld escapes names; GNU ld and gold do not.
pub(super) type Spellings = [PathBuf; 2];

pub(super) fn read(file: &Path) -> io::Result<Vec<Spellings>> {
    let text = fs_err::read(file)?;
    parse(&text).ok_or_else(|| io::Error::other("the linker's dependency file is incomplete"))
}

/// Takes the names from the empty rules, which have one name a line and so allow spaces in it. The
/// first rule must list the same names, since a linker does not notice a full disk.
fn parse(text: &[u8]) -> Option<Vec<Spellings>> {
    let mut lines = text.split(|&byte| byte == b'\n');
    let rule = Vec::from_iter(lines.by_ref().take_while(|line| !line.is_empty()));
    let names = lines.filter(|line| !line.is_empty());
    let names: Vec<_> = (names.map(|line| line.strip_suffix(b":"))).collect::<Option<_>>()?;
    let inputs = words(&rule)
        .skip_while(|word| !word.ends_with(b":"))
        .skip(1);
    let spellings = |name: &&[u8]| [from_bytes(name).into(), from_bytes(&unescape(name)).into()];
    (!names.is_empty() && inputs.eq(words(&names))).then(|| names.iter().map(spellings).collect())
}

fn words<'a>(lines: &[&'a [u8]]) -> impl Iterator<Item = &'a [u8]> {
    let words = lines
        .iter()
        .flat_map(|line| line.split(|&byte| byte == b' '));
    words.filter(|word| !matches!(word, [] | [b'\\']))
}

fn unescape(mut name: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    while let [b'\\', byte @ (b' ' | b'#'), rest @ ..]
    | [b'$', byte @ b'$', rest @ ..]
    | [byte, rest @ ..] = name
    {
        plain.push(*byte);
        name = rest;
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_cut_short_is_refused() {
        let text = b"my app: \\\n a\\ b$$.a \\\n c.so \\\n c.so\n\na\\ b$$.a:\n\nc.so:\n\nc.so:";
        let plain = parse(text).unwrap().into_iter().map(|[_, plain]| plain);
        assert!(plain.eq(["a b$.a", "c.so", "c.so"].map(PathBuf::from)));
        assert!((0..text.len()).all(|length| parse(&text[..length]).is_none()));
    }
}
