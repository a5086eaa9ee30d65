//! Reads the repository's Markdown.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use walkdir::WalkDir;

pub(crate) fn repository() -> &'static Path {
    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    folders.nth(2).unwrap()
}

/// The files below one of the repository's folders that have `extension`, without build outputs.
pub(crate) fn files(folder: &str, extension: &str) -> impl Iterator<Item = PathBuf> {
    let is_output = |name: &str| name == "target" || name == "gpumake-out";
    (WalkDir::new(repository().join(folder)).sort_by_file_name())
        .into_iter()
        .filter_entry(move |entry| !entry.file_name().to_str().is_some_and(is_output))
        .map(|entry| entry.unwrap().into_path())
        .filter(move |path| path.extension().is_some_and(|it| it == extension))
}

#[derive(Default)]
pub(crate) struct Page {
    /// Its path in the repository.
    pub(crate) name: String,
    pub(crate) headings: Vec<String>,
    /// The targets of its links and images.
    pub(crate) links: Vec<String>,
    /// The code within its sentences and tables.
    pub(crate) spans: Vec<String>,
    /// Each block of code, after its language.
    pub(crate) blocks: Vec<(String, String)>,
}

impl Page {
    /// The README, the manual, and the examples' own pages.
    pub(crate) fn all() -> Vec<Self> {
        let paths = files("docs", "md").chain(files("examples", "md"));
        let others = paths.map(|path| Self::read(&path));
        [Self::readme()].into_iter().chain(others).collect()
    }

    pub(crate) fn readme() -> Self {
        Self::read(&repository().join("README.md"))
    }

    pub(crate) fn read(path: &Path) -> Self {
        let mut page = Self {
            name: (path.strip_prefix(repository()).unwrap().display()).to_string(),
            ..Self::default()
        };
        let (mut language, mut text) = (String::new(), String::new());
        for event in Parser::new_ext(&fs::read_to_string(path).unwrap(), Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    language = name.into_string();
                    text.clear();
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Text(part) => text += &part,
                Event::Code(code) => {
                    text += &code;
                    page.spans.push(code.into_string());
                }
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks
                        .push((std::mem::take(&mut language), text.clone()));
                }
                _ => {}
            }
        }
        page
    }

    pub(crate) fn blocks_in<'a>(&'a self, language: &'a str) -> impl Iterator<Item = &'a str> {
        let blocks = self.blocks.iter().filter(move |block| block.0 == language);
        blocks.map(|block| block.1.as_str())
    }
}

/// The name by which a link reaches a heading, as GitHub makes it.
pub(crate) fn anchor(heading: &str) -> String {
    let is_kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
    let kept: String = heading.chars().filter(is_kept).collect();
    kept.to_lowercase().replace(' ', "-")
}

/// Fails with all of `faults`, so that one run shows each of them.
#[track_caller]
pub(crate) fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}
