//! Reads a command line of gcc or clang.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Language;

use super::options::{
    HARMLESS_FORWARDS, NOT_COMPILING, PLAIN, RECORDS_LINES, SIDE_FILES, WITH_VALUE,
};
use crate::headers::SetupFlags;
use crate::pass_through::{Reason, Stop};

/// Which headers a depfile lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DepfileScope {
    AllHeaders,
    UserHeaders,
}

/// A command line with one source.
#[derive(Clone, Debug, Default)]
pub(crate) struct Arguments {
    /// Every argument but the output and those about the depfile, in order.
    pub(crate) kept: Vec<String>,
    /// The arguments about the depfile, but for its path.
    pub(crate) depfile_flags: Vec<String>,
    pub(crate) depfile_scope: Option<DepfileScope>,
    pub(crate) depfile: Option<PathBuf>,
    pub(crate) source: PathBuf,
    pub(crate) output: Option<PathBuf>,
    /// The folders of `-B`.
    tool_folders: Vec<PathBuf>,
    language: Option<String>,
    setup: Vec<String>,
}

impl Arguments {
    /// Reads a call that compiles one file, or with `-E` preprocesses one.
    pub(crate) fn read(args: &[String], directory: &Path) -> Result<Self, Stop> {
        let mut read = Self::default();
        let mut sources = Vec::new();
        let mut language = None;
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let starts = |prefixes: &[&str]| prefixes.iter().any(|start| arg.starts_with(start));
            if starts(&SIDE_FILES) && !forwards_harmlessly(arg) {
                return Err(Reason::SideFiles.of(arg));
            } else if let Some(&(flag, sets_up)) =
                WITH_VALUE.iter().find(|(flag, _)| starts(&[flag]))
            {
                let next = if arg == flag { args.next() } else { None };
                let typed = std::iter::once(arg).chain(next).cloned();
                let value = next.map_or(&arg[flag.len()..], String::as_str);
                match flag {
                    _ if value.is_empty() || arg == "-I-" => {
                        return Err(Reason::UnknownOption.of(arg));
                    }
                    "-o" => read.output = Some(value.into()),
                    "-MF" => read.depfile = Some(value.into()),
                    "-MT" | "-MQ" => read.depfile_flags.extend(typed),
                    _ => {
                        if flag == "-x" {
                            language = Some(value.to_owned());
                        } else if flag == "-B" {
                            read.tool_folders.push(value.into());
                        }
                        read.setup.extend(typed.clone().filter(|_| sets_up));
                        read.kept.extend(typed);
                    }
                }
            } else if arg.starts_with('-') {
                read.take_switch(arg, starts(&PLAIN), directory)?;
            } else {
                sources.push(arg);
                read.language.clone_from(&language);
                read.kept.push(arg.clone());
            }
        }
        match sources[..] {
            [source] => read.source = source.into(),
            [] => return Err(Reason::NotACompile.of("no source")),
            _ => return Err(Reason::SeveralSources.of(sources[1])),
        }
        read.check()
    }

    /// Whether `args` ask for an object at all.
    pub(crate) fn check_mode(args: &[String]) -> Result<(), Stop> {
        let has = |flag: &str| args.iter().any(|arg| arg == flag);
        let is_source = |arg: &&String| Language::of(Path::new(arg)).is_some_and(Language::is_host);
        if let Some(flag) = NOT_COMPILING.iter().find(|flag| has(flag)) {
            return Err(Reason::NotACompile.of(flag));
        }
        match args.iter().find(is_source) {
            _ if has("-S") => Err(Reason::UnknownOption.of("-S")),
            _ if has("-c") => Ok(()),
            Some(source) => Err(Reason::CompileAndLink.of(source)),
            None => Err(Reason::NotACompile.of("no -c")),
        }
    }

    /// The flags that decide the search path, the target and the programs, for an empty file.
    pub(crate) fn setup_flags(&self) -> SetupFlags {
        // The driver's name decides the language of a `.c` file, and C++ has the longer path.
        let language = match (&self.language, Language::of(&self.source)) {
            (Some(stated), _) => stated,
            (None, Some(Language::C)) => "c",
            (None, _) => "c++",
        };
        let mut flags = self.setup.clone();
        flags.extend(["-w", "-x", language].map(String::from));
        let tool_folders = self.tool_folders.clone();
        SetupFlags {
            flags,
            tool_folders,
        }
    }

    /// Has a `.c` file taken for C++, as `g++` and `clang++` do.
    pub(crate) fn run_by(mut self, driver: &Path) -> Self {
        if gpumake_toolchain::program::file_name(driver).contains("++") {
            self.language.get_or_insert_with(|| "c++".to_owned());
        }
        self
    }

    /// Whether the object records, or depends on, where in the source its code came from.
    pub(crate) fn records_lines(&self) -> bool {
        let records = |flag: &String| {
            flag != "-g0" && RECORDS_LINES.iter().any(|start| flag.starts_with(start))
        };
        self.kept.iter().any(records)
    }

    fn take_switch(&mut self, arg: &str, plain: bool, directory: &Path) -> Result<(), Stop> {
        match arg {
            "-MD" | "-MMD" | "-MP" => {
                self.depfile_scope = match arg {
                    "-MD" => Some(DepfileScope::AllHeaders),
                    "-MMD" => Some(DepfileScope::UserHeaders),
                    _ => self.depfile_scope,
                };
                self.depfile_flags.push(arg.to_owned());
                return Ok(());
            }
            "-c" | "-E" | "-w" => {}
            "-" => return Err(Reason::SpecialInput.of(arg)),
            _ if !plain => return Err(Reason::UnknownOption.of(arg)),
            // A list for a sanitiser, a linker script or the like.
            _ if arg.starts_with("-f") && names_a_file(arg, directory) => {
                return Err(Reason::SideFiles.of(arg));
            }
            _ if arg.starts_with("-W") || arg.starts_with("-fdiagnostics") => {}
            _ => self.setup.push(arg.to_owned()),
        }
        self.kept.push(arg.to_owned());
        Ok(())
    }

    fn check(self) -> Result<Self, Stop> {
        let known = match &self.language {
            Some(stated) => matches!(stated.as_str(), "c" | "c++"),
            None => Language::of(&self.source).is_some_and(Language::is_host),
        };
        let about_depfile = self.depfile.is_some() || !self.depfile_flags.is_empty();
        if !known {
            Err(Reason::UnknownLanguage.of(self.source.display()))
        } else if about_depfile && self.depfile_scope.is_none() {
            Err(Reason::Refused.of("depfile options without -MD"))
        } else {
            Ok(self)
        }
    }
}

fn forwards_harmlessly(arg: &str) -> bool {
    HARMLESS_FORWARDS.iter().any(|(start, harmless)| {
        let is_harmless = |part: &str| harmless.iter().any(|start| part.starts_with(start));
        arg.strip_prefix(start)
            .is_some_and(|parts| parts.split(',').all(is_harmless))
    })
}

/// Whether `arg`, unless it is an option, or what follows any `=` in it is the name of a file.
pub(crate) fn names_a_file(arg: &str, directory: &Path) -> bool {
    let is_file = |name: &str| directory.join(name).is_file();
    (!arg.starts_with('-') && is_file(arg))
        || (arg.match_indices('=')).any(|(at, _)| is_file(&arg[at + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Arguments, Stop> {
        let args: Vec<_> = line.split(' ').map(String::from).collect();
        Arguments::check_mode(&args)?;
        Arguments::read(&args, Path::new("/"))
    }

    #[test]
    fn separates_the_output_and_the_depfile_from_the_rest() {
        let read = read("-D A -Ii -O2 -Wall -MD -MT t -MF k.d -ok.o -c k.cpp").unwrap();
        assert_eq!(read.kept, ["-D", "A", "-Ii", "-O2", "-Wall", "-c", "k.cpp"]);
        assert_eq!(read.depfile_flags, ["-MD", "-MT", "t"]);
        assert_eq!(read.setup_flags().flags, ["-Ii", "-O2", "-w", "-x", "c++"]);
        assert_eq!(read.output, Some("k.o".into()));
        assert_eq!(read.depfile, Some("k.d".into()));
    }

    #[test]
    fn knows_which_objects_record_lines() {
        for (flag, records) in [("-g1", true), ("-flto=auto", true), ("-g0", false)] {
            assert_eq!(
                read(&format!("-c k.c {flag}")).unwrap().records_lines(),
                records
            );
        }
    }

    #[test]
    fn takes_the_flags_that_distributions_add() {
        assert!(read("-c k.c -Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3 --std=c11").is_ok());
    }

    #[test]
    fn refuses_what_it_cannot_track() {
        for (line, reason) in [
            ("a.o -o a", Reason::NotACompile),
            ("a.c -o a", Reason::CompileAndLink),
            ("-c a.c b.c", Reason::SeveralSources),
            ("-c a.S", Reason::UnknownLanguage),
            ("-c a.c --novel", Reason::UnknownOption),
            ("-c a.c -gsplit-dwarf", Reason::SideFiles),
            ("-c a.c -Wp,-DX,-MD,a.d", Reason::SideFiles),
            ("-c -x c -", Reason::SpecialInput),
            ("-c a.c -fuse-line-directives", Reason::SideFiles),
            (
                "-c a.c -fbasic-block-sections=list=etc/passwd",
                Reason::SideFiles,
            ),
            ("-c a.c -fsanitize-ignorelist=etc/passwd", Reason::SideFiles),
        ] {
            assert_eq!(read(line).unwrap_err().reason(), reason, "{line}");
        }
    }
}
