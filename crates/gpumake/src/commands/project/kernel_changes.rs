//! The kernels whose machine code a build under `gpumake watch` has changed.

use std::collections::HashSet;

use gpumake_report::kernels::{Filter, Query, Row};

use super::arguments::ProjectArgs;
use crate::output::counted;
use crate::output::table::{self, Column::Left, Column::Right};

/// More than these would push the build's messages off the screen.
const ROWS_SHOWN: usize = 20;

pub(super) struct BuiltKernels(Vec<Row>);

impl BuiltKernels {
    pub(super) fn read(project: &ProjectArgs) -> anyhow::Result<Self> {
        let folder = project.request().layout()?.folder();
        let query = Query {
            inputs: Vec::from_iter(folder.is_dir().then_some(folder)),
            filter: Filter::default(),
            block_size: None,
            dynamic_shared_bytes: None,
        };
        Ok(Self(query.list()?.rows))
    }

    /// A table of the kernels that are new or differ. The first build has none.
    pub(super) fn changes_since(&self, before: &Self) -> Vec<String> {
        let known = before
            .0
            .iter()
            .map(|row| (&row.name, row.arch, row.code_hash));
        let mut known = HashSet::<_>::from_iter(known);
        let new = (self.0.iter()).filter(|row| known.insert((&row.name, row.arch, row.code_hash)));
        let changed = Vec::from_iter(new);
        if changed.is_empty() || before.0.is_empty() {
            return Vec::new();
        }
        let cells = changed.iter().take(ROWS_SHOWN).map(|row| {
            let namesakes = before
                .0
                .iter()
                .filter(|it| (&it.name, it.arch) == (&row.name, row.arch));
            let old = namesakes.max_by_key(|it| it.file == row.file);
            let figure = |of: fn(&Row) -> u64| match old {
                Some(old) => format!("{} -> {}", of(old), of(row)),
                None => format!("new: {}", of(row)),
            };
            [
                row.arch.to_string(),
                figure(|it| it.registers.into()),
                figure(Row::all_spill_store_bytes),
                row.name.clone(),
            ]
        });
        let columns = [
            Left("arch"),
            Right("registers"),
            Right("spilled bytes"),
            Left("kernel"),
        ];
        let mut lines = vec![format!("{} changed:", counted(changed.len(), "kernel"))];
        lines.extend(table::lines(columns, cells));
        lines.extend(
            (changed.len() > ROWS_SHOWN)
                .then(|| format!("and {} more", changed.len() - ROWS_SHOWN)),
        );
        lines
    }
}
