//! The C fingerprint: a hash of each kernel and variable in the device code as cicc's front end
//! writes it, and of each function and type that they reach.
//!
//! It leaves out what the front end writes although no device code has a use for it: the host's
//! types and `constexpr` functions, and the members of enums, whose values stand in the code as
//! numbers. That is safe because this fingerprint answers for only one thing, the values that
//! positions put into the code; in a source that asks for a position, every function counts. For all
//! else it is a forecast of what the IR will show.
//!
//! A declaration is added as soon as it is both written and reached, so the outline of a file that
//! is cut short starts the whole file's.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use gpumake_engine::{Digest, search};
use gpumake_toolchain::identifier::is_word_byte;

use crate::formats::text::{self, Marker};
use crate::nvcc::module_id::ModuleId;

/// Starts of the names that the front end numbers: locals and the members of a parameter pack by
/// their position, temporaries and unnamed types by count.
const NUMBERED_NAMES: [&str; 4] = [POSITIONAL_NAME, "__T", "__C", "__"];
pub(super) const POSITIONAL_NAME: &str = "__cuda_local_var_";

/// The first words of a static function, and of the alignment that stands before a member function.
const PRIVATE_STARTS: [&[u8]; 2] = [b"___device__ static ", b"__asm__ "];

/// What a declaration's first word makes it, unless it turns out to have a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Struct,
    Enum,
    Typedef,
    FunctionOrVariable,
}

/// How to read the device code that one run of cicc wrote.
#[derive(Clone, Copy)]
pub(super) struct Outline<'a> {
    pub(super) device_c: &'a Path,
    pub(super) module_id: &'a ModuleId,
    pub(super) keeps_lines: bool,
    pub(super) keeps_unused_functions: bool,
}

impl Outline<'_> {
    /// The hashes of the declarations, one after another. If the last seems to have no end, the hash
    /// of the whole file stands for it.
    pub(super) fn read(self) -> io::Result<Vec<u8>> {
        let mut outline = Vec::new();
        if !self.for_each_declaration(|hash, _| outline.extend(hash.as_bytes()))? {
            outline.extend(Digest::of_file(self.device_c)?.as_bytes());
        }
        Ok(outline)
    }

    /// The outline of as much as a running cicc has written.
    pub(super) fn read_start(self) -> io::Result<Vec<u8>> {
        let mut outline = Vec::new();
        self.for_each_declaration(|hash, _| outline.extend(hash.as_bytes()))?;
        Ok(outline)
    }

    /// Calls `take` with the hash and the symbol of each declaration that counts, and says whether
    /// the last one has ended.
    pub(super) fn for_each_declaration(self, take: impl FnMut(Digest, &[u8])) -> io::Result<bool> {
        let mut reader = Reader {
            take,
            keeps_unused_functions: self.keeps_unused_functions,
            unreached: HashMap::new(),
            reached: HashSet::new(),
            current: Declaration::default(),
        };
        text::for_each_line(self.device_c, |line| {
            if line.starts_with(b"#") {
                // Between declarations, a directive may be the host's.
                let is_inside = reader.current.kind.is_some();
                if Marker::read(line).map_or(is_inside, |_| self.keeps_lines) {
                    reader.current.text.extend(line);
                }
            } else if search::contains(line, self.module_id.as_str()) {
                reader.take_code(&ModuleId::neutral().in_place_of(self.module_id, line));
            } else {
                reader.take_code(line);
            }
            Ok(())
        })?;
        Ok(reader.current.kind.is_none())
    }
}

struct Reader<F> {
    take: F,
    keeps_unused_functions: bool,
    /// By name, the declarations that count only once something uses them.
    unreached: HashMap<Vec<u8>, Vec<Finished>>,
    reached: HashSet<Vec<u8>>,
    current: Declaration,
}

struct Finished {
    hash: Digest,
    /// The words in it, with a space after each.
    words: Vec<u8>,
}

/// A declaration at the top level, while it is being read.
#[derive(Default)]
struct Declaration {
    /// With generated names numbered from its own start.
    text: Vec<u8>,
    numbers: HashMap<Vec<u8>, usize>,
    words: Vec<u8>,
    kind: Option<Kind>,
    name: Vec<u8>,
    /// Whether its name is over, and a size, a value or a body has begun.
    is_named: bool,
    has_value: bool,
    has_body: bool,
    braces: usize,
    parentheses: usize,
}

impl<F: FnMut(Digest, &[u8])> Reader<F> {
    fn take_code(&mut self, mut line: &[u8]) {
        while !line.is_empty() {
            let (token, rest) = line.split_at(token_length(line));
            if self.current.take(token, rest) {
                self.finish_declaration();
            }
            line = rest;
        }
    }

    fn finish_declaration(&mut self) {
        let Declaration {
            text,
            words,
            kind,
            name,
            has_value,
            has_body,
            ..
        } = std::mem::take(&mut self.current);
        let is_private =
            PRIVATE_STARTS.iter().any(|it| words.starts_with(it)) || name.starts_with(b"__T");
        let is_root = match kind {
            Some(Kind::FunctionOrVariable) => self.keeps_unused_functions || !is_private,
            Some(Kind::Struct | Kind::Enum) if !has_body && !has_value => return,
            _ => has_value,
        };
        let finished = Finished {
            hash: Digest::of(text),
            words,
        };
        if !is_root && !self.reached.contains(&name) {
            return self.unreached.entry(name).or_default().push(finished);
        }
        (self.take)(finished.hash, &name);
        let mut pending = vec![finished.words];
        while let Some(words) = pending.pop() {
            for word in words.split(|byte| *byte == b' ') {
                let Some((name, declarations)) = self.unreached.remove_entry(word) else {
                    continue;
                };
                for Finished { hash, words } in declarations {
                    (self.take)(hash, &name);
                    pending.push(words);
                }
                self.reached.insert(name);
            }
        }
    }
}

impl Declaration {
    /// Adds a token, which `rest` follows in its line, and says whether it is the last.
    fn take(&mut self, token: &[u8], rest: &[u8]) -> bool {
        let is_enumerator = self.braces > 0 && self.kind == Some(Kind::Enum);
        let is_outermost = self.braces == 0 && self.parentheses == 0;
        match token {
            [first, ..] if is_word_byte(*first) && !is_enumerator => {
                self.take_word(token, is_outermost);
                return false;
            }
            b"{" => (self.braces, self.has_body) = (self.braces + 1, true),
            b"}" => self.braces = self.braces.saturating_sub(1),
            // A pointer to a function has its name in parentheses.
            b"(" if !(is_outermost && rest.starts_with(b"*")) => self.parentheses += 1,
            b")" => self.parentheses = self.parentheses.saturating_sub(1),
            b"=" => self.has_value |= is_outermost,
            _ => {}
        }
        self.is_named |= is_outermost && matches!(token, b"{" | b"=" | b"[");
        if !is_enumerator && (self.kind.is_some() || token != b" ") {
            self.text.extend(token);
        }
        let is_function = self.kind == Some(Kind::FunctionOrVariable) && !self.has_value;
        self.braces == 0 && (token == b";" || (token == b"}" && is_function))
    }

    fn take_word(&mut self, word: &[u8], is_outermost: bool) {
        self.kind.get_or_insert(match word {
            b"struct" | b"union" => Kind::Struct,
            b"enum" => Kind::Enum,
            b"typedef" => Kind::Typedef,
            _ => Kind::FunctionOrVariable,
        });
        if is_outermost && !self.is_named && word != b"__attribute__" {
            word.clone_into(&mut self.name);
        }
        self.words.extend(word);
        self.words.push(b' ');
        let Some(tail) = after_number(word) else {
            return self.text.extend(word);
        };
        // Numbering them anew, rather than dropping the numbers, keeps distinct names distinct.
        let next = self.numbers.len();
        let number = self.numbers.entry(word.to_vec()).or_insert(next);
        self.text.extend(format!("<{number}>").bytes());
        self.text.extend(tail);
    }
}

/// What follows the numbers in a name that the front end has numbered.
fn after_number(word: &[u8]) -> Option<&[u8]> {
    let mut rests = (NUMBERED_NAMES.iter()).filter_map(|start| word.strip_prefix(start.as_bytes()));
    let rest = rests.find(|rest| rest.first().is_some_and(u8::is_ascii_digit))?;
    let is_numeral = |byte: &&u8| byte.is_ascii_digit() || **byte == b'_';
    Some(&rest[rest.iter().take_while(is_numeral).count()..])
}

/// The length of the word, the literal or the single character that `code` starts with.
fn token_length(code: &[u8]) -> usize {
    match code[0] {
        quote @ (b'"' | b'\'') => {
            let mut end = 1;
            while let Some(byte) = code.get(end).filter(|byte| **byte != quote) {
                end += if *byte == b'\\' { 2 } else { 1 };
            }
            code.len().min(end + 1)
        }
        _ => (code.iter().take_while(|byte| is_word_byte(**byte)).count()).max(1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEVICE_C: &str = "struct __C1;struct Host;
enum E {
A,
B};
struct Host {
int h;};
struct __C1 {int inner;};
typedef struct __C1 Alias;
typedef void (*Callback)(Alias);
struct Used {
Callback c; enum E e;} __attribute__((__aligned__(8)));
static  __device__  const char __T4[3] = \"};\";
___device__(static  __no_sc__) __inline__ void helper(const char *);
___device__(static  __no_sc__) __inline__ int unused(struct Host host){{ return 1; }}
# 4 \"k.cu\"
__global__ void kernel(
struct Used u){
{ int __cuda_local_var_61_5_non_const_a, __T7, __T9;
#pragma unroll 2
__T7 = __T9; helper(0);
}}
___device__(static  __no_sc__) __inline__ void helper(const char *text){{ text = __T4; }}
";

    fn declarations(text: &str) -> Vec<(Digest, String)> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs_err::write(&file, text).unwrap();
        let mut all = Vec::new();
        let take = |hash, name: &[u8]| all.push((hash, String::from_utf8_lossy(name).into()));
        let outline = Outline {
            device_c: file.path(),
            module_id: &ModuleId::neutral(),
            keeps_lines: false,
            keeps_unused_functions: false,
        };
        outline.for_each_declaration(take).unwrap();
        all
    }

    #[test]
    fn has_the_code_and_the_types_that_it_reaches() {
        let names = Vec::from_iter(declarations(DEVICE_C).into_iter().map(|(_, name)| name));
        assert_eq!(
            names,
            [
                "kernel", "Used", "helper", "Callback", "E", "Alias", "__C1", "helper", "__T4"
            ]
        );
    }

    #[test]
    fn follows_the_device_code_alone() {
        let hashes = |text: &str| Vec::from_iter(declarations(text).into_iter().map(|it| it.0));
        let is_seen = |old, new| hashes(&DEVICE_C.replace(old, new)) != hashes(DEVICE_C);
        for (old, new) in [
            ("int h;", "long h;"),
            ("return 1", "return 2"),
            ("B}", "B,C}"),
            ("61_5", "62_7"),
            ("__C1", "__C2"),
            ("# 4", "# 5"),
        ] {
            assert!(!is_seen(old, new), "{new}");
        }
        for (old, new) in [
            ("int inner", "long inner"),
            ("(8)", "(16)"),
            ("\"};", "\"}}"),
            ("= __T9", "= __T7"),
            ("unroll 2", "unroll 3"),
        ] {
            assert!(is_seen(old, new), "{new}");
        }
    }

    #[test]
    fn a_file_that_is_cut_short_gives_the_start_of_the_outline() {
        let whole = declarations(DEVICE_C);
        for end in 0..DEVICE_C.len() {
            assert!(whole.starts_with(&declarations(&DEVICE_C[..end])), "{end}");
        }
    }
}
