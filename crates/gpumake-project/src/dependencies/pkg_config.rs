//! Asks pkg-config about a module. Answers are cached for as long as the program, its variables
//! and every `.pc` file on its path stay the same, so a build with nothing to do starts no process.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use gpumake_engine::{Cache, Command, Key, Reach, Stamp};

use super::{Folders, Found, Origin, first_not_text};

/// pkg-config, set up for the platform that is built for.
pub(super) struct PkgConfig<'a> {
    cache: &'a Cache,
    command: Command,
    /// All that an answer depends on besides the question.
    context: Key,
    is_native: bool,
}

impl<'a> PkgConfig<'a> {
    /// `None` where pkg-config is not installed. It searches the folders `first` before all others.
    pub(super) fn new(
        cache: &'a Cache,
        folders: &Folders<'_>,
        first: &[PathBuf],
        root: &Path,
    ) -> io::Result<Option<Self>> {
        let name = folders
            .environment
            .get("PKG_CONFIG")
            .unwrap_or_else(|| "pkg-config".into());
        let Ok(program) = which::which(name) else {
            return Ok(None);
        };
        let command = for_platform(Command::new(&program, root), folders);
        let command = with_prefixes(command, folders, first);
        let mut variables: Vec<_> = std::env::vars_os().collect();
        variables.retain(|(name, _)| is_read_by_pkg_config(&name.to_string_lossy()));
        variables.sort();
        let variables = variables
            .into_iter()
            .chain(command.variables.iter().cloned());
        let context = variables.fold(
            with_stamp(Key::new("pkg-config-2"), &program),
            |key, (name, value)| key.variable(&name.to_string_lossy(), Some(value)),
        );
        let is_native = folders.is_native();
        let mut tool = Self {
            cache,
            command,
            context,
            is_native,
        };
        tool.context = tool
            .files()?
            .iter()
            .fold(tool.context.clone(), |key, file| with_stamp(key, file));
        Ok(Some(tool))
    }

    pub(super) fn find(&self, module: &str) -> io::Result<Option<Found>> {
        let Some(compile_flags) = self.ask(&["--cflags", "--", module])? else {
            return Ok(None);
        };
        let link_flags = self.ask(&["--libs", "--", module])?.unwrap_or_default();
        let not_text = first_not_text(compile_flags.iter().chain(&link_flags));
        let [compile_flags, link_flags] = [compile_flags, link_flags]
            .map(|flags| Vec::from_iter(flags.iter().map(|flag| flag.display().to_string())));
        let folders = link_flags
            .iter()
            .filter_map(|flag| flag.strip_prefix("-L"))
            .map(PathBuf::from);
        let is_loadable =
            |folder: &PathBuf| self.is_native && folder.is_absolute() && !folder.ends_with("stubs");
        Ok(Some(Found {
            run_paths: folders.filter(is_loadable).collect(),
            compile_flags,
            link_flags,
            not_text,
            origin: Origin::Module(module.to_owned()),
        }))
    }

    /// Every file on the search path.
    fn files(&self) -> io::Result<Vec<PathBuf>> {
        let built_in = self
            .ask(&["--variable=pc_path", "pkg-config"])?
            .unwrap_or_default();
        let own = ["PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR"].map(|name| self.command.variable(name));
        let lists = own
            .into_iter()
            .flatten()
            .chain([built_in.join(OsStr::new(" "))]);
        let folders = lists.flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>());
        let listings =
            folders.flat_map(|folder| std::fs::read_dir(self.command.directory.join(folder)));
        let mut files: Vec<_> = listings
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        files.sort();
        Ok(files)
    }

    /// The words that pkg-config prints, or `None` if it fails.
    fn ask(&self, args: &[&str]) -> io::Result<Option<Vec<OsString>>> {
        let key = self.context.clone().arguments(args);
        if let Some(answer) = self.cache.get(&key, Reach::Local) {
            return Ok(answer);
        }
        let output = self.command.clone().args(args).to_process().output()?;
        log::debug!(
            "pkg-config {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        let words = shlex::bytes::split(&output.stdout).filter(|_| output.status.success());
        let answer = words.map(|words| Vec::from_iter(words.into_iter().map(OsString::from_vec)));
        if output.status.code().is_some() {
            self.cache.set(&key, &answer);
        }
        Ok(answer)
    }
}

/// Keeps a cross build from finding this machine's libraries, unless the user has seen to that.
fn for_platform(mut command: Command, folders: &Folders<'_>) -> Command {
    let is_unset = |name| folders.environment.get(name).is_none();
    if !folders.is_native() && is_unset("PKG_CONFIG") && is_unset("PKG_CONFIG_LIBDIR") {
        let path = std::env::join_paths(folders.pkg_config_folders()).unwrap_or_default();
        command = command.with_variable("PKG_CONFIG_LIBDIR", path);
    }
    match folders
        .sysroot
        .filter(|_| is_unset("PKG_CONFIG_SYSROOT_DIR"))
    {
        Some(sysroot) => command.with_variable("PKG_CONFIG_SYSROOT_DIR", sysroot),
        None => command,
    }
}

/// Adds the manifest's folders before `PKG_CONFIG_PATH`, and those of `CMAKE_PREFIX_PATH` after it.
fn with_prefixes(command: Command, folders: &Folders<'_>, first: &[PathBuf]) -> Command {
    let own = command.variable("PKG_CONFIG_PATH").unwrap_or_default();
    let own = std::env::split_paths(&own).filter(|folder| !folder.as_os_str().is_empty());
    let all = first.iter().cloned().chain(own);
    match std::env::join_paths(all.chain(folders.users_modules())) {
        Ok(path) if !path.is_empty() => command.with_variable("PKG_CONFIG_PATH", path),
        _ => command,
    }
}

/// It leaves out of its answers the folders that the compiler's own variables name.
fn is_read_by_pkg_config(variable: &str) -> bool {
    const OTHERS: [&str; 5] = [
        "CPATH",
        "C_INCLUDE_PATH",
        "CPLUS_INCLUDE_PATH",
        "LIBRARY_PATH",
        "DESTDIR",
    ];
    variable.starts_with("PKG_CONFIG") || OTHERS.contains(&variable)
}

fn with_stamp(key: Key, file: &Path) -> Key {
    let stamp = std::fs::metadata(file)
        .ok()
        .map(|metadata| Stamp::of(&metadata));
    key.setting("file", file)
        .setting("stamp", format!("{stamp:?}"))
}
