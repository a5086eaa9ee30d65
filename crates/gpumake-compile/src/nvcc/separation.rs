//! Takes apart a call of nvcc that has several sources, or that compiles and links, into calls that
//! can be cached: one for each source, and then the link.

use std::collections::HashSet;
use std::path::Path;

use gpumake_engine::{Command, Digest, Output, Scratch};
use gpumake_toolchain::Language;
use gpumake_toolchain::flags::nvcc_arguments::{self, Argument};
use gpumake_toolchain::flags::nvcc_options::{OutputKind, Role};

use crate::driver::text_args;
use crate::scratch;

const OWN_WARNING: &[u8] = b"nvcc warning ";

pub(crate) struct Separation {
    pub(crate) compiles: Vec<Command>,
    pub(crate) link: Option<Command>,
    /// Holds the objects of a link.
    _objects: Option<Scratch>,
}

impl Separation {
    /// `None` unless each argument is sure to mean the same in the separate calls.
    pub(crate) fn of(nvcc: &Command) -> Option<Self> {
        let words = text_args(nvcc).ok()?;
        let arguments = read(&words)?;
        for name in nvcc_arguments::VARIABLES {
            let added =
                nvcc_arguments::split_variable(nvcc.variable(name).unwrap_or_default().to_str()?);
            let is_neutral = |it: &Argument| is_for_both(it) && !it.is("x");
            read(&added)?.iter().all(is_neutral).then_some(())?;
        }
        let has_language = arguments.iter().any(|it| it.is("x"));
        let is_source = |it: &Argument| {
            let language = Language::of_object_source(it.typed[0].as_ref());
            it.option.is_none() && (has_language || language.is_some())
        };
        let links = !(arguments.iter()).any(|it| matches!(role(it), Some(Role::Mode(_))));
        let fits = |it: &Argument| match role(it) {
            None => links || is_source(it),
            Some(Role::Output | Role::Links) => links,
            Some(Role::Mode(kind)) => kind != OutputKind::DeviceLink,
            Some(Role::Depfile | Role::UserDepfile | Role::PhonyTargets | Role::OutputFolder) => {
                !links
            }
            _ => is_for_both(it),
        };
        // Sources with one name would write one output.
        let (mut stems, mut inputs) = (
            HashSet::new(),
            arguments.iter().filter(|it| it.option.is_none()),
        );
        let are_distinct =
            links || inputs.all(|it| stems.insert(Path::new(&it.typed[0]).file_stem()));
        (are_distinct && arguments.iter().all(fits)).then_some(())?;

        let call = Digest::of(format!("{:?} {:?}", nvcc.directory, nvcc.args)).to_string();
        let objects = match links {
            true => Some(objects_folder(nvcc, &call[..16])?),
            false => None,
        };
        let is_shared =
            |it: &&Argument| !matches!(role(it), None | Some(Role::Output | Role::Links));
        let shared = arguments.iter().filter(is_shared).flat_map(|it| it.typed);
        let (mut compiles, mut link) = (Vec::new(), nvcc.without_args());
        for argument in arguments.iter().filter(|it| !it.is("x")) {
            if !is_source(argument) {
                link = link.args(argument.typed);
                continue;
            }
            let mut compile = nvcc
                .without_args()
                .args(shared.clone())
                .args(argument.typed);
            if let Some(folder) = &objects {
                let stem = Path::new(&argument.typed[0]).file_stem()?.display();
                // As with nvcc, the members of two archives that `-lib` makes have different names.
                let name = format!("{call:.8}_{}_{stem}.o", compiles.len());
                let object = folder.path().join(name);
                compile = compile.args(["-c", "-o"]).arg(&object);
                link = link.arg(object);
            }
            compiles.push(compile);
        }
        Some(Self {
            compiles,
            link: links.then_some(link),
            _objects: objects,
        })
    }

    /// The messages of the calls in order, with the status of the last. nvcc warns of its own
    /// options only once.
    pub(crate) fn join(outputs: impl IntoIterator<Item = Output>) -> Output {
        let (mut joined, mut warnings) = (Output::default(), Vec::new());
        for output in outputs {
            for line in output.stderr.split_inclusive(|byte| *byte == b'\n') {
                if !warnings.iter().any(|it: &Vec<u8>| it == line) {
                    joined.stderr.extend(line);
                    warnings.extend(line.starts_with(OWN_WARNING).then(|| line.to_vec()));
                }
            }
            joined.stdout.extend(output.stdout);
            joined.status = output.status;
        }
        joined
    }
}

/// `None` for an input.
fn role(argument: &Argument<'_>) -> Option<Role> {
    argument.option.map(|it| it.role)
}

fn is_for_both(argument: &Argument<'_>) -> bool {
    use Role::{Forwarding, HostCompiler, Neutral, Scheduling};
    matches!(
        role(argument),
        Some(Neutral | HostCompiler | Forwarding | Scheduling)
    )
}

/// `None` if an option is unknown, so that its value could be taken for an input.
fn read(words: &[String]) -> Option<Vec<Argument<'_>>> {
    let is_clear =
        |it: &Argument| (it.option.is_some() || !it.typed[0].starts_with('-')) && !it.lacks_value();
    nvcc_arguments::read(words)
        .map(|it| is_clear(&it).then_some(it))
        .collect()
}

/// A result can be tied to its object's path, so the same call has the same folder if that is free.
fn objects_folder(nvcc: &Command, call: &str) -> Option<Scratch> {
    let named = Scratch::named(&scratch::parent(nvcc), call);
    named.ok().or_else(|| scratch::for_command(nvcc).ok())
}
