//! Reads what `/E` prints, for the files of a compile and for all that no key can capture.
//!
//! `/showIncludes` would not do: it speaks the user's language, and shows no macro's expansion.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Observations, Output, Product, Stamp, search};
use gpumake_toolchain::identifier::is_word_byte;

use super::arguments::Arguments;
use super::flavour::Flavour;
use crate::formats::literals::{CLOCK_MACROS, Literals};
use crate::formats::text::Marker;
use crate::formats::windows_text;
use crate::headers::scan::IncludeScan;
use crate::pass_through::{Reason, Stop};
use crate::plan::{Context, HeadersRead, StepResult};

/// What one preprocessed source shows.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    /// The files that its markers name. cl's markers do not tell an `#include` from a `#line`.
    named: Vec<PathBuf>,
    /// Those whose first line appears, in order.
    pub(crate) entered: Vec<PathBuf>,
    literals: Literals,
    /// The first line that declares or imports a module.
    module: Option<String>,
}

impl Listing {
    pub(crate) fn read(text: &[u8]) -> Self {
        let (mut listing, mut seen) = (Self::default(), HashSet::new());
        for line in text.split(|byte| *byte == b'\n') {
            if let Some(marker) = Marker::read_either_form(line) {
                let is_first = marker.number == b"1";
                if seen.insert((marker.name, is_first)) {
                    listing.named.extend(marker.file());
                    listing.entered.extend(marker.file().filter(|_| is_first));
                }
                continue;
            }
            listing.literals.take(line);
            if listing.module.is_none() && concerns_a_module(line) {
                listing.module = Some(String::from_utf8_lossy(line.trim_ascii()).into_owned());
            }
        }
        listing
    }

    /// The result of a step that has no messages, and that read what the `compiler` has listed in the
    /// file `text`.
    pub(crate) fn result<'a>(
        &self,
        context: &Context<'_>,
        (compiler, arguments): (&Command, &Arguments),
        text: &Path,
    ) -> Result<StepResult<'a>, Stop> {
        if let Some(line) = &self.module {
            return Err(Reason::Modules.of(line));
        }
        // cl does not let its macros of the time be redefined, so a use cannot be marked. One shows
        // in a literal, or else in a pragma that was left unexpanded.
        let is_unmarked = arguments.flavour == Flavour::Microsoft;
        let names_clock = |text: &[u8]| CLOCK_MACROS.iter().any(|it| search::contains(text, it));
        let mut may_use_time = is_unmarked
            && (self.literals.has_time || names_clock(arguments.directives.join(" ").as_bytes()));
        let mut observations = self.literals.observations();
        let mut directives = compiler.without_args().args(&arguments.directives);
        let mut files = vec![context.job.subject().to_owned()];
        let mut seen = HashSet::new();
        for name in self.named.iter().filter(|name| seen.insert(*name)) {
            let generated = generated_file(context.scratch, name);
            let is_generated = generated.is_some();
            let file = generated.unwrap_or_else(|| compiler.directory.join(name));
            let Some(contents) = file.is_file().then(|| std::fs::read(&file).ok()).flatten() else {
                observations = missing(name);
                continue;
            };
            let contents = windows_text::narrowed(&contents);
            let scan = IncludeScan::of_file(&contents);
            if scan.imports {
                return Err(Reason::TypeLibrary.of(name.display()));
            }
            may_use_time |= is_unmarked && names_clock(&contents);
            if is_generated {
                // The file will be gone, but the headers that it asks for can be shadowed.
                let names = scan.included.iter().map(|header| &header.path);
                for header in names.filter(|it| !context.scratch.join(it).is_file()) {
                    directives = directives.arg("-include").arg(header);
                }
            } else {
                files.push(file);
            }
        }
        if may_use_time {
            observations = Err("the code may use the time".to_owned());
        } else if self.named.is_empty() {
            observations = Err("the preprocessor named no file".to_owned());
        }
        let mut result = StepResult::from(Product::new(Output::default(), observations));
        result.headers = Some(HeadersRead {
            command: directives,
            files,
            text: text.to_owned(),
        });
        Ok(result)
    }
}

/// The file in `scratch` that `name` means, in whichever of its spellings the compiler has that folder.
fn generated_file(scratch: &Path, name: &Path) -> Option<PathBuf> {
    let own = scratch.join(name.file_name()?);
    (Stamp::at(&own).ok()? == Stamp::at(&scratch.join(name)).ok()?).then_some(own)
}

/// It may be a header whose name the compiler has spelled in a code page, and not just a `#line`.
fn missing(name: &Path) -> Result<Observations, String> {
    let name = name.display();
    Err(format!("the preprocessor names {name}, which is no file"))
}

/// Whether the line is such as `import std;`, `export module m;` or `module;`.
fn concerns_a_module(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    let line = (line.strip_prefix(b"export")).map_or(line, <[u8]>::trim_ascii_start);
    // A preprocessor may put a prefix of its own before the keyword.
    let line = (line
        .strip_prefix(b"__preprocessed_")
        .or(line.strip_prefix(b"__")))
    .unwrap_or(line);
    let Some(rest) = line
        .strip_prefix(b"import")
        .or(line.strip_prefix(b"module"))
    else {
        return false;
    };
    match rest.trim_ascii_start() {
        [b':', b':', ..] | [] => false,
        [b';' | b':' | b'<' | b'"', ..] => true,
        [first, ..] => is_word_byte(*first) && rest[0].is_ascii_whitespace(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_the_files_of_both_forms_of_marker() {
        let listing = Listing::read(
            b"#line 1 \"c:\\\\a b\\\\k.c\"\r\n  #line 7 \"k.y\"\r\n#line 9\r\n# 1 \"<built-in>\" 1\n\
              # 1 \"h.h\" 1 3\n#line 1 \"c:\\\\a b\\\\k.c\"\r\n#pragma once\r\n",
        );
        assert_eq!(listing.named, [r"c:\a b\k.c", "k.y", "h.h"].map(Path::new));
        assert_eq!(listing.entered, [r"c:\a b\k.c", "h.h"].map(Path::new));
    }

    #[test]
    fn tells_modules_from_names_like_their_keywords() {
        for line in [
            "import std;",
            " export  module a.b;",
            "module;",
            "import<x>;",
            "import :p;",
        ] {
            assert!(concerns_a_module(line.as_bytes()), "{line}");
        }
        for line in [
            "module = 1;",
            "imported x;",
            "module::f();",
            "import(a);",
            "module_ x;",
        ] {
            assert!(!concerns_a_module(line.as_bytes()), "{line}");
        }
    }
}
