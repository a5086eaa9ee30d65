//! The constants that the formulas of one problem can use, and the search space built with them.

use gpumake_toolchain::Language;
use gpumake_toolchain::identifier::is_identifier;

use super::formula::{Bindings, Formula};
use super::{Element, Size, Space, parameter_list};
use crate::manifest::tune::{FormulaText, TuneTable};
use crate::manifest::{Mistake, Text};
use crate::scope::Scope;

/// The names whose values hold throughout one problem: its size, and facts of its precision.
pub(super) struct Constants<'a> {
    pub(super) scope: &'a Scope<'a>,
    names: Vec<String>,
    values: Vec<i64>,
}

impl<'a> Constants<'a> {
    pub(super) fn new(scope: &'a Scope<'a>, precision: Option<Element>) -> Self {
        let facts = precision.into_iter().flat_map(|element| {
            let number = element.precision_number().unwrap_or_default();
            [
                ("PRECISION".to_owned(), number),
                ("ELEMENT_BYTES".to_owned(), element.bytes() as i64),
            ]
        });
        let (names, values) = facts.unzip();
        Self {
            scope,
            names,
            values,
        }
    }

    /// Defines each dimension, which those after it may name.
    pub(super) fn define_size(&mut self, table: &TuneTable) -> Result<Size, Mistake> {
        let define = |(name, written): (&Text, &FormulaText)| {
            self.check_new_name(name)?;
            let value = self.integer(written)?;
            self.names.push(name.value.clone());
            self.values.push(value);
            Ok((name.value.clone(), value))
        };
        table.size.iter().map(define).collect()
    }

    fn check_new_name(&self, name: &Text) -> Result<(), Mistake> {
        if !is_identifier(name) || name.parse::<bool>().is_ok() {
            let mistake = name.mistake(format!("`{name}` cannot be a name in a formula or in C"));
            Err(mistake.hint("use letters, digits and `_`, and start with a letter"))
        } else if self.names.contains(name) {
            let message = format!("`{name}` already names a dimension or the precision");
            Err(name.mistake(message))
        } else {
            Ok(())
        }
    }

    pub(super) fn integer(&self, written: &FormulaText) -> Result<i64, Mistake> {
        self.formula(written)?.evaluate(self.bindings())
    }

    pub(super) fn count(&self, written: &FormulaText) -> Result<u64, Mistake> {
        self.formula(written)?.count(self.bindings(), 1)
    }

    fn formula(&self, written: &FormulaText) -> Result<Formula, Mistake> {
        Formula::parse(&self.scope.one_as_text(written)?, &self.names, &[])
    }

    fn bindings(&self) -> Bindings<'_> {
        Bindings {
            names: &self.names,
            values: &self.values,
            parameters: &[],
        }
    }

    pub(super) fn space(&self, table: &TuneTable, language: Language) -> Result<Space, Mistake> {
        table
            .parameters
            .keys()
            .try_for_each(|name| self.check_new_name(name))?;
        let parameters = parameter_list::read(table, self.scope, language)?;
        let constants = std::iter::zip(self.names.clone(), self.values.clone()).collect();
        Space::new(parameters, &constants, &self.scope.all(&table.constraints)?)
    }
}
