//! What clang compiles is built again exactly when it must be, and `explain` says why.

use crate::hip_projects::*;
use crate::projects::*;
use crate::support::Sandbox;
use crate::support::clang::cuda_for_clang;

fn follows_a_header(sandbox: &Sandbox, choice: &str) {
    sandbox.manifest(&format!(
        "{choice}\nembed = [{{ name = 'image', sources = ['image.cu'] }}]\n\
         executable = [{{ name = 'app', sources = ['kernel.cu', 'main.c'], uses = ['image'] }}]"
    ));
    let source = KERNEL.replace("return 7", "return VALUE");
    sandbox.write("kernel.cu", format!("#include \"value.h\"\n{source}"));
    sandbox.write("value.h", "#define VALUE 1\n");
    sandbox.write("image.cu", "#include \"image.h\"\n");
    sandbox.write("image.h", "__attribute__((device)) int first;\n");
    sandbox.write("main.c", PRINT_CALL);
    assert_eq!(sandbox.ok("run").stdout, "1");
    assert_eq!(sandbox.ok("build").steps(), [""; 0]);

    sandbox.write("value.h", "#define VALUE 2\n");
    let printed = sandbox.ok("run");
    assert_eq!(printed.stdout, "2");
    assert_eq!(printed.steps(), ["compile kernel.cu", "link app"]);
    assert_has(&sandbox.ok("explain").stdout, "value.h changed");

    sandbox.write("image.h", "__attribute__((device)) int second;\n");
    let steps = ["compile image.cu", "embed image", "link app"];
    assert_eq!(sandbox.ok("build").steps(), steps);
}

#[test]
fn hip_follows_its_headers() {
    let choice = "hip = { archs = 'gfx90a', cuda-sources = true }";
    follows_a_header(&Sandbox::new(), choice);
}

#[test]
fn clangs_cuda_follows_its_headers() {
    let choice = "cuda = { archs = '80', compiler = 'clang' }";
    follows_a_header(&Sandbox::with_toolkit(cuda_for_clang()), choice);
}
