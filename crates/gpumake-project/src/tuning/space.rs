//! The configurations that a kernel's parameters and constraints allow.

use super::formula::{Bindings, Formula};
use super::{Parameter, Size, Values};
use crate::manifest::{Mistake, Text};

/// A value for each parameter of a [`Space`], in its order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Configuration(pub Vec<i64>);

/// Parameters with constraints. The configurations are enumerated only on request, since there may
/// be billions.
#[derive(Clone, Debug)]
pub struct Space {
    /// The parameters, in the manifest's order.
    pub parameters: Vec<Parameter>,
    /// The names of the parameters, then of the constants.
    pub(super) names: Vec<String>,
    constants: Vec<i64>,
    pub(super) constraints: Vec<Formula>,
}

impl Space {
    /// A space whose `constraints` may name its `parameters` and the `constants`.
    pub fn new(
        parameters: Vec<Parameter>,
        constants: &Size,
        constraints: &[Text],
    ) -> Result<Self, Mistake> {
        let names = parameters.iter().map(|parameter| &parameter.name);
        let names: Vec<_> = names.chain(constants.0.keys()).cloned().collect();
        let constraints = constraints
            .iter()
            .map(|text| Formula::parse(text, &names, &parameters));
        Ok(Self {
            constraints: constraints.collect::<Result<_, _>>()?,
            constants: constants.0.values().copied().collect(),
            parameters,
            names,
        })
    }

    /// Whether `configuration`, made of the parameters' values, meets every constraint.
    pub fn allows(&self, configuration: &Configuration) -> Result<bool, Mistake> {
        Ok(self.broken_constraint(configuration)?.is_none())
    }

    /// `configuration` with its parameters' names.
    pub fn describe(&self, configuration: &Configuration) -> Values {
        let pairs = std::iter::zip(&self.parameters, &configuration.0);
        pairs
            .map(|(parameter, number)| (parameter.name.clone(), parameter.decode(*number)))
            .collect()
    }

    /// The macros that give a kernel `configuration`.
    pub fn macros(&self, configuration: &Configuration) -> Values {
        let pairs = std::iter::zip(&self.parameters, &configuration.0);
        pairs
            .flat_map(|(parameter, number)| parameter.macros(*number))
            .collect()
    }

    /// The configuration that `values` describes, if this space has it.
    pub fn find(&self, values: &Values) -> Option<Configuration> {
        let value = |parameter: &Parameter| parameter.encode(values.0.get(&parameter.name)?);
        let found = Configuration(self.parameters.iter().map(value).collect::<Option<_>>()?);
        let is_whole = values.0.len() == found.0.len();
        (is_whole && self.allows(&found) == Ok(true)).then_some(found)
    }

    /// The first constraint that fails. They are checked in order, so that one can guard against a
    /// division by zero in the next.
    pub(super) fn broken_constraint(
        &self,
        configuration: &Configuration,
    ) -> Result<Option<&Formula>, Mistake> {
        let values = self.values(configuration);
        for constraint in &self.constraints {
            if constraint.evaluate(self.bind(&values))? == 0 {
                return Ok(Some(constraint));
            }
        }
        Ok(None)
    }

    /// The value of each of [`Self::names`].
    pub(super) fn values(&self, configuration: &Configuration) -> Vec<i64> {
        [&configuration.0[..], &self.constants].concat()
    }

    pub(super) fn bind<'a>(&'a self, values: &'a [i64]) -> Bindings<'a> {
        Bindings {
            names: &self.names,
            values,
            parameters: &self.parameters,
        }
    }
}
