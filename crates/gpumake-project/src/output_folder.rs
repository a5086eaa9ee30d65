//! Makes and removes output folders. A marker file shows that gpumake made the folder.

use std::io;
use std::path::Path;

use crate::Error;

const MARKER: &str = ".gpumake-output";
const MARKER_TEXT: &str = "gpumake output folder, version 1. `gpumake clean` removes it whole.\n";

/// Whether gpumake made this folder for its outputs.
pub(crate) fn is_marked(folder: &Path) -> bool {
    folder.join(MARKER).is_file()
}

/// Makes an output folder. One that holds other files is refused, because `clean` would delete
/// them.
pub(crate) fn claim(folder: &Path) -> Result<(), Error> {
    if !is_marked(folder) {
        fs_err::create_dir_all(folder)?;
        refuse_foreign(folder)?;
        fs_err::write(folder.join(MARKER), MARKER_TEXT)?;
        fs_err::write(folder.join(".gitignore"), "*\n")?;
    }
    Ok(())
}

/// Removes `part`, which is an output folder or lies in it, and says whether it was there.
pub(crate) fn clean(folder: &Path, part: &Path) -> Result<bool, Error> {
    if !part.exists() {
        return Ok(false);
    }
    refuse_foreign(folder)?;
    if !is_marked(folder) {
        return Ok(false);
    }
    if part != folder {
        remove(part)?;
        return Ok(true);
    }
    // The marker goes last, so that a removal that fails halfway can be tried again.
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name() != MARKER {
            remove(&entry.path())?;
        }
    }
    fs_err::remove_file(folder.join(MARKER))?;
    if !folder.is_symlink() {
        fs_err::remove_dir(folder)?;
    }
    Ok(true)
}

/// Removes whatever is at a path. A symbolic link is not followed.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs_err::remove_dir_all(path),
        Ok(_) => fs_err::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// The marker is looked for last, since another gpumake may be claiming the folder too.
fn refuse_foreign(folder: &Path) -> Result<(), Error> {
    if fs_err::read_dir(folder)?.next().is_some() && !is_marked(folder) {
        return Err(Error::ForeignFolder(folder.to_owned()));
    }
    Ok(())
}
