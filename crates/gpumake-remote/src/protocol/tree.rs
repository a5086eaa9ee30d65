//! The folder that an action runs in, as a Merkle tree.

use std::collections::BTreeMap;

use super::blob::Blob;
use super::wire;

/// A folder. Its entries are sorted by name, as the protocol requires.
#[derive(Debug, Default)]
pub(crate) struct Tree {
    files: BTreeMap<String, (Blob, bool)>,
    folders: BTreeMap<String, Tree>,
    links: BTreeMap<String, String>,
}

impl Tree {
    /// The folder at a relative `path`, made if need be.
    pub(crate) fn folder(&mut self, path: &str) -> &mut Self {
        path.split('/')
            .filter(|name| !name.is_empty())
            .fold(self, |tree, name| {
                tree.folders.entry(name.into()).or_default()
            })
    }

    pub(crate) fn add_file(&mut self, path: &str, blob: Blob, is_executable: bool) {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        self.folder(parent)
            .files
            .insert(name.into(), (blob, is_executable));
    }

    pub(crate) fn add_link(&mut self, name: &str, target: &str) {
        self.links.insert(name.into(), target.into());
    }

    /// Appends every file and folder to `blobs`, and gives this folder's digest.
    pub(super) fn encode(self, blobs: &mut Vec<Blob>) -> wire::Digest {
        let mut directory = wire::Directory::default();
        for (name, (blob, is_executable)) in self.files {
            let digest = Some(blob.digest.to_wire());
            directory.files.push(wire::FileNode {
                name,
                digest,
                is_executable,
                node_properties: None,
            });
            blobs.push(blob);
        }
        for (name, folder) in self.folders {
            let digest = Some(folder.encode(blobs));
            directory
                .directories
                .push(wire::DirectoryNode { name, digest });
        }
        for (name, target) in self.links {
            directory.symlinks.push(wire::SymlinkNode {
                name,
                target,
                node_properties: None,
            });
        }
        let blob = Blob::message(&directory);
        let digest = blob.digest.to_wire();
        blobs.push(blob);
        digest
    }
}
