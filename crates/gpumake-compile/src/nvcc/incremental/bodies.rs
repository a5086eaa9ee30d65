//! Writes a source again so that only some of its kernels have their bodies.
//!
//! Each body goes into an `if constexpr` on the kernel's *tag*, a hash of its `__PRETTY_FUNCTION__`,
//! which tells the instances of a template apart. A kernel that is left out has a comment with its tag
//! in its PTX. All code keeps its line and column.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::source::Source;

pub(super) type Tag = u64;

/// What `__global__` is defined as.
const GLOBAL: [&[u8]; 6] = [b"__attribute__", b"(", b"(", b"global", b")", b")"];

const TAG_COMMENT: &str = "// gpumake leaves out ";

/// The warnings on what is never used are false where bodies are left out.
const PRELUDE: &str = "#pragma nv_diag_suppress 177, 550
__attribute__((device)) constexpr unsigned long long __gpumake_tag(const char* name) {
    unsigned long long hash = 14695981039346656037ull;
    while (*name) hash = (hash ^ (unsigned char)*name++) * 1099511628211ull;
    return hash >> 1;
}
__attribute__((device)) constexpr bool __gpumake_keeps(unsigned long long tag) {
";

const OPENING: &str = "constexpr auto __gpumake_own = ::__gpumake_tag(__PRETTY_FUNCTION__); \
                       if constexpr (::__gpumake_keeps(__gpumake_own))";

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

    /// Writes the source with only the bodies of the kernels that have these tags.
    pub(super) fn write(&self, source: &Source, kept: &[Tag], to: &Path) -> io::Result<()> {
        let mut writer = BufWriter::with_capacity(1 << 16, fs_err::File::create(to)?);
        // The compiler takes the first line's name for the source's.
        let first_line = source.text.split_inclusive(|byte| *byte == b'\n').next();
        writer.write_all(first_line.unwrap_or_default())?;
        let cases = String::from_iter(kept.iter().map(|tag| format!("case {tag}: return true;\n")));
        writeln!(
            writer,
            "{PRELUDE}switch (tag) {{ {cases} }} return false; }}"
        )?;
        let closing =
            format!(r#" else {{ asm volatile("{TAG_COMMENT}%0" :: "n"(__gpumake_own)); }}"#);
        let mut written = 0;
        for &(open, close) in &self.0 {
            // cicc gives the return from an empty body another column. Only the skeleton needs its tag.
            if !kept.is_empty() && source.text[open + 1..close].trim_ascii().is_empty() {
                continue;
            }
            // Each brace is written twice in one place, once for the function and once for the `if`.
            for (brace, between) in [(open, OPENING), (close, &closing)] {
                writer.write_all(&source.text[written..=brace])?;
                writer.write_all(between.as_bytes())?;
                writer.write_all(&source.way_back_to(brace))?;
                written = brace;
            }
        }
        writer.write_all(&source.text[written..])?;
        writer.flush()
    }
}

/// The tag in the PTX of a kernel whose body was left out.
pub(super) fn tag_in(kernel: &str) -> Option<Tag> {
    kernel
        .split_once(TAG_COMMENT)?
        .1
        .lines()
        .next()?
        .trim()
        .parse()
        .ok()
}
