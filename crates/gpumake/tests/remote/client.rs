//! One machine with a checkout, a cache of its own and a remote.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use serde_json::Value;

use crate::support::{Cuda, Sandbox, gpumake};

/// Unrolled, it gives enough PTX for ptxas to be worth sending away. Its
/// namespace puts the hash of the source's path into its name.
pub(crate) const KERNEL: &str = r#"
namespace {
__global__ void wave(float* values) {
    float value = values[threadIdx.x];
#pragma unroll
    for (int step = 0; step < 12; ++step) value = sinf(value) + values[step];
    values[threadIdx.x] = value;
}
}
void launch(float* values) { wave<<<1, 32>>>(values); }
"#;

/// Hides the runtime's header from nvcc's own `-include`, since reading it is most of a small
/// compile. What is left is still enough input for cicc to be sent away.
const PRELUDE: &str = r#"
#include <builtin_types.h>
#include <device_launch_parameters.h>
extern "C" __device__ __device_builtin__ float sinf(float);
extern "C" __host__ __device__ unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, cudaStream_t = 0);
"#;

/// For a test that waits for a time-out to pass, in seconds. The answers that come before that
/// must be in time on a busy machine too.
pub(crate) const SHORT_TIMEOUT: &str = "10";

pub(crate) struct Client {
    pub(crate) sandbox: Sandbox,
    variables: Vec<(String, String)>,
}

impl Client {
    pub(crate) fn new(address: &str, mode: &str) -> Self {
        Self::with(Cuda::V13_0, address, mode)
    }

    pub(crate) fn with(cuda: Cuda, address: &str, mode: &str) -> Self {
        let sandbox = Sandbox::with(cuda);
        sandbox.write("k.cu", KERNEL);
        sandbox.write("cuda_runtime.h", PRELUDE);
        sandbox.write("a.c", "int answer(void) { return 42; }\n");
        let mut client = Self {
            sandbox,
            variables: Vec::new(),
        };
        // A busy test machine must not pass for a dead server.
        client
            .set("", address)
            .set("_MODE", mode)
            .set("_TIMEOUT", "60");
        client
    }

    /// Takes the short prelude away, for host code, which needs the runtime's real header.
    pub(crate) fn with_whole_prelude(self) -> Self {
        fs::remove_file(self.sandbox.path("cuda_runtime.h")).unwrap();
        self
    }

    /// Sets the variable `GPUMAKE_REMOTE<suffix>`.
    pub(crate) fn set(&mut self, suffix: &str, value: &str) -> &mut Self {
        self.variables
            .push((format!("GPUMAKE_REMOTE{suffix}"), value.to_owned()));
        self
    }

    /// Sets any other variable.
    pub(crate) fn env(&mut self, name: &str, value: &str) -> &mut Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    pub(crate) fn command(&self, program: &Path) -> Command {
        let mut command = self.sandbox.command(program);
        command.envs(self.variables.iter().cloned());
        command
    }

    pub(crate) fn gpumake(&self, args: &[&str]) -> Command {
        let mut command = self.command(gpumake());
        command.args(args);
        command
    }

    /// Runs gpumake, which must succeed, and gives its messages.
    #[track_caller]
    pub(crate) fn run(&self, args: &[&str]) -> String {
        let result = self.gpumake(args).assert().success();
        String::from_utf8(result.get_output().stderr.clone()).unwrap()
    }

    /// Compiles `a.c`, checks the object against plain gcc's, and gives the messages.
    #[track_caller]
    pub(crate) fn compile_c(&self) -> String {
        self.compile("gcc", &["-c", "a.c"])
    }

    /// The same for the cubin of `k.cu`, which takes cicc and ptxas.
    #[track_caller]
    pub(crate) fn compile_kernel(&self) -> String {
        let nvcc = self.sandbox.nvcc();
        self.compile(nvcc.to_str().unwrap(), &["-cubin", "-arch=sm_90", "k.cu"])
    }

    #[track_caller]
    pub(crate) fn compile(&self, compiler: &str, args: &[&str]) -> String {
        let _ = fs::remove_file(self.sandbox.path("ours"));
        let messages = self.run(&[&[compiler], args, &["-o", "ours"]].concat());
        self.sandbox
            .command(compiler)
            .args(args)
            .args(["-o", "plain"])
            .assert()
            .success();
        assert!(
            self.sandbox.read("ours") == self.sandbox.read("plain"),
            "the output differs"
        );
        messages
    }

    /// Becomes another machine, whose checkout is at the same path.
    pub(crate) fn empty_cache(&self) {
        fs::remove_dir_all(self.sandbox.cache()).unwrap();
    }

    pub(crate) fn stats(&self) -> Value {
        let result = self
            .gpumake(&["cache", "stats", "--json"])
            .assert()
            .success();
        serde_json::from_slice(&result.get_output().stdout).unwrap()
    }

    /// How many whole compiles came from the remote cache.
    pub(crate) fn downloads(&self) -> u64 {
        self.stats()["calls"]["downloaded"].as_u64().unwrap()
    }

    /// How many times cicc and ptxas had `outcome`.
    pub(crate) fn device_stages(&self, outcome: &str) -> [u64; 2] {
        let stats = self.stats();
        ["cicc", "ptxas"].map(|stage| stats["stages"][stage][outcome].as_u64().unwrap_or(0))
    }
}

#[track_caller]
pub(crate) fn assert_one_warning(messages: &str, expected: &str) {
    assert_eq!(messages.matches("warning").count(), 1, "{messages}");
    assert!(messages.contains(expected), "{messages}");
}
