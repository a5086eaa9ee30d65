//! `.hip` sources, and `.cu` sources under an option, become programs and libraries for AMD's GPUs.

use crate::hip_projects::*;
use crate::projects::*;
use crate::support::clang::{Clang, device_libraries};

const PROGRAM: &str = "[[executable]]\nname = 'app'\nsources = ['main.c']\nuses = ['kernels']\n";

#[test]
fn a_program_gets_each_code_object_and_the_runtime_through_a_static_library() {
    let manifest = format!("hip.archs = 'gfx90a:xnack+,gfx1030'\n{LIBRARY}{PROGRAM}");
    let sandbox = project(&manifest, &[("kernel.hip", KERNEL), ("main.c", PRINT_CALL)]);
    assert_eq!(sandbox.ok("run").stdout, "7");
    let program = format!("{BIN}/app");
    assert_eq!(sandbox.code_objects(&program), ["gfx1030", "gfx90a:xnack+"]);
    assert_has(&sandbox.dynamic_section(&program), "[libamdhip64.so.5]");

    sandbox.ok("install --prefix prefix");
    let mut user = sandbox.command("sh");
    let line = "gcc main.c $(pkg-config --libs kernels) -o user && ./user";
    user.args(["-c", line])
        .env("PKG_CONFIG_PATH", "prefix/lib/pkgconfig");
    assert_eq!(ends_with(0, &mut user).stdout, "7");
}

#[test]
fn cxx_sources_see_hips_headers_beside_hip_sources_or_through_uses() {
    let manifest = "library = [{ name = 'both', kind = 'shared', sources = ['kernel.hip', 'api.cpp'] }]\n\
        executable = [{ name = 'app', sources = ['api.cpp', 'main.c'], uses = ['hip'] }]";
    let api = "#include <hip/hip_runtime_api.h>\n\
        extern \"C\" const char* name() { return hipGetErrorName(hipErrorInvalidValue); }\n";
    let main = "int puts(const char*); const char* name(void); int main(void) { puts(name()); }";
    let files = [("kernel.hip", KERNEL), ("api.cpp", api), ("main.c", main)];
    let sandbox = hip_project(manifest, &files);
    sandbox.ok("build --profile debug");
    assert_eq!(
        sandbox.ok("run --profile debug").stdout,
        "hipErrorInvalidValue\n"
    );
    let library = "gpumake-out/debug/lib/libboth.so";
    assert_eq!(sandbox.code_objects(library), ["gfx90a"]);

    let database = sandbox.read("gpumake-out/compile_commands.json");
    let database: serde_json::Value = serde_json::from_slice(&database).unwrap();
    let words = database[0]["arguments"].as_array().unwrap().iter();
    let words = Vec::from_iter(words.map(|word| word.as_str().unwrap()));
    assert!(words.contains(&"kernel.hip") && words.contains(&"--cuda-host-only"));
    sandbox.output(words[0], &[&words[1..], &["-fsyntax-only"]].concat());
}

#[test]
fn an_option_turns_cu_sources_into_hip_and_no_toolkit_is_sought() {
    let manifest = r#"
        options.hip.default = false
        cuda = { toolkit = "12.1", archs = "80" }
        hip = { archs = "gfx90a", cuda-sources = "option.hip" }
        [[executable]]
        name = "app"
        sources = ["kernel.cu", "main.c"]
        cuda-flags = ["--use_fast_math"]
        hip-flags = ["-munsafe-fp-atomics"]
        uses = [{ any-of = ["cudart", "hip"] }]
        [[executable.when]]
        if = "gpu-platform == 'hip' && hip-version >= 5.2 && cuda-version == 0"
        defines = ["VALUE=5"]
    "#;
    let sandbox = project(manifest, &[("kernel.cu", KERNEL), ("main.c", PRINT_VALUE)]);
    let command = sandbox.command_with("build --set hip=true", "kernel.cu");
    assert_has(&command, "-munsafe-fp-atomics");
    assert_lacks(&command, "fast_math");
    let mut run = sandbox.line("run --set hip=true");
    assert_eq!(
        ends_with(0, run.env("GPUMAKE_CUDA", "/nowhere")).stdout,
        "5"
    );
    assert_eq!(sandbox.code_objects(&format!("{BIN}/app")), ["gfx90a"]);
    assert!(!sandbox.home().join(".local/share/gpumake").exists());

    sandbox.replace("gpumake.toml", "12.1", "13.0");
    let command = sandbox.command_with("build", "kernel.cu");
    assert_has(&command, "/nvcc ");
    assert_lacks(&command, "-munsafe-fp-atomics");
    sandbox.replace(
        "gpumake.toml",
        "{ any-of = [\"cudart\", \"hip\"] }",
        "'cublas'",
    );
    let refusal = sandbox.status(2, "build --set hip=true").stderr;
    assert_has(&refusal, "has no CUDA toolkit\n  --> gpumake.toml:11:");
    assert_has(&refusal, "gpu-platform == 'cuda'");
}

#[test]
fn a_dependency_follows_the_projects_choice() {
    let manifest = "dependencies.part.path = 'part'\nlibrary = [{ name = 'all', uses = ['part'] }]";
    let part = format!("{HEADING}library = [{{ name = 'k', sources = ['k.cu'] }}]\n");
    let files = [("part/gpumake.toml", &*part), ("part/k.cu", KERNEL)];
    let sandbox = hip_project(&format!("hip.cuda-sources = true\n{manifest}"), &files);
    assert_has(&sandbox.command_with("build", "k.cu"), " -x hip ");

    sandbox.manifest(manifest);
    sandbox.write("part/gpumake.toml", part + "hip.cuda-sources = true");
    assert_has(&sandbox.status(2, "build").stderr, "the project's are CUDA");
}

#[test]
fn an_option_of_an_earlier_manifest_keeps_its_name() {
    let manifest = "options.gpu-platform.default = 'opencl'\n\
        executable = [{ name = 'app', sources = ['main.c'], if = \"gpu-platform == 'opencl'\" }]";
    let sandbox = project(manifest, &[("main.c", EMPTY_MAIN)]);
    assert_eq!(sandbox.ok("build").steps(), ["compile main.c", "link app"]);
}

#[test]
fn switches_reach_the_device_code() {
    let manifest = "[[embed]]\nname = 'k'\nformat = 'code-object'\nsources = ['kernel.hip']\n";
    let sandbox = hip_project(manifest, &[("kernel.hip", KERNEL)]);
    let built = |profile: &str| {
        let printed = sandbox.ok(&format!("build --profile {profile}")).stderr;
        let image = format!("gpumake-out/{profile}/objects/k/k_kernel.hsaco");
        printed + &sandbox.output("llvm-objdump-15", &["-dl", "--mcpu=gfx90a", &image])
    };
    let debug = built("debug");
    assert_has(&debug, "v_div_scale_f32");
    assert_has(&debug, "kernel.hip:4");
    // Only unoptimised code keeps its variables on the stack.
    assert_lacks(&debug, "buffer_store");

    sandbox.replace(
        "gpumake.toml",
        "name = 'k'",
        "name = 'k'\nfast-math = true\nptxas-statistics = true",
    );
    let fast = built("release");
    assert_has(&fast, "VGPRs: ");
    assert_has(&fast, "v_rcp_f32");
    assert_lacks(&fast, "v_div_scale_f32");
}

#[test]
fn a_newer_clang_builds_for_newer_gpus() {
    let manifest = format!("hip.archs = 'gfx1100'\n{LIBRARY}{PROGRAM}");
    let sandbox = project(&manifest, &[("kernel.hip", KERNEL), ("main.c", PRINT_CALL)]);
    let mut run = sandbox.line("run");
    run.env("HIPCXX", Clang::Hip22.program())
        .env("HIP_DEVICE_LIB_PATH", device_libraries())
        .env("HIPFLAGS", "-D__AMDGCN_WAVEFRONT_SIZE=32");
    assert_eq!(ends_with(0, &mut run).stdout, "7");
    assert_eq!(sandbox.code_objects(&format!("{BIN}/app")), ["gfx1100"]);
}

#[test]
fn a_tuned_kernel_builds_with_its_defaults_and_tuning_is_refused() {
    let manifest = r#"
        hip.cuda-sources = true
        executable = [{ name = "app", sources = ["fill.cu", "main.c"], uses = ["fill"] }]
        [[tune]]
        name = "fill"
        source = "fill.cu"
        kernel = "fill"
        block = ["WIDTH"]
        grid = [1]
        parameters.WIDTH = [32, 64]
        configurations.default = { WIDTH = 64 }
        arguments = [{ name = "x", type = "int32", length = 64, output = true }]
    "#;
    let source = KERNEL.replace("return 7", "return WIDTH");
    let files = [
        ("fill.cu", &*source),
        ("fill.hip", &source),
        ("main.c", PRINT_CALL),
    ];
    let sandbox = hip_project(manifest, &files);
    assert_eq!(sandbox.ok("run").stdout, "64");
    let refusal = "gpumake cannot tune through HIP\n  --> gpumake.toml:";
    assert_has(&sandbox.status(2, "tune").stderr, refusal);
    sandbox.replace(
        "gpumake.toml",
        "source = \"fill.cu\"",
        "source = 'fill.hip'",
    );
    assert_has(&sandbox.status(2, "tune").stderr, refusal);
}

#[test]
fn a_cmake_package_gives_a_hip_source_the_settings_for_hip() {
    let manifest = "dependencies.p = { cmake = 'P', prefixes = ['p'] }\n\
        library = [{ name = 'k', sources = ['k.hip'], uses = ['p'], install = false }, { name = 'l', public-uses = ['p'] }]";
    let package = "add_library(P::P INTERFACE IMPORTED)\n\
        target_compile_definitions(P::P INTERFACE $<$<COMPILE_LANGUAGE:CXX>:A=1> $<$<COMPILE_LANGUAGE:CUDA,HIP>:A=2>)\n\
        target_compile_options(P::P INTERFACE $<$<COMPILE_LANG_AND_ID:HIP,Clang>:-ffast-math> $<$<COMPILE_LANGUAGE:CXX>:-DWRONG>)";
    let source = "#if A != 2 || !defined __FAST_MATH__ || defined WRONG\n#error\n#endif\n";
    let sandbox = hip_project(manifest, &[("k.hip", source), ("p/PConfig.cmake", package)]);
    assert_has(&sandbox.ok("build").stderr, "compile k.hip");
    crate::passed_on_packages::use_installed(&sandbox, "p");
    sandbox.write("k.hip", format!("{source}int edited;"));
    assert_has(&sandbox.ok("build").stderr, "compile k.hip");
}

#[test]
fn hip_is_enabled_for_a_cmake_package_exactly_if_the_build_has_hip_sources() {
    let manifest = "dependencies.p = { cmake = 'P', prefixes = ['p'] }\n\
        executable = [{ name = 'app', sources = ['src/*'], uses = ['p'] }]";
    let package = "add_library(P::P INTERFACE IMPORTED)\nget_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)\n\
        target_compile_definitions(P::P INTERFACE \"HAS=\\\"$<IN_LIST:HIP,${languages}>${CMAKE_HIP_ARCHITECTURES}\\\"\")";
    let main = "int puts(const char*);\nint main(void) { puts(HAS); }";
    let sandbox = hip_project(
        manifest,
        &[("src/main.c", main), ("p/PConfig.cmake", package)],
    );
    assert_eq!(sandbox.ok("run --archs gfx90a").stdout, "0\n");
    sandbox.write("src/k.hip", "");
    assert_eq!(sandbox.ok("run --archs gfx90a").stdout, "1gfx90a\n");
}
