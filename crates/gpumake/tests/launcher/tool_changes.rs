//! A change to any part of a compiler is noticed: its tools, their libraries and its settings.

use crate::harness::{KERNEL, call, nvcc, shorten_prelude, text};
use crate::staleness::rebuilds_after;
use crate::support::Sandbox;

fn shell(sandbox: &Sandbox, line: &str) -> String {
    let done = sandbox.command("sh").args(["-c", line]).assert().success();
    text(&done.get_output().stdout).trim().to_owned()
}

/// A copy of the toolkit's `bin` as links, into which other programs can be put.
fn own_toolkit(sandbox: &Sandbox) -> std::path::PathBuf {
    shorten_prelude(sandbox);
    let links =
        "ln -s $GPUMAKE_CUDA/bin/* cuda/bin && ln -s $GPUMAKE_CUDA/include $GPUMAKE_CUDA/nvvm cuda";
    shell(sandbox, &format!("mkdir -p cuda/bin && {links}"));
    sandbox.path("cuda/bin/nvcc")
}

#[test]
fn an_assembler_that_appears_in_a_folder_of_tools() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value;\n");
    for (folder, call) in [
        ("flag", call(&sandbox, "gcc", "-Bflag/ -c k.c")),
        (
            "variable",
            call(&sandbox, "gcc", "-c k.c").env("COMPILER_PATH", "variable"),
        ),
    ] {
        rebuilds_after(&call, "k.o", || {
            let install =
                format!("install -D /usr/bin/as {folder}/as && echo {folder} >> {folder}/as");
            shell(&sandbox, &install);
        });
    }
}

#[test]
fn a_replaced_tool_behind_an_unchanged_driver() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value;\n");
    let install = |gcc| {
        let line = format!("mkdir -p lib && ln -sf $({gcc} -print-prog-name=cc1) lib/cc1");
        shell(&sandbox, &line);
    };
    install("gcc");
    rebuilds_after(&call(&sandbox, "gcc", "-Blib/ -c k.c"), "k.o", || {
        install("gcc-11")
    });
}

#[test]
fn a_tool_that_is_a_wrapper_leaves_the_call_to_the_compiler() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value;\n");
    sandbox.write("k.cu", KERNEL);
    let own_nvcc = own_toolkit(&sandbox);
    sandbox.script("lib/as", "exec /usr/bin/as --defsym added=$LEVEL \"$@\"");
    shell(&sandbox, "rm cuda/bin/ptxas");
    sandbox.script(
        "cuda/bin/ptxas",
        "exec $GPUMAKE_CUDA/bin/ptxas -O$LEVEL \"$@\"",
    );
    for call in [
        call(&sandbox, "gcc", "-Blib/ -c k.c -o out"),
        call(&sandbox, own_nvcc, "-cubin k.cu -o out"),
    ] {
        for level in ["0", "3"] {
            let counts = call.clone().env("LEVEL", level).check(&["out"]);
            counts.assert_passed_through("opaque wrapper");
        }
    }
}

#[test]
fn a_host_compiler_that_appears_beside_nvcc() {
    let sandbox = Sandbox::new();
    let kernel = "__global__ void k(int* x) { *x = VALUE; }";
    sandbox.write(
        "k.cu",
        format!("#ifndef VALUE\n#define VALUE 1\n#endif\n{kernel}\n"),
    );
    let call = call(&sandbox, own_toolkit(&sandbox), "-ptx k.cu");
    rebuilds_after(&call, "k.ptx", || {
        sandbox.script("cuda/bin/gcc", "exec /usr/bin/gcc -DVALUE=2 \"$@\"");
    });
    call.run().assert_hit();
}

#[test]
fn a_shared_library_that_changes_or_appears_earlier() {
    let sandbox = Sandbox::new();
    shorten_prelude(&sandbox);
    sandbox.write("k.c", "int value;\n");
    sandbox.write("k.cu", KERNEL);
    // The first is the compiler proper's alone, and the second is cicc's.
    for (library, call) in [
        ("libmpfr.so.6", call(&sandbox, "gcc", "-c k.c -o out")),
        ("librt.so.1", nvcc(&sandbox, "-ptx k.cu -o out")),
    ] {
        let call = call.env("LD_LIBRARY_PATH", sandbox.path("lib"));
        let appears = format!("install -Dt lib $(gcc -print-file-name={library})");
        rebuilds_after(&call, "out", || drop(shell(&sandbox, &appears)));
        shell(&sandbox, &format!("echo >> lib/{library}"));
        let counts = call.check(&["out"]);
        assert_eq!(counts.ran("cc") + counts.ran("cicc"), 1, "{library}");
    }
}

#[test]
fn a_new_index_of_libraries_counts_only_if_it_leads_to_another() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value;\n");
    call(&sandbox, "gcc", "-c k.c").run();
    for (library, verdict) in [("libcrypt.so.1", "hit"), ("libmpfr.so.6", "built")] {
        let index = format!(
            "install -Dt lib $(gcc -print-file-name={library}) && /sbin/ldconfig -X -i -C index $PWD/lib"
        );
        let compile = "bwrap --dev-bind / / --bind index /etc/ld.so.cache gpumake gcc -c k.c";
        shell(&sandbox, &format!("{index} && {compile}"));
        assert_eq!(
            crate::harness::Counts::take(&sandbox).calls(verdict),
            1,
            "{library}"
        );
    }
}

#[test]
fn specs_that_read_a_variable() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value = VALUE;\n");
    let specs = shell(&sandbox, "gcc -dumpspecs");
    let call = call(&sandbox, "gcc", "-Blib/ -c k.c");
    sandbox.write(
        "lib/specs",
        specs.replacen("*cpp:\n", "*cpp:\n-DVALUE=0 ", 1) + "\n\n",
    );
    call.check(&["k.o"]).assert_built();
    call.run().assert_hit();
    sandbox.write(
        "lib/specs",
        specs.replacen("*cpp:\n", "*cpp:\n-DVALUE=%:getenv(SITE 0) ", 1) + "\n\n",
    );
    for site in ["1", "2"] {
        call.clone().env("SITE", site).check(&["k.o"]);
    }
}

#[test]
fn lines_that_move_when_only_the_specs_ask_for_debug_information() {
    let sandbox = Sandbox::new();
    let specs = shell(&sandbox, "gcc -dumpspecs").replacen("*cc1:\n", "*cc1:\n-g ", 1);
    sandbox.write("lib/specs", specs + "\n\n");
    sandbox.write("k.c", "int value = 1;\n");
    rebuilds_after(&call(&sandbox, "gcc", "-Blib/ -c k.c"), "k.o", || {
        sandbox.write("k.c", "\nint value = 1;\n");
    });
}

#[test]
fn settings_that_use_further_files_pass_through() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value = 1;\n");
    sandbox.write("forced.h", "");
    for (spec, options) in [
        ("cpp", "-include forced.h"),
        ("self_spec", "-g -gsplit-dwarf"),
        ("cpp", "--include=forced.h"),
        ("self_spec", "-MD"),
        ("self_spec", "-save-temps"),
        ("cc1", "-aux-info list"),
        ("cc1", "-fstack-usage"),
        ("cc1", "-fdump-tree-original"),
        ("asm", "-al=listing"),
    ] {
        sandbox.write("own.specs", format!("*{spec}:\n+ {options}\n\n"));
        let counts = call(&sandbox, "gcc", "-specs=own.specs -c k.c").check(&["k.o"]);
        assert_eq!(counts.calls("passed_through"), 1, "{options}");
    }
    std::os::unix::fs::symlink("/usr/bin/clang-22", sandbox.path("clang")).unwrap();
    for options in [
        "-include forced.h",
        "--coverage",
        "-MJ entry.json",
        "-Xclang -load -Xclang libm.so.6",
        "-Wp,-MD,k.d",
    ] {
        sandbox.write("clang.cfg", options);
        let counts = call(
            &sandbox,
            sandbox.path("clang"),
            "-no-canonical-prefixes -c k.c",
        )
        .run();
        assert_eq!(counts.calls("passed_through"), 1, "{options}");
    }
}

#[test]
fn optional_specs_that_appear() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "#ifdef SITE\nint value;\n#endif\n");
    sandbox.write("own.specs", "%include_noerr <site.specs>\n");
    let specs = shell(&sandbox, "gcc -dumpspecs");
    let specs = specs.replacen("*self_spec:\n", "*self_spec:\n%:include(own.specs)", 1);
    sandbox.write("lib/specs", specs + "\n\n");
    let call = call(&sandbox, "gcc", "-Blib/ -Blater/ -c k.c");
    rebuilds_after(&call, "k.o", || {
        sandbox.write("later/site.specs", "*cpp:\n+ -DSITE\n\n");
    });
}

#[test]
fn another_kind_of_processor_or_gpu() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int bits(int x) { return __builtin_popcount(x); }\n");
    sandbox.write("k.cu", KERNEL);
    for (name, real, line, [first, second]) in [
        (
            "bin/gcc",
            "/usr/bin/gcc".into(),
            "-march=native -c k.c -o out",
            ["core2", "haswell"],
        ),
        (
            "bin/nvcc",
            sandbox.nvcc(),
            "-arch=native -cubin k.cu -o out",
            ["sm_80", "sm_90"],
        ),
    ] {
        let body = format!(
            "exec {} $(echo \"$@\" | sed \"s/=native/=$(cat kind)/\")",
            real.display()
        );
        sandbox.write("kind", first);
        let call = call(&sandbox, sandbox.script(name, &body), line);
        rebuilds_after(&call, "out", || sandbox.write("kind", second));
    }
}
