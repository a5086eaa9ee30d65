//! Turns nvcc's dry run into steps that can run side by side. It starts nothing.
//!
//! Steps keep nvcc's order, which is the order of their messages. What waits for what follows from
//! the files alone.

use std::path::{Path, PathBuf};

use gpumake_engine::{Command, Engine};
use gpumake_toolchain::Environment;

use super::dryrun::{Line, Listing};
use super::step::{
    DEVICE_C, EMBEDDED, FATBIN, GENERATED_C, Kind, MAKES_MODULE_ID, MODULE_ID, REGISTRATION, STUB,
    Step,
};
use super::stub::Stub;
use super::words::Words;
use crate::{Reason, Stop, identity};

/// What cicc can do besides a full compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Views {
    None,
    /// Stop after the front end.
    FrontEnd,
    /// Give unoptimised IR too.
    Both,
}

/// The CUDA releases on which the tests run the cut-off. What its fingerprints are blind to is known
/// only by experiment, so on any other release the optimiser runs.
const TESTED_RELEASES: [((u32, u32), Views); 9] = [
    ((12, 6), Views::FrontEnd),
    ((12, 8), Views::FrontEnd),
    ((12, 9), Views::FrontEnd),
    ((13, 0), Views::Both),
    ((13, 1), Views::Both),
    ((13, 2), Views::Both),
    ((13, 3), Views::Both),
    ((13, 4), Views::Both),
    ((13, 5), Views::Both),
];

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) steps: Vec<Step>,
    /// Where the last step leaves the output.
    pub(super) product: PathBuf,
    pub(super) views: Views,
    /// The stub, if the host compile may start before its pass is over.
    pub(super) stub: Option<Stub>,
    pub(super) writes_depfile: bool,
    pub(super) listing: Listing,
}

impl Plan {
    /// The plan of `call`, which makes `output`, a file of the kind `extension`, and was
    /// told to keep its files in `scratch`. `unwrap` gives the command to run for each of nvcc's.
    pub(super) fn new(
        engine: &Engine,
        listing: Listing,
        call: &Command,
        (output, extension): (&Path, &str),
        scratch: &Path,
        mut unwrap: impl FnMut(Command) -> Result<Command, Stop>,
    ) -> Result<Self, Stop> {
        let mut plan = Self {
            steps: Vec::new(),
            // ptxas's input is known by its extension, whatever the user calls the output.
            product: scratch.join("+output").with_extension(extension),
            views: Views::None,
            stub: None,
            writes_depfile: listing.lines.contains(&Line::Dependencies),
            listing,
        };
        for line in &plan.listing.lines {
            if let Line::Command(words) = line {
                let command = plan.redirect(unwrap(plan.command(engine, words, call)?)?, output);
                plan.steps.push(Step::read(command, scratch)?);
            }
        }
        if !plan
            .steps
            .iter()
            .any(|step| step.outputs.contains(&plan.product))
        {
            return Err(Reason::UnknownPlan.of(format!("no stage writes {}", output.display())));
        }
        plan.views = views(&plan.steps);
        plan.name_passes();
        plan.separate_registrations();
        plan.prepare_device_passes(scratch);
        plan.split_host(scratch)?;
        plan.stub = plan.start_host_early(scratch);
        plan.check_order()?;
        Ok(plan)
    }

    /// The step that `reader` gets `file` from: the first that writes it.
    pub(super) fn writer(&self, file: &Path) -> Option<usize> {
        (self.steps.iter()).position(|step| step.outputs.iter().any(|output| output == file))
    }

    pub(super) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(move |step| step.kind == kind)
    }

    fn command(&self, engine: &Engine, words: &[String], call: &Command) -> Result<Command, Stop> {
        let mut command = call.without_args().args(&words[1..]);
        for (name, value) in &self.listing.variables {
            command = command.with_variable(name, value);
        }
        let program = identity::locate(Environment::new(engine), &command, Path::new(&words[0]));
        command.program = program.ok_or_else(|| Reason::Refused.of(format!("no {}", words[0])))?;
        Ok(command)
    }

    /// Has the output made in the scratch folder, so that it only ever appears whole.
    fn redirect(&self, command: Command, output: &Path) -> Command {
        let created = |path: &Path| format!("{FATBIN}={}", path.display());
        let command = command.replacing(created(output), created(&self.product));
        if gpumake_toolchain::program::file_name(&command.program) == "ptxas" {
            command.replacing(output, &self.product)
        } else if command.path("-o").is_some_and(|path| path == output) {
            command.with("-o", &self.product)
        } else {
            command
        }
    }

    /// Names each run of the preprocessor after the pass that reads it.
    fn name_passes(&mut self) {
        let passes: Vec<_> = self.of_kind(Kind::Cicc).cloned().collect();
        for step in self
            .steps
            .iter_mut()
            .filter(|step| step.kind == Kind::Preprocess)
        {
            let reader = passes.iter().find(|pass| pass.inputs[0] == step.outputs[0]);
            step.variant = reader.map_or("host", |pass| &pass.variant).to_owned();
        }
    }

    /// Every nvlink writes the same registration file, and the last one's counts.
    fn separate_registrations(&mut self) {
        let links = self
            .steps
            .iter_mut()
            .filter(|step| step.kind == Kind::Nvlink);
        for step in links.rev().skip(1).filter(|step| step.outputs.len() > 1) {
            let unused = step.outputs[1].with_added_extension(&step.variant);
            let option = |path: &Path| format!("{REGISTRATION}={}", path.display());
            step.command =
                (step.command.clone()).replacing(option(&step.outputs[1]), option(&unused));
            step.outputs[1] = unused;
        }
    }

    /// Puts before each cicc what the cut-off needs.
    fn prepare_device_passes(&mut self, scratch: &Path) {
        if self.views == Views::None {
            return;
        }
        for mut step in std::mem::take(&mut self.steps) {
            if step.kind == Kind::Cicc {
                ask_for_device_c(&mut step, scratch);
                let text = vec![step.inputs[0].clone()];
                let id = step.command.path(MODULE_ID).unwrap_or_default();
                if step.command.has(MAKES_MODULE_ID) {
                    self.steps.push(step.derive(Kind::ModuleId, text, vec![id]));
                } else {
                    self.steps
                        .push(step.derive(Kind::Anticipate, text, Vec::new()));
                }
            }
            self.steps.push(step);
        }
    }

    /// Takes the fatbin out of the host compile, which then needs nothing from ptxas: the compiler
    /// gets the fatbin's wrapper alone, and the assembler puts the bytes in.
    fn split_host(&mut self, scratch: &Path) -> Result<(), Stop> {
        let Some(mut host) = self.steps.pop_if(|step| step.kind == Kind::Host) else {
            return Ok(());
        };
        let Some(mut fatbinary) = self.steps.pop_if(|step| step.kind == Kind::Fatbinary) else {
            self.steps.push(Step {
                kind: Kind::PlainHost,
                ..host
            });
            return Ok(());
        };
        let unknown = || Reason::UnknownPlan.of(&fatbinary.command);
        let [fatbin, wrapper] =
            <[_; 2]>::try_from(fatbinary.outputs.clone()).map_err(|_| unknown())?;
        if host.command.words().any(|word| word.starts_with("-flto")) {
            return Err(Reason::HostIr.of("-flto"));
        }

        let mut query = fatbinary.derive(Kind::Wrapper, Vec::new(), vec![wrapper.clone()]);
        query.command = (query
            .command
            .without_starting("--image")
            .without_starting("--ident="))
        .without_starting(FATBIN);
        fatbinary.command = fatbinary.command.without_starting(EMBEDDED);
        fatbinary.outputs.pop();

        let stub = self
            .of_kind(Kind::Cudafe)
            .find_map(|step| step.command.path(STUB));
        let registration = self
            .of_kind(Kind::Nvlink)
            .last()
            .and_then(|step| step.command.path(REGISTRATION));
        host.inputs
            .extend(stub.map(|name| scratch.join(name)).or(registration));
        host.inputs.push(wrapper);
        let assembly = scratch.join("+host.s");
        let assemble = host.derive(
            Kind::Assemble,
            vec![assembly.clone(), fatbin],
            host.outputs.clone(),
        );
        host.outputs = vec![assembly];
        self.steps.extend([fatbinary, query, host, assemble]);
        Ok(())
    }

    /// Lets the host compile start from the stub of an anticipating front end.
    fn start_host_early(&mut self, scratch: &Path) -> Option<Stub> {
        let cudafe = self.of_kind(Kind::Cudafe).next()?;
        let stub = Stub::new(scratch, cudafe.command.value(STUB)?);
        let host = self.steps.iter().position(|step| step.kind == Kind::Host)?;
        let pass = self.writer(&stub.included)?;
        let [.., anticipate, pass] = &mut self.steps[..=pass] else {
            return None;
        };
        if anticipate.kind != Kind::Anticipate {
            return None;
        }
        anticipate.outputs.push(stub.included.clone());
        pass.command = pass.command.clone().with(STUB, &stub.written);
        pass.outputs.retain(|output| *output != stub.included);
        pass.outputs.push(stub.written.clone());
        let inputs = self.steps[host].inputs.clone();
        let early = self.steps[host].derive(Kind::EarlyHost, inputs, Vec::new());
        self.steps.insert(host, early);
        Some(stub)
    }

    /// The steps that the one at `index` waits for.
    pub(super) fn before(&self, index: usize) -> impl Iterator<Item = usize> {
        let step = &self.steps[index];
        let stub = self.stub.as_ref().filter(|_| step.kind == Kind::Host);
        let files = step.inputs.iter().chain(stub.map(|stub| &stub.written));
        // A module id can depend on the text of every pass.
        let makes_id = step.command.has(MAKES_MODULE_ID);
        let texts = (0..self.steps.len())
            .filter(move |other| makes_id && self.steps[*other].kind == Kind::Preprocess);
        (files.filter_map(|file| self.writer(file)))
            .chain(self.preparation(index))
            .chain(texts)
    }

    /// The step that prepares the cicc or host compile at `index`, which comes just before it.
    pub(super) fn preparation(&self, index: usize) -> Option<usize> {
        let kinds = [Kind::ModuleId, Kind::Anticipate, Kind::EarlyHost];
        (index.checked_sub(1)).filter(|before| kinds.contains(&self.steps[*before].kind))
    }

    fn check_order(&self) -> Result<(), Stop> {
        for (position, step) in self.steps.iter().enumerate() {
            let unmade =
                |input: &&PathBuf| self.writer(input).is_none_or(|writer| writer >= position);
            if let Some(input) = step.inputs.iter().find(unmade) {
                return Err(Reason::UnknownPlan.of(format!("no stage writes {}", input.display())));
            }
        }
        match self.of_kind(Kind::Host).count() + self.of_kind(Kind::PlainHost).count() {
            hosts
                if hosts <= 1
                    && self.of_kind(Kind::Assemble).count() == self.of_kind(Kind::Host).count() =>
            {
                Ok(())
            }
            _ => Err(Reason::UnknownPlan.of("a host compile that is not the last stage")),
        }
    }
}

/// Has cicc write the device code as C, as it does of its own accord in a `-c` compile.
fn ask_for_device_c(step: &mut Step, scratch: &Path) {
    for (option, extension) in [(GENERATED_C, "c"), (STUB, "stub.c"), (DEVICE_C, "gpu")] {
        if !step.command.has(option) {
            let path = scratch.join(format!("+{}.{extension}", step.variant));
            step.command = step.command.clone().with(option, &path);
            step.outputs.extend((option != GENERATED_C).then_some(path));
        }
    }
}

fn views(steps: &[Step]) -> Views {
    let part = |name| {
        steps
            .iter()
            .find_map(|step| step.command.value(name)?.parse::<u32>().ok())
    };
    let release = part("-D__CUDACC_VER_MAJOR__").zip(part("-D__CUDACC_VER_MINOR__"));
    let tested = TESTED_RELEASES
        .iter()
        .find(|(tested, _)| Some(*tested) == release);
    tested.map_or(Views::None, |(_, views)| *views)
}
