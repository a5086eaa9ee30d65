//! In incremental mode, has ptxas assemble only the kernels that changed, and splices their machine
//! code into the file's last cubin. The result is the cubin that ptxas makes of the whole module.
//!
//! ptxas assembles two small modules: the old and the new [`excerpt`] with those kernels. What differs
//! between their cubins is then changed in the last one, as in a three-way [`merge`] of text. So no
//! field of NVIDIA's has to be understood, only which kernel each [`record`](records) belongs to.
//!
//! [`Splicer`] is the entry.

mod cubin;
mod excerpt;
mod merge;
mod records;
mod splicer;

pub(super) use splicer::Splicer;

/// Why ptxas assembles the whole module, as `gpumake explain` says it.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("variables, strings, or the kernels' names or parameters have changed")]
    Declarations,
    #[error("the kernels that changed are a large share of the code")]
    TooMuch,
    #[error("it has messages")]
    Messages,
    #[error("the kernels are not independent of each other")]
    Dependent,
    #[error("a kernel has other sections, helpers, attributes or relocations than before")]
    Shape,
    #[error("the PTX or the cubin is not understood")]
    Unknown,
    /// A failure that a whole run would meet too.
    #[error(transparent)]
    Error(#[from] gpumake_engine::Error),
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Self::Error(error.into())
    }
}

type Result<T> = std::result::Result<T, Refusal>;
