//! Depfiles are the compiler's, byte for byte.

use std::fs;
use std::process::Output;

use crate::harness::{call, lean_clang, nvcc};
use crate::support::Sandbox;
use crate::support::clang::Clang;

#[test]
fn nvccs_list_the_same_files_in_the_same_words() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cu",
        "#include <cstdio>\n#include \"a.h\"\n#line 1 \"made.y\"\n#line 5 \"other.y\"\n",
    );
    sandbox.write(
        "i n/a.h",
        "#ifdef __CUDA_ARCH__\n#include \"b$#,é'.h\"\n#endif\n#include \"system.h\"\n",
    );
    sandbox.write("i n/b$#,é'.h", "");
    sandbox.write(
        "i n/system.h",
        "#pragma GCC system_header\n#include \"below.h\"\n",
    );
    sandbox.write("i n/below.h", "");
    for (flags, depfile) in [
        ("-MD", "k.d"),
        ("-MMD -MP -g -o 'o ut.ptx'", "o ut.d"),
        ("-MD -MT 'a b' -MF deps.d -ccbin clang++", "deps.d"),
    ] {
        let call = nvcc(&sandbox, &format!("-ptx ./k.cu '-Ii n' {flags}"));
        call.check(&[depfile]).assert_built();
        call.run().assert_hit();
    }
}

#[test]
fn those_of_gcc_and_clang_name_the_real_output() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "#include <stdio.h>\n#include \"a b$#é.h\"\n");
    sandbox.write("a b$#é.h", "");
    for compiler in ["gcc", "clang"] {
        for (flags, files) in [
            ("-MD", ["k.o", "k.d"]),
            ("-MD -S", ["k.s", "k.d"]),
            ("-MMD -MP -o 'x $.o'", ["x $.o", "x $.d"]),
            ("-MD -MQ 't$' -MF deps.d", ["k.o", "deps.d"]),
        ] {
            let call = call(&sandbox, compiler, &format!("-c k.c {flags}"));
            call.check(&files);
            call.check(&files).assert_hit();
        }
    }
}

#[test]
fn a_failure_removes_the_earlier_outputs_that_the_compiler_would() {
    let sandbox = Sandbox::new();
    let calls = [
        call(&sandbox, "gcc", "-xc -MD -c k.cu"),
        call(&sandbox, "clang", "-xc -MD -c k.cu"),
        call(&sandbox, "clang", "-xc -fno-integrated-as -MD -c k.cu"),
        lean_clang(&sandbox, Clang::Hip15, "-MD -c k.cu"),
        lean_clang(&sandbox, Clang::Hip22, "-fgpu-rdc -MD -c k.cu"),
        lean_clang(&sandbox, Clang::Cuda22, "-MD -c k.cu"),
        nvcc(&sandbox, "-ccbin clang++ -MD -c k.cu"),
    ];
    let survivors = |compile: &dyn Fn() -> Output| {
        let files = ["k.o", "k.d"];
        (files.iter()).for_each(|file| sandbox.write(file, "earlier"));
        assert!(!compile().status.success());
        files.map(|file| fs::read(sandbox.path(file)).ok().map(|it| it == b"earlier"))
    };
    for source in [
        "#include <missing.h>",
        "int x = ;",
        "#ifdef __HIP_DEVICE_COMPILE__\n#include <missing.h>\n#else\nint x = ;\n#endif",
        "#ifndef __HIP_DEVICE_COMPILE__\n#include <missing.h>\n#endif",
        "#if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)\nint x = ;\n#endif",
        "void f() { asm(\"nonsense\"); }",
    ] {
        sandbox.write("k.cu", format!("{source}\n"));
        for (number, call) in calls.iter().enumerate() {
            let ours = survivors(&|| call.launch().0);
            assert_eq!(ours, survivors(&|| call.plain()), "{number}: {source}");
        }
    }
}

#[test]
fn a_compile_that_only_the_preprocessor_accepts_leaves_no_depfile() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int x;\n");
    call(&sandbox, "clang-22", "-Wa,-g -MD -c k.c").check(&["k.o", "k.d"]);
}
