//! A program is linked again when anything that its link read changes, with each linker.

use crate::projects::*;
use crate::support::Sandbox;

const LINKERS: [&str; 3] = ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld"];

/// Links `one` or `two` in as `value`.
const CHOICE: &str = "int one(void) { return 1; }\nint two(void) { return 2; }\n";

fn linked_with(flags: &[&str]) -> Sandbox {
    let manifest = format!(
        "executable = [{{ name = 'app', sources = ['main.c', 'choice.c'], link-flags = {flags:?} }}]"
    );
    project(&manifest, &[("main.c", PRINT_CALL), ("choice.c", CHOICE)])
}

impl Sandbox {
    fn object(&self, path: &str, value: u8) {
        self.write("value.c", format!("int value(void) {{ return {value}; }}"));
        self.write(path, "");
        self.output("gcc", &["-c", "value.c", "-o", path]);
    }

    fn archive(&self, path: &str, value: u8) {
        self.object("value.o", value);
        self.write(path, "!<arch>\n");
        self.output("ar", &["rs", path, "value.o"]);
    }

    /// The program prints `value`, and the build after that has nothing to do.
    #[track_caller]
    fn settles_on(&self, value: &str) {
        assert_eq!(self.ok("run").stdout, value);
        assert_eq!(self.ok("build").stderr, "Up to date\n");
    }
}

#[test]
fn a_script_that_another_includes_counts_wherever_it_is_found() {
    // gold has no `INSERT`.
    for linker in ["-fuse-ld=bfd", "-fuse-ld=lld"] {
        let sandbox = linked_with(&[linker, "-Lfirst", "-Lsecond", "-Tmain.ld"]);
        let sections = "SECTIONS { .extra : { } } INSERT AFTER .text;";
        sandbox.write("main.ld", format!("INCLUDE inner.ld\n{sections}\n"));
        sandbox.write("second/inner.ld", "value = one;\n");
        sandbox.settles_on("1");
        sandbox.write("second/inner.ld", "value = two;\n");
        sandbox.settles_on("2");
        sandbox.write("first/inner.ld", "value = one;\n");
        sandbox.settles_on("1");
    }
}

#[test]
fn a_library_that_a_script_names_counts_and_so_does_an_earlier_one() {
    for linker in LINKERS {
        let sandbox = linked_with(&[linker, "-Wl,--library-path=a $1,-L,b", "-lgroup"]);
        sandbox.write("b/libgroup.so", "GROUP(-lvalue)\n");
        sandbox.archive("b/libvalue.a", 1);
        sandbox.settles_on("1");
        sandbox.archive("a $1/libvalue.a", 2);
        sandbox.settles_on("2");
        sandbox.archive("a $1/libvalue.a", 3);
        sandbox.settles_on("3");
    }
}

#[test]
fn a_folder_that_a_script_adds_to_the_search_path_counts() {
    let sandbox = linked_with(&["paths.ld"]);
    sandbox.write("paths.ld", "SEARCH_DIR(a) SEARCH_DIR(\"b\") INPUT(-lvalue)");
    sandbox.archive("b/libvalue.a", 1);
    sandbox.settles_on("1");
    sandbox.archive("a/libvalue.a", 2);
    sandbox.settles_on("2");
}

#[test]
fn a_member_of_a_thin_archive_counts() {
    for linker in LINKERS {
        let sandbox = linked_with(&[linker, "thin/libvalue.a"]);
        sandbox.object("thin/member.o", 1);
        sandbox.output("ar", &["rcsT", "thin/libvalue.a", "thin/member.o"]);
        sandbox.settles_on("1");
        sandbox.object("thin/member.o", 2);
        sandbox.settles_on("2");
    }
}

#[test]
fn nested_response_files_of_the_driver_and_of_the_linker_count() {
    let sandbox = linked_with(&["@outer"]);
    sandbox.write("outer", "'@driver flags'");
    sandbox.write("driver flags", "-Wl,--defsym=value=one");
    sandbox.settles_on("1");
    sandbox.write("driver flags", "-Wl,@linker");
    sandbox.write("linker", "@inner");
    sandbox.write("inner", "--defsym=value=two --version-script=app.map");
    sandbox.write("app.map", "{ local: *; };");
    sandbox.settles_on("2");
    sandbox.replace("inner", "two", "one");
    sandbox.settles_on("1");
    sandbox.write("app.map", "{ global: *; };");
    assert_eq!(sandbox.ok("build").steps(), ["link app"]);
}

#[test]
fn specs_count_with_those_that_they_include() {
    let sandbox = linked_with(&["-specs=outer.specs"]);
    sandbox.write("outer.specs", "%include <inner.specs>\n");
    sandbox.write("inner.specs", "*link:\n+ --defsym=value=one\n");
    sandbox.settles_on("1");
    sandbox.replace("inner.specs", "one", "two");
    sandbox.settles_on("2");

    let optional = sandbox.path("optional.specs");
    let outer = format!(
        "%include <inner.specs>\n%include_noerr <{}>\n",
        optional.display()
    );
    sandbox.write("outer.specs", outer);
    sandbox.settles_on("2");
    sandbox.write(optional, "*link:\n+ --defsym=value=one\n");
    sandbox.settles_on("1");
}

#[test]
fn the_linker_counts_and_one_that_is_a_wrapper_runs_every_time() {
    for compiler in ["gcc", "clang"] {
        let sandbox = linked_with(&["-Btools/", "-fuse-ld=gold", "-Wl,--defsym=value=one"]);
        let run = |line| ends_with(0, sandbox.line(line).env("CC", compiler));
        sandbox.write("tools/notes", "");
        run("build");
        for _ in 0..2 {
            assert_eq!(run("build").stderr, "Up to date\n");
            sandbox.output("cp", &["/usr/bin/ld.gold", "tools"]);
            assert_eq!(run("build").steps(), ["link app"]);
        }
        let wrapper = "exec /usr/bin/ld.bfd \"$@\" --defsym=value=$(cat choice)";
        sandbox.script("tools/ld.gold", wrapper);
        for (choice, value) in [("two", "2"), ("one", "1")] {
            sandbox.write("choice", choice);
            assert_eq!(run("run").stdout, value);
        }
    }
}

#[test]
fn what_a_wrapper_adds_to_a_link_counts() {
    let sandbox = linked_with(&[]);
    let link = "case \"$*\" in *bin/app*) exec gcc \"$@\" -Wl,--defsym=value=$(cat choice);; esac";
    sandbox.script("tools/gcc", &format!("{link}\nexec gcc \"$@\""));
    for (choice, value) in [("one", "1"), ("two", "2")] {
        sandbox.write("choice", choice);
        let mut run = sandbox.line("run");
        let run = run.env("CC", sandbox.path("tools/gcc"));
        assert_eq!(ends_with(0, run).stdout, value);
    }
}

#[test]
fn the_files_that_a_link_writes_are_not_its_inputs() {
    let written = "-Wl,--dependency-file=app.d,-Map,app.map";
    for linker in &LINKERS[..2] {
        let sandbox = linked_with(&[linker, written, "-flto", "value.o"]);
        sandbox.write("value.c", "int value(void) { return 1; }");
        sandbox.output("gcc", &["-c", "-flto", "value.c"]);
        sandbox.settles_on("1");
        assert_has(&sandbox.read_text("app.d"), "value.o");
    }
}

#[test]
fn a_script_that_is_reached_through_a_parent_folder_counts() {
    let sandbox = linked_with(&["-La", "-La/../b", "-lchoice"]);
    sandbox.write("a/notes", "");
    for (choice, value) in [("one", "1"), ("two", "2")] {
        sandbox.write("b/libchoice.so", format!("value = {choice};\n"));
        sandbox.settles_on(value);
    }
}

#[test]
fn a_configuration_file_that_appears_in_one_of_clangs_folders_counts() {
    let flags = ["--config-user-dir=settings", "-Lfirst", "-lvalue"];
    let sandbox = linked_with(&flags);
    sandbox.archive("first/libvalue.a", 1);
    let run = || {
        ends_with(
            0,
            sandbox
                .line("run")
                .env("CC", "clang-22")
                .env("CXX", "clang++-22"),
        )
        .stdout
    };
    sandbox.write("settings/other.cfg", "");
    assert_eq!(run(), "1");
    sandbox.write("settings/clang.cfg", "-Wl,--defsym=value=two\n");
    assert_eq!(run(), "2");
}
