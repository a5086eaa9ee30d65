//! Temporary files, which are removed when they are dropped or the process is interrupted.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use crate::sys::files;

const PREFIX: &str = "gpumake-";
const SERIES_PREFIX: &str = "gpumake-series-";

static LIVE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Removes all temporary files, for a process that is about to exit. The list stays locked, so a
/// thread that wants another one blocks until then.
pub(crate) fn remove_all() {
    let live = live();
    for path in live.iter() {
        let _ = std::fs::remove_dir_all(path).or_else(|_| std::fs::remove_file(path));
    }
    std::mem::forget(live);
}

fn live() -> MutexGuard<'static, Vec<PathBuf>> {
    LIVE.lock().expect("no holder of this lock panics")
}

/// Keeps a temporary path on the list for [`remove_all`] until this is dropped.
#[derive(Debug)]
pub(crate) struct Registration(PathBuf);

impl Registration {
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

impl Drop for Registration {
    fn drop(&mut self) {
        live().retain(|path| *path != self.0);
    }
}

/// A private folder for intermediate files.
#[derive(Debug)]
pub struct Scratch {
    folder: tempfile::TempDir,
    _registration: Registration,
}

impl Scratch {
    /// Creates one in the system's temporary folder.
    pub fn new() -> io::Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    /// Creates one for the outputs of a job that is one of many alike, such as a tuner's candidates.
    /// Jobs with the same subject and the same file names in such folders share their history.
    pub fn for_series() -> io::Result<Self> {
        Self::create(|| tempfile::TempDir::with_prefix(SERIES_PREFIX))
    }

    /// Creates one in `parent`.
    pub fn within(parent: &Path) -> io::Result<Self> {
        Self::create(|| tempfile::TempDir::with_prefix_in(PREFIX, parent))
    }

    /// Creates one in `parent` whose path is the same for the same `name`. It fails if that is taken.
    pub fn named(parent: &Path, name: &str) -> io::Result<Self> {
        let name = format!("{PREFIX}{name}");
        Self::create(|| (tempfile::Builder::new().prefix(&name).rand_bytes(0)).tempdir_in(parent))
    }

    fn create(make: impl FnOnce() -> io::Result<tempfile::TempDir>) -> io::Result<Self> {
        let (folder, _registration) = Registration::create(make)?;
        Ok(Self {
            folder,
            _registration,
        })
    }

    /// The folder's absolute path.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// `output` without its folder, if that is from [`Scratch::for_series`].
pub(crate) fn name_in_series(output: &Path) -> Option<&Path> {
    let folder = output.parent()?.file_name()?.to_str()?;
    (folder.starts_with(SERIES_PREFIX)).then_some(Path::new(output.file_name()?))
}

/// Replaces `path` with what `fill` writes. On any failure the old file stays as it was.
pub(crate) fn replace_with(
    path: &Path,
    executable: bool,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let attempt = || {
        let (mut file, _registration) = Registration::create(|| {
            let mut builder = tempfile::Builder::new();
            files::as_output(builder.prefix(".gpumake-"), executable);
            builder.tempfile_in(path.parent().unwrap_or(Path::new(".")))
        })?;
        fill(file.as_file_mut())?;
        files::persist(file, path)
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
