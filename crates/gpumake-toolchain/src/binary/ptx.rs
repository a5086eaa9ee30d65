//! The header and the kernels' signatures in PTX text.

use std::iter::Peekable;

use super::{Damage, Parameter, cubin_header};
use crate::arch::{Arch, Suffix};

/// A file of PTX.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ptx {
    /// The ISA's major and minor version.
    pub version: (u16, u16),
    /// The virtual architecture.
    pub arch: Arch,
    /// The kernels that it defines, in order.
    pub entries: Vec<Entry>,
}

/// A kernel's signature.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    /// The name that the driver knows it by.
    pub symbol: String,
    /// Its parameters, in order, at their offsets on the PTX's own architecture.
    pub parameters: Vec<Parameter>,
    /// Whether the driver may give them other offsets when it compiles the PTX for a later GPU.
    pub may_move: bool,
}

impl Entry {
    /// On every architecture, the parameters start at an address with at least this alignment.
    pub const START_ALIGNMENT: u32 = 16;
}

impl Ptx {
    /// Reads PTX.
    pub fn parse(text: &str) -> Result<Self, Damage> {
        let mut tokens = Tokens(text).peekable();
        let (version, arch) = header(&mut tokens)?;
        let mut entries = Vec::new();
        let mut depth = 0_isize;
        while let Some(token) = tokens.next() {
            match token {
                ".entry" => entries.extend(entry(&mut tokens, arch)?),
                "{" => depth += 1,
                "}" => depth -= 1,
                _ => {}
            }
        }
        if depth > 0 {
            return Err(Damage::new("the PTX ends inside a function"));
        }
        Ok(Self {
            version,
            arch,
            entries,
        })
    }
}

pub(super) fn is_ptx(start: &[u8]) -> bool {
    header(&mut Tokens(&String::from_utf8_lossy(start)).peekable()).is_ok()
}

fn header(tokens: &mut Peekable<Tokens>) -> Result<((u16, u16), Arch), Damage> {
    let mut value_of = |directive| tokens.next_if_eq(&directive).and_then(|_| tokens.next());
    let version = value_of(".version")
        .and_then(|version| version.split_once('.'))
        .and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)))
        .ok_or_else(|| Damage::new("the PTX does not start with .version"))?;
    let target = value_of(".target").unwrap_or_default();
    let number = target
        .trim_matches(|character: char| !character.is_ascii_digit())
        .parse()
        .map_err(|_| Damage::new("the PTX has no .target"))?;
    let arch = cubin_header::arch(number, target.ends_with('a'), target.ends_with('f'));
    Ok((version, arch))
}

/// Where the parameters start in constant memory. ptxas aligns each one's address, and not its offset.
fn parameters_start(arch: Arch) -> u32 {
    match arch.capability.number() {
        ..70 => 0x140,
        70..90 => 0x160,
        90..100 => 0x210,
        100.. => 0x380,
    }
}

/// What follows `.entry`, up to the body; nothing if it only declares a kernel.
fn entry(tokens: &mut Peekable<Tokens>, arch: Arch) -> Result<Option<Entry>, Damage> {
    let mut entry = Entry {
        symbol: tokens.next().unwrap_or_default().to_owned(),
        ..Entry::default()
    };
    let unreadable = |symbol: &str| Damage::new(format!("the signature of {symbol} is unreadable"));
    while tokens.peek() != Some(&"{") {
        match tokens.next().ok_or_else(|| unreadable(&entry.symbol))? {
            ".param" => {
                let parameter = parameter(tokens, parameters_start(arch), entry.parameters.last());
                let (parameter, alignment) = parameter.ok_or_else(|| unreadable(&entry.symbol))?;
                entry.parameters.push(parameter);
                // PTX with a suffix serves only the GPUs of one family.
                entry.may_move |= alignment > Entry::START_ALIGNMENT && arch.suffix == Suffix::None;
            }
            ".pragma" => drop(tokens.find(|&token| token == ";")),
            ";" => return Ok(None),
            _ => {}
        }
    }
    Ok(Some(entry))
}

/// What follows `.param`: `[.align N] .type [.ptr .space .align N] name[[count]]`. With its alignment.
fn parameter(
    tokens: &mut Peekable<Tokens>,
    start: u32,
    previous: Option<&Parameter>,
) -> Option<(Parameter, u32)> {
    let (mut element, mut alignment, mut count, mut is_pointer) = (None, 1, 1, false);
    while let Some(token) = tokens.next_if(|&token| token != "," && token != ")") {
        match token {
            // After `.ptr`, an alignment is that of the memory pointed to.
            _ if token.starts_with(".ptr") => is_pointer = true,
            ".align" if !is_pointer => alignment = tokens.next()?.parse().ok()?,
            "[" => count = tokens.next()?.parse().ok()?,
            _ => element = element.or(type_size(token)),
        }
    }
    let end = previous.map_or(Some(0), |last| last.offset.checked_add(last.size))?;
    let address = (start.checked_add(end)?).checked_next_multiple_of(element?.max(alignment))?;
    let (offset, size) = (address - start, element?.checked_mul(count)?);
    Some((Parameter { offset, size }, alignment))
}

fn type_size(token: &str) -> Option<u32> {
    if matches!(token, ".texref" | ".surfref" | ".samplerref") {
        return Some(8);
    }
    let name = token.strip_prefix('.')?.split('.').next()?;
    let bits: u32 = name.strip_prefix(['b', 's', 'u', 'f'])?.parse().ok()?;
    Some(bits / 8)
}

/// Words, strings and single punctuation marks, without comments.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let is_word =
            |character: char| character.is_ascii_alphanumeric() || "_$%.".contains(character);
        loop {
            let text = self.0.trim_start().trim_start_matches('\u{feff}');
            let first = text.chars().next()?;
            let through = |opening: usize, closing: &str| {
                let found = text[opening..].find(closing);
                found.map_or(text.len(), |end| opening + end + closing.len())
            };
            let (length, is_comment) = match first {
                '/' if text.starts_with("//") => (through(2, "\n"), true),
                '/' if text.starts_with("/*") => (through(2, "*/"), true),
                '"' => (through(1, "\""), false),
                _ if is_word(first) => (text.find(|it| !is_word(it)).unwrap_or(text.len()), false),
                _ => (first.len_utf8(), first.is_whitespace()),
            };
            let token;
            (token, self.0) = text.split_at(length);
            if !is_comment {
                return Some(token);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "// .entry hidden()\n.version 8.5\n.target sm_90a, debug\n";

    fn entries(text: &str) -> Vec<Entry> {
        Ptx::parse(&format!("{HEADER}{text}")).unwrap().entries
    }

    #[test]
    fn parameters_are_laid_out_by_their_own_alignment() {
        let found = entries(
            ".entry k(.param .u8 a, .param .u64 .ptr .global .align 256 b, .param .f32 c,
                      .param .align 16 .b8 d[48]) .maxntid 64, 2 .minnctapersm 3 { ret; }",
        );
        let layout = found[0].parameters.iter().map(|it| (it.offset, it.size));
        assert_eq!(Vec::from_iter(layout), [(0, 1), (8, 8), (16, 4), (32, 48)]);
    }

    #[test]
    fn declarations_comments_and_strings_define_no_kernel() {
        let found = entries(
            ".extern .entry other(.param .u32 a); /* .entry c() {} */ .file 1 \"// .entry {\"
             .visible .entry own() .pragma \"nounroll\"; { ret; }",
        );
        assert_eq!(Vec::from_iter(found.iter().map(|it| &it.symbol)), ["own"]);
    }

    #[test]
    fn text_that_ends_inside_a_kernel_is_an_error() {
        for text in [".entry k(.param .u32", ".entry k() { ret;"] {
            assert!(Ptx::parse(&format!("{HEADER}{text}")).is_err(), "{text}");
        }
    }
}
