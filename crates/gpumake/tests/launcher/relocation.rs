//! A whole result is reused in other folders and under other names, unless it shows them.

use crate::harness::{Call, Counts, KERNEL, call, nvcc, text};
use crate::support::Sandbox;

const OUTPUTS: [&str; 2] = ["a.o", "a.d"];

/// Writes a checkout whose files are named by absolute paths, and gives the call that builds it.
fn checkout<'a>(
    sandbox: &'a Sandbox,
    (name, header): (&str, &str),
    compiler: &str,
    flags: &str,
) -> Call<'a> {
    let source = if compiler == "nvcc" { "a.cu" } else { "a.cpp" };
    sandbox.write(
        format!("{name}/src/{source}"),
        "#include <stddef.h>\n#include <lib/x.h>\n",
    );
    sandbox.write(format!("{name}/include/lib/x.h"), header);
    sandbox.write(format!("{name}/build/empty"), "");
    let root = sandbox.path(name).display().to_string();
    let flags = flags.replace('@', &root);
    let line =
        format!("-I{root}/first -I{root}/include -MD -MP -c {root}/src/{source} -o a.o {flags}");
    let call = match compiler {
        "nvcc" => nvcc(sandbox, &line),
        _ => call(sandbox, compiler, &line),
    };
    call.within(&format!("{name}/build"))
}

fn starts_nothing(counts: &Counts) -> bool {
    counts.calls("hit") == 1 && counts.ran("preprocess") + counts.ran("query") == 0
}

fn is_reused_only_if_it_shows_no_folder(compiler: &str, cases: &[(&str, &str, bool)]) {
    let sandbox = Sandbox::new();
    for (number, (header, flags, is_reused)) in cases.iter().enumerate() {
        let header = format!("{header}\nint number = {number};\n");
        checkout(&sandbox, ("one", &header), compiler, flags).run();
        let second = checkout(&sandbox, ("a-second-checkout", &header), compiler, flags);
        let counts = second.check(&OUTPUTS);
        assert_eq!(
            starts_nothing(&counts),
            *is_reused,
            "{compiler} {flags}: {header}"
        );
        assert!(starts_nothing(&second.check(&OUTPUTS)));
    }
}

#[test]
fn with_gcc_and_clang() {
    let hashed =
        "constexpr int hash(const char* s) { return *s ? *s + 3 * (hash(s + 1) % 999) : 0; }\n";
    let cases = [
        ("", "", true),
        ("", "-g", false),
        ("", "-g -gz", false),
        ("", "-g -ffile-prefix-map=@=.", true),
        ("const char* file = __FILE__;", "", false),
        (
            "const char* file = __FILE__;",
            "-fmacro-prefix-map=@=.",
            true,
        ),
        (
            &format!("{hashed}constexpr int h = hash(__FILE__); int x = h;"),
            "",
            false,
        ),
        (
            &format!("{hashed}constexpr int h = hash(__builtin_FILE()); int x = h;"),
            "",
            false,
        ),
        (
            "#include <assert.h>\ninline void unused(int a) { assert(a); }",
            "",
            true,
        ),
        (
            "#include <assert.h>\nvoid used(int a) { assert(a); }",
            "",
            false,
        ),
        ("#warning here", "", false),
    ];
    for compiler in ["g++", "clang++"] {
        is_reused_only_if_it_shows_no_folder(compiler, &cases);
    }
}

#[test]
fn with_the_ways_in_which_only_clang_shows_a_folder() {
    let named = "template <class T> constexpr int size(T) { return sizeof __PRETTY_FUNCTION__; }\n\
                 int x = size([] {});";
    let cases = [
        (named, "", false),
        (
            "static int f() { return 1; } auto p = f;",
            "-funique-internal-linkage-names",
            false,
        ),
        (
            "static int f() { return 1; } auto p = f;",
            "-fpseudo-probe-for-profiling",
            false,
        ),
        ("#warning here", "-fdiagnostics-absolute-paths", false),
    ];
    is_reused_only_if_it_shows_no_folder("clang++", &cases);

    let sandbox = Sandbox::new();
    sandbox.write("build/a.c", "#include <x.h>\n");
    for folder in ["1", "2"] {
        sandbox.write(format!("{folder}/x.h"), "int value;\n");
        let line = format!("-g -c a.c -I{}", sandbox.path(folder).display());
        call(&sandbox, "clang", &line)
            .within("build")
            .check(&["a.o"]);
    }
}

#[test]
fn gcc_instruments_functions_by_their_own_folder() {
    let sandbox = Sandbox::new();
    for folder in ["vendor", "mine"] {
        let source = sandbox.path(format!("{folder}/a.c"));
        sandbox.write(&source, "int f(void) { return 1; }\n");
        let flags = "-finstrument-functions -finstrument-functions-exclude-file-list=vendor";
        call(&sandbox, "gcc", &format!("{flags} -c {}", source.display()))
            .within(folder)
            .check(&["a.o"]);
    }
}

#[test]
fn a_system_header_that_gcc_lists_by_its_real_path_is_listed_in_its_own_checkout() {
    let sandbox = Sandbox::new();
    for name in ["one", "two"] {
        sandbox.write(format!("{name}/dep/include/y.h"), "#include \"../z.h\"\n");
        sandbox.write(format!("{name}/dep/z.h"), "int value;\n");
        checkout(
            &sandbox,
            (name, "#include <y.h>\n"),
            "g++",
            "-isystem @/dep/include",
        )
        .check(&OUTPUTS);
    }
}

#[test]
fn with_nvcc() {
    let cases = [
        (KERNEL, "", true),
        (KERNEL, "-lineinfo", false),
        (
            "#include <assert.h>\n__global__ void k(int a) { assert(a); }",
            "-Xfatbin -compress-all",
            false,
        ),
    ];
    is_reused_only_if_it_shows_no_folder("nvcc", &cases);
}

#[test]
fn copies_of_a_file_keep_their_private_names_apart() {
    let sandbox = Sandbox::new();
    for (private, is_reused) in [
        ("int count;", true),
        ("struct S { virtual ~S() {} } s; int count;", false),
    ] {
        let source = format!(
            "namespace {{ {private} __global__ void k() {{}} }}\n\
             static int next = (k<<<1, 1>>>(), ++count);\n"
        );
        let symbols = ["one", "two"].map(|name| {
            let counts = checkout(&sandbox, (name, &source), "nvcc", "").run();
            assert_eq!(
                starts_nothing(&counts),
                is_reused && name == "two",
                "{private}"
            );
            let listed = sandbox
                .process("nm")
                .arg(format!("{name}/build/a.o"))
                .output();
            let listed = text(&listed.unwrap().stdout);
            let private = listed.lines().filter(|it| it.contains("_GLOBAL__N_"));
            Vec::from_iter(private.map(|it| it.rsplit(' ').next().unwrap().to_owned()))
        });
        assert!(!symbols[0].is_empty() && symbols[0].iter().all(|it| !symbols[1].contains(it)));
    }
}

#[test]
fn what_differs_in_the_new_folders_is_seen() {
    let header = "#if __has_include(\"extra.h\")\nint extra;\n#endif\nint value;\n";
    for file in [
        "include/lib/x.h",
        "first/lib/x.h",
        "include/stddef.h",
        "include/lib/extra.h",
    ] {
        let sandbox = Sandbox::new();
        checkout(&sandbox, ("one", header), "g++", "").run();
        let second = checkout(&sandbox, ("two", header), "g++", "");
        sandbox.write(format!("two/{file}"), "int other;\n");
        second.check(&OUTPUTS).assert_built();
    }
}

#[test]
fn a_header_that_is_reached_through_the_old_folder_is_still_read_from_there() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "#include \"one/x.h\"\n");
    let build = |folder: &str| {
        sandbox.write(format!("{folder}/x.h"), "int value;\n");
        let line = format!("-c {} -o a.o", sandbox.path("a.c").display());
        call(&sandbox, "gcc", &line).within(folder)
    };
    build("one").run();
    sandbox.write("one/x.h", "int changed;\n");
    build("two").check(&["a.o"]).assert_built();
}

#[test]
fn the_old_folders_need_not_exist() {
    let sandbox = Sandbox::new();
    let header = "#if 0\n#include \"./other.h\"\n#endif\n";
    checkout(&sandbox, ("one", header), "g++", "").run();
    std::fs::remove_dir_all(sandbox.path("one")).unwrap();
    assert!(starts_nothing(
        &checkout(&sandbox, ("two", header), "g++", "").check(&OUTPUTS)
    ));
}

#[test]
fn a_prefix_map_must_leave_the_same_of_each_path() {
    let sandbox = Sandbox::new();
    sandbox.write("one/shared/y.h", "const char* file = __FILE__;\n");
    let flags = format!(
        "-fmacro-prefix-map=@=. -I{}",
        sandbox.path("one/shared").display()
    );
    checkout(&sandbox, ("one", "#include <y.h>\n"), "g++", &flags).run();
    let second = checkout(&sandbox, ("two", "#include <y.h>\n"), "g++", &flags);
    second.check(&OUTPUTS).assert_built();
}

#[test]
fn another_output_name_gets_its_own_depfile() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "#include <stdio.h>\n");
    for compiler in ["gcc", "clang"] {
        call(&sandbox, compiler, "-g -MD -MP -c a.c").run();
        for length in 1..80 {
            let [object, depfile] = ["o", "d"].map(|it| format!("{}.{it}", "x".repeat(length)));
            let call = call(
                &sandbox,
                compiler,
                &format!("-g -MD -MP -c a.c -o {object}"),
            );
            assert!(starts_nothing(&call.check(&[&object, &depfile])));
        }
    }
}
