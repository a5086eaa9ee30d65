//! Reads what CMake found, through its file API.

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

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
    Flags(Flags),
}

pub(super) struct Flags {
    pub(super) c: Vec<String>,
    pub(super) cxx: Vec<String>,
    pub(super) link: Vec<String>,
    /// The last two digits of the C++ standard's year.
    pub(super) standard: Option<u32>,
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
        let answer = match (object(build, "target-probe-")?, imported) {
            (Some(program), _) => Answer::Flags(Flags::of(program)),
            (None, Ok(names)) => Answer::NoTarget(names.lines().map(str::to_owned).collect()),
            (None, Err(_)) => Answer::NoPackage,
        };
        Ok(Self { answer, inputs })
    }
}

impl Answer {
    /// The first flag that has `part` in it.
    pub(super) fn flag_with(&self, part: &str) -> Option<&String> {
        let Self::Flags(flags) = self else {
            return None;
        };
        let mut all = flags.c.iter().chain(&flags.cxx).chain(&flags.link);
        all.find(|flag| flag.contains(part))
    }
}

impl Flags {
    fn of(program: Program) -> Self {
        let group = |language| (program.compile_groups.iter()).find(|it| it.language == language);
        let standard = group("CXX").and_then(|group| group.language_standard.as_ref());
        Self {
            c: group("C").map(CompileGroup::flags).unwrap_or_default(),
            cxx: group("CXX").map(CompileGroup::flags).unwrap_or_default(),
            link: words(&program.link.command_fragments).collect(),
            standard: standard.and_then(|it| it.standard.parse().ok()),
        }
    }
}

impl CompileGroup {
    fn flags(&self) -> Vec<String> {
        let includes = (self.includes.iter()).map(|it| format!("-isystem{}", it.path));
        let defines = self.defines.iter().map(|it| format!("-D{}", it.define));
        let others = words(&self.compile_command_fragments);
        let others = others.filter(|flag| !flag.starts_with("-std="));
        includes.chain(defines).chain(others).collect()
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
