//! Reads nvcc's command line, as far as is needed to know its files without running it.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Language;
use gpumake_toolchain::flags::nvcc_arguments;
use gpumake_toolchain::flags::nvcc_options::{OutputKind, Role, Spec};

use super::front_end_options::FrontEndOptions;
use super::options_files;
use crate::cc::DepfileScope;
use crate::formats::options_file::OptionsFiles;
use crate::pass_through::{Reason, Stop};

/// The whole of a call, with its options files and variables taken in.
#[derive(Debug, Default)]
pub(crate) struct Arguments {
    /// The options and inputs that can change a result, each spelled one way.
    pub(crate) canonical: Vec<String>,
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) depfile_scope: Option<DepfileScope>,
    pub(crate) phony_targets: bool,
    pub(crate) host_compiler: Option<String>,
    is_for_windows: bool,
    output_kinds: Vec<OutputKind>,
    output: Option<String>,
    output_folder: Option<String>,
    depfile: Option<String>,
    depfile_target: Option<String>,
    keeps_files: bool,
    keep_folder: Option<String>,
    forwards_unknown: bool,
    front_end: FrontEndOptions,
    /// The first of each kind of option that keeps the call from being cached.
    obstacles: Vec<(Reason, String)>,
}

impl Arguments {
    /// Those of nvcc.exe if `is_for_windows`, before any is taken.
    pub(crate) fn new(is_for_windows: bool) -> Self {
        Self {
            is_for_windows,
            ..Self::default()
        }
    }

    /// Takes in `args`, and gives them back without the options that would garble a dry run.
    pub(crate) fn take(
        &mut self,
        args: &[String],
        files: &mut OptionsFiles,
    ) -> Result<Vec<String>, Stop> {
        let mut kept = Vec::new();
        for argument in nvcc_arguments::read(args) {
            match argument.option {
                None => self.take_unknown(&argument.typed[0]),
                Some(_) if argument.lacks_value() => {
                    return Err(Reason::Refused.of(&argument.typed[0]));
                }
                Some(spec) => self.take_option(spec, argument.value, files)?,
            }
            let role = argument.option.map(|it| it.role);
            if !matches!(role, Some(Role::Scheduling | Role::Keep | Role::KeepFolder)) {
                kept.extend_from_slice(argument.typed);
            }
        }
        Ok(kept)
    }

    /// Checks that the call, now read whole, is one that can be cached.
    pub(crate) fn check(&self) -> Result<(), Stop> {
        let obstacle = |wanted: Reason| {
            let found = self.obstacles.iter().find(|(reason, _)| *reason == wanted);
            found.map_or(Ok(()), |(reason, arg)| Err(reason.of(arg)))
        };
        obstacle(Reason::NotACompile)?;
        let is_source = |input: &&PathBuf| Language::of_object_source(input).is_some();
        match (&self.output_kinds[..], self.inputs.iter().find(is_source)) {
            ([], None) => return Err(Reason::NotACompile.of("no source")),
            ([] | [OutputKind::DeviceLink], Some(source)) => {
                return Err(Reason::CompileAndLink.of(source.display()));
            }
            ([_], _) if !self.inputs.is_empty() => {}
            _ => return Err(Reason::Refused.of("no input, or several kinds of output")),
        }
        obstacle(Reason::CompileAndLink)?;
        obstacle(Reason::SideFiles)?;
        obstacle(Reason::Refused)?;
        if !self.forwards_unknown {
            obstacle(Reason::UnknownOption)?;
        }
        if self.output_kind() != OutputKind::DeviceLink && self.inputs.len() > 1 {
            return Err(Reason::SeveralSources.of(self.inputs[1].display()));
        }
        if self.keeps_files && (self.output_kind() == OutputKind::DeviceLink || self.compiles_ptx())
        {
            return Err(Reason::SideFiles.of("--keep"));
        }
        // There, nvcc hands nvlink and cl their options in files that its dry run does not show.
        if self.is_for_windows && self.keeps_files {
            return Err(Reason::NotOnWindows.of("--keep"));
        } else if self.is_for_windows && self.output_kind() == OutputKind::DeviceLink {
            return Err(Reason::NotOnWindows.of("-dlink"));
        }
        // With no preprocessor, no stage shows the release, which decides how nvcc sets itself up.
        if self.is_for_windows && self.compiles_ptx() {
            return Err(Reason::NotOnWindows.of("PTX as the source"));
        }
        // nvcc puts the folder before some names and not before others.
        if self.output_folder.is_some() && (self.output.is_some() || self.depfile_scope.is_some()) {
            return Err(Reason::UnknownOption.of("-odir with -o or -MD"));
        }
        Ok(())
    }

    pub(super) fn output_kind(&self) -> OutputKind {
        self.output_kinds[0]
    }

    /// The file that it compiles, or the first that it links.
    pub(super) fn source(&self) -> &Path {
        &self.inputs[0]
    }

    pub(super) fn compiles_ptx(&self) -> bool {
        self.source().extension().is_some_and(|it| it == "ptx")
            && self.output_kind() != OutputKind::DeviceLink
    }

    /// Where it keeps its intermediate files, if it does.
    pub(super) fn keep_folder(&self) -> Option<&Path> {
        (self.keeps_files).then(|| self.keep_folder.as_deref().unwrap_or_default().as_ref())
    }

    /// The output, spelled as the plan spells it.
    pub(crate) fn output(&self) -> PathBuf {
        let default = || {
            let name = match self.output_kind() {
                OutputKind::DeviceLink => "a_dlink.o".into(),
                OutputKind::Object => self.default_object(),
                kind => self.named_after_source(kind.extension()),
            };
            Path::new(self.output_folder.as_deref().unwrap_or_default()).join(name)
        };
        let output = self.output.as_ref().map_or_else(default, PathBuf::from);
        match self.is_for_windows {
            true => output.to_string_lossy().replace('\\', "/").into(),
            false => output,
        }
    }

    pub(crate) fn depfile(&self) -> Option<PathBuf> {
        let beside_output = || self.output().with_extension("d");
        (self.depfile_scope).map(|_| {
            self.depfile
                .as_ref()
                .map_or_else(beside_output, PathBuf::from)
        })
    }

    pub(crate) fn depfile_target(&self) -> String {
        match (&self.depfile_target, &self.output) {
            (Some(stated), _) => stated.clone(),
            (None, Some(_)) => self.output().display().to_string(),
            (None, None) => self.default_object().display().to_string(),
        }
    }

    /// Whether the call asks for this machine's GPU or processor.
    pub(crate) fn is_native(&self) -> bool {
        let asks =
            |option: &String| option.contains("=native") && !option.starts_with("--define-macro");
        self.canonical.iter().any(asks)
    }

    fn default_object(&self) -> PathBuf {
        self.named_after_source(if self.is_for_windows { "obj" } else { "o" })
    }

    fn named_after_source(&self, extension: &str) -> PathBuf {
        Path::new(self.source().file_name().unwrap_or_default()).with_extension(extension)
    }

    fn take_unknown(&mut self, arg: &str) {
        if arg == "-" {
            self.obstacles.push((Reason::NotACompile, arg.to_owned()));
        } else if arg.starts_with('-') {
            self.obstacles.push((Reason::UnknownOption, arg.to_owned()));
        } else {
            self.inputs.push(arg.into());
        }
        self.canonical.push(arg.to_owned());
    }

    fn take_option(
        &mut self,
        spec: &Spec,
        value: Option<&str>,
        files: &mut OptionsFiles,
    ) -> Result<(), Stop> {
        let spelled = match value {
            Some(value) => format!("--{}={value}", spec.long),
            None => format!("--{}", spec.long),
        };
        let slot = match spec.role {
            Role::Output => Some(&mut self.output),
            Role::OutputFolder => Some(&mut self.output_folder),
            Role::DepfilePath => Some(&mut self.depfile),
            Role::DepfileTarget => Some(&mut self.depfile_target),
            Role::KeepFolder => Some(&mut self.keep_folder),
            Role::HostCompiler => Some(&mut self.host_compiler),
            _ => None,
        };
        let earlier = slot.and_then(|slot| std::mem::replace(slot, value.map(String::from)));
        match spec.role {
            // An options file is read with gcc's escapes, which would spoil a path of Windows.
            Role::Output | Role::OutputFolder | Role::DepfilePath | Role::DepfileTarget
                if self.is_for_windows && files.is_open() =>
            {
                self.obstacles.push((Reason::SideFiles, spelled.clone()));
            }
            // These name outputs, and are no part of the key unless nvcc warns of the repeat.
            Role::Output | Role::OutputFolder | Role::DepfilePath if earlier.is_none() => {
                return Ok(());
            }
            Role::Scheduling => return Ok(()),
            Role::Mode(kind) if !self.output_kinds.contains(&kind) => self.output_kinds.push(kind),
            Role::NotCompiling => self.obstacles.push((Reason::NotACompile, spelled.clone())),
            Role::Keep => self.keeps_files = true,
            // The dry run would read it there too, and warn that gpumake names another folder.
            Role::KeepFolder if files.is_open() => {
                self.obstacles.push((Reason::SideFiles, spelled.clone()))
            }
            Role::Links => self
                .obstacles
                .push((Reason::CompileAndLink, spelled.clone())),
            Role::SideFiles => self.obstacles.push((Reason::SideFiles, spelled.clone())),
            Role::FrontEnd if self.front_end.may_name_a_file(value.unwrap_or_default()) => {
                self.obstacles.push((Reason::SideFiles, spelled.clone()));
            }
            Role::Depfile | Role::UserDepfile => {
                let scope = if spec.role == Role::Depfile {
                    DepfileScope::AllHeaders
                } else {
                    DepfileScope::UserHeaders
                };
                if self
                    .depfile_scope
                    .replace(scope)
                    .is_some_and(|other| other != scope)
                {
                    self.obstacles.push((Reason::Refused, spelled.clone()));
                }
            }
            Role::PhonyTargets => self.phony_targets = true,
            Role::Forwarding => self.forwards_unknown = true,
            Role::OptionsFile => {
                let take = |files: &mut _, args: Vec<_>| self.take(&args, files).map(drop);
                options_files::expand(value.unwrap_or_default(), files, take)?;
            }
            _ => {}
        }
        self.canonical.push(spelled);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use gpumake_toolchain::flags::nvcc_options::OPTIONS;
    use proptest::prelude::*;

    use super::*;

    fn read(args: Vec<String>) -> Result<(Arguments, Vec<String>), Stop> {
        let mut arguments = Arguments::default();
        let kept = arguments.take(&args, &mut OptionsFiles::new(Path::new("/nowhere")))?;
        arguments.check()?;
        Ok((arguments, kept))
    }

    fn read_line(line: &str) -> Result<(Arguments, Vec<String>), Stop> {
        read(line.split(' ').map(String::from).collect())
    }

    #[test]
    fn knows_which_options_take_a_value() {
        let (arguments, kept) =
            read_line("-G -Werror all-warnings -t 2 -c -c d/k.cu -t8 -MD").unwrap();
        assert_eq!(kept.join(" "), "-G -Werror all-warnings -c -c d/k.cu -MD");
        assert_eq!(arguments.inputs, [Path::new("d/k.cu")]);
        assert_eq!(arguments.output(), Path::new("k.o"));
        assert_eq!(arguments.depfile(), Some("k.d".into()));
    }

    #[test]
    fn refuses_what_it_cannot_track() {
        for (line, reason) in [
            ("--version", Reason::NotACompile),
            ("a.o b.o -o a", Reason::NotACompile),
            ("a.cu -o a", Reason::CompileAndLink),
            ("-c a.cu b.cu", Reason::SeveralSources),
            ("-c a.cu --novel", Reason::UnknownOption),
            ("-c a.cu --time t.csv", Reason::SideFiles),
            ("-c a.cu -o", Reason::Refused),
        ] {
            assert_eq!(read_line(line).unwrap_err().reason(), reason, "{line}");
        }
    }

    fn neutral_option() -> impl Strategy<Value = (&'static Spec, String)> {
        let neutral = OPTIONS.iter().filter(|spec| spec.role == Role::Neutral);
        (
            prop::sample::select(neutral.collect::<Vec<_>>()),
            "[-a-z0-9=, .]{1,10}",
        )
    }

    fn spell(options: &[(&'static Spec, String)], long: bool, joined: bool) -> Vec<String> {
        let mut args = vec!["-c".to_owned()];
        for (spec, value) in options {
            let name = if long {
                format!("--{}", spec.long)
            } else {
                format!("-{}", spec.short)
            };
            match (spec.takes_value, joined) {
                (false, _) => args.push(name),
                (true, true) => args.push(format!("{name}={value}")),
                (true, false) => args.extend([name, value.clone()]),
            }
        }
        args.push("k.cu".to_owned());
        args
    }

    proptest! {
        #[test]
        fn every_spelling_reads_the_same(options in prop::collection::vec(neutral_option(), 0..8)) {
            let (expected, _) = read(spell(&options, true, true)).unwrap();
            prop_assert_eq!(expected.canonical.len(), options.len() + 2);
            for (long, joined) in [(true, false), (false, true), (false, false)] {
                let args = spell(&options, long, joined);
                let (arguments, kept) = read(args.clone()).unwrap();
                prop_assert_eq!(&arguments.canonical, &expected.canonical);
                prop_assert_eq!(&arguments.inputs, &expected.inputs);
                prop_assert_eq!(kept, args);
            }
        }

        #[test]
        fn any_accepted_call_has_an_input(args in prop::collection::vec("-{0,2}[a-zDIOé=.]{0,4}|-c|k.cu", 0..6)) {
            if let Ok((arguments, _)) = read(args) {
                prop_assert!(!arguments.inputs.is_empty());
                let _ = (arguments.output(), arguments.depfile_target());
            }
        }
    }
}
