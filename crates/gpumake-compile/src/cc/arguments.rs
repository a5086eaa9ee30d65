//! Reads a command line of gcc or clang.

use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths::NULL_DEVICE;

use super::depfile_options::{DepfileOptions, DepfileScope};
use super::options::{
    self, COMPILING, DEBUG_INFO, Inner, NOT_COMPILING, Role, SEES_WHOLE_SOURCE, USES_POSITIONS,
};
use super::source_kind::{GpuLanguage, SourceKind};
use crate::headers::SetupFlags;
use crate::pass_through::{Reason, Stop};

/// A command line with one source.
#[derive(Clone, Debug, Default)]
pub(crate) struct Arguments {
    /// Every argument but the output and those about the depfile, in order.
    pub(super) all: Vec<Argument>,
    pub(crate) depfile: DepfileOptions,
    pub(crate) source: PathBuf,
    pub(super) kind: SourceKind,
    output: Option<PathBuf>,
    /// What the driver hands to its programs, where that is known.
    inner_options: Vec<String>,
}

/// An option with its value, or the source.
#[derive(Clone, Debug)]
pub(super) struct Argument {
    /// `None` for the source.
    pub(super) role: Option<Role>,
    pub(super) name: &'static str,
    pub(super) value: String,
    pub(super) typed: Vec<String>,
}

impl Arguments {
    /// Reads a call that compiles one file, or with `-E` preprocesses one.
    pub(crate) fn read(args: &[String], directory: &Path) -> Result<Self, Stop> {
        let (mut read, mut args) = (Self::default(), args.iter());
        let (mut sources, mut language) = (Vec::new(), None);
        while let Some(argument) = Argument::read(&mut args)? {
            match argument.role {
                None => sources.push((argument.value.clone(), language.clone())),
                Some(Role::Language) => language = Some(argument.value.clone()),
                _ => {}
            }
            read.take(argument, directory)?;
        }
        let (source, language) = match &sources[..] {
            [only] => only,
            [] => return Err(Reason::NotACompile.of("no source")),
            [_, (second, _), ..] => return Err(Reason::SeveralSources.of(second)),
        };
        read.source = source.into();
        read.kind = SourceKind::of(&read.source, language.as_deref())
            .ok_or_else(|| Reason::UnknownLanguage.of(source))?;
        if let (None, Some(option)) = (read.gpu_language(), read.with_role(Role::Gpu).next()) {
            return Err(Reason::UnknownOption.of(&option.typed[0]));
        }
        read.depfile.settle()?;
        if !read.can_remove_colours() {
            let choices = read
                .all
                .iter_mut()
                .filter(|it| it.role == Some(Role::Colour));
            choices.for_each(|it| it.role = Some(Role::Plain));
        }
        if read.discards_output()
            && (read.option_with_files().is_some() || read.depfile.scope.is_some())
        {
            return Err(Reason::SideFiles.of("side files without an object"));
        }
        // Such a depfile would not name the file if that is a system header, and nothing else does.
        if read.depfile.scope == Some(DepfileScope::UserHeaders) && read.has("-imacros") {
            return Err(Reason::SideFiles.of("-imacros with -MMD"));
        }
        Ok(read)
    }

    /// Whether `args` ask for compiled code at all.
    pub(crate) fn check_mode(args: &[String]) -> Result<(), Stop> {
        let has = |flag: &str| args.iter().any(|arg| arg == flag);
        let is_source = |arg: &&String| {
            let kind = SourceKind::of(Path::new(arg), None);
            matches!(kind, Some(SourceKind::Code(_) | SourceKind::Gpu(_)))
        };
        if let Some(flag) = NOT_COMPILING.iter().find(|flag| has(flag)) {
            return Err(Reason::NotACompile.of(flag));
        }
        match args.iter().find(is_source) {
            _ if COMPILING.into_iter().any(has) => Ok(()),
            Some(source) => Err(Reason::CompileAndLink.of(source)),
            None => Err(Reason::NotACompile.of("no -c")),
        }
    }

    /// Has a `.c` file taken for C++, as `g++` and `clang++` do.
    pub(crate) fn run_by(mut self, driver: &Path) -> Self {
        let is_stated = self.with_role(Role::Language).any(|it| it.value != "none");
        if gpumake_toolchain::program::file_name(driver).contains("++") && !is_stated {
            self.kind = self.kind.as_cxx();
        }
        self
    }

    /// The same, knowing the `options` of the compiler proper. A settings file may have added to them.
    pub(crate) fn with_inner(&self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            inner_options: options.into_iter().map(Into::into).collect(),
            ..self.clone()
        }
    }

    /// The source's language, if that is HIP or CUDA.
    pub(crate) fn gpu_language(&self) -> Option<GpuLanguage> {
        self.kind.gpu_language()
    }

    /// The arguments as they were typed, without the output and those about the depfile.
    pub(crate) fn kept(&self) -> impl Iterator<Item = &String> {
        self.all.iter().flat_map(|it| &it.typed)
    }

    /// The same, less those that would change only what the preprocessor prints.
    pub(super) fn for_preprocessor(&self) -> impl Iterator<Item = &String> {
        let kept = self.all.iter().filter(|it| it.role != Some(Role::Silent));
        kept.flat_map(|it| &it.typed)
    }

    /// The options that matter even if the preprocessed source is the same.
    pub(super) fn code_options(&self) -> impl Iterator<Item = &String> {
        let matters = |it: &&Argument| {
            !matches!(
                it.role,
                None | Some(Role::Macro | Role::Folder | Role::Colour)
            )
        };
        self.all.iter().filter(matters).flat_map(|it| &it.typed)
    }

    /// The same, less the option `name`.
    pub(super) fn without(&self, name: &str) -> Self {
        let mut rest = self.clone();
        rest.all.retain(|it| it.name != name);
        rest
    }

    /// The flags that decide the search path, the target and the programs, for an empty file.
    pub(crate) fn setup_flags(&self) -> SetupFlags {
        let sets_up = |it: &&Argument| {
            let is_split = it.role == Some(Role::Writes("dwo"));
            // gcc refuses clang's spelling of it.
            is_split
                || it.name.ends_with("color-diagnostics")
                || matches!(it.role, Some(Role::Setup | Role::Folder))
        };
        // clang refuses a GPU's options for C++, and the dry run shows their effect.
        let may_be_for_gpu =
            |it: &&Argument| self.gpu_language().is_some() && ["-f", "-m"].contains(&it.name);
        let chosen = self
            .all
            .iter()
            .filter(|it| sets_up(it) && !may_be_for_gpu(it));
        let typed = chosen.flat_map(|it| &it.typed);
        let mut flags = Vec::from_iter(typed.cloned());
        flags.extend(["-w", "-x", self.kind.language()].map(String::from));
        SetupFlags {
            flags,
            tool_folders: self.values("-B").map(PathBuf::from).collect(),
        }
    }

    /// The object, the files beside it, and last the depfile.
    pub(crate) fn outputs(&self) -> Vec<PathBuf> {
        let mut outputs = self.compiled_files();
        outputs.extend(self.depfile_path());
        outputs
    }

    /// The object, and the files beside it.
    pub(super) fn compiled_files(&self) -> Vec<PathBuf> {
        if self.discards_output() {
            return Vec::new();
        }
        let mut files = vec![self.output()];
        // These two are written only with machine code.
        let has_code = !asks_for_lto(self.kept().map(String::as_str)) || self.has("-ffat-lto");
        for argument in &self.all {
            if let Some(Role::Writes(extension)) = argument.role
                && (has_code || !["su", "ci"].contains(&extension))
                && !files.contains(&files[0].with_extension(extension))
            {
                files.push(files[0].with_extension(extension));
            }
        }
        files.extend(
            self.listings()
                .filter_map(|it| Some(it.split_once('=')?.1.into()))
                .last(),
        );
        files
    }

    /// Whether it writes no object.
    pub(crate) fn discards_output(&self) -> bool {
        self.has("-fsyntax-only") || self.output() == Path::new(NULL_DEVICE)
    }

    fn assembler_options(&self) -> impl Iterator<Item = &str> {
        let forwarded = self.values("-Wa,").flat_map(|it| it.split(','));
        forwarded.chain(self.values("-Xassembler"))
    }

    /// The options that have the assembler print or write a listing.
    fn listings(&self) -> impl Iterator<Item = &str> {
        self.assembler_options().filter(|it| it.starts_with("-a"))
    }

    pub(crate) fn depfile_path(&self) -> Option<PathBuf> {
        (self.depfile.path(&self.output())).filter(|_| self.kind.is_preprocessed_here())
    }

    pub(crate) fn output(&self) -> PathBuf {
        match (&self.output, &self.kind) {
            (None, SourceKind::Header(_)) => self.source.with_added_extension("gch"),
            (None, _) if self.has("-S") => self.default_target().with_extension("s"),
            _ => self.default_target(),
        }
    }

    /// The target that a depfile has by default. Without `-o` that is an object, whatever is written.
    pub(super) fn default_target(&self) -> PathBuf {
        let name = Path::new(self.source.file_name().unwrap_or_default());
        (self.output.clone()).unwrap_or_else(|| name.with_extension("o"))
    }

    /// Whether its messages are those in colour, less the colours. Wrapped lines break elsewhere.
    pub(super) fn can_remove_colours(&self) -> bool {
        let wraps = |it: &String| it.starts_with("-fmessage-length=") && !it.ends_with("=0");
        !self.has("-fdiagnostics-plain-output") && !self.kept().any(wraps)
    }

    /// Whether the object depends on its own path.
    pub(crate) fn is_compiled_in_place(&self) -> bool {
        (self.all.iter()).any(|it| matches!(it.role, Some(Role::InPlace | Role::Writes(_))))
            || self.listings().next().is_some()
    }

    /// The first option that reads or writes a file of its own.
    pub(crate) fn option_with_files(&self) -> Option<&str> {
        let has_files =
            |it: &&Argument| matches!(it.role, Some(Role::InPlace | Role::Writes(_) | Role::Reads));
        let option = self.all.iter().find(has_files).map(|it| &*it.typed[0]);
        option.or_else(|| self.listings().next())
    }

    /// Whether the object records, or depends on, where in the source its code came from.
    pub(crate) fn records_lines(&self) -> bool {
        let has_debug = |options: &mut dyn Iterator<Item = &String>| {
            let levels = options.filter(|it| it.starts_with("-g") && !it.starts_with("-gz"));
            levels.last().is_some_and(|it| it != "-g0")
        };
        has_debug(&mut self.kept())
            || has_debug(&mut self.inner_options.iter())
            || (self.assembler_options()).any(|it| it.trim_start_matches('-').starts_with('g'))
            || self.option_with_files().is_some()
            || self.has_anywhere(&[DEBUG_INFO])
            || self.has_anywhere(&USES_POSITIONS)
    }

    /// Whether the result can depend on more of the source than the preprocessor leaves.
    pub(super) fn sees_whole_source(&self) -> bool {
        !matches!(self.kind, SourceKind::Code(_) | SourceKind::Gpu(_))
            || self.listings().next().is_some()
            || self.has("-S")
            || self.has_anywhere(&SEES_WHOLE_SOURCE)
    }

    /// Whether an argument, or an option of the compiler proper, has one of these `starts`.
    fn has_anywhere(&self, starts: &[&str]) -> bool {
        let mut options = self.kept().chain(&self.inner_options);
        options.any(|option| starts.iter().any(|start| option.starts_with(start)))
    }

    /// Whether an argument starts with `start`.
    pub(crate) fn has(&self, start: &str) -> bool {
        self.kept().any(|it| it.starts_with(start))
    }

    /// The values of the option `name`, without any `=` before them.
    pub(crate) fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let given = self.all.iter().filter(move |it| it.name == name);
        given.map(|it| it.value.strip_prefix('=').unwrap_or(&it.value))
    }

    pub(super) fn with_role(&self, role: Role) -> impl Iterator<Item = &Argument> {
        self.all.iter().filter(move |it| it.role == Some(role))
    }

    fn take(&mut self, mut argument: Argument, directory: &Path) -> Result<(), Stop> {
        let (name, value) = (argument.name, &argument.value);
        let is_tracked = match argument.role {
            Some(Role::Output) => {
                self.output = Some(value.into());
                return Ok(());
            }
            Some(Role::Depfile) => {
                self.depfile.take(name, value);
                return Ok(());
            }
            _ if name == "-Wp," && self.depfile.take_forwarded(value) => return Ok(()),
            Some(Role::Forward(inner)) => {
                let mut parts = value
                    .trim_start_matches('=')
                    .split(|it| it == ',' && name.ends_with(','));
                let is_macro = inner == Inner::Preprocessor && !value.contains("-f");
                argument.role = Some(match inner {
                    Inner::CudaTool | Inner::Pass => Role::Gpu,
                    _ if is_macro => Role::Macro,
                    _ => Role::Plain,
                });
                let is_listing = |part: &str| inner == Inner::Assembler && part.starts_with("-a");
                parts.all(|part| {
                    is_listing(part) || (inner.is_harmless(part) && !names_a_file(part, directory))
                })
            }
            Some(Role::Setup) => name != "-f" || !names_a_file(&argument.typed[0], directory),
            role => role != Some(Role::Untracked),
        };
        if !is_tracked {
            return Err(Reason::SideFiles.of(argument.typed.join(" ")));
        }
        self.all.push(argument);
        Ok(())
    }
}

impl Argument {
    fn read<'a>(args: &mut impl Iterator<Item = &'a String>) -> Result<Option<Self>, Stop> {
        let Some(arg) = args.next() else {
            return Ok(None);
        };
        let mut typed = vec![arg.clone()];
        let (mut name, mut role, takes_value) = match options::find(arg) {
            Some((name, role, takes_value)) if arg != "-I-" => (name, Some(role), takes_value),
            _ if arg == "-" => return Err(Reason::SpecialInput.of(arg)),
            _ if arg.starts_with('-') => return Err(Reason::UnknownOption.of(arg)),
            _ => ("", None, false),
        };
        let mut value = arg[name.len()..].to_owned();
        let mut next = || {
            let next = args.next().filter(|it| !it.is_empty());
            let next = next.ok_or_else(|| Reason::UnknownOption.of(arg))?;
            typed.push(next.clone());
            Ok::<_, Stop>(next.clone())
        };
        // This one has the name of a pass joined to it.
        if takes_value && (value.is_empty() || name == "-Xarch_") {
            value = next()?;
        }
        // CMake spells these two so for clang, as `-Xclang -include-pch -Xclang FILE`.
        if name == "-Xclang"
            && let Some((inner @ ("-include" | "-include-pch"), own, _)) = options::find(&value)
            && inner == value
            && next()? == name
        {
            (name, role, value) = (inner, Some(own), next()?);
        }
        Ok(Some(Self {
            role,
            name,
            value,
            typed,
        }))
    }
}

/// Whether `arg`, unless it is an option, or what follows any `=` in it is the name of a file.
pub(crate) fn names_a_file(arg: &str, directory: &Path) -> bool {
    let is_file = |name: &str| directory.join(name).is_file();
    (!arg.starts_with('-') && is_file(arg))
        || (arg.match_indices('=')).any(|(at, _)| is_file(&arg[at + 1..]))
}

/// Whether the last of these arguments that speaks of link-time optimisation turns it on.
pub(crate) fn asks_for_lto<'a>(args: impl Iterator<Item = &'a str>) -> bool {
    let stated = args.filter(|it| ["-flto", "-fno-lto"].contains(it) || it.starts_with("-flto="));
    stated.last().is_some_and(|it| it != "-fno-lto")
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
        assert_eq!(
            Vec::from_iter(read.kept()),
            ["-D", "A", "-Ii", "-O2", "-Wall", "-c", "k.cpp"]
        );
        assert_eq!(Vec::from_iter(read.code_options()), ["-O2", "-Wall", "-c"]);
        assert_eq!(read.setup_flags().flags, ["-Ii", "-O2", "-w", "-x", "c++"]);
        assert_eq!(read.outputs(), ["k.o", "k.d"].map(PathBuf::from));
    }

    #[test]
    fn knows_which_objects_record_lines() {
        for (flag, records) in [
            ("-g1", true),
            ("-flto=auto", true),
            ("-g -g0", false),
            ("-g0 -g", true),
        ] {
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
    fn takes_the_flags_that_rocm_s_hipcc_and_its_users_add() {
        let hipcc = "--driver-mode=g++ --hip-link --rtlib=compiler-rt -unwindlib=libgcc";
        let users = "-Xarch_gfx90a -O1 -Xarch_device -mllvm=-unroll-runtime=0 -Xclang=-fno-builtin";
        assert!(read(&format!("{hipcc} {users} -c k.hip")).is_ok());
    }

    #[test]
    fn refuses_what_it_cannot_track() {
        for (line, reason) in [
            ("a.o -o a", Reason::NotACompile),
            ("a.c -o a", Reason::CompileAndLink),
            ("-c a.c b.c", Reason::SeveralSources),
            ("-c a.f90", Reason::UnknownLanguage),
            ("-c a.c --novel", Reason::UnknownOption),
            ("-c a.cpp --offload-arch=gfx90a", Reason::UnknownOption),
            ("-c a.cu -Xcuda-ptxas --options-file=o", Reason::SideFiles),
            ("-c a.hip -Xarch_device -ftime-trace", Reason::SideFiles),
            ("-c a.c -ftime-trace", Reason::SideFiles),
            ("-c a.c -Wp,-DX,-MD,a.d", Reason::SideFiles),
            ("-c -x c -", Reason::SpecialInput),
            ("-c a.c -fuse-line-directives", Reason::SideFiles),
            (
                "-c a.c -fbasic-block-sections=list=etc/passwd",
                Reason::SideFiles,
            ),
            ("-c a.c -Xclang -load -Xclang a.so", Reason::SideFiles),
            ("-c a.c -Wa,--MD,a.d", Reason::SideFiles),
        ] {
            assert_eq!(read(line).unwrap_err().reason(), reason, "{line}");
        }
    }
}
