//! One CMake variable is all that an existing project needs.

use crate::harness::{Counts, KERNEL};
use crate::support::{Cuda, Sandbox};

impl Sandbox {
    /// Runs CMake with the words of `line`, which must succeed.
    pub(crate) fn cmake(&self, line: &str) {
        let mut cmake = self.command("cmake");
        cmake.args(line.split(' ')).assert().success();
    }
}

#[test]
fn a_cmake_project_builds_runs_and_rebuilds_from_the_cache() {
    let sandbox = Sandbox::with(Cuda::V13_4);
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.24)\nproject(sample CXX CUDA)\n\
         add_executable(sample main.cpp k.cu)\ntarget_include_directories(sample PRIVATE \"in clude\")\n",
    );
    sandbox.write(
        "main.cpp",
        "int answer();\nint main() { return answer(); }\n",
    );
    sandbox.write(
        "k.cu",
        format!("#include <x.h>\n{KERNEL}int answer() {{ return ANSWER; }}\n"),
    );
    sandbox.cmake(&format!(
        "-B build -DCMAKE_CUDA_COMPILER={} -DCMAKE_CUDA_ARCHITECTURES=80-real;90 \
         -DCMAKE_CUDA_COMPILER_LAUNCHER=gpumake -DCMAKE_CXX_COMPILER_LAUNCHER=gpumake",
        sandbox.nvcc().display()
    ));
    for (answer, verdict, calls) in [(7, "built", 2), (8, "built", 1), (7, "hit", 1)] {
        Counts::take(&sandbox);
        sandbox.write("in clude/x.h", format!("#define ANSWER {answer}\n"));
        sandbox.cmake("--build build");
        let counts = Counts::take(&sandbox);
        assert_eq!(
            (counts.calls(verdict), counts.calls("passed_through")),
            (calls, 0)
        );
        sandbox
            .command(sandbox.path("build/sample"))
            .assert()
            .code(answer);
    }
}
