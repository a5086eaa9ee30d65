//! Whatever stands in for nvcc or the host compiler, the result is the one that it would give.

use std::path::PathBuf;

use crate::harness::{Call, Counts, KERNEL, call, nvcc, shorten_prelude, text};
use crate::support::Sandbox;

const USES_VALUE: &str = "__global__ void k(int* x) { *x = VALUE; }\n";

/// Each real MPI wrapper, and the variable that chooses its compiler.
const MPI: [(&str, &str); 2] = [
    ("mpicxx.openmpi", "OMPI_CXX"),
    ("mpicxx.mpich", "MPICH_CXX"),
];

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    shorten_prelude(&sandbox);
    sandbox.write("k.cu", USES_VALUE);
    sandbox.write("k.c", "int value = VALUE;\n");
    sandbox
}

/// The wrapper with this body, in which `REAL` is the compiler, in each place where one can stand.
fn in_each_place<'a>(sandbox: &'a Sandbox, body: &str) -> [Call<'a>; 3] {
    let wrapper = |name, real: &str| sandbox.script(name, &body.replace("REAL", real));
    let real_nvcc = sandbox.nvcc().display().to_string();
    wrapper("host/g++", "/usr/bin/g++");
    [
        call(sandbox, wrapper("bin/gcc", "/usr/bin/gcc"), "-c k.c -o out"),
        call(
            sandbox,
            wrapper("bin/site-nvcc", &real_nvcc),
            "-ptx k.cu -o out",
        ),
        nvcc(sandbox, "-ccbin host/g++ -ptx k.cu -o out"),
    ]
}

/// A program made from C, under a compiler's name.
fn binary(sandbox: &Sandbox, name: &str, body: &str) -> PathBuf {
    let headers = ["stdlib.h", "sys/wait.h", "unistd.h"].map(|name| format!("#include <{name}>\n"));
    let source = format!(
        "{}int main(int count, char** words) {{ {body} }}",
        headers.concat()
    );
    std::fs::create_dir_all(sandbox.path("bin")).unwrap();
    let mut gcc = sandbox.command("gcc");
    gcc.args(["-xc", "-", "-o", name])
        .write_stdin(source)
        .assert()
        .success();
    sandbox.path(name)
}

#[test]
fn what_a_wrapper_reads_decides_the_result_and_each_answer_is_a_hit_again() {
    let sandbox = sandbox();
    let licence = "# A long comment.\n".repeat(500);
    let body = format!("{licence}exec REAL -DVALUE=$(cat settings)$(printenv SITE) \"$@\"");
    for call in in_each_place(&sandbox, &body) {
        for verdict in ["built", "hit"] {
            for (settings, site) in [("1", "1"), ("2", "1"), ("2", "2")] {
                sandbox.write("settings", settings);
                assert_eq!(
                    call.clone()
                        .env("SITE", site)
                        .check(&["out"])
                        .calls(verdict),
                    1
                );
            }
        }
    }
}

#[test]
fn the_variables_and_folder_that_a_wrapper_sets_reach_the_compiler() {
    let sandbox = sandbox();
    sandbox.write("k.cu", format!("#include <site.h>\n{USES_VALUE}"));
    sandbox.write("k.c", "#include <site.h>\nint value = VALUE;\n");
    let body = "export CPATH=$PWD/$(cat settings); unset C_INCLUDE_PATH\nREAL \"$@\"\nexit $?";
    for call in in_each_place(&sandbox, body) {
        for value in ["1", "2"] {
            sandbox.write(
                format!("{value}/site.h"),
                format!("#define VALUE {value}\n"),
            );
            sandbox.write("settings", value);
            call.check(&["out"]).assert_built();
            call.run().assert_hit();
        }
    }
    sandbox.write("below/k.c", "int below;\n");
    let moves = sandbox.script("bin/cc", "cd below && exec gcc \"$@\"");
    call(&sandbox, moves, "-c k.c")
        .check(&["below/k.o"])
        .assert_built();
}

#[test]
fn a_wrapper_s_work_after_the_compiler_is_done_once_in_each_call() {
    let sandbox = sandbox();
    let body = "REAL -DVALUE=1 \"$@\" || exit\n[ ! -f out ] || echo \"// $SIGNER\" >> out";
    let [cc, cuda, _] = in_each_place(&sandbox, body);
    for call in [cc, cuda] {
        call.clone()
            .env("SIGNER", "one")
            .check(&["out"])
            .assert_built();
        call.env("SIGNER", "two").check(&["out"]).assert_hit();
    }
}

#[test]
fn a_host_wrapper_that_does_more_than_run_a_compiler_is_left_to_nvcc() {
    let sandbox = sandbox();
    let last = "for last; do :; done; case $last in *.ii) ;; *) exec REAL \"$@\" ;; esac";
    for work in [
        "REAL -DVALUE=1 \"$@\" && if [ -f $last ]; then sed -i 's/x = 1/x = 2/' $last; fi",
        "echo a note >&2; exec REAL -DVALUE=1 \"$@\"",
        "REAL -DVALUE=1 \"$@\" 2>&1 | cat",
    ] {
        let [.., call] = in_each_place(&sandbox, &format!("{last}\n{work}"));
        assert_eq!(call.check(&["out"]).calls("passed_through"), 1, "{work}");
    }
}

#[test]
fn a_host_wrapper_that_looks_into_its_input_is_left_to_nvcc() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cu",
        format!("{KERNEL}int hot(int x) {{ return x * 2; }}\n"),
    );
    let looks =
        "for word; do case $word in *.cudafe1.cpp) grep -qs hot $word && level=-O2 ;; esac; done";
    sandbox.script("host/g++", &format!("{looks}\nexec g++ $level \"$@\""));
    (nvcc(&sandbox, "-ccbin host/g++ -c k.cu").run()).assert_passed_through("opaque wrapper");
}

#[test]
fn a_binary_with_a_compiler_s_name_is_not_taken_for_the_compiler() {
    let sandbox = sandbox();
    let real = "words[0] = \"/usr/bin/gcc\"; setenv(\"CPATH\", getenv(\"SITE\") ?: \"\", 1);";
    sandbox.write("k.c", "#include <site.h>\n");
    for (name, start) in [
        ("bin/gcc", "execv(words[0], words);"),
        (
            "bin/cc",
            "if (!fork()) execv(words[0], words); wait(&count); return !!count;",
        ),
    ] {
        let wrapper = binary(&sandbox, name, &format!("{real} {start}"));
        for site in ["one", "two"] {
            sandbox.write(
                format!("{site}/site.h"),
                format!("int {site} = sizeof \"{name}\";\n"),
            );
            let call = call(&sandbox, &wrapper, "-c k.c").env("SITE", site);
            call.check(&["k.o"]).assert_built();
            call.run().assert_hit();
        }
    }
}

#[test]
fn messages_and_failures_come_through_a_wrapper_in_their_order() {
    let sandbox = sandbox();
    let body = "echo before >&2; REAL \"$@\"; echo after $? > /dev/stderr; echo printed; exit 7";
    let [cc, cuda, _] = in_each_place(&sandbox, body);
    for call in [cc, cuda] {
        assert_eq!(call.check(&[]).calls("failed"), 1);
    }
}

#[test]
fn a_compiler_whose_surroundings_a_wrapper_changes_runs_by_itself() {
    let sandbox = sandbox();
    sandbox.write("other/k.c", "int other;\n");
    for start in [
        "exec 2> log; exec",
        "umask 077; exec",
        "ulimit -f 100000; exec",
        "exec bwrap --dev-bind / / --bind other/k.c $PWD/k.c",
        "exec strace -o /dev/null",
    ] {
        let wrapper = sandbox.script("bin/gcc", &format!("{start} /usr/bin/gcc -DVALUE=1 \"$@\""));
        let counts = call(&sandbox, wrapper, "-c k.c").check(&["k.o"]);
        assert_eq!(counts.calls("passed_through"), 1, "{start}");
    }
}

#[test]
fn a_compiler_keeps_the_input_that_a_wrapper_gives_it() {
    let sandbox = sandbox();
    let wrapper = sandbox.script(
        "bin/gcc",
        "sed s/VALUE/1/ $2 | gcc -fstack-usage -xc -c - -o k.o",
    );
    call(&sandbox, wrapper, "-c k.c").check(&["k.o"]);
}

#[test]
fn a_compiler_gets_the_stack_that_a_wrapper_gives_it() {
    let sandbox = sandbox();
    let wrapper = sandbox.script(
        "bin/nvcc",
        "ulimit -Ss 20000; exec $GPUMAKE_CUDA/bin/nvcc \"$@\"",
    );
    let call = call(&sandbox, wrapper, "-DVALUE=1 -ptx k.cu").after("cicc", "ulimit -s > stack");
    call.run().assert_built();
    assert_eq!(sandbox.read_text("stack"), "20000\n");
    call.run().assert_hit();
}

#[test]
fn a_wrapper_that_runs_a_program_with_privileges_is_started_again_untraced() {
    let sandbox = sandbox();
    sandbox
        .command("install")
        .args(["-m2755", "/bin/true", "privileged"])
        .assert()
        .success();
    let orphan = "( (./privileged; touch ran) & ); until [ -e ran ]; do sleep 0.01; done; rm ran";
    for start in ["./privileged", orphan] {
        let wrapper = sandbox.script("bin/gcc", &format!("{start}\nexec gcc -DVALUE=1 \"$@\""));
        let counts = call(&sandbox, wrapper, "-c k.c").check(&["k.o"]);
        counts.assert_passed_through("opaque wrapper");
    }
}

#[test]
fn a_link_to_ccache_is_passed_over_by_its_path_too() {
    let sandbox = sandbox();
    for call in [
        call(&sandbox, "/usr/lib/ccache/gcc", "-DVALUE=1 -c k.c -o out"),
        nvcc(
            &sandbox,
            "-ccbin /usr/lib/ccache/g++ -DVALUE=1 -ptx k.cu -o out",
        ),
    ] {
        call.check(&["out"]).assert_built();
        call.run().assert_hit();
    }
}

#[test]
fn where_tracing_is_not_possible_a_wrapper_runs_unchanged() {
    let sandbox = sandbox();
    let [cc, ..] = in_each_place(&sandbox, "exec REAL -DVALUE=1 \"$@\"");
    // A process can have only one tracer.
    cc.system_calls("none");
    Counts::take(&sandbox).assert_passed_through("opaque wrapper");
    assert!(sandbox.path("out").exists());
}

#[test]
fn a_daemon_that_a_wrapper_starts_is_not_waited_for_and_lives_on() {
    let sandbox = sandbox();
    let daemon = "(until [ -e go ]; do sleep 0.05; done; touch done) > /dev/null 2>&1 &";
    let [cc, ..] = in_each_place(&sandbox, &format!("{daemon}\nexec REAL -DVALUE=1 \"$@\""));
    cc.run().assert_built();
    sandbox.write("go", "");
    crate::harness::eventually(|| sandbox.path("done").exists());
}

#[test]
fn a_script_that_calls_gpumake_with_its_own_name_leads_to_the_real_compiler() {
    let sandbox = sandbox();
    for body in [
        "exec gpumake gcc -include once.h \"$@\"",
        "case $1 in -c) exec gpumake gcc \"$@\" ;; esac",
    ] {
        sandbox.write("once.h", "int once = 1;\n");
        sandbox.script("bin/gcc", body);
        let line = "PATH=$PWD/bin:$PATH; rm -f k.o; gcc -c k.c -DVALUE=1 && test -f k.o";
        sandbox.command("sh").args(["-c", line]).assert().success();
        Counts::take(&sandbox).assert_built();
    }
}

#[test]
fn real_mpi_wrappers_get_hits_and_follow_their_variables() {
    for (wrapper, variable) in MPI {
        let sandbox = Sandbox::new();
        let host = "#define OMPI_SKIP_MPICXX\n#define MPICH_SKIP_MPICXX\n#include <mpi.h>\n\
                    int start() { return MPI_Init(0, 0) + __GNUC__; }\n";
        sandbox.write("k.cpp", host);
        sandbox.write("k.cu", format!("{host}{KERNEL}"));
        for call in [
            call(&sandbox, wrapper, "-c k.cpp"),
            nvcc(&sandbox, &format!("-ccbin {wrapper} -c k.cu")),
        ] {
            call.check(&["k.o"]).assert_built();
            let first = sandbox.read("k.o");
            call.run().assert_hit();
            assert!(sandbox.read("k.o") == first, "{wrapper}");
            call.env(variable, "g++-11").check(&["k.o"]).assert_built();
            assert!(sandbox.read("k.o") != first, "{wrapper}");
        }
        let version = call(&sandbox, wrapper, "--version").launch().0;
        assert!(text(&version.stdout).contains("g++"));
    }
}

#[test]
fn the_compiler_that_a_wrapper_finds_on_the_path() {
    let sandbox = sandbox();
    let wrapper = sandbox.script("my-cc", "exec chosen -DVALUE=1 \"$@\"");
    for compiler in ["gcc", "clang"] {
        sandbox.script(
            &format!("{compiler}/chosen"),
            &format!("exec /usr/bin/{compiler} \"$@\""),
        );
        let path = format!("{}:/usr/bin", sandbox.path(compiler).display());
        let call = call(&sandbox, &wrapper, "-c k.c").env("PATH", path);
        call.check(&["k.o"]).assert_built();
    }
}
