//! Programs link and start with every layout of toolkit.

use gpumake_toolchain::host::{HostCompiler, HostRequest};
use gpumake_toolchain::toolkit::{Library, LinkRequest, ToolkitError};

use crate::fixtures::{assert_mentions, environment, fake_driver, run, toolkit};
use crate::support::{Cuda, Sandbox};

/// Builds `program` from C source.
fn link(sandbox: &Sandbox, cuda: Cuda, library: Library, source: &str) -> Result<(), ToolkitError> {
    let (toolkit, environment) = (toolkit(cuda), environment());
    let host = HostCompiler::choose(&HostRequest::default(), &environment)?;
    let scratch = sandbox.path("scratch");
    let request = LinkRequest {
        libraries: &[library],
        host: &host,
        scratch: &scratch,
        may_download: false,
    };
    let linkage = toolkit.link(request, &environment, &|_| ())?;
    sandbox.write("main.c", source);
    let mut compiler = sandbox.command(host.cc());
    run(
        compiler
            .args(["main.c", "-o", "program", "-I"])
            .arg(toolkit.include())
            .args(linkage.args()),
        0,
    );
    Ok(())
}

fn the_static_and_the_shared_runtime_link_and_start(cuda: Cuda) {
    let source = "#include <cuda_runtime_api.h>\n#include <stdio.h>\n\
                  int main(void) { puts(cudaGetErrorName(cudaErrorInvalidValue)); }";
    for library in [Library::CUDART, Library::CUDART_SHARED] {
        let sandbox = Sandbox::with(cuda);
        link(&sandbox, cuda, library, source).unwrap();
        assert_eq!(
            run(&mut sandbox.command(sandbox.path("program")), 0).out,
            "cudaErrorInvalidValue"
        );
    }
}

on_toolkits!(the_static_and_the_shared_runtime_link_and_start);

fn the_driver_links_without_one_and_its_stub_is_never_loaded(cuda: Cuda) {
    let source = "#include <cuda.h>\n#include <stdio.h>\n\
                  int main(void) { int version = 0; cuDriverGetVersion(&version); printf(\"%d\", version); }";
    let sandbox = Sandbox::with(cuda);
    link(&sandbox, cuda, Library::DRIVER, source).unwrap();
    let dynamic = run(sandbox.command("readelf").args(["-d", "program"]), 0).out;
    assert!(
        dynamic.contains("[libcuda.so.1]") && !dynamic.contains("stubs"),
        "{dynamic}"
    );
    let mut program = sandbox.command(sandbox.path("program"));
    assert_eq!(
        run(program.env("LD_LIBRARY_PATH", fake_driver(&sandbox)), 0).out,
        "13000"
    );
}

on_toolkits!(the_driver_links_without_one_and_its_stub_is_never_loaded, quick: [V13_0], full: [V12_6]);

#[test]
fn the_made_stub_has_the_names_that_cuda_h_substitutes() {
    let source = "#define CUDA_API_PER_THREAD_DEFAULT_STREAM\n#include <cuda.h>\n\
                  int main(void) { return cuMemAlloc(0, 0) + cuMemcpyHtoD(0, 0, 0) + cuStreamQuery(0); }";
    link(&Sandbox::new(), Cuda::V13_4, Library::DRIVER, source).unwrap();
}

#[test]
fn the_made_stub_has_every_function_that_the_compiler_sees_declared() {
    let (sandbox, cuda) = (Sandbox::new(), Cuda::V13_0);
    sandbox.write("all.c", "#include <cuda.h>");
    let mut gcc = sandbox.command("gcc");
    gcc.args(["-fsyntax-only", "-aux-info", "declared", "all.c", "-I"]);
    run(gcc.arg(toolkit(cuda).include()), 0);
    let declared = sandbox.read_text("declared");
    let names = declared
        .lines()
        .filter_map(|line| line.split_once("extern CUresult "));
    let names = Vec::from_iter(names.filter_map(|(_, rest)| rest.split(' ').next()));
    assert!(names.len() > 400, "{declared}");
    let source = format!(
        "#include <cuda.h>\nvoid* all[] = {{{}}};\nint main(void) {{}}",
        names.join(",")
    );
    link(&sandbox, cuda, Library::DRIVER, &source).unwrap();
}

fn a_missing_library_names_the_package_for_its_layout(cuda: Cuda) {
    let package = match cuda {
        Cuda::V12_6 => "libcusolver-dev",
        _ => "cuda-toolkit[cusolver]==13.0.*",
    };
    let error = link(&Sandbox::new(), cuda, "cuSOLVER".parse().unwrap(), "").unwrap_err();
    assert_mentions(&error.to_string(), &["has no cusolver", package]);
}

on_toolkits!(a_missing_library_names_the_package_for_its_layout, quick: [V13_0], full: [V12_6]);
