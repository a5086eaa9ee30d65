//! Looks a setting up in the variables, then in the user's file.
//!
//! Any value may be a credential, so no message here repeats one. That is why the file is not read
//! with serde, whose errors quote what they reject.

use std::io;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::Address;

const KEYS: [&str; 13] = [
    "address",
    "anonymous",
    "ca-certificate",
    "client-certificate",
    "client-key",
    "execution-timeout",
    "headers",
    "instance",
    "jobs",
    "mode",
    "platform",
    "queue-timeout",
    "timeout",
];

/// The file's format, which is also that of a file that states no `version`.
const FORMAT: &str = "0.1";

/// A setting that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{origin} cannot be used: {problem}\nhint: correct it, or set GPUMAKE_REMOTE=off")]
pub struct SettingsError {
    origin: String,
    problem: String,
}

impl SettingsError {
    fn new(origin: impl ToString, problem: impl ToString) -> Self {
        Self {
            origin: origin.to_string(),
            problem: problem.to_string(),
        }
    }
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The variables and the file.
pub(super) struct Source<'a> {
    variables: Variables<'a>,
    file: PathBuf,
    table: Table,
}

impl<'a> Source<'a> {
    pub(super) fn load(
        file: Option<PathBuf>,
        variables: Variables<'a>,
    ) -> Result<Self, SettingsError> {
        let file = file.unwrap_or_default();
        let mut source = Self {
            variables,
            file,
            table: Table::new(),
        };
        let named = source.value("address", Address::parse)?;
        if named == Some(None) {
            return Ok(source);
        }
        let table = read_table(&source.file)?;
        // The file's credentials are for the file's server, and go to no other.
        let own = table.get("address").and_then(Value::as_str).map(str::trim);
        if named
            .zip(own)
            .is_none_or(|(named, own)| Address::parse(own) == Ok(named))
        {
            source.table = table;
        }
        Ok(source)
    }

    /// An error about `key` that names the variable or the file that its value came from.
    pub(super) fn error(&self, key: &str, problem: impl ToString) -> SettingsError {
        match self.variable(key) {
            Some(_) => SettingsError::new(variable_name(key), problem),
            None => SettingsError::new(format!("`{key}` in {}", self.file.display()), problem),
        }
    }

    pub(super) fn value<T>(
        &self,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, SettingsError> {
        let in_file = || self.table.get(key).map(text_of);
        let text = self.variable(key).map(Ok).or_else(in_file);
        text.map(|text| parse(&text?))
            .transpose()
            .map_err(|problem| self.error(key, problem))
    }

    /// A file's path. In the user's file it may start with `~`, or be relative to that file.
    pub(super) fn path(&self, key: &str) -> Result<Option<PathBuf>, SettingsError> {
        let from_variable = self.variable(key).is_some();
        self.value(key, |text| {
            match text.strip_prefix("~/").zip(dirs::home_dir()) {
                Some((rest, home)) => Ok(home.join(rest)),
                None if Path::new(text).is_absolute() => Ok(text.into()),
                None if from_variable => {
                    Err("it must be absolute, as builds change folders".into())
                }
                None => Ok(self.file.with_file_name("").join(text)),
            }
        })
    }

    /// A table of the file, or a variable of `NAME=VALUE` entries between commas or line ends.
    pub(super) fn pairs<T>(
        &self,
        key: &str,
        parse: impl Fn(&str, &str) -> Result<T, String>,
    ) -> Result<Vec<T>, SettingsError> {
        let parse_entry = |entry: &str| match entry.split_once('=') {
            Some((name, value)) if !name.is_empty() => parse(name.trim(), value.trim()),
            _ => Err("each entry must be NAME=VALUE".into()),
        };
        let pairs = match (self.variable(key), self.table.get(key)) {
            (Some(text), _) => text
                .split([',', '\n'])
                .map(str::trim)
                .filter(|entry| !entry.is_empty())
                .map(parse_entry)
                .collect(),
            (None, Some(Value::Table(table))) => table
                .iter()
                .map(|(name, value)| match value {
                    Value::Float(_) => Err("a value such as 12.10 needs quotes".into()),
                    _ => parse(name, &text_of(value)?),
                })
                .collect(),
            (None, Some(_)) => Err("it must be a table of names and values".into()),
            (None, None) => Ok(Vec::new()),
        };
        pairs.map_err(|problem| self.error(key, problem))
    }

    /// An empty variable counts as unset, which is how CI systems pass a secret that they lack.
    fn variable(&self, key: &str) -> Option<String> {
        let value = (self.variables)(&variable_name(key))?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }
}

fn variable_name(key: &str) -> String {
    match key {
        "address" => "GPUMAKE_REMOTE".into(),
        _ => format!("GPUMAKE_REMOTE_{}", key.replace('-', "_").to_uppercase()),
    }
}

fn text_of(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.trim().to_owned()),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Boolean(truth) => Ok(truth.to_string()),
        other => Err(format!(
            "it must be one value, not a TOML {}",
            other.type_str()
        )),
    }
}

fn read_table(file: &Path) -> Result<Table, SettingsError> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let text = match std::fs::read_to_string(file) {
        Ok(text) => text,
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(Table::new()),
        Err(error) => return Err(SettingsError::new(file.display(), error)),
    };
    let mut table: Table = text.parse().map_err(|error: toml::de::Error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        SettingsError::new(format!("{}:{line}", file.display()), error.message())
    })?;
    if (table.remove("version")).is_some_and(|it| text_of(&it).as_deref() != Ok(FORMAT)) {
        let problem =
            format!("this gpumake reads only `version = \"{FORMAT}\"`, so it may need an upgrade");
        return Err(SettingsError::new(file.display(), problem));
    }
    if let Some(unknown) = table.keys().find(|key| !KEYS.contains(&key.as_str())) {
        let problem = format!("`{unknown}` is not one of {}", KEYS.join(", "));
        return Err(SettingsError::new(file.display(), problem));
    }
    // TOML puts a line that is added at the end of a file into the last table.
    for (name, inner) in table
        .iter()
        .filter_map(|(name, value)| Some((name, value.as_table()?)))
    {
        if let Some(key) = KEYS.iter().find(|&&key| inner.contains_key(key)) {
            let problem = format!("`{key}` is under [{name}], and belongs above the first table");
            return Err(SettingsError::new(file.display(), problem));
        }
    }
    Ok(table)
}
