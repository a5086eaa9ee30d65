//! `gpumake kernels`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gpumake_report::kernels::{Filter, Order, Query, Survey, Tolerance};
use gpumake_toolchain::binary::{Architecture, Format};

use super::inputs::Inputs;
use super::{check, kernel_table};
use crate::exit::{self, Outcome};
use crate::output::{counted, print, print_either, print_json_field, some_of, warn};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Keep kernels whose name contains this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,

    /// Keep these architectures: 90, sm_100f, gfx90a
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    archs: Vec<Architecture>,

    /// Keep kernels that spill
    #[arg(long, conflicts_with_all = ["save", "check"])]
    spills: bool,

    /// The column to sort by; figures put the worst first
    #[arg(long, value_name = "COLUMN", default_value = "name", value_parser =
        PossibleValuesParser::new(Order::NAMES.map(|order| order.0)).try_map(|it| it.parse::<Order>()))]
    sort: Order,

    /// Threads in a block, for occupancy [default: the kernel's launch bound, or else 256; for AMD,
    /// the size that the compiler's figure is for]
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
    /// are sgprs, spills, shared and occupancy [default: 0, and code=10%]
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
            print(kernel_table::describe(&survey.rows))?;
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
    for (format, code) in &survey.without_machine_code {
        let lack = match format {
            Format::Ptx => "PTX has no figures",
            Format::Spirv => "SPIR-V has no figures",
            Format::Bitcode => "bitcode has no figures until a device link",
            Format::LtoIr => "LTO IR has no figures until a device link",
            _ => "code of an unknown kind has no figures",
        };
        let files = some_of(code.files.iter().map(|it| it.display()));
        let archs = Vec::from_iter(code.archs.iter().map(String::as_str)).join(", ");
        warn(format!(
            "{lack}, and there is no machine code in {files} ({archs})"
        ));
    }
}
