//! Compiles HIP without its headers, and reads the compiler's own figures.

use std::collections::BTreeMap;

use crate::samples::run;
use crate::support::Sandbox;
use crate::support::clang::Clang;

pub(crate) const BUNDLER: &str = "/usr/bin/clang-offload-bundler-22";

/// Makes a code object of its own, with no bundle around it.
pub(crate) const BARE: &str = "--cuda-device-only --no-gpu-bundle-output";

pub(crate) const REMARKS: &str = "-Rpass-analysis=kernel-resource-usage";

/// A sandbox with `resources.hip`, and with `one.hip` and `two.hip`, which hold a kernel each.
pub(crate) fn sources() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("prelude.h", include_str!("prelude.h"));
    sandbox.write("resources.hip", include_str!("resources.hip"));
    for name in ["one", "two"] {
        let source = format!("__global__ void {name}(int* out) {{ *out = 1; }}");
        sandbox.write(format!("{name}.hip"), source);
    }
    sandbox
}

/// On its own, clang 15 takes the `lld` of Debian's default LLVM, which is too old for its bitcode.
pub(crate) fn setup(clang: Clang) -> String {
    match clang {
        Clang::Hip15 => clang.setup() + " -B/usr/lib/llvm-15/bin",
        _ => clang.setup(),
    }
}

/// Compiles for `archs`, which spaces separate, and gives what the compiler printed.
#[track_caller]
pub(crate) fn compile(sandbox: &Sandbox, clang: Clang, archs: &str, args: &str) -> String {
    let archs = archs.split(' ').map(|it| format!(" --offload-arch={it}"));
    let (setup, archs) = (setup(clang), String::from_iter(archs));
    let flags = "-c -O2 -nogpuinc -nogpulib -include prelude.h";
    run(
        sandbox,
        clang.program(),
        &format!("{setup}{archs} {flags} {args}"),
    )
}

/// For each function's symbol, the figures that [`REMARKS`] printed, by their first words.
pub(crate) fn remarks(printed: &str) -> BTreeMap<&str, BTreeMap<&str, &str>> {
    let (mut functions, mut function) = (BTreeMap::<_, BTreeMap<_, _>>::new(), "");
    let remarks = printed.lines().filter_map(|it| it.split_once("remark: "));
    for (label, value) in remarks.filter_map(|(_, remark)| remark.split_once(": ")) {
        let label = label.split(" [").next().unwrap().trim();
        let value = value.split(' ').next().unwrap();
        match label.trim_start_matches("Total") {
            "Function Name" => function = value,
            label => _ = functions.entry(function).or_default().insert(label, value),
        }
    }
    functions
}

/// A plain bundle in the compressed form of version 1, with zlib. No compiler here writes either.
pub(crate) fn in_version_1_with_zlib(bundle: &[u8]) -> Vec<u8> {
    let size = u32::try_from(bundle.len()).unwrap().to_le_bytes();
    let header = [&b"CCOB\x01\0\0\0"[..], &size, &[0; 8]].concat();
    let mut encoder = flate2::write::ZlibEncoder::new(header, flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bundle).unwrap();
    encoder.finish().unwrap()
}
