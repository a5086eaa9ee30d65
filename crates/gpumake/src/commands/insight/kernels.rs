//! `gpumake kernels`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gpumake_report::kernels::{Filter, Order, Query, Row, Survey, Tolerance};
use gpumake_toolchain::arch::Arch;

use super::check;
use super::inputs::Inputs;
use crate::exit::{self, Outcome};
use crate::output::table::{self, Column::Left, Column::Right};
use crate::output::{counted, print, print_either, print_json_field, some_of, warn};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Keep kernels whose name contains this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,

    /// Keep these architectures
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    archs: Vec<Arch>,

    /// Keep kernels that spill
    #[arg(long, conflicts_with_all = ["save", "check"])]
    spills: bool,

    /// The column to sort by; figures put the worst first
    #[arg(long, value_name = "COLUMN", default_value = "name", value_parser =
        PossibleValuesParser::new(Order::NAMES.map(|order| order.0)).try_map(|it| it.parse::<Order>()))]
    sort: Order,

    /// Threads in a block, for occupancy [default: the kernel's launch bound, or else 256]
    #[arg(long, value_name = "THREADS", value_parser = clap::value_parser!(u32).range(1..=1024))]
    block_size: Option<u32>,

    /// Dynamic shared memory for each block, for occupancy: 4096, 48KiB [default: 0]
    #[arg(long, value_name = "SIZE")]
    dynamic_shared: Option<ByteSize>,

    /// Write the figures to a baseline
    #[arg(long, value_name = "FILE", conflicts_with = "check")]
    save: Option<PathBuf>,

    /// Exit with 1 if a kernel is worse than in a baseline, at that baseline's launch
    #[arg(long, value_name = "FILE")]
    check: Option<PathBuf>,

    /// How much worse a figure may get: registers=2, code=25%, stack=any, or 5% for all. The others
    /// are spills, shared and occupancy [default: 0, and code=10%]
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "check")]
    tolerance: Vec<Tolerance>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    inputs: Inputs,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        let query = self.query()?;
        if let Some(path) = &self.check {
            return self.check(&query, path);
        }
        let mut survey = match &self.save {
            Some(path) => query.save(path)?,
            None => query.list()?,
        };
        warn_of_gaps(&survey);
        self.sort.sort(&mut survey.rows);
        if let Some(path) = &self.save {
            let count = counted(survey.rows.len(), "kernel");
            anstream::eprintln!("Saved {count} to {}", path.display());
        }
        if self.json {
            print_json_field("kernels", &survey.rows)?;
        } else if self.save.is_none() {
            print(describe(&survey.rows))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn check(&self, query: &Query, path: &Path) -> Outcome {
        let (survey, comparison) = query.check(path, &self.tolerance)?;
        warn_of_gaps(&survey);
        print_either(self.json, &comparison, check::describe(&comparison))?;
        exit::failure_if(!comparison.worse.is_empty())
    }

    fn query(&self) -> anyhow::Result<Query> {
        Ok(Query {
            inputs: self.inputs.paths()?,
            filter: Filter {
                text: self.filter.clone(),
                archs: self.archs.clone(),
                spills: self.spills,
            },
            block_size: self.block_size,
            dynamic_shared_bytes: self.dynamic_shared.map(|size| size.as_u64()),
        })
    }
}

fn warn_of_gaps(survey: &Survey) {
    survey.unreadable.iter().for_each(warn);
    if !survey.without_machine_code.is_empty() {
        let files = some_of(survey.without_machine_code.iter().map(|it| it.display()));
        warn(format!(
            "PTX has no figures, and there is no machine code in {files}"
        ));
    }
}

fn describe(rows: &[Row]) -> Vec<String> {
    let Some(first) = rows.first() else {
        return vec!["No kernels found.".to_owned()];
    };
    let mut name_counts = HashMap::<_, usize>::new();
    for row in rows {
        *name_counts.entry((&row.name, row.arch)).or_default() += 1;
    }
    let columns = [
        Left("arch"),
        Right("registers"),
        Right("spills"),
        Right("stack"),
        Right("shared"),
        Right("constant"),
        Right("code"),
        Right("block"),
        Right("occupancy"),
        Left("limited by"),
        Left("kernel"),
    ];
    let rows_of_cells =
        (rows.iter()).map(|row| cells(row, name_counts[&(&row.name, row.arch)] > 1));
    let mut lines = table::lines(columns, rows_of_cells);
    let spilling = rows.iter().filter(|row| row.spills()).count();
    lines.push(format!(
        "{}, {spilling} with spills (stored/loaded). Sizes are bytes; occupancy is with {} of \
         dynamic shared memory.",
        counted(rows.len(), "kernel"),
        first.dynamic_shared_bytes
    ));
    lines
}

fn cells(row: &Row, is_ambiguous: bool) -> [String; 11] {
    let (percent, limits) = match &row.occupancy {
        Some(occupancy) => (
            format!("{}%", occupancy.percent.round()),
            Vec::from_iter(occupancy.limited_by.iter().map(ToString::to_string)).join(", "),
        ),
        None => ("?".to_owned(), String::new()),
    };
    let spills = format!(
        "{}/{}",
        row.all_spill_store_bytes(),
        row.all_spill_load_bytes()
    );
    let name_and_file = format!("{}  [{}]", row.name, row.file.display());
    [
        format!("sm_{}", row.arch),
        row.registers.to_string(),
        if row.spills() { spills } else { "-".into() },
        row.stack_bytes.to_string(),
        row.shared_bytes.to_string(),
        row.constant_bytes.to_string(),
        row.code_bytes.to_string(),
        row.block_size.to_string(),
        percent,
        limits,
        if is_ambiguous {
            name_and_file
        } else {
            row.name.clone()
        },
    ]
}
