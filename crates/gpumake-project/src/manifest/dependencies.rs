//! The table that says where a library from outside the project comes from.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Located, Offset, Scalar, Text, TextOrList};

/// A library from outside the project. It is fetched (`git`, `url`), in a folder (`path`), or
/// installed (`cmake`, `toolkit`, or `pkg-config` and then `header` and `library`).
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "dependency")]
pub(crate) struct DependencyTable {
    /// A git repository to fetch, with its submodules.
    pub git: Option<Text>,
    /// With `git`: the tag to take.
    pub tag: Option<Text>,
    /// With `git`: the branch to take. The default is the repository's own default.
    pub branch: Option<Text>,
    /// With `git`: the commit to take.
    pub rev: Option<Text>,
    /// A zip or tar archive to download.
    pub url: Option<Text>,
    /// With `url`: the archive's SHA-256 digest.
    pub sha256: Option<Text>,
    /// A folder that holds the dependency.
    pub path: Option<Text>,
    /// With `git`, `url` or `path`: its folders of headers. Its own manifest is then not read.
    #[serde(default)]
    pub include: Vec<Text>,
    /// With `git`, `url` or `path`: its sources, which become a static library.
    #[serde(default)]
    pub sources: Vec<Text>,
    /// With `git`, `url` or `path`, for one without a manifest: what it needs itself.
    #[serde(default)]
    pub uses: Vec<Text>,
    /// For one with a manifest: values for its options.
    #[serde(default)]
    pub options: IndexMap<Text, Located<Scalar>>,
    /// With `cmake`, or for one with a manifest: the targets that its users get.
    #[serde(default)]
    pub targets: Vec<Text>,
    /// A package for CMake's `find_package`.
    pub cmake: Option<Text>,
    /// With `cmake`: the version to ask for.
    pub version: Option<Text>,
    /// With `cmake`: the components to ask for.
    #[serde(default)]
    pub components: Vec<Text>,
    /// A pkg-config module such as `"zlib"` or `"zlib >= 1.2"`, or alternatives in order.
    pub pkg_config: Option<Located<TextOrList<String>>>,
    /// A header to search for, as it is included.
    pub header: Option<Text>,
    /// A library to search for, without `lib` and its suffix, or alternatives in order.
    pub library: Option<Located<TextOrList<String>>>,
    /// Prefixes to search before all else, each with `include`, `lib` or `lib/pkgconfig`.
    #[serde(default)]
    pub prefixes: Vec<Text>,
    /// A library of the CUDA toolkit, such as `"cublas"`, `"nvrtc"` or `"driver"`.
    pub toolkit: Option<Text>,
    /// Macros to define for the targets that use it.
    #[serde(default)]
    pub defines: Vec<Text>,
    /// If it is missing, the targets that use it are left out and the build goes on.
    #[serde(default)]
    pub optional: bool,
    /// The package to install if it is missing, such as `"libopenblas-dev"`.
    pub package: Option<Text>,
    /// Takes it only if the condition holds. Otherwise it counts as not found.
    #[serde(rename = "if")]
    pub condition: Option<Text>,
}

impl DependencyTable {
    /// Whether its files are fetched or in a folder, and so are built with the project.
    pub(crate) fn has_files(&self) -> bool {
        self.git.is_some() || self.url.is_some() || self.path.is_some()
    }

    /// The keys that it has, of those that go with only some kinds of dependency.
    pub(crate) fn particular_keys(&self) -> impl Iterator<Item = (&'static str, Offset)> {
        fn at<'a, T: 'a>(values: impl IntoIterator<Item = &'a Located<T>>) -> Option<Offset> {
            values.into_iter().next().map(|value| value.offset)
        }
        let keys = [
            ("git", at(&self.git)),
            ("url", at(&self.url)),
            ("path", at(&self.path)),
            ("cmake", at(&self.cmake)),
            ("toolkit", at(&self.toolkit)),
            ("pkg-config", at(&self.pkg_config)),
            ("header", at(&self.header)),
            ("library", at(&self.library)),
            ("tag", at(&self.tag)),
            ("branch", at(&self.branch)),
            ("rev", at(&self.rev)),
            ("sha256", at(&self.sha256)),
            ("include", at(&self.include)),
            ("sources", at(&self.sources)),
            ("uses", at(&self.uses)),
            ("options", at(self.options.keys())),
            ("targets", at(&self.targets)),
            ("version", at(&self.version)),
            ("components", at(&self.components)),
            ("prefixes", at(&self.prefixes)),
        ];
        (keys.into_iter()).filter_map(|(key, offset)| Some((key, offset?)))
    }
}
