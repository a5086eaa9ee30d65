//! Options, lists, `for-each` and conditions decide which targets there are, and how they are built.

use crate::projects::*;
use crate::support::Sandbox;

fn target_names(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let listing = sandbox.json(&[&["targets", "--json"], flags].concat());
    let targets = listing["targets"].as_array().unwrap().iter();
    targets
        .map(|target| target["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn the_listing_names_each_kind_by_its_table() {
    let manifest = r#"
        generate = [{ name = "a", template = "main.c" }]
        library = [{ name = "b" }, { name = "c", kind = "object" }]
        executable = [{ name = "d", sources = ["main.c"] }]
        bench = [{ name = "e", sources = ["main.c"] }]
    "#;
    let listing = project(manifest, &[("main.c", "")]).json(&["targets", "--json"]);
    let kinds = listing["targets"]
        .as_array()
        .unwrap()
        .iter()
        .map(|target| &target["kind"]);
    assert_eq!(
        Vec::from_iter(kinds),
        [
            "generate",
            "static_library",
            "object_library",
            "executable",
            "bench"
        ]
    );
}

#[test]
fn for_each_gives_a_product_and_builds_one_source_in_several_ways() {
    let manifest = r#"
        lists.routines = ["${level1}", "gemm"]
        lists.level1 = ["dot"]
        [[executable]]
        name = "${routine}_${bits}"
        for-each = { routine = "routines", bits = [16, 32] }
        if = "routine != 'gemm' || bits > 16"
        sources = ["main.c"]
        defines = ["VALUE=${bits}"]
    "#;
    let sandbox = project(manifest, &[("main.c", PRINT_VALUE)]);
    assert_eq!(target_names(&sandbox, &[]), ["dot_16", "dot_32", "gemm_32"]);
    assert_eq!(sandbox.ok("run dot_16").stdout, "16");
    assert_eq!(sandbox.ok("run gemm_32").stdout, "32");
    assert_has(
        &sandbox.status(2, "build gemm_16").stderr,
        "`gemm_16` is left out",
    );
}

#[test]
fn a_list_named_twice_gives_the_same_member_and_values_are_not_expanded_again() {
    let manifest = r#"
        lists = { a = [1, 2], b = ["x", "y"] }
        options.text.default = ""
        executable = [{ name = "app", sources = ["main.c"], defines = ["D${a}${b}${a}", "T=$${a}${option.text}"] }]
    "#;
    let sandbox = project(manifest, &[("main.c", "")]);
    let command = sandbox.command_with("build --set text=${b}", "main.c -o");
    assert_has(&command, "-DD1x1 -DD1y1 -DD2x2 -DD2y2 '-DT=${a}${b}' -c");
}

#[test]
fn options_take_their_defaults_type() {
    let manifest = r#"
        options.extra = { default = false, help = "One more" }
        options.size = { default = 4, values = [4, 8] }
        library = [{ name = "l${option.size}" }, { name = "extra", if = "option.extra" }]
    "#;
    let sandbox = project(manifest, &[]);
    assert_eq!(target_names(&sandbox, &[]), ["l4"]);
    assert_eq!(
        target_names(&sandbox, &["--set", "extra=ON", "--set", "size=8"]),
        ["l8", "extra"]
    );
    assert_has(&sandbox.ok("targets").stdout, "extra   false  One more");
    for (setting, message) in [
        ("extra=maybe", "takes true or false, not `maybe`"),
        ("size=5", "its values are `4`, `8`"),
        ("extr=true", "did you mean `extra`?"),
        ("extra", "write OPTION=VALUE"),
    ] {
        assert_has(
            &sandbox.status(2, &format!("build --set {setting}")).stderr,
            message,
        );
    }
}

#[test]
fn conditions_see_the_machine_the_profile_and_the_environment() {
    let manifest = r#"
        options.compiler.default = "no rival of the built-in name"
        library = [
            { name = "gcc", if = "compiler == 'gcc' && compiler-version >= 4.7 && os == 'linux'" },
            { name = "clang", if = "compiler == 'clang'" },
            { name = "cuda13", if = "cuda-version == 13.0" },
            { name = "cuda14", if = "cuda-version >= 14" },
            { name = "debug", if = "profile == 'debug'" },
            { name = "asked", if = "env.ASKED == 'yes'" },
        ]
    "#;
    let sandbox = project(manifest, &[]);
    assert_eq!(target_names(&sandbox, &[]), ["gcc", "cuda13"]);
    let other = ends_with(
        0,
        sandbox
            .line("targets --profile debug")
            .env("CXX", "clang++")
            .env("ASKED", "yes"),
    );
    let present = other
        .stdout
        .lines()
        .skip_while(|line| !line.starts_with("target"))
        .skip(1)
        .take_while(|line| !line.is_empty());
    assert_eq!(
        Vec::from_iter(present.flat_map(|line| line.split(' ').next())),
        ["clang", "cuda13", "debug", "asked"]
    );
}

#[test]
fn globs_exclusions_and_a_sources_own_settings() {
    let manifest = r#"
        [[executable]]
        name = "app"
        sources = ["**/*.[ch]", "!src/old/*", { path = "./src/value.c", defines = ["OWN=5"] }, { path = "gone.c", if = "false" }]
    "#;
    let main = format!("#ifdef OWN\n#error\n#endif\n{PRINT_CALL}");
    let files = [
        ("main.c", &*main),
        ("src/value.c", "int value(void) { return OWN; }"),
        ("src/x.h", ""),
        ("src/old/a.c", "broken"),
    ];
    let sandbox = project(manifest, &files);
    assert_eq!(sandbox.ok("run").stdout, "5");
    sandbox.write("gpumake-out/stray.c", "broken");
    assert_eq!(sandbox.ok("build").stderr, "Up to date\n");
}
