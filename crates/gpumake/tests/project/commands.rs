//! Tests, benchmarks and tasks run any command, and any of them runs under a tool.

use crate::projects::*;

const RANKS: &str = "#include <cstdio>\n#include <mpi.h>\nint main() {\n\
    int one = 1, sum;\nMPI_Init(nullptr, nullptr);\n\
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);\n\
    std::printf(\"sum %d\\n\", sum);\nMPI_Finalize(); }";

#[test]
fn a_test_runs_its_program_through_each_mpi() {
    let sandbox = project(
        "[[test]]\nname = 'ranks'\nsources = ['ranks.cpp']\nuses = ['mpi']\noutput-name = 'sum'\n\
         command = ['mpirun.${env.MPI}', '-n', '2', '${program}']\n\
         cxx-flags = ['-Wall', '-Wextra', '-Werror']",
        &[("ranks.cpp", RANKS)],
    );
    for mpi in ["mpich", "openmpi"] {
        let mut command = sandbox.line("test -v");
        command.envs([("MPI", mpi), ("MPICC", &format!("mpicc.{mpi}"))]);
        // Two ranks on one machine, with no network and on any number of cores, as any user.
        command.envs([
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
            ("OMPI_MCA_plm", "isolated"),
            ("OMPI_MCA_btl", "self,vader"),
            ("OMPI_MCA_pml", "ob1"),
            ("UCX_TLS", "self,sm"),
        ]);
        assert_eq!(
            ends_with(0, &mut command).stderr.matches("sum 2\n").count(),
            2
        );
    }
}

#[test]
fn a_command_gets_what_it_uses_built_and_is_left_out_with_it() {
    let sandbox = project(
        r#"
        dependencies.absent = { header = "absent.h", optional = true }
        executable = [{ name = "app", sources = ["main.c"], defines = ["VALUE=5"] }]
        test = [
          { name = "script", command = ["./check.sh", "${bin}/app"], uses = ["app"], working-directory = "data" },
          { name = "needy", command = ["true"], uses = ["absent"] },
        ]
        bench = [{ name = "own", command = ["app"] }]
        task = [
          { name = "words", command = ["printf", "%s|", "a b"], args = ["c"] },
          { name = "lost", command = ["no-such-program"] },
        ]
        "#,
        &[("main.c", PRINT_VALUE), ("data/expected", "5")],
    );
    sandbox.script("check.sh", "\"$1\" | cmp expected");
    assert_eq!(sandbox.ok("task words -- d").stdout, "a b|c|d|");
    assert!(!sandbox.has(BIN));
    let stderr = sandbox.ok("test").stderr;
    assert_has(&stderr, "1 passed");
    assert_has(&stderr, "left out needy: `absent` was not found");
    sandbox.ok("clean");
    assert_eq!(sandbox.ok("bench").stdout, "5");
    assert_has(
        &sandbox.status(1, "task lost").stderr,
        "cannot run no-such-program",
    );
}

#[test]
fn a_tool_runs_the_program_and_the_sanitizer_fails_on_its_findings() {
    let sandbox = project(
        "executable = [{ name = 'app', sources = ['main.c'], defines = ['VALUE=5'] }]\n\
         task = [{ name = 'job', run = 'app', args = ['x'] }]",
        &[("main.c", PRINT_VALUE)],
    );
    let under =
        |command, tool| ends_with(0, &mut sandbox.gpumake(&[command, "--under", tool])).stdout;
    assert_eq!(under("run", "sh -c 'printf \"<%s>\" $($0)'"), "<5>");

    // The real one needs a GPU; scripts/gpu/project.sh runs it.
    sandbox.script("tools/compute-sanitizer", "echo \"$@\"");
    let app = sandbox.path(BIN).join("app");
    assert_eq!(
        under("task", "tools/compute-sanitizer --tool racecheck"),
        format!(
            "--require-cuda-init no --error-exitcode 1 --tool racecheck {} x\n",
            app.display()
        )
    );
    assert_lacks(
        &under("run", "tools/compute-sanitizer --error-exitcode=9"),
        "--error-exitcode 1",
    );
    assert_has(
        &sandbox.status(1, "run --under absent").stderr,
        "cannot find the program `absent`",
    );
}

#[test]
fn a_program_that_a_command_reaches_through_its_folder_is_never_stale() {
    let sandbox = project(
        r#"
        executable = [{ name = "app", sources = ["main.c"] }]
        generate = [{ name = "log", command = ["sh", "-c", "${bin}/app > ${out}/log"], outputs = ["log"] }]
        task = [
          { name = "named", command = ["${bin}/app"] },
          { name = "searched", command = ["sh", "-c", "app"], env.PATH = "${bin}:/bin" },
        ]
        "#,
        &[],
    );
    let edit = |value: &str| sandbox.write("main.c", PRINT_VALUE.replace("VALUE", value));
    for (value, task) in [("1", "named"), ("2", "searched")] {
        edit(value);
        assert_eq!(sandbox.ok(&format!("task {task}")).stdout, value);
    }
    edit("3");
    sandbox.ok("build log");
    assert_eq!(
        sandbox.read_text("gpumake-out/release/generated/log/log"),
        "3"
    );
}

#[test]
fn a_wrappers_linker_options_keep_their_present_values() {
    let manifest = "executable = [{ name = 'app', sources = ['main.c'], uses = ['mpi'] }]";
    let sandbox = project(manifest, &[("main.c", EMPTY_MAIN)]);
    let shown = "echo gcc -Xlinker --enable-new-dtags -Xlinker -rpath -Xlinker $(cat folder) -lm";
    let wrapper = sandbox.script("mpicc", shown);
    for folder in ["/opt/mpi/lib", "/opt/other/lib"] {
        sandbox.write("folder", folder);
        ends_with(0, sandbox.line("build").env("MPICC", &wrapper));
        let dynamic = sandbox.dynamic_section(&format!("{BIN}/app"));
        assert_has(&dynamic, &format!("[{folder}]"));
    }
    assert_has(
        &ends_with(1, sandbox.line("build").env("MPICC", "absent")).stderr,
        "MPICC",
    );
}
