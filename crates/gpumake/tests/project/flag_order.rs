//! A later table's setting wins over an earlier table's and over a variable's, whatever their keys.

use crate::projects::*;
use crate::support::Sandbox;

const MAIN: &str = r#"
#ifndef X
#define X 0
#endif
#ifndef __OPTIMIZE__
#define __OPTIMIZE__ 0
#endif
#ifdef NDEBUG
#define ASSERTS 0
#else
#define ASSERTS 1
#endif
#ifdef __CUDACC__
__global__ void k(float* x) { *x = sinf(*x); }
#endif
extern "C" int printf(const char*, ...);
int main() { printf("X=%d O=%d asserts=%d char=%d std=%ld", X, __OPTIMIZE__, ASSERTS, (char)-1, __cplusplus); }
"#;

/// What the program prints with a `variable`, then `earlier` tables, then its target's own keys.
fn printed(sandbox: &Sandbox, variable: &str, earlier: &str, target: &str) -> String {
    sandbox.manifest(&format!(
        "cuda.archs = '80-real'\n{earlier}\n[[executable]]\nname = 'app'\n{target}"
    ));
    let (name, value) = variable.split_once(' ').unwrap_or(("CUDAFLAGS", ""));
    let printed = ends_with(0, sandbox.line("run").env(name, value));
    assert_lacks(&printed.stderr, "redefinition");
    printed.stdout
}

#[test]
fn a_target_wins_over_flags_for_nvcc() {
    let sandbox = project("", &[("main.cu", MAIN)]);
    let flags = "-DX=1 -O3 -std c++17 --use_fast_math -Xcompiler -funsigned-char";
    let listed = format!(
        "defaults.cuda-flags = {:?}",
        Vec::from_iter(flags.split(' '))
    );
    let target = "sources = ['main.cu']\ncxx-standard = 20\nfast-math = false\ncxx-flags = ['-UX', '-O0', '-fsigned-char']\n\
        defines = ['X=2']";
    let is_fast =
        || (sandbox.output("cuobjdump", &["-sass", &format!("{BIN}/app")])).contains("MUFU.SIN");
    for (variable, earlier) in [(&*format!("CUDAFLAGS {flags}"), ""), ("", &*listed)] {
        assert_eq!(
            printed(&sandbox, variable, earlier, target),
            "X=2 O=0 asserts=0 char=-1 std=202002"
        );
        assert!(!is_fast());
    }
    assert_eq!(
        printed(&sandbox, "", &listed, "sources = ['main.cu']"),
        "X=1 O=1 asserts=0 char=255 std=201703"
    );
    assert!(is_fast());
}

#[test]
fn flags_and_macros_win_by_their_table() {
    let sandbox = project("", &[("main.cpp", MAIN), ("main.c", "int unused;")]);
    let library = "library = [{ name = 'l', public-defines = ['X=1'] }]";
    for (earlier, target) in [
        (
            "",
            "defines = ['X=1']\nsources = [{ path = 'main.cpp', cxx-flags = ['-UX', '-DX=2'] }]",
        ),
        (
            library,
            "uses = ['l']\nsources = ['main.cpp']\ncxx-flags = ['-UX', '-DX=2']",
        ),
        (
            "defaults.cxx-flags = ['-UX']",
            "sources = ['main.cpp']\ndefines = ['X=2']",
        ),
    ] {
        assert_has(&printed(&sandbox, "", earlier, target), "X=2");
    }
}

#[test]
fn a_profiles_keys_win_over_variables_and_over_its_parent() {
    let sandbox = project("", &[("main.cpp", MAIN)]);
    let keys = "optimize = 0, assertions = true, debug-info = false";
    let has_debug_info = || {
        sandbox
            .output("readelf", &["-S", &format!("{BIN}/app")])
            .contains(".debug_info")
    };
    let (variable, target) = ("CXXFLAGS -O2 -DNDEBUG -g", "sources = ['main.cpp']");
    assert_has(&printed(&sandbox, variable, "", target), "O=1 asserts=0");
    assert!(has_debug_info());
    assert_has(
        &printed(
            &sandbox,
            variable,
            &format!("profile.release = {{ {keys} }}"),
            target,
        ),
        "O=0 asserts=1",
    );
    assert!(!has_debug_info());
    let profiles = format!(
        "profile.release.cxx-flags = ['-O2', '-DNDEBUG']\nprofile.child = {{ inherits = 'release', {keys} }}"
    );
    assert_has(&printed(&sandbox, "", &profiles, target), "O=1 asserts=0");
    assert_has(&sandbox.ok("run --profile child").stdout, "O=0 asserts=1");
}
