//! The list of a pin's files as they were fetched, which shows an edit to one.
//!
//! The files are read-only, but `sed -i` and root change them all the same, for every project with that
//! pin. Files that appear later, such as Python's `__pycache__`, are not looked at.

use std::io;
use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths;
use gpumake_engine::{Digest, Hasher, Stamp, write_atomically};
use walkdir::WalkDir;

use crate::Error;

/// The file beside a pin's folder. It has these fields, each ended by a NUL: the digest of the files'
/// contents, that of their stamps, and each file's path in the folder.
fn file_of(folder: &Path) -> PathBuf {
    folder.with_extension("files")
}

/// Lists the files in `fetched`, which is about to become `folder`, and makes them read-only. An editor
/// opens them to show a definition.
pub(crate) fn take(fetched: &Path, folder: &Path) -> io::Result<()> {
    let mut names = Vec::new();
    for entry in WalkDir::new(fetched) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let mut permissions = entry.metadata()?.permissions();
            permissions.set_readonly(true);
            fs_err::set_permissions(entry.path(), permissions)?;
            names.push(
                entry
                    .path()
                    .strip_prefix(fetched)
                    .expect("it was found there")
                    .to_owned(),
            );
        }
    }
    let names = Vec::from_iter(names.iter().map(PathBuf::as_path));
    write(
        folder,
        [contents(fetched, &names), stamps(fetched, &names)],
        &names,
    )
}

/// Fails if a fetched file has other contents now. It reads them only if a stamp has changed.
pub(crate) fn check(folder: &Path) -> Result<(), Error> {
    let inventory = fs_err::read(file_of(folder))?;
    let mut fields = inventory
        .split(|&byte| byte == 0)
        .filter(|it| !it.is_empty());
    let (fetched, stamped) = (fields.next(), fields.next());
    let names = Vec::from_iter(fields.map(paths::from_bytes));
    let is = |field: Option<&[u8]>, digest: Digest| field == Some(digest.to_string().as_bytes());
    let stamps = stamps(folder, &names);
    if !is(stamped, stamps) {
        let contents = contents(folder, &names);
        if !is(fetched, contents) {
            return Err(Error::Edited(folder.to_owned()));
        }
        // In a read-only cache, the next build reads the files again.
        _ = write(folder, [contents, stamps], &names);
    }
    Ok(())
}

/// Whether `folder` has an inventory.
pub(crate) fn exists(folder: &Path) -> bool {
    file_of(folder).is_file()
}

fn write(folder: &Path, digests: [Digest; 2], names: &[&Path]) -> io::Result<()> {
    let digests = digests.map(|it| it.to_string());
    let names = names.iter().map(|it| it.as_os_str().as_encoded_bytes());
    let fields = digests.iter().map(String::as_bytes).chain(names);
    write_atomically(
        file_of(folder),
        Vec::from_iter(fields.flat_map(|it| [it, b"\0"])).concat(),
    )
}

fn contents(folder: &Path, names: &[&Path]) -> Digest {
    digest_of(names, |name| {
        Digest::of_file(folder.join(name))
            .map(|it| it.to_string())
            .unwrap_or_default()
    })
}

fn stamps(folder: &Path, names: &[&Path]) -> Digest {
    digest_of(names, |name| {
        format!("{:?}", Stamp::at(&folder.join(name)).ok())
    })
}

fn digest_of(names: &[&Path], describe: impl Fn(&Path) -> String) -> Digest {
    let mut hasher = Hasher::default();
    names.iter().for_each(|name| hasher.add(describe(name)));
    hasher.finish()
}
