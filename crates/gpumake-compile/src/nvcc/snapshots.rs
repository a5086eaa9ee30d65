//! Snapshots of the plan for each mode of each toolkit, from dry runs that `scripts/record-dry-runs`
//! recorded. A step shows its artifacts, and how its command differs from nvcc's own.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use gpumake_engine::Command;

use super::arguments::Arguments;
use super::dry_run::{DryRun, Line};
use super::invocation::{Invocation, Paths};
use super::planner::Planner;
use super::windows;
use crate::CUTOFF_VARIABLE;
use crate::command_line::CommandLine;
use crate::formats::options_file::OptionsFiles;
use crate::pass_through::{Reason, Stop};
use crate::plan::{Step, check_edges};

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/dry-runs");

/// Each mode's name, arguments and dry run.
fn recorded(file: &Path) -> Vec<(String, String, String)> {
    let text = fs_err::read_to_string(file).unwrap();
    let read = |section: &str| {
        let (name, rest) = section.split_once(": ").unwrap();
        let (args, dry_run) = rest.split_once('\n').unwrap();
        (name.into(), args.into(), dry_run.into())
    };
    text.split("## ").skip(1).map(read).collect()
}

fn describe_plan(args: &str, dry_run: &str) -> Result<String, Stop> {
    let mut nvcc = Command::new("nvcc", "/project");
    nvcc.inherits_variables = false;
    let nvcc = nvcc.with_variable(CUTOFF_VARIABLE, "auto");
    let is_windows = dry_run.contains("#$ cl.exe ");
    let mut arguments = Arguments::new(is_windows);
    let args = Vec::from_iter(args.split(' ').map(String::from));
    arguments.take(&args, &mut OptionsFiles::new(&nvcc.directory))?;
    let scratch = Path::new(if is_windows {
        "S:/scratch/"
    } else {
        "/scratch"
    });
    let dry_run = match is_windows {
        true => windows::dry_run::read(dry_run, scratch)?,
        false => DryRun::read(dry_run)?,
    };
    let extension = arguments.output_kind().extension();
    let paths = Paths::new(scratch, arguments.output(), extension);
    let invocations = Invocation::read_all(&dry_run, &nvcc, &paths, Ok)?;
    let planner = Planner::new((&nvcc, &arguments), &dry_run, invocations, &paths)?;
    let steps = planner.steps(&arguments);
    check_edges(&steps, &paths.staged_output)?;
    let text = String::from_iter(steps.iter().map(|step| describe_step(step, &dry_run)));
    Ok(text.replace("S:/scratch/", "").replace("/scratch/", ""))
}

fn describe_step(step: &Step<'_>, dry_run: &DryRun) -> String {
    let command = &step.action.command;
    let own = Vec::from_iter(command.text_args());
    let differences = |line: &Line| match line {
        Line::Command(program, args) if Path::new(program) == command.program => {
            let removed = args.iter().filter(|arg| !own.contains(&arg.as_str()));
            let added = own
                .iter()
                .filter(|arg| !args.iter().any(|theirs| theirs == *arg));
            Some([
                removed.cloned().collect(),
                Vec::from_iter(added.map(|arg| (*arg).to_owned())),
            ])
        }
        _ => None,
    };
    let nearest = dry_run.lines.iter().filter_map(differences);
    let [removed, added] = nearest
        .min_by_key(|both| both.concat().len())
        .unwrap_or_default();
    let [needs, makes] = [&step.needs, &step.makes].map(|edges| {
        let names = (edges.iter()).map(|it| format!("{}({})", it.kind, it.path.display()));
        Vec::from_iter(BTreeSet::from_iter(names))
    });

    let mut text = format!("{} {}", step.name, step.action.variant)
        .trim_end()
        .to_owned()
        + "\n";
    for (label, items) in [
        ("needs", needs),
        ("makes", makes),
        ("drops", removed),
        ("adds ", added),
    ] {
        if !items.is_empty() {
            writeln!(text, "    {label} {}", items.join(" ")).unwrap();
        }
    }
    text
}

#[test]
fn every_mode_of_every_toolkit_has_its_plan() {
    let mut files = Vec::from_iter(
        fs_err::read_dir(RECORDINGS)
            .unwrap()
            .map(|it| it.unwrap().path()),
    );
    files.sort();
    assert_eq!(files.len(), 10);
    // For each mode, its different plans, each with the toolkits that have it.
    let mut modes = BTreeMap::<String, Vec<(String, String)>>::new();
    for file in &files {
        let toolkit = file.file_stem().unwrap().to_str().unwrap();
        for (mode, args, dry_run) in recorded(file) {
            let (plan, plans) = (
                describe_plan(&args, &dry_run).unwrap(),
                modes.entry(mode).or_default(),
            );
            match plans.iter_mut().find(|(_, other)| *other == plan) {
                Some((toolkits, _)) => write!(toolkits, " {toolkit}").unwrap(),
                None => plans.push((format!("# {toolkit}"), plan)),
            }
        }
    }
    for (mode, plans) in modes {
        let sections = plans
            .iter()
            .map(|(toolkits, plan)| format!("{toolkits}\n{plan}\n"));
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(mode, String::from_iter(sections));
        });
    }
}

/// The arguments and dry run of a plain object on CUDA 13.0.
fn object() -> (String, String) {
    let mut modes = recorded(&Path::new(RECORDINGS).join("cuda-13.0.txt")).into_iter();
    let (_, args, dry_run) = modes.find(|(mode, ..)| mode == "object").unwrap();
    (args, dry_run)
}

#[test]
fn an_untested_release_runs_cicc_as_it_is() {
    let (args, dry_run) = object();
    let plan = describe_plan(&args, &dry_run.replace("MAJOR__=13", "MAJOR__=99"));
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("untested_release", plan.unwrap());
    });
}

#[test]
fn a_strange_dry_run_is_passed_through() {
    let (args, dry_run) = object();
    for (usual, strange, reason) in [
        ("#$ ptxas", "#$ novel", Reason::UnknownPlan),
        ("#$ ptxas", "#$ ptxas /scratch/unknown", Reason::UnknownPlan),
        ("#$ ptxas", "#$ ptxas --options-file", Reason::SideFiles),
        (
            "-o \"/scratch/k.ptx",
            "-o \"/scratch/other.ptx",
            Reason::UnknownPlan,
        ),
        (
            "-o \"/scratch/k.ptx",
            "-o \"/elsewhere/k.ptx",
            Reason::UnknownPlan,
        ),
        ("-o \"k.o", "-o \"/scratch/k.o", Reason::UnknownPlan),
        (" --gen_module_id_file", "", Reason::UnknownPlan),
        (" -c ", " -c -flto ", Reason::HostIr),
    ] {
        let refusal = describe_plan(&args, &dry_run.replace(usual, strange)).unwrap_err();
        assert_eq!(refusal.reason(), reason, "{strange}");
    }
}
