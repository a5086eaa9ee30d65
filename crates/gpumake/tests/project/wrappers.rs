//! A compiler's wrapper is asked again in every build, and only a new answer costs work.

use crate::projects::{PRINT_VALUE, assert_has, ends_with, project};

const APP: &str = "[[executable]]\nname = \"app\"\nsources = [\"main.c\"]\n";

#[test]
fn what_a_wrapper_reads_decides_what_is_built_again() {
    let sandbox = project(APP, &[("main.c", PRINT_VALUE)]);
    let add = "case \"$*\" in *main.c\\ *) set -- -DVALUE=$(printenv SITE) \"$@\" ;; esac";
    let wrapper = sandbox.script("site/gcc", &format!("{add}\ngcc \"$@\"\nexit $?"));
    for site in ["1", "2"] {
        let run = |line| ends_with(0, sandbox.line(line).env("CC", &wrapper).env("SITE", site));
        assert_eq!(run("run").stdout, site);
        assert_eq!(run("build").stderr, "Up to date\n");
    }
}

#[test]
fn a_wrapper_that_works_afterwards_runs_in_every_build() {
    let sandbox = project(APP, &[("main.c", "int main(void) { return 0; }\n")]);
    let wrapper = sandbox.script(
        "site/gcc",
        "gcc \"$@\" && case \"$*\" in *main.c*) echo >> log ;; esac",
    );
    for builds in 1..=2 {
        ends_with(0, sandbox.line("build").env("CC", &wrapper));
        assert_eq!(sandbox.read_text("log").len(), 2 * builds);
    }
}

#[test]
fn real_mpi_wrappers_build_get_hits_and_are_up_to_date() {
    let manifest = "cuda.archs = \"80-real\"\n[[executable]]\nname = \"app\"\nsources = [\"main.cpp\", \"k.cu\"]\n";
    let main = "#include <mpi.h>\n#include <cstdio>\n\
                int main() { int done; MPI_Finalized(&done); printf(\"%d\", __GNUC__); }\n";
    for (wrapper, variable) in [
        ("mpicxx.openmpi", "OMPI_CXX"),
        ("mpicxx.mpich", "MPICH_CXX"),
    ] {
        let sandbox = project(
            manifest,
            &[("main.cpp", main), ("k.cu", "__global__ void k() {}\n")],
        );
        let run = |line, compiler| {
            ends_with(
                0,
                sandbox
                    .line(line)
                    .env("CXX", wrapper)
                    .env(variable, compiler),
            )
        };
        run("build", "g++");
        assert_eq!(run("build", "g++").stderr, "Up to date\n");
        assert_eq!(run("run", "g++-11").stdout, "11");
        sandbox.ok("cache stats --zero");
        assert_has(&run("build", "g++").stderr, "cache");
        assert_eq!(
            sandbox.json(&["cache", "stats", "--json"])["calls"]["hit"],
            2
        );
    }
}
