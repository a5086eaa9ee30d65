//! An embed of HIP holds code objects: a bundle of them, or one.

use crate::hip_projects::*;
use crate::projects::*;

const SOURCE: &str = "extern \"C\" __attribute__((global)) void fill(int* x) { *x = 1; }\n";

#[test]
fn a_program_holds_a_bundle_and_a_single_code_object_without_the_runtime() {
    let manifest = "embed = [{ name = 'all', sources = ['k.hip'], archs = 'gfx906,gfx1030' },\n\
        { name = 'one', sources = ['k.hip'], format = 'code-object', archs = '90' }]\n\
        executable = [{ name = 'app', sources = ['main.c'], uses = ['all', 'one'], data = [{ target = 'all' }] }]";
    let main = "#include <all.h>\n#include <one.h>\n#include <stdio.h>\n\
        int main(void) { printf(\"%.24s %.3s\", (const char*)all_k, (const char*)one_k + 1); }";
    let source = format!("#include <hip/hip_runtime.h>\n{SOURCE}");
    let sandbox = hip_project(manifest, &[("k.hip", &source), ("main.c", main)]);
    assert_eq!(sandbox.ok("run").stdout, "__CLANG_OFFLOAD_BUNDLE__ ELF");
    let program = format!("{BIN}/app");
    assert_eq!(
        sandbox.code_objects(&program),
        ["gfx1030", "gfx906", "gfx90a"]
    );
    assert_eq!(
        sandbox.code_objects(&format!("{BIN}/k.hipfb")),
        ["gfx1030", "gfx906"]
    );
    assert_lacks(&sandbox.dynamic_section(&program), "amdhip");
}

#[test]
fn what_clang_cannot_make_is_refused() {
    let sandbox = project("", &[("k.hip", SOURCE)]);
    for (key, expected) in [
        ("format = 'ptx'", "clang cannot compile HIP to a .ptx file"),
        ("format = 'code-object'", "the list gives gfx906, gfx90a"),
        (
            "keep-intermediates = true",
            "nothing like `keep-intermediates`",
        ),
    ] {
        let embed = format!("embed = [{{ name = 'k', sources = ['k.hip'], {key} }}]");
        sandbox.manifest(&format!("hip.archs = 'gfx906,gfx90a'\n{embed}"));
        let refusal = sandbox.status(2, "build").stderr;
        assert_has(&refusal, expected);
        assert_has(&refusal, "  --> gpumake.toml:3:19\nhint: ");
    }
}
