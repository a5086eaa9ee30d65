//! A bad formula or an empty space is an error at its line.

use crate::project::{HEADING, assert_has, kernel, project, stderr, table};

/// `manifest` has a mistake on the line that ends in `# here`.
#[track_caller]
fn assert_refused(manifest: &str, message: &str) {
    let sandbox = project(manifest, &kernel(None));
    let line = format!("{HEADING}{manifest}")
        .lines()
        .position(|line| line.ends_with("# here"))
        .unwrap()
        + 1;
    let messages = stderr(&sandbox, &["tune"], 2);
    assert_has(&messages, message);
    assert_has(&messages, &format!("--> gpumake.toml:{line}:"));
    assert!(!sandbox.path("tuning.toml").exists());
}

fn constrained(constraint: &str) -> String {
    table(&format!(
        "parameters = {{ BLOCK = [8, 16], WORK = [1, 0] }}\nconstraints = [\n\"BLOCK > 0\",\n\"{constraint}\", # here\n]"
    ))
}

#[test]
fn a_bad_constraint_is_refused() {
    let deep = format!("{}1{}", "(".repeat(50_000), ")".repeat(50_000));
    for (constraint, message) in [
        ("BLOK > 0", "hint: did you mean `BLOCK`?"),
        (
            "BLOCK % WORK == 0",
            "division by zero in `BLOCK % WORK == 0` with BLOCK=8 WORK=0",
        ),
        ("BLOCK * 999999999999999999 > 0", "integer overflow"),
        (&deep, "nested more than 32 levels"),
        ("BLOCK >", "expected a value"),
        ("BLOCK > 1.5", "whole numbers only"),
        (
            "BLOCK > 16",
            "the search space is empty: no configuration meets `BLOCK > 16`",
        ),
    ] {
        assert_refused(&constrained(constraint), message);
    }
}

#[test]
fn a_word_is_only_compared_with_its_parameter_s_values() {
    for (constraint, message) in [
        ("SUM == 'flaot'", "hint: they are 'float', 'Pair'"),
        ("SUN == 'float'", "did you mean `SUM`?"),
        ("SUM == float", "as in `SUM == 'float'`"),
        ("SUM == 0", "`SUM` is a word, and not a number"),
        ("SUM < 'Pair'", "`SUM` is a word, and not a number"),
        (
            "BLOCK == 'float'",
            "is not compared with a parameter that has words",
        ),
        ("SUM.bytes == 4", "not known for `Pair`"),
        ("8 / (SUM == 'Pair')", "with SUM=float"),
    ] {
        let keys = format!(
            "parameters = {{ BLOCK = [8], SUM = [\"float\", \"Pair\"] }}\nconstraints = [\"{constraint}\"] # here"
        );
        assert_refused(&table(&keys), message);
    }
}

#[test]
fn a_value_that_is_not_a_word_is_refused() {
    for (values, message) in [
        (r#"["float\n#error"]"#, "cannot be a parameter's value"),
        (r#"["unsigned int"]"#, "for OpenCL, write one name"),
        (r#"["float", 4]"#, "has both numbers and words"),
        (r#"[4, "float"]"#, "has both numbers and words"),
        ("[false, true]", "write 0 and 1"),
        (r#"["a"], SUM_IS_a = [1]"#, "already has a meaning"),
    ] {
        let keys = format!("parameters = {{ BLOCK = [8], SUM = {values} }} # here");
        assert_refused(&table(&keys), message);
    }
}

#[test]
fn an_empty_space_of_a_billion_points_is_refused() {
    let parameters: String = (1..=9)
        .map(|number| format!("P{number} = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]\n"))
        .collect();
    let keys = format!(
        "constraints = [\"P8 + P9 > 18\"] # here\n[tune.parameters]\nBLOCK = [8]\n{parameters}"
    );
    assert_refused(&table(&keys), "the search space is empty");
}

#[test]
fn other_keys_are_checked_too() {
    for (keys, message) in [
        (
            "parameters = { BLOCK = [] } # here",
            "the search space is empty: `BLOCK` has no values",
        ),
        (
            "parameters = { BLOCK = [8], n = [1] } # here",
            "`n` already names a dimension",
        ),
        (
            "parameters = { BLOCK = [8], \"a b\" = [1] } # here",
            "cannot be a name",
        ),
        (
            "parameters = { BLOCK = [8] }\nconfigurations.default = { BLOCK = 9 } # here",
            "9 is not among the values",
        ),
        (
            "parameters = { BLOCK = [8] }\nreference = \"plain\" # here",
            "unknown configuration `plain`",
        ),
        (
            "parameters = { BLOCK = [8] }\nprecision = \"singel\" # here",
            "did you mean `single`?",
        ),
        (
            "parameters = { BLOCK = [8] }\ntolerance = { relative = nan } # here",
            "a tolerance is a finite number",
        ),
        (
            "parameters = { BLOCK = [8] }\ndefines = [\"A=1\\n#error\"] # here",
            "does not stay on one line",
        ),
        (
            "parameters = { BLOCK = [8, 16] }\nshared-memory = \"8 - BLOCK\" # here",
            "expected at least 0, found -8",
        ),
    ] {
        assert_refused(&table(keys), message);
    }
    let sound = table("parameters = { BLOCK = [8] }");
    for (old, new, message) in [
        (
            "value = \"n\" },",
            "value = \"n * n * n * n\" }, # here",
            "is not a value of the type int32",
        ),
        (
            "length = \"n\" },",
            "length = \"n * n * n * n\" }, # here",
            "exceed a buffer's limit",
        ),
        (
            "\"single\", length = \"n\" },",
            "\"e4m3\", length = \"n\", fill = [0, 449] }, # here",
            "449 is not a value of the type fp8-e4m3",
        ),
        (
            "length = \"n\" },",
            "length = \"n\", tolerance = { absolute = 1 } }, # here",
            "`x` is not an output",
        ),
        (
            "\"single\", length = \"n\" },",
            "\"BLOCK\", length = \"n\" }, # here",
            "use `for-each`",
        ),
        ("\"add.cl\"", "\"gone.cl\" # here", "gone.cl"),
        (
            "\"add\"",
            "\"add\" # here\nfor-each = { unused = [1, 2] }",
            "twice with the same `size`",
        ),
    ] {
        assert_refused(&sound.replace(old, new), message);
    }
}

#[test]
fn one_constraint_may_guard_the_next() {
    let keys = "parameters = { BLOCK = [8], WORK = [0, 2] }\nconstraints = [\"BLOCK * WORK > 0\", \"8 % WORK == 0\"]";
    let sandbox = project(&table(keys), &kernel(None));
    sandbox.gpumake(&["build"]).assert().success();
    assert_has(
        &sandbox.read_text("gpumake-out/release/generated/add/add_parameters.h"),
        "#define WORK 2",
    );
}

#[test]
fn two_kernels_of_one_compile_cannot_set_the_same_macro() {
    let build = |first: &str, second: &str, status| {
        let tune = |name, keys| {
            format!(
                "[[tune]]\nname = {name:?}\nsource = \"k.cu\"\nblock = [1]\ngrid = [1]\n{keys}\n\
                 arguments = [{{ name = \"y\", type = \"int32\", length = 1, output = true }}]\n"
            )
        };
        let embed = "[cuda]\narchs = \"80\"\n[[embed]]\nname = \"both\"\nformat = \"ptx\"\n\
                     sources = [\"sub/../k.cu\"]\nuses = [\"one\", \"between\"]\n\
                     [[library]]\nname = \"between\"\npublic-uses = [\"two\"]\n";
        let sandbox = project(
            &[embed, &tune("one", first), &tune("two", second)].concat(),
            "",
        );
        sandbox.write("sub/unused", "");
        sandbox.write("k.cu", "static_assert(A == 1 && B == 2 && C == 3);");
        stderr(&sandbox, &["build"], status)
    };
    let first = "parameters = { A = [1] }\ndefines = [\"C=3\"]";
    build(first, "parameters = { B = [2] }\ndefines = [\"C=3\"]", 0);
    for (second, name) in [
        ("parameters = { A = [1] }", "A"),
        ("parameters = { C = [3] }", "C"),
        ("parameters = { B = [2] }\ncuda-flags = [\"-DC=4\"]", "C"),
        ("parameters = { B = [2] }\ndefines = [\"A=1\"]", "A"),
        ("parameters = { B = [2] }\ndefines = [\"C=4\"]", "C"),
    ] {
        let messages = build(first, second, 2);
        assert_has(&messages, &format!("`one` and `two` each set `{name}`"));
        assert_has(&messages, "--> gpumake.toml:6:");
    }
}
