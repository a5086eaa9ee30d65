//! The settings of Cargo and nvcc keep their meaning under a build script.

use std::fs;

use crate::package::{Package, WHEELS, assert_mentions, succeeds};

const SCRIPT: &str = r#"Build::new().file("k.cu").format(Format::Ptx).modules("kernels")"#;

#[test]
fn a_crate_may_declare_an_old_rust_version() {
    let package = Package::new(
        "old_rust",
        WHEELS,
        r#"Build::new().file("k.c").library("k")"#,
    );
    let manifest = fs::read_to_string(package.path("Cargo.toml")).unwrap();
    let old = "edition = \"2021\"\nrust-version = \"1.70\"";
    package.write("Cargo.toml", &manifest.replace("edition = \"2024\"", old));
    package.write("k.c", "#warning noticed\nint answer(void) { return 42; }");
    package.write(
        "src/main.rs",
        r#"extern "C" { fn answer() -> i32; } fn main() { print!("{}", unsafe { answer() }) }"#,
    );
    let printed = succeeds(&mut package.cargo(&["run"]));
    assert_eq!(printed.out, "42");
    assert_mentions(&printed.err, &["#warning noticed"]);
}

#[test]
fn the_compiler_in_nvccs_flags_is_used_without_a_warning() {
    let package = Package::new("ccbin", WHEELS, SCRIPT);
    package.write("k.cu", "#if __GNUC__ != 11\n#error\n#endif");
    let mut cargo = package.cargo(&["check"]);
    let printed = succeeds(cargo.env("NVCC_PREPEND_FLAGS", "-ccbin=g++-11"));
    assert!(!printed.err.contains("warning"), "{}", printed.err);
}

#[test]
fn compilers_get_the_users_library_path_and_none_of_cargos() {
    let package = Package::new(
        "library_path",
        WHEELS,
        r#"Build::new().file("k.c").library("k")"#,
    );
    package.write("k.c", "int unused;");
    let seen = package.home().join("seen");
    package.write(
        "../gcc.sh",
        &format!(
            "#!/bin/sh\ncase \"$*\" in *k.c*) echo \"$LD_LIBRARY_PATH\" > {seen:?} ;; esac\nexec gcc \"$@\"\n"
        ),
    );
    succeeds(package.command("install").args(["../gcc.sh", "../gcc"]));
    let mut cargo = package.cargo(&["check"]);
    cargo.env("CC", package.home().join("gcc"));
    succeeds(cargo.env("LD_LIBRARY_PATH", "/first/lib:/second/lib"));
    assert_eq!(
        fs::read_to_string(seen).unwrap(),
        "/first/lib:/second/lib\n"
    );
}

#[test]
fn the_archiver_is_the_one_that_its_variable_names() {
    let script = r#"Build::new().file("k.c").library("k")"#;
    let package = Package::new("archiver", WHEELS, script);
    package.write("k.c", "int unused;");
    let seen = package.home().join("seen");
    let archiver = format!("#!/bin/sh\necho \"$1\" > {seen:?}\nexec ar \"$@\"\n");
    package.write("../ar.sh", &archiver);
    succeeds(package.command("install").args(["../ar.sh", "../ar"]));
    let mut cargo = package.cargo(&["check"]);
    succeeds(cargo.env("HOST_AR", package.home().join("ar")));
    assert_eq!(fs::read_to_string(seen).unwrap(), "qcsD\n");
}
