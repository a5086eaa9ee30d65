//! Looks for the names of a link's files in every folder of its search path.
//!
//! The order of the folders is ignored. A file that appears in a later folder then costs a link
//! that was not needed, but no linker's rules of precedence have to be known.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths::from_bytes;
use gpumake_toolchain::Platform;
use indexmap::IndexSet;
use object::archive::{MAGIC, THIN_MAGIC};
use object::elf::ELFMAG;
use object::read::archive::ArchiveFile;

use super::dependency_file::Spellings;
use super::driver::{Invocation, path_to_observe};
use super::script::search_dirs;
use crate::argument_paths::values;

/// The linker's flags that extend its search path.
const FOLDER_FLAGS: [&str; 4] = ["-L", "--library-path", "-library-path", "-Y"];

pub(super) struct LibrarySearch<'a> {
    root: &'a Path,
    invocation: &'a Invocation,
    platform: Platform,
    /// Absolute.
    folders: IndexSet<PathBuf>,
    /// The files that were found, and the paths that were absent.
    paths: IndexSet<PathBuf>,
}

impl<'a> LibrarySearch<'a> {
    pub(super) fn new(root: &'a Path, invocation: &'a Invocation, platform: Platform) -> Self {
        let mut search = Self {
            root,
            invocation,
            platform,
            folders: IndexSet::from([root.to_owned()]),
            paths: IndexSet::new(),
        };
        let flags = FOLDER_FLAGS.iter();
        let named = flags.flat_map(|flag| values(&invocation.linker_args, flag));
        let usual = invocation.library_folders.iter().map(PathBuf::as_path);
        for folder in named.map(from_bytes).chain(usual) {
            search.add_folder(folder);
        }
        search
    }

    /// Adds a file with what it leads to: a thin archive's members, or a script's folders.
    pub(super) fn add_file(&mut self, file: &Path) -> io::Result<()> {
        let file = self.root.join(file);
        if !self.paths.insert(file.clone()) || !file.is_file() {
            return Ok(());
        }
        let mut magic = Vec::new();
        let start = fs_err::File::open(&file)?;
        start.take(MAGIC.len() as u64).read_to_end(&mut magic)?;
        if magic == MAGIC || magic.starts_with(&ELFMAG) {
            return Ok(());
        }
        let contents = fs_err::read(&file)?;
        let folder = file.parent().unwrap_or(self.root);
        if magic == THIN_MAGIC {
            let archive = ArchiveFile::parse(&*contents).map_err(io::Error::other)?;
            for member in archive.members() {
                self.add_file(&folder.join(from_bytes(member.map_err(io::Error::other)?.name())))?;
            }
        } else {
            // A name with `..` would otherwise give a script's folder ever longer spellings.
            self.add_folder(&fs_err::canonicalize(folder)?);
            for folder in search_dirs(&contents) {
                self.add_folder(&folder);
            }
        }
        Ok(())
    }

    /// Returns the files that the linker `opened`, and every path where another could shadow one.
    pub(super) fn resolve(mut self, opened: &[Spellings]) -> io::Result<Vec<PathBuf>> {
        let opened: IndexSet<&Spellings> = opened.iter().collect();
        let settings = self.invocation.settings.iter().map(PathBuf::as_path);
        let settings = Vec::from_iter(settings.chain([Path::new("specs")]));
        // A script that is found may add folders, in which all names must be looked for too.
        loop {
            let folders = self.folders.len();
            for file in &settings {
                self.look_for(file)?;
            }
            let mut missing = None;
            for [written, plain] in &opened {
                if !(self.look_for(written)? | (plain != written && self.look_for(plain)?)) {
                    missing = Some(written);
                }
            }
            if self.folders.len() == folders {
                return match missing {
                    None => Ok(self.paths.into_iter().collect()),
                    Some(file) => Err(io::Error::other(format!("{} is not found", file.display()))),
                };
            }
        }
    }

    /// Looks for every name that may have led to `file`, and returns whether one exists. GNU ld lists
    /// a script by the name that it was asked for, and other files by the path where it found them.
    fn look_for(&mut self, file: &Path) -> io::Result<bool> {
        let absolute = self.root.join(file);
        let below = (self.folders.iter()).filter_map(|folder| absolute.strip_prefix(folder).ok());
        let names = below.chain(file.file_name().map(Path::new));
        let mut names: IndexSet<PathBuf> = names.map(Path::to_owned).collect();
        // `-l` takes any kind of library.
        let own = gpumake_toolchain::program::file_name(file);
        let patterns = self.platform.library_patterns().iter();
        let stems = patterns.filter_map(|(start, end)| own.strip_prefix(start)?.strip_suffix(end));
        let kinds = Vec::from_iter(
            stems
                .take(1)
                .flat_map(|stem| self.platform.library_files(stem)),
        );
        for name in names.clone() {
            names.extend(kinds.iter().map(|kind| name.with_file_name(kind)));
        }
        let places = (self.folders.iter())
            .flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        let mut is_found = false;
        for place in Vec::from_iter(places.chain([absolute.clone()])) {
            is_found |= place.is_file();
            self.add_file(&path_to_observe(&place))?;
        }
        Ok(is_found)
    }

    fn add_folder(&mut self, folder: &Path) {
        let name = folder.as_os_str().as_encoded_bytes();
        let sysroot = values(&self.invocation.linker_args, "--sysroot").pop();
        let name = match name.strip_prefix(b"=").or(name.strip_prefix(b"$SYSROOT")) {
            Some(below) => &[sysroot.unwrap_or_default(), below].concat(),
            None => name,
        };
        self.folders.insert(self.root.join(from_bytes(name)));
    }
}
