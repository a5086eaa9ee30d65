//! The order in which a library is looked for: in the manifest's prefixes, and then everywhere.
//! In each, pkg-config comes before the header and the library.

use std::cell::OnceCell;
use std::io;
use std::path::Path;

use gpumake_engine::Cache;

use super::folders::Within;
use super::pkg_config::PkgConfig;
use super::{Folders, Found, Search};

/// Looks for the libraries of one project.
pub(crate) struct Finder<'a> {
    cache: &'a Cache,
    root: &'a Path,
    /// For the searches that add no folders.
    pkg_config: OnceCell<Option<PkgConfig<'a>>>,
}

impl<'a> Finder<'a> {
    pub(crate) fn new(cache: &'a Cache, root: &'a Path) -> Self {
        Self {
            cache,
            root,
            pkg_config: OnceCell::new(),
        }
    }

    /// An error means that pkg-config cannot be run.
    pub(crate) fn find(&self, search: &Search, folders: &Folders<'_>) -> io::Result<Option<Found>> {
        let in_prefixes = self.module_in_prefixes(search, folders)?;
        if let Some(found) = in_prefixes.or_else(|| folders.find(search, Within::Prefixes)) {
            return Ok(Some(found));
        }
        let anywhere = self.module_anywhere(search, folders)?;
        Ok(anywhere.or_else(|| folders.find(search, Within::All)))
    }

    fn module_in_prefixes(
        &self,
        search: &Search,
        folders: &Folders<'_>,
    ) -> io::Result<Option<Found>> {
        let own = folders.modules_under(&search.prefixes);
        let is_there = |module: &&String| {
            let name = module.split([' ', '<', '>', '=', '!']).next();
            let file = format!("{}.pc", name.unwrap_or_default());
            own.iter().any(|folder| folder.join(&file).is_file())
        };
        let modules: Vec<_> = search.modules.iter().filter(is_there).collect();
        if modules.is_empty() {
            return Ok(None);
        }
        let tool = PkgConfig::new(self.cache, folders, &own, self.root)?;
        first(tool.as_ref(), modules, folders)
    }

    fn module_anywhere(&self, search: &Search, folders: &Folders<'_>) -> io::Result<Option<Found>> {
        if search.modules.is_empty() {
            return Ok(None);
        }
        let tool = match self.pkg_config.get() {
            Some(tool) => tool,
            None => {
                let tool = PkgConfig::new(self.cache, folders, &[], self.root)?;
                self.pkg_config.get_or_init(|| tool)
            }
        };
        first(tool.as_ref(), &search.modules, folders)
    }
}

fn first<'m>(
    tool: Option<&PkgConfig<'_>>,
    modules: impl IntoIterator<Item = &'m String>,
    folders: &Folders<'_>,
) -> io::Result<Option<Found>> {
    let mut modules = modules.into_iter();
    let found = modules.find_map(|module| tool?.find(module).transpose());
    Ok(found.transpose()?.map(|it| folders.with_run_paths(it)))
}
