//! Each mistake has its kind, its message and its hint.

use crate::package::{Package, WHEELS, assert_mentions, fails};

#[test]
fn a_script_can_tell_mistakes_apart() {
    let script = r#"let good = || Build::new().file("k.cu").clone();
        for result in [
            Build::new().modules("kernels"),
            Build::new().file("gone.cu").library("gpu"),
            good().modules("../kernels"),
            good().file("b/k.cu").modules("kernels"),
            good().define("1", None).modules("kernels"),
            Build::new().file("k.cl").modules("twice").and_then(|()| good().modules("twice")),
            good().include(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"caf\xe9")).modules("kernels"),
            good().archs("61").modules("kernels"),
            good().archs("80,90").format(Format::Cubin).modules("kernels"),
        ] {
            let error = result.unwrap_err();
            eprintln!("{:?}, {}: {error}", error.kind(), error.hint().is_some());
        }
        unsafe { std::env::set_var("GPUMAKE_CUTOFF", "lots") };
        eprintln!("cut-off: {:?}", good().modules("kernels").unwrap_err().kind());
        unsafe { std::env::remove_var("GPUMAKE_CUTOFF") };
        good().modules("kernels")"#;
    let package = Package::new("mistakes", WHEELS, script);
    package.write("k.cu", "__global__ void k() { missing(); }");
    package.write("b/k.cu", "");
    package.write("k.cl", "");
    let expected = [
        "Setting, true: the build has no sources",
        "Setting, true: there is no file gone.cu",
        "Setting, true: \"../kernels\" cannot name",
        "would both be the module `k`",
        "Setting, true: `-D1` does not name a macro",
        "Setting, true: a second `modules(\"twice\")` would replace",
        r#"Setting, true: an include folder is not valid UTF-8: "caf\xE9""#,
        "Architecture, true: CUDA 13.0 cannot build for sm_61",
        "Setting, true: a cubin holds machine code for one architecture",
        "cut-off: Setting",
        "Error: cannot build ",
        "k.cu(1): error: identifier \"missing\" is undefined",
    ];
    assert_mentions(&fails(&mut package.cargo(&["build"])).err, &expected);
}
