//! Declares libraries from outside the project: those of `[dependencies]`, and those built in.

use std::collections::HashSet;

use gpumake_toolchain::identifier::is_word;
use gpumake_toolchain::toolkit::Library;

use super::declarations::Declarations;
use super::values::{check_name, defines};
use crate::dependencies::{Found, Search};
use crate::machine::Machine;
use crate::manifest::{CudaRuntime, DependencyTable, Located, Mistake, Text, TextOrList};
use crate::scope::{Names, Scope};
use crate::target::Kind;

/// Names that `uses` knows without a declaration, with their compile and link flags.
const BY_FLAGS: [(&str, &[&str], &[&str]); 4] = [
    ("threads", &["-pthread"], &["-pthread"]),
    ("openmp", &["-fopenmp"], &["-fopenmp"]),
    ("m", &[], &["-lm"]),
    ("dl", &[], &["-ldl"]),
];

const OPENCL: &str = "opencl";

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
    by_flags.chain([OPENCL]).chain(Library::names())
}

impl Declarations<'_> {
    pub(super) fn dependencies(
        &mut self,
        names: &mut Names<'_>,
        machine: &dyn Machine,
    ) -> Result<(), Mistake> {
        for (name, table) in &self.manifest.dependencies {
            check_name(name, "dependency")?;
            let scope = names.scope();
            let search = self.search(name, table, &scope)?;
            let defines = defines(&scope, &table.defines)?;
            let outcome = match &table.condition {
                Some(condition) if !scope.holds(condition)? => Err(format!(
                    "`{name}` is not searched for, as `{condition}` is false"
                )),
                _ => find(name, &search, table.package.as_ref(), machine)?,
            };
            names.set_found(name, outcome.is_ok());
            self.add_dependency(name, outcome, defines);
        }
        Ok(())
    }

    /// Declares each built-in dependency that a target names, unless the manifest has the name.
    pub(super) fn built_in_dependencies(&mut self, machine: &dyn Machine) -> Result<(), Mistake> {
        let declared = self.targets.iter().map(|target| target.name.as_str());
        let left_out = self.left_out.iter().map(|absent| &absent.name);
        let absent = left_out.chain(self.missing.keys());
        let declared: HashSet<&str> = declared.chain(absent.map(String::as_str)).collect();
        let mut wanted = indexmap::IndexMap::<Text, bool>::new();
        for named in self.targets.iter().flat_map(|target| &target.uses) {
            let names = named.names.iter();
            for name in names.filter(|name| !declared.contains(name.as_str())) {
                *wanted.entry(name.clone()).or_default() |= named.needed && named.names.len() == 1;
            }
        }
        for (name, needed) in wanted {
            if let Some((_, compile, link)) = BY_FLAGS.iter().find(|(known, ..)| *known == *name) {
                self.add_dependency(&name, Ok(Found::by_flags(compile, link)), Vec::new());
            } else if let Some(mut search) = self.built_in_search(&name) {
                search.optional = !needed;
                self.add_dependency(&name, find(&name, &search, None, machine)?, Vec::new());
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
        let library = match (name, self.manifest.cuda.runtime) {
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
                .map(|prefix| self.files.root.join(&prefix.value))
                .collect(),
            toolkit: table.toolkit.as_ref().map(library).transpose()?,
            optional: table.optional,
        };
        let is_outside =
            !search.modules.is_empty() || search.header.is_some() || !search.libraries.is_empty();
        match (is_outside, &table.toolkit) {
            (true, Some(toolkit)) => {
                return Err(toolkit.mistake(
                    "a library of the toolkit takes no `pkg-config`, `header` or `library`",
                ));
            }
            (false, None) => {
                let built_in = self.built_in_search(name).ok_or_else(|| {
                    let message = format!("the dependency `{name}` does not say how to find it");
                    name.mistake(message)
                        .hint("give `pkg-config`, or `header` and `library`, or `toolkit`")
                })?;
                search = Search {
                    prefixes: search.prefixes,
                    optional: search.optional,
                    ..built_in
                };
            }
            _ => {}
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
                let target =
                    self.declare(name.clone(), Kind::Dependency(found), Default::default());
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

fn usual_package(search: &Search) -> Option<&'static str> {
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
