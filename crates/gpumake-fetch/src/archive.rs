//! Unpacks a zip or tar archive. No entry is written outside the folder, directly or through a link.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use crate::Error;

/// Unpacks into the empty `folder`, and gives the top of the files: the archive's only folder if it
/// has nothing else, as most have.
pub(crate) fn unpack(file: File, folder: &Path) -> Result<PathBuf, Error> {
    let mut file = BufReader::new(file);
    // Many download addresses have no extension, so the format's signature decides.
    match file.fill_buf()? {
        [b'P', b'K', 3, 4, ..] => unzip(file, folder),
        [0x1f, 0x8b, ..] => untar(flate2::bufread::MultiGzDecoder::new(file), folder),
        [b'B', b'Z', b'h', ..] => untar(bzip2::bufread::MultiBzDecoder::new(file), folder),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => untar(lzma_rust2::XzReader::new(file, true), folder),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => untar(zstd::Decoder::with_buffer(file)?, folder),
        _ => untar(file, folder),
    }?;
    let entries: Vec<_> = fs_err::read_dir(folder)?.collect::<io::Result<_>>()?;
    Ok(match entries.as_slice() {
        [only] if only.file_type()?.is_dir() => only.path(),
        _ => folder.to_owned(),
    })
}

fn untar(stream: impl Read, folder: &Path) -> Result<(), Error> {
    for entry in tar::Archive::new(stream).entries()? {
        let mut entry = entry.map_err(Error::BadArchive)?;
        let path = entry.path()?.into_owned();
        check_inside(&path)?;
        // A folder's own permissions could forbid writing its files, and removing them later.
        if !entry.header().entry_type().is_dir() {
            // This refuses to write through a link that leads out of the folder.
            entry.unpack_in(folder)?;
        }
    }
    Ok(())
}

fn unzip(file: BufReader<File>, folder: &Path) -> Result<(), Error> {
    let damaged = |error| Error::BadArchive(io::Error::other(error));
    let mut archive = zip::ZipArchive::new(file).map_err(damaged)?;
    for name in archive.file_names() {
        check_inside(Path::new(&*name.map_err(damaged)?))?;
    }
    // This refuses to write through a link that leads out of the folder.
    archive.extract(folder).map_err(damaged)
}

fn check_inside(entry: &Path) -> Result<(), Error> {
    let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    match entry.components().all(stays) {
        true => Ok(()),
        false => Err(Error::Escape(entry.to_owned())),
    }
}
