//! Temporary files, which go when they are dropped or when the process is interrupted.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use crate::sys::{files, process};
use crate::{budget, lock};

static LIVE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Ends all running programs, gives back all jobserver tokens and locks, and removes all temporary
/// files. It is for a process that is about to exit on a signal: any thread that wants one of
/// those afterwards waits for ever.
pub fn abandon_work() {
    process::end_all();
    budget::return_all_tokens();
    let live = live();
    for path in live.iter() {
        let _ = std::fs::remove_dir_all(path).or_else(|_| std::fs::remove_file(path));
    }
    std::mem::forget(live);
    lock::held::release_all();
}

fn live() -> MutexGuard<'static, Vec<PathBuf>> {
    LIVE.lock().expect("no holder of this lock panics")
}

/// Lists a path for [`abandon_work`] while it exists.
#[derive(Debug)]
pub(crate) struct Listed(PathBuf);

impl Listed {
    pub(crate) fn create<T: AsRef<Path>>(
        make: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        let mut live = live();
        let made = make()?;
        let path = made.as_ref().to_owned();
        live.push(path.clone());
        Ok((made, Self(path)))
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        live().retain(|path| *path != self.0);
    }
}

/// A private folder for intermediate files.
#[derive(Debug)]
pub struct Scratch {
    folder: tempfile::TempDir,
    _listed: Listed,
}

impl Scratch {
    /// Makes one in the system's temporary folder.
    pub fn new() -> io::Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    /// Makes one in `parent`.
    pub fn within(parent: &Path) -> io::Result<Self> {
        let make = || tempfile::TempDir::with_prefix_in("gpumake-", parent);
        let (folder, _listed) = Listed::create(make)?;
        Ok(Self { folder, _listed })
    }

    /// The folder's absolute path.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Gives `path` the contents that `fill` writes: all of them, or on any failure none.
pub(crate) fn replace_with(
    path: &Path,
    executable: bool,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let attempt = || {
        let (mut file, _listed) = Listed::create(|| {
            tempfile::Builder::new()
                .prefix(".gpumake-")
                .permissions(files::output_permissions(executable))
                .tempfile_in(path.parent().unwrap_or(Path::new(".")))
        })?;
        fill(file.as_file_mut())?;
        file.persist(path)?;
        Ok(())
    };
    attempt().map_err(|error: io::Error| {
        let message = format!("cannot write `{}`: {error}", path.display());
        io::Error::new(error.kind(), message)
    })
}

/// Writes a file so that no reader, and no later build, ever sees a part of it.
pub fn write_atomically(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    replace_with(path.as_ref(), false, |file| {
        file.write_all(contents.as_ref())
    })
}

/// Copies a file as [`write_atomically`] writes one. A program stays executable.
pub fn copy_atomically(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    let mut source = fs_err::File::open(from.as_ref())?;
    let executable = files::is_executable(&source.metadata()?);
    replace_with(to.as_ref(), executable, |file| {
        io::copy(source.file_mut(), file).map(drop)
    })
}
