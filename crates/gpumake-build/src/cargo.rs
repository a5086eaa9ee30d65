//! The interface to Cargo: the variables that it sets, and the instructions that it reads.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use gpumake_engine::{Command, Config, Engine};
use gpumake_toolchain::commands::as_argument;
use gpumake_toolchain::identifier::is_word;
use gpumake_toolchain::{Environment, MsvcRuntime, Notice, Platform};

use crate::error::{Failure, Fallible};
use crate::{Error, ErrorKind, library_path};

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
    /// Runs `work` for the call `method(name)`, then tells Cargo when to run the script again.
    /// Cargo is told after a failure too, since a build script may ignore the error.
    pub(crate) fn run(
        method: &str,
        name: &str,
        work: impl FnOnce(&Self) -> Fallible<()>,
    ) -> crate::Result<()> {
        let call = format!("{method}({name:?})");
        let cargo = check_name(name, &call).and_then(|()| Self::new());
        let cargo = cargo.map_err(|failure| failure.0)?;
        let result = work(&cargo).map_err(|failure| failure.0);
        match result.as_ref().map_err(Error::kind) {
            Ok(()) => succeeded().push(call),
            // The files that a failed build has read, or failed to find, are not known.
            Err(ErrorKind::Compile | ErrorKind::Io | ErrorKind::Setting) => cargo.always_rerun(),
            Err(_) => {}
        }
        cargo.print_triggers();
        result
    }

    fn new() -> Fallible<Self> {
        // Cargo tracks its own variables, so these are read directly.
        let given = |name| {
            let hint = "call gpumake-build from build.rs";
            let missing = || Failure::setting(format!("{name} is not set"), hint);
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
    pub(crate) fn is_docs_rs(&self) -> bool {
        self.environment.get("DOCS_RS").is_some()
    }

    /// The runtime that rustc links, with which all of a program's objects must agree.
    pub(crate) fn msvc_runtime(&self) -> MsvcRuntime {
        let features = std::env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
        match features.split(',').any(|feature| feature == "crt-static") {
            true => MsvcRuntime::Static,
            false => MsvcRuntime::Shared,
        }
    }

    pub(crate) fn is_offline(&self) -> bool {
        self.environment.text("CARGO_NET_OFFLINE").as_deref() == Some("true")
    }

    /// A command for `program`. It runs in the crate's root with the user's own library path. Its
    /// temporary files go into `OUT_DIR`, unless that path has characters that nvcc fails to quote.
    pub(crate) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program, &self.root);
        if let Some(folders) = &self.library_path {
            command = command.with_variable(Platform::NATIVE.library_path_variable(), folders);
        }
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/_-+.".contains(c);
        match self.out.to_str().filter(|out| out.chars().all(is_plain)) {
            Some(out) => command.with_variable("TMPDIR", out),
            None => command,
        }
    }

    /// A path as an argument of a [`command`](Self::command). It is relative to the crate's root
    /// where possible, so that `__FILE__` is the same in every checkout.
    pub(crate) fn argument(&self, path: &Path) -> PathBuf {
        as_argument(path.strip_prefix(&self.root).unwrap_or(path))
    }

    /// Has the script run again when a file changes, or anything in a folder.
    pub(crate) fn watch(&self, path: &Path) {
        let mut watched = self.watched.lock().unwrap_or_else(PoisonError::into_inner);
        // Every source reads the same few hundred headers, so paths are examined later, once each.
        watched.insert(path.into());
    }

    /// Has the script run in every build, for inputs that are not known.
    pub(crate) fn always_rerun(&self) {
        self.always_rerun.store(true, Ordering::Relaxed);
    }

    fn print_triggers(self) {
        let watched = self.watched.lock().unwrap_or_else(PoisonError::into_inner);
        let own = self.environment.names_read();
        let variables = own.iter().map(String::as_str).chain(Config::VARIABLES);
        for variable in variables.collect::<BTreeSet<_>>() {
            instruct("rerun-if-env-changed", variable);
        }
        let mut always_rerun = self.always_rerun.into_inner();
        let paths = watched.iter().map(Path::new);
        for path in paths.filter(|path| !is_written(path, &self.out)) {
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

/// This script's calls that have made their files.
fn succeeded() -> MutexGuard<'static, Vec<String>> {
    static CALLS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    CALLS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn check_name(name: &str, call: &String) -> Fallible<()> {
    if name.is_empty() || name.starts_with('-') || !name.chars().all(|c| is_word(c) || c == '-') {
        let message = format!("{name:?} cannot name a library or a set of modules");
        let hint = "use letters, digits, `_` and `-`, as in \"kernels\"";
        return Err(Failure::setting(message, hint));
    }
    if succeeded().contains(call) {
        let message = format!("a second `{call}` would replace the first one's files");
        return Err(Failure::setting(message, "give each its own name"));
    }
    Ok(())
}

/// One engine serves every build of a script, since a process joins Cargo's jobserver only once.
pub(crate) fn engine() -> Fallible<&'static Engine> {
    static ENGINE: OnceLock<Engine> = OnceLock::new();
    let config = Config::from_env()?;
    Ok(ENGINE.get_or_init(|| {
        let engine = Engine::new(config).with_warnings(|message| warn(message));
        #[cfg(feature = "remote")]
        let engine = gpumake_remote::attach(engine, |message| warn(message));
        engine.as_one_build()
    }))
}

/// Whether the script itself writes at or under `path`. Cargo would see such a path as changed
/// after every run.
fn is_written(path: &Path, out: &Path) -> bool {
    let holds_output = || match (out.canonicalize(), path.canonicalize()) {
        (Ok(out), Ok(folder)) => out.starts_with(folder),
        _ => false,
    };
    path.starts_with(out) || path.is_dir() && holds_output()
}

/// Lets `CXX_<target>`, `TARGET_CXX` and `HOST_CXX` override `CXX`, and such forms of `CXXFLAGS` add to it,
/// as they do for the `cc` crate.
fn for_target<'e>(
    mut environment: Environment<'e>,
    target: &str,
    is_cross: bool,
) -> Environment<'e> {
    let side = if is_cross { "TARGET" } else { "HOST" };
    for name in ["AR", "CC", "CXX", "CFLAGS", "CXXFLAGS"] {
        let variants = [
            format!("{name}_{target}"),
            format!("{name}_{}", target.replace('-', "_")),
            format!("{side}_{name}"),
        ];
        let mut values = Vec::from_iter(variants.iter().filter_map(|it| environment.get(it)));
        if values.is_empty() {
            continue;
        }
        match name.ends_with("FLAGS") {
            true => values.extend(environment.get(name)),
            false => values.truncate(1),
        }
        values.reverse();
        environment = environment.with(name, values.join(" ".as_ref()));
    }
    environment
}

/// Gives Cargo one instruction. Cargo refuses the form with two colons from a crate whose
/// `rust-version` is below 1.77.
pub(crate) fn instruct(key: &str, value: impl Display) {
    println!("cargo:{key}={value}");
}

/// Shows text as Cargo's warnings, which hold one line each.
pub(crate) fn warn(text: impl Display) {
    let text = text.to_string();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        // Cargo trims a warning, which would move a compiler's `^` away from its column.
        let margin = if line.starts_with(' ') { "|" } else { "" };
        instruct("warning", format!("{margin}{line}"));
    }
}

pub(crate) fn show(notice: Notice) {
    let (Notice::Progress(text) | Notice::Warning(text)) = notice;
    warn(text);
}
