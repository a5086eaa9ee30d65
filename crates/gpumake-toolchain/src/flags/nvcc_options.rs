//! nvcc's options, as its `--help` lists them for CUDA 12.6 to 13.5.

use Role::{Mode, Neutral, NotCompiling, SideFiles};

/// What a call makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKind {
    /// An object file.
    Object,
    /// Device code alone, in a file with this extension.
    Device(&'static str),
    /// An object with linked device code.
    DeviceLink,
}

impl OutputKind {
    /// That of its file.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Object | Self::DeviceLink => "o",
            Self::Device(extension) => extension,
        }
    }
}

/// What an option means to gpumake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Whatever it does shows in the plan.
    Neutral,
    /// It says what to compile to.
    Mode(OutputKind),
    /// It asks for something other than compiled code.
    NotCompiling,
    /// It reads or writes files that are not tracked, or prints what cannot be replayed.
    SideFiles,
    /// `-o`.
    Output,
    /// `-odir`.
    OutputFolder,
    /// `-MD`.
    Depfile,
    /// `-MMD`.
    UserDepfile,
    /// `-MF`.
    DepfilePath,
    /// `-MT`.
    DepfileTarget,
    /// `-MP`.
    PhonyTargets,
    /// `-optf`.
    OptionsFile,
    /// `-ccbin`.
    HostCompiler,
    /// It lets unknown options through, to the host compiler.
    Forwarding,
    /// It says how nvcc schedules its stages or where it puts their files, which is gpumake's job.
    Scheduling,
    /// It keeps the intermediate files.
    Keep,
    /// `-keep-dir`.
    KeepFolder,
    /// Its value has options for cudafe++ or cicc, which no manual lists.
    FrontEnd,
    /// It asks for a program or a library.
    Links,
}

/// One option.
#[derive(Debug, PartialEq, Eq)]
pub struct Spec {
    /// Its name after `--`.
    pub long: &'static str,
    /// Its name after `-`.
    pub short: &'static str,
    /// Whether a value follows, after `=` or as the next argument.
    pub takes_value: bool,
    /// What it means.
    pub role: Role,
}

const fn switch(long: &'static str, short: &'static str, role: Role) -> Spec {
    Spec {
        long,
        short,
        takes_value: false,
        role,
    }
}

const fn valued(long: &'static str, short: &'static str, role: Role) -> Spec {
    Spec {
        long,
        short,
        takes_value: true,
        role,
    }
}

/// Every option.
#[rustfmt::skip]
pub const OPTIONS: &[Spec] = &[
    switch("compile", "c", Mode(OutputKind::Object)),
    switch("device-c", "dc", Mode(OutputKind::Object)),
    switch("device-w", "dw", Mode(OutputKind::Object)),
    switch("device-link", "dlink", Mode(OutputKind::DeviceLink)),
    switch("ptx", "ptx", Mode(OutputKind::Device("ptx"))),
    switch("cubin", "cubin", Mode(OutputKind::Device("cubin"))),
    switch("fatbin", "fatbin", Mode(OutputKind::Device("fatbin"))),
    switch("optix-ir", "optix-ir", Mode(OutputKind::Device("optixir"))),
    switch("ltoir", "ltoir", Mode(OutputKind::Device("ltoir"))),
    valued("output-file", "o", Role::Output),
    valued("output-directory", "odir", Role::OutputFolder),
    switch("generate-dependencies-with-compile", "MD", Role::Depfile),
    switch("generate-nonsystem-dependencies-with-compile", "MMD", Role::UserDepfile),
    valued("dependency-output", "MF", Role::DepfilePath),
    valued("dependency-target-name", "MT", Role::DepfileTarget),
    switch("generate-dependency-targets", "MP", Role::PhonyTargets),
    valued("options-file", "optf", Role::OptionsFile),
    valued("compiler-bindir", "ccbin", Role::HostCompiler),
    switch("forward-unknown-to-host-compiler", "forward-unknown-to-host-compiler", Role::Forwarding),
    switch("forward-unknown-opts", "forward-unknown-opts", Role::Forwarding),
    valued("threads", "t", Role::Scheduling),
    switch("jobserver", "jobserver", Role::Scheduling),
    switch("objdir-as-tempdir", "objtemp", Role::Scheduling),
    switch("keep", "keep", Role::Keep),
    switch("save-temps", "save-temps", Role::Keep),
    valued("keep-dir", "keep-dir", Role::KeepFolder),
    switch("lib", "lib", Role::Links),
    switch("link", "link", Role::Links),
    valued("cudafe-options", "Xcudafe", Role::FrontEnd),
    valued("cicc-options", "Xcicc", Role::FrontEnd),

    switch("preprocess", "E", NotCompiling),
    switch("generate-dependencies", "M", NotCompiling),
    switch("generate-nonsystem-dependencies", "MM", NotCompiling),
    switch("run", "run", NotCompiling),
    switch("dryrun", "dryrun", NotCompiling),
    switch("clean-targets", "clean", NotCompiling),
    switch("list-gpu-code", "code-ls", NotCompiling),
    switch("list-gpu-arch", "arch-ls", NotCompiling),
    switch("help", "h", NotCompiling),
    switch("version", "V", NotCompiling),

    switch("verbose", "v", SideFiles),
    switch("verbose2", "v2", SideFiles),
    switch("cuda", "cuda", SideFiles),
    switch("fdevice-syntax-only", "fdevice-syntax-only", SideFiles),
    switch("force-cl-env-setup", "force-cl-env-setup", SideFiles),
    valued("drive-prefix", "dp", SideFiles),
    valued("input-drive-prefix", "idp", SideFiles),
    valued("dependency-drive-prefix", "ddp", SideFiles),
    switch("dont-use-profile", "noprof", SideFiles),
    valued("time", "time", SideFiles),
    valued("fdevice-time-trace", "fdevice-time-trace", SideFiles),
    valued("apply-controls", "apply-controls", SideFiles),
    valued("host-linker-script", "hls", SideFiles),

    valued("pre-include", "include", Neutral),
    valued("library", "l", Neutral),
    valued("define-macro", "D", Neutral),
    valued("undefine-macro", "U", Neutral),
    valued("include-path", "I", Neutral),
    valued("system-include", "isystem", Neutral),
    valued("library-path", "L", Neutral),
    valued("libdevice-directory", "ldir", Neutral),
    valued("archiver-binary", "arbin", Neutral),
    valued("cudart", "cudart", Neutral),
    valued("cudadevrt", "cudadevrt", Neutral),
    valued("target-directory", "target-dir", Neutral),
    valued("optimization-info", "opt-info", Neutral),
    valued("optimize", "O", Neutral),
    valued("Ofast-compile", "Ofc", Neutral),
    valued("dopt", "dopt", Neutral),
    valued("ftemplate-backtrace-limit", "ftemplate-backtrace-limit", Neutral),
    valued("ftemplate-depth", "ftemplate-depth", Neutral),
    valued("x", "x", Neutral),
    valued("std", "std", Neutral),
    valued("stdlib", "stdlib", Neutral),
    valued("machine", "m", Neutral),
    valued("compiler-options", "Xcompiler", Neutral),
    valued("linker-options", "Xlinker", Neutral),
    valued("archive-options", "Xarchive", Neutral),
    valued("ptxas-options", "Xptxas", Neutral),
    valued("nvlink-options", "Xnvlink", Neutral),
    valued("fatbin-options", "Xfatbin", Neutral),
    valued("static-global-template-stub", "static-global-template-stub", Neutral),
    valued("device-entity-has-hidden-visibility", "device-entity-has-hidden-visibility", Neutral),
    valued("fmax-errors", "fmax-errors", Neutral),
    valued("split-compile", "split-compile", Neutral),
    valued("split-compile-extended", "split-compile-extended", Neutral),
    valued("gpu-architecture", "arch", Neutral),
    valued("gpu-code", "code", Neutral),
    valued("generate-code", "gencode", Neutral),
    valued("relocatable-device-code", "rdc", Neutral),
    valued("entries", "e", Neutral),
    valued("maxrregcount", "maxrregcount", Neutral),
    valued("ftz", "ftz", Neutral),
    valued("prec-div", "prec-div", Neutral),
    valued("prec-sqrt", "prec-sqrt", Neutral),
    valued("fmad", "fmad", Neutral),
    valued("default-stream", "default-stream", Neutral),
    valued("Werror", "Werror", Neutral),
    valued("diag-error", "diag-error", Neutral),
    valued("diag-suppress", "diag-suppress", Neutral),
    valued("diag-warn", "diag-warn", Neutral),
    valued("brief-diagnostics", "brief-diag", Neutral),
    valued("jump-table-density", "jtd", Neutral),
    valued("device-stack-protector", "device-stack-protector", Neutral),
    valued("compress-mode", "compress-mode", Neutral),
    valued("frandom-seed", "frandom-seed", Neutral),
    valued("fdevice-sanitize", "fdevice-sanitize", Neutral),
    switch("allow-unsupported-compiler", "allow-unsupported-compiler", Neutral),
    switch("use-local-env", "use-local-env", Neutral),
    switch("profile", "pg", Neutral),
    switch("debug", "g", Neutral),
    switch("device-debug", "G", Neutral),
    switch("generate-line-info", "lineinfo", Neutral),
    switch("dlink-time-opt", "dlto", Neutral),
    switch("lto", "lto", Neutral),
    switch("gen-opt-lto", "gen-opt-lto", Neutral),
    switch("no-exceptions", "noeh", Neutral),
    switch("shared", "shared", Neutral),
    switch("no-host-device-initializer-list", "nohdinitlist", Neutral),
    switch("no-host-device-move-forward", "nohdmoveforward", Neutral),
    switch("expt-relaxed-constexpr", "expt-relaxed-constexpr", Neutral),
    switch("extended-lambda", "extended-lambda", Neutral),
    switch("expt-extended-lambda", "expt-extended-lambda", Neutral),
    switch("m64", "m64", Neutral),
    switch("forward-unknown-to-host-linker", "forward-unknown-to-host-linker", Neutral),
    switch("no-device-link", "nodlink", Neutral),
    switch("use_fast_math", "use_fast_math", Neutral),
    switch("extra-device-vectorization", "extra-device-vectorization", Neutral),
    switch("disable-warnings", "w", Neutral),
    switch("keep-device-functions", "keep-device-functions", Neutral),
    switch("source-in-ptx", "src-in-ptx", Neutral),
    switch("restrict", "restrict", Neutral),
    switch("Wreorder", "Wreorder", Neutral),
    switch("Wdefault-stream-launch", "Wdefault-stream-launch", Neutral),
    switch("Wmissing-launch-bounds", "Wmissing-launch-bounds", Neutral),
    switch("Wext-lambda-captures-this", "Wext-lambda-captures-this", Neutral),
    switch("Wno-deprecated-declarations", "Wno-deprecated-declarations", Neutral),
    switch("Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets", Neutral),
    switch("Wconversion", "Wconversion", Neutral),
    switch("resource-usage", "res-usage", Neutral),
    switch("extensible-whole-program", "ewp", Neutral),
    switch("no-compress", "no-compress", Neutral),
    switch("compile-as-tools-patch", "astoolspatch", Neutral),
    switch("display-error-number", "err-no", Neutral),
    switch("no-display-error-number", "no-err-no", Neutral),
    switch("relocatable-ptx", "reloc-ptx", Neutral),
    switch("simt-only", "simt-only", Neutral),
    switch("skip-ptx-semantics-check", "skip-ptx-semantics-check", Neutral),
];

/// Whether `arg` is an option such as `-c` or `-ptx`, which asks for compiled code.
pub fn is_mode(arg: &str) -> bool {
    find(arg).is_some_and(|(spec, _)| matches!(spec.role, Mode(_)))
}

/// Whether `arg` can make a call one that is cached, though no other argument names a source.
pub fn may_compile_alone(arg: &str) -> bool {
    find(arg).is_some_and(|(spec, _)| {
        matches!(spec.role, Role::OptionsFile | Mode(OutputKind::DeviceLink))
    })
}

/// The option that `arg` is, with its value if that is part of the argument.
pub fn find(arg: &str) -> Option<(&'static Spec, Option<&str>)> {
    let (name, value) = match arg.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (arg, None),
    };
    let named = OPTIONS.iter().find(|spec| match name.strip_prefix("--") {
        Some(long) => spec.long == long,
        None => name.strip_prefix('-') == Some(spec.short),
    });
    match named {
        Some(spec) => (spec.takes_value || value.is_none()).then_some((spec, value)),
        None => glued(arg),
    }
}

/// The long name of the option that `arg` is.
pub(crate) fn long_name(arg: &str) -> Option<&'static str> {
    find(arg).map(|(spec, _)| spec.long)
}

/// The value in `arg`, if that is the option with this long name.
pub(crate) fn value_of<'a>(arg: &'a str, long: &str) -> Option<&'a str> {
    find(arg).filter(|(spec, _)| spec.long == long)?.1
}

/// A one-letter option with its value straight after it, as in `-DX`, `-O3` and `-t4`.
fn glued(arg: &str) -> Option<(&'static Spec, Option<&str>)> {
    let (letter, value) = arg.strip_prefix('-')?.split_at_checked(1)?;
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
    let known =
        matches!(letter, "D" | "U" | "I" | "L" | "l") || (matches!(letter, "O" | "t") && is_number);
    let spec = OPTIONS.iter().find(|spec| known && spec.short == letter)?;
    Some((spec, Some(value)))
}
