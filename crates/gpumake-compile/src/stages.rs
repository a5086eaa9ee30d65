//! Every stage of a compile, with a guess at its milliseconds and a cautious one at its mebibytes.

use gpumake_engine::{Action, Command, Stage};

/// The real compiler, unchanged.
pub(crate) const WHOLE_CALL: Stage = Stage::new("compiler", 10_000, 2048);
/// gcc or clang on a C or C++ file.
pub(crate) const CC: Stage = Stage::new("cc", 2000, 768);
/// A question to a compiler: its plan, its search path or its fatbin wrapper.
pub(crate) const QUERY: Stage = Stage::new("query", 30, 64);

pub(crate) const PREPROCESS: Stage = Stage::new("preprocess", 500, 128);
/// gpumake writes the depfile itself, as nvcc does.
pub(crate) const DEPFILE: Stage = Stage::new("depfile", 0, 0);
pub(crate) const CUDAFE: Stage = Stage::new("cudafe++", 1000, 512);
/// cicc in full: the optimiser.
pub(crate) const CICC: Stage = Stage::new("cicc", 10_000, 1536);
pub(crate) const PTXAS: Stage = Stage::new("ptxas", 5000, 1024);
pub(crate) const NVLINK: Stage = Stage::new("nvlink", 2000, 1024);
pub(crate) const FATBINARY: Stage = Stage::new("fatbinary", 100, 256);
/// The host side of a CUDA or HIP file. Under nvcc it goes only as far as assembly.
pub(crate) const HOST: Stage = Stage::new("host", 2000, 768);
/// That assembly and the fatbin, into an object.
pub(crate) const ASSEMBLE: Stage = Stage::new("assemble", 100, 256);

/// clang on the GPU code of one architecture: its front end, optimiser and code generator.
pub(crate) const DEVICE: Stage = Stage::new("device", 10_000, 1536);
/// lld makes a code object for one of AMD's architectures.
pub(crate) const LLD: Stage = Stage::new("lld", 100, 256);
/// clang's tools that put the code of all architectures into one file.
pub(crate) const BUNDLE: Stage = Stage::new("bundle", 100, 256);
/// In clang's new offload driver, it makes the machine code of all of AMD's architectures.
pub(crate) const LINKER_WRAPPER: Stage = Stage::new("linker wrapper", 10_000, 2048);

/// cicc or clang without the optimiser, for the cut-off's first fingerprint.
pub(crate) const FRONT_END: Stage = Stage::new("front end", 1000, 512).as_attempt();
/// cicc without the optimiser, for the cut-off's IR fingerprint.
pub(crate) const FINGERPRINT: Stage = Stage::new("fingerprint", 1000, 768).as_attempt();

/// cicc on a source whose kernels are all empty, for an incremental compile.
pub(crate) const SKELETON: Stage = Stage::new("skeleton", 1000, 512).as_attempt();

/// A question that a compile begins with. It goes ahead of all other work: it is quick, and until
/// it is answered the scheduler cannot see the stages that follow.
pub(crate) fn query(question: Command) -> Action {
    Action {
        is_urgent: true,
        ..Action::new(QUERY, question)
    }
}
