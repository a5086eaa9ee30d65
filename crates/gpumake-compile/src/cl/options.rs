//! The options of `cl` and `clang-cl`. Any that is not here makes a call pass through.

use Form::{Joined, JoinedOrSeparate, Switch};
use Role::{Neutral, NotCompiling, Refused};

use super::flavour::Flavour;
use crate::pass_through::Reason;

/// How an option takes its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// It has none. A neutral one may end in `-`, which turns it off.
    Switch,
    Joined,
    JoinedOrSeparate,
}

/// What an option means to gpumake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It names no file, so the key has all of its effect.
    Neutral,
    Compile,
    /// It asks for something other than an object.
    NotCompiling,
    /// Its call passes through, for this reason.
    Refused(Reason),
    Output,
    /// Its value is a source, whatever the extension.
    Source,
    /// Every input is a source, whatever the extension.
    Language,
    Define,
    ForcedInclude,
    Folder,
    /// Its value names a variable that lists folders of headers.
    FolderVariable,
    /// Debug information goes into the object.
    OwnDebugInfo,
    /// With `cl`, debug information goes into a `.pdb` that many objects share.
    SharedDebugInfo,
    /// The object records no time.
    Reproducible,
    /// Its value is an option of clang's usual driver, or of its front end.
    Forwarded,
}

/// The names of options that share a form and a role, between spaces. A name may follow `/` or `-`,
/// unless it begins with a dash itself.
type Row = (&'static str, Form, Role);

const SIDE_FILES: Role = Refused(Reason::SideFiles);
const PRECOMPILED: Role = Refused(Reason::PrecompiledHeader);
const MODULES: Role = Refused(Reason::Modules);
const UNKNOWN: Role = Refused(Reason::UnknownOption);

#[rustfmt::skip]
const COMMON: &[Row] = &[
    ("c", Switch, Role::Compile),
    ("E EP P Zs ? help HELP", Switch, NotCompiling),
    ("Fo", Joined, Role::Output),
    ("Fo:", JoinedOrSeparate, Role::Output),
    ("Tc Tp", JoinedOrSeparate, Role::Source),
    ("TC TP", Switch, Role::Language),
    ("D", JoinedOrSeparate, Role::Define),
    ("FI", JoinedOrSeparate, Role::ForcedInclude),
    ("I external:I", JoinedOrSeparate, Role::Folder),
    ("external:env:", Joined, Role::FolderVariable),
    ("Z7", Switch, Role::OwnDebugInfo),
    ("Zi ZI", Switch, Role::SharedDebugInfo),
    ("Brepro experimental:deterministic", Switch, Role::Reproducible),

    // The preprocessor and the language.
    ("U", JoinedOrSeparate, Neutral),
    ("u X J Za Ze permissive utf-8 validate-charset await await:strict openmp", Switch, Neutral),
    ("vmb vmg vmm vms vmv", Switch, Neutral),
    ("std: Zc: Zp vd EH volatile: constexpr: openmp: source-charset: execution-charset:", Joined, Neutral),
    // Code generation.
    ("O arch: favor: feature: fp: fpcvt: guard: RTC Gs vlen ZH: Zm cgthreads pathmap:", Joined, Neutral),
    ("GA Gd GF GH Gh GL Gr GR GS GT Gu Gv Gw GX Gy Gz Gm- Zl Zo JMC sdl bigobj kernel", Switch, Neutral),
    ("MD MDd MT MTd LD LDd arm64EC hotpatch homeparams fastfail jumptablerdata", Switch, Neutral),
    ("presetPadding volatileMetadata forceInterlockedFunctions", Switch, Neutral),
    ("Qpar Qvec Qspectre Qspectre-load Qspectre-load-cf QIntel-jcc-erratum", Switch, Neutral),
    ("Qfast_transcendentals Qimprecise_fwaits Qsafe_fp_loads", Switch, Neutral),
    // Messages, which are stored with the object.
    ("nologo showIncludes FC w options:strict experimental:external", Switch, Neutral),
    ("external:anglebrackets external:templates", Switch, Neutral),
    ("W wd we wo w1 w2 w3 w4 external:W diagnostics: errorReport: Qpar-report: Qvec-report:", Joined, Neutral),
    // These matter only with several sources, a shared `.pdb`, a precompiled header or a link.
    ("FS Zf Y- analyze-", Switch, Neutral),
    ("MP Fd Fe", Joined, Neutral),
    ("Fd: Fe:", JoinedOrSeparate, Neutral),

    ("Yc Yu Yl Fp", Joined, PRECOMPILED),
    ("interface internalPartition exportHeader translateInclude experimental:module", Switch, MODULES),
    ("ifc reference headerUnit headerName stdIfcDir scanDependencies", Joined, MODULES),
    // Listings, browser files, reports and the database of minimal rebuilds.
    ("FA Fa FR Fr Fx Gm doc analyze sourceDependencies experimental:log dynamicdeopt", Joined, SIDE_FILES),
    // Managed code reads assemblies.
    ("clr ZW AI FU", Joined, SIDE_FILES),
];

const MICROSOFT: &[Row] = &[(
    "fsanitize= fsanitize-coverage= fno-sanitize-",
    Joined,
    Neutral,
)];

#[rustfmt::skip]
const CLANG: &[Row] = &[
    ("--version -###", Switch, NotCompiling),
    ("clang:", Joined, Role::Forwarded),
    ("-Xclang", JoinedOrSeparate, Role::Forwarded),
    // The driver's answer to `-###` shows the folders that these lead to.
    ("imsvc winsysroot vctoolsdir vctoolsversion winsdkdir winsdkversion diasdkdir", JoinedOrSeparate, Neutral),
    ("-target", JoinedOrSeparate, Neutral),
    ("--target= -m tune: -fno- -fms- -fmsc-version= -fgnuc-version= -fuse-ld= -flto -fcf-protection", Joined, Neutral),
    ("-fdiagnostics- -ferror-limit= -ffile-compilation-dir= -fdebug-compilation-dir=", Joined, Neutral),
    ("-ftrivial-auto-var-init= -gcodeview -gdwarf -gline- -gno-", Joined, Neutral),
    ("showFilenames showIncludes:user Brepro- Gregcall -Qunused-arguments -nobuiltininc", Switch, Neutral),
    ("-fcolor-diagnostics -fansi-escape-codes -fdelayed-template-parsing -fstandalone-debug", Switch, Neutral),
    ("-faddrsig -fcommon -fmerge-all-constants -fcomplete-member-pointers -fwhole-program-vtables", Switch, Neutral),
    // These hand on options that may name files.
    ("-mllvm -Wa, -Wp,", Joined, UNKNOWN),
    ("-fmodule -fprebuilt-module", Joined, MODULES),
    // A sanitiser reads lists of exceptions.
    ("fsanitize -fprofile -fcoverage -ftime-trace", Joined, SIDE_FILES),
];

/// Starts of the forwarded options that name no file.
#[rustfmt::skip]
const FORWARDED: [&str; 14] = [
    "-O", "-std=", "-march=", "-mtune=", "-Wno-", "-fno-", "-ffp-", "-ffast-math", "-fopenmp-simd",
    "-fconstexpr-", "-ftemplate-", "--dependent-lib=", "-MT", "-MP",
];

/// An option as it was typed.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Found<'a> {
    pub(super) role: Role,
    /// `None` if the next argument is its value.
    pub(super) value: Option<&'a str>,
}

/// The option with the longest name that `arg` can be.
pub(super) fn find(arg: &str, flavour: Flavour) -> Option<Found<'_>> {
    let own = match flavour {
        Flavour::Microsoft => MICROSOFT,
        Flavour::Clang => CLANG,
    };
    let bare = arg.strip_prefix(['/', '-'])?;
    let fit = |name: &str, form, role| {
        let rest = if name.starts_with('-') { arg } else { bare }.strip_prefix(name)?;
        let fits = form != Switch || rest.is_empty() || (rest == "-" && role == Neutral);
        fits.then_some((rest, form, role))
    };
    let rows = COMMON.iter().chain(own);
    let fitting = rows.flat_map(|&(names, form, role)| {
        (names.split(' ')).filter_map(move |name| fit(name, form, role))
    });
    let (rest, form, role) = fitting.min_by_key(|(rest, ..)| rest.len())?;
    let value = Some(rest).filter(|rest| form != JoinedOrSeparate || !rest.is_empty());
    Some(Found { role, value })
}

/// Whether an option that clang-cl hands on names no file.
pub(super) fn is_neutral_when_forwarded(option: &str) -> bool {
    option == "-fopenmp" || FORWARDED.iter().any(|start| option.starts_with(start))
}
