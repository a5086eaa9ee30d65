//! NVIDIA's libraries are found where they were installed, and bring what they need.

use std::path::Path;

use assert_cmd::Command;
use gpumake_toolchain::host::{HostCompiler, HostRequest};
use gpumake_toolchain::toolkit::{LinkRequest, Toolkit};

use crate::fixtures::{assert_mentions, environment, run, toolkit};
use crate::stand_ins::{dynamic_section, library, project, wheels_in};
use crate::support::{Cuda, Sandbox};

/// Where the stand-ins of the toolkit's own libraries go.
const ROOT: &str = "site/nvidia/cu13";

fn gpumake(sandbox: &Sandbox, args: &[&str]) -> Command {
    let mut command = sandbox.gpumake(args);
    command.env("GPUMAKE_CUDA", sandbox.path(ROOT));
    command
}

fn with_cublas() -> Sandbox {
    let sandbox = Sandbox::new();
    wheels_in(&sandbox, "site");
    library(&sandbox, ROOT, "cublas_v2.h", "libcublas.so.13", "1");
    library(&sandbox, ROOT, "cublas_v2.h", "libcublasLt.so.13", "2");
    sandbox
}

fn cublas_project(sandbox: &Sandbox, source: &str, uses: &[&str], runtime: &str) {
    let headers = ["cublas_v2.h", "cuda_runtime_api.h"];
    let value = "cudaGetErrorName(cudaSuccess)[0] + cublas() + cublasLt()";
    project(sandbox, source, uses, &headers, value);
    let manifest = sandbox.read_text("gpumake.toml");
    sandbox.write("gpumake.toml", format!("{manifest}runtime = '{runtime}'\n"));
}

#[test]
fn a_library_brings_the_runtime_that_the_manifest_chooses_once() {
    let sandbox = with_cublas();
    for (source, uses, runtime, linked) in [
        ("main.cpp", &["cublas"][..], "static", "libcudart_static.a"),
        (
            "main.cpp",
            &["cublas", "cublasLt"],
            "shared",
            "libcudart.so.13",
        ),
        (
            "main.cpp",
            &["cublas", "cudart-shared"],
            "static",
            "libcudart.so.13",
        ),
        (
            "main.cpp",
            &["cudart", "cublas"],
            "static",
            "libcudart_static.a",
        ),
        ("main.cu", &["cublas"], "static", "libcudart_static.a"),
    ] {
        cublas_project(&sandbox, source, uses, runtime);
        let printed = run(&mut gpumake(&sandbox, &["run", "--verbose", "app"]), 0);
        assert_eq!(printed.out, "102");
        let words = printed.err.split([' ', '\n', '/']);
        let runtimes = Vec::from_iter(words.filter(|word| word.starts_with("libcudart")));
        assert_eq!(runtimes, [linked], "{uses:?}\n{}", printed.err);
    }
    cublas_project(&sandbox, "main.cpp", &["cublas"], "none");
    let printed = run(&mut gpumake(&sandbox, &["build"]), 1);
    assert_mentions(&printed.err, &["undefined", "cudaGetErrorName"]);
}

#[test]
fn an_installed_archive_passes_on_the_runtime_that_it_was_brought() {
    let sandbox = with_cublas();
    sandbox.write("a.c", "int a(void) { return 1; }");
    sandbox.write("b.c", "int b(void) { return 1; }");
    for (also, runtime) in [
        ("m", "libcudart_static.a"),
        ("cudart-shared", "libcudart.so"),
    ] {
        sandbox.write(
            "gpumake.toml",
            format!(
                "project = {{ name = 'p', version = '1.0.0' }}\nlibrary = [\n\
                 {{ name = 'a', kind = 'static', sources = ['a.c'], uses = ['b', '{also}'] }},\n\
                 {{ name = 'b', kind = 'static', sources = ['b.c'], uses = ['cublas'] }}]\n"
            ),
        );
        run(&mut gpumake(&sandbox, &["install", "--prefix", "out"]), 0);
        let module = sandbox.read_text("out/lib/pkgconfig/a.pc");
        assert_mentions(&module, &[runtime]);
        assert_eq!(module.matches("libcudart").count(), 1, "{module}");
    }
}

#[test]
fn an_archive_is_followed_by_the_archives_that_it_needs() {
    let sandbox = Sandbox::new();
    wheels_in(&sandbox, "site");
    project(
        &sandbox,
        "main.c",
        &["cublas-static"],
        &["cublas_v2.h"],
        "cublas_static()",
    );
    let printed = run(&mut gpumake(&sandbox, &["build"]), 1);
    assert_mentions(
        &printed.err,
        &["has no cublas-static", "leave out most static"],
    );

    for (file, value) in [
        ("libcublas_static.a", "1 + cublasLt_static()"),
        ("libcublasLt_static.a", "10 + culibos()"),
        ("libculibos.a", "100"),
    ] {
        library(&sandbox, ROOT, "cublas_v2.h", file, value);
    }
    assert_eq!(run(&mut gpumake(&sandbox, &["run", "app"]), 0).out, "111");
}

#[test]
fn cuffts_archive_gets_a_device_link_unless_there_is_one_without_callbacks() {
    let sandbox = Sandbox::new();
    wheels_in(&sandbox, "site");
    library(&sandbox, ROOT, "cufft.h", "libculibos.a", "0");
    sandbox.write(format!("{ROOT}/include/cufft.h"), "int transform(void);");
    sandbox.write(
        "callbacks.cu",
        "__global__ void k() {}\nextern \"C\" int transform() { return 1; }",
    );
    let archive = format!("{ROOT}/lib/libcufft_static.a");
    let mut nvcc = sandbox.command(sandbox.nvcc());
    run(
        nvcc.args(["-lib", "-rdc=true", "callbacks.cu", "-o", &archive]),
        0,
    );
    project(
        &sandbox,
        "main.c",
        &["cufft-static"],
        &["cufft.h"],
        "transform()",
    );
    assert_eq!(run(&mut gpumake(&sandbox, &["run", "app"]), 0).out, "1");

    library(&sandbox, "plain", "cufft.h", "libtransform.a", "2");
    let without = sandbox.path(format!("{ROOT}/lib/libcufft_static_nocallback.a"));
    std::fs::rename(sandbox.path("plain/lib/libtransform.a"), without).unwrap();
    assert_eq!(run(&mut gpumake(&sandbox, &["run", "app"]), 0).out, "2");
}

#[test]
fn nccl_is_found_beside_the_wheels_and_a_variable_comes_first() {
    let sandbox = Sandbox::new();
    wheels_in(&sandbox, "site");
    project(&sandbox, "main.cu", &["nccl"], &["nccl.h"], "nccl()");
    library(&sandbox, "site/nvidia/nccl", "nccl.h", "libnccl.so.2", "1");
    sandbox.write("site/nvidia_nccl_cu13-2.28.3.dist-info/RECORD", "");
    assert_eq!(run(&mut gpumake(&sandbox, &["run", "app"]), 0).out, "1");

    // The header must come from the same place as the library, though nvcc searches the toolkit.
    library(&sandbox, "own", "nccl.h", "libnccl.so.2", "2");
    sandbox.write(
        format!("{ROOT}/include/nccl.h"),
        "#error the toolkit's copy",
    );
    let mut named = gpumake(&sandbox, &["run", "app"]);
    assert_eq!(run(named.env("NCCL_ROOT", sandbox.path("own")), 0).out, "2");
    assert_mentions(&dynamic_section(&sandbox), &["[libnccl.so.2]", "own/lib"]);
}

/// cuDNN's files, include folders and run paths, in a system whose `/` is the folder `system`.
fn cudnn(sandbox: &Sandbox, root: Option<&Path>, variable: (&str, &str)) -> String {
    let unset = [
        "CUDNN_ROOT",
        "CUDNN_PATH",
        "CMAKE_PREFIX_PATH",
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
    ];
    let environment = (unset.iter()).fold(environment(), |rest, name| rest.with(name, ""));
    let environment = environment.with(variable.0, sandbox.path(variable.1));
    let toolkit = match root {
        Some(root) => Toolkit::of_nvcc(&root.join("bin/nvcc"), &environment).unwrap(),
        None => toolkit(Cuda::V13_0),
    };
    let system = sandbox.path("system");
    std::fs::create_dir_all(&system).unwrap();
    let host = HostRequest {
        sysroot: Some(&system),
        ..HostRequest::default()
    };
    let request = LinkRequest {
        libraries: &["cudnn".parse().unwrap()],
        host: &HostCompiler::choose(&host, &environment).unwrap(),
        scratch: &sandbox.path("scratch"),
        may_download: false,
    };
    let described = match toolkit.link(request, &environment, &|_| ()) {
        Ok(it) => format!(
            "{} {:?} {:?}",
            it.files[0].path.display(),
            it.includes,
            it.run_paths()
        ),
        Err(error) => error.to_string(),
    };
    described.replace(sandbox.path("").to_str().unwrap(), "")
}

#[test]
fn the_systems_folders_get_no_flags() {
    let sandbox = Sandbox::new();
    let multiarch = format!("{}-linux-gnu", std::env::consts::ARCH);
    let file = format!("system/usr/lib/{multiarch}/libcudnn.so");
    sandbox.write(&file, "");
    sandbox.write(format!("system/usr/include/{multiarch}/cudnn.h"), "");
    let found = cudnn(&sandbox, None, ("CUDNN_ROOT", "empty"));
    assert_eq!(found, format!("{file} [] []"));
}

#[test]
fn a_wheel_in_the_active_environment_serves_only_its_own_version_of_cuda() {
    let (sandbox, site) = (Sandbox::new(), "venv/lib/python3.12/site-packages");
    let wheel = format!("{site}/nvidia/cudnn");
    library(&sandbox, &wheel, "cudnn.h", "libcudnn.so.9", "1");
    sandbox.write(
        format!("{site}/nvidia_cudnn_cu12-9.10.2.dist-info/RECORD"),
        "",
    );
    assert_mentions(
        &cudnn(&sandbox, None, ("VIRTUAL_ENV", "venv")),
        &[
            "has no cudnn",
            "pip install 'nvidia-cudnn-cu13>=9,<10'",
            "set CUDNN_ROOT",
        ],
    );
    sandbox.write(
        format!("{site}/nvidia_cudnn_cu13-9.13.0.dist-info/RECORD"),
        "",
    );
    assert_eq!(
        cudnn(&sandbox, None, ("VIRTUAL_ENV", "venv")),
        format!("{wheel}/lib/libcudnn.so.9 [\"{wheel}/include\"] [\"{wheel}/lib\"]")
    );
}

#[test]
fn conda_has_separate_libraries_outside_the_toolkits_folders() {
    let sandbox = Sandbox::new();
    let (wheels, root) = (wheels_in(&sandbox, "site"), sandbox.path("conda"));
    std::fs::rename(wheels, &root).unwrap();
    let target = format!("conda/targets/{}-linux", std::env::consts::ARCH);
    sandbox.write(format!("{target}/include/cuda_runtime.h"), "");
    sandbox.write("conda/conda-meta/history", "");
    let search = || cudnn(&sandbox, Some(&root), ("CUDNN_ROOT", "empty"));
    assert_mentions(
        &search(),
        &["conda install -c conda-forge cudnn cuda-version=13.0"],
    );
    library(&sandbox, "conda", "cudnn.h", "libcudnn.so", "1");
    assert_eq!(
        search(),
        "conda/lib/libcudnn.so [\"conda/include\"] [\"conda/lib\"]"
    );
}
