//! Declares the libraries that are installed on this machine: those that `[dependencies]` searches
//! for, and those built in.

use std::collections::HashSet;

use gpumake_toolchain::Platform;
use gpumake_toolchain::clang::Rocm;
use gpumake_toolchain::identifier::is_word;
use gpumake_toolchain::toolkit::Library;

use super::binding_libraries;
use super::declarations::Declarations;
use super::values::defines;
use crate::dependencies::{CmakePackage, Found, Informant, Search};
use crate::machine::Machine;
use crate::manifest::{CudaRuntime, DependencyTable, Located, Mistake, Text, TextOrList, strings};
use crate::scope::Scope;
use crate::target::Kind;

/// Flags for compiles, and flags for links.
type BothFlags = (&'static [&'static str], &'static [&'static str]);

const NO_FLAGS: BothFlags = (&[], &[]);
const PTHREAD: BothFlags = (&["-pthread"], &["-pthread"]);
const OPENMP: BothFlags = (&["-fopenmp"], &["-fopenmp"]);

/// Names that `uses` knows without a declaration, with their flags on Linux, MinGW and MSVC.
const BY_FLAGS: [(&str, [BothFlags; 3]); 4] = [
    ("threads", [PTHREAD, PTHREAD, NO_FLAGS]),
    ("openmp", [OPENMP, OPENMP, (&["-openmp"], &[])]),
    ("m", [(&[], &["-lm"]), (&[], &["-lm"]), NO_FLAGS]),
    ("dl", [(&[], &["-ldl"]), NO_FLAGS, NO_FLAGS]),
];

const OPENCL: &str = "opencl";
const MPI: &str = "mpi";

/// ROCm's libraries: each one's name in `uses`, and for `-l`.
const IN_ROCM: [(&str, &str); 15] = [
    ("hip", Rocm::RUNTIME),
    ("hipblas", "hipblas"),
    ("hipblaslt", "hipblaslt"),
    ("hipfft", "hipfft"),
    ("hiprand", "hiprand"),
    ("hiprtc", "hiprtc"),
    ("hipsolver", "hipsolver"),
    ("hipsparse", "hipsparse"),
    ("miopen", "MIOpen"),
    ("rccl", "rccl"),
    ("rocblas", "rocblas"),
    ("rocfft", "rocfft"),
    ("rocrand", "rocrand"),
    ("rocsolver", "rocsolver"),
    ("rocsparse", "rocsparse"),
];

/// Debian's packages for pkg-config modules and libraries that GPU projects often need.
const PACKAGES: [(&str, &str); 8] = [
    ("opencl", "ocl-icd-opencl-dev"),
    ("openblas", "libopenblas-dev"),
    ("cblas", "libopenblas-dev"),
    ("blas", "libblas-dev"),
    ("lapack", "liblapack-dev"),
    ("zlib", "zlib1g-dev"),
    ("fftw3", "libfftw3-dev"),
    ("eigen3", "libeigen3-dev"),
];

/// Every name that `uses` knows without a declaration.
pub(super) fn built_in_names() -> impl Iterator<Item = &'static str> {
    let by_flags = BY_FLAGS.iter().map(|(name, ..)| *name);
    let others = [OPENCL, MPI].into_iter().chain(binding_libraries::NAMES);
    let in_rocm = IN_ROCM.iter().map(|(name, _)| *name);
    (by_flags.chain(others).chain(Library::names())).chain(in_rocm)
}

impl Declarations<'_, '_, '_> {
    pub(super) fn installed_dependency(
        &mut self,
        name: &Text,
        table: &DependencyTable,
        scope: &Scope<'_>,
    ) -> Result<(), Mistake> {
        let defines = defines(scope, &table.defines)?;
        if table.particular_keys().next().is_none() && binding_libraries::has(name) {
            return self.binding_library(name, table.optional, defines);
        }
        let search = self.search(name, table, scope)?;
        let outcome = find(
            name,
            &search,
            table.package.as_ref(),
            &*self.workspace.machine,
        )?;
        self.add_dependency(name, outcome, defines);
        Ok(())
    }

    /// Declares each built-in dependency that a target names, unless the manifest has the name.
    pub(super) fn built_in_dependencies(&mut self) -> Result<(), Mistake> {
        let declared = self.targets.iter().map(|target| target.name.as_str());
        let left_out = self.left_out.iter().map(|absent| &absent.name);
        let others = left_out
            .chain(self.missing.keys())
            .chain(self.shared.keys());
        let declared: HashSet<&str> = declared.chain(others.map(String::as_str)).collect();
        let mut wanted = indexmap::IndexMap::<Text, bool>::new();
        for named in self.all_uses() {
            let names = named.names.iter();
            for name in names.filter(|name| !declared.contains(name.as_str())) {
                *wanted.entry(name.clone()).or_default() |= named.needed && named.names.len() == 1;
            }
        }
        for (name, needed) in wanted {
            if let Some((_, [linux, mingw, msvc])) =
                BY_FLAGS.iter().find(|(known, _)| *known == *name)
            {
                let (compile, link) = match self.workspace.machine.platform() {
                    Platform::Linux => linux,
                    Platform::MinGw => mingw,
                    Platform::Msvc => msvc,
                };
                self.add_dependency(&name, Ok(Found::by_flags(compile, link)), Vec::new());
            } else if binding_libraries::has(&name) {
                self.binding_library(&name, !needed, Vec::new())?;
            } else if let Some(mut search) = self.built_in_search(&name) {
                search.optional = !needed;
                let outcome = find(&name, &search, None, &*self.workspace.machine)?;
                self.add_dependency(&name, outcome, Vec::new());
            }
        }
        Ok(())
    }

    fn built_in_search(&self, name: &str) -> Option<Search> {
        if name == OPENCL {
            return Some(Search {
                modules: vec!["OpenCL".to_owned()],
                header: Some("CL/cl.h".to_owned()),
                libraries: vec!["OpenCL".to_owned()],
                ..Search::default()
            });
        }
        if name == MPI {
            return Some(Search {
                informant: Some(Informant::Mpi),
                ..Search::default()
            });
        }
        if let Some((_, library)) = IN_ROCM.iter().find(|(known, _)| *known == name) {
            return Some(Search {
                rocm: Some(library),
                ..Search::default()
            });
        }
        let library = match (name, self.workspace.top.cuda.runtime) {
            ("cudart", Some(CudaRuntime::Shared)) => Library::CUDART_SHARED,
            _ => name.parse().ok()?,
        };
        Some(Search {
            toolkit: Some(library),
            ..Search::default()
        })
    }

    fn search(
        &self,
        name: &Text,
        table: &DependencyTable,
        scope: &Scope<'_>,
    ) -> Result<Search, Mistake> {
        let library = |written: &Text| {
            let library = scope.one(written)?;
            library
                .parse::<Library>()
                .map_err(|error| library.mistake(error.to_string()))
        };
        let prefixes = scope.all(&table.prefixes)?;
        let prefixes = prefixes.iter().filter(|prefix| !prefix.is_empty());
        let mut search = Search {
            modules: alternatives(scope, table.pkg_config.as_ref(), "-+. <>=!")?,
            header: scope.optional(&table.header)?.map(|header| header.value),
            libraries: alternatives(scope, table.library.as_ref(), "-+.")?,
            prefixes: prefixes
                .map(|prefix| self.files.folder.join(&prefix.value))
                .collect(),
            toolkit: table.toolkit.as_ref().map(library).transpose()?,
            rocm: None,
            informant: cmake_package(table, scope)?.map(Informant::Cmake),
            optional: table.optional,
        };
        if table.particular_keys().all(|(key, _)| key == "prefixes") {
            let built_in = self.built_in_search(name).ok_or_else(|| {
                let message = format!("the dependency `{name}` does not say how to find it");
                name.mistake(message).hint(
                    "give `git`, `url`, `path`, `cmake`, `pkg-config`, `toolkit`, or `header` and `library`",
                )
            })?;
            search = Search {
                prefixes: search.prefixes,
                optional: search.optional,
                ..built_in
            };
        }
        Ok(search)
    }

    fn add_dependency(
        &mut self,
        name: &Text,
        outcome: Result<Found, String>,
        public_defines: Vec<Text>,
    ) {
        match outcome {
            Ok(found) => {
                let standard = found.minimum_standard;
                let target =
                    self.declare(name.clone(), Kind::Dependency(found), Default::default());
                target.settings.minimum_standard = standard;
                target.settings.public_defines = public_defines;
            }
            Err(reason) => {
                self.missing.insert(name.value.clone(), reason);
            }
        }
    }
}

/// Looks for a dependency. The inner error says why an optional one is not there.
fn find(
    name: &Text,
    search: &Search,
    package: Option<&Text>,
    machine: &dyn Machine,
) -> Result<Result<Found, String>, Mistake> {
    let found = machine.find(search);
    if let Some(found) = found.map_err(|mistake| mistake.or_at(name.offset))? {
        return Ok(Ok(found));
    }
    let package = (package.map(|package| package.as_str())).or_else(|| usual_package(search));
    if search.optional {
        let advice = package.map_or_else(String::new, |package| format!(" (install {package})"));
        return Ok(Err(format!("`{name}` was not found{advice}")));
    }
    let sought = search.describe();
    let message = format!("the dependency `{name}` was not found; gpumake looked for {sought}");
    let package = match package {
        Some(package) => format!("the package {package}"),
        None => format!(
            "its development package, usually lib{}-dev",
            name.trim_start_matches("lib").to_lowercase()
        ),
    };
    let hint =
        format!("install {package}, or add its place to PKG_CONFIG_PATH or CMAKE_PREFIX_PATH");
    Err(Mistake::of_machine(message).at(name.offset).hint(hint))
}

fn cmake_package(
    table: &DependencyTable,
    scope: &Scope<'_>,
) -> Result<Option<CmakePackage>, Mistake> {
    let Some(name) = scope.optional(&table.cmake)? else {
        return Ok(None);
    };
    let version = scope.optional(&table.version)?;
    let (components, targets) = (scope.all(&table.components)?, scope.all(&table.targets)?);
    // CMake would read anything else as a list, a flag or a generator expression.
    let is_name = |text: &&Text| {
        text.starts_with(is_word) && text.chars().all(|c| is_word(c) || "-+.:<".contains(c))
    };
    let all = [&name].into_iter().chain(&version).chain(&components);
    if let Some(text) = all.chain(&targets).find(|text| !is_name(text)) {
        return Err(text.mistake(format!("`{text}` is not a name or a version in CMake")));
    }
    Ok(Some(CmakePackage {
        targets: match targets.is_empty() {
            true => vec![format!("{name}::{name}")],
            false => strings(&targets).collect(),
        },
        name: name.value,
        version: version.map(|version| version.value),
        components: strings(&components).collect(),
    }))
}

fn usual_package(search: &Search) -> Option<&'static str> {
    if let Some(Informant::Mpi) = search.informant {
        return Some("libopenmpi-dev");
    }
    let mut names = search.modules.iter().chain(&search.libraries);
    names.find_map(|wanted| {
        let name = wanted.split(' ').next()?.to_ascii_lowercase();
        Some(PACKAGES.iter().find(|(known, _)| *known == name)?.1)
    })
}

/// Names of modules or libraries, which may hold letters, digits, `_` and `others`.
fn alternatives(
    scope: &Scope<'_>,
    written: Option<&Located<TextOrList<String>>>,
    others: &str,
) -> Result<Vec<String>, Mistake> {
    let Some(written) = written else {
        return Ok(Vec::new());
    };
    let check = |name: Text| {
        if name.starts_with(is_word) && name.chars().all(|c| is_word(c) || others.contains(c)) {
            return Ok(name.value);
        }
        Err(name
            .mistake(format!("`{name}` is not the name of a module or a library"))
            .hint("write a plain name, such as \"openblas\"; folders go in `prefixes`"))
    };
    let names = scope.all(&written.members())?;
    names.into_iter().map(check).collect()
}
