//! Results reach the next build: as macros for each architecture, and as a lookup in C.

use crate::project::{kernel, project, result, table, tune};
use crate::support::Sandbox;

const PROGRAM: &str = "[[executable]]\nname = \"main\"\nsources = [\"main.c\"]\nuses = [\"add\"]\n\
    c-flags = [\"-std=c99\", \"-Wall\", \"-Wextra\", \"-pedantic\", \"-Werror\"]\n";

fn run(sandbox: &Sandbox, args: &[&str]) -> String {
    let result = sandbox
        .gpumake(&[&["run", "main", "--"], args].concat())
        .assert()
        .success();
    String::from_utf8(result.get_output().stdout.clone()).unwrap()
}

#[test]
fn the_lookup_falls_from_device_to_architecture_to_vendor_to_default_at_the_nearest_size() {
    let keys = "parameters = { BLOCK = [1, 2, 4, 8, 16, 32] }\nfor-each = { n = [100, 10000] }\ndefines = [\"D=1\"]\n";
    let sandbox = project(
        &(table(keys).replace("n = 1000 ", "n = \"${n}\" ") + PROGRAM),
        &kernel(None),
    );
    sandbox.write("main.c", r#"#include <stdlib.h>
        #include "add.h"
        int main(int count, char** words) {
            gpumake_device device;
            strcpy(device.vendor, words[1]), strcpy(device.architecture, words[2]), strcpy(device.name, words[3]);
            const add_parameters* best = add_lookup(&device, atoi(words[count - 1]));
            gpumake_launch launch = add_launch(best, 33);
            printf("%lld %s %zux%zu", best->BLOCK_, best->options, launch.grid[0], launch.block[0]);
        }"#);
    assert_eq!(
        run(&sandbox, &["V", "old", "A", "100"]),
        "1 -DD=1 -DBLOCK=1 33x1"
    );

    let odd = "\"é\\ ??/ */";
    let results = [
        result(["V", "old", "A"], 100, &[(10.0, 2), (11.0, 8)]),
        result(["V", "old", "A"], 10_000, &[(10.0, 16)]),
        result(["V", "old", "B"], 100, &[(500.0, 4), (550.0, 8)]),
        result(["V", "new", odd], 100, &[(1.0, 32), (1.5, 2)]),
        result(["V", "new", "C"], 100, &[(1.0, 32)]),
        result(["X", "old", "E"], 100, &[(8.0, 2), (10.0, 1)]),
        result(["X", "old", "F"], 100, &[(6.0, 4), (10.0, 1)]),
        result(["W", "old", "D"], 100, &[(1.0, 999), (2.0, 4)]),
    ];
    sandbox.write("tuning.toml", format!("version = 1\n{}", results.concat()));
    for (query, block) in [
        (["V", "old", "A", "999"], 2),
        (["V", "old", "A", "1001"], 16),
        (["V", "old", "B", "10000"], 4),
        (["V", "old", "unknown", "1"], 8),
        (["V", "new", odd, "100"], 32),
        (["V", "unknown", "unknown", "100"], 32),
        // Only the default has a time on both devices, and it is the slowest on each.
        (["X", "old", "unknown", "100"], 4),
        (["W", "old", "D", "100"], 4),
        (["unknown", "old", "A", "100"], 1),
    ] {
        let expected = format!(
            "{block} -DD=1 -DBLOCK={block} {}x{block}",
            33_u32.div_ceil(block)
        );
        assert_eq!(run(&sandbox, &query), expected, "{query:?}");
    }
}

#[test]
fn a_program_finds_the_winner_for_the_device_that_was_tuned() {
    let program = PROGRAM.replace("[\"add\"]", "[\"add\", \"opencl\"]")
        + "[dependencies]\nopencl = { pkg-config = \"OpenCL\" }";
    let wrong_by_default = kernel(Some("if (i < n) y[i] += BLOCK * x[i];"));
    let keys = "parameters = { BLOCK = [1, 2] }\nconfigurations.right = { BLOCK = 2 }\nreference = \"right\"\n";
    let sandbox = project(&(table(keys) + &program), &wrong_by_default);
    sandbox.write("main.c", r#"#define CL_TARGET_OPENCL_VERSION 120
        #include <CL/cl.h>
        #include "add.h"
        int main(void) {
            cl_platform_id platform;
            cl_device_id id;
            if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL)) return 1;
            gpumake_device device = gpumake_opencl_device(id);
            printf("%s\nvendor = \"%s\"\narchitecture = \"%s\"\ndevice = \"%s\"", add_lookup(&device, 1000)->options,
                   device.vendor, device.architecture, device.name);
        }"#);
    tune(&sandbox, &[]);
    let printed = run(&sandbox, &[]);
    let (options, identity) = printed.split_once('\n').unwrap();
    assert_eq!(options, "-DBLOCK=2");
    assert!(
        sandbox.read_text("tuning.toml").contains(identity),
        "{identity}"
    );
}

#[test]
fn each_architecture_is_compiled_with_its_own_parameters() {
    let table = table("parameters = { BLOCK = [32, 64, 128] }\n").replace("add.cl", "add.cu");
    let program = "[cuda]\narchs = \"75,80,90\"\n[[executable]]\nname = \"main\"\nsources = [\"add.cu\"]\nuses = [\"add\"]\n";
    let sandbox = project(&(table + program), "");
    sandbox.write("add.cu", r#"#include "add.h"
        __global__ void add(int n, float* x, float* y) {
            __shared__ volatile char staged[BLOCK];
            y[n] = staged[n] = x[n];
        }
        int main() { printf("%lld %lld %lld", add_built(75)->BLOCK_, add_built(80)->BLOCK_, add_built(90)->BLOCK_); }"#);
    let results = [("sm_80", 64), ("sm_90", 128)]
        .map(|(arch, block)| result(["NVIDIA", arch, "GPU"], 1000, &[(1.0, block)]));
    sandbox.write("tuning.toml", format!("version = 1\n{}", results.concat()));

    assert_eq!(run(&sandbox, &[]), "32 64 128");
    let images =
        gpumake_toolchain::binary::images(&sandbox.path("gpumake-out/release/bin/main")).unwrap();
    let kernels = images
        .iter()
        .filter_map(|image| image.cubin().ok())
        .flat_map(|cubin| {
            let arch = cubin.arch;
            cubin
                .kernels
                .into_iter()
                .map(move |kernel| format!("sm_{arch} {}", kernel.shared_bytes))
        });
    assert_eq!(
        kernels.collect::<Vec<_>>(),
        ["sm_75 32", "sm_80 64", "sm_90 128"]
    );
}
