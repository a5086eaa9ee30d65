//! Commands for clang as the compiler of CUDA and HIP.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gpumake_engine::Command;

use super::{CompileOptions, DeviceCode, FlagKind, Switches};
use crate::Language;
use crate::arch::{AmdArchs, Archs, Target};
use crate::clang::{Clang, ClangError, Rocm, offload_arch};
use crate::embed::Format;
use crate::flags::for_clang::{
    self, APPROXIMATIONS, Choices, DEVICE_DEBUG, FAST_MATH, LINE_INFO, PTXAS_STATISTICS,
};
use crate::platform::joined;
use crate::toolkit::Toolkit;

/// Flags that come first, so that any other wins.
const DEFAULTS: [&str; 4] = [
    // nvcc's default. That of clang 15 for HIP is C++11.
    "-std=c++17",
    // AMD's clang makes code for a fixed address by default, which gcc's default link refuses.
    "-fPIC",
    // The project's warnings may have been chosen for gcc.
    "-Wno-unknown-warning-option",
    // One list of flags serves objects and images, and PTX has no use for those of ptxas.
    "-Qunused-arguments",
];

/// Has CUDA's `sqrtf` round as under nvcc, from clang 21. clang's own default is an approximation.
const PRECISE_ROOTS: [&str; 2] = ["-mllvm", "-nvvm-reflect-add=__CUDA_PREC_SQRT=1"];

/// The programs beside clang that a device link of HIP may run.
const HIP_LINK_TOOLS: [&str; 4] = [
    "clang-offload-bundler",
    "clang-linker-wrapper",
    "lld",
    "llvm-mc",
];

/// The architectures of a compile, which also tell its language.
#[derive(Clone, Copy, Debug)]
pub enum Offload<'a> {
    /// NVIDIA's.
    Cuda(&'a Archs),
    /// AMD's.
    Hip(&'a AmdArchs),
}

/// clang with its toolkit or ROCm, and with the options that it has been given so far.
#[derive(Clone, Debug)]
pub struct GpuClang {
    /// It has no language, mode, architectures or files.
    command: Command,
    language: Language,
    /// They come after the folders of dependencies, which may have a newer Thrust.
    header_flags: Vec<String>,
    release: u32,
}

impl GpuClang {
    /// `command` gives a program the folder and the variables that it runs with.
    pub fn for_cuda(clang: &Clang, toolkit: &Toolkit, command: impl Fn(&Path) -> Command) -> Self {
        let folders = toolkit.includes().into_iter();
        let folders = folders.filter(|folder| folder != Path::new("/usr/include"));
        Self {
            command: (command(clang.program()).args(clang.args()))
                .arg(joined("--cuda-path=", toolkit.root_for_clang()))
                .arg("-Wno-unknown-cuda-version"),
            language: Language::Cuda,
            release: clang.version().major,
            header_flags: Vec::from_iter(folders.map(|it| format!("-isystem{}", it.display()))),
        }
    }

    /// As [`Self::for_cuda`].
    pub fn for_hip(
        clang: &Clang,
        rocm: &Rocm,
        device_libraries: &Path,
        command: impl Fn(&Path) -> Command,
    ) -> Self {
        Self {
            command: (command(clang.program()).args(clang.args()))
                .arg(joined("--rocm-path=", rocm.root()))
                .arg(joined("--rocm-device-lib-path=", device_libraries))
                // clang does not find the version in every layout, and then launches kernels as
                // ROCm 3.5 did.
                .arg(format!("--hip-version={}", rocm.version())),
            language: Language::Hip,
            release: clang.version().major,
            header_flags: rocm.header_flags(),
        }
    }

    /// The program, with the options that it has so far.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// This clang with all of a compile's options.
    pub fn with_options(&self, options: &CompileOptions) -> Result<Self, ClangError> {
        if options.keep_intermediates.is_some() {
            return Err(ClangError::unsupported(
                "clang has nothing like `keep-intermediates`",
                "give it the flag -save-temps=obj, which keeps them beside the object",
            ));
        }
        let args = self.flag_args(options)?;
        let is_exact = !args.iter().any(|it| it == APPROXIMATIONS);
        let mut clang = self.clone();
        clang.command = (clang.command.args(DEFAULTS))
            .args(options.include.iter().map(|folder| joined("-I", folder)))
            .args(args)
            .args(&self.header_flags);
        if self.language == Language::Cuda && self.release >= 21 && is_exact {
            clang.command = clang.command.args(PRECISE_ROOTS);
        }
        Ok(clang)
    }

    /// The flags, with the switches before the first that is for device code.
    fn flag_args(&self, options: &CompileOptions) -> Result<Vec<String>, ClangError> {
        let mut switches = Some(
            self.switch_args(options.switches)
                .into_iter()
                .map(str::to_owned),
        );
        let (mut args, mut choices) = (Vec::new(), Choices::default());
        for group in options.flags.groups() {
            let (kind, flags) = (group.kind, &group.flags);
            args.extend(
                switches
                    .take_if(|_| kind == FlagKind::Device)
                    .into_iter()
                    .flatten(),
            );
            match (kind, self.language) {
                (FlagKind::Host, _) => {
                    // The compiler that links may not be able to read this clang's IR.
                    let kept = (flags.iter())
                        .filter(|it| !it.starts_with("-flto") && *it != "-ffat-lto-objects");
                    args.extend(kept.flat_map(|it| for_clang::host_flag(it, switches.is_none())));
                }
                (FlagKind::Define, _) => args.extend(flags.iter().map(|it| format!("-D{it}"))),
                (FlagKind::Device, Language::Cuda) => {
                    args.extend(for_clang::translate(flags, &mut choices)?)
                }
                (FlagKind::Device, _) => args.extend_from_slice(flags),
            }
            for &late in &group.later_switches {
                // Line tables would replace full debug information, and so only follow `-g0`.
                let last = args.iter().rfind(|arg| arg.starts_with("-g"));
                let line_info = late.line_info && last.is_some_and(|arg| arg == "-g0");
                let late = self.code_switch_args(Switches { line_info, ..late });
                args.extend(late.into_iter().map(str::to_owned));
            }
        }
        args.extend(switches.into_iter().flatten().chain(choices.args()));
        Ok(args)
    }

    /// As under nvcc, the host's flags do not decide how device code is optimised or described.
    fn switch_args(&self, switches: Switches) -> Vec<&'static str> {
        let mut args = Vec::new();
        if !switches.device_debug {
            args.extend(["-Xarch_device", "-O3"]);
            args.extend(
                ["-Xarch_device", "-g0"]
                    .iter()
                    .filter(|_| !switches.line_info),
            );
        }
        args.extend(self.code_switch_args(switches));
        match (switches.ptxas_statistics, self.language == Language::Hip) {
            (true, true) => args.push("-Rpass-analysis=kernel-resource-usage"),
            (true, false) => args.extend(PTXAS_STATISTICS),
            (false, _) => {}
        }
        args
    }

    /// The arguments for the switches that are on, and that change the code.
    fn code_switch_args(&self, switches: Switches) -> Vec<&'static str> {
        let mut args = match (switches.device_debug, switches.line_info) {
            (true, _) => DEVICE_DEBUG.to_vec(),
            (false, true) => LINE_INFO.to_vec(),
            (false, false) => Vec::new(),
        };
        if switches.fast_math {
            let is_hip = self.language == Language::Hip;
            args.extend(FAST_MATH);
            args.extend(is_hip.then_some("-fno-hip-fp32-correctly-rounded-divide-sqrt"));
        }
        args
    }

    /// The command that compiles a source to an object, without the source and the output.
    pub fn compile(&self, archs: Offload<'_>, device: DeviceCode) -> Result<Command, ClangError> {
        let mode: &[&str] = match (device, archs) {
            (DeviceCode::Whole, _) => &[],
            // HIP's relocatable code is IR, so its device link always optimises.
            (_, Offload::Hip(_)) => &["-fgpu-rdc"],
            // Only the old driver's objects are such as nvcc's device link reads.
            (DeviceCode::Relocatable, Offload::Cuda(_)) => {
                &["-fgpu-rdc", "--no-offload-new-driver"]
            }
            (DeviceCode::Lto, Offload::Cuda(_)) => {
                return Err(ClangError::unsupported(
                    "`device-lto` needs nvcc, whose device link cannot read clang's IR",
                    "set relocatable-device-code = true in its place",
                ));
            }
        };
        Ok(self.in_language().args(archs.args()?).args(mode).arg("-c"))
    }

    /// The command that compiles only a source's device code, for a program to load.
    pub fn image(&self, archs: Offload<'_>, format: Format) -> Result<Command, ClangError> {
        let mode: &[&str] = match (format, archs) {
            (Format::Fatbin, _) => &["--gpu-bundle-output", "-c"],
            (Format::Ptx, Offload::Cuda(_)) => &["-S"],
            (Format::Cubin, Offload::Cuda(_)) => &["-c"],
            (Format::Cubin, Offload::Hip(_)) => &["--no-gpu-bundle-output", "-c"],
            _ => {
                let (language, extension) = (self.language, format.extension());
                let problem = format!("clang cannot compile {language} to a .{extension} file");
                return Err(ClangError::unsupported(problem, "embed a fatbin"));
            }
        };
        let targets = match (format, archs, archs.names()?) {
            (Format::Fatbin, ..) => archs.args()?,
            (Format::Ptx, Offload::Cuda(all), _) => Vec::from_iter(
                all.for_ptx()
                    .map(|it| offload_arch(format!("sm_{}", it.arch()))),
            ),
            (_, _, names) if names.len() == 1 => vec![offload_arch(&names[0])],
            (_, _, names) => {
                let names = names.join(", ");
                return Err(ClangError::unsupported(
                    format!("a code object is for one architecture, and the list gives {names}"),
                    "name one in the embed's `archs`, or embed a fatbin",
                ));
            }
        };
        let command = self.in_language().args(targets);
        Ok(command.arg("--cuda-device-only").args(mode))
    }

    /// The command for an editor, which parses only the host's side.
    pub fn for_editor(&self, archs: Offload<'_>) -> Result<Command, ClangError> {
        let first = archs.names()?.first().map(offload_arch);
        Ok((self.in_language().args(first)).args(["--cuda-host-only", "-c"]))
    }

    /// The command that links the relocatable code of HIP `objects`, and the tools that it runs. Its
    /// output also has their host code, so it replaces them, and any linker can take it.
    pub fn hip_device_link(
        &self,
        archs: &AmdArchs,
        flags: &[String],
        objects: &[PathBuf],
        output: &Path,
    ) -> (Command, Vec<PathBuf>) {
        let command = (self.command.clone().args(["-O3", "-Qunused-arguments"]))
            .args(flags)
            .args(Self::hip_link_flags(archs))
            .args(["-r", "-no-hip-rt"])
            // clang 15's object for the device code would make every program's stack executable.
            .arg("-Wl,-z,noexecstack")
            .args(objects);
        let tools = HIP_LINK_TOOLS.map(|name| self.command.program.with_file_name(name));
        (command.arg("-o").arg(output), tools.into())
    }

    /// Whether its device link takes all kernels of a static library. An older one drops those that no
    /// device code calls.
    pub fn links_whole_archives(&self) -> bool {
        self.release >= 17
    }

    /// The flags with which clang links the relocatable code in HIP objects.
    pub fn hip_link_flags(archs: &AmdArchs) -> Vec<String> {
        let mode = ["-fgpu-rdc", "--hip-link"].map(str::to_owned).into_iter();
        Vec::from_iter(mode.chain(archs.iter().map(offload_arch)))
    }

    fn in_language(&self) -> Command {
        let is_hip = self.language == Language::Hip;
        (self.command.clone()).args(["-x", if is_hip { "hip" } else { "cuda" }])
    }
}

impl Offload<'_> {
    /// The architectures that clang compiles for, as it names them. It makes machine code for each,
    /// also for one of which only PTX is wanted.
    pub fn names(self) -> Result<Vec<String>, ClangError> {
        let archs = match self {
            Self::Hip(archs) => return Ok(archs.iter().map(ToString::to_string).collect()),
            Self::Cuda(archs) => archs,
        };
        if archs.is_default() {
            return Err(ClangError::unsupported(
                "`default` leaves the architectures to nvcc, and this build has clang",
                "name them, as in archs = \"80,90\"",
            ));
        }
        if let Some(derived) = archs.targets().find(|it| it.arch() != it.virtual_arch()) {
            let (real, from) = (derived.arch(), derived.virtual_arch());
            return Err(ClangError::unsupported(
                format!("clang cannot build sm_{real} from compute_{from}"),
                format!("write {real} alone"),
            ));
        }
        let distinct = BTreeSet::from_iter(archs.targets().map(Target::arch));
        Ok(distinct.iter().map(|arch| format!("sm_{arch}")).collect())
    }

    fn args(self) -> Result<Vec<String>, ClangError> {
        let mut args = Vec::from_iter(self.names()?.iter().map(offload_arch));
        if let Self::Cuda(archs) = self {
            // The old offload driver adds PTX for all by default, and the new one for none.
            args.push("--no-cuda-include-ptx=all".to_owned());
            let ptx = archs.targets().filter(|target| !target.is_machine_code());
            args.extend(ptx.map(|target| format!("--cuda-include-ptx=sm_{}", target.arch())));
        }
        Ok(args)
    }
}
