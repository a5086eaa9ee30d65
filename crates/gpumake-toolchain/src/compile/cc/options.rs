//! What is known of the options of gcc and clang.

/// Options whose value may be the next argument, with whether it sets up the search path or the
/// target, and so belongs in a question to the compiler.
pub(super) const WITH_VALUE: [(&str, bool); 20] = [
    ("-D", false),
    ("-U", false),
    ("-include", false),
    ("-MF", false),
    ("-MT", false),
    ("-MQ", false),
    ("-o", false),
    ("-x", false),
    ("-L", false),
    ("-l", false),
    ("-Xlinker", false),
    ("-I", true),
    ("-isystem", true),
    ("-iquote", true),
    ("-idirafter", true),
    ("-isysroot", true),
    ("--sysroot", true),
    ("-target", true),
    ("--param", true),
    ("-B", true),
];

/// Starts of options that change only the object and the messages.
pub(super) const PLAIN: [&str; 24] = [
    "-O",
    "-W",
    "-f",
    "-g",
    "-m",
    "-std=",
    "-stdlib=",
    "-ansi",
    "-pedantic",
    "-pthread",
    "-pipe",
    "-pg",
    "-nostdinc",
    "-nostdlib",
    "-shared",
    "-static",
    "-rdynamic",
    "-pie",
    "-no-pie",
    "-no-canonical-prefixes",
    "-Qunused-arguments",
    "--target=",
    "--gcc-toolchain=",
    "--system-header-prefix=",
];

/// Options, among those above, that only pass a harmless one on.
pub(super) const HARMLESS_FORWARDS: [&str; 6] = [
    "-Wp,-D",
    "-Wp,-U",
    "-Wa,--noexecstack",
    "-Wa,-m",
    "-Wa,--compress-debug-sections",
    "-Wa,--gdwarf",
];

/// Starts of options that read or write files which are not tracked.
pub(super) const SIDE_FILES: [&str; 40] = [
    // Profiles and coverage.
    "--coverage",
    "-fauto-profile",
    "-fbranch-probabilities",
    "-fcoverage",
    "-fcs-profile",
    "-fmemory-profile",
    "-fprofile",
    "-ftest-coverage",
    // Reports and dumps.
    "-fcallgraph-info",
    "-fcompare-debug",
    "-fdiagnostics-add-output",
    "-fdiagnostics-format",
    "-fdiagnostics-set-output",
    "-fdump",
    "-fmem-report",
    "-fopt-info",
    "-foptimization-record",
    "-fproc-stat-report",
    "-fsave-optimization-record",
    "-fstack-usage",
    "-fthin-link-bitcode",
    "-ftime-",
    "-gen-",
    "-gsplit-dwarf",
    "-save-temps",
    // Modules, precompiled headers and plugins.
    "-fcxx-modules",
    "-fdeps",
    "-fmodule",
    "-fpass-plugin",
    "-fpch",
    "-fplugin",
    "-fprebuilt-module",
    "-include-pch",
    // Modes with no object, or with no list of headers.
    "-fdirectives-only",
    "-fpreprocessed",
    "-fsyntax-only",
    // Options for another program, which could be any of these.
    "-Wa,",
    "-Wp,",
    "-Xclang",
    "-mllvm",
];

/// Options that ask for something other than an object.
pub(super) const NOT_COMPILING: [&str; 4] = ["-E", "-M", "-MM", "-###"];
