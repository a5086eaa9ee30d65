//! The C fingerprint: a hash of each kernel and variable in the device code as cicc's front end
//! writes it, and of each function and type that they reach.
//!
//! It leaves out what the front end writes although no device code has a use for it: the host's
//! types and `constexpr` functions, and the members of enums, whose values stand where the code
//! uses them. That is safe because this fingerprint answers for only one thing, the values that
//! positions put into the code; in a source that asks for a position, every function counts. For all
//! else it is a forecast of what the IR will show.
//!
//! A declaration is added as soon as it is both written and reached, so the outline of a file that
//! is cut short starts the whole file's.

use std::collections::{HashMap, HashSet};
use std::io;

use gpumake_engine::Digest;

use crate::nvcc::device_c::{Declaration, DeviceC, Kind, TEMPORARY, Words};
use crate::nvcc::module_id::ModuleId;

/// The first words of a static function, and of the alignment that stands before a member function.
const PRIVATE_STARTS: [&[&str]; 2] = [&["___device__", "static"], &["__asm__"]];

/// How to read the device code that one run of cicc wrote.
#[derive(Clone, Copy)]
pub(super) struct Outline<'a> {
    pub(super) device_c: DeviceC<'a>,
    pub(super) keeps_lines: bool,
    pub(super) keeps_unused_functions: bool,
}

impl Outline<'_> {
    /// The hashes of the declarations, one after another. If the last seems to have no end, the hash
    /// of the whole file stands for it.
    pub(super) fn read(self) -> io::Result<Vec<u8>> {
        let mut outline = Vec::new();
        if !self.for_each_declaration(|hash, _| outline.extend(hash.as_bytes()))? {
            outline.extend(Digest::of_file(self.device_c.path)?.as_bytes());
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
        };
        let neutral = ModuleId::neutral();
        (self.device_c).for_each_declaration(&neutral, self.keeps_lines, |it| reader.add(it))
    }
}

struct Reader<F> {
    take: F,
    keeps_unused_functions: bool,
    /// By name, the declarations that count only once something uses them.
    unreached: HashMap<Vec<u8>, Vec<Finished>>,
    reached: HashSet<Vec<u8>>,
}

struct Finished {
    hash: Digest,
    words: Words,
}

impl<F: FnMut(Digest, &[u8])> Reader<F> {
    fn add(&mut self, declaration: Declaration) {
        let is_private = (PRIVATE_STARTS.iter()).any(|it| declaration.words.start_with(it))
            || declaration.name.starts_with(TEMPORARY.as_bytes());
        let is_root = match declaration.kind {
            _ if declaration.is_incomplete_type() => return,
            Some(Kind::FunctionOrVariable) => self.keeps_unused_functions || !is_private,
            _ => declaration.has_value,
        };
        let name = declaration.name;
        let finished = Finished {
            hash: Digest::of(declaration.text),
            words: declaration.words,
        };
        if !is_root && !self.reached.contains(&name) {
            return self.unreached.entry(name).or_default().push(finished);
        }
        (self.take)(finished.hash, &name);
        let mut pending = vec![finished.words];
        while let Some(words) = pending.pop() {
            for (word, _) in words.iter() {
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
            device_c: DeviceC {
                path: file.path(),
                module_id: &ModuleId::neutral(),
            },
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
