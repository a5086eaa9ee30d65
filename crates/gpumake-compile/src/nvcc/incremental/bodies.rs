//! Writes a source again so that only some of its kernels have their bodies.
//!
//! A kernel is known by its *tag*, whose hash of `__PRETTY_FUNCTION__` tells the instances of a template
//! apart. One that is left out has a comment with its tag in its PTX. All code keeps its line and column.
//!
//! | of a body's instances, the part keeps | the body |
//! |---|---|
//! | all | stays as it is |
//! | some | starts with a `return` for the others. In a nested block, cicc would ignore `__restrict__` |
//! | none | is discarded by `if constexpr`, so that what it calls is not instantiated |

use std::collections::{BTreeSet, HashSet};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::source::Source;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Tag {
    hash: u64,
    /// The position of its body among the source's.
    body: usize,
}

/// What `__global__` is defined as.
const GLOBAL: [&[u8]; 6] = [b"__attribute__", b"(", b"(", b"global", b")", b")"];

const TAG_COMMENT: &str = "// gpumake leaves out ";

/// The warnings on what is never used or reached are false where bodies are left out.
const PRELUDE: &str = "#pragma nv_diag_suppress 111, 128, 177, 185, 550
__attribute__((device)) constexpr unsigned long long __gpumake_tag(const char* name) {
    unsigned long long hash = 14695981039346656037ull;
    while (*name) hash = (hash ^ (unsigned char)*name++) * 1099511628211ull;
    return hash >> 1;
}
__attribute__((device)) constexpr bool __gpumake_keeps(unsigned long long tag) {
";

const OWN_TAG: &str = "constexpr auto __gpumake_own = ::__gpumake_tag(__PRETTY_FUNCTION__);";
const IS_KEPT: &str = "::__gpumake_keeps(__gpumake_own)";

/// The offsets of the braces around each body.
pub(super) struct Bodies(Vec<(usize, usize)>);

impl Bodies {
    /// A brace that is mistaken for a body's gives a source that fails, or a kernel with no tag.
    pub(super) fn find(source: &Source) -> Self {
        let (mut bodies, mut tokens, mut matched) = (Vec::new(), source.tokens(), 0);
        while let Some(token) = tokens.next() {
            matched = match token.text {
                text if text == GLOBAL[matched] => matched + 1,
                text => usize::from(text == GLOBAL[0]),
            };
            if matched < GLOBAL.len() {
                continue;
            }
            let (mut depth, mut opening) = (0, None);
            matched = 0;
            for token in tokens.by_ref() {
                match token.text {
                    b"{" if depth == 0 => (depth, opening) = (1, Some(token.start)),
                    b"(" | b"{" => depth += 1,
                    b")" | b"}" => depth -= 1,
                    _ => {}
                }
                if depth <= 0 && matches!(token.text, b";" | b"}") {
                    bodies.extend(opening.zip(Some(token.start)));
                    break;
                }
            }
        }
        Self(bodies)
    }

    /// Writes the source with the bodies of the kernels that are `kept`, and without those of the
    /// `others`. With neither, all are left out.
    pub(super) fn write(
        &self,
        source: &Source,
        (kept, others): (&[Tag], &[Tag]),
        to: &Path,
    ) -> io::Result<()> {
        let mut writer = BufWriter::with_capacity(1 << 16, fs_err::File::create(to)?);
        // The compiler takes the first line's name for the source's.
        let first_line = source.text.split_inclusive(|byte| *byte == b'\n').next();
        writer.write_all(first_line.unwrap_or_default())?;
        let hashes = BTreeSet::from_iter(kept.iter().map(|tag| tag.hash));
        let cases = String::from_iter(hashes.iter().map(|it| format!("case {it}: return true;\n")));
        writeln!(
            writer,
            "{PRELUDE}switch (tag) {{ {cases} }} return false; }}"
        )?;

        let [kept, others] =
            [kept, others].map(|it| HashSet::<_>::from_iter(it.iter().map(|tag| tag.body)));
        let mut written = 0;
        // Adds `text` before the character at `offset`, which keeps its position.
        let mut insert = |offset: usize, text: String| {
            writer.write_all(&source.text[std::mem::replace(&mut written, offset)..offset])?;
            writer.write_all(text.as_bytes())?;
            writer.write_all(&source.way_back_to(offset))
        };
        for (body, &(open, close)) in self.0.iter().enumerate() {
            let comment =
                format!(r#"asm volatile("{TAG_COMMENT}%0 {body}" :: "n"(__gpumake_own));"#);
            let is_empty = source.text[open + 1..close].trim_ascii().is_empty();
            if !kept.contains(&body) {
                insert(open + 1, format!("{OWN_TAG} if constexpr ({IS_KEPT}) {{"))?;
                insert(close, format!("}} else {{ {comment} }}"))?;
            } else if others.contains(&body) && !is_empty {
                insert(
                    open + 1,
                    format!("{OWN_TAG} if constexpr (!{IS_KEPT}) {{ {comment} return; }}"),
                )?;
            }
        }
        writer.write_all(&source.text[written..])?;
        writer.flush()
    }
}

/// The tag in the PTX of a kernel whose body was left out.
pub(super) fn tag_in(kernel: &str) -> Option<Tag> {
    let mut numbers = kernel.split_once(TAG_COMMENT)?.1.split_whitespace();
    Some(Tag {
        hash: numbers.next()?.parse().ok()?,
        body: numbers.next()?.parse().ok()?,
    })
}
