//! The facts about a compiler and its environment that can change a result.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use gpumake_engine::{Cache, Command, Key};
use gpumake_toolchain::flags::nvcc_arguments;

use crate::locate::locate;
use crate::pass_through::{Reason, Stop};

/// Variables that gcc, clang, the assembler or their loader read, and that can change an output or
/// a message.
const HOST_VARIABLES: [&str; 22] = [
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "GCC_ROOT",
    "G++_ROOT",
    "BINUTILS_ROOT",
    "SDKROOT",
    "CLANG_NO_DEFAULT_CONFIG",
    "SOURCE_DATE_EPOCH",
    "GCC_COLORS",
    "GCC_URLS",
    "GCC_EXTRA_DIAGNOSTIC_OUTPUT",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "LC_MESSAGES",
];

/// Variables that `cl` or `clang-cl` reads, and one that tells nvcc.exe that they are set.
const CL_VARIABLES: [&str; 6] = [
    "CL",
    "_CL_",
    "INCLUDE",
    "EXTERNAL_INCLUDE",
    "VSLANG",
    "VSCMD_VER",
];

/// Variables that nvcc reads for its plan. `nvcc.profile` adds to most of them.
const PLAN_VARIABLES: [&str; 16] = [
    nvcc_arguments::PREPENDED,
    nvcc_arguments::APPENDED,
    "NVCC_CCBIN",
    "compiler-bindir",
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "LIBRARIES",
    "CICC_PATH",
    "NVVMIR_LIBRARY_DIR",
    "CUDAFE_FLAGS",
    "NVVM_FLAGS",
    "PTXAS_FLAGS",
    "OCG_FLAGS",
    "NVLINK_FLAGS",
    "NVASM_FLAGS",
    "LLVMC_FLAGS",
];

/// Variables that the device tools read themselves, and one that can change any program.
const TOOL_VARIABLES: [&str; 5] = [
    "NV_NVVM_VERSION",
    "EDG_BASE",
    "EDG_MODULES_PATH",
    "USR_INCLUDE",
    "LD_PRELOAD",
];

/// Variables that clang and its tools read for HIP and CUDA.
const OFFLOAD_VARIABLES: [&str; 9] = [
    "ROCM_PATH",
    "HIP_PATH",
    "HIP_DEVICE_LIB_PATH",
    "OFFLOAD_BUNDLER_COMPRESS",
    "OFFLOAD_BUNDLER_COMPRESSION_LEVEL",
    "OFFLOAD_BUNDLER_IGNORE_ENV_VAR",
    "OFFLOAD_BUNDLER_VERBOSE",
    "COMPRESSED_BUNDLE_FORMAT_VERSION",
    "LLVM_OVERRIDE_PRODUCER",
];

/// Variables that make a compiler write other files, send its messages elsewhere, or take options
/// that nobody sees.
const SIDE_EFFECT_VARIABLES: [&str; 8] = [
    "VS_UNICODE_OUTPUT",
    "DEPENDENCIES_OUTPUT",
    "SUNPRO_DEPENDENCIES",
    "GCC_COMPARE_DEBUG",
    "CCC_OVERRIDE_OPTIONS",
    "CC_PRINT_OPTIONS",
    "CC_PRINT_HEADERS",
    "CC_LOG_DIAGNOSTICS",
];

/// Every variable that can change what [`compile`](crate::compile) gives, in groups.
pub const VARIABLES: [&[&str]; 7] = [
    &["PATH"],
    &HOST_VARIABLES,
    &CL_VARIABLES,
    &PLAN_VARIABLES,
    &TOOL_VARIABLES,
    &OFFLOAD_VARIABLES,
    &SIDE_EFFECT_VARIABLES,
];

pub(crate) fn check_variables(command: &Command) -> Result<(), Stop> {
    let set = (SIDE_EFFECT_VARIABLES.iter()).find(|name| command.variable(name).is_some());
    set.map_or(Ok(()), |name| Err(Reason::Variable.of(name)))
}

/// Adds what decides a run of the host compiler `compiler`, besides its arguments and the files
/// that it is seen to use.
pub(crate) fn host_facts(key: Key, compiler: &Path, command: &Command, cache: &Cache) -> Key {
    folder_facts(host_program_facts(key, compiler, command, cache), command)
}

/// [`host_facts`] without the working folder.
pub(crate) fn host_program_facts(
    key: Key,
    compiler: &Path,
    command: &Command,
    cache: &Cache,
) -> Key {
    host_environment(program_facts(key, compiler, cache), command, cache)
}

/// Adds what decides a run of `cl` or `clang-cl`, besides its arguments, its folder and the files that
/// it is seen to use.
pub(crate) fn cl_facts(key: Key, compiler: &Path, command: &Command, cache: &Cache) -> Key {
    let key = with_variables(program_facts(key, compiler, cache), &CL_VARIABLES, command);
    // Ninja knows the lines of `/showIncludes` by their translated start.
    let locale = gpumake_engine::sys::process::message_locale();
    let key = key.setting("language of messages", locale.unwrap_or_default());
    with_variables(key, &HOST_VARIABLES, command)
}

/// Whether [`cl_facts`] has this variable.
pub(crate) fn is_cl_variable(name: &str) -> bool {
    CL_VARIABLES.contains(&name)
}

pub(crate) fn folder_facts(key: Key, command: &Command) -> Key {
    (key.setting("working folder", &command.directory)).variable("PWD", spelled_folder(command))
}

/// The working folder as the shell names it, if that is through a link. Debug information has this name.
pub(crate) fn spelled_folder(command: &Command) -> Option<OsString> {
    command.variable("PWD").filter(|spelled| {
        *spelled != command.directory
            && (Path::new(spelled).canonicalize()).is_ok_and(|real| real == command.directory)
    })
}

/// What any compile in the folder and with the variables of `command` depends on, besides its own
/// command line and the files that it is seen to use.
pub fn environment_key(command: &Command, cache: &Cache) -> Key {
    let key = host_environment(
        folder_facts(Key::new("environment"), command),
        command,
        cache,
    );
    with_variables(key, &VARIABLES.concat(), command)
}

fn host_environment(key: Key, command: &Command, cache: &Cache) -> Key {
    let assembler = locate(cache, command, Path::new("as")).unwrap_or_default();
    with_variables(
        key.setting("assembler", assembler),
        &HOST_VARIABLES,
        command,
    )
}

/// Adds what decides nvcc's plan, besides its arguments and its profile.
pub(crate) fn nvcc_facts(key: Key, command: &Command, cache: &Cache) -> Key {
    let key = program_facts(key, &command.program, cache);
    tool_facts(with_variables(key, &PLAN_VARIABLES, command), command)
}

/// Adds the variables that a device tool reads.
pub(crate) fn tool_facts(key: Key, command: &Command) -> Key {
    with_variables(key, &TOOL_VARIABLES, command)
}

/// Adds the variables that clang and its tools read for HIP and CUDA.
pub(crate) fn offload_facts(key: Key, command: &Command) -> Key {
    with_variables(tool_facts(key, command), &OFFLOAD_VARIABLES, command)
}

/// Whether a variable of a device tool is set. A worker would not see it.
pub(crate) fn has_tool_variable(command: &Command) -> bool {
    (TOOL_VARIABLES.iter()).any(|name| command.variable(name).is_some())
}

fn program_facts(key: Key, program: &Path, cache: &Cache) -> Key {
    match cache.digest(program) {
        Ok(digest) => key.file(program, digest),
        // It will not start either, and failures are not stored.
        Err(_) => key.setting("missing compiler", OsStr::new(program)),
    }
}

fn with_variables(key: Key, names: &[&str], command: &Command) -> Key {
    (names.iter()).fold(key, |key, name| key.variable(name, command.variable(name)))
}
