//! The command line of `clang -cc1`, the compiler proper, and the other runs that are made from it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gpumake_engine::Command;

/// What an option is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    /// It says what to make.
    Action,
    Output,
    /// It names the depfile.
    Depfile,
    /// It says what the depfile holds.
    DepfileForm,
    /// It changes only the preprocessed source.
    Macro,
    /// Likewise, and its value is a folder of the search path.
    Folder,
    /// It changes the code only by way of the front end's IR.
    FrontEnd,
    /// The source, or its name. No other file is meant by it.
    Source,
    Other,
}

/// The options whose value is the next argument.
const WITH_VALUE: [(&str, Role); 19] = [
    ("-o", Role::Output),
    ("-dependency-file", Role::Depfile),
    ("-MT", Role::DepfileForm),
    ("-D", Role::Macro),
    ("-U", Role::Macro),
    ("-include", Role::Macro),
    ("-imacros", Role::Macro),
    ("-I", Role::Folder),
    ("-iquote", Role::Folder),
    ("-isystem", Role::Folder),
    ("-idirafter", Role::Folder),
    ("-c-isystem", Role::Folder),
    ("-cxx-isystem", Role::Folder),
    ("-internal-isystem", Role::Folder),
    ("-internal-externc-isystem", Role::Folder),
    ("-main-file-name", Role::Source),
    ("-mllvm", Role::Other),
    ("-dwarf-debug-flags", Role::Other),
    ("-record-command-line", Role::Other),
];

const SWITCHES: [(&str, Role); 7] = [
    ("-emit-obj", Role::Action),
    ("-emit-llvm", Role::Action),
    ("-emit-llvm-bc", Role::Action),
    ("-S", Role::Action),
    ("-MP", Role::DepfileForm),
    ("-sys-header-deps", Role::DepfileForm),
    ("-module-file-deps", Role::DepfileForm),
];

/// The options whose value is joined to them.
const STARTS: [(&str, Role); 6] = [
    ("-D", Role::Macro),
    ("-U", Role::Macro),
    ("-I", Role::Folder),
    ("-cuid=", Role::FrontEnd),
    ("-fdebug-compilation-dir=", Role::FrontEnd),
    ("-fcoverage-compilation-dir=", Role::FrontEnd),
];

/// A command that compiles the source, which is its last argument.
#[derive(Clone, Debug)]
pub(crate) struct Cc1 {
    /// The command without arguments.
    program: Command,
    options: Vec<(Role, Vec<OsString>)>,
}

impl Cc1 {
    pub(crate) fn read(command: &Command) -> Self {
        let (mut options, mut args) = (Vec::new(), command.args.iter().cloned());
        while let Some(arg) = args.next() {
            let text = arg.to_string_lossy().into_owned();
            let with_value = WITH_VALUE.iter().find(|(name, _)| text == *name);
            let role = with_value
                .or_else(|| SWITCHES.iter().find(|(name, _)| text == *name))
                .or_else(|| STARTS.iter().find(|(start, _)| text.starts_with(start)));
            let words = [arg]
                .into_iter()
                .chain(with_value.and_then(|_| args.next()));
            options.push((role.map_or(Role::Other, |(_, role)| *role), words.collect()));
        }
        if let Some((source, _)) = options.last_mut() {
            *source = Role::Source;
        }
        Self {
            program: command.without_args(),
            options,
        }
    }

    /// The compile itself. The depfile is left to the preprocessor.
    pub(super) fn compiler(&self) -> Command {
        self.without(&[Role::Depfile, Role::DepfileForm])
    }

    /// The command without anything that says what to make, or where.
    pub(super) fn without_action(&self) -> Command {
        let mut command =
            self.without(&[Role::Action, Role::Output, Role::Depfile, Role::DepfileForm]);
        // It would leave out the line markers.
        command.args.retain(|arg| arg != "-P");
        command
    }

    /// The depfile that it is asked for.
    pub(super) fn depfile(&self) -> Option<&Path> {
        self.words(&[Role::Depfile]).last().map(Path::new)
    }

    /// The options that have that depfile written to `path`, or else a list of all headers.
    pub(super) fn depfile_options(&self, path: &Path) -> Vec<String> {
        let form = self.words(&[Role::DepfileForm]);
        let mut options = match self.depfile() {
            Some(_) => form.map(|it| it.display().to_string()).collect(),
            None => Vec::from(["-MT", "headers", "-sys-header-deps"].map(String::from)),
        };
        options.extend(["-dependency-file".to_owned(), path.display().to_string()]);
        options
    }

    /// The folders of its search path, by absolute path.
    pub(crate) fn include_folders(&self) -> impl Iterator<Item = PathBuf> {
        let options = self
            .options
            .iter()
            .filter(|(role, _)| *role == Role::Folder);
        let folders = options.filter_map(|(_, words)| match &words[..] {
            [joined] => joined.to_str()?.strip_prefix("-I"),
            words => words.last()?.to_str(),
        });
        folders.map(|folder| self.program.directory.join(folder))
    }

    /// The options that matter even if the preprocessed source is the same.
    pub(super) fn code_options(&self) -> impl Iterator<Item = &OsString> {
        self.words(&[Role::Action, Role::FrontEnd, Role::Other])
    }

    /// The options that matter even if the front end's IR is the same.
    pub(super) fn back_end_options(&self) -> impl Iterator<Item = &OsString> {
        self.words(&[Role::Action, Role::Other])
    }

    fn words(&self, roles: &'static [Role]) -> impl Iterator<Item = &OsString> {
        let chosen = self.options.iter().filter(|(role, _)| roles.contains(role));
        chosen.flat_map(|(_, words)| words)
    }

    fn without(&self, roles: &[Role]) -> Command {
        let kept = self
            .options
            .iter()
            .filter(|(role, _)| !roles.contains(role));
        self.program.clone().args(kept.flat_map(|(_, words)| words))
    }
}
