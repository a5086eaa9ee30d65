//! The host flags that a CUDA compile must not get, and why.

use crate::Dialect::{self, Clang, Gcc, Msvc};

struct DroppedFlags {
    /// Whole flags, or prefixes that end in `*`.
    patterns: &'static [&'static str],
    dialects: &'static [Dialect],
    reason: &'static str,
}

const DROPPED: [DroppedFlags; 15] = [
    DroppedFlags {
        patterns: &[
            "-flto",
            "-flto=*",
            "-flto-*",
            "-fwhole-program-vtables",
            "-GL",
        ],
        dialects: &[Gcc, Clang, Msvc],
        reason: "link-time optimisation merges nvcc's objects, which each define `fatbinData`",
    },
    DroppedFlags {
        patterns: &[
            "-Wpedantic",
            "-Werror=pedantic",
            "-pedantic",
            "-pedantic-errors",
            "--pedantic*",
        ],
        dialects: &[Gcc, Clang],
        reason: "it objects to every line marker in the code that nvcc generates",
    },
    DroppedFlags {
        patterns: &[
            "-static",
            "-static-*",
            "-shared",
            "-shared-*",
            "-rdynamic",
            "-pie",
            "-no-pie",
            "-s",
            "-l*",
            "-L*",
            "-Wl,*",
            "-Xlinker",
            "-fuse-ld=*",
            "-T",
            "-u",
            "-z",
        ],
        dialects: &[Gcc, Clang],
        reason: "it is for the linker, not for a compile",
    },
    DroppedFlags {
        patterns: &[
            "-c",
            "-S",
            "-E",
            "-o",
            "-x",
            "-xc",
            "-xc++",
            "-M*",
            "-Wp,-M*",
            "-save-temps*",
            "-fsyntax-only",
        ],
        dialects: &[Gcc, Clang],
        reason: "nvcc runs the host compiler several times, and chooses the input and output of each",
    },
    DroppedFlags {
        patterns: &[
            "-c",
            "-E",
            "-EP",
            "-P",
            "-Fo*",
            "-TC",
            "-TP",
            "-showIncludes",
        ],
        dialects: &[Msvc],
        reason: "nvcc runs the host compiler several times, and chooses the input and output of each",
    },
    DroppedFlags {
        patterns: &["-std=c*", "-std=gnu*", "-ansi"],
        dialects: &[Gcc, Clang],
        reason: "it chooses a standard of C, and CUDA sources are C++",
    },
    DroppedFlags {
        patterns: &["-include-pch", "-Yc*", "-Yu*"],
        dialects: &[Clang, Msvc],
        reason: "nvcc's front end cannot read a precompiled header",
    },
    DroppedFlags {
        patterns: &["-fsanitize=*", "-fsanitize-*", "-fno-sanitize*"],
        dialects: &[Gcc, Clang, Msvc],
        reason: "sanitizers cannot see device code, and their shadow memory collides with CUDA's",
    },
    DroppedFlags {
        patterns: &["-fprofile-instr-generate*", "-fcoverage-mapping"],
        dialects: &[Gcc, Clang, Msvc],
        reason: "clang's coverage would map the temporary files that nvcc generates, not the source",
    },
    DroppedFlags {
        patterns: &[
            "-gline-tables-only",
            "-Wno-c++17-extensions",
            "--system-header-prefix*",
        ],
        dialects: &[Gcc, Clang, Msvc],
        reason: "it is clang's own, and is meant for source that nvcc has not rewritten",
    },
    DroppedFlags {
        patterns: &["-faligned-allocation", "-fsized-deallocation"],
        dialects: &[Gcc, Clang, Msvc],
        reason: "it declares forms of `new` and `delete` that nvcc's front end is not told of",
    },
    DroppedFlags {
        patterns: &["-msse2", "-msse3", "-mssse3", "-msse4.1", "-msse4.2"],
        dialects: &[Gcc, Clang, Msvc],
        reason: "it reaches the device passes too, where headers then choose x86 intrinsics",
    },
    DroppedFlags {
        patterns: &["--target", "--target=*", "-target"],
        dialects: &[Gcc, Msvc],
        reason: "only clang takes a target; for others, use the target's own compiler",
    },
    DroppedFlags {
        patterns: &["-Zc:inline"],
        dialects: &[Msvc],
        reason: "it removes the unreferenced functions that register kernels",
    },
    DroppedFlags {
        patterns: &["-MP*"],
        dialects: &[Msvc],
        reason: "nvcc gives the host compiler one file at a time",
    },
];

/// Why `flag` is dropped, if it is.
pub(super) fn reason(flag: &str, dialect: Dialect) -> Option<&'static str> {
    // MSVC takes a dash or a slash, so the first character is not compared.
    let name = flag.strip_prefix(['-', '/'])?;
    let matches = |pattern: &&str| match pattern[1..].strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == &pattern[1..],
    };
    let mut rows = DROPPED.iter().filter(|row| row.dialects.contains(&dialect));
    Some(rows.find(|row| row.patterns.iter().any(matches))?.reason)
}
