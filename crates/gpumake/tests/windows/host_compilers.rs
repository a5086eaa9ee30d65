//! cl.exe and clang.exe through the launcher.

use crate::calls::Call;
use crate::support::Sandbox;

/// A source whose header is found in `far`, and could be in `near` or beside the source.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "src/k.c",
        "#include \"..\\lib\\a.h\"\r\nint value = VALUE;\r\n",
    );
    sandbox.write("lib/a.h", "#include \"sub/value.h\"\r\n");
    sandbox.write("far away/sub/value.h", "#define VALUE 1\r\n");
    sandbox
}

fn is_cached_and_never_stale(sandbox: &Sandbox, call: &Call<'_>, files: &[&str]) {
    call.check(files).assert("built");
    call.check(files).assert("hit");
    let headers = [
        "far away/sub/value.h",
        "NEAR/SUB/Value.h",
        "src/sub/VALUE.H",
    ];
    for (value, header) in headers.into_iter().enumerate() {
        sandbox.write(header, format!("#define VALUE 1{value}\r\n"));
        call.check(files).assert("built");
    }
    call.check(files).assert("hit");
}

#[test]
#[ignore = "part of the full check"]
fn cl_is_cached_with_its_list_of_headers() {
    let sandbox = sandbox();
    let call = Call::new(
        &sandbox,
        r"CL /nologo /c /showIncludes /Z7 '/Folib\' 'src\k.c'",
    );
    let call = call.env("INCLUDE", "near;far away;");
    is_cached_and_never_stale(&sandbox, &call, &["lib/k.obj"]);
}

#[test]
#[ignore = "part of the full check"]
fn clang_is_cached_with_its_depfile() {
    let sandbox = sandbox();
    let line = r"clang.exe --target=x86_64-pc-windows-msvc -mno-incremental-linker-compatible -c 'src\k.c' -MD -MP";
    let call = Call::new(&sandbox, line).env("CPATH", "near;far away");
    is_cached_and_never_stale(&sandbox, &call, &["k.o", "k.d"]);
}

#[test]
#[ignore = "part of the full check"]
fn cl_stores_neither_a_shared_pdb_nor_the_time() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "const char* made = __DATE__;\n");
    let with_pdb = Call::new(&sandbox, "cl.exe /c /Zi k.c");
    with_pdb.launch().1.assert_passed_through("shared .pdb");
    let call = Call::new(&sandbox, "cl.exe /c k.c");
    call.launch().1.assert("built");
    call.launch().1.assert("built");
}
