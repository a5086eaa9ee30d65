//! Builds a static library, and tells Cargo how to link it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use gpumake_engine::{Command, Digest, Output};
use gpumake_toolchain::Language;
use gpumake_toolchain::toolkit::{Library, LinkKind, LinkRequest};
use gpumake_toolchain::{embed, text};

use crate::cargo::{self, Cargo, instruct};
use crate::error::Failure;
use crate::session::{Compile, Session, checked};
use crate::sources::{self, Source};
use crate::{Build, Error, ErrorKind, Result};

const RELOCATABLE_OPTIONS: [&str; 2] = ["-rdc", "--relocatable-device-code"];
const LTO_FLAGS: [&str; 2] = ["-dlto", "--dlink-time-opt"];

pub(crate) fn build(build: &Build, name: &str, cargo: &Cargo) -> Result<()> {
    let sources = sources::list(build, &[Language::Cuda, Language::C, Language::Cxx], cargo)?;
    if cargo.only_documents() {
        return Ok(());
    }
    let session = Session::new(build, cargo)?;
    let folder = cargo.out.join(format!("{name}.objects"));
    fs_err::create_dir_all(&folder)?;
    let compiles = sources
        .iter()
        .filter_map(|source| session.object(source, &folder).transpose());
    let compiles = compiles.collect::<Result<Vec<_>>>()?;
    session.compile_all(&compiles, |_| Ok(()))?;

    let mut objects: Vec<_> = compiles.into_iter().map(|compile| compile.output).collect();
    if build.needs_device_link() && !objects.is_empty() {
        objects.push(session.device_link(&sources, &objects, &folder)?);
    }
    session.archive(&objects, &cargo.out.join(format!("lib{name}.a")))?;
    session.check_fit(&session.archs);
    instruct(
        "rustc-link-search",
        format!("native={}", for_cargo(&cargo.out)?),
    );
    instruct("rustc-link-lib", format!("static={name}"));
    session.link_toolkit()
}

impl Build {
    pub(crate) fn needs_device_link(&self) -> bool {
        self.relocatable || self.flags_ask_for_relocation() || self.has_flag(&LTO_FLAGS)
    }

    /// The option's value follows a `=` or is the next flag, and the last one counts.
    fn flags_ask_for_relocation(&self) -> bool {
        let words = Vec::from_iter(self.flags.iter().flat_map(|flag| flag.splitn(2, '=')));
        let last = (words.windows(2)).rfind(|pair| RELOCATABLE_OPTIONS.contains(&pair[0]));
        last.is_some_and(|pair| pair[1] == "true")
    }

    fn has_flag(&self, spellings: &[&str]) -> bool {
        self.flags
            .iter()
            .any(|flag| spellings.contains(&flag.as_str()))
    }
}

impl Session<'_> {
    /// The compile of a source, unless its own architectures leave it out.
    fn object(&self, source: &Source, folder: &Path) -> Result<Option<Compile>> {
        // Rust links position-independent programs, and may link a shared library.
        let optimisation = if self.build.switches.device_debug {
            "-g"
        } else {
            "-O3"
        };
        let command = if source.language == Language::Cuda {
            let Some(archs) = self.archs_of(source)? else {
                return Ok(None);
            };
            let mut nvcc = self.nvcc();
            // A level that the build gives the host compiler comes later, and so wins.
            nvcc.args
                .insert(0, format!("-Xcompiler=-fPIC,{optimisation}").into());
            if self.build.has_flag(&LTO_FLAGS) {
                // nvcc takes either the flag or the architectures' LTO forms, not both.
                nvcc.args
                    .retain(|arg| !LTO_FLAGS.iter().any(|flag| arg == flag));
                nvcc.args(archs.lto_args()).arg("-dc")
            } else {
                nvcc.args(archs.args())
                    .arg(if self.build.needs_device_link() {
                        "-dc"
                    } else {
                        "-c"
                    })
            }
        } else {
            let (compiler, own_args) = match source.language {
                Language::C => (self.host.cc(), self.host.cc_args()),
                _ => (self.host.cxx(), self.host.args()),
            };
            let includes = self
                .toolkit
                .includes()
                .into_iter()
                .flat_map(|folder| ["-isystem".into(), folder]);
            (self
                .cargo
                .command(compiler)
                .args(own_args)
                .args(["-c", "-fPIC", optimisation]))
            .args(self.host_flags(source.language)?)
            .args(includes)
        };
        Ok(Some(Compile {
            command,
            source: source.path.clone(),
            output: folder.join(self.object_name(source)),
        }))
    }

    /// Sources in two folders, or in two languages, may have one stem.
    fn object_name(&self, source: &Source) -> String {
        let place = source
            .path
            .strip_prefix(&self.cargo.root)
            .unwrap_or(&source.path);
        let digest = Digest::of(place.as_os_str().as_encoded_bytes()).to_string();
        format!("{}-{digest:.8}.o", embed::identifier(place))
    }

    fn device_link(
        &self,
        sources: &[Source],
        objects: &[PathBuf],
        folder: &Path,
    ) -> Result<PathBuf> {
        let mut compiled = Vec::new();
        for source in sources
            .iter()
            .filter(|source| source.language == Language::Cuda)
        {
            compiled.extend(self.archs_of(source)?.unwrap_or_default().targets());
        }
        let archs = self.archs.for_device_link(compiled);
        let output = folder.join("device-link.o");
        let mut nvcc = self.nvcc();
        if self.build.has_flag(&LTO_FLAGS) {
            nvcc.program = self.toolkit.nvcc_for_lto(folder)?;
        }
        let command = (nvcc
            .args(archs.args())
            .args(self.toolkit.device_link_args(&self.host)))
        .args(["-dlink", "-Xcompiler=-fPIC"])
        .args(objects)
        .arg("-o")
        .arg(&output);
        cargo::warn(self.run(&command, &output)?);
        Ok(output)
    }

    fn archive(&self, objects: &[PathBuf], archive: &Path) -> Result<()> {
        // `ar` would keep the members of sources that have been removed.
        if archive.exists() {
            fs_err::remove_file(archive)?;
        }
        let program = self.host.tool("ar", &self.cargo.environment);
        let ar = Command::new(&program, &self.cargo.out).arg("qcsD");
        let ran = ar.arg(archive).args(objects).to_process().output();
        let ran = ran.map_err(|error| {
            let message = format!("cannot run `{}`: {error}", program.display());
            Error::new(ErrorKind::Io, message)
        })?;
        let output = Output {
            status: ran.status,
            stdout: ran.stdout,
            stderr: ran.stderr,
            ..Output::default()
        };
        checked(&output, archive).map(cargo::warn)
    }

    fn libraries(&self) -> Result<Vec<Library>> {
        let named = self
            .build
            .libraries
            .iter()
            .map(|name| name.parse::<Library>());
        let mut libraries = named
            .collect::<std::result::Result<Vec<_>, _>>()
            .map_err(Failure::into_error)?;
        libraries.extend(
            self.build
                .needs_device_link()
                .then_some(Library::DEVICE_RUNTIME),
        );
        if !libraries.contains(&Library::CUDART_SHARED) {
            libraries.push(Library::CUDART);
        }
        Ok(libraries)
    }

    fn link_toolkit(&self) -> Result<()> {
        let request = LinkRequest {
            libraries: &self.libraries()?,
            host: &self.host,
            // Not in OUT_DIR: `cargo run` lets programs load from any folder there that is searched.
            scratch: &self.engine.cache_folder().personal("stubs"),
            may_download: self.build.may_download && !self.cargo.is_offline(),
        };
        let linkage = self
            .toolkit
            .link(request, &self.cargo.environment, &cargo::show)
            .map_err(Failure::into_error)?;
        for file in &linkage.files {
            let (folder, name) = (
                file.path.parent().unwrap_or(&file.path),
                file.path.file_name().unwrap_or_default(),
            );
            // Unbundled, so that two crates share one runtime. Verbatim, for wheels' versioned names.
            let kind = if file.kind == LinkKind::Static {
                "static:-bundle,+verbatim"
            } else {
                "dylib:+verbatim"
            };
            instruct(
                "rustc-link-search",
                format!("native={}", for_cargo(folder)?),
            );
            instruct("rustc-link-lib", format!("{kind}={}", new_spelling(name)));
            self.cargo.watch(&file.path);
        }
        for folder in linkage.run_paths() {
            instruct(
                "rustc-link-arg",
                format!("-Wl,-rpath,{}", for_cargo(folder)?),
            );
        }
        for name in ["stdc++"].iter().chain(linkage.system_libraries()) {
            instruct("rustc-link-lib", format!("dylib={name}"));
        }
        Ok(())
    }
}

/// Cargo ignores an instruction that is not UTF-8.
fn for_cargo(folder: &Path) -> Result<String> {
    text::require("a folder of libraries", folder).map_err(Failure::into_error)
}

/// A library's file name as this script has not spelled it yet. Each archive needs the toolkit's
/// libraries after it, but rustc refuses a name that comes twice with modifiers.
fn new_spelling(name: &OsStr) -> String {
    static NAMED: Mutex<Vec<OsString>> = Mutex::new(Vec::new());
    let mut named = NAMED.lock().unwrap_or_else(PoisonError::into_inner);
    let times = named.iter().filter(|earlier| *earlier == name).count();
    named.push(name.to_owned());
    format!("{}{}", "./".repeat(times), name.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_ask_for_a_device_link_by_their_last_value() {
        for (flags, expected) in [
            ("-rdc=true", true),
            ("--relocatable-device-code true", true),
            ("-rdc false", false),
            ("-rdc=true -rdc=false", false),
        ] {
            let build = Build {
                flags: flags.split(' ').map(String::from).collect(),
                ..Build::new()
            };
            assert_eq!(build.needs_device_link(), expected, "{flags}");
        }
    }
}
