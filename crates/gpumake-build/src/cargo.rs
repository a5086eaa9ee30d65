//! The conversation with Cargo: the variables that it sets, and the instructions that it reads.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use gpumake_engine::{Command, Config, Engine};
use gpumake_toolchain::{Environment, Notice};

use crate::error::Failure;
use crate::{Error, ErrorKind, Result, library_path};

/// This script's calls that have made their files.
static SUCCEEDED: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// One call of the builder, as Cargo sees it.
pub(crate) struct Cargo {
    pub(crate) environment: Environment<'static>,
    /// The crate's root.
    pub(crate) root: PathBuf,
    pub(crate) out: PathBuf,
    /// The target's triple, if it is not this machine's.
    pub(crate) cross_target: Option<String>,
    library_path: Option<OsString>,
    watched: Mutex<BTreeSet<OsString>>,
    always_rerun: AtomicBool,
}

impl Cargo {
    /// Does a `method`'s `work`, which makes files called `name`, then tells Cargo when to do it again.
    /// It does so after a failure too, which a build script may choose to survive.
    pub(crate) fn run(
        method: &str,
        name: &str,
        work: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if name.is_empty() || name.starts_with('-') || !name.chars().all(is_plain) {
            let hint = "use letters, digits, `_` and `-`, as in \"kernels\"";
            return Err(Error::setting(
                format!("{name:?} cannot name a library or a set of modules"),
                hint,
            ));
        }
        let call = format!("{method}({name:?})");
        let succeeded = || SUCCEEDED.lock().unwrap_or_else(PoisonError::into_inner);
        if succeeded().contains(&call) {
            let message = format!("a second `{call}` would replace the first one's files");
            return Err(Error::setting(message, "give each its own name"));
        }
        let cargo = Self::new()?;
        let result = work(&cargo).inspect(|()| succeeded().push(call));
        let kind = result.as_ref().err().map(Error::kind);
        if matches!(
            kind,
            Some(ErrorKind::Compile | ErrorKind::Io | ErrorKind::Setting)
        ) {
            // What a failed build has read, or missed, is not known.
            cargo.always_rerun();
        }
        cargo.print_triggers();
        result
    }

    fn new() -> Result<Self> {
        // Cargo tracks its own variables, so these are read directly.
        let given = |name| {
            let missing = || {
                Error::setting(
                    format!("{name} is not set"),
                    "call gpumake-build from build.rs",
                )
            };
            std::env::var_os(name).ok_or_else(missing)
        };
        let (target, host) = (given("TARGET")?, given("HOST")?);
        let triple = target.to_string_lossy();
        Ok(Self {
            environment: for_target(Environment::new(engine().ok()), &triple, target != host),
            root: given("CARGO_MANIFEST_DIR")?.into(),
            out: given("OUT_DIR")?.into(),
            cross_target: (target != host).then(|| triple.into_owned()),
            library_path: library_path::of_user(),
            watched: Mutex::default(),
            always_rerun: AtomicBool::new(false),
        })
    }

    /// Whether this is docs.rs, which has no toolkit and links nothing.
    pub(crate) fn only_documents(&self) -> bool {
        self.environment.get("DOCS_RS").is_some()
    }

    pub(crate) fn is_offline(&self) -> bool {
        self.environment
            .text("CARGO_NET_OFFLINE")
            .is_some_and(|value| value == "true")
    }

    /// `program`, to run in the crate's root with the user's own library path, and with its
    /// temporary files in `OUT_DIR`, unless nvcc would stumble on that path.
    pub(crate) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program, &self.root);
        if let Some(folders) = &self.library_path {
            command = command.with_variable(library_path::VARIABLE, folders);
        }
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "/_-+.".contains(letter);
        match self.out.to_str().filter(|out| out.chars().all(is_plain)) {
            Some(out) => command.with_variable("TMPDIR", out),
            None => command,
        }
    }

    /// A path as a [`command`](Self::command) names it: from the crate's root if it is within, so
    /// that `__FILE__` is the same in every checkout, and never like an option.
    pub(crate) fn argument(&self, path: &Path) -> PathBuf {
        let path = path.strip_prefix(&self.root).unwrap_or(path);
        match path.as_os_str().as_encoded_bytes() {
            [] | [b'-' | b'@' | b'=', ..] => Path::new(".").join(path),
            _ => path.to_owned(),
        }
    }

    /// Has the script run again when a file changes, or anything in a folder.
    pub(crate) fn watch(&self, path: &Path) {
        let mut watched = self.watched.lock().unwrap_or_else(PoisonError::into_inner);
        // Every source names the same few hundred headers, so this does as little as it can.
        watched.insert(path.into());
    }

    /// Has the script run in every build, for inputs that are not known.
    pub(crate) fn always_rerun(&self) {
        self.always_rerun.store(true, Ordering::Relaxed);
    }

    fn print_triggers(self) {
        let watched = self
            .watched
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let own = self.environment.names_read();
        let variables = own.iter().map(String::as_str).chain(Config::VARIABLES);
        for variable in variables.collect::<BTreeSet<_>>() {
            instruct("rerun-if-env-changed", variable);
        }
        let mut always_rerun = self.always_rerun.into_inner();
        for path in watched
            .iter()
            .map(Path::new)
            .filter(|path| !is_written(path, &self.out))
        {
            match path.to_str().filter(|text| !text.contains('\n')) {
                Some(text) => instruct("rerun-if-changed", text),
                None => always_rerun = true,
            }
        }
        if always_rerun {
            // Cargo takes a missing file for a changed one.
            instruct("rerun-if-changed", self.out.join("never-written").display());
        }
    }
}

/// One engine serves every build of a script, since a process joins Cargo's jobserver only once.
pub(crate) fn engine() -> Result<&'static Engine> {
    static ENGINE: OnceLock<Engine> = OnceLock::new();
    let config = Config::from_env().map_err(Failure::into_error)?;
    Ok(ENGINE.get_or_init(|| {
        let engine = Engine::new(config).with_warnings(|message| warn(message));
        #[cfg(feature = "remote")]
        let engine = gpumake_remote::attach(engine, |message| warn(message));
        engine.as_one_build()
    }))
}

/// Whether the script itself writes at or under `path`, which is then always newer than its start.
fn is_written(path: &Path, out: &Path) -> bool {
    let holds_output = || {
        out.canonicalize()
            .ok()
            .zip(path.canonicalize().ok())
            .is_some_and(|(out, folder)| out.starts_with(folder))
    };
    path.starts_with(out) || path.is_dir() && holds_output()
}

/// Lets `CXX_<target>`, and `TARGET_CXX` or `HOST_CXX`, stand for `CXX`, as Rust's users expect.
fn for_target<'e>(environment: Environment<'e>, target: &str, is_cross: bool) -> Environment<'e> {
    ["CC", "CXX", "CFLAGS", "CXXFLAGS"]
        .into_iter()
        .fold(environment, |environment, name| {
            let side = if is_cross { "TARGET" } else { "HOST" };
            let variants = [
                format!("{name}_{target}"),
                format!("{name}_{}", target.replace('-', "_")),
                format!("{side}_{name}"),
            ];
            match variants.iter().find_map(|variant| environment.get(variant)) {
                Some(value) => environment.with(name, value),
                None => environment,
            }
        })
}

/// Gives Cargo one instruction. Cargo refuses the form with two colons from a crate whose
/// `rust-version` is below 1.77.
pub(crate) fn instruct(key: &str, value: impl Display) {
    println!("cargo:{key}={value}");
}

/// Shows text as Cargo's warnings, which hold one line each.
pub(crate) fn warn(text: impl Display) {
    let text = text.to_string();
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    // Cargo trims a warning, which would move a compiler's `^` away from its column.
    lines.for_each(|line| {
        instruct(
            "warning",
            if line.starts_with(' ') {
                format!("|{line}")
            } else {
                line.to_owned()
            },
        )
    });
}

pub(crate) fn show(notice: Notice) {
    let (Notice::Progress(text) | Notice::Warning(text)) = notice;
    warn(text);
}
