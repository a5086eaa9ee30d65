//! Code objects are found wherever clang, a linker or an archiver puts them.

use std::collections::BTreeSet;

use gpumake_toolchain::binary;

use super::samples::{BARE, BUNDLER, compile, in_version_1_with_zlib, setup, sources};
use crate::samples::{assert_contains, column, kernels, printed, run};
use crate::support::Sandbox;
use crate::support::clang::Clang;

const CLANGS: [Clang; 3] = [Clang::Hip15, Clang::Hip22, Clang::Hip22NewDriver];

/// The values of some fields of each image, in alphabetical order.
fn images(sandbox: &Sandbox, file: &str, fields: &[&str]) -> Vec<String> {
    let report = sandbox.json(&["inspect", "--json", file]);
    let images = report["images"].as_array().unwrap().iter().map(|image| {
        let values = fields.iter().map(|&field| image[field].to_string());
        Vec::from_iter(values).join(" ").replace('"', "")
    });
    let mut images = Vec::from_iter(images);
    images.sort();
    images
}

#[test]
fn each_source_is_a_module_of_an_archive_a_library_and_a_program() {
    for (clang, flags) in [
        (Clang::Hip15, ""),
        (Clang::Hip22, "--offload-compress"),
        (Clang::Hip22NewDriver, "--offload-compress"),
    ] {
        let sandbox = sources();
        compile(
            &sandbox,
            clang,
            "gfx1030 gfx90a:xnack+",
            &format!("{flags} -fPIC one.hip"),
        );
        compile(&sandbox, clang, "gfx90a", "-fPIC two.hip");
        sandbox.write("main.c", "int main() {}");
        run(&sandbox, "ar", "rc both.a one.o two.o");
        run(&sandbox, "cc", "-shared -s one.o two.o -o both.so");
        run(
            &sandbox,
            "cc",
            "main.c one.o two.o -Wl,--unresolved-symbols=ignore-all -o both",
        );
        for file in ["both.a", "both.so", "both"] {
            let found = images(&sandbox, file, &["module", "arch"]);
            assert_eq!(
                found,
                ["0 gfx1030", "0 gfx90a:xnack+", "1 gfx90a"],
                "{clang:?} {file}"
            );
            let names = ["one(int*)", "one(int*)", "two(int*)"];
            assert_eq!(column(&kernels(&sandbox, &[file]), "name"), names);
        }
        let files = ["one.o", "one.o", "two.o"];
        assert_eq!(column(&kernels(&sandbox, &[]), "file"), files);
    }
}

#[test]
fn every_form_of_bundle_gives_the_bytes_that_the_bundler_extracts() {
    let sandbox = sources();
    compile(
        &sandbox,
        Clang::Hip22,
        "gfx1100 gfx90a",
        "--cuda-device-only one.hip -o plain",
    );
    let targets =
        "--type=o --targets=hipv4-amdgcn-amd-amdhsa--gfx1100,hipv4-amdgcn-amd-amdhsa--gfx90a";
    let extract = format!("{targets} --unbundle --output=a --output=b --input=");
    run(&sandbox, BUNDLER, &format!("{extract}plain"));
    let expected = [sandbox.read("a"), sandbox.read("b")];
    sandbox.write("1", in_version_1_with_zlib(&sandbox.read("plain")));
    run(&sandbox, BUNDLER, &format!("{extract}1"));
    assert!(expected == [sandbox.read("a"), sandbox.read("b")]);
    for version in ["2", "3"] {
        let mut bundler = sandbox.command(BUNDLER);
        bundler.env("COMPRESSED_BUNDLE_FORMAT_VERSION", version);
        let args = format!("{targets} --compress --input=a --input=b --output={version}");
        let args = args.replace("--type=o", "--type=bc");
        bundler.args(args.split(' ')).assert().success();
        assert_eq!(sandbox.read(version)[4].to_string(), version);
    }
    // Version 1 does not state its length, so the bundle after it is found only by expanding it.
    let all = ["1", "1", "plain", "2", "3"].map(|name| sandbox.read(name));
    sandbox.write("all", all.join(&[0; 3][..]));
    let found = binary::images(&sandbox.path("all")).unwrap();
    assert_eq!(found.len(), 10);
    for (image, expected) in found.iter().zip(expected.iter().cycle()) {
        assert!(image.contents().unwrap() == *expected, "{image:?}");
    }
    let methods = BTreeSet::from_iter(images(&sandbox, "all", &["module", "compression"]));
    assert_eq!(
        Vec::from_iter(methods),
        ["0 zlib", "1 zlib", "2 none", "3 zstd", "4 zstd"]
    );
}

#[test]
fn relocatable_code_is_bitcode_until_a_link_gives_it_figures() {
    for clang in CLANGS {
        let sandbox = sources();
        let source =
            "static __global__ void two(int* out) { *out = 2; } void* address = (void*)two;";
        sandbox.write("two.hip", source);
        compile(
            &sandbox,
            clang,
            "gfx1030 gfx90a:xnack-",
            "-fgpu-rdc -fPIC one.hip two.hip",
        );
        let found = images(
            &sandbox,
            "one.o",
            &["module", "arch", "format", "relocatable"],
        );
        assert_eq!(
            found,
            ["0 gfx1030 bitcode true", "0 gfx90a:xnack- bitcode true"]
        );
        assert_contains(
            &printed(&sandbox, &["kernels", "one.o"], 0),
            "bitcode has no figures until a device link, and there is no machine code in one.o \
             (gfx1030, gfx90a:xnack-)",
        );
        let verdict = printed(&sandbox, &["inspect", "one.o", "--gpu=gfx1030"], 0);
        assert_contains(&verdict, "1 module from bitcode, after a device link");

        let link = "--hip-link -fgpu-rdc -nogpulib -no-hip-rt --offload-arch=gfx1030 -shared";
        let link = format!("{} {link} one.o two.o -o both.so", setup(clang));
        run(&sandbox, clang.program(), &link);
        let rows = kernels(&sandbox, &["both.so", "--archs=gfx1030"]);
        assert_eq!(
            column(&rows, "name"),
            ["one(int*)", "two(int*)"],
            "{clang:?}"
        );
    }
}

#[test]
fn a_member_without_figures_is_named_beside_those_that_have_them() {
    let sandbox = sources();
    compile(&sandbox, Clang::Hip22, "gfx90a", "one.hip");
    compile(&sandbox, Clang::Hip22, "gfx90a", "-fgpu-rdc two.hip");
    run(&sandbox, "ar", "rc both.a one.o two.o");
    let text = printed(&sandbox, &["kernels", "both.a"], 0);
    assert_contains(&text, "one(int*)");
    assert_contains(&text, "no machine code in both.a(two.o) (gfx90a)");
}

#[test]
fn the_notes_of_all_the_objects_in_a_stripped_code_object_are_read() {
    let sandbox = sources();
    for name in ["one", "two"] {
        let args = format!("{BARE} -fno-gpu-rdc -S {name}.hip -o {name}.s");
        compile(&sandbox, Clang::Hip22, "gfx90a", &args);
        let args = format!("--target=amdgcn-amd-amdhsa -mcpu=gfx90a -c {name}.s");
        run(&sandbox, Clang::Hip22.program(), &args);
    }
    assert_eq!(kernels(&sandbox, &["one.o"])[0]["relocatable"], true);
    run(
        &sandbox,
        "/usr/bin/ld.lld-22",
        "-shared -s one.o two.o -o both.hsaco",
    );
    let rows = kernels(&sandbox, &[]);
    assert_eq!(column(&rows, "name"), ["one(int*)", "two(int*)"]);
    assert_eq!(column(&rows, "file"), ["both.hsaco"; 2]);
}

#[test]
fn objects_and_libraries_for_windows_are_read() {
    let sandbox = sources();
    let windows = "--target=x86_64-pc-windows-msvc one.hip";
    for (clang, flags, format) in [
        (Clang::Hip22, "-fgpu-rdc", "bitcode"),
        (Clang::Hip22NewDriver, "-fgpu-rdc", "bitcode"),
        (Clang::Hip22, "", "code_object"),
    ] {
        compile(
            &sandbox,
            clang,
            "gfx1100",
            &format!("{windows} {flags} -o one.obj"),
        );
        assert_eq!(images(&sandbox, "one.obj", &["format"]), [format]);
    }
    run(
        &sandbox,
        "/usr/bin/lld-link-22",
        "/dll /noentry /force:unresolved one.obj",
    );
    assert_eq!(binary::images(&sandbox.path("one.dll")).unwrap().len(), 1);
    assert_eq!(
        column(&kernels(&sandbox, &["one.dll"]), "arch"),
        ["gfx1100"]
    );
}

#[test]
fn code_that_a_program_loads_itself_is_found_in_its_data() {
    let sandbox = sources();
    compile(
        &sandbox,
        Clang::Hip22,
        "gfx90a",
        &format!("{BARE} one.hip -o bare"),
    );
    compile(
        &sandbox,
        Clang::Hip22,
        "gfx942",
        "--cuda-device-only one.hip -o plain",
    );
    let compressed = "--cuda-device-only --offload-compress one.hip -o packed";
    compile(&sandbox, Clang::Hip22, "gfx1100", compressed);
    let data = ".data\n.incbin \"bare\"\n.ascii \"CCOB\"\n.incbin \"plain\"\n.incbin \"packed\"\n";
    sandbox.write("data.s", data);
    run(&sandbox, "cc", "-c data.s");
    let found = images(&sandbox, "data.o", &["module", "arch"]);
    assert_eq!(found, ["0 gfx90a", "1 gfx942", "2 gfx1100"]);
    assert_eq!(kernels(&sandbox, &["data.o"]).len(), 3);
}

#[test]
fn a_processor_that_is_newer_than_gpumake_is_named_by_the_metadata() {
    let sandbox = sources();
    compile(
        &sandbox,
        Clang::Hip22,
        "gfx1100",
        &format!("{BARE} one.hip -o k.co"),
    );
    let mut bytes = gpumake_engine::search::replace(&sandbox.read("k.co"), "gfx1100", "gfx9900");
    bytes[48] = 0xfe;
    sandbox.write("k.co", bytes);
    let row = kernels(&sandbox, &["k.co"]).remove(0);
    assert!(
        row["arch"] == "gfx9900" && row["occupancy"].is_null(),
        "{row}"
    );
    printed(
        &sandbox,
        &["inspect", "k.co", "--gpu=gfx9900", "--check"],
        0,
    );
}

#[test]
fn a_code_object_of_version_2_is_listed_without_figures() {
    let sandbox = sources();
    compile(
        &sandbox,
        Clang::Hip15,
        "gfx900",
        "-mcode-object-version=2 one.hip",
    );
    let found = images(&sandbox, "one.o", &["arch", "format", "version"]);
    assert_eq!(found, ["gfx900 other 2.0"]);
    assert_contains(&printed(&sandbox, &["kernels"], 0), "has no figures");
}

#[test]
fn an_offload_binary_of_version_2_may_hold_several_images() {
    let sandbox = sources();
    compile(
        &sandbox,
        Clang::Hip22,
        "gfx90a",
        &format!("{BARE} one.hip -o k.co"),
    );
    let code = sandbox.read("k.co");
    let (size, texts) = (code.len() as u64, b"arch\0gfx90agfx942");
    let start = 160 + texts.len() as u64;
    let header = [0x2_ad10_ff10, start + size + 4, 32, 2];
    let entries = [0, 112, 1, start, size, 0, 136, 1, start + size, 4];
    let strings = [160, 165, 6, 160, 171, 6];
    let numbers = header.into_iter().chain(entries).chain(strings);
    let numbers = Vec::from_iter(numbers.flat_map(u64::to_le_bytes));
    sandbox.write("k", [&numbers[..], texts, &code, b"BC\xc0\xde"].concat());
    let found = images(&sandbox, "k", &["module", "arch", "format"]);
    assert_eq!(found, ["0 gfx90a code_object", "0 gfx942 bitcode"]);
}
