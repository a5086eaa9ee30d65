//! Reads the command line of `cl` or `clang-cl`, with its response files and variables.

use std::path::{Path, PathBuf, is_separator};

use gpumake_engine::Command;
use gpumake_toolchain::flags::windows_line;

use super::flavour::Flavour;
use super::options::{self, Role};
use crate::driver::text_args;
use crate::formats::options_file::OptionsFiles;
use crate::formats::windows_text;
use crate::pass_through::{Reason, Stop};

const SOURCE_EXTENSIONS: [&str; 4] = ["c", "cc", "cpp", "cxx"];
const MODULE_EXTENSIONS: [&str; 2] = ["ixx", "cppm"];

/// What gpumake must know of a call.
#[derive(Debug)]
pub(crate) struct Arguments {
    pub(crate) flavour: Flavour,
    /// Each macro's definition and forced header, in gcc's spelling.
    pub(super) directives: Vec<String>,
    /// Those of `/I` and `/external:I`.
    pub(super) folders: Vec<String>,
    /// The variables that `/external:env:` names.
    pub(crate) folder_variables: Vec<String>,
    /// The option with which it also writes to a `.pdb` that other objects share.
    pub(crate) shared_pdb: Option<String>,
    pub(super) is_reproducible: bool,
    pub(super) depfile: Option<PathBuf>,
    wants_depfile: bool,
    compiles: bool,
    has_language: bool,
    /// The inputs, and whether each one's language is stated.
    inputs: Vec<(PathBuf, bool)>,
    output: String,
    /// The options that keep the call from being cached.
    obstacles: Vec<(Reason, String)>,
}

impl Arguments {
    /// Reads a call that compiles one source, or says why it cannot be cached.
    pub(crate) fn of_compile(
        command: &Command,
        flavour: Flavour,
        files: &mut OptionsFiles,
    ) -> Result<Self, Stop> {
        let arguments = Self::read(command, flavour, files)?;
        arguments.check().map(|()| arguments)
    }

    /// Reads one of nvcc's runs of the preprocessor, or says why it cannot be tracked.
    pub(crate) fn of_preprocessing(
        command: &Command,
        flavour: Flavour,
        files: &mut OptionsFiles,
    ) -> Result<Self, Stop> {
        let arguments = Self::read(command, flavour, files)?;
        match arguments.obstacles.iter().find(|(_, arg)| arg != "-E") {
            Some((reason, arg)) => Err(reason.of(arg)),
            None => Ok(arguments),
        }
    }

    fn read(command: &Command, flavour: Flavour, files: &mut OptionsFiles) -> Result<Self, Stop> {
        let in_variable = |name| match command.variable(name).unwrap_or_default().to_str() {
            Some(text) => Ok(windows_line::split(text)),
            None => Err(Reason::NotText.of(name)),
        };
        let typed = [
            in_variable("CL")?,
            text_args(command)?,
            in_variable("_CL_")?,
        ];
        let mut expanded = Vec::new();
        expand(typed.concat(), flavour, files, &mut expanded)?;
        let mut arguments = Self {
            flavour,
            directives: Vec::new(),
            folders: Vec::new(),
            folder_variables: Vec::new(),
            shared_pdb: None,
            is_reproducible: false,
            depfile: None,
            wants_depfile: false,
            compiles: false,
            has_language: false,
            inputs: Vec::new(),
            output: String::new(),
            obstacles: Vec::new(),
        };
        arguments.take(expanded, &command.directory);
        Ok(arguments)
    }

    fn check(&self) -> Result<(), Stop> {
        let mut obstacles = self.obstacles.iter();
        if let Some((reason, arg)) = obstacles.find(|(it, _)| *it == Reason::NotACompile) {
            return Err(reason.of(arg));
        }
        let is_source = |(path, is_stated): &&(PathBuf, bool)| {
            *is_stated || self.has_language || has_extension(path, &SOURCE_EXTENSIONS)
        };
        let source = self.inputs.iter().find(is_source);
        if !self.compiles {
            return Err(match source {
                Some((source, _)) => Reason::CompileAndLink.of(source.display()),
                None => Reason::NotACompile.of("no /c"),
            });
        }
        if let Some((reason, arg)) = self.obstacles.first() {
            return Err(reason.of(arg));
        }
        match &self.inputs[..] {
            [] => Err(Reason::Refused.of("no source")),
            [_, (second, _), ..] => Err(Reason::SeveralSources.of(second.display())),
            [(only, _)] if has_extension(only, &MODULE_EXTENSIONS) => {
                Err(Reason::Modules.of(only.display()))
            }
            [(only, _)] if source.is_none() => Err(Reason::UnknownLanguage.of(only.display())),
            _ if self.wants_depfile != self.depfile.is_some() => {
                Err(Reason::SideFiles.of("only one of /clang:-MD and /clang:-MF"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn source(&self) -> &Path {
        &self.inputs[0].0
    }

    /// The object, from the working folder.
    pub(crate) fn output(&self) -> PathBuf {
        let named = Path::new(&self.output);
        if self.output.is_empty() || self.output.ends_with(is_separator) {
            let name = Path::new(self.source().file_name().unwrap_or_default());
            named.join(name.with_extension("obj"))
        } else if named.extension().is_none() {
            named.with_extension("obj")
        } else {
            named.to_owned()
        }
    }

    /// The object, and the depfile if there is one.
    pub(super) fn outputs(&self) -> Vec<PathBuf> {
        let object = std::iter::once(self.output());
        object.chain(self.depfile.clone()).collect()
    }

    fn take(&mut self, args: Vec<String>, directory: &Path) {
        let mut args = args.into_iter();
        while let Some(arg) = args.next() {
            if arg == "--" && self.flavour == Flavour::Clang {
                return (self.inputs).extend(args.map(|input| (input.into(), false)));
            }
            // Outside Windows, an absolute path looks like an option.
            let is_path = !cfg!(windows) && arg.starts_with('/') && directory.join(&arg).is_file();
            if is_path || !arg.starts_with(['/', '-']) {
                self.inputs.push((arg.into(), false));
                continue;
            }
            let Some(found) = options::find(&arg, self.flavour) else {
                self.obstacles.push((Reason::UnknownOption, arg));
                continue;
            };
            match found.value.map(String::from).or_else(|| args.next()) {
                Some(value) => self.take_option(found.role, arg, value),
                None => self.obstacles.push((Reason::Refused, arg)),
            }
        }
    }

    fn take_option(&mut self, role: Role, arg: String, value: String) {
        match role {
            Role::Neutral => {}
            Role::Compile => self.compiles = true,
            Role::NotCompiling => self.obstacles.push((Reason::NotACompile, arg)),
            Role::Refused(reason) => self.obstacles.push((reason, arg)),
            Role::Output => self.output = value,
            Role::Source => self.inputs.push((value.into(), true)),
            Role::Language => self.has_language = true,
            // `#` may stand for the `=`.
            Role::Define => {
                let definition = value.replacen(['#', '='], "=", 1);
                self.directives.extend(["-D".into(), definition]);
            }
            Role::ForcedInclude => self.directives.extend(["-include".into(), value]),
            Role::Folder => self.folders.push(value),
            Role::FolderVariable => self.folder_variables.push(value),
            Role::SharedDebugInfo if self.flavour == Flavour::Microsoft => {
                self.shared_pdb = Some(arg);
            }
            Role::OwnDebugInfo | Role::SharedDebugInfo => self.shared_pdb = None,
            Role::Reproducible => self.is_reproducible = true,
            Role::Forwarded => match value.strip_prefix("-MF") {
                Some(path) if !path.is_empty() => self.depfile = Some(path.into()),
                _ if value == "-MD" || value == "-MMD" => self.wants_depfile = true,
                _ if options::is_neutral_when_forwarded(&value) => {}
                _ => self.obstacles.push((Reason::UnknownOption, value)),
            },
        }
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let own = path.extension().unwrap_or_default();
    extensions.iter().any(|it| own.eq_ignore_ascii_case(it))
}

/// Adds `args` to `into`, with the contents of each `@file` in its place.
fn expand(
    args: Vec<String>,
    flavour: Flavour,
    files: &mut OptionsFiles,
    into: &mut Vec<String>,
) -> Result<(), Stop> {
    let words = |bytes: Vec<u8>| {
        // Without a byte-order mark, clang-cl reads UTF-8 and cl the system's code page.
        let is_clear = flavour == Flavour::Clang || bytes.is_ascii();
        let text = windows_text::unicode(&bytes).or(is_clear.then(|| bytes[..].into()))?;
        Some(windows_line::split(str::from_utf8(&text).ok()?))
    };
    for arg in args {
        match arg.strip_prefix('@') {
            Some(name) => {
                files.expand_as(name, words, |files, args| {
                    expand(args, flavour, files, into)
                })?;
            }
            None => into.push(arg),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(line: &str) -> Command {
        let mut command = Command::new("cl", "/nowhere").args(windows_line::split(line));
        command.inherits_variables = false;
        command
    }

    fn read(command: &Command, flavour: Flavour) -> Result<Arguments, Stop> {
        Arguments::of_compile(command, flavour, &mut OptionsFiles::new(&command.directory))
    }

    #[test]
    fn reads_the_calls_of_cmake_and_msbuild() {
        for line in [
            "/nologo /TP -DA -Ia -external:Ib -external:W0 /DWIN32 /EHsc /O2 /Ob2 -std:c++17 -MD -Z7 \
             /showIncludes /Foout/k.obj /Fdout/ /FS -c src/k.cpp",
            "/c /I a /external:I b /Zi /Z7 /W3 /WX- /diagnostics:column /Gm- /GS /fp:precise /Zc:inline \
             /Fo\"out/\" /Gd /analyze- /FC /errorReport:queue /Tp src/k.x",
        ] {
            let arguments = read(&command(line), Flavour::Microsoft).unwrap();
            assert_eq!(arguments.outputs(), [Path::new("out/k.obj")]);
            assert_eq!(arguments.folders, ["a", "b"]);
            assert_eq!(arguments.shared_pdb, None);
        }
    }

    #[test]
    fn the_variables_come_before_and_after_the_command_line() {
        let command = command("/c k.c /Fotyped /Z7").with_variable("CL", "/Fofirst /DH#<h.h>");
        let arguments = read(&command, Flavour::Microsoft).unwrap();
        assert_eq!(arguments.output(), Path::new("typed.obj"));
        assert_eq!(arguments.directives, ["-D", "H=<h.h>"]);

        let command = command.with_variable("_CL_", "/Fo: \"la st.o\" -ZI");
        let [cl, clang] =
            [Flavour::Microsoft, Flavour::Clang].map(|it| read(&command, it).unwrap());
        assert_eq!(cl.output(), Path::new("la st.o"));
        assert_eq!(
            (cl.shared_pdb.unwrap(), clang.shared_pdb),
            ("-ZI".into(), None)
        );
    }

    #[test]
    fn refuses_what_it_cannot_track() {
        for (line, reason) in [
            ("", Reason::NotACompile),
            ("/c /Yu /E k.c", Reason::NotACompile),
            ("k.c /link a.lib", Reason::CompileAndLink),
            ("/c k.c /Tcb", Reason::SeveralSources),
            ("/c k.asm", Reason::UnknownLanguage),
            ("/c k.c /Yupch.h", Reason::PrecompiledHeader),
            ("/c k.ixx", Reason::Modules),
            ("/c k.cpp /reference std=std.ifc", Reason::Modules),
            ("/c k.c /Gm", Reason::SideFiles),
            ("/c k.c /analyze", Reason::SideFiles),
            ("/c k.c /FAs", Reason::SideFiles),
            ("/c k.c /d1novel", Reason::UnknownOption),
            ("/c k.c -imsvc a", Reason::UnknownOption),
            ("/c k.c /I", Reason::Refused),
        ] {
            let refusal = read(&command(line), Flavour::Microsoft).unwrap_err();
            assert_eq!(refusal.reason(), reason, "{line}");
        }
    }
}
