//! Finds the commands in examples for a shell.

use std::ffi::OsString;

use crate::pages::Page;

const SEPARATORS: [&str; 7] = ["&&", "||", "|", ">", ";", "(", ")"];

/// One command line, and what the page says that it prints.
pub(crate) struct Example {
    pub(crate) line: String,
    pub(crate) output: String,
}

impl Example {
    fn new(line: &str) -> Self {
        Self {
            line: line.trim().to_owned(),
            output: String::new(),
        }
    }

    /// The lines of a page's `sh` blocks, and those after a prompt in its `console` blocks.
    pub(crate) fn on_page(page: &Page) -> Vec<Self> {
        let mut examples = Vec::<Self>::new();
        for (language, text) in &page.blocks {
            for line in text.replace("\\\n", " ").lines() {
                match (language.as_str(), line.strip_prefix("$ ")) {
                    ("sh", _) => examples.push(Self::new(line)),
                    ("console", Some(typed)) => examples.push(Self::new(typed)),
                    ("console", None) => {
                        examples.last_mut().unwrap().output += &format!("{line}\n")
                    }
                    _ => {}
                }
            }
        }
        examples
    }

    /// The lines below `Examples:` in a command's help.
    pub(crate) fn in_help(command: &clap::Command) -> Vec<Self> {
        let help = command.get_after_help().unwrap_or_default().to_string();
        let (_, lines) = help.split_once("Examples:\n").unwrap_or_default();
        lines.lines().map(Self::new).collect()
    }

    /// The words of each command in the line, without the variables that it is given.
    pub(crate) fn commands(&self) -> Vec<Vec<String>> {
        let mut line = self.line.replace("$(", " ( ").replace("<(", " ( ");
        if line != self.line {
            line = line.replace(')', " ) ");
        }
        let words = shlex::split(&line).unwrap_or_else(|| panic!("cannot split `{line}`"));
        let commands = words.split(|word| SEPARATORS.contains(&word.as_str()));
        let proper = |words: &[String]| {
            Vec::from_iter(words.iter().skip_while(|word| word.contains('=')).cloned())
        };
        commands
            .map(proper)
            .filter(|words| !words.is_empty())
            .collect()
    }

    /// The line's calls of gpumake.
    pub(crate) fn calls(&self) -> impl Iterator<Item = Vec<String>> + use<> {
        (self.commands().into_iter()).filter(|words| words[0] == "gpumake")
    }

    /// What gpumake's parser has against the line.
    pub(crate) fn refusal(&self) -> Option<String> {
        self.calls().find_map(|words| {
            let args = Vec::from_iter(words.iter().map(OsString::from));
            let error = gpumake::check_arguments(&args).err();
            // Help and the version come as errors too, but for standard output.
            let error = error.filter(clap::Error::use_stderr)?;
            Some(format!("`{}`: {error}", self.line))
        })
    }
}

/// Every command that the help shows, with the words that call it. `gpumake` itself is first.
pub(crate) fn commands() -> Vec<(String, clap::Command)> {
    fn below(path: String, command: &clap::Command) -> Vec<(String, clap::Command)> {
        let mut found = vec![(path.clone(), command.clone())];
        let is_shown = |it: &&clap::Command| !it.is_hide_set() && it.get_name() != "help";
        for child in command.get_subcommands().filter(is_shown) {
            found.extend(below(format!("{path} {}", child.get_name()), child));
        }
        found
    }
    let mut grammar = gpumake::grammar();
    grammar.build();
    below("gpumake".to_owned(), &grammar)
}
