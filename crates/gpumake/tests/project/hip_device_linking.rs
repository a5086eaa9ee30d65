//! Relocatable HIP code is linked once, in the program or the shared library where it ends up.

use crate::hip_projects::*;
use crate::projects::*;
use crate::support::Sandbox;
use crate::support::clang::{Clang, device_libraries};

const MANIFEST: &str = "cuda.relocatable-device-code = true\n\
    library = [{ name = 'callee', sources = ['callee.hip'] },\n\
    { name = 'caller', kind = 'shared', sources = ['caller.hip'], uses = ['callee'] }]\n\
    executable = [{ name = 'app', sources = ['main.c'], uses = ['caller'] }]";
const CALLEE: &str = "__attribute__((device)) int magic() { return 0x123456; }\n\
    extern \"C\" int value() { return 7; }\n";
const CALLER: &str = "#include <hip/hip_runtime.h>\n\
    __device__ int magic();\n__global__ void store(int* x) { *x = magic(); }\n";

fn sources() -> Sandbox {
    let files = [
        ("callee.hip", CALLEE),
        ("caller.hip", CALLER),
        ("main.c", PRINT_CALL),
    ];
    hip_project(MANIFEST, &files)
}

#[track_caller]
fn assert_is_linked(sandbox: &Sandbox, path: &str, constant: u32) {
    assert_eq!(sandbox.code_objects(path), ["gfx90a"]);
    assert!((sandbox.read(path).windows(4)).any(|bytes| bytes == constant.to_le_bytes()));
}

#[test]
fn a_kernel_calls_into_a_static_library() {
    let (sandbox, library) = (sources(), format!("{LIB}/libcaller.so"));
    assert_eq!(sandbox.ok("run").stdout, "7");
    assert_is_linked(&sandbox, &library, 0x123456);
    assert!(sandbox.code_objects(&format!("{BIN}/app")).is_empty());
    assert_lacks(&sandbox.output("readelf", &["-lW", &library]), " RWE ");
    assert!(sandbox.ok("build").steps().is_empty());

    sandbox.replace("callee.hip", "0x123456", "0x654321");
    sandbox.ok("install --prefix prefix");
    assert_is_linked(&sandbox, &library, 0x654321);

    let mut user = sandbox.command("sh");
    let line = format!(
        "/usr/lib/llvm-15/bin/clang++ gpumake-out/release/objects/caller/caller.hip.o -shared \
         --rocm-path=/usr --rocm-device-lib-path={DEVICE_LIBRARIES} $(pkg-config --libs callee) -o user.so"
    );
    user.args(["-c", &line])
        .env("PKG_CONFIG_PATH", "prefix/lib/pkgconfig");
    ends_with(0, &mut user);
    assert_is_linked(&sandbox, "user.so", 0x654321);
}

#[test]
fn the_new_offload_driver_links_it_too() {
    let sandbox = sources();
    let mut run = sandbox.line("run");
    run.env("HIPCXX", Clang::Hip22NewDriver.program())
        .env("HIP_DEVICE_LIB_PATH", device_libraries())
        .env(
            "HIPFLAGS",
            "-D__AMDGCN_WAVEFRONT_SIZE=64 --offload-new-driver",
        );
    assert_eq!(ends_with(0, &mut run).stdout, "7");
    assert_is_linked(&sandbox, &format!("{LIB}/libcaller.so"), 0x123456);
}
