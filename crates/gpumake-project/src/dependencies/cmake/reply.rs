//! Reads what CMake found, through its file API.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_toolchain::Language;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::dependencies::{Found, LanguageFlags, TargetType};
use crate::standard::Standard;

const API: &str = ".cmake/api/v1";

/// The first stands for all that are like it.
const TYPES: [TargetType; 5] = [
    TargetType::Program,
    TargetType::Static,
    TargetType::Shared,
    TargetType::Module,
    TargetType::Object,
];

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
    Flags(Box<Found>),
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
struct Probe {
    compile_groups: Vec<CompileGroup>,
    /// Static and object libraries have none.
    link: Option<Link>,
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
        let mut probes = Vec::new();
        for kind in TYPES {
            let name = kind.cmake_name().trim_end_matches("_LIBRARY");
            let probe = |prefix| object::<Probe>(build, &format!("target-{prefix}_{name}-"));
            if let (Some(host), Some(cuda), Some(hip)) =
                (probe("CXX")?, probe("CUDA")?, probe("HIP")?)
            {
                probes.push(Probes {
                    kind,
                    host,
                    cuda,
                    hip,
                });
            }
        }
        let mut sources = probes.iter().flat_map(|it| it.host.foreign_files());
        let source = sources.find(|it| Language::of_object_source(it).is_some());
        let answer = match (source, probes.split_first()) {
            (Some(source), _) => Answer::Source(source.clone()),
            (None, Some((program, others))) => {
                let mut found = program.found(program);
                let others = others.iter().map(|it| (it.kind, it.found(program)));
                found.other_types = others.filter(|(_, other)| *other != found).collect();
                Answer::Flags(found.into())
            }
            (None, None) => match fs_err::read_to_string(build.join("imported.txt")) {
                Ok(names) => Answer::NoTarget(names.lines().map(str::to_owned).collect()),
                Err(_) => Answer::NoPackage,
            },
        };
        Ok(Self { answer, inputs })
    }
}

impl Answer {
    /// The first flag that has `part` in it.
    pub(super) fn flag_with(&self, part: &str) -> Option<&String> {
        let Self::Flags(found) = self else {
            return None;
        };
        let types = std::iter::once(&**found).chain(found.other_types.iter().map(|(_, it)| it));
        let mut flags = types.flat_map(|found| {
            let others = found
                .other_languages
                .iter()
                .flat_map(|(_, it)| [&it.flags, &it.gpu_options]);
            let own = [
                &found.compile_flags,
                &found.link_flags,
                &found.device_link_flags,
            ];
            others.chain(own).flatten()
        });
        flags.find(|flag| flag.contains(part))
    }
}

/// The probes of one type of target.
struct Probes {
    kind: TargetType,
    host: Probe,
    cuda: Probe,
    hip: Probe,
}

impl Probes {
    /// A type that is not linked takes the link of `program`.
    fn found(&self, program: &Self) -> Found {
        let is_object =
            |file: &&PathBuf| file.extension().is_some_and(|it| it == "o" || it == "obj");
        let objects =
            (self.host.foreign_files().filter(is_object)).map(|it| it.display().to_string());
        let linked = if self.host.link.is_some() {
            self
        } else {
            program
        };
        let (link, mut device_link_flags) = (linked.host.link_flags(), linked.cuda.link_flags());
        device_link_flags.retain(|flag| !link.contains(flag));
        let cxx = self.host.flags(Language::Cxx);
        Found {
            minimum_standard: cxx.minimum_standard,
            other_languages: vec![
                (Language::C, self.host.flags(Language::C)),
                (Language::Cuda, self.cuda.flags(Language::Cuda)),
                (Language::Hip, self.hip.flags(Language::Hip)),
            ],
            device_link_flags,
            ..Found::told(cxx.flags, objects.chain(link).collect())
        }
    }
}

impl Probe {
    /// The sources and objects that the package has added to it.
    fn foreign_files(&self) -> impl Iterator<Item = &PathBuf> {
        let files = self.sources.iter().map(|it| &it.path);
        files.filter(|file| file.with_extension("") != Path::new("probe"))
    }

    fn link_flags(&self) -> Vec<String> {
        let fragments = self.link.iter().flat_map(|it| &it.command_fragments);
        fragments.flat_map(|it| words(&it.fragment)).collect()
    }

    /// For CUDA and HIP, this must be the probe whose C++ source stands for that language.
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
        // A compile's command is also quoted for make.
        let fragments = self.compile_command_fragments.iter();
        let options =
            Vec::from_iter(fragments.flat_map(|it| words(&it.fragment.replace("$$", "$"))));
        let of_features = self
            .language_standard
            .as_ref()
            .and_then(|it| it.standard.parse().ok());
        let in_options = options.iter().rev().find_map(|it| Standard::in_flag(it));
        let (gpu_options, options): (_, Vec<_>) =
            options.into_iter().partition(|_| !language.is_host());
        LanguageFlags {
            flags: includes.chain(defines).chain(options).collect(),
            gpu_options,
            minimum_standard: of_features.map(Standard::of).max(in_options),
        }
    }
}

fn words(fragment: &str) -> Vec<String> {
    shlex::split(fragment).unwrap_or_default()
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
