//! The commands for CUDA sources: nvcc's own, and one in clang's words for editors.

use std::ffi::OsString;
use std::path::Path;

use gpumake_toolchain::Language;
use gpumake_toolchain::Switches;
use gpumake_toolchain::arch::Archs;
use gpumake_toolchain::flags::{self, FlagError};

use super::compile::{self, Surroundings, values};
use super::toolset::CudaToolset;
use super::{BuildStepId, Compiler, DeviceCode, Planner, Work};
use crate::manifest::{Mistake, SwitchKeys};
use crate::resolve::Profile;
use crate::target::{Flags, SourceSettings};

/// An editor parses the host's side only, and links nothing. The macro turns off a header of
/// clang's that, before version 16, needs the texture references that CUDA 12 removed.
const EDITOR_FLAGS: [&str; 5] = [
    "-xcuda",
    "--cuda-host-only",
    "-nocudalib",
    "-Wno-unknown-cuda-version",
    "-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__",
];

/// Headers that clang includes in every CUDA source, and that a toolkit may lack. Editors find
/// empty ones after all other folders.
const EDITOR_HEADERS: [&str; 2] = ["curand_mtgp32_kernel.h", "texture_fetch_functions.h"];
const EDITOR_FOLDER: &str = "+editor";

pub(super) fn device_code(switches: SwitchKeys) -> DeviceCode {
    if switches.device_lto == Some(true) {
        DeviceCode::Lto
    } else if switches.relocatable_device_code == Some(true) {
        DeviceCode::Relocatable
    } else {
        DeviceCode::Whole
    }
}

/// The arguments that make nvcc give an object.
pub(super) fn object_mode(archs: &Archs, device: DeviceCode) -> Vec<String> {
    let (mut args, mode) = match device {
        DeviceCode::Whole => (archs.args(), "-c"),
        DeviceCode::Relocatable => (archs.args(), "-dc"),
        DeviceCode::Lto if archs.is_default() => (vec!["-dlto".to_owned()], "-dc"),
        DeviceCode::Lto => (archs.lto_args(), "-dc"),
    };
    args.push(mode.to_owned());
    args
}

impl<'a> Planner<'a> {
    pub(super) fn cuda(&self) -> &'a CudaToolset {
        let cuda = self.inputs.toolset.cuda.as_ref();
        cuda.expect("a toolkit is gathered whenever a target has CUDA sources")
    }

    /// The build's architectures, narrowed by a source's own list.
    pub(super) fn source_archs(&self, own: Option<&SourceSettings>) -> Option<&'a Archs> {
        match own.and_then(|own| own.archs.as_ref()) {
            Some(written) => self.cuda().source_archs[&written.0].as_ref(),
            None => Some(&self.cuda().archs),
        }
    }

    /// nvcc, with `mode` saying what it makes and for which architectures.
    pub(super) fn cuda_compiler(
        &self,
        around: &Surroundings<'_>,
        flags: &Flags,
        mode: Vec<String>,
        output: &Path,
    ) -> Result<Compiler, Mistake> {
        let cuda = self.cuda();
        let blame = |error| blame(error, flags, self.inputs.profile);
        let foreign = around
            .dependencies
            .iter()
            .filter(|found| !found.is_from_toolkit());
        let mut host: Vec<String> = foreign
            .flat_map(|found| found.compile_flags.iter().cloned())
            .collect();
        host.extend(around.for_kind.iter().map(|&flag| flag.to_owned()));
        host.extend(self.host_flags(Language::Cuda, flags));
        let translation = flags::translate(&host, cuda.dialect).map_err(blame)?;
        let switches = self.switches(flags.switches, output);

        let mut args = switches.args().map_err(blame)?;
        for folder in &around.include {
            args.push(flags::include(folder).map_err(blame)?);
        }
        args.extend(translation.args);
        args.extend(around.defines(flags).map(|define| flags::define(define)));
        args.extend(
            cuda.flags
                .iter()
                .cloned()
                .chain(values(&flags.cuda))
                .chain(mode),
        );

        let args = cuda
            .host_args
            .iter()
            .cloned()
            .chain(args.into_iter().map(Into::into));
        let mut compiler = Compiler::new(Language::Cuda, &cuda.nvcc, args.collect());
        compiler.set_for_editor(self.for_editor(around, flags, host));
        compiler
            .notes
            .extend(translation.dropped.iter().map(ToString::to_string));
        compiler
            .notes
            .extend(translation.rewritten.iter().map(ToString::to_string));
        compiler.side_folder = switches.keep_intermediates;
        Ok(compiler)
    }

    /// The steps that write what the editors' command for CUDA sources needs.
    pub(super) fn editor_headers(&mut self) -> Vec<BuildStepId> {
        let folder = self.inputs.layout.generated(EDITOR_FOLDER);
        let has_cuda = self.inputs.toolset.cuda.is_some();
        let names = EDITOR_HEADERS.iter().filter(|_| has_cuda);
        names
            .map(|name| self.add(Work::Write(String::new()), folder.join(name), Vec::new()))
            .collect()
    }

    fn switches(&self, keys: SwitchKeys, output: &Path) -> Switches {
        let is_on = |switch: Option<bool>| switch == Some(true);
        Switches {
            line_info: is_on(keys.line_info),
            device_debug: is_on(keys.device_debug),
            fast_math: is_on(keys.fast_math),
            extended_lambda: is_on(keys.extended_lambda),
            relaxed_constexpr: is_on(keys.relaxed_constexpr),
            ptxas_statistics: is_on(keys.ptxas_statistics),
            allow_unsupported_compiler: is_on(keys.allow_unsupported_compiler),
            keep_intermediates: is_on(keys.keep_intermediates)
                .then(|| output.with_extension("intermediates")),
            include_first: self.inputs.profile.cuda_include.clone(),
        }
    }

    fn for_editor(
        &self,
        around: &Surroundings<'_>,
        flags: &Flags,
        host: Vec<String>,
    ) -> Vec<OsString> {
        let cuda = self.cuda();
        let mut args = vec!["clang++".to_owned()];
        args.extend(EDITOR_FLAGS.map(str::to_owned));
        args.push(format!("--cuda-path={}", cuda.root.display()));
        args.push(format!(
            "-idirafter{}",
            self.inputs.layout.generated(EDITOR_FOLDER).display()
        ));
        let folders = self
            .inputs
            .profile
            .cuda_include
            .iter()
            .chain(&around.include);
        args.extend(folders.map(|folder| format!("-I{}", folder.display())));
        args.extend(cuda.includes.iter().cloned().chain(host));
        args.extend(around.defines(flags).map(|define| format!("-D{define}")));
        args.extend(values(&flags.cuda).filter(|flag| {
            flag.len() > 2
                && ["-D", "-I", "-U"]
                    .iter()
                    .any(|known| flag.starts_with(known))
        }));
        args.push("-c".to_owned());
        args.into_iter().map(Into::into).collect()
    }
}

/// Points at the manifest's flag that the error quotes. Any other came from the environment.
fn blame(error: FlagError, flags: &Flags, profile: &Profile) -> Mistake {
    let message = error.to_string();
    let standard = profile.cxx_standard.as_ref().map(compile::cxx_standard);
    let mut written = flags.cxx.iter().chain(&standard);
    let quoted = written.find(|flag| message.contains(&format!("`{flag}`")));
    Mistake::unlocated(message).at(quoted.map(|flag| flag.offset))
}
