//! The options of nvcc's own tools that gpumake reads or changes.

/// The stage writes the module id's file, rather than reading it.
pub(super) const MAKES_MODULE_ID: &str = "--gen_module_id_file";
pub(super) const MODULE_ID: &str = "--module_id_file_name";
pub(super) const STUB: &str = "--stub_file_name";
/// Where cicc writes the reachable device code as C.
pub(super) const DEVICE_C: &str = "--gen_device_file_name";
/// Where cudafe++ writes the host code. cicc takes the option too, but nothing reads its file.
pub(super) const GENERATED_C: &str = "--gen_c_file_name";
/// Where cicc writes LTO IR beside its PTX.
pub(super) const LTO_OUTPUT: &str = "-olto";
pub(super) const SOURCE_NAME: &str = "--orig_src_file_name";
pub(super) const SOURCE_PATH: &str = "--orig_src_path_name";
/// The name by which a stub includes the fatbin's wrapper.
pub(super) const WRAPPER_NAME: &str = "--include_file_name";
pub(super) const REGISTRATION: &str = "--register-link-binaries";
pub(super) const FATBIN: &str = "--create";
pub(super) const WRAPPER: &str = "--embedded-fatbin";

/// With these, cicc writes IR, which is binary, for an optimiser that runs later.
pub(super) const MAKES_IR: [&str; 3] = ["-lto", LTO_OUTPUT, "--emit-optix-ir"];
/// With these, device code has full debug information.
pub(super) const DEBUGS: [&str; 2] = ["-g", "--debug_mode"];
/// With these, device code records the files and lines that it came from.
pub(super) const RECORDS_LINES: [&str; 4] =
    [DEBUGS[0], DEBUGS[1], "-generate-line-info", QUOTES_SOURCE];
/// cicc copies lines from the sources into its PTX, comments and all.
pub(super) const QUOTES_SOURCE: &str = "-show-src";
/// With these, cudafe++ and cicc write code for a device link.
pub(super) const FOR_DEVICE_LINK: [&str; 2] = ["--device-c", "--partial-link"];

/// Starts of the options that users pass to a device tool which name files or write reports.
pub(super) const SIDE_FILES: [&str; 9] = [
    "-options-file",
    "-optf",
    "-apply-controls",
    "-fdevice-time-trace",
    "-output-file",
    "-dump-callgraph",
    "-dot-file",
    "-time",
    "-uidx",
];
