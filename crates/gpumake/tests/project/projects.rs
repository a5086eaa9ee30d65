//! Writes small projects, and reads what building them gives.

use std::path::Path;

use assert_cmd::Command;

use crate::support::Sandbox;

/// What every manifest of [`project`] starts with. It takes one line.
pub(crate) const HEADING: &str = "project = { name = \"demo\", version = \"1.2.3\" }\n";

pub(crate) const BIN: &str = "gpumake-out/release/bin";
pub(crate) const LIB: &str = "gpumake-out/release/lib";

pub(crate) const EMPTY_MAIN: &str = "int main(void) { return 0; }\n";

/// Prints the macro `VALUE`, a number.
pub(crate) const PRINT_VALUE: &str =
    "int printf(const char*, ...);\nint main(void) { printf(\"%d\", VALUE); }\n";

/// Prints what `value()` gives.
pub(crate) const PRINT_CALL: &str =
    "int printf(const char*, ...), value(void);\nint main(void) { printf(\"%d\", value()); }\n";

/// Prints the macro `VALUE` of `value.h`.
pub(crate) const PRINT_HEADER: &str = "#include <value.h>\n\
    int printf(const char*, ...);\nint main(void) { printf(\"%d\", VALUE); }\n";

pub(crate) fn project(manifest: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.manifest(manifest);
    files
        .iter()
        .for_each(|(path, text)| sandbox.write(path, text));
    sandbox
}

/// A copy of one of the repository's examples.
pub(crate) fn example(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../examples")
        .join(name);
    sandbox.output("cp", &["-r", folder.join(".").to_str().unwrap(), "."]);
    sandbox.output("rm", &["-rf", "gpumake-out"]);
    sandbox
}

/// What a command printed.
pub(crate) struct Printed {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Printed {
    /// The steps that a build reported, sorted, such as `compile main.c`.
    pub(crate) fn steps(&self) -> Vec<&str> {
        let reports = self.stderr.lines().filter(|line| line.starts_with('['));
        let mut steps: Vec<_> = reports
            .filter_map(|line| Some(line.split_once("] ")?.1.rsplit_once(" (")?.0))
            .collect();
        steps.sort_unstable();
        steps
    }
}

/// Runs a command, which must end with `status`.
#[track_caller]
pub(crate) fn ends_with(status: i32, command: &mut Command) -> Printed {
    let result = command.assert().code(status);
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Printed {
        stdout: text(&result.get_output().stdout),
        stderr: text(&result.get_output().stderr),
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

#[track_caller]
pub(crate) fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "`{part}` is in:\n{text}");
}

impl Sandbox {
    pub(crate) fn manifest(&self, text: &str) {
        self.write("gpumake.toml", format!("{HEADING}{text}"));
    }

    /// Runs gpumake with the words of `line`. It must end with `status`.
    #[track_caller]
    pub(crate) fn status(&self, status: i32, line: &str) -> Printed {
        ends_with(status, &mut self.line(line))
    }

    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> Printed {
        self.status(0, line)
    }

    pub(crate) fn line(&self, line: &str) -> Command {
        self.gpumake(&line.split(' ').collect::<Vec<_>>())
    }

    /// What another program prints. It must succeed.
    #[track_caller]
    pub(crate) fn output(&self, program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> String {
        ends_with(0, self.command(program).args(args)).stdout
    }

    /// The one due command that mentions `part`.
    #[track_caller]
    pub(crate) fn command_with(&self, line: &str, part: &str) -> String {
        let printed = self.ok(&format!("{line} --dry-run"));
        let command = printed
            .stdout
            .lines()
            .find(|command| command.contains(part));
        command
            .unwrap_or_else(|| panic!("no `{part}` in {}", printed.stdout))
            .to_owned()
    }

    /// Runs git in a folder, and gives what it prints.
    #[track_caller]
    pub(crate) fn git(&self, folder: &str, args: &[&str]) -> String {
        let settings = [
            "user.name=a",
            "user.email=a@b",
            "protocol.file.allow=always",
        ];
        let settings = settings.into_iter().flat_map(|setting| ["-c", setting]);
        let all = Vec::from_iter(settings.chain(["-C", folder]).chain(args.iter().copied()));
        self.output("git", &all).trim().to_owned()
    }

    /// Commits all files of a folder to its branch `main`, and gives the commit.
    pub(crate) fn commit(&self, folder: &str) -> String {
        self.git(folder, &["init", "--initial-branch=main"]);
        self.git(folder, &["add", "--all"]);
        self.git(folder, &["commit", "--message=change"]);
        self.git(folder, &["rev-parse", "HEAD"])
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    #[track_caller]
    pub(crate) fn replace(&self, path: &str, from: &str, to: &str) {
        let text = self.read_text(path);
        assert_has(&text, from);
        self.write(path, text.replace(from, to));
    }

    /// The dynamic section of a binary, as `readelf` shows it.
    pub(crate) fn dynamic_section(&self, path: &str) -> String {
        self.output("readelf", &["-d", path])
    }

    /// The names of the images in a binary, such as `sm_90.cubin`, sorted.
    pub(crate) fn images(&self, path: &str) -> Vec<String> {
        let listing = self.output("cuobjdump", &["--list-elf", "--list-ptx", path]);
        let names = listing
            .lines()
            .filter_map(|line| line.rfind("sm_").map(|start| line[start..].to_owned()));
        Vec::from_iter(names.collect::<std::collections::BTreeSet<_>>())
    }
}
