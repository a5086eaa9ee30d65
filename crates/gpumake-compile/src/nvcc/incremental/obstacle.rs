//! Why a file is compiled whole in incremental mode, as `gpumake explain` says it.

use std::io;

use crate::nvcc::symbol_list::name;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Obstacle {
    #[error("it is built with -G, as relocatable code or as IR")]
    KindOfCode,
    #[error("it is built as C++14 or older, and would need -std=c++17")]
    Dialect,
    #[error("it has no two kernels")]
    FewKernels,
    #[error("`{0}` takes an expression, whose value cicc's front end does not show")]
    Attribute(String),
    #[error("its kernels' bodies cannot be left out")]
    Bodies,
    #[error("cicc has messages that its front end alone does not give")]
    Messages,
    #[error("several kernels use the variable {}, of which the optimiser must see every use", name(.0))]
    PrivateVariable(String),
    #[error("its kernels need different versions of {}", name(.0))]
    Conflict(String),
    #[error("it takes the address of a kernel, or of a function that uses shared memory")]
    Addresses,
    #[error("it is not known which kernels use {}", name(.0))]
    Unplaced(String),
    #[error("its PTX has assembly outside functions, or something else that is not understood")]
    UnknownPtx,
    #[error("what its front end writes is not understood")]
    UnknownCode,
    /// A failure that a whole compile would meet too.
    #[error(transparent)]
    Error(#[from] gpumake_engine::Error),
}

impl From<io::Error> for Obstacle {
    fn from(error: io::Error) -> Self {
        Self::Error(error.into())
    }
}

pub(super) type Result<T> = std::result::Result<T, Obstacle>;
