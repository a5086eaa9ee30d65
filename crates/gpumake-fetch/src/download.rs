//! Downloads a file, and checks its digest before anything reads it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use ring::digest::{Context, SHA256};
use url::Url;

use crate::{Address, Error, Pin};

/// The file at `address`, as a file without a name in `folder`.
pub(crate) fn verified(address: &Address, digest: &Pin, folder: &Path) -> Result<File, Error> {
    let mut copy = HashedFile(tempfile::tempfile_in(folder)?, Context::new(&SHA256));
    io::copy(&mut open(address)?, &mut copy)?;
    let HashedFile(mut file, hash) = copy;
    let (expected, found) = (digest.as_str().to_owned(), hex::encode(hash.finish()));
    if found != expected {
        return Err(Error::WrongDigest { expected, found });
    }
    file.rewind()?;
    Ok(file)
}

fn open(address: &Address) -> Result<Box<dyn Read>, Error> {
    let url = Url::parse(&address.0).map_err(|error| Error::NotAUrl(error.to_string()))?;
    if let ("file", Ok(path)) = (url.scheme(), url.to_file_path()) {
        return Ok(Box::new(fs_err::File::open(path)?));
    }
    // This fails only if the remote cache has installed the same provider.
    #[expect(deprecated, reason = "the other provider takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let agent = concat!("gpumake/", env!("CARGO_PKG_VERSION"));
    let client = reqwest::blocking::Client::builder()
        .user_agent(agent)
        .build();
    let response = client.and_then(|client| client.get(url).send()?.error_for_status());
    // The URL may hold a token.
    Ok(Box::new(
        response.map_err(|error| Error::Http(error.without_url()))?,
    ))
}

struct HashedFile(File, Context);

impl Write for HashedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        self.1.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
