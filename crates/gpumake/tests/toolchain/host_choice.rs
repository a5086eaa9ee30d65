//! The host compiler fits the toolkit, the project and the target.

use gpumake_toolchain::Dialect;
use gpumake_toolchain::Environment;
use gpumake_toolchain::host::{HostCompiler, HostRequest, Limits};
use object::{Architecture, Object};

use crate::fixtures::{assert_mentions, environment, run, toolkit};
use crate::support::{Cuda, Sandbox};

/// An environment whose default g++ says that it is newer than any toolkit accepts.
fn with_new_default(sandbox: &Sandbox, other_folders: &str) -> Environment<'static> {
    sandbox.script(
        "new/g++",
        "/usr/bin/g++ -v 2>&1 | /bin/sed 's/^gcc version [0-9.]*/gcc version 99.1.0/'",
    );
    environment().with(
        "PATH",
        format!("{}{other_folders}", sandbox.path("new").display()),
    )
}

fn refusal(request: &HostRequest<'_>, environment: &Environment) -> String {
    HostCompiler::choose(request, environment)
        .unwrap_err()
        .to_string()
}

/// Compiles a source with the compiler that is chosen, and gives the object's processor.
fn compile(
    cuda: Cuda,
    target: Option<&str>,
    environment: &Environment,
    source: &str,
) -> Architecture {
    let (sandbox, toolkit) = (Sandbox::with(cuda), toolkit(cuda));
    let request = HostRequest {
        toolkit: Some(&toolkit),
        target,
        ..HostRequest::default()
    };
    let host = HostCompiler::choose(&request, environment).unwrap();
    sandbox.write("k.cu", format!("{source}\n__global__ void k() {{}}"));
    run(
        sandbox
            .command(toolkit.nvcc())
            .args(toolkit.host_args(&host))
            .args(["-c", "k.cu"]),
        0,
    );
    object::File::parse(&*sandbox.read("k.o"))
        .unwrap()
        .architecture()
}

fn the_limits_are_the_toolkits_own(cuda: Cuda) {
    let expected = match cuda {
        Cuda::V12_6 => [13, 18],
        Cuda::V13_0 => [15, 20],
        _ => [16, 22],
    };
    let limits = Limits::of(&toolkit(cuda));
    assert_eq!(
        [Dialect::Gcc, Dialect::Clang].map(|dialect| limits.newest(dialect)),
        expected.map(Some)
    );
}

on_toolkits!(the_limits_are_the_toolkits_own);

#[test]
fn a_default_that_is_too_new_gives_way_to_an_older_one() {
    let (sandbox, toolkit) = (Sandbox::new(), toolkit(Cuda::V13_0));
    let request = HostRequest {
        toolkit: Some(&toolkit),
        ..HostRequest::default()
    };
    let environment = with_new_default(&sandbox, ":/usr/bin");
    assert!(
        HostCompiler::choose(&request, &environment)
            .unwrap()
            .cxx()
            .starts_with("/usr/bin")
    );

    let lenient = HostRequest {
        allow_unsupported: true,
        ..request
    };
    assert_eq!(
        HostCompiler::choose(&lenient, &environment)
            .unwrap()
            .version()
            .major,
        99
    );

    let named = environment.with("CXX", sandbox.path("new/g++"));
    assert_mentions(
        &refusal(&request, &named),
        &[
            "accepts gcc up to 15",
            "CXX names",
            "set it to /usr/bin/g++",
        ],
    );
    assert_mentions(
        &refusal(&request, &with_new_default(&sandbox, "")),
        &["gcc 99.1.0", "install the package g++-15"],
    );
}

#[test]
fn the_projects_minimum_is_enforced() {
    let request = HostRequest {
        minimum_gcc: "90".parse().ok(),
        ..HostRequest::default()
    };
    assert_eq!(
        HostCompiler::choose(&request, &environment())
            .unwrap()
            .dialect(),
        Dialect::Clang
    );
    let request = HostRequest {
        minimum_clang: "90".parse().ok(),
        ..request
    };
    assert_mentions(
        &refusal(&request, &environment()),
        &["needs gcc 90 or later", "g++-90"],
    );
}

#[test]
fn cxx_reaches_nvcc_without_its_launcher_and_with_its_flags() {
    let environment = environment().with("CXX", "gpumake clang++ -DFROM_CXX");
    compile(
        Cuda::V13_0,
        None,
        &environment,
        "#if !__clang__ || !FROM_CXX\n#error\n#endif",
    );
}

#[test]
fn ccbin_in_nvccs_flags_has_the_rank_that_nvcc_gives_it() {
    let toolkit = toolkit(Cuda::V13_0);
    let request = HostRequest {
        toolkit: Some(&toolkit),
        ..HostRequest::default()
    };
    let (prepend, append) = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS");
    for ((name, flags), (other, value), expected) in [
        (
            (prepend, " -ccbin=g++-11"),
            ("NVCC_CCBIN", "clang++"),
            "g++-11",
        ),
        (
            (prepend, "-ccbin g++ --compiler-bindir g++-11 -O2"),
            ("CXX", "g++"),
            "g++-11",
        ),
        (
            (prepend, "-ccbin g++-11"),
            ("CUDAHOSTCXX", "clang++"),
            "clang++",
        ),
        ((prepend, "-lineinfo"), ("CXX", "clang++"), "clang++"),
        (
            (append, "--compiler-bindir=g++-11"),
            ("CUDAHOSTCXX", "clang++"),
            "g++-11",
        ),
        (
            (append, "-ccbin /usr/bin"),
            (prepend, "-ccbin clang++"),
            "g++",
        ),
    ] {
        let variables = environment().with(name, flags).with(other, value);
        let host = HostCompiler::choose(&request, &variables).unwrap();
        assert!(host.cxx().ends_with(expected), "{host} for {name}={flags}");
    }

    let cross = HostRequest {
        target: Some("aarch64-linux-gnu"),
        ..request
    };
    let host = HostCompiler::choose(&cross, &environment().with(prepend, "-ccbin g++")).unwrap();
    assert_eq!(
        toolkit.host_args(&host)[1],
        "/usr/bin/aarch64-linux-gnu-g++"
    );
    assert_mentions(
        &refusal(&cross, &environment().with(append, "-ccbin g++")),
        &[
            "cannot build for aarch64",
            "take -ccbin out of NVCC_APPEND_FLAGS",
        ],
    );
}

#[test]
fn a_manifest_builds_with_the_compiler_in_nvccs_flags_and_no_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", "#if __GNUC__ != 11\n#error\n#endif");
    sandbox.write(
        "gpumake.toml",
        "project.name = 'k'\ncuda.archs = '80-real'\n\
         embed = [{ name = 'k', sources = ['k.cu'], format = 'ptx' }]",
    );
    for variable in ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"] {
        let printed = run(
            sandbox.gpumake(&["build"]).env(variable, "-ccbin g++-11"),
            0,
        );
        assert!(!printed.err.contains("warning"), "{}", printed.err);
    }
}

fn a_target_gives_objects_for_its_processor(cuda: Cuda) {
    for cxx in ["g++", ""] {
        let environment = environment().with("CXX", cxx);
        let processor = compile(cuda, Some("aarch64-linux-gnu"), &environment, "");
        assert_eq!(processor, Architecture::Aarch64);
    }
}

on_toolkits!(a_target_gives_objects_for_its_processor, quick: [V13_0], full: [V12_6]);

#[test]
fn a_target_without_a_compiler_names_the_package() {
    let request = HostRequest {
        target: Some("s390x-linux-gnu"),
        ..HostRequest::default()
    };
    assert_mentions(&refusal(&request, &environment()), &["g++-s390x-linux-gnu"]);
    let request = HostRequest {
        target: Some("../arm"),
        ..request
    };
    assert_mentions(
        &refusal(&request, &environment()),
        &["`../arm`", "aarch64-linux-gnu"],
    );
}

#[test]
fn each_compiler_keeps_the_arguments_of_its_own_variable() {
    let request = HostRequest {
        sysroot: Some("/root".as_ref()),
        ..HostRequest::default()
    };
    let variables = (environment().with("CXX", "g++ -fno-rtti")).with("CC", "gcc -m32");
    let host = HostCompiler::choose(&request, &variables).unwrap();
    assert_eq!(host.args(), ["-fno-rtti", "--sysroot=/root"]);
    assert_eq!(host.cc_args(), ["-m32", "--sysroot=/root"]);
}
