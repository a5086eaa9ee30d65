//! Every mistake in a manifest exits with 2 before anything is built, and points at its place.

use crate::projects::*;

const APP: &str = "[[executable]]\nname = 'app'\nsources = ['main.c']\n";

/// Checks a manifest in which `^` marks the place of the mistake.
#[track_caller]
fn refused(marked: &str, message: &str, hint: &str) {
    let marked = if marked.contains("[project]") {
        marked.to_owned()
    } else {
        format!("{HEADING}{marked}")
    };
    let before = marked.split_once('^').unwrap().0;
    let (line, column) = (
        before.matches('\n').count() + 1,
        before.rsplit('\n').next().unwrap().chars().count() + 1,
    );
    let files = ["main.c", "a/k.cu", "b/k.cu", "a/x.h", "b/x.h", "notes.txt"]
        .map(|path| (path, "@nothing@"));
    let sandbox = project("", &files);
    sandbox.write("gpumake.toml", marked.replace('^', ""));
    let stderr = sandbox.status(2, "build --archs 90").stderr;
    assert_has(&stderr, message);
    assert_has(&stderr, &format!("\n  --> gpumake.toml:{line}:{column}\n"));
    assert_has(&stderr, hint);
    assert!(!sandbox.has("gpumake-out"));
}

#[track_caller]
fn refused_in_a_program(keys: &str, message: &str, hint: &str) {
    refused(
        &format!("[[executable]]\nname = 'app'\n{keys}\n"),
        message,
        hint,
    );
}

#[test]
fn unknown_keys_get_the_nearest_key() {
    refused_in_a_program(
        "^sorces = []",
        "unknown key `sorces`",
        "did you mean `sources`?",
    );
    refused_in_a_program(
        "^cxx_flags = []",
        "unknown key `cxx_flags`",
        "did you mean `cxx-flags`?",
    );
    refused_in_a_program(
        "sources = [{ path = 'a/k.cu', ^arch = '90' }]",
        "unknown key `arch`",
        "`archs`?",
    );
    refused(
        "[[^libary]]\nname = 'x'",
        "unknown key `libary`",
        "did you mean `library`?",
    );
    refused(
        "[cuda]\n^lineinfo = true",
        "unknown key `lineinfo`",
        "did you mean `line-info`?",
    );
    refused(
        "[cuda]\nruntime = ^'statik'",
        "unknown value `statik`",
        "did you mean `static`?",
    );
    refused(
        "^[[library]]\nsources = []",
        "the key `name` is missing",
        "",
    );
}

#[test]
fn wrong_types_show_the_right_form() {
    refused_in_a_program(
        "sources = ^'main.c'",
        "expected a list, but found 'main.c'",
        "write ['main.c']",
    );
    refused_in_a_program(
        "sources = [^3]",
        "expected a string or a table, but found 3",
        "",
    );
    refused_in_a_program(
        "install = ^'no'",
        "expected true or false",
        "without quotes",
    );
    refused(
        "[cuda]\ntoolkit = ^12.10",
        "expected a string, but found 12.10",
        "in quotes: \"12.10\"",
    );
    refused(
        "^[library]\nname = 'x'",
        "expected a list, but found a table",
        "write [[library]]",
    );
    refused(
        "[project]\nname = 'x'\ncxx-standard = ^18",
        "18 is not a C++ standard",
        "17, 20",
    );
    refused(
        "[project]\nname = 'x'\nversion = ^'v1'",
        "`v1` is not a version",
        "1.2.0",
    );
    refused(
        "[[library]]\nname = 'x'\nkind = ^'dynamic'",
        "not a kind of library",
        "`shared`",
    );
    refused("[cuda]\narchs = ^'8x'", "`8x`", "hint:");
    refused(
        "options.fast = ^true",
        "expected a table",
        "{ default = true }",
    );
    refused(
        "dependencies.z = ^'zlib'",
        "expected a table",
        "{ pkg-config = 'zlib' }",
    );
    refused(
        "dependencies.z.library = ['z', ^'a/z']",
        "`a/z` is not the name",
        "`prefixes`",
    );
    refused(
        "[project]\nname = 'x'\ncxx-standard = ^26\n[[library]]\nname = 'k'\nsources = ['a/k.cu']",
        "not a C++ standard that nvcc has",
        "",
    );
}

#[test]
fn broken_syntax_names_its_place() {
    refused_in_a_program("^name = 'again'", "duplicate key", "");
    refused("```toml^\n[project]\nname = 'x'\n```", "", "Markdown fence");
    refused("[project]\nname = ^\u{201c}x\u{201d}", "", "curly quotes");
    refused_in_a_program("sources = [^'${oops.c']", "never closed", "`$$`");
}

#[test]
fn missing_files_and_empty_globs() {
    refused_in_a_program(
        "sources = [\n  'main.c',\n  ^'mian.c',\n]",
        "the file `mian.c` does not exist",
        "did you mean `main.c`?",
    );
    refused_in_a_program("sources = [^'src/*.c']", "`src/*.c` matches no file", "");
    refused_in_a_program(
        "sources = ['*.c', ^'!mian.c']",
        "does not exist",
        "`main.c`?",
    );
    refused_in_a_program("sources = ['**/*.cu', ^'!a']", "`a` is a folder", "a/*");
    refused_in_a_program("sources = ['*.c', ^'!old/*']", "matches no file", "");
    refused_in_a_program("sources = [^'']", "an empty entry names no file", "");
    for (program, message) in [
        ("a/make.py", "does not exist"),
        ("a/x.h", "is not executable"),
    ] {
        refused(
            &format!("generate = [{{ name = 'g', command = [^'{program}'], outputs = ['g.h'] }}]"),
            message,
            "",
        );
    }
    refused_in_a_program("sources = [^'a']", "`a` is a folder", "a/*");
    refused_in_a_program("sources = [^'a\\k.cu']", "does not exist", "`/`");
    refused_in_a_program(
        "sources = [^'notes.txt']",
        "not a C, C++, CUDA or HIP source",
        "",
    );
    refused(
        &format!("{APP}include = [^'inc']"),
        "the folder `inc` does not exist",
        "",
    );
    refused("[[executable]]\nname = ^'app'", "`app` has no sources", "");
    refused(
        "[[library]]\nname = ^'x'\nkind = 'shared'",
        "`x` has no sources",
        "",
    );
}

#[test]
fn cycles_are_spelled_out() {
    let libraries =
        "library = [{ name = 'a', uses = ['b'] },\n{ name = 'b', public-uses = [^'a'] }]";
    refused(libraries, "the targets form a cycle: a -> b -> a", "");
    refused(
        "lists.a = ['${b}']\nlists.b = [^'x${a}']",
        "the lists form a cycle: a -> b -> a",
        "",
    );
    refused(
        "profile.a.inherits = 'b'\nprofile.b.inherits = ^'a'",
        "the profiles form a cycle",
        "",
    );
    let own_input = format!(
        "generate = [{{ name = 'g', command = ['app'], outputs = ['g.h'] }}]\n{APP}uses = [^'g']"
    );
    refused(&own_input, "the targets form a cycle: g -> app -> g", "");
}

#[test]
fn duplicate_and_bad_names() {
    refused(
        &format!("{APP}[[library]]\nname = ^'app'"),
        "the name `app` is used twice",
        "",
    );
    refused(
        "library = [{ name = ^'x', for-each = { n = [1, 2] } }]",
        "used twice",
        "`for-each`",
    );
    refused(
        "library = [{ name = ^'../x' }]",
        "`../x` cannot be a target's name",
        "",
    );
    refused(
        "embed = [{ name = 'e', sources = ['a/k.cu', ^'b/k.cu'] }]",
        "would both define `e_k`",
        "",
    );
    refused(
        "library = [{ name = 'x', headers = ['a/x.h', ^'b/x.h'] }]",
        "both be installed as `include/x.h`",
        "",
    );
}

#[test]
fn unknown_lists_targets_and_names() {
    refused(
        "lists.routines = []\nlibrary = [{ name = 'x', for-each = { r = ^'routine' } }]",
        "unknown list `routine`",
        "`routines`?",
    );
    refused_in_a_program(
        "sources = [^'${nothing}.c']",
        "unknown list or variable `nothing`",
        "",
    );
    refused(
        &format!("library = [{{ name = 'core' }}]\n{APP}uses = [^'cor']"),
        "unknown target or dependency `cor`",
        "`core`?",
    );
    refused(
        &format!("options.fast.default = true\n{APP}if = 'true || ^option.fats'"),
        "unknown name `option.fats`",
        "`option.fast`?",
    );
    refused(
        "task = [{ name = 't', run = ^'nothing' }]",
        "unknown target or dependency `nothing`",
        "",
    );
    refused(
        "generate = [{ name = 'g', template = ^'notes.txt' }]",
        "unknown name `@nothing@` on line 1",
        "",
    );
    refused(
        &format!("{APP}if = '^found.opencl'"),
        "unknown name `found.opencl`",
        "declare `opencl` under [dependencies]",
    );
    refused("dependencies.x.toolkit = ^'cublass'", "cublass", "cublas");
}

#[test]
fn a_slip_in_a_target_that_is_left_out_shows_too() {
    refused_in_a_program(
        "if = 'false'\nsources = [^'${nothing}.c']",
        "unknown list or variable `nothing`",
        "",
    );
    refused_in_a_program(
        "if = 'false'\nuses = [^'${nothing}']",
        "unknown list or variable `nothing`",
        "",
    );
    refused(
        "profile.debug.optimize = ^9",
        "not an optimisation level",
        "",
    );
    refused(
        "profile.debug.defines = [^'${nothing}']",
        "unknown list or variable `nothing`",
        "",
    );
}

#[test]
fn a_key_that_would_do_nothing() {
    refused(
        &format!("{APP}[[test]]\nname = 't'\nrun = 'app'\ndefines = [^'X']"),
        "a test with `run` builds nothing",
        "give this to `app`",
    );
    refused(
        "generate = [{ name = 'g', template = 'main.c', inputs = [^'notes.txt'] }]",
        "`inputs` are for a command",
        "",
    );
    refused(
        "generate = [{ name = 'g', command = ['true'], values = { ^a = 1 } }]",
        "`values` are for a template",
        "",
    );
    refused(
        &format!("lists.none = []\n{APP}uses = [^{{ any-of = ['${{none}}'] }}]"),
        "`any-of` has no names",
        "",
    );
}

#[test]
fn misplaced_settings() {
    refused(
        &format!("{APP}defines = [^'-DX=1']"),
        "`-DX` cannot be a macro's name",
        "write \"X=1\"",
    );
    refused(
        &format!("{APP}c-flags = [^'-Wall -Wextra']"),
        "several flags",
        "\"-Wall\", \"-Wextra\"",
    );
    refused_in_a_program(
        "sources = ['a/k.cu']\ncxx-flags = [^'--use_fast_math']",
        "a flag of nvcc",
        "`cuda-flags`",
    );
    refused_in_a_program(
        "sources = [{ path = 'main.c', archs = ^'90' }]",
        "`archs` is for CUDA and HIP sources",
        "",
    );
    refused(
        &format!("{APP}[[library]]\nname = 'x'\nuses = [^'app']"),
        "`app` is a program",
        "",
    );
    refused(
        "generate = [{ name = 'g', command = ['true'], outputs = [^'../x'] }]",
        "not below `${out}`",
        "",
    );
    refused(
        "[project]\nname = 'x'\ngpumake = ^'99'\nnew-key = 1",
        "needs gpumake 99 or later",
        "",
    );
}

#[test]
fn expansion_past_a_limit_is_refused() {
    let ten = |name| format!("lists.{name} = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]\n");
    let lists: String = "abcdefghijkl".chars().map(ten).collect();
    let product: String = "abcdefghijkl"
        .chars()
        .map(|name| format!("${{{name}}}"))
        .collect();
    refused(
        &format!("{lists}lists.all = [^'{product}']"),
        "limit of 1000000 entries",
        "",
    );
    let each =
        "library = [{ name = 'x', for-each = { a = 'a', b = 'b', c = 'c', d = 'd', e = ^'e' } }]";
    refused(&format!("{lists}{each}"), "limit of 20000 targets", "");

    let grow = |step: usize| {
        format!(
            "lists.l{} = [{}'{}']\n",
            step + 1,
            if step == 2 { "^" } else { "" },
            format!("${{l{step}}}").repeat(500)
        )
    };
    refused(
        &format!("lists.l0 = ['xx']\n{}", String::from_iter((0..9).map(grow))),
        "limit of 64 MiB of text",
        "",
    );
    let link = |step: usize| {
        format!(
            "[[library]]\nname = {}'l{step}'\nuses = ['l{}']\n",
            if step == 256 { "^" } else { "" },
            step + 1
        )
    };
    refused(
        &String::from_iter((0..5000).map(link)),
        "deeper than the limit of 256",
        "",
    );
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let sandbox = project("", &[("main.c", EMPTY_MAIN)]);
    let saved_both_ways = |manifest: &str, status| {
        [
            manifest.to_owned(),
            format!("\u{feff}{}", manifest.replace('\n', "\r\n")),
        ]
        .map(|text| {
            sandbox.write("gpumake.toml", text);
            let printed = sandbox.status(status, "build --dry-run");
            printed.stdout + &printed.stderr
        })
    };
    let [plain, windows] = saved_both_ways(&format!("{HEADING}{APP}defines = ['''\nX=1''']\n"), 0);
    assert_has(&plain, "-DX=1");
    assert_eq!(plain, windows);
    let [plain, windows] = saved_both_ways("project = { name = 3 }\n", 2);
    assert_has(&plain, "gpumake.toml:1:20");
    assert_eq!(plain, windows);
}

#[test]
fn a_manifest_that_is_absent_or_not_text_is_named() {
    let sandbox = project("", &[]);
    assert_has(
        &sandbox.status(2, "build -C nowhere").stderr,
        "found no gpumake.toml in nowhere",
    );
    sandbox.write("gpumake.toml", b"\xff\xfe[\0p\0");
    assert_has(&sandbox.status(2, "build").stderr, "UTF-8");
}

#[test]
fn a_dependency_takes_only_the_keys_of_its_kind() {
    for (keys, message) in [
        ("git = 'a', path = ^'b'", "has `git`, so it takes no `path`"),
        ("tag = ^'v1'", "has `tag`, which needs `git`"),
        (
            "cmake = 'A', include = [^'b']",
            "has `cmake`, so it takes no `include`",
        ),
        ("cmake = ^'A;B'", "is not a name or a version in CMake"),
        (
            "git = 'a', rev = ^'main'",
            "a name goes into `tag` or `branch`",
        ),
        ("url = ^'https://a.invalid/b.tgz'", "add `sha256`"),
        (
            "url = 'https://a.invalid/b.tgz', sha256 = ^'abc'",
            "64 hexadecimal digits",
        ),
        ("path = ^'c'", "the folder `c` does not exist"),
        (
            "path = 'a', include = ['.'], targets = [^'t']",
            "is built without a manifest",
        ),
    ] {
        refused(&format!("dependencies.x = {{ {keys} }}"), message, "");
    }
    refused(
        "dependencies.^x.path = 'a'",
        "has neither a gpumake.toml",
        "`include`",
    );
}

#[test]
fn commands_data_and_modules_are_checked() {
    refused("task = [{ name = ^'t' }]", "needs `run` or `command`", "");
    refused(
        "task = [{ name = 't', command = ^[] }]",
        "the command is empty",
        "",
    );
    refused(
        "task = [{ name = 't', command = [^'${program}'] }]",
        "`program`",
        "",
    );
    refused(
        "test = [{ name = 't', command = ['true'], defines = [^'X'] }]",
        "a test with `command` builds nothing",
        "`${program}`",
    );
    refused_in_a_program(
        "data = [{ path = 'main.c', to = ^'../x' }]",
        "not a folder below",
        "",
    );
    refused_in_a_program("output-name = ^'a/b'", "cannot be a file's name", "");
    refused_in_a_program("cxx-standard = ^18", "18 is not a C++ standard", "");
    refused(
        "python-module = [{ name = ^'my-ops' }]",
        "cannot import a module",
        "",
    );
    refused(
        "python.stable-abi = ^'3'",
        "not a version of Python",
        "\"3.12\"",
    );
}
