//! The depfile that a call of gcc or clang asks for, in any of its spellings.

use std::path::{Path, PathBuf};

use gpumake_engine::sys::paths::NULL_DEVICE;
use gpumake_toolchain::Dialect;

use crate::formats::depfile;
use crate::pass_through::{Reason, Stop};

/// Which headers a depfile lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DepfileScope {
    AllHeaders,
    UserHeaders,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DepfileOptions {
    pub(crate) scope: Option<DepfileScope>,
    path: Option<PathBuf>,
    /// Each `-MT` or `-MQ`, with its value.
    targets: Vec<(&'static str, String)>,
    has_phony_targets: bool,
    /// What `-Wp,-MD,PATH` asks for, of which gcc's driver knows nothing.
    forwarded: Option<(DepfileScope, PathBuf)>,
    forwarded_target: Option<String>,
    /// Whether nothing else asks for it.
    is_forwarded: bool,
}

impl DepfileOptions {
    pub(super) fn take(&mut self, option: &'static str, value: &str) {
        match option {
            "-MD" => self.scope = Some(DepfileScope::AllHeaders),
            "-MMD" => self.scope = Some(DepfileScope::UserHeaders),
            "-MF" => self.path = Some(value.into()),
            "-MP" => self.has_phony_targets = true,
            _ => self.targets.push((option, value.to_owned())),
        }
    }

    /// Takes the value of a `-Wp,` option, if that asks for a depfile.
    pub(super) fn take_forwarded(&mut self, value: &str) -> bool {
        let parts = Vec::from_iter(value.split(','));
        let (scope, path, rest) = match parts[..] {
            ["-MD", path, ref rest @ ..] => (DepfileScope::AllHeaders, path, rest),
            ["-MMD", path, ref rest @ ..] => (DepfileScope::UserHeaders, path, rest),
            _ => return false,
        };
        let is_known = self.forwarded.is_none() && matches!(rest, [] | ["-MT", _]);
        self.forwarded = Some((scope, path.into()));
        self.forwarded_target = rest.get(1).map(|it| (*it).to_owned());
        is_known
    }

    /// Call this after the last option.
    pub(super) fn settle(&mut self) -> Result<(), Stop> {
        if let Some((scope, path)) = self.forwarded.take() {
            let is_beside = self
                .scope
                .is_some_and(|it| it != scope || self.forwarded_target.is_some());
            if is_beside || self.path.replace(path).is_some() {
                return Err(Reason::SideFiles.of("-Wp,-MD beside other depfile options"));
            }
            self.is_forwarded = self.scope.replace(scope).is_none();
        }
        let is_mentioned =
            self.path.is_some() || self.has_phony_targets || !self.targets.is_empty();
        match is_mentioned && self.scope.is_none() {
            true => Err(Reason::Refused.of("depfile options without -MD")),
            false => Ok(()),
        }
    }

    /// Where it is written, if the object is at `output`.
    pub(super) fn path(&self, output: &Path) -> Option<PathBuf> {
        let path = (self.path.clone()).unwrap_or_else(|| output.with_extension("d"));
        (self.scope.is_some() && path != Path::new(NULL_DEVICE)).then_some(path)
    }

    /// The options that have it written to `path`, as if the object were at `output`.
    pub(super) fn options(&self, path: &Path, output: &Path, dialect: Dialect) -> Vec<String> {
        let (scope, path) = (self.scope_option(), path.display().to_string());
        let target = (self.forwarded_target.as_ref()).map(|it| format!(",-MT,{it}"));
        let is_by_source = self.is_forwarded && (dialect == Dialect::Gcc || target.is_some());
        let mut options = match is_by_source {
            true => vec![format!("-Wp,{scope},{path}{}", target.unwrap_or_default())],
            false => vec![scope.to_owned(), "-MF".to_owned(), path],
        };
        if self.targets.is_empty() && !is_by_source {
            options.extend(["-MQ".to_owned(), output.display().to_string()]);
        }
        for (option, value) in &self.targets {
            options.extend([(*option).to_owned(), value.clone()]);
        }
        options.extend(self.has_phony_targets.then(|| "-MP".to_owned()));
        options
    }

    /// All that decides its text besides the headers: the one target, if the depfile is sure to
    /// start with just that, and the rest.
    pub(super) fn facts(&self, output: &Path) -> (Option<String>, String) {
        let output = output.display().to_string();
        let target = match &self.targets[..] {
            _ if self.forwarded_target.is_some() => None,
            [] if !self.is_forwarded => Some(output.clone()),
            [(_, target)] => Some(target.clone()),
            _ => None,
        };
        let target = target.filter(|it| depfile::needs_no_escapes(it));
        let others = (target.is_none()).then_some((
            &self.targets,
            &self.forwarded_target,
            self.is_forwarded,
            output,
        ));
        let scope = self.scope_option();
        (
            target,
            format!("{scope} {} {others:?}", self.has_phony_targets),
        )
    }

    fn scope_option(&self) -> &'static str {
        match self.scope {
            Some(DepfileScope::UserHeaders) => "-MMD",
            _ => "-MD",
        }
    }
}
