//! Options files have limits; paths have none beyond the compiler's own.

use crate::harness::{KERNEL, call, nvcc, text};
use crate::support::Sandbox;

#[test]
fn runaway_options_files_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    sandbox.write("loop", "-optf ./loop");
    sandbox.write("huge", vec![b' '; 17 << 20]);
    for level in 0..20 {
        sandbox.write(format!("deep{level}"), format!("-optf deep{}", level + 1));
        sandbox.write(
            format!("wide{level}"),
            format!("-optf wide{} ", level + 1).repeat(if level < 12 { 9 } else { 0 }),
        );
    }
    for (file, problem) in [
        ("loop", "includes itself"),
        ("deep0", "limit of 16 levels"),
        ("wide0", "limit of 1000"),
        ("huge", "limit of 16 MiB"),
    ] {
        let (output, _) = nvcc(&sandbox, &format!("-c k.cu -optf {file}")).launch();
        assert_eq!(output.status.code(), Some(2));
        assert!(
            text(&output.stderr).contains(problem),
            "{}",
            text(&output.stderr)
        );
    }
    sandbox.write("loop", "@loop");
    assert!(
        text(&call(&sandbox, "gcc", "-c k.c @loop").launch().0.stderr).contains("includes itself")
    );
}

#[test]
fn odd_paths_work_wherever_nvcc_takes_them() {
    let sandbox = Sandbox::new();
    for (name, is_cached) in [
        ("a b#é", true),
        ("it's", true),
        ("a,b", false),
        ("a$b", false),
        ("a\"b", false),
    ] {
        sandbox.write(format!("{name}/{name}.cu"), KERNEL);
        let [source, object] = ["cu", "o"].map(|kind| format!("{name}/{name}.{kind}"));
        let line = shlex::try_join(["-c", &source, "-o", &object, "-MD", "-MF", "k.d"]).unwrap();
        let call = nvcc(&sandbox, &line);
        if is_cached {
            call.check(&[&object, "k.d"]).assert_built();
            call.run().assert_hit();
        } else {
            let ours = call.launch().0.status;
            let theirs = sandbox
                .process(sandbox.nvcc())
                .args(shlex::split(&line).unwrap())
                .output();
            assert_eq!(ours, theirs.unwrap().status, "{name}");
        }
    }
}

#[test]
fn a_response_file_may_be_longer_than_a_command_line() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "int value;\n");
    sandbox.write(
        "flags",
        format!("-Wl,-rpath,/{}\n", "x".repeat(1000)).repeat(8000),
    );
    let call = call(&sandbox, "gcc", "@flags -c k.c");
    call.check(&["k.o"]).assert_built();
    call.run().assert_hit();
}

#[test]
fn a_string_in_a_macro_is_never_opened() {
    let sandbox = Sandbox::new();
    sandbox.command("mkfifo").arg("pipe").assert().success();
    sandbox.write("empty.h", "");
    let source = "#define NAME \"empty.h\"\n#include NAME\n#define PIPE \"pipe\"\n#define ENDLESS \"/proc/self/pagemap\"\n\
                  #if 0\n#include \"pipe\"\n#include \"/dev/zero\"\n#endif\n";
    sandbox.write("k.c", source);
    let call = call(&sandbox, "gcc", "-c k.c");
    let opened = call.system_calls("openat");
    for name in ["pipe", "/dev/zero", "pagemap"] {
        assert!(!opened.contains(&format!("{name}\"")), "{name}");
    }
    call.check(&["k.o"]).assert_hit();
}

/// Each of these took time that grew with the square of its length, which here is far past the limit
/// on a test's time.
#[test]
fn a_long_line_is_scanned_once() {
    let sandbox = Sandbox::new();
    let [hashes, brackets] = ["/* */ #define A 1 ", "(<"].map(|piece| piece.repeat(300_000));
    sandbox.write(
        "k.c",
        format!("char text[] = \"{hashes}\";\n#define UNUSED {brackets}\n"),
    );
    let call = call(&sandbox, "gcc", "-c k.c");
    call.run().assert_built();
    call.run().assert_hit();
}

#[test]
fn a_hit_looks_at_each_header_and_each_folder_and_not_at_each_pair() {
    let (sandbox, headers, folders) = (Sandbox::new(), 1000, 50);
    let mut source = String::new();
    for header in 0..headers {
        sandbox.write(
            format!("{}/{header}.h", header % folders),
            format!("int v{header};\n"),
        );
        source += &format!("#include <{header}.h>\n");
    }
    sandbox.write("k.c", source);
    let flags: String = (0..folders).map(|folder| format!("-I{folder} ")).collect();
    let call = call(&sandbox, "gcc", &format!("{flags}-c k.c"));
    call.run().assert_built();
    assert!(call.system_calls("all").lines().count() < 5 * headers);
    let stored = crate::harness::files_in(&sandbox.cache()).into_iter();
    let sizes = stored
        .map(|file| zstd::decode_all(&*std::fs::read(file).unwrap()).map_or(0, |all| all.len()));
    assert!(sizes.max().unwrap() < 500 * headers);
    sandbox.write("0/999.h", "int shadowing;\n");
    call.check(&["k.o"]).assert_built();
}

#[test]
fn a_header_s_name_need_not_be_utf_8() {
    use std::os::unix::ffi::OsStrExt;
    let sandbox = Sandbox::new();
    crate::harness::shorten_prelude(&sandbox);
    for (call, source) in [
        (nvcc(&sandbox, "-MD -ptx k.cu -o k.out"), "k.cu"),
        (call(&sandbox, "gcc", "-MD -c k.c -o k.out"), "k.c"),
    ] {
        sandbox.write(std::ffi::OsStr::from_bytes(b"caf\xe9.h"), "int value;\n");
        sandbox.write(source, b"#include \"caf\xe9.h\"\n");
        call.check(&["k.out", "k.d"]).assert_built();
        call.check(&["k.out", "k.d"]).assert_hit();
    }
}
