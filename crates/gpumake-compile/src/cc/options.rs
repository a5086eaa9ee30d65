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
pub(super) const PLAIN: [&str; 25] = [
    "-O",
    "-W",
    "-f",
    "-g",
    "-m",
    "-std=",
    "--std=",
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

/// Starts of the options that `-Wp,` and `-Wa,` may pass on.
pub(super) const HARMLESS_FORWARDS: [(&str, &[&str]); 2] = [
    ("-Wp,", &["-D", "-U"]),
    (
        "-Wa,",
        &[
            "--noexecstack",
            "-m",
            "--compress-debug-sections",
            "--gdwarf",
        ],
    ),
];

/// Starts of options that read or write files which are not tracked.
pub(super) const SIDE_FILES: [&str; 41] = [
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
    "-fuse-line-directives",
    // Options for another program, which could be any of these.
    "-Wa,",
    "-Wp,",
    "-Xclang",
    "-mllvm",
];

/// Options that ask for something other than an object.
pub(super) const NOT_COMPILING: [&str; 4] = ["-E", "-M", "-MM", "-###"];

/// Starts of the options under which a file's name or a line's number can reach the object.
pub(super) const RECORDS_LINES: [&str; 8] = [
    // Debug information, and IR, which always has some.
    "-g",
    "-flto",
    // Checks that report their place.
    "-fcontract",
    "-fsanitize",
    "-fvtable-verify",
    // Code for an accelerator, which is IR too.
    "-foffload",
    "-fopenacc",
    // Functions chosen by their file.
    "-finstrument-functions-exclude-file",
];
