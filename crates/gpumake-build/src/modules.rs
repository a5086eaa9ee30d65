//! Builds modules for the driver to load, and the Rust file that holds them.

use std::path::{Path, PathBuf};

use gpumake_engine::write_atomically;
use gpumake_toolchain::commands::DeviceCode;
use gpumake_toolchain::embed::{Format, inline_includes};
use gpumake_toolchain::{Language, Platform};

use crate::cargo::{self, Cargo};
use crate::error::{Failure, Fallible};
use crate::generate::{self, Module};
use crate::session::{Compile, Session};
use crate::sources::{self, Source};
use crate::{Build, names, signatures};

/// A source, and the module that it becomes.
struct PlannedModule<'a> {
    source: &'a Source,
    name: String,
    format: Format,
    output: PathBuf,
}

impl Build {
    /// Compiles each source to a module for the driver, and writes `OUT_DIR/<name>.rs`.
    ///
    /// For each source, that file has a Rust module named after its stem, which holds:
    /// - `BYTES`: the code, aligned for the driver and followed in memory by a NUL;
    /// - `TEXT`: the same as a string, for PTX and OpenCL;
    /// - for each CUDA kernel, a `Kernel` constant with its name in capitals, and `KERNELS`, all of them.
    pub fn modules(&self, name: &str) -> crate::Result<()> {
        Cargo::run("modules", name, |cargo| build(self, name, cargo))
    }
}

fn build(build: &Build, name: &str, cargo: &Cargo) -> Fallible<()> {
    if build.device_code() != DeviceCode::Whole {
        let message = "each module stands alone, so it cannot be relocatable";
        let hint = "build a `library`, or #include the sources in one file";
        return Err(Failure::setting(message, hint));
    }
    let sources = sources::list(build, &[Language::Cuda, Language::OpenCl], cargo)?;
    let folder = cargo.out.join(name);
    fs_err::create_dir_all(&folder)?;
    let named = sources.iter().zip(names::of_modules(&sources)?);
    let planned =
        named.map(|(source, name)| PlannedModule::new(source, name, build.format, &folder));
    let (cuda, opencl): (Vec<_>, Vec<_>) =
        planned.partition(|planned| planned.format != Format::Source);

    let mut modules = if cuda.is_empty() || cargo.is_docs_rs() {
        cuda.iter()
            .map(|planned| planned.outline(cargo))
            .collect::<Fallible<_>>()?
    } else {
        // Modules hold no host code, so this machine's compiler serves a target that nvcc refuses.
        let target = (cargo.cross_target.as_deref())
            .filter(|target| Platform::of_triple(target).is_none_or(|it| it == Platform::NATIVE));
        compile(&Session::new(build, cargo, target)?, &cuda)?
    };
    for planned in &opencl {
        modules.push(planned.inline(build, cargo)?);
    }
    let text = generate::file(&modules, cargo.is_docs_rs());
    Ok(write_atomically(
        cargo.out.join(format!("{name}.rs")),
        text,
    )?)
}

fn compile(session: &Session<'_>, planned: &[PlannedModule<'_>]) -> Fallible<Vec<Module>> {
    let nvcc = session.nvcc(&[])?;
    let (mut compiles, mut built) = (Vec::new(), Vec::new());
    for each in planned {
        let (source, output) = (each.source.path.clone(), each.output.clone());
        let Some(archs) = session.archs_of(each.source)? else {
            let (source, archs) = (source.display(), &session.archs);
            cargo::warn(format!("{source} is left out: it is for none of {archs}"));
            continue;
        };
        let command = nvcc.command.clone().args(each.format.nvcc_args(&archs)?);
        compiles.push(Compile {
            command,
            source,
            output,
        });
        built.push(each);
    }
    let cache = session.engine.cache();
    let kernels = session.compile_all(&compiles, |module| signatures::read(module, cache))?;
    match session.build.format {
        Format::Ptx => session.warn_if_unloadable(&session.archs.for_ptx().into_iter().collect()),
        _ => session.warn_if_unloadable(&session.archs),
    }
    (built.into_iter().zip(kernels))
        .map(|(each, kernels)| each.module(kernels, session.cargo))
        .collect()
}

impl<'a> PlannedModule<'a> {
    fn new(source: &'a Source, name: String, format: Format, folder: &Path) -> Self {
        let format = match source.language {
            Language::OpenCl => Format::Source,
            _ => format,
        };
        let stem = name.trim_start_matches("r#");
        let output = folder.join(format!("{stem}.{}", format.extension()));
        Self {
            source,
            name,
            format,
            output,
        }
    }

    /// An OpenCL source, with its includes in place.
    fn inline(&self, build: &Build, cargo: &Cargo) -> Fallible<Module> {
        let folders = Vec::from_iter(build.includes.iter().map(|folder| cargo.root.join(folder)));
        let inlined = inline_includes(&self.source.path, &folders, &cargo.root)?;
        inlined.read.iter().for_each(|file| cargo.watch(file));
        // Rust's strings must be UTF-8. Other bytes are likely to be in comments, so replacing them
        // is harmless.
        write_atomically(&self.output, &*String::from_utf8_lossy(&inlined.text))?;
        self.module(Vec::new(), cargo)
    }

    /// For docs.rs: an empty module, with the kernels whose names appear in the source's text.
    fn outline(&self, cargo: &Cargo) -> Fallible<Module> {
        write_atomically(&self.output, "")?;
        let text = fs_err::read(&self.source.path)?;
        self.module(signatures::guess(&String::from_utf8_lossy(&text)), cargo)
    }

    fn module(&self, kernels: Vec<signatures::Signature>, cargo: &Cargo) -> Fallible<Module> {
        let relative = self.output.strip_prefix(&cargo.out).unwrap_or(&self.output);
        Ok(Module {
            name: self.name.clone(),
            file: relative.display().to_string(),
            size: fs_err::metadata(&self.output)?.len(),
            format: self.format,
            kernels,
        })
    }
}
