//! What a project offers under the chosen options, for the commands that only list.

use std::path::PathBuf;

use gpumake_engine::Engine;
use gpumake_toolchain::Notify;
use serde::Serialize;

use crate::manifest::Scalar;
use crate::plan::Purpose;
use crate::resolved::Resolved;
use crate::runs::Selection;
use crate::target::{Kind, Linkage, Role, Target};
use crate::{Error, Project, left_out};

/// A project as far as it is known without any download.
pub struct Listing<'a> {
    project: &'a Project,
    resolved: Resolved<'a>,
    /// The sources that have none of the build's architectures.
    unbuilt: Vec<PathBuf>,
}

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

impl Project {
    /// Resolves the manifest, and downloads nothing.
    pub fn listing<'a>(
        &'a self,
        engine: &'a Engine,
        notify: Notify<'a>,
    ) -> Result<Listing<'a>, Error> {
        let locate = |mistake| self.locate(mistake);
        let mut resolved = Resolved::without_downloads(self, engine, notify).map_err(locate)?;
        let unbuilt = match resolved.plan(Purpose::InPlace) {
            Ok((_, plan)) => plan.unbuilt,
            Err(_) if resolved.tools.downloads.has_postponed() => Vec::new(),
            Err(mistake) => return Err(locate(mistake)),
        };
        Ok(Listing {
            project: self,
            resolved,
            unbuilt,
        })
    }
}

impl Listing<'_> {
    /// The names of the chosen tests, benchmarks or tasks, in the manifest's order.
    pub fn runs(&self, selection: &Selection) -> Result<Vec<&str>, Error> {
        let chosen = selection.choose(&self.resolved.targets);
        let chosen = chosen.map_err(|mistake| self.project.locate(mistake))?;
        Ok(chosen.into_iter().map(|run| run.name.as_str()).collect())
    }

    /// One sentence for each reason that targets or sources are left out of the build.
    pub fn left_out(&self) -> Vec<String> {
        left_out::report(&self.resolved.targets, &self.unbuilt)
    }

    /// The project's options and targets.
    pub fn overview(&self) -> Overview {
        let Resolved { names, targets, .. } = &self.resolved;
        let options = self.project.manifest.options.iter();
        let options = options.map(|(name, option)| ListedOption {
            name: name.value.clone(),
            value: names.option(name).unwrap_or(&option.default).clone(),
            help: option.help.clone(),
        });
        let listed = |name: &str, kind| ListedTarget {
            name: name.to_owned(),
            kind,
        };
        let built = targets.apart_from_runs();
        let built = built.map(|(_, target)| listed(&target.name, kind(target)));
        let runs = (targets.runs.iter()).map(|run| listed(&run.name, role_kind(run.role)));
        let left_out = targets.left_out.iter().map(|absent| ListedAbsence {
            name: absent.name.clone(),
            reason: absent.absence.reason().to_owned(),
        });
        Overview {
            options: options.collect(),
            targets: built.chain(runs).collect(),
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
        _ if target.owner.as_ref() == Some(&target.name.value) => "dependency",
        Kind::Library(library) => match library.linkage {
            Linkage::Shared => "shared_library",
            Linkage::Static => "static_library",
            Linkage::Object => "object_library",
        },
        Kind::Program => "executable",
        Kind::PythonModule(_) => "python_module",
        Kind::Embed(_) => "embed",
        Kind::Generate(_) => "generate",
        Kind::Tune(_) => "tune",
        Kind::Dependency(_) => "dependency",
    }
}
