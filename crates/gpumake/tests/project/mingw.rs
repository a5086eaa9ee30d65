//! Builds and installs for Windows with MinGW.

use crate::projects::{EMPTY_MAIN, assert_has, ends_with, project};
use crate::support::Sandbox;
use crate::windows::{LIBRARIES, SUM, libraries};

const TARGET: &str = "--target x86_64-w64-mingw32";
const OUT: &str = "gpumake-out/x86_64-w64-mingw32/release";

/// Makes a library need `libstdc++-6.dll`.
const THROWS: &str = "void fail() { throw 1; }\n";

fn build(sandbox: &Sandbox) -> Vec<String> {
    let printed = sandbox.ok(&format!("build {TARGET}"));
    printed.steps().into_iter().map(str::to_owned).collect()
}

#[test]
fn a_dll_exports_what_is_marked_and_is_linked_through_its_import_library() {
    let sandbox = libraries(LIBRARIES, "");
    build(&sandbox);
    for file in ["bin/app.exe", "lib/libblas.dll.a", "lib/libutil.a"] {
        assert!(sandbox.has(&format!("{OUT}/{file}")), "{file}");
    }
    let dll = format!("{OUT}/bin/libblas.dll");
    assert_eq!(sandbox.exports(&dll), ["factor", "scale"]);
    let user = sandbox.output("llvm-nm", &[&format!("{OUT}/objects/app/app.c.o")]);
    assert_has(&user, "U __imp_scale");
    assert_eq!(build(&sandbox), [""; 0]);

    sandbox.write("digit.txt", "9");
    assert_eq!(build(&sandbox), ["embed files", "link app.exe"]);
    std::fs::remove_file(sandbox.path(format!("{OUT}/lib/libblas.dll.a"))).unwrap();
    assert_eq!(build(&sandbox), ["link app.exe", "link libblas.dll"]);
}

#[test]
fn a_dll_without_marks_exports_only_its_own_symbols() {
    let manifest = "library = [{ name = 'inner', sources = ['inner.c'], visibility = 'hidden' },\n\
        { name = 'outer', kind = 'shared', sources = ['outer.c'], uses = ['inner'] }]\n";
    let outer = "int inner(void);\nint outer(void) { return inner(); }\n";
    let inner = "int inner(void) { return 1; }\n";
    let sandbox = project(manifest, &[("outer.c", outer), ("inner.c", inner)]);
    build(&sandbox);
    let exports = sandbox.exports(&format!("{OUT}/bin/libouter.dll"));
    assert_eq!(exports, ["outer"]);
}

#[test]
fn names_that_windows_cannot_hold_are_refused_only_for_it() {
    let sandbox = project("", &[("main.c", EMPTY_MAIN)]);
    for (name, message) in [("App", "would both make"), ("aux", "for a device")] {
        sandbox.manifest(&format!(
            "executable = [{{ name = 'app', sources = ['main.c'] }}, {{ name = '{name}', sources = ['main.c'] }}]\n"
        ));
        let refused = sandbox.status(2, &format!("build {TARGET}"));
        assert_has(&refused.stderr, message);
        sandbox.ok("build");
    }
}

#[test]
fn a_dependency_is_never_one_of_linuxs_and_an_import_library_can_shadow_it() {
    let manifest = "executable = [{ name = 'app', sources = ['main.c'], uses = ['sockets'], link-flags = ['-Lextra'] }]\n\
        [dependencies]\n\
        sockets = { header = 'winsock2.h', library = 'ws2_32' }\n\
        opencl = { optional = true }\n\
        elf = { header = 'elf.h', optional = true }\n\
        [defaults]\nwhen = [{ if = 'found.opencl || found.elf', c-flags = ['--refused'] }]\n";
    let sandbox = project(manifest, &[("main.c", EMPTY_MAIN), ("extra/README", "")]);
    build(&sandbox);
    assert_eq!(build(&sandbox), [""; 0]);
    sandbox.write("extra/ws2_32.dll.a", "!<arch>\n");
    assert_eq!(build(&sandbox), ["link app.exe"]);
}

#[test]
fn kernels_can_be_embedded_but_not_linked_as_host_code() {
    let manifest = "cuda.archs = '80'\n\
        embed = [{ name = 'kernels', sources = ['fill.cu'] }]\n\
        executable = [{ name = 'app', sources = ['main.c'], uses = ['kernels'] }]\n\
        library = [{ name = 'runtime', sources = ['fill.cu'] }]\n";
    let kernel = "extern \"C\" __global__ void fill(int* out) { *out = 1; }\n";
    let main = "#include <kernels.h>\nint main(void) { return kernels_fill[0]; }\n";
    let sandbox = project(manifest, &[("main.c", main), ("fill.cu", kernel)]);
    sandbox.ok(&format!("build {TARGET} app"));
    for file in ["bin/app.exe", "objects/kernels/kernels.o"] {
        assert_has(
            &sandbox.ok(&format!("inspect {OUT}/{file}")).stdout,
            "sm_80",
        );
    }
    let refused = sandbox.status(1, &format!("build {TARGET} runtime")).stderr;
    assert_has(
        &refused,
        "nvcc cannot compile host code for x86_64-w64-mingw32",
    );
}

#[test]
fn the_target_and_the_runner_must_be_named() {
    let sandbox = libraries(LIBRARIES, "");
    let mut build = sandbox.line("build");
    let refused = ends_with(1, build.env("CXX", "x86_64-w64-mingw32-g++")).stderr;
    assert_has(&refused, "hint: add --target x86_64-w64-mingw32");
    let refused = sandbox.status(1, &format!("test {TARGET}")).stderr;
    assert_has(&refused, "hint: set GPUMAKE_RUNNER");
}

#[test]
#[ignore = "part of the full check"]
fn programs_run_under_wine_with_the_compilers_dlls() {
    let sandbox = libraries(LIBRARIES, THROWS);
    ends_with(
        SUM,
        sandbox.with_wine(&mut sandbox.line(&format!("run {TARGET}"))),
    );
    let tested = ends_with(
        0,
        sandbox.with_wine(&mut sandbox.line(&format!("test {TARGET}"))),
    );
    assert_has(&tested.stderr, "exit status 37");
}

#[test]
#[ignore = "part of the full check"]
fn an_installed_dll_serves_cmake_pkg_config_and_another_manifest() {
    let sandbox = libraries(LIBRARIES, "");
    sandbox.ok(&format!("install {TARGET} --prefix first"));
    sandbox.output("mv", &["first", "prefix"]);
    sandbox.wine(SUM, "prefix/bin/app.exe", "");
    let (prefix, compiler) = (sandbox.path("prefix"), "x86_64-w64-mingw32-gcc");
    let bin = prefix.join("bin").display().to_string();

    sandbox.write(
        "user/main.c",
        "#include <blas.h>\nint main(void) { return scale(factor); }\n",
    );
    sandbox.write(
        "user/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(user C)\nfind_package(demo REQUIRED)\n\
         add_executable(user main.c)\ntarget_link_libraries(user demo::blas)\n\
         add_custom_command(TARGET user POST_BUILD COMMAND cp $<TARGET_RUNTIME_DLLS:user> .)\n",
    );
    let script = format!(
        "cmake -S user -B cmake -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_C_COMPILER={compiler} \
         -DCMAKE_PREFIX_PATH=$PWD/prefix && cmake --build cmake && {compiler} user/main.c \
         $(PKG_CONFIG_LIBDIR=prefix/lib/pkgconfig pkg-config --cflags --libs blas) -o user.exe"
    );
    sandbox.output("sh", &["-c", &script]);
    sandbox.wine(25, "cmake/user.exe", "");
    sandbox.wine(25, "user.exe", &bin);

    for search in [
        "pkg-config = 'blas'",
        "cmake = 'demo', targets = ['demo::blas']",
    ] {
        let manifest = format!(
            "project.name = 'user'\ndependencies.blas = {{ {search} }}\n\
             executable = [{{ name = 'user', sources = ['main.c'], uses = ['blas'] }}]\n"
        );
        sandbox.write("user/gpumake.toml", manifest);
        let mut run = sandbox.line(&format!("run -C user {TARGET}"));
        ends_with(25, sandbox.with_wine(run.env("CMAKE_PREFIX_PATH", &prefix)));
    }
}
