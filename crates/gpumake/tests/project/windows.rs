//! A project with a DLL, and wine to run what is built for Windows.

use assert_cmd::Command;

use crate::projects::{ends_with, project};
use crate::support::{Sandbox, tools};

/// `app` exits with what it reads from a DLL's function and variable, a static library and an embed.
pub(crate) const LIBRARIES: &str = r#"
embed = [{ name = "files", sources = ["digit.txt"], format = "bytes" }]
executable = [{ name = "app", sources = ["app.c"], uses = ["blas", "util", "files"] }]
test = [{ name = "sum", run = "app", skip-status = 37 }]

[[library]]
name = "blas"
kind = "shared"
sources = ["blas.cpp"]
export-macro = "BLAS_API"
headers = ["blas.h"]
uses = ["threads", "dl", "m"]

[[library]]
name = "util"
sources = ["util.c"]
when = [{ if = "os == 'windows'", defines = ["UTIL=3"] }]
"#;

/// The exit status of `app`.
pub(crate) const SUM: i32 = 37;

const HEADER: &str = r#"#include <blas_export.h>
#ifdef __cplusplus
extern "C" {
#endif
BLAS_API int scale(int);
BLAS_API extern int factor;
#ifdef __cplusplus
}
#endif
"#;

const APP: &str = r#"#include "blas.h"
#include <files.h>
int util(void);
int main(void) {
  int embedded = files_digit[0] - '0' + files_digit[files_digit_size] + (int)files_digit_size;
  return scale(4) + factor + util() + embedded;
}
"#;

/// A project whose `manifest` holds [`LIBRARIES`]. `blas` is the start of that library's source.
pub(crate) fn libraries(manifest: &str, blas: &str) -> Sandbox {
    let blas = format!(
        "{blas}#include \"blas.h\"\nint factor = 5;\n\
         extern \"C\" int unmarked(int x) {{ return x; }}\n\
         int scale(int x) {{ return unmarked(x) * factor; }}\n"
    );
    let files = [
        ("blas.h", HEADER),
        ("blas.cpp", &blas),
        ("util.c", "int util(void) { return UTIL; }\n"),
        ("digit.txt", "8"),
        ("app.c", APP),
    ];
    project(manifest, &files)
}

impl Sandbox {
    /// The names that a DLL exports, sorted.
    pub(crate) fn exports(&self, dll: &str) -> Vec<String> {
        let table = self.output("llvm-readobj", &["--coff-exports", dll]);
        let names = (table.lines()).filter_map(|line| line.trim().strip_prefix("Name: "));
        Vec::from_iter(names.map(str::to_owned))
    }

    /// Has `command` use the wine prefix that all tests share, since making one takes long.
    pub(crate) fn with_wine<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.env("WINEPREFIX", tools().join("wine"));
        // The server's socket is below `TMPDIR`, where every test must find the same one.
        command.env_remove("TMPDIR").env("WINEDEBUG", "-all");
        command.env("GPUMAKE_RUNNER", "wine")
    }

    /// Runs a program under wine, with DLLs from these folders. It must end with `status`.
    #[track_caller]
    pub(crate) fn wine(&self, status: i32, program: &str, folders: &str) {
        let mut wine = self.command("wine");
        ends_with(
            status,
            self.with_wine(wine.arg(program).env("WINEPATH", folders)),
        );
    }
}
