//! Resolves what a `[[tune]]` table says about one size: its space, launch and reference.

use std::time::Duration;

use indexmap::IndexMap;

use super::constants::Constants;
use super::formula::Formula;
use super::{Configuration, Kernel, Problem, Recipe, Space, parameter_list};
use crate::files::Files;
use crate::manifest::tune::{FormulaText, TuneTable};
use crate::manifest::{Located, Mistake, Scalar, Text, TextOrTable};
use crate::scope::Scope;

const DEFAULT_CONFIGURATION: &str = "default";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The tuned kernel of one repeat of `table`, and its problem.
pub(super) fn resolve(
    table: &TuneTable,
    scope: &Scope<'_>,
    files: Files<'_>,
    recipe: &Recipe,
) -> Result<(Kernel, Problem), Mistake> {
    let mut constants = Constants::new(scope, recipe.precision);
    let size = constants.define_size(table)?;
    let space = constants.space(table, recipe.language)?;
    let mut named = IndexMap::new();
    for (name, values) in &table.configurations {
        named.insert(name.as_str(), configuration(name, values, &space, scope)?);
    }
    if !named.contains_key(DEFAULT_CONFIGURATION) {
        named.insert(DEFAULT_CONFIGURATION, space.first()?);
    }
    let reader = KernelReader {
        scope,
        files,
        space: &space,
    };
    let kernel = reader.tuned(table)?;
    let default = named[DEFAULT_CONFIGURATION].clone();
    let reference = reader.reference(table, &kernel, &named)?;
    kernel.launch(&space, &default)?;
    reference.0.launch(&space, &reference.1)?;
    let problem = Problem {
        arguments: constants.arguments(table)?,
        timeout: table
            .timeout
            .as_ref()
            .map_or(Ok(DEFAULT_TIMEOUT), Located::timeout)?,
        named: named.into_values().collect(),
        size,
        space,
        default,
        reference,
    };
    Ok((kernel, problem))
}

/// A named configuration. A parameter that it leaves out takes its first value.
fn configuration(
    name: &Text,
    written: &IndexMap<Text, Located<Scalar>>,
    space: &Space,
    scope: &Scope<'_>,
) -> Result<Configuration, Mistake> {
    let parameters = &space.parameters;
    let mut configuration = Configuration(parameters.iter().map(|each| each.values[0]).collect());
    for (key, value) in written {
        let names = || parameters.iter().map(|parameter| parameter.name.as_str());
        let Some(index) = names().position(|known| known == key.value) else {
            let mistake = key.mistake(format!("unknown parameter `{key}`"));
            return Err(mistake.suggest(key, names()));
        };
        let (parameter, value) = (&parameters[index], scope.one_as_text(value)?);
        configuration.0[index] = parameter
            .encode(&parameter_list::value(&value))
            .ok_or_else(|| {
                let mistake = value.mistake(format!("{value} is not among the values of `{key}`"));
                mistake.suggest(&value, parameter.words.iter().map(String::as_str))
            })?;
    }
    let Some(constraint) = space.broken_constraint(&configuration)? else {
        return Ok(configuration);
    };
    // If nothing meets the constraints, they are at fault and not this configuration.
    space.first()?;
    let with_values = constraint.with_values(space.bind(&space.values(&configuration)));
    Err(name.mistake(format!(
        "the configuration `{name}` breaks the constraint{with_values}"
    )))
}

struct KernelReader<'a> {
    scope: &'a Scope<'a>,
    files: Files<'a>,
    space: &'a Space,
}

impl KernelReader<'_> {
    fn tuned(&self, table: &TuneTable) -> Result<Kernel, Mistake> {
        let source = self.files.file(&self.scope.one(&table.source)?)?;
        let stem = source.file_stem().unwrap_or_default().to_string_lossy();
        let shared_bytes = table.shared_memory.as_ref();
        Ok(Kernel {
            function: match &table.kernel {
                Some(name) => self.scope.one(name)?,
                None => table.source.with(stem.into_owned()),
            },
            block: self.dimensions(&table.block)?,
            grid: self.dimensions(&table.grid)?,
            shared_bytes: shared_bytes.map(|bytes| self.formula(bytes)).transpose()?,
            source,
        })
    }

    fn reference(
        &self,
        table: &TuneTable,
        tuned: &Kernel,
        named: &IndexMap<&str, Configuration>,
    ) -> Result<(Kernel, Configuration), Mistake> {
        let default = named[DEFAULT_CONFIGURATION].clone();
        let Some(reference) = &table.reference else {
            return Ok((tuned.clone(), default));
        };
        match &reference.value {
            TextOrTable::Text(name) => {
                let found = named.get(name.as_str()).ok_or_else(|| {
                    let mistake = reference.mistake(format!("unknown configuration `{name}`"));
                    mistake.suggest(name, named.keys().copied())
                });
                Ok((tuned.clone(), found?.clone()))
            }
            TextOrTable::Table(other) => {
                let source = other.source.as_ref().unwrap_or(&table.source);
                let kernel = Kernel {
                    source: self.files.file(&self.scope.one(source)?)?,
                    function: self.scope.one(&other.kernel)?,
                    block: self.dimensions(&other.block)?,
                    grid: self.dimensions(&other.grid)?,
                    shared_bytes: None,
                };
                Ok((kernel, default))
            }
        }
    }

    fn dimensions(&self, written: &Located<Vec<FormulaText>>) -> Result<Vec<Formula>, Mistake> {
        if !(1..=3).contains(&written.len()) {
            return Err(written.mistake("a launch has one, two or three dimensions"));
        }
        written.iter().map(|each| self.formula(each)).collect()
    }

    fn formula(&self, written: &FormulaText) -> Result<Formula, Mistake> {
        let text = self.scope.one_as_text(written)?;
        Formula::parse(&text, &self.space.names, &self.space.parameters)
    }
}
