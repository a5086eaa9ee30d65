//! The text of `gpumake kernels`: a table for each vendor, in that vendor's terms.

use std::collections::HashMap;

use gpumake_report::kernels::{AmdFigures, Limit, NvidiaFigures, Row};

use crate::output::counted;
use crate::output::table::{self, Column, Column::Left, Column::Right};

const NVIDIA_COLUMNS: [Column; 11] = [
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

const AMD_COLUMNS: [Column; 13] = [
    Left("arch"),
    Right("VGPRs"),
    Right("AGPRs"),
    Right("SGPRs"),
    Right("spills"),
    Right("scratch"),
    Right("LDS"),
    Right("code"),
    Right("wave"),
    Right("block"),
    Right("occupancy"),
    Left("limited by"),
    Left("kernel"),
];

pub(super) fn describe(rows: &[Row]) -> Vec<String> {
    let Some(first) = rows.first() else {
        return vec!["No kernels found.".to_owned()];
    };
    let mut name_counts = HashMap::<_, usize>::new();
    for row in rows {
        *name_counts.entry((&row.name, row.arch)).or_default() += 1;
    }
    let name = |row: &Row| match name_counts[&(&row.name, row.arch)] {
        1 => row.name.clone(),
        _ => format!("{}  [{}]", row.name, row.file.display()),
    };
    let dynamic = first.dynamic_shared_bytes;
    let nvidia = vendor_table(
        NVIDIA_COLUMNS,
        rows,
        |row| Some(nvidia_cells(row, row.nvidia()?, name(row))),
        &format!(
            "(stored/loaded). Sizes are bytes; occupancy is with {dynamic} of dynamic shared memory."
        ),
    );
    let amd = vendor_table(
        AMD_COLUMNS,
        rows,
        |row| Some(amd_cells(row, row.amd()?, name(row))),
        &format!(
            "(VGPRs/SGPRs). Sizes are bytes; occupancy is waves per SIMD, with {dynamic} of \
             dynamic LDS."
        ),
    );
    Vec::from_iter(nvidia.into_iter().chain(amd)).join(&String::new())
}

/// The table of the rows that `cells` takes, if there are any, with a summary that ends in `legend`.
fn vendor_table<const N: usize>(
    columns: [Column; N],
    rows: &[Row],
    cells: impl Fn(&Row) -> Option<[String; N]>,
    legend: &str,
) -> Option<Vec<String>> {
    let (rows, cells): (Vec<_>, Vec<_>) = rows
        .iter()
        .filter_map(|row| Some((row, cells(row)?)))
        .unzip();
    let spilling = rows.iter().filter(|row| row.spills()).count();
    let kernels = counted(rows.len(), "kernel");
    let mut lines = table::lines(columns, cells);
    lines.push(format!("{kernels}, {spilling} with spills {legend}"));
    (!rows.is_empty()).then_some(lines)
}

fn nvidia_cells(row: &Row, figures: &NvidiaFigures, name: String) -> [String; 11] {
    let [occupancy, limits] = occupancy(row, |limit| limit.to_string());
    [
        row.arch.name(),
        row.registers.to_string(),
        spills(row.all_spill_store_bytes(), figures.all_spill_load_bytes()),
        row.stack_bytes.to_string(),
        row.shared_bytes.to_string(),
        figures.constant_bytes.to_string(),
        row.code_bytes.to_string(),
        row.block_size.to_string(),
        occupancy,
        limits,
        name,
    ]
}

fn amd_cells(row: &Row, figures: &AmdFigures, name: String) -> [String; 13] {
    let [occupancy, limits] = occupancy(row, |limit| match limit {
        Limit::Registers => "VGPRs".into(),
        Limit::SharedMemory => "LDS".into(),
        Limit::Warps => "waves".into(),
        other => other.to_string(),
    });
    let or_more = if figures.dynamic_stack { "+" } else { "" };
    [
        row.arch.name(),
        figures.vgprs.to_string(),
        figures.agprs.to_string(),
        figures.sgprs.to_string(),
        spills(figures.vgpr_spills.into(), figures.sgpr_spills.into()),
        format!("{}{or_more}", row.stack_bytes),
        row.shared_bytes.to_string(),
        row.code_bytes.to_string(),
        figures.wavefront_size.to_string(),
        row.block_size.to_string(),
        occupancy,
        limits,
        name,
    ]
}

fn spills(first: u64, second: u64) -> String {
    match (first, second) {
        (0, 0) => "-".into(),
        _ => format!("{first}/{second}"),
    }
}

/// The cells for occupancy and for what limits it.
fn occupancy(row: &Row, limit_name: fn(Limit) -> String) -> [String; 2] {
    let Some(occupancy) = &row.occupancy else {
        return ["?".into(), String::new()];
    };
    let percent = format!("{}%", occupancy.percent.round());
    let figure = match occupancy.waves_per_simd {
        Some(waves) => format!("{waves} ({percent})"),
        None => percent,
    };
    let limits = occupancy.limited_by.iter().copied().map(limit_name);
    [figure, Vec::from_iter(limits).join(", ")]
}
