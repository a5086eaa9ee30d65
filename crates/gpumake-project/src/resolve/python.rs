//! Declares Python's extension modules, and finds the packages that they belong to.

use std::path::{Path, PathBuf};

use gpumake_toolchain::Version;
use gpumake_toolchain::identifier::is_identifier;
use indexmap::IndexSet;

use super::declarations::{Declarations, common_keys};
use super::settings::{check_names, refuse_library_keys, refuse_run_keys};
use super::workspace::NamedUse;
use crate::manifest::{Located, Manifest, Mistake, Text};
use crate::scope::Scope;
use crate::target::{Kind, PythonProject};

/// The name in `uses` of Python's own headers.
pub(super) const PYTHON: &str = "python";

/// Where projects keep their packages.
const PACKAGE_FOLDERS: [&str; 3] = ["src", "python", ""];

const FIRST_STABLE_ABI: Version = Version::new(3, 2);

impl Declarations<'_, '_, '_> {
    pub(super) fn python_modules(
        &mut self,
        outer: &Scope<'_>,
    ) -> Result<Option<PythonProject>, Mistake> {
        let (machine, asked) = (self.workspace.machine.clone(), stable_abi(self.manifest)?);
        let Some(first) = self.manifest.python_module.first() else {
            return Ok(None);
        };
        let python = machine.python().map_err(|it| it.or_at(first.name.offset))?;
        let stable_abi = python.and_then(|python| python.stable_abi(asked.as_deref()));
        let mut top_names = IndexSet::from([self.manifest.project.name.replace(['-', '.'], "_")]);
        for table in &self.manifest.python_module {
            table.when.iter().try_for_each(refuse_run_keys)?;
            table.when.iter().try_for_each(refuse_library_keys)?;
            let check = |scope: &Scope<'_>| check_names(scope, table.settings());
            for (name, scope) in self.instances(outer, &common_keys!(table, None), check)? {
                check_module_name(&name)?;
                top_names.extend(name.split_once('.').map(|(top, _)| top.to_owned()));
                let mut builder = self.with_defaults(&scope, &name)?;
                builder.add_with(table.settings(), &table.when)?;
                // Without an interpreter, this use leaves the module out.
                (builder.uses).push(NamedUse::needed(name.with(PYTHON.to_owned())));
                let file = python.map(|python| python.module_file(&name, stable_abi));
                self.declare(
                    name,
                    Kind::PythonModule(file.unwrap_or_default()),
                    builder.finish()?,
                );
            }
        }
        let packages = match &self.manifest.python.packages {
            Some(listed) => outer
                .all(listed)?
                .iter()
                .map(|it| self.package(it))
                .collect(),
            None => Ok(Vec::from_iter(
                top_names.iter().filter_map(|it| self.usual_package(it)),
            )),
        }?;
        Ok(python.map(|python| PythonProject {
            interpreter: python.executable.clone(),
            stable_abi,
            packages,
        }))
    }

    fn package(&self, written: &Text) -> Result<PathBuf, Mistake> {
        let path = match written.ends_with(".py") {
            true => self.files.file(written)?,
            false => self.files.folder(written)?,
        };
        match path.file_stem().and_then(|name| name.to_str()) {
            Some(name) if is_identifier(name) => Ok(path),
            _ => Err(written
                .mistake(format!("Python cannot import `{written}` by its name"))
                .hint("name the package's own folder, such as \"src/ops\"")),
        }
    }

    fn usual_package(&self, name: &str) -> Option<PathBuf> {
        let is_file = |path: &Path| self.files.folder.join(path).is_file();
        PACKAGE_FOLDERS.iter().find_map(|parent| {
            let folder = Path::new(parent).join(name);
            let single = Some(folder.with_extension("py")).filter(|file| is_file(file));
            is_file(&folder.join("__init__.py"))
                .then_some(folder)
                .or(single)
        })
    }
}

/// The stable ABI that a manifest asks for.
pub(super) fn stable_abi(manifest: &Manifest) -> Result<Option<Located<Version>>, Mistake> {
    let read = |text: &Text| match text.parse::<Version>() {
        Ok(version)
            if version == version.release()
                && version.major == FIRST_STABLE_ABI.major
                && version >= FIRST_STABLE_ABI =>
        {
            Ok(text.with(version))
        }
        _ => Err(text
            .mistake(format!(
                "`{text}` is not a version of Python with a stable ABI"
            ))
            .hint("write two numbers, such as \"3.12\"")),
    };
    manifest.python.stable_abi.as_ref().map(read).transpose()
}

fn check_module_name(name: &Text) -> Result<(), Mistake> {
    if name.split('.').all(is_identifier) {
        return Ok(());
    }
    Err(name
        .mistake(format!("Python cannot import a module called `{name}`"))
        .hint("write identifiers between dots, such as \"ops._core\""))
}
