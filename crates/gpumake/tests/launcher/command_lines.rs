//! nvcc's grammar is understood, and what is not runs unchanged.

use crate::harness::{KERNEL, call, nvcc, text};
use crate::support::Sandbox;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    sandbox
}

#[test]
fn awkward_spellings_are_cached() {
    let sandbox = sandbox();
    sandbox.write(
        "k.cu",
        format!("{KERNEL}#if ON\nconst char* name = NAME;\n#endif\n"),
    );
    let call = nvcc(
        &sandbox,
        r#"--generate-dependencies-with-compile --dependency-output deps.d -c -c k.cu
           -Xcompiler -DX -Xcompiler -fPIC -Xcompiler ',"-O2","-Wall"' -diag-suppress 177
           --default-stream per-thread -Werror all-warnings '-DNAME=\"x\"' -DON=1
           --generate-code=arch=compute_90,code=[compute_90] -Xcudafe --diag_suppress=177
           -Xfatbin -compress-all -forward-unknown-to-host-compiler -Wshadow"#,
    );
    call.check(&["k.o", "deps.d"]).assert_built();
    call.run().assert_hit();
}

#[test]
fn threads_and_the_outputs_name_are_no_part_of_the_key() {
    let sandbox = sandbox();
    nvcc(&sandbox, "-fatbin k.cu --threads 2")
        .run()
        .assert_built();
    nvcc(&sandbox, "-fatbin k.cu --threads 8 -o other.fatbin")
        .check(&["other.fatbin"])
        .assert_hit();
    nvcc(&sandbox, "-fatbin k.cu")
        .env("NVCC_APPEND_FLAGS", "-t4")
        .run()
        .assert_built();
}

#[test]
fn a_changed_flag_gives_its_own_result() {
    let sandbox = sandbox();
    for flags in [
        "-arch=sm_80",
        "-arch=sm_90",
        "-arch=sm_90 -G",
        "-arch=sm_90 -Xptxas -O1",
    ] {
        let call = nvcc(&sandbox, &format!("-cubin k.cu {flags}"));
        let before = std::fs::read(sandbox.path("k.cubin")).ok();
        call.run().assert_built();
        assert!(Some(sandbox.read("k.cubin")) != before, "{flags}");
    }
}

#[test]
fn side_files_appear() {
    let sandbox = sandbox();
    for (flags, file) in [
        ("--time times.csv", "times.csv"),
        ("--fdevice-time-trace trace", "trace.json"),
        ("-Xcudafe --xref=names.txt", "names.txt"),
    ] {
        nvcc(&sandbox, &format!("-ptx k.cu {flags}"))
            .run()
            .assert_passed_through("option with side files");
        assert!(sandbox.path(file).exists(), "{file}");
    }
}

#[test]
fn an_unknown_flag_or_a_shell_expansion_runs_plain_nvcc() {
    let sandbox = sandbox();
    nvcc(&sandbox, "-ptx k.cu --novel")
        .check(&["k.ptx"])
        .assert_passed_through("unknown option");
    nvcc(&sandbox, "-ptx k.cu -arch=sm_1")
        .check(&["k.ptx"])
        .assert_passed_through("refused by the compiler");
    nvcc(&sandbox, "-ptx k.cu '-DH=$HOME'")
        .check(&["k.ptx"])
        .assert_passed_through("unknown plan");
    nvcc(&sandbox, "--version")
        .check(&[])
        .assert_passed_through("not a compile");
}

#[test]
fn an_unknown_line_in_the_plan_runs_plain_nvcc() {
    let sandbox = sandbox();
    let polish = "case \"$*\" in *--dryrun*) echo '#$ polish k.ptx' >&2 ;; esac";
    let counts = nvcc(&sandbox, "-ptx k.cu")
        .after("nvcc", polish)
        .check(&["k.ptx"]);
    assert_eq!(counts.calls("passed_through"), 1);
}

#[test]
fn disabling_runs_the_compiler_and_touches_no_cache() {
    let sandbox = sandbox();
    let mut launcher = nvcc(&sandbox, "-ptx k.cu")
        .env("GPUMAKE_DISABLE", "1")
        .launcher();
    assert!(launcher.status().unwrap().success());
    assert!(sandbox.path("k.ptx").exists() && !sandbox.cache().exists());
}

#[test]
fn a_bare_name_and_a_link_to_gpumake_find_the_real_compiler() {
    let sandbox = sandbox();
    call(&sandbox, "nvcc", "-ptx k.cu").run().assert_built();
    std::fs::create_dir(sandbox.path("links")).unwrap();
    std::os::unix::fs::symlink(crate::support::gpumake(), sandbox.path("links/gcc")).unwrap();
    sandbox.write("h.c", "int h;\n");
    let mut linked = sandbox.command(sandbox.path("links/gcc"));
    linked.env(
        "PATH",
        format!("{}:/usr/bin", sandbox.path("links").display()),
    );
    linked.args(["-c", "h.c"]).assert().success();
    crate::harness::Counts::take(&sandbox).assert_built();
}

#[test]
fn the_links_of_ccache_do_not_lead_back_to_gpumake() {
    let sandbox = sandbox();
    // ccache would run the first other gcc on the path, and so on for ever.
    let ccache = sandbox.script("ccache", "exit 1");
    for (folder, target) in [("ours", crate::support::gpumake()), ("theirs", &ccache)] {
        std::fs::create_dir(sandbox.path(folder)).unwrap();
        std::os::unix::fs::symlink(target, sandbox.path(folder).join("gcc")).unwrap();
    }
    sandbox.write("h.c", "int h;\n");
    let path = format!("{0}/ours:{0}/theirs:/usr/bin", sandbox.path(".").display());
    let mut linked = sandbox.command(sandbox.path("ours/gcc"));
    linked
        .env("PATH", path)
        .args(["-c", "h.c"])
        .assert()
        .success();
    crate::harness::Counts::take(&sandbox).assert_built();
}

#[test]
fn pytorch_s_bare_nvcc_is_that_of_the_toolkit_whose_headers_it_takes() {
    let sandbox = sandbox();
    let other = crate::support::Cuda::V13_4;
    let path = format!("{}:/usr/bin", sandbox.nvcc().parent().unwrap().display());
    for (flag, release) in [("", "13.0"), ("-DTORCH_EXTENSION_NAME=ops", "13.4")] {
        let call = call(&sandbox, "nvcc", &format!("-ptx k.cu {flag}")).env("GPUMAKE_CUDA", "");
        call.env("PATH", &path).env("CUDA_HOME", other.root()).run();
        assert!(
            sandbox
                .read_text("k.ptx")
                .contains(&format!("release {release}"))
        );
    }
}

#[test]
fn any_program_may_follow_the_launcher() {
    let sandbox = sandbox();
    sandbox.write("h.c", "int h;\n");
    sandbox.script("bin/site-compiler", "exec gcc \"$@\"");
    std::fs::create_dir(sandbox.path("links")).unwrap();
    std::os::unix::fs::symlink(
        crate::support::gpumake(),
        sandbox.path("links/site-compiler"),
    )
    .unwrap();
    for (start, verdict) in [
        ("gpumake gpumake gcc", "built"),
        ("gpumake $(command -v gpumake) gcc", "hit"),
        ("gpumake site-compiler", "hit"),
        ("links/site-compiler", "hit"),
        ("gpumake ccache gcc", "passed_through"),
    ] {
        let line = format!("PATH=$PWD/bin:$PATH; rm -f h.o; {start} -c h.c && test -f h.o");
        sandbox.command("sh").args(["-c", &line]).assert().success();
        assert_eq!(
            crate::harness::Counts::take(&sandbox).calls(verdict),
            1,
            "{start}"
        );
    }
    let mistake = sandbox.gpumake(&["biuld"]).assert().code(2);
    assert!(text(&mistake.get_output().stderr).contains("'build'"));
}

#[test]
fn a_bad_variable_is_named() {
    let sandbox = sandbox();
    for name in [
        "GPUMAKE_CUTOFF",
        "GPUMAKE_JOBS",
        "GPUMAKE_MEMORY",
        "GPUMAKE_CACHE_SIZE",
    ] {
        let output = nvcc(&sandbox, "-ptx k.cu")
            .env(name, "lots")
            .launcher()
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(text(&output.stderr).contains(&format!("{name} is `lots`")));
    }
}
