//! The files that gcc and clang read and write beside a source and its object are part of the result.

use crate::harness::{call, nvcc};
use crate::support::Sandbox;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.c",
        "int main(int count, char** words) { return count > 5 && *words; }\n",
    );
    sandbox.write("out/empty", "");
    sandbox
}

#[test]
fn those_that_are_written_come_back() {
    let sandbox = sandbox();
    for (compiler, flags, file) in [
        ("gcc", "-g -gsplit-dwarf", "out/a.x.dwo"),
        ("clang", "-g -gsplit-dwarf", "out/a.x.dwo"),
        ("gcc", "--coverage -frandom-seed=1", "out/a.x.gcno"),
        ("gcc", "-fstack-usage", "out/a.x.su"),
        ("clang", "-fstack-usage", "out/a.x.su"),
        ("gcc", "-fcallgraph-info=su", "out/a.x.ci"),
        ("gcc", "-Wp,-MD,deps.d", "deps.d"),
        ("clang", "-Wp,-MMD,deps.d", "deps.d"),
        ("gcc", "-MMD -Wp,-MMD,deps.d", "deps.d"),
        ("gcc", "-Wp,-MD,deps.d,-MT,target", "deps.d"),
        ("gcc", "-S -MD", "out/a.x.d"),
    ] {
        let call = call(&sandbox, compiler, &format!("-c a.c -o out/a.x.o {flags}"));
        call.check(&["out/a.x.o", file]);
        call.check(&["out/a.x.o", file]).assert_hit();
    }
    // The object holds the name of its side file.
    let renamed = call(&sandbox, "gcc", "-c a.c -o b.o -g -gsplit-dwarf");
    renamed.check(&["b.o", "b.dwo"]).assert_built();
}

#[test]
fn a_new_profile_is_a_miss() {
    for folder in ["", "=profiles"] {
        let sandbox = sandbox();
        let call = call(
            &sandbox,
            "gcc",
            &format!("-O2 -c a.c -fprofile-use{folder}"),
        );
        call.check(&["a.o"]).assert_built();
        let train =
            format!("gcc -O2 -fprofile-generate{folder} -c a.c && gcc a.o -lgcov && ./a.out");
        for script in [&train, "./a.out 1 2 3 4 5 6; true"] {
            sandbox
                .command("sh")
                .args(["-c", script])
                .assert()
                .success();
            call.check(&["a.o"]).assert_built();
            call.check(&["a.o"]).assert_hit();
        }
    }
}

#[test]
fn a_changed_list_or_specs_file_is_a_miss() {
    let sandbox = sandbox();
    sandbox.write("k.cu", "int value;\n");
    let specs = [
        "*cc1_options:\n+ -fPIE\n\n",
        "*cc1_options:\n+ -fdata-sections\n\n",
    ];
    for (call, versions) in [
        (
            call(
                &sandbox,
                "clang",
                "-c a.c -o a.o -fsanitize=address -fsanitize-ignorelist=named",
            ),
            ["fun:other\n", "fun:main\n"],
        ),
        (call(&sandbox, "gcc", "-c a.c -o a.o -specs=named"), specs),
        (
            nvcc(&sandbox, "-c -x c++ k.cu -o a.o -Xcompiler -specs=named"),
            specs,
        ),
    ] {
        for text in versions {
            sandbox.write("named", text);
            call.check(&["a.o"]).assert_built();
            call.check(&["a.o"]).assert_hit();
        }
    }
}

#[test]
fn a_precompiled_header_is_made_and_used_through_the_cache() {
    for (compiler, making, using, file) in [
        ("g++", "", "-include p.h", "p.h.gch"),
        (
            "clang++",
            "-Xclang -fno-pch-timestamp",
            "-Xclang -include-pch -Xclang p.pch",
            "p.pch",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("a.cpp", "int value = VALUE;\n");
        let make = call(
            &sandbox,
            compiler,
            &format!("-x c++-header -c p.h -o {file} {making}"),
        );
        let compile = call(&sandbox, compiler, &format!("-c a.cpp {using}"));
        for (value, verdict) in [(1, "built"), (2, "built"), (1, "hit")] {
            sandbox.write("p.h", format!("#define VALUE {value}\n"));
            assert_eq!(make.run().calls(verdict), 1, "{compiler}");
            assert_eq!(compile.check(&["a.o"]).calls(verdict), 1, "{compiler}");
        }
    }
}

#[test]
fn assembly_is_cached_unless_it_reads_a_file() {
    let sandbox = Sandbox::new();
    sandbox.write("x.h", "#define VALUE 1\n");
    for (source, text, verdict) in [
        ("a.S", "#include \"x.h\"\n.byte VALUE\n", "hit"),
        ("a.s", ".byte 1\n", "hit"),
        ("a.S", ".incbin \"x.h\"\n", "built"),
        ("a.s", ".include \"x.h\"\n", "built"),
    ] {
        sandbox.write(source, text);
        let call = call(&sandbox, "gcc", &format!("-c {source}"));
        call.run();
        assert_eq!(call.check(&["a.o"]).calls(verdict), 1, "{text}");
    }
}

#[test]
fn a_call_without_an_object_keeps_its_messages() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "#warning here\n");
    for line in ["-fsyntax-only a.c", "-c a.c -o /dev/null"] {
        call(&sandbox, "gcc", line).check(&[]).assert_built();
        call(&sandbox, "gcc", line).check(&[]).assert_hit();
    }
    assert!(!sandbox.path("a.o").exists());
}

#[test]
fn a_needless_dash_c_counts_only_for_clang_which_may_warn_of_it() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "int a;\n");
    for (compiler, compiles) in [("gcc", 0), ("clang", 1)] {
        call(&sandbox, compiler, "-fsyntax-only a.c").run();
        let counts = call(&sandbox, compiler, "-c -fsyntax-only a.c").check(&[]);
        assert_eq!(counts.ran("cc"), compiles, "{compiler}");
    }
}

#[test]
fn a_rebuild_drops_the_counts_of_earlier_runs() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.c",
        "int main(int n, char** args) {\nif (n > 1)\nreturn 0;\nreturn 0;\n}\n",
    );
    let script = "for word in '' one; do gpumake gcc --coverage -frandom-seed=1 -c a.c && \
        gcc a.o -lgcov && ./a.out $word; done; gcov a.c";
    let output = sandbox.command("sh").args(["-c", script]).output();
    let report = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(report.contains("75.00% of 4"), "{report}");
}
