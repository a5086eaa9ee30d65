//! Builds in MSVC's dialect, with clang-cl, lld-link and llvm-lib. Microsoft's runtime is not here,
//! so the programs have an entry point of their own.

use assert_cmd::Command;

use crate::projects::{assert_has, assert_lacks, ends_with, project};
use crate::support::Sandbox;
use crate::windows::{LIBRARIES, SUM, libraries};

const OUT: &str = "gpumake-out/x86_64-pc-windows-msvc";

/// Takes the place of the runtime: the entry points of a program and of a DLL.
const START: &str = "#pragma comment(lib, \"kernel32\")\n\
    __declspec(dllimport) void ExitProcess(int);\nint main(void);\n\
    void mainCRTStartup(void) { ExitProcess(main()); }\n";

/// Gives the sandbox a folder `sdk` with the system's library, and the entry points.
fn with_sdk(sandbox: Sandbox) -> Sandbox {
    sandbox.write("start.c", START);
    sandbox.write("dll.c", "int _DllMainCRTStartup(void) { return 1; }\n");
    sandbox.write(
        "sdk/kernel32.def",
        "LIBRARY kernel32.dll\nEXPORTS\nExitProcess\n",
    );
    let script = "cd sdk && llvm-dlltool -m i386:x86-64 -d kernel32.def -l kernel32.lib && \
        clang --driver-mode=cl -c -Zl ../start.c ../dll.c";
    sandbox.output("sh", &["-c", script]);
    // Objects name the runtime that they are compiled for, so the linker looks for these.
    for name in ["msvcrt", "libcmt"] {
        let output = format!("-out:sdk/{name}.lib");
        sandbox.output("llvm-lib", &[&output, "sdk/start.obj", "sdk/dll.obj"]);
    }
    sandbox.write("sdk/oldnames.lib", "!<arch>\n");
    sandbox
}

fn gpumake(sandbox: &Sandbox, line: &str) -> Command {
    let mut command = sandbox.line(&format!("{line} --target x86_64-pc-windows-msvc"));
    command.env("LIB", sandbox.path("sdk"));
    command
}

fn links(sandbox: &Sandbox) -> Vec<String> {
    let printed = ends_with(0, &mut gpumake(sandbox, "build"));
    let steps = printed.steps().into_iter();
    Vec::from_iter(
        steps
            .filter(|step| step.starts_with("link"))
            .map(str::to_owned),
    )
}

#[test]
fn libraries_and_programs_have_microsofts_names_and_follow_what_they_link() {
    let sandbox = with_sdk(libraries(LIBRARIES, ""));
    assert_eq!(links(&sandbox), ["link app.exe", "link blas.dll"]);
    for file in ["bin/app.exe", "lib/blas.lib", "lib/util.lib"] {
        assert!(sandbox.has(&format!("{OUT}/release/{file}")), "{file}");
    }
    let dll = format!("{OUT}/release/bin/blas.dll");
    assert_eq!(sandbox.exports(&dll), ["factor", "scale"]);
    assert_eq!(links(&sandbox), [""; 0]);

    // Only a library that the runtime asks for names this one.
    sandbox.write("sdk/kernel32.lib", sandbox.read("sdk/kernel32.lib"));
    assert_eq!(links(&sandbox), ["link app.exe", "link blas.dll"]);
    sandbox.write("notes.txt", "");
    assert_eq!(links(&sandbox), [""; 0]);
    sandbox.write("kernel32.lib", "!<arch>\n");
    assert_has(
        &ends_with(1, &mut gpumake(&sandbox, "build")).stderr,
        "ExitProcess",
    );
}

#[test]
fn a_library_that_only_a_pragma_names_can_be_shadowed() {
    let manifest = "executable = [{ name = 'app', sources = ['main.c'], link-flags = ['-Lfirst', '-Lsecond'] }]\n";
    let main =
        "#pragma comment(lib, \"outer.a\")\nint outer(void);\nint main(void) { return outer(); }\n";
    let outer =
        "#pragma comment(lib, \"inner\")\nint inner(void);\nint outer(void) { return inner(); }\n";
    let inner = "int inner(void) { return 1; }\n";
    let files = [("main.c", main), ("outer.c", outer), ("inner.c", inner)];
    let sandbox = with_sdk(project(manifest, &files));
    let script = "mkdir -p first second && clang --driver-mode=cl -c -Zl outer.c inner.c && \
        llvm-lib -out:second/outer.a outer.obj && llvm-lib -out:second/inner.lib inner.obj";
    sandbox.output("sh", &["-c", script]);
    assert_eq!(links(&sandbox), ["link app.exe"]);
    for name in ["inner.lib", "outer.a"] {
        assert_eq!(links(&sandbox), [""; 0]);
        sandbox.write(
            format!("first/{name}"),
            sandbox.read(format!("second/{name}")),
        );
        assert_eq!(links(&sandbox), ["link app.exe"], "{name}");
    }
}

#[test]
fn profiles_and_the_runtime_are_spelled_for_cl() {
    let manifest = "library = [{ name = 'a', sources = ['a.cpp'], cxx-standard = 20, uses = ['b'] }]\n\
        dependencies.b = { path = 'b', include = ['.'] }\n\
        defaults.when = [{ if = \"compiler == 'msvc' && compiler-version >= 19\", cxx-flags = ['/W4'] }]\n\
        profile.debug.msvc-runtime = 'static'\n";
    let source = "#include <b.h>\nstatic_assert(_MSVC_LANG > 201703);\n";
    let sandbox = project(
        manifest,
        &[("a.cpp", source), ("b/b.h", "static int unused;\n")],
    );
    for (profile, flags, runtime) in [
        (
            "release",
            "-MD -EHsc -O2 -DNDEBUG -external:Ib /W4 -std:c++20",
            "msvcrt.lib",
        ),
        (
            "debug",
            "-MT -EHsc -Od -Z7 -external:Ib /W4 -std:c++20",
            "libcmt.lib",
        ),
    ] {
        let printed = ends_with(
            0,
            &mut gpumake(&sandbox, &format!("build --profile {profile}")),
        );
        assert_lacks(&printed.stderr, "warning");
        let object = format!("{OUT}/{profile}/objects/a/a.cpp.obj");
        assert_has(
            &sandbox.output("llvm-readobj", &["--coff-directives", &object]),
            runtime,
        );

        let database = sandbox.read("gpumake-out/compile_commands.json");
        let database: serde_json::Value = serde_json::from_slice(&database).unwrap();
        let args: Vec<String> = serde_json::from_value(database[0]["arguments"].clone()).unwrap();
        assert_has(&args.join(" "), &format!("{flags} -c -Fo{object} a.cpp"));
    }
}

#[test]
fn an_old_compiler_and_an_unknown_runtime_are_refused() {
    let sandbox = project("", &[("a.c", "")]);
    let write = |keys: &str| {
        let library = "library = [{ name = 'a', sources = ['a.c'] }]";
        sandbox.write(
            "gpumake.toml",
            format!("project = {{ name = 'a', {keys} }}\n{library}\n"),
        );
    };
    write("minimum-compiler.msvc = '19.99'");
    let refused = ends_with(1, &mut gpumake(&sandbox, "build")).stderr;
    assert_has(
        &refused,
        "the project needs msvc 19.99 or later, not msvc 19.",
    );
    write("msvc-runtime = 'statik'");
    let refused = ends_with(2, &mut gpumake(&sandbox, "build")).stderr;
    assert_has(&refused, "did you mean `static`?");
}

#[test]
fn a_dll_without_marks_exports_all_and_long_links_use_a_response_file() {
    let name = format!("a folder/{}é", "long".repeat(40));
    let manifest = format!(
        "library = [{{ name = 'plain', kind = 'shared', sources = ['plain.cpp'], link-flags = [{}] }}]\n",
        format!("'-L{name}',").repeat(200) + "'-lextra'"
    );
    let source = "extern \"C\" int extra();\nint count = 1;\nstatic int hidden = 2;\n\
        const char* text() { return count + hidden + extra() ? \"yes\" : \"no\"; }\n";
    let sandbox = with_sdk(project(&manifest, &[("plain.cpp", source)]));
    sandbox.write(format!("{name}/extra.c"), "int extra(void) { return 3; }\n");
    let script =
        format!("cd '{name}' && clang --driver-mode=cl -c -Zl extra.c && llvm-lib extra.obj");
    sandbox.output("sh", &["-c", &script]);
    ends_with(0, &mut gpumake(&sandbox, "build --profile debug"));
    let dll = format!("{OUT}/debug/bin/plain.dll");
    assert_eq!(sandbox.exports(&dll), ["?count@@3HA", "?text@@YAPEBDXZ"]);
    assert!(sandbox.has(&format!("{dll}.pdb")));
}

#[test]
#[ignore = "part of the full check"]
fn programs_run_under_wine_and_an_installed_dll_serves_cmake() {
    let sandbox = with_sdk(libraries(LIBRARIES, ""));
    ends_with(
        SUM,
        sandbox.with_wine(&mut gpumake(&sandbox, "run --profile debug")),
    );
    ends_with(0, &mut gpumake(&sandbox, "install --prefix prefix"));
    sandbox.wine(SUM, "prefix/bin/app.exe", "");

    let main =
        "#include <blas.h>\nint util(void);\nint main(void) { return scale(factor) + util(); }\n";
    sandbox.write("user/main.c", main);
    sandbox.write(
        "user/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(user C)\nfind_package(demo REQUIRED)\n\
         add_executable(user main.c)\ntarget_link_libraries(user demo::blas demo::util)\n",
    );
    let script = "export LIB=$PWD/sdk CC=$(dirname $(realpath $(command -v llvm-lib)))/clang-cl && \
        cmake -S user -B cmake -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_BUILD_TYPE=Release \
        -DCMAKE_TRY_COMPILE_CONFIGURATION=Release -DCMAKE_C_STANDARD_LIBRARIES= \
        -DCMAKE_EXE_LINKER_FLAGS=-manifest:no -DCMAKE_PREFIX_PATH=$PWD/prefix && cmake --build cmake";
    sandbox.output("sh", &["-c", script]);
    sandbox.wine(
        28,
        "cmake/user.exe",
        &sandbox.path("prefix/bin").to_string_lossy(),
    );
}
