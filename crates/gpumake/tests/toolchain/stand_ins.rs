//! Small stand-ins for NVIDIA's libraries, whose real wheels take hundreds of megabytes each, and
//! toolkits to put them into.

use std::fs;
use std::path::PathBuf;

use crate::fixtures::run;
use crate::support::{Cuda, Sandbox};

/// Makes `folder` hold what pip installs of CUDA 13.0, mostly as links. Gives the toolkit's root.
pub(crate) fn wheels_in(sandbox: &Sandbox, folder: &str) -> PathBuf {
    let original = Cuda::V13_0.root();
    fs::create_dir_all(sandbox.path(folder).parent().unwrap()).unwrap();
    let mut link = sandbox.command("cp");
    link.arg("-RLs").arg(original.ancestors().nth(2).unwrap());
    run(link.arg(folder), 0);
    // A link to nvcc would lead to the original toolkit.
    let root = sandbox.path(folder).join("nvidia/cu13");
    let mut copy = sandbox.command("cp");
    copy.arg("--remove-destination").arg(Cuda::V13_0.nvcc());
    run(copy.arg(root.join("bin/nvcc")), 0);
    root
}

/// Puts `header` and the library `file` under `prefix`. They have a function that returns `value`,
/// and is named as the file is between `lib` and the first dot.
pub(crate) fn library(sandbox: &Sandbox, prefix: &str, header: &str, file: &str, value: &str) {
    let name = file.strip_prefix("lib").unwrap().split('.').next().unwrap();
    let (declaration, header) = (
        format!("int {name}(void) __asm__(\"{name}\");\n"),
        sandbox.path(prefix).join("include").join(header),
    );
    let earlier = fs::read_to_string(&header).unwrap_or_default();
    sandbox.write(header, earlier + &declaration);
    fs::create_dir_all(sandbox.path(prefix).join("lib")).unwrap();
    let output = format!("{prefix}/lib/{file}");
    let mut gcc = sandbox.command("gcc");
    gcc.args(["-w", "-fPIC", "-xc", "-"]);
    gcc.write_stdin(format!("int {name}(void) {{ return {value}; }}"));
    if file.contains(".so") {
        let soname = format!("-Wl,-soname,{file}");
        run(gcc.args(["-shared", &soname, "-o", &output]), 0);
    } else {
        run(gcc.args(["-c", "-o", "member.o"]), 0);
        run(sandbox.command("ar").args(["rc", &output, "member.o"]), 0);
    }
}

/// Packs what is in the folder `name` as a wheel in the folder `index`.
pub(crate) fn pack_wheel(sandbox: &Sandbox, name: &str, version: &str) {
    let stem = format!("{}-{version}", name.replace('-', "_"));
    let record =
        |file: &str, text: &str| sandbox.write(format!("{name}/{stem}.dist-info/{file}"), text);
    record(
        "METADATA",
        &format!(
            "Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Dist: absent\n"
        ),
    );
    record(
        "WHEEL",
        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    );
    record("RECORD", "");
    fs::create_dir_all(sandbox.path("index")).unwrap();
    let mut zip = sandbox.command("python3");
    zip.current_dir(sandbox.path(name));
    zip.args([
        "-m",
        "zipfile",
        "-c",
        &format!("../index/{stem}-py3-none-any.whl"),
    ]);
    run(zip.args(["nvidia", &format!("{stem}.dist-info")]), 0);
}

/// A project whose program `app` has these `uses`, and prints `value` after including `headers`.
pub(crate) fn project(
    sandbox: &Sandbox,
    source: &str,
    uses: &[&str],
    headers: &[&str],
    value: &str,
) {
    sandbox.write(
        "gpumake.toml",
        format!(
            "project = {{ name = 'p', version = '1.0.0' }}\n\
             executable = [{{ name = 'app', sources = ['{source}'], uses = {uses:?} }}]\n\
             [cuda]\narchs = '90-real'\n"
        ),
    );
    let includes = Vec::from_iter(headers.iter().map(|name| format!("#include <{name}>\n")));
    let main = format!("int main(void) {{ printf(\"%d\", (int)({value})); }}\n");
    sandbox.write(
        source,
        format!("#include <stdio.h>\n{}{main}", includes.concat()),
    );
}

/// The names of the shared libraries that `app` loads, and its run path.
pub(crate) fn dynamic_section(sandbox: &Sandbox) -> String {
    let args = ["-d", "gpumake-out/release/bin/app"];
    run(sandbox.command("readelf").args(args), 0).out
}
