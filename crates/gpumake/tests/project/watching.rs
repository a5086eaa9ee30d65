//! `gpumake watch` runs its command again at each save, and incremental mode is on where it should be.

use std::fs::File;
use std::process::Child;

use crate::projects::*;
use crate::support::{Sandbox, eventually, gpumake};

const KERNELS: &str = "#include \"factor.data\"\n\
    __global__ void scale(float* x) { *x *= FACTOR; }\n\
    __global__ void clear(float* x) { *x = 0; }\n";
const LIBRARY: &str = "cuda.archs = [90]\n[[library]]\nname = 'kernels'\nsources = ['*.cu']\n";

struct Watching<'a>(&'a Sandbox, Child);

impl<'a> Watching<'a> {
    fn start(sandbox: &'a Sandbox, args: &[&str]) -> Self {
        let log = File::create(sandbox.home().join("log")).unwrap();
        let mut command = sandbox.process(gpumake());
        command.arg("watch").args(args);
        Self(
            sandbox,
            command
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        )
    }

    /// All that it has printed by the time that `part` has come this often.
    fn after(&self, count: usize, part: &str) -> String {
        let printed = || self.0.read_text(self.0.home().join("log"));
        eventually(|| printed().matches(part).count() >= count);
        printed()
    }
}

impl Drop for Watching<'_> {
    fn drop(&mut self) {
        self.1.kill().unwrap();
        self.1.wait().unwrap();
    }
}

#[test]
fn each_save_rebuilds_and_shows_the_kernels_that_changed() {
    let files = [
        ("kernel.cu", KERNELS),
        ("factor.data", "#define FACTOR 3\n"),
    ];
    let sandbox = project(LIBRARY, &files);
    let watching = Watching::start(&sandbox, &[]);
    watching.after(1, "Done.");

    sandbox.write("factor.data", "#define FACTOR x[1] / x[2]\n");
    let printed = watching.after(2, "Done.");
    assert_has(&printed, "factor.data changed");
    assert_has(&printed, "1 kernel changed:");
    assert_has(&printed, " -> ");
    assert_has(&printed, "scale(float*)");
    assert_lacks(&printed, "clear(float*)");

    sandbox.write(
        "added.cu",
        "__global__ void added(int* x) { *x = mistake; }\n",
    );
    assert_has(&watching.after(1, "Failed."), "mistake");
    sandbox.replace("added.cu", "mistake", "1");
    assert_has(&watching.after(3, "Done."), "added(int*)");
}

#[test]
fn a_new_match_of_a_pattern_and_any_mend_of_a_failure_start_a_build() {
    let manifest = "[[executable]]\nname = 'app'\nsources = ['main.c']\ndata = ['data/*.txt']\n";
    let files = [("main.c", "#include \"missing.def\"\n"), ("data/a.txt", "")];
    let sandbox = project(manifest, &files);
    let watching = Watching::start(&sandbox, &[]);
    watching.after(1, "Failed.");
    sandbox.write("missing.def", "int main(void) {}\n");
    watching.after(1, "Done.");
    sandbox.write("README.md", "");
    sandbox.write("data/b.txt", "");
    let printed = watching.after(2, "Done.");
    assert_has(&printed, "data/b.txt changed");
    assert_lacks(&printed, "README.md");
}

#[test]
fn a_link_that_leads_elsewhere_starts_a_build() {
    let manifest = "[[executable]]\nname = 'app'\nsources = ['main.c']\ninclude = ['current']\n";
    let main =
        "#include <stdio.h>\n#include <v.h>\nint main(void) { printf(\"value %d\\n\", V); }\n";
    let sandbox = project(
        manifest,
        &[
            ("main.c", main),
            ("1/v.h", "#define V 1"),
            ("2/v.h", "#define V 2"),
        ],
    );
    sandbox.output("ln", &["-s", "1", "current"]);
    let watching = Watching::start(&sandbox, &["run"]);
    watching.after(1, "Done.");
    sandbox.output("ln", &["-sfn", "2", "current"]);
    assert_has(&watching.after(1, "value 2"), "value 1");
}

#[test]
fn a_save_ends_the_program_and_the_programs_own_files_are_no_saves() {
    let main = "#include <stdio.h>\n#include <unistd.h>\n#include <value.h>\n\
        int main(int n, char** args) { fclose(fopen(\"result.txt\", \"w\"));\n\
        printf(\"%s %d\\n\", args[1], VALUE); fflush(stdout); pause(); }\n";
    let sandbox = project("", &[("main.c", main)]);
    let header = sandbox.home().join("outside/value.h");
    sandbox.write(&header, "#define VALUE 1\n");
    let folder = header.parent().unwrap().display();
    sandbox.manifest(&format!(
        "[[executable]]\nname = 'app'\nsources = ['main.c']\ninclude = ['{folder}']\n"
    ));
    sandbox.ok("build");
    let watching = Watching::start(&sandbox, &["run", "--", "value"]);
    watching.after(1, "value 1");
    sandbox.write(&header, "#define VALUE 2\n");
    let printed = watching.after(1, "value 2");
    assert_has(&printed, "value.h changed, so that is cancelled");
    assert_lacks(&printed, "result.txt");
}

#[test]
fn the_manifest_of_a_dependency_outside_the_project_is_watched() {
    let main = "#include <stdio.h>\nint main(void) { printf(\"value %d\\n\", VALUE); }\n";
    let sandbox = project("", &[("main.c", main)]);
    let manifest = sandbox.home().join("values/gpumake.toml");
    sandbox.write(
        &manifest,
        "[project]\nname = 'values'\n[[library]]\nname = 'values'\npublic-defines = ['VALUE=1']\n",
    );
    let folder = manifest.parent().unwrap().display();
    sandbox.manifest(&format!(
        "dependencies.values.path = '{folder}'\n\
         [[executable]]\nname = 'app'\nsources = ['main.c']\nuses = ['values']\n"
    ));
    let watching = Watching::start(&sandbox, &["run"]);
    watching.after(1, "value 1");
    sandbox.replace(manifest.to_str().unwrap(), "VALUE=1", "VALUE=2");
    assert_has(&watching.after(1, "value 2"), "gpumake.toml changed");
}

/// A program that prints the `VALUE` of the header `name`.
fn printing(name: &str) -> String {
    format!(
        "#include <stdio.h>\n#include {name}\nint main(void) {{ printf(\"value %d\\n\", VALUE); }}\n"
    )
}

const APP: &str = "[[executable]]\nname = 'app'\nsources = ['main.c']\n";

#[test]
fn a_header_outside_that_only_a_failed_compile_needed_is_watched() {
    let sandbox = project(APP, &[("main.c", &printing("\"../outside/a.h\""))]);
    sandbox.write("../outside/a.h", "#include \"new/b.h\"\n");
    let watching = Watching::start(&sandbox, &["run"]);
    watching.after(1, "Failed.");
    sandbox.write("../outside/new/b.h", "");
    watching.after(1, "undeclared");
    sandbox.write("../outside/new/b.h", "#define VALUE 2\n");
    watching.after(1, "value 2");
}

#[test]
fn a_header_that_appears_outside_and_a_folder_that_is_replaced_there_are_watched() {
    let header =
        "#if __has_include(<more/v.h>)\n#include <more/v.h>\n#else\n#define VALUE 1\n#endif\n";
    let manifest = format!("{APP}include = ['../outside']\n");
    let sandbox = project(
        &manifest,
        &[("main.c", &printing("\"a.h\"")), ("a.h", header)],
    );
    sandbox.write("../outside/unrelated.txt", "");
    let watching = Watching::start(&sandbox, &["run"]);
    watching.after(1, "Done.");
    for value in 2..=4 {
        if value == 3 {
            std::fs::remove_dir_all(sandbox.path("../outside")).unwrap();
        }
        sandbox.write("../outside/more/v.h", format!("#define VALUE {value}\n"));
        watching.after(1, &format!("value {value}"));
    }
}

#[test]
fn a_dependencys_folder_is_watched_before_it_exists_and_for_new_sources() {
    let dependency =
        "dependencies.lib = { path = '../lib', include = ['.'], sources = ['**/*.c'] }";
    let sandbox = project(
        &format!("{dependency}\n{APP}uses = ['lib']\n"),
        &[
            ("main.c", &printing("\"a.h\"")),
            ("a.h", "extern int VALUE;\n"),
        ],
    );
    let watching = Watching::start(&sandbox, &["run"]);
    watching.after(1, "Failed.");
    sandbox.write("../lib/first.c", "int first;\n");
    watching.after(1, "undefined reference");
    sandbox.write("../lib/more/value.c", "int VALUE = 2;\n");
    watching.after(1, "Done.");
    sandbox.write("../elsewhere/again.c", "#error moved in\n");
    std::fs::rename(sandbox.path("../elsewhere"), sandbox.path("../lib/moved")).unwrap();
    watching.after(1, "moved in");
}

#[test]
fn a_new_match_of_a_glob_ends_a_running_program() {
    let main = "#include <stdio.h>\n#include <unistd.h>\n\
        int main(void) { puts(\"started\"); fflush(stdout); pause(); }\n";
    let manifest = format!("{APP}data = ['data/*.txt']");
    let sandbox = project(&manifest, &[("main.c", main), ("data/a.txt", "")]);
    let watching = Watching::start(&sandbox, &["run"]);
    watching.after(1, "started");
    sandbox.write("data/other.log", "");
    sandbox.write("data/b.txt", "");
    assert_has(&watching.after(2, "started"), "\ndata/b.txt changed");
}

#[test]
fn the_files_that_describe_an_installed_library_are_watched() {
    let manifest = "dependencies.a = { cmake = 'A', prefixes = ['../prefix'] }\n\
        dependencies.b = { pkg-config = 'b', prefixes = ['../prefix'] }\n";
    let manifest = format!("{manifest}{APP}uses = ['a', 'b']\ndefines = ['VALUE=A+B']");
    let sandbox = project(&manifest, &[("main.c", &printing("<stddef.h>"))]);
    let (config, module) = ("../prefix/AConfig.cmake", "../prefix/lib/pkgconfig/b.pc");
    sandbox.write(
        config,
        "add_library(A::A INTERFACE IMPORTED)\ntarget_compile_definitions(A::A INTERFACE A=10)",
    );
    sandbox.write(
        module,
        "Name: b\nDescription: b\nVersion: 1\nCflags: -DB=1\n",
    );
    let watching = Watching::start(&sandbox, &["run"]);
    watching.after(1, "value 11");
    sandbox.replace(config, "A=10", "A=20");
    watching.after(1, "value 21");
    sandbox.replace(module, "B=1", "B=2");
    watching.after(1, "value 22");
}

#[test]
fn a_missing_source_outside_is_watched() {
    for name in ["v.c", "*.c"] {
        let manifest = APP.replace("'main.c'", &format!("'main.c', '../outside/{name}'"));
        let sandbox = project(
            &manifest,
            &[
                ("main.c", &printing("\"a.h\"")),
                ("a.h", "extern int VALUE;\n"),
            ],
        );
        let watching = Watching::start(&sandbox, &["run"]);
        watching.after(1, "Failed.");
        sandbox.write("../outside/v.c", "int VALUE = 2;\n");
        watching.after(1, "value 2");
    }
}

#[test]
fn a_task_that_writes_a_source_as_it_was_comes_to_an_end() {
    let task =
        "[[task]]\nname = 'format'\ncommand = ['sh', '-c', 'sed -i s/x/y/ main.c && sleep 1']\n";
    let sandbox = project(task, &[("main.c", "int y;\n")]);
    let printed = Watching::start(&sandbox, &["task", "format"]).after(1, "Done.");
    assert_eq!(printed.matches("main.c changed").count(), 1, "{printed}");
}

#[test]
fn another_programs_change_to_the_lock_file_starts_a_build() {
    let dependency = "dependencies.lib = { git = '../remote', branch = 'main' }";
    let manifest = format!("{dependency}\n{APP}uses = ['lib']\n");
    let sandbox = project(&manifest, &[("main.c", &printing("<v.h>"))]);
    let publish = |value: u32| {
        sandbox.write("../remote/include/v.h", format!("#define VALUE {value}\n"));
        sandbox.commit("../remote");
    };
    publish(1);
    let watching = Watching::start(&sandbox, &["run"]);
    assert_lacks(&watching.after(1, "Done."), "changed");
    publish(2);
    sandbox.ok("fetch --update");
    assert_has(&watching.after(1, "value 2"), "gpumake.lock changed");
}

#[test]
fn the_flag_then_the_variable_then_the_manifest_choose_incremental_mode() {
    let files = [
        ("kernel.cu", KERNELS),
        ("factor.data", "#define FACTOR 3\n"),
    ];
    let sandbox = project(LIBRARY, &files);
    for (manifest, line, variable, is_on) in [
        ("", "build", "", false),
        ("", "build --profile debug", "", true),
        ("", "build --profile debug", "0", false),
        ("", "build --watched", "", true),
        ("", "build", "", false),
        ("", "build", "1", true),
        ("cuda.incremental = false\n", "build --watched", "", false),
        (
            "cuda.incremental = false\n",
            "build --incremental",
            "0",
            true,
        ),
        ("cuda.incremental = true\n", "build", "", true),
    ] {
        sandbox.manifest(&format!("{manifest}{LIBRARY}"));
        sandbox.write(
            "kernel.cu",
            format!("{}//\n", sandbox.read_text("kernel.cu")),
        );
        let mut command = sandbox.line(line);
        ends_with(
            0,
            command
                .env("GPUMAKE_INCREMENTAL", variable)
                .env("GPUMAKE_CUTOFF", "always"),
        );
        let stages = &sandbox.json(&["cache", "stats", "--zero", "--json"])["stages"];
        assert_eq!(
            stages["skeleton"]["ran"] == 1,
            is_on,
            "{manifest} {line} {variable}"
        );
    }
    // An object that was built incrementally is out of date for a build that is not.
    sandbox.manifest(LIBRARY);
    assert_has(&sandbox.ok("build").steps().join(" "), "kernel.cu");
}
