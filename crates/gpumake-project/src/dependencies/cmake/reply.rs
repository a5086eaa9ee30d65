//! Reads what CMake found, through its file API.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_toolchain::Language;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::dependencies::found::LanguageFlags;
use crate::standard::Standard;

const API: &str = ".cmake/api/v1";

/// The result of one search.
pub(super) struct Reply {
    pub(super) answer: Answer,
    /// The packages' files that CMake read.
    pub(super) inputs: Vec<PathBuf>,
}

pub(super) enum Answer {
    NoPackage,
    /// The package lacks a target that was asked for, and has these.
    NoTarget(Vec<String>),
    /// The package has its users compile this file.
    Source(PathBuf),
    Flags(Flags),
}

pub(super) struct Flags {
    pub(super) c: LanguageFlags,
    pub(super) cxx: LanguageFlags,
    pub(super) cuda: LanguageFlags,
    pub(super) link: Vec<String>,
}

#[derive(Deserialize)]
struct CmakeFiles {
    inputs: Vec<Input>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Input {
    path: PathBuf,
    #[serde(default)]
    is_external: bool,
    #[serde(default, rename = "isCMake")]
    is_cmakes_own: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Program {
    compile_groups: Vec<CompileGroup>,
    link: Link,
    sources: Vec<SourceFile>,
}

/// Its path is absolute unless it is the probe's own.
#[derive(Deserialize)]
struct SourceFile {
    path: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CompileGroup {
    language: String,
    includes: Vec<Include>,
    defines: Vec<Define>,
    compile_command_fragments: Vec<Fragment>,
    language_standard: Option<LanguageStandard>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Link {
    command_fragments: Vec<Fragment>,
}

#[derive(Deserialize)]
struct Include {
    path: String,
}

#[derive(Deserialize)]
struct Define {
    define: String,
}

#[derive(Deserialize)]
struct LanguageStandard {
    standard: String,
}

/// A part of a command, quoted for a shell.
#[derive(Deserialize)]
struct Fragment {
    fragment: String,
}

impl Reply {
    /// Asks for a reply from the next run of CMake in this build folder.
    pub(super) fn request(build: &Path) -> io::Result<()> {
        let queries = build.join(API).join("query");
        fs_err::create_dir_all(&queries)?;
        (["codemodel-v2", "cmakeFiles-v1"].iter())
            .try_for_each(|query| fs_err::write(queries.join(query), ""))
    }

    pub(super) fn read(build: &Path) -> io::Result<Self> {
        let files: Option<CmakeFiles> = object(build, "cmakeFiles-v1-")?;
        let files = files.into_iter().flat_map(|files| files.inputs);
        let files = files.filter(|it| it.is_external && !it.is_cmakes_own);
        let inputs = files.map(|it| it.path).collect();
        let imported = fs_err::read_to_string(build.join("imported.txt"));
        let programs = object(build, "target-probe-")?.zip(object(build, "target-cuda_probe-")?);
        let answer = match (programs, imported) {
            (Some((program, cuda)), _) => Answer::of(&program, &cuda),
            (None, Ok(names)) => Answer::NoTarget(names.lines().map(str::to_owned).collect()),
            (None, Err(_)) => Answer::NoPackage,
        };
        Ok(Self { answer, inputs })
    }
}

impl Answer {
    fn of(program: &Program, cuda: &Program) -> Self {
        let is_own = |file: &&PathBuf| file.with_extension("") == Path::new("probe");
        let files = (program.sources.iter().map(|it| &it.path)).filter(|it| !is_own(it));
        if let Some(source) = files
            .clone()
            .find(|it| Language::of_object_source(it).is_some())
        {
            return Self::Source(source.clone());
        }
        let is_object =
            |file: &&PathBuf| file.extension().is_some_and(|it| it == "o" || it == "obj");
        let objects = files.filter(is_object).map(|it| it.display().to_string());
        Self::Flags(Flags {
            c: program.flags(Language::C),
            cxx: program.flags(Language::Cxx),
            cuda: cuda.flags(Language::Cuda),
            link: objects
                .chain(words(&program.link.command_fragments))
                .collect(),
        })
    }

    /// The first flag that has `part` in it.
    pub(super) fn flag_with(&self, part: &str) -> Option<&String> {
        let Self::Flags(Flags { c, cxx, cuda, link }) = self else {
            return None;
        };
        let all = [&c.flags, &cxx.flags, &cuda.flags, &cuda.cuda_options, link];
        all.into_iter().flatten().find(|flag| flag.contains(part))
    }
}

impl Program {
    /// For CUDA, this must be the program whose C++ source stands for that language.
    fn flags(&self, language: Language) -> LanguageFlags {
        let name = if language == Language::C { "C" } else { "CXX" };
        let group = (self.compile_groups.iter()).find(|it| it.language == name);
        group.map(|it| it.flags(language)).unwrap_or_default()
    }
}

impl CompileGroup {
    fn flags(&self, language: Language) -> LanguageFlags {
        let includes = (self.includes.iter()).map(|it| format!("-isystem{}", it.path));
        let defines = self.defines.iter().map(|it| format!("-D{}", it.define));
        let options = words(&self.compile_command_fragments);
        let options =
            options.filter(|flag| !flag.starts_with("-std=") && !flag.starts_with("-std:"));
        let (cuda_options, options): (_, Vec<_>) =
            options.partition(|_| language == Language::Cuda);
        let standard = self.language_standard.as_ref();
        LanguageFlags {
            flags: includes.chain(defines).chain(options).collect(),
            cuda_options,
            minimum_standard: standard.and_then(|it| it.standard.parse().ok().map(Standard::of)),
        }
    }
}

fn words(fragments: &[Fragment]) -> impl Iterator<Item = String> {
    (fragments.iter()).flat_map(|it| shlex::split(&it.fragment).unwrap_or_default())
}

/// The object of the reply whose file's name starts with `prefix`.
fn object<T: DeserializeOwned>(build: &Path, prefix: &str) -> io::Result<Option<T>> {
    for entry in fs_err::read_dir(build.join(API).join("reply"))? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(prefix) {
            return Ok(Some(serde_json::from_slice(&fs_err::read(entry.path())?)?));
        }
    }
    Ok(None)
}
