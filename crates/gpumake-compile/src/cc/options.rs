//! What is known of the options of gcc and clang.

use Role::{
    Colour, Folder, Forward, Gpu, InPlace, Macro, Plain, Reads, Setup, Silent, Untracked, Writes,
};

/// What an option means to gpumake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It changes the code, or may change the search path or the programs that run.
    Setup,
    /// It changes only the code or the messages.
    Plain,
    /// It changes only the preprocessed source.
    Macro,
    /// Likewise, and its value is a folder of the search path.
    Folder,
    /// It changes only how messages look.
    Colour,
    /// It changes nothing in a compile, but would change what the preprocessor prints.
    Silent,
    /// Its value is a file that the compiler reads.
    Reads,
    /// The object depends on its own path, so it is compiled at that path.
    InPlace,
    /// Likewise, and a file with this extension is written beside it.
    Writes(&'static str),
    /// It hands its value to an inner program.
    Forward(Inner),
    /// It is known only for HIP and CUDA, where clang's dry run shows all that it does.
    Gpu,
    /// It reads or writes files that are not tracked, or prints what cannot be replayed.
    Untracked,
    Output,
    Language,
    Depfile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Inner {
    Preprocessor,
    Assembler,
    Clang,
    Llvm,
    /// ptxas or fatbinary.
    CudaTool,
    /// clang's driver, for only some of the passes.
    Pass,
}

/// The options whose value is the next argument, unless it is joined to them.
const WITH_VALUE: &[(&str, Role)] = &[
    ("-o", Role::Output),
    ("-x", Role::Language),
    ("-MF", Role::Depfile),
    ("-MT", Role::Depfile),
    ("-MQ", Role::Depfile),
    ("-include-pch", Reads),
    ("-D", Macro),
    ("-U", Macro),
    ("-include", Macro),
    ("-imacros", Macro),
    ("-I", Folder),
    ("-isystem", Folder),
    ("-iquote", Folder),
    ("-idirafter", Folder),
    ("-iprefix", Setup),
    ("-iwithprefixbefore", Setup),
    ("-iwithprefix", Setup),
    ("-isysroot", Setup),
    ("--sysroot", Setup),
    ("-target", Setup),
    ("--param", Setup),
    ("-specs", Setup),
    ("--specs", Setup),
    ("-B", Setup),
    ("-L", Plain),
    ("-l", Plain),
    ("-Xlinker", Plain),
    ("-Xpreprocessor", Forward(Inner::Preprocessor)),
    ("-Xassembler", Forward(Inner::Assembler)),
    ("-Xclang", Forward(Inner::Clang)),
    ("-mllvm", Forward(Inner::Llvm)),
    ("-Xcuda-ptxas", Forward(Inner::CudaTool)),
    ("-Xcuda-fatbinary", Forward(Inner::CudaTool)),
    ("-Xarch_", Forward(Inner::Pass)),
    ("-resource-dir", Setup),
];

/// The options that are known only by their whole names.
const SWITCHES: &[(&str, Role)] = &[
    ("-c", Plain),
    ("-S", Plain),
    ("-E", Plain),
    ("-w", Plain),
    // A plugin, after `-Xclang`.
    ("-load", Untracked),
    ("-P", Silent),
    ("-Wp,-P", Silent),
    ("-fsyntax-only", Plain),
    ("-MD", Role::Depfile),
    ("-MMD", Role::Depfile),
    ("-MP", Role::Depfile),
    ("--coverage", Writes("gcno")),
    ("-coverage", Writes("gcno")),
    ("-ftest-coverage", Writes("gcno")),
    ("-gsplit-dwarf", Writes("dwo")),
    ("-gsplit-dwarf=split", Writes("dwo")),
    ("-fstack-usage", Writes("su")),
    ("-fpch-instantiate-templates", Plain),
    ("-fpch-preprocess", Silent),
    ("-fcolor-diagnostics", Colour),
    ("-fno-color-diagnostics", Colour),
    ("-fdiagnostics-color", Colour),
    ("-fdiagnostics-color=always", Colour),
    ("-fdiagnostics-color=auto", Colour),
    ("-fdiagnostics-color=never", Colour),
    ("-fno-diagnostics-color", Colour),
    ("-fdiagnostics-format=json", Plain),
    ("-fdiagnostics-format=text", Plain),
    ("-fdiagnostics-format=clang", Plain),
];

/// The starts of all other options. The first that fits counts.
const STARTS: &[(&str, Role)] = &[
    // Profiles and coverage. `named_files` knows where a profile is looked for.
    ("-fprofile-arcs", InPlace),
    ("-fprofile-generate", InPlace),
    ("-fprofile-use", InPlace),
    ("-fprofile-dir=", InPlace),
    ("-fprofile-abs-path", InPlace),
    ("-fprofile-instr-use", InPlace),
    ("-fprofile-instr-generate", InPlace),
    ("-fprofile-prefix-path=", InPlace),
    ("-fbranch-probabilities", InPlace),
    ("-fcoverage-mapping", InPlace),
    ("-fcoverage-prefix-map=", InPlace),
    ("-fcoverage-compilation-dir=", InPlace),
    ("-fprofile-sample-use=", Reads),
    ("-fprofile-list=", Reads),
    ("-fauto-profile=", Reads),
    ("-fprofile-correction", Setup),
    ("-fprofile-partial-training", Setup),
    ("-fprofile-update=", Setup),
    ("-fprofile-values", Setup),
    ("-fauto-profile", Untracked),
    ("-fcoverage", Untracked),
    ("-fcs-profile", Untracked),
    ("-fmemory-profile", Untracked),
    ("-fprofile", Untracked),
    // Lists for sanitisers.
    ("-fsanitize-blacklist=", Reads),
    ("-fsanitize-ignorelist=", Reads),
    ("-fsanitize-coverage-allowlist=", Reads),
    ("-fsanitize-coverage-ignorelist=", Reads),
    // Reports and dumps.
    ("-fcallgraph-info", Writes("ci")),
    ("-fcompare-debug", Untracked),
    ("-fdiagnostics-add-output", Untracked),
    ("-fdiagnostics-format", Untracked),
    ("-fdiagnostics-set-output", Untracked),
    ("-fdump", Untracked),
    ("-fmem-report", Untracked),
    ("-fopt-info", Untracked),
    ("-foptimization-record", Untracked),
    ("-fproc-stat-report", Untracked),
    ("-fsave-optimization-record", Untracked),
    ("-fthin-link-bitcode", Untracked),
    ("-ftime-", Untracked),
    ("-gen-", Untracked),
    ("-gsplit-dwarf", Untracked),
    ("-save-temps", Untracked),
    // Modules and plugins.
    ("-fcxx-modules", Untracked),
    ("-fdeps", Untracked),
    ("-fmodule", Untracked),
    ("-fpass-plugin", Untracked),
    ("-fpch", Untracked),
    ("-fplugin", Untracked),
    ("-fprebuilt-module", Untracked),
    // Modes with no list of headers.
    ("-fdirectives-only", Untracked),
    ("-fpreprocessed", Untracked),
    ("-fuse-line-directives", Untracked),
    // clang names offloaded code and data by their file's inode.
    ("-fopenmp-targets", Untracked),
    // HIP and CUDA.
    ("--offload-arch-tool", Untracked),
    ("--amdgpu-target=", Gpu),
    ("--cuda-", Gpu),
    ("--driver-mode=g++", Gpu),
    ("--gpu-bundle-output", Gpu),
    ("--gpu-max-threads-per-block=", Gpu),
    ("--hip-", Gpu),
    ("--no-cuda-", Gpu),
    ("--no-gpu-bundle-output", Gpu),
    ("--no-offload", Gpu),
    ("--offload", Gpu),
    ("--ptxas-path=", Gpu),
    ("--rocm-", Gpu),
    ("-R", Gpu),
    ("-cuid=", Gpu),
    ("-emit-llvm", Gpu),
    ("-nocuda", Gpu),
    ("-nogpu", Gpu),
    ("-nohipwrapperinc", Gpu),
    ("-parallel-jobs=", Gpu),
    // All the rest of these families change only the object and the messages.
    ("-Wp,", Forward(Inner::Preprocessor)),
    ("-Wa,", Forward(Inner::Assembler)),
    ("-fdiagnostics", Plain),
    ("-fdebug-prefix-map=", Plain),
    ("-ffile-prefix-map=", Plain),
    ("-fmacro-prefix-map=", Plain),
    ("-W", Plain),
    ("-O", Setup),
    ("-f", Setup),
    ("-g", Setup),
    ("-m", Setup),
    ("-std=", Setup),
    ("--std=", Setup),
    ("-stdlib=", Setup),
    ("-ansi", Setup),
    ("-pedantic", Setup),
    ("-pthread", Setup),
    ("-pipe", Setup),
    ("-pg", Setup),
    ("-nostdinc", Setup),
    ("-nostdlib", Setup),
    ("-nostartfiles", Setup),
    ("-nodefaultlibs", Setup),
    ("-shared", Setup),
    ("-static", Setup),
    ("-rdynamic", Setup),
    ("-pie", Setup),
    ("-no-pie", Setup),
    ("-trigraphs", Setup),
    ("-undef", Setup),
    ("-no-canonical-prefixes", Setup),
    ("-Qunused-arguments", Setup),
    ("-rtlib=", Setup),
    ("--rtlib=", Setup),
    ("-unwindlib=", Setup),
    ("--unwindlib=", Setup),
    ("--no-default-config", Setup),
    ("--target=", Setup),
    ("--gcc-toolchain=", Setup),
    ("--gcc-install-dir=", Setup),
    ("--gcc-triple=", Setup),
    ("--system-header-prefix=", Setup),
];

/// Options that ask for something other than compiled code.
pub(super) const NOT_COMPILING: [&str; 4] = ["-E", "-M", "-MM", "-###"];

/// Options that ask for compiled code and no link. The last two make GPU code alone.
pub(super) const COMPILING: [&str; 5] = [
    "-c",
    "-S",
    "-fsyntax-only",
    "--cuda-device-only",
    "--offload-device-only",
];

/// How clang's compiler proper is asked for debug information.
pub(super) const DEBUG_INFO: &str = "-debug-info-kind=";

/// Starts of the options under which a file's name or a line's number can decide the object, and not only
/// as text.
pub(crate) const USES_POSITIONS: [&str; 9] = [
    // IR always has some debug information.
    "-flto",
    // Checks that report their place.
    "-fcontract",
    "-fsanitize",
    "-fvtable-verify",
    // Code for an accelerator, which is IR too.
    "-foffload",
    "-fopenacc",
    // Names and ids with a hash of the source's path.
    "-fpseudo-probe",
    "-funique-",
    // Functions chosen by their file.
    "-finstrument-functions-exclude-file",
];

/// Starts of the options under which the result depends on comments, macros or `-D` options that
/// leave no trace in the preprocessed source.
pub(super) const SEES_WHOLE_SOURCE: [&str; 23] = [
    "-fdiagnostics-absolute-paths",
    "-fdiagnostics-format=json",
    "-g3",
    "-ggdb3",
    "-fdebug-macro",
    "-frecord-",
    "-grecord-",
    "-fcoverage-mapping",
    "-fembed-",
    "-Wdocumentation",
    "-Werror=documentation",
    "-Weverything",
    // At level 1, which may be spelled 01, any comment allows a fall through.
    "-Wimplicit-fallthrough=0",
    "-Wimplicit-fallthrough=1",
    "-Werror=implicit-fallthrough=0",
    "-Werror=implicit-fallthrough=1",
    // IR gives the place of inline assembly as an offset in the sources.
    "-emit-llvm",
    "-Xclang",
    // As clang's compiler proper spells three of those.
    "-debug-info-macro",
    "-dwarf-debug-flags",
    "-record-command-line",
    // A specs file can add any of them.
    "-specs",
    "--specs",
];

/// The options that change the start of paths, as `OPTION=OLD=NEW`.
pub(crate) const PREFIX_MAPS: [&str; 3] = [
    "-fdebug-prefix-map=",
    "-ffile-prefix-map=",
    "-fmacro-prefix-map=",
];

/// The option that `arg` is or starts with, and whether it may take the next argument.
pub(super) fn find(arg: &str) -> Option<(&'static str, Role, bool)> {
    let starting = |table: &'static [_]| {
        let starts = |(name, _): &&(&str, Role)| arg.starts_with(name);
        table.iter().find(starts)
    };
    let switch = SWITCHES.iter().find(|(name, _)| arg == *name);
    let valued = starting(WITH_VALUE).filter(|_| switch.is_none());
    let (name, role) = switch.or(valued).or_else(|| starting(STARTS))?;
    Some((name, *role, valued.is_some()))
}

impl Inner {
    /// Whether the program changes only the object and the messages when it is given `arg`.
    pub(super) fn is_harmless(self, arg: &str) -> bool {
        let starts = |starts: &[&str]| starts.iter().any(|start| arg.starts_with(start));
        let has_word = |words: &[&str]| words.iter().any(|word| arg.contains(word));
        match self {
            Self::Preprocessor => arg.len() > 2 && starts(&["-D", "-U", "-fopenmp"]),
            Self::Assembler => starts(&[
                "--32",
                "--64",
                "--compress-debug-sections",
                "--fatal-warnings",
                "--gdwarf",
                "--no",
                "-L",
                "-W",
                "-g",
                "-m",
            ]),
            Self::Clang => {
                let is_plain = matches!(find(arg), Some((_, Setup | Plain | Colour, false)));
                is_plain || starts(&["-disable-", "-emit-pch", "-target-feature", "+"])
            }
            Self::Llvm => !has_word(&[
                "debug", "dir", "dump", "file", "output", "print", "stats", "-time",
            ]),
            Self::CudaTool => {
                !starts(&["-o", "--create"])
                    && !has_word(&["dump", "embed", "file", "output", "time"])
            }
            Self::Pass => match find(arg) {
                Some((name, Forward(inner), _)) => {
                    inner.is_harmless(arg[name.len()..].trim_start_matches('='))
                }
                found => matches!(found, Some((_, Setup | Plain | Macro | Folder | Gpu, _))),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_translation_for_nvcc_knows_each_option_that_has_a_value() {
        let for_host = WITH_VALUE
            .iter()
            .filter(|(name, _)| !name.starts_with("-Xcuda") && *name != "-Xarch_");
        for (name, _) in for_host {
            let translated =
                gpumake_toolchain::flags::translate(&[name, "x"], gpumake_toolchain::Dialect::Gcc);
            assert!(translated.is_ok(), "{name}");
        }
    }
}
