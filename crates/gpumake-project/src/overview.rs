//! What a project offers under the chosen options, for `gpumake targets`.

use serde::Serialize;

use crate::Configured;
use crate::manifest::Scalar;
use crate::target::{Kind, Linkage, Role, Target};

/// A project's options and targets.
#[derive(Debug, Serialize)]
pub struct Overview {
    /// The options, with their present values.
    pub options: Vec<ListedOption>,
    /// What can be built or run.
    pub targets: Vec<ListedTarget>,
    /// What the manifest declares, but this build does not have.
    pub left_out: Vec<ListedAbsence>,
}

/// One option.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct ListedOption {
    pub name: String,
    pub value: Scalar,
    pub help: Option<String>,
}

/// One target, test, benchmark or task.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct ListedTarget {
    pub name: String,
    pub kind: &'static str,
}

/// One target that is left out.
#[derive(Debug, PartialEq, Eq, Hash, Serialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct ListedAbsence {
    pub name: String,
    pub reason: String,
}

impl Configured<'_> {
    /// The project's options and targets.
    pub fn overview(&self) -> Overview {
        let options = self.project.manifest.options.iter();
        let options = options.map(|(name, option)| ListedOption {
            name: name.value.clone(),
            value: self.names.option(name).unwrap_or(&option.default).clone(),
            help: option.help.clone(),
        });
        let listed = |name: &str, kind| ListedTarget {
            name: name.to_owned(),
            kind,
        };
        let targets = self.targets.apart_from_runs();
        let targets = targets.map(|(_, target)| listed(&target.name, kind(target)));
        let runs = (self.targets.runs.iter()).map(|run| listed(&run.name, role_kind(run.role)));
        let left_out = self.targets.left_out.iter().map(|absent| ListedAbsence {
            name: absent.name.clone(),
            reason: absent.absence.reason().to_owned(),
        });
        Overview {
            options: options.collect(),
            targets: targets.chain(runs).collect(),
            left_out: Vec::from_iter(left_out.collect::<indexmap::IndexSet<_>>()),
        }
    }
}

fn role_kind(role: Role) -> &'static str {
    match role {
        Role::Test => "test",
        Role::Bench => "bench",
        Role::Task => "task",
    }
}

/// The name of the target's table; for a library, with its kind.
fn kind(target: &Target) -> &'static str {
    match &target.kind {
        Kind::Library(library) => match library.linkage {
            Linkage::Shared => "shared_library",
            Linkage::Static => "static_library",
            Linkage::Object => "object_library",
        },
        Kind::Program => "executable",
        Kind::Embed(_) => "embed",
        Kind::Generate(_) => "generate",
        Kind::Tune(_) => "tune",
        Kind::Dependency(_) => "dependency",
    }
}
