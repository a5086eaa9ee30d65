//! An installed prefix can be moved, and then serves CMake and pkg-config.

use crate::projects::*;
use crate::support::{Cuda, Sandbox};

/// Installs, removes the build, and moves the prefix to `moved`.
pub(crate) fn install_and_move(sandbox: &Sandbox, flags: &str) {
    sandbox.ok(&format!("install --prefix ../prefix {flags}"));
    sandbox.ok("clean");
    std::fs::rename(sandbox.path("../prefix"), sandbox.path("../moved")).unwrap();
    let home = sandbox.path("..").canonicalize().unwrap();
    let search = [
        "-r",
        "-l",
        "-F",
        "-e",
        home.to_str().unwrap(),
        "-e",
        "gpumake-out",
        "../moved",
    ];
    ends_with(1, sandbox.command("grep").args(search));
}

/// What a C program prints when CMake builds it against `target`.
pub(crate) fn with_cmake(sandbox: &Sandbox, source: &str, package: &str, target: &str) -> String {
    let lists = format!(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package({package} REQUIRED)\nfind_package({package} REQUIRED)\n\
         add_executable(user \"{}\")\ntarget_link_libraries(user {target})\n",
        sandbox.path(source).display()
    );
    sandbox.write("../user/CMakeLists.txt", lists);
    let prefix = format!("-DCMAKE_PREFIX_PATH={}", sandbox.path("../moved").display());
    sandbox.output(
        "cmake",
        &[
            "-G",
            "Ninja",
            "-S",
            "../user",
            "-B",
            "../user/build",
            &prefix,
        ],
    );
    sandbox.output("cmake", &["--build", "../user/build"]);
    sandbox.output(sandbox.path("../user/build/user"), &[])
}

/// What a C program prints when it is built with the flags that pkg-config gives.
pub(crate) fn with_pkg_config(sandbox: &Sandbox, source: &str, query: &str) -> String {
    let script = "import os, shlex, subprocess as s, sys\n\
                  flags = shlex.split(s.check_output(['pkg-config', '--cflags', '--libs', *sys.argv[2].split()], text=True))\n\
                  s.check_call(['gcc', sys.argv[1], '-o', '../user.out', *flags])\nos.execv('../user.out', ['user'])";
    let mut command = sandbox.command("python3");
    command.args(["-c", script, source, query]);
    command.env("PKG_CONFIG_PATH", sandbox.path("../moved/lib/pkgconfig"));
    ends_with(
        0,
        command.env("LD_LIBRARY_PATH", sandbox.path("../moved/lib")),
    )
    .stdout
}

const SHARED: &str = r#"
library = [
    { name = "inner", kind = "shared", sources = ["inner.c"] },
    { name = "outer", kind = "shared", sources = ["outer.c"], uses = ["inner"], public-include = ["include"], headers = ["include/**/*.h"] },
]
executable = [{ name = "app", sources = ["main.c"], uses = ["outer"] }, { name = "helper", sources = ["main.c"], uses = ["outer"], install = false }]
test = [{ name = "check", sources = ["main.c"], uses = ["outer"] }]
"#;

const SHARED_FILES: [(&str, &str); 4] = [
    ("inner.c", "int inner(void) { return 9; }"),
    (
        "outer.c",
        "int inner(void); int value(void) { return inner(); }",
    ),
    ("include/demo/outer.h", "int value(void);"),
    ("main.c", PRINT_CALL),
];

#[test]
fn destdir_and_the_library_folder_are_honoured() {
    let sandbox = project(SHARED, &SHARED_FILES);
    for _ in 0..2 {
        ends_with(
            0,
            sandbox
                .line("install --prefix /opt/demo --libdir lib/multi")
                .env("DESTDIR", "stage"),
        );
    }
    sandbox.ok("clean");
    let listing = sandbox.output(
        "sh",
        &[
            "-c",
            "cd stage/opt/demo && find . ! -type d -printf '%P %m %l\\n' | LC_ALL=C sort",
        ],
    );
    let expected = [
        "bin/app 755 ",
        "include/demo/outer.h 644 ",
        "lib/multi/cmake/demo/demo-config-version.cmake 644 ",
        "lib/multi/cmake/demo/demo-config.cmake 644 ",
        "lib/multi/libinner.so 777 libinner.so.1",
        "lib/multi/libinner.so.1 777 libinner.so.1.2.3",
        "lib/multi/libinner.so.1.2.3 755 ",
        "lib/multi/libouter.so 777 libouter.so.1",
        "lib/multi/libouter.so.1 777 libouter.so.1.2.3",
        "lib/multi/libouter.so.1.2.3 755 ",
        "lib/multi/pkgconfig/inner.pc 644 ",
        "lib/multi/pkgconfig/outer.pc 644 ",
    ];
    assert_eq!(Vec::from_iter(listing.lines()), expected);
    assert_has(
        &sandbox.dynamic_section("stage/opt/demo/bin/app"),
        "[$ORIGIN/../lib/multi]",
    );
    assert_eq!(
        sandbox.output(sandbox.path("stage/opt/demo/bin/app"), &[]),
        "9"
    );
    let folder = sandbox.output(
        "pkg-config",
        &[
            "--variable=includedir",
            "stage/opt/demo/lib/multi/pkgconfig/outer.pc",
        ],
    );
    assert!(sandbox.path(folder.trim()).join("demo/outer.h").is_file());
    assert_has(
        &sandbox
            .status(2, "install --prefix p --libdir ../lib")
            .stderr,
        "cannot be the library folder",
    );
}

#[test]
fn every_user_can_read_the_prefix_and_a_second_install_touches_only_what_changed() {
    let sandbox = project(SHARED, &SHARED_FILES);
    sandbox.output("sh", &["-c", "umask 077 && gpumake install --prefix new/p"]);
    assert_eq!(sandbox.output("find", &["new", "!", "-perm", "-004"]), "");
    sandbox.output(
        "find",
        &[
            "new",
            "-type",
            "f",
            "-exec",
            "touch",
            "-d",
            "2001-01-01",
            "{}",
            "+",
        ],
    );
    sandbox.write("include/demo/outer.h", "int value();");
    sandbox.ok("install --prefix new/p");
    let renewed = sandbox.output("find", &["new", "-type", "f", "-newermt", "2002-01-01"]);
    assert_eq!(renewed, "new/p/include/demo/outer.h\n");
}

#[test]
fn a_shared_library_brings_its_private_ones_and_its_version_is_checked() {
    let sandbox = project(SHARED, &SHARED_FILES);
    install_and_move(&sandbox, "--offline");
    assert_eq!(
        with_cmake(&sandbox, "main.c", "Demo 1.1", "demo::outer"),
        "9"
    );
    assert_eq!(with_pkg_config(&sandbox, "main.c", "outer = 1.2.3"), "9");

    let asks = [
        "1.2.3 EXACT",
        "1.2 EXACT",
        "1.3",
        "0.9",
        "0.9...<2",
        "1...<1.2.3",
    ];
    let ask = |version| {
        format!(
            "unset(demo_DIR CACHE)\nfind_package(demo {version} QUIET PATHS ../moved)\nmessage(\"found ${{demo_FOUND}}\")\n"
        )
    };
    sandbox.write(
        "CMakeLists.txt",
        format!(
            "cmake_minimum_required(VERSION 3.20)\nproject(asks NONE)\n{}",
            asks.map(ask).concat()
        ),
    );
    let answers = ends_with(
        0,
        sandbox.command("cmake").args(["-G", "Ninja", "-B", "asks"]),
    )
    .stderr;
    assert_eq!(answers.replace("found ", "").replace('\n', ""), "100010");
}

#[test]
fn a_dependencys_device_code_reaches_every_device_link_through_pkg_config() {
    let cuda = "cuda = { archs = '80-real', relocatable-device-code = true }";
    let manifest = format!(
        "{cuda}\ndependencies.inner = {{ path = 'inner', sources = ['f.cu'] }}\n\
         library = [{{ name = 'outer', sources = ['k.cu'], uses = ['inner'] }}]"
    );
    let outer = "__device__ int f();\n__global__ void k(int* p) { *p = f(); }\nvoid host() {}";
    let main = "void host();\n__global__ void own() {}\nint main() { host(); }";
    let files = [
        ("inner/f.cu", "__device__ int f() { return 1; }"),
        ("k.cu", outer),
        ("main.cu", main),
    ];
    let sandbox = project(&manifest, &files);
    sandbox.ok("install --prefix ../moved");
    let flags = "$(PKG_CONFIG_PATH=../moved/lib/pkgconfig pkg-config --libs outer)";
    let nvcc = sandbox.nvcc().display().to_string();
    let link = format!("{nvcc} -arch=sm_80 -rdc=true main.cu {flags} && ./a.out");
    sandbox.output("sh", &["-c", &link]);

    // Other projects' files name an archive only as a file.
    sandbox.replace("../moved/lib/pkgconfig/outer.pc", " -linner ", " ");
    sandbox.manifest(&format!(
        "{cuda}\ndependencies.outer = {{ pkg-config = 'outer', prefixes = ['../moved'] }}\n\
         executable = [{{ name = 'app', sources = ['main.cu'], uses = ['outer'] }}]"
    ));
    sandbox.ok("run");
}

#[test]
fn a_static_library_with_relocatable_kernels_serves_users_without_nvcc() {
    let manifest = r#"
        cuda = { archs = "90-real", relocatable-device-code = true }
        library = [
            { name = "inner", sources = ["inner/k.cu"], uses = ["threads", "opencl"], link-flags = ["-Wl,-z,now"] },
            { name = "outer", sources = ["outer/k.cu"], uses = ["inner"] },
        ]
    "#;
    let sandbox = project(manifest, &crate::device_linking::FILES);
    install_and_move(&sandbox, "--offline");
    assert_eq!(with_pkg_config(&sandbox, "main.c", "--static outer"), "5");
    assert_eq!(with_cmake(&sandbox, "main.c", "demo", "demo::outer"), "5");

    // One who links the device code anew calls into it, and gets no second device link.
    let link = "-arch=sm_90 -rdc=true own.cu main.c -L../moved/lib -louter -l:libouter.dlink -linner -o own";
    let mut nvcc = sandbox.command(sandbox.nvcc());
    ends_with(
        0,
        nvcc.args(link.split(' '))
            .arg("-L")
            .arg(Cuda::V13_0.root().join("lib")),
    );
    assert_eq!(sandbox.output(sandbox.path("own"), &[]), "5");

    // Rust links its programs as position-independent executables.
    sandbox.write(
        "main.rs",
        "unsafe extern \"C\" { safe fn value() -> i32; }\nfn main() { print!(\"{}\", value()); }",
    );
    let flags = ends_with(
        0,
        sandbox
            .command("pkg-config")
            .args(["--libs", "../moved/lib/pkgconfig/outer.pc"]),
    )
    .stdout;
    let mut rustc = assert_cmd::Command::new("rustc");
    rustc
        .args([sandbox.path("main.rs"), "-o".into(), sandbox.path("rust")])
        .args(["--edition=2024", "-C"]);
    rustc.arg(format!(
        "link-args={} -lc",
        flags
            .trim()
            .replace("../moved", sandbox.path("../moved").to_str().unwrap())
    ));
    ends_with(0, &mut rustc);
    assert_eq!(sandbox.output(sandbox.path("rust"), &[]), "5");
}

#[test]
fn a_users_text_stays_text_in_the_package_files() {
    let text = r#"a b; \"c\" $${prefix} $<1:x> $$(d) #e 'f' \\ @g@ [h] >"#;
    let manifest = format!(
        "[project]\nname = 'demo'\ndescription = \"one # ${{prefix}}\\nLibs: -lbad \\\\\"\n\
         [[library]]\nname = 'text'\npublic-defines = ['''ONE=\"{text}\"''', '''TWO=\"{}\"''', 'OPEN=\"[\"', 'PICK(a,b)=b', 'SHUT=\"]]\"', 'LAST=\"\"']\n",
        text.replace(['#', '$'], "")
    );
    let source = "int printf(const char*, ...);\nint main(void) { printf(OPEN SHUT LAST \"%s|%s\", ONE, PICK(0, TWO)); }";
    let sandbox = project("", &[("main.c", source)]);
    sandbox.write("gpumake.toml", manifest);
    install_and_move(&sandbox, "--offline");
    let one = r#"a b; "c" ${prefix} $<1:x> $(d) #e 'f' \ @g@ [h] >"#;
    let expected = format!("[]]{one}|{}", one.replace(['#', '$'], ""));
    assert_eq!(with_pkg_config(&sandbox, "main.c", "text"), expected);
    assert_eq!(
        with_cmake(&sandbox, "main.c", "demo", "demo::text"),
        expected
    );
    let listed = ends_with(
        0,
        sandbox
            .command("pkg-config")
            .arg("--list-all")
            .env("PKG_CONFIG_LIBDIR", "../moved/lib/pkgconfig"),
    );
    assert_has(&listed.stdout, "one # $ {prefix} Libs: -lbad\n");
}

#[test]
fn nothing_is_installed_that_could_not_be_used() {
    let sandbox = project(
        &SHARED.replace("[\"inner.c\"]", "['inner.c'], install = false"),
        &SHARED_FILES,
    );
    assert_has(
        &sandbox.status(2, "install --prefix p").stderr,
        "`outer` is installed and needs `inner`, which is not",
    );
    sandbox.write("exports.map", "{ global: *; };");
    for flags in ["'-Wl,--version-script=exports.map'", "'-L', 'include'"] {
        sandbox.manifest(&format!(
            "library = [{{ name = 'x', link-flags = [{flags}] }}]"
        ));
        let refusal = sandbox.status(2, "install --prefix p").stderr;
        assert_has(&refusal, "the users of `x` get this flag");
        assert_has(&refusal, "gpumake.toml:2:");
    }
    sandbox.manifest(SHARED);
    sandbox.write("main.c", "broken");
    sandbox.status(1, "install --prefix p --keep-going");
    assert!(!sandbox.has("p"));
}
