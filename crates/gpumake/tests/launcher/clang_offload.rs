//! HIP and CUDA through clang give what clang gives, whatever the mode.

use std::fs;
use std::os::unix::fs::symlink;

use crate::harness::{Counts, call, clang, lean_clang, lean_prelude, text};
use crate::staleness::rebuilds_after;
use crate::support::Sandbox;
use crate::support::clang::{Clang, device_libraries};

const KERNEL: &str =
    "static __device__ int count;\n__global__ void scale(float* x) { x[count++] *= 2; }\n";

const USES_LIBRARY: &str = "extern \"C\" __attribute__((device)) float __ocml_sin_f32(float);\n\
    __attribute__((global)) void k(float* x) { *x = __ocml_sin_f32(*x); }\n";
const DEVICE_ONLY: &str =
    "-nogpuinc --cuda-device-only --offload-arch=gfx90a -cuid=unit -O2 -c k.hip -o k.o";

fn with_kernel() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    sandbox
}

on_clangs!(each_mode_gives_clangs_own_files);
fn each_mode_gives_clangs_own_files(which: Clang) {
    let sandbox = with_kernel();
    // For CUDA, clang's own debug information differs from run to run.
    let debug = if which.is_hip() {
        "-g"
    } else {
        "-Xarch_host -g"
    };
    let one = format!(
        "-O2 --cuda-device-only --no-offload-arch={}",
        which.archs()[0]
    );
    for mode in [
        "-O2 -c -MD",
        &format!("-O0 {debug} -c -MMD -MP -MT target -MF k.d"),
        "-O2 -fgpu-rdc -c -MD",
        "-O1 -gline-tables-only -Xarch_device -O3 -Xarch_host -DHOST -c",
        "-O2 --cuda-host-only -frecord-command-line -c -MD",
        &format!("{one} -c"),
        &format!("{one} -S"),
    ] {
        let files = &["k.out", "k.d"][..1 + usize::from(mode.contains(" -M"))];
        let call = lean_clang(&sandbox, which, &format!("{mode} k.cu -o k.out"));
        call.check(files).assert_built();
        call.check(files).assert_hit();
    }
}

on_clangs!(
    messages_and_failures_are_clangs_own,
    [Hip15, Hip22NewDriver, Cuda22]
);
fn messages_and_failures_are_clangs_own(which: Clang) {
    let sandbox = Sandbox::new();
    let call = lean_clang(&sandbox, which, "-O2 -Wall -c k.cu -lunused");
    for source in [
        "__global__ void k() { int unused; }",
        "__global__ void k() { undeclared(); }",
        "#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)\n#error on the host\n#endif",
        "#include <missing.h>",
        // Only the assembler or the linker objects to these.
        "__global__ void k() { asm(\"nonsense;\"); }",
        "__device__ void elsewhere();\n__global__ void k() { elsewhere(); }",
    ] {
        sandbox.write("k.cu", format!("{source}\n"));
        let (ours, theirs) = (call.launch().0, call.plain());
        // A tool names clang's temporary files.
        let lines = |messages| {
            Vec::from_iter(
                text(messages)
                    .lines()
                    .map(|it| if it.contains("/tmp/") { "" } else { it }.to_owned()),
            )
        };
        assert_eq!(lines(&ours.stderr), lines(&theirs.stderr), "{source}");
        assert_eq!(ours.status, theirs.status, "{source}");
        assert!(text(&ours.stderr).contains("input unused"));
    }
}

#[test]
fn units_have_ids_of_their_own_wherever_clangs_would() {
    let sandbox = with_kernel();
    sandbox.write("copy/k.cu", KERNEL);
    let id = |line: &str| {
        let options = format!("{} -O2 -fgpu-rdc -c", lean_prelude(&sandbox));
        clang(&sandbox, Clang::Hip22, &format!("{options} {line}")).run();
        let output = line.rsplit(' ').next().unwrap();
        let symbols = sandbox.command("nm").arg(output).output().unwrap().stdout;
        let symbols = text(&symbols);
        let (_, rest) = symbols.split_once("__hip_cuid_").unwrap();
        rest.lines().next().unwrap().to_owned()
    };
    let lines = [
        "k.cu -o a.o",
        "k.cu -o b.o",
        "k.cu -DUNUSED -o a.o",
        "copy/k.cu -o a.o",
        "k.cu -fuse-cuid=random -o a.o",
        "k.cu -fuse-cuid=random -o a.o",
    ];
    let ids = lines.map(id);
    assert_eq!(
        std::collections::HashSet::from(ids.clone()).len(),
        ids.len()
    );
    assert_eq!(id(lines[0]), ids[0]);
}

#[test]
fn a_kernels_edit_reuses_what_it_leaves_alone() {
    let sandbox = Sandbox::new();
    let write = |value, comment| {
        sandbox.write("ampere.h", format!("#define VALUE {value}\n"));
        let source =
            "#if __CUDA_ARCH__ == 800\n#include \"ampere.h\"\n#else\n#define VALUE 0\n#endif";
        sandbox.write(
            "k.cu",
            format!("{source}\n__global__ void k(int* x) {{ *x = VALUE; }} // {comment}\n"),
        );
    };
    let call = lean_clang(&sandbox, Clang::Cuda22, "-O2 -c k.cu");
    let ran = |counts: Counts| ["device", "ptxas", "fatbinary", "host"].map(|it| counts.ran(it));
    write(1, "one");
    assert_eq!(ran(call.check(&["k.o"])), [2, 2, 1, 1]);
    write(1, "two");
    assert_eq!(ran(call.check(&["k.o"])), [0, 0, 0, 0]);
    write(2, "two");
    assert_eq!(ran(call.check(&["k.o"])), [1, 1, 1, 1]);
}

#[test]
fn another_device_library_or_rocm_is_noticed() {
    let sandbox = Sandbox::new();
    sandbox.write("k.hip", USES_LIBRARY);
    sandbox.copy(&device_libraries(), "rocm/amdgcn/bitcode");
    let call =
        call(&sandbox, Clang::Hip22.program(), DEVICE_ONLY).env("ROCM_PATH", sandbox.path("rocm"));
    let library = |name| sandbox.path(format!("rocm/amdgcn/bitcode/oclc_{name}.bc"));
    rebuilds_after(&call, "k.o", || {
        fs::copy(library("finite_only_on"), library("finite_only_off")).unwrap();
    });
    sandbox.copy(&device_libraries(), "other/amdgcn/bitcode");
    call.env("ROCM_PATH", sandbox.path("other"))
        .check(&["k.o"])
        .assert_built();
}

#[test]
fn a_linker_that_appears_before_clangs_own_is_noticed() {
    let sandbox = with_kernel();
    fs::create_dir(sandbox.path("tools")).unwrap();
    rebuilds_after(
        &lean_clang(&sandbox, Clang::Hip15, "-Btools -O2 -c k.cu"),
        "k.o",
        || {
            symlink("/usr/lib/llvm-22/bin/lld", sandbox.path("tools/lld")).unwrap();
        },
    );
}

on_clangs!(
    a_file_that_device_assembly_reads_is_never_stale,
    [Hip22, Hip22NewDriver]
);
fn a_file_that_device_assembly_reads_is_never_stale(which: Clang) {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cu",
        "__global__ void k() { asm volatile(\".incbin \\\"blob\\\"\"); }\n",
    );
    let call = lean_clang(&sandbox, which, "-O2 -c k.cu").env("GPUMAKE_CUTOFF", "always");
    for blob in ["1234", "5678"] {
        sandbox.write("blob", blob);
        call.check(&["k.o"]).assert_built();
    }
}

#[test]
fn a_device_library_that_is_replaced_during_the_compile_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    sandbox.write("k.hip", USES_LIBRARY);
    sandbox.copy(&device_libraries(), "bitcode");
    let replace = "case \"$*\" in *-emit-obj*k.hip*) [ -e done ] || cp bitcode/oclc_finite_only_on.bc \
                   bitcode/oclc_finite_only_off.bc; touch done;; esac";
    let call = call(
        &sandbox,
        Clang::Hip22.program(),
        &format!("{DEVICE_ONLY} --rocm-device-lib-path=bitcode"),
    );
    let call = call.after("clang", "").env("BEFORE", replace);
    call.run();
    assert!(sandbox.path("done").exists());
    sandbox.copy(&device_libraries(), "bitcode");
    assert_eq!(call.check(&["k.o"]).ran("device"), 1);
}

#[test]
fn rocms_configuration_files_are_followed_and_their_options_count() {
    let sandbox = with_kernel();
    sandbox.write("k.cpp", "int value = 1;\n");
    sandbox.write("llvm/clang++.cfg", "# AMD's own.\n@rocm.cfg\n");
    let options = "--rocm-path='<CFGDIR>/..'\n-Wl,--enable-new-dtags\n";
    symlink(Clang::Hip22.program(), sandbox.path("llvm/clang++")).unwrap();
    let gpu = format!(
        "-x hip {} -nogpulib --offload-arch=gfx90a -cuid=unit",
        lean_prelude(&sandbox)
    );
    for (flags, source) in [(gpu.as_str(), "k.cu"), ("", "k.cpp")] {
        sandbox.write("llvm/rocm.cfg", options);
        let line =
            format!("-no-canonical-prefixes -B/usr/lib/llvm-22/bin {flags} -c {source} -o k.o");
        let call = call(&sandbox, sandbox.path("llvm/clang++"), &line);
        rebuilds_after(&call, "k.o", || {
            sandbox.write("llvm/rocm.cfg", format!("{options}-g\n"))
        });
        // Debug information has a checksum of the file.
        rebuilds_after(&call, "k.o", || {
            sandbox.write(source, sandbox.read_text(source) + "// A note.\n")
        });
    }
}

#[test]
fn hipcc_is_followed_to_its_clang() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cpp", format!("#include <hip/hip_runtime.h>\n{KERNEL}"));
    for mode in ["-c", "--genco"] {
        let line = format!("--offload-arch=gfx90a -cuid=unit {mode} k.cpp -o k.out");
        let hipcc = call(&sandbox, "hipcc", &line);
        hipcc.check(&["k.out"]).assert_built();
        hipcc.run().assert_hit();
    }
}

#[test]
fn amdclang_is_cached_as_a_link_or_as_a_program_that_starts_clang() {
    let sandbox = with_kernel();
    symlink(Clang::Hip22.program(), sandbox.path("amdclang++")).unwrap();
    let starter = sandbox.script(
        "rocm/amdclang++",
        &format!("exec {} \"$@\"", Clang::Hip22.program()),
    );
    for program in [sandbox.path("amdclang++"), starter] {
        let line = &format!(
            "-x hip {} -nogpulib --offload-arch=gfx90a -cuid=unit -c k.cu",
            lean_prelude(&sandbox)
        );
        let call = call(&sandbox, program, line);
        call.check(&["k.o"]).assert_built();
        call.run().assert_hit();
    }
}

#[test]
fn what_is_not_understood_passes_through() {
    let sandbox = with_kernel();
    for (options, reason) in [
        ("-c -save-temps", "option with side files"),
        ("-c -gsplit-dwarf", "option with side files"),
        ("-c --offload-arch=gfx1", "refused by the compiler"),
        ("-c -fgpu-rdc -cuid= -fuse-cuid=none", "unknown plan"),
        // Each architecture has an output of its own.
        ("-S --cuda-device-only", "unknown plan"),
    ] {
        let call = lean_clang(&sandbox, Clang::Hip22, &format!("{options} k.cu"));
        call.check(&[]).assert_passed_through(reason);
    }
}

#[test]
fn a_cmake_project_in_hip_builds_and_then_hits() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.24)\nproject(sample HIP)\nadd_executable(sample k.hip)\n",
    );
    sandbox.write(
        "k.hip",
        format!("#include <hip/hip_runtime.h>\n{KERNEL}int main() {{ return 7; }}\n"),
    );
    let mut cmake = sandbox.command("cmake");
    cmake.args([
        "-B",
        "build",
        "-DCMAKE_HIP_COMPILER_LAUNCHER=gpumake",
        "-DCMAKE_HIP_ARCHITECTURES=gfx90a;gfx1030",
    ]);
    cmake.arg(format!("-DCMAKE_HIP_COMPILER={}", Clang::Hip15.program()));
    cmake
        .arg(format!("-DCMAKE_HIP_FLAGS={}", Clang::Hip15.setup()))
        .assert()
        .success();
    for verdict in ["built", "hit"] {
        Counts::take(&sandbox);
        sandbox.cmake("--build build --clean-first");
        let counts = Counts::take(&sandbox);
        assert_eq!(
            (counts.calls(verdict), counts.calls("passed_through")),
            (1, 0)
        );
        sandbox
            .command(sandbox.path("build/sample"))
            .assert()
            .code(7);
    }
}
