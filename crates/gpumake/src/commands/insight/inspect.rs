//! `gpumake inspect`.

use std::path::PathBuf;

use anyhow::bail;
use gpumake_report::inspect::{self, Compatibility, FailingModules, Inspection, Model};
use gpumake_toolchain::Version;
use gpumake_toolchain::binary::{Format, Search};

use crate::exit::{self, Outcome};
use crate::output::table::{self, Column::Left, Column::Right};
use crate::output::{counted, print_either, size, some_of};

/// The commonest problems are enough to act on; `--json` has them all.
const PROBLEMS_SHOWN: usize = 5;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// An object, archive, shared library, program, fatbin, cubin, PTX file, offload bundle or
    /// code object
    file: PathBuf,

    /// GPUs to hold it against: 8.6, sm_90, A100, gfx90a:xnack-, MI300X [default: this machine's]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    gpu: Vec<Model>,

    /// The driver's CUDA version, as nvidia-smi shows it: 12.4 [default: this machine's, or with
    /// --gpu any]
    #[arg(long, value_name = "VERSION", value_parser = inspect::driver_version)]
    driver: Option<Version>,

    /// Exit with 1 unless all its code runs on those GPUs
    #[arg(long)]
    check: bool,

    /// List every image, and not only their totals
    #[arg(long)]
    images: bool,

    /// Search the file's data too, for arrays that it loads itself [default: if nothing else is found]
    #[arg(long)]
    embedded: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub(super) fn run(self) -> Outcome {
        let search = if self.embedded {
            Search::Everywhere
        } else {
            Search::Registered
        };
        let inspection = Inspection::of(&self.file, search, &self.gpu, self.driver)?;
        if let Some(why) = inspection.why_no_gpu.as_ref().filter(|_| self.check) {
            bail!(
                "there is no GPU to check against: {why}\n\
                 hint: name one, as in --gpu 8.6 or --gpu gfx90a"
            );
        }
        let lines = self.describe(&inspection);
        print_either(self.json, &inspection, lines)?;
        exit::failure_if(self.check && !inspection.runs())
    }

    fn describe(&self, inspection: &Inspection) -> Vec<String> {
        let file = inspection.file.display();
        if inspection.images.is_empty() {
            return vec![format!("{file} holds no GPU code.")];
        }
        let images = counted(inspection.images.len(), "image");
        let modules = counted(inspection.modules, "module");
        let mut lines = vec![format!("{file}: {images} in {modules}"), String::new()];
        lines.extend(if self.images {
            each_image(inspection)
        } else {
            totals(inspection)
        });
        lines.push(String::new());
        if inspection.images.iter().any(|image| image.relocatable) {
            lines.push("It has relocatable code, which runs only after a device link.".into());
        }
        lines.extend(inspection.gpus.iter().flat_map(verdict));
        if let Some(why_no_gpu) = &inspection.why_no_gpu {
            lines.push(format!(
                "Not checked against a GPU: {why_no_gpu}. Name one with --gpu."
            ));
        }
        lines
    }
}

fn format_name(format: Format) -> String {
    String::from(match format {
        Format::Cubin | Format::CodeObject => "machine code",
        Format::Spirv => "SPIR-V",
        Format::Bitcode => "bitcode",
        Format::Ptx => "PTX",
        Format::LtoIr => "LTO IR",
        Format::Other => "other",
    })
}

fn totals(inspection: &Inspection) -> Vec<String> {
    let columns = [
        Left("arch"),
        Left("code"),
        Right("images"),
        Right("size"),
        Right("in file"),
    ];
    let rows = inspection.archs.iter().map(|total| {
        [
            total.arch.clone(),
            format_name(total.format),
            total.images.to_string(),
            size(total.bytes),
            size(total.stored_bytes),
        ]
    });
    table::lines(columns, rows)
}

fn each_image(inspection: &Inspection) -> Vec<String> {
    let columns = [
        Right("module"),
        Left("arch"),
        Left("code"),
        Right("size"),
        Right("in file"),
        Left("member"),
    ];
    let rows = inspection.images.iter().map(|image| {
        [
            image.module.to_string(),
            image.arch.clone(),
            format_name(image.format),
            size(image.bytes),
            size(image.stored_bytes),
            image.member.clone().unwrap_or_default(),
        ]
    });
    table::lines(columns, rows)
}

fn verdict(fit: &Compatibility) -> Vec<String> {
    let (model, driver) = (fit.device.model, fit.device.driver);
    let gpu = match (model, &fit.device.name) {
        (Model::Nvidia(capability), Some(name)) => format!("{name} ({capability})"),
        (Model::Nvidia(capability), None) => format!("a GPU of compute capability {capability}"),
        (Model::Amd(target), _) => target.to_string(),
    };
    let driver = driver.map(|version| format!(" with a driver for CUDA {version}"));
    let device = gpu + &driver.unwrap_or_default();
    let ways = [
        (fit.machine_code_modules, "machine code"),
        (fit.ptx_modules, "PTX, compiled as it loads"),
        (fit.spirv_modules, "SPIR-V, compiled as it loads"),
        (fit.bitcode_modules, "bitcode, after a device link"),
    ];
    let ways = ways.into_iter().filter(|way| way.0 > 0);
    let ways = ways.map(|(count, way)| format!("{} from {way}", counted(count, "module")));
    let ways = Vec::from_iter(ways).join(" and ");
    let mut lines = vec![match (fit.runs, ways.is_empty()) {
        (true, _) => format!("Runs on {device}: {ways}."),
        (false, true) => format!("Does not run on {device}."),
        (false, false) => format!("Runs only in part on {device}: {ways}."),
    }];
    if !fit.only_as.is_empty() {
        let ids = Vec::from_iter(fit.only_as.iter().map(ToString::to_string)).join(" or ");
        lines.push(format!("  But only where `rocminfo` shows {ids}."));
    }
    let problems = fit.problems.iter().take(PROBLEMS_SHOWN);
    lines.extend(problems.flat_map(|problem| reasons(problem, model)));
    if let Some(rest) = fit
        .problems
        .get(PROBLEMS_SHOWN..)
        .filter(|it| !it.is_empty())
    {
        let modules = counted(rest.iter().map(|it| it.modules).sum(), "more module");
        lines.push(format!(
            "  No kernel image in {modules}; --json has the reasons."
        ));
    }
    if !fit.runs && !ways.is_empty() {
        lines.push("  A library that picks its kernels by GPU may never launch these.".into());
    }
    lines
}

fn reasons(problem: &FailingModules, gpu: Model) -> Vec<String> {
    let mut modules = counted(problem.modules, "module");
    if !problem.members.is_empty() {
        modules = format!("{modules} ({})", some_of(problem.members.iter()));
    }
    let arch = match gpu {
        Model::Nvidia(capability) => capability.number().to_string(),
        Model::Amd(target) => target.processor.to_string(),
    };
    let hint = match problem.needs_driver {
        Some(version) => format!(
            "update the driver to one for CUDA {version}, or build for sm_{arch} with a toolkit \
             that this driver knows"
        ),
        None => format!("build it with {arch} in the list of architectures"),
    };
    let mut lines = vec![format!("  No kernel image in {modules}:")];
    lines.extend(problem.reasons.iter().map(|reason| format!("    {reason}")));
    lines.push(format!("    hint: {hint}"));
    lines
}
