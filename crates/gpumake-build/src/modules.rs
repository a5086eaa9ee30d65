//! Builds modules for the driver to load, and the Rust file that holds them.

use std::path::{Path, PathBuf};

use gpumake_engine::write_atomically;
use gpumake_toolchain::Language;
use gpumake_toolchain::embed::{Format, inline_includes};

use crate::cargo::{self, Cargo};
use crate::error::Failure;
use crate::generate::{self, Module};
use crate::session::{Compile, Session};
use crate::sources::{self, Source};
use crate::{Build, Error, Result, names, signatures};

/// A source, and the module that it becomes.
struct Planned<'a> {
    source: &'a Source,
    name: String,
    format: Format,
    output: PathBuf,
}

pub(crate) fn build(build: &Build, name: &str, cargo: &Cargo) -> Result<()> {
    if build.needs_device_link() {
        let hint = "build a `library`, or #include the sources in one file";
        return Err(Error::setting(
            "each module stands alone, so it cannot be relocatable",
            hint,
        ));
    }
    let sources = sources::list(build, &[Language::Cuda, Language::OpenCl], cargo)?;
    let folder = cargo.out.join(name);
    fs_err::create_dir_all(&folder)?;
    let named = sources.iter().zip(names::of_modules(&sources)?);
    let planned = named.map(|(source, name)| Planned::new(source, name, build.format, &folder));
    let (cuda, opencl): (Vec<_>, Vec<_>) =
        planned.partition(|planned| planned.format != Format::Source);

    let mut modules = if cuda.is_empty() || cargo.only_documents() {
        cuda.iter()
            .map(|planned| planned.outline(cargo))
            .collect::<Result<_>>()?
    } else {
        compile(&Session::new(build, cargo)?, &cuda)?
    };
    for planned in &opencl {
        modules.push(planned.inline(build, cargo)?);
    }
    Ok(write_atomically(
        cargo.out.join(format!("{name}.rs")),
        generate::file(&modules, cargo.only_documents()),
    )?)
}

fn compile(session: &Session<'_>, planned: &[Planned<'_>]) -> Result<Vec<Module>> {
    let (mut compiles, mut built) = (Vec::new(), Vec::new());
    for each in planned {
        let (source, output) = (each.source.path.clone(), each.output.clone());
        let Some(archs) = session.archs_of(each.source)? else {
            cargo::warn(format!(
                "{} is left out: it is for none of {}",
                source.display(),
                session.archs
            ));
            continue;
        };
        let command = session
            .nvcc()
            .args(each.format.nvcc_args(&archs).map_err(Failure::into_error)?);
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
        Format::Ptx => session.check_fit(&session.archs.for_ptx().into_iter().collect()),
        _ => session.check_fit(&session.archs),
    }
    (built.into_iter().zip(kernels))
        .map(|(each, kernels)| each.module(kernels, session.cargo))
        .collect()
}

impl<'a> Planned<'a> {
    fn new(source: &'a Source, name: String, format: Format, folder: &Path) -> Self {
        let format = if source.language == Language::OpenCl {
            Format::Source
        } else {
            format
        };
        let output = folder.join(format!(
            "{}.{}",
            name.trim_start_matches("r#"),
            format.extension()
        ));
        Self {
            source,
            name,
            format,
            output,
        }
    }

    /// An OpenCL source, with its includes in place.
    fn inline(&self, build: &Build, cargo: &Cargo) -> Result<Module> {
        let folders: Vec<_> = build
            .includes
            .iter()
            .map(|folder| cargo.root.join(folder))
            .collect();
        let inlined = inline_includes(&self.source.path, &folders).map_err(Failure::into_error)?;
        inlined.read.iter().for_each(|file| cargo.watch(file));
        // Rust's strings are UTF-8, and only a comment is likely to be anything else.
        write_atomically(&self.output, &*String::from_utf8_lossy(&inlined.text))?;
        self.module(Vec::new(), cargo)
    }

    /// An empty module with the names that the source's text shows, for documentation.
    fn outline(&self, cargo: &Cargo) -> Result<Module> {
        write_atomically(&self.output, "")?;
        let text = fs_err::read(&self.source.path)?;
        self.module(signatures::guess(&String::from_utf8_lossy(&text)), cargo)
    }

    fn module(&self, kernels: Vec<signatures::Signature>, cargo: &Cargo) -> Result<Module> {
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
