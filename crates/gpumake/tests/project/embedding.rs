//! `[[embed]]` gives arrays to C and C++, and keeps them current.

use crate::projects::*;

/// A program that writes an array, and fails unless it is aligned and ends in a NUL.
fn dump(header: &str, array: &str) -> String {
    format!(
        "#include <stdio.h>\n#include \"{header}.h\"\n\
         int main(void) {{ fwrite({array}, 1, {array}_size, stdout); return {array}[{array}_size] || (size_t){array} % 8; }}\n"
    )
}

#[test]
fn each_format_holds_what_nvcc_gives() {
    let manifest = r#"
        cuda.archs = "90"
        embed = [{ name = "as_${f}", for-each = { f = ["FORMAT"] }, sources = ["exp.cu"], format = "${f}", defines = ["SCALE=2"] }]
        executable = [{ name = "app", sources = ["main.c"], uses = ["as_FORMAT", "m"] }]
    "#;
    let kernel = "extern \"C\" __global__ void scale(float* x) { *x *= SCALE; }\n";
    let formats: [(&str, &[u8]); 4] = [
        ("ptx", b".entry scale"),
        ("cubin", b"\x7fELF"),
        ("fatbin", b"\x50\xed\x55\xba"),
        ("optix-ir", b"\xed\x43\x4e\x7f"),
    ];
    for (format, mark) in formats {
        let main = dump(
            &format!("as_{format}"),
            &format!("as_{}_exp", format.replace('-', "_")),
        );
        let sandbox = project(
            &manifest.replace("FORMAT", format),
            &[("exp.cu", kernel), ("main.c", &main)],
        );
        let bytes = sandbox
            .line("run")
            .assert()
            .success()
            .get_output()
            .stdout
            .clone();
        assert!(
            bytes.windows(mark.len()).any(|window| window == mark),
            "{format}"
        );
        assert_eq!(
            bytes,
            sandbox.read(format!(
                "gpumake-out/release/objects/as_{format}/as_{}_exp.{}",
                format.replace('-', "_"),
                format.replace('-', "")
            ))
        );
        assert_lacks(&sandbox.output("nm", &[&format!("{BIN}/app")]), "cuda");
    }
}

#[test]
fn a_sources_includes_are_followed_and_its_users_are_only_linked_again() {
    let manifest = r#"
        embed = [{ name = "kernels", sources = ["kernels/*.cl"], format = "source", include = ["common"] }]
        library = [{ name = "sizes", sources = ["sizes.cpp"], uses = ["kernels"] }]
        executable = [{ name = "app", sources = ["main.c"], uses = ["kernels", "sizes"], link-flags = ["-u", "size"] }]
    "#;
    let long = format!(
        "#include \"real.h\"\n{}",
        "// a line of a long kernel\n".repeat(3000)
    );
    let files = [
        ("kernels/blur.cl", &*long),
        ("common/real.h", "typedef float real;\n"),
        ("main.c", &dump("kernels", "kernels_blur")),
        (
            "sizes.cpp",
            "#include \"kernels.h\"\nextern \"C\" size_t size() { return kernels_blur_size; }",
        ),
    ];
    let sandbox = project(manifest, &files);
    let text = sandbox.ok("run").stdout;
    assert_has(&text, "typedef float real;");
    assert_eq!(text.matches("a long kernel").count(), 3000);

    sandbox.write("kernels/real.h", "typedef double real;\n");
    let run = sandbox.ok("run");
    assert_has(&run.stdout, "typedef double real;");
    assert_eq!(
        run.steps(),
        [
            "archive libsizes.a",
            "embed kernels",
            "link app",
            "read kernels/blur.cl"
        ]
    );
}

#[test]
fn bytes_are_taken_as_they_are() {
    let manifest = r#"
        embed = [{ name = "data", sources = ['odd "name".bin'], format = "bytes", prefix = "my_" }]
        executable = [{ name = "app", sources = ["main.c"], uses = ["data"] }]
    "#;
    let sandbox = project(manifest, &[("main.c", &dump("data", "my_odd__name_"))]);
    for bytes in [
        Vec::from_iter(0..=255),
        b"#include \"x\"\r\n".to_vec(),
        Vec::new(),
    ] {
        sandbox.write("odd \"name\".bin", &bytes);
        sandbox.line("run").assert().success().stdout(bytes);
    }
}

#[test]
fn two_libraries_keep_their_own_arrays_of_one_name() {
    let manifest = r#"
        cuda.archs = "80"
        lists.parts = ["a", "b"]
        embed = [{ name = "data_${p}", for-each = { p = "parts" }, sources = ["${p}/k.txt"], format = "bytes", prefix = "" }]
        library = [{ name = "${p}", for-each = { p = "parts" }, sources = ["${p}/get.c*"], uses = ["data_${p}"] }]
        executable = [
            { name = "app", sources = ["main.c"], uses = ["a", "b"] },
            { name = "both", sources = ["both.c"], uses = ["data_a", "data_b"] },
        ]
    "#;
    let main = "int printf(const char*, ...), a(void), b(void);\n\
                int main(void) { printf(\"%c%c\", a(), b()); }";
    let files = [
        ("a/k.txt", "1"),
        ("b/k.txt", "2"),
        (
            "a/get.c",
            "#include \"data_a.h\"\nint a(void) { return *k; }",
        ),
        (
            "b/get.cu",
            "#include \"data_b.h\"\nextern \"C\" int b() { return k[k_size - 1]; }",
        ),
        ("main.c", main),
        (
            "both.c",
            "#include \"data_a.h\"\n#include \"data_b.h\"\nint main(void) { return *k; }",
        ),
    ];
    let sandbox = project(manifest, &files);
    assert_eq!(sandbox.ok("run app").stdout, "12");
    let both = sandbox.line("build both").assert().failure();
    assert_has(
        &String::from_utf8_lossy(&both.get_output().stderr),
        "gpumake_embedded_k",
    );
}
