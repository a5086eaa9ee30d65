//! An action in the protocol's canonical form, in which equal work has an equal digest.

use std::collections::{BTreeMap, BTreeSet};

use super::blob::{Blob, Digest};
use super::tree::Tree;
use super::wire;

/// A command and all that it reads. It runs in the root of `inputs`.
///
/// It sets no time-out, because a server rejects one above its own limit and does not publish that
/// limit.
#[derive(Debug, Default)]
pub(crate) struct ActionSpec {
    pub(crate) arguments: Vec<String>,
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) inputs: Tree,
    pub(crate) outputs: BTreeSet<String>,
    pub(crate) platform: BTreeMap<String, String>,
}

/// An [`ActionSpec`] encoded as blobs.
#[derive(Debug)]
pub(crate) struct EncodedAction {
    pub(super) digest: Digest,
    /// The action, its command, and every folder and file of its inputs.
    pub(super) blobs: Vec<Blob>,
    pub(super) outputs: BTreeSet<String>,
}

impl ActionSpec {
    /// The fields that later versions replaced are filled too, since old servers read only those.
    #[expect(deprecated)]
    pub(crate) fn encode(self) -> EncodedAction {
        let properties = self.platform.into_iter();
        let properties: Vec<_> = properties
            .map(|(name, value)| wire::platform::Property { name, value })
            .collect();
        let platform = (!properties.is_empty()).then_some(wire::Platform { properties });
        let outputs: Vec<_> = self.outputs.iter().cloned().collect();
        let command = Blob::message(&wire::Command {
            arguments: self.arguments,
            environment_variables: (self.variables.into_iter())
                .map(|(name, value)| wire::command::EnvironmentVariable { name, value })
                .collect(),
            output_files: outputs.clone(),
            output_paths: outputs,
            platform: platform.clone(),
            ..Default::default()
        });
        let mut blobs = Vec::new();
        let action = Blob::message(&wire::Action {
            command_digest: Some(command.digest.to_wire()),
            input_root_digest: Some(self.inputs.encode(&mut blobs)),
            platform,
            ..Default::default()
        });
        let digest = action.digest.clone();
        blobs.extend([command, action]);
        EncodedAction {
            digest,
            blobs,
            outputs: self.outputs,
        }
    }
}
