//! The runs of cicc that stop short of its optimiser, as nvcc's documented options spell them.

use std::path::Path;

use gpumake_engine::Command;

use crate::command_line::CommandLine;
use crate::nvcc::tool_options::{
    DEVICE_C, GENERATED_C, LTO_OUTPUT, MAKES_MODULE_ID, MODULE_ID, SOURCE_NAME, SOURCE_PATH, STUB,
    WRAPPER_NAME,
};

/// cicc as `--fdevice-syntax-only` runs it. It writes the stub and the generated C just as the full run
/// does, and the first of its [messages](crate::nvcc::messages).
pub(super) fn front_end(cicc: &Command, discarded: &Path) -> Command {
    device_code_to(cicc, discarded).arg("--device-syntax-only")
}

/// How far cicc goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Until {
    /// It gives only its exit status.
    Syntax,
    /// It gives unoptimised IR, as under `-ltoir -Ofc=max`.
    Ir,
}

/// cicc with every name that could differ between two builds made the same.
pub(super) fn neutral_command(cicc: &Command, id: &Path, ir: &Path, until: Until) -> Command {
    let command = device_code_to(cicc, ir)
        .without_options([GENERATED_C, STUB, DEVICE_C])
        .without_switch(MAKES_MODULE_ID)
        .without_starting(&["--Ofast-compile"])
        .with(MODULE_ID, id)
        .with(SOURCE_NAME, "x.cu")
        .with(SOURCE_PATH, "/x.cu")
        .with(WRAPPER_NAME, "x.fatbin.c");
    match until {
        Until::Syntax => command.arg("--device-syntax-only"),
        Until::Ir => command.args(["--Ofast-compile=max", "-lto"]),
    }
}

fn device_code_to(cicc: &Command, path: &Path) -> Command {
    (cicc
        .clone()
        .without_options([LTO_OUTPUT])
        .without_switch("-lto"))
    .without_switch("--emit-optix-ir")
    .without_switch("-gen-lto")
    .with("-o", path)
}
