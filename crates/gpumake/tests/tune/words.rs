//! A parameter's values can be types and other words, from the manifest to the next build.

use serde_json::json;

use crate::cuda::{cuda_project, tune_on_stand_in};
use crate::project::{assert_has, kernel, project, result, stderr, table, trials, tune};

const KEYS: &str = r#"
parameters = { BLOCK = [8], SUM = ["${sums}"], STAGED = ["double", "float"], SIGN = ["minus", "plus"] }
constraints = ["SUM == STAGED || 'int' == SUM", "SUM != 'double'", "STAGED.bytes <= 4"]
configurations.right = { SUM = "float", STAGED = "float", SIGN = "plus" }
reference = "right"
shared-memory = "BLOCK * STAGED.bytes + (SIGN == 'plus' ? 100 : 0)"

[lists]
sums = ["int", "float", "double"]

[[executable]]
name = "main"
sources = ["main.c"]
uses = ["add"]
c-flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
"#;

const BODY: &str = "
#if SIGN_IS_plus
    if (i < n) y[i] += (SUM)(2 * x[i]);
#else
    if (i < n) y[i] -= (SUM)(2 * x[i]);
#endif";

const MAIN: &str = r#"#include "add.h"
int main(int count, char** words) {
    gpumake_device device = {"", "cpu", ""};
    strcpy(device.vendor, words[count - 1]);
    const add_parameters* best = add_lookup(&device, 1000);
    printf("%s %s %zu %s", best->SUM_, best->SIGN_, add_launch(best, 1000).shared_bytes, best->options);
}"#;

#[test]
fn words_are_constrained_tuned_stored_and_looked_up() {
    let source = kernel(Some(BODY)).replace("* y)", "* y, __local STAGED* staged)");
    let sandbox = project(&table(KEYS), &source);
    sandbox.write("main.c", MAIN);
    let other = result(["V", "gpu", "A"], 10, &[(1.0, 8)]);
    sandbox.write("tuning.toml", format!("version = 1 # Ours.\n{other}"));

    let entry = tune(&sandbox, &["--strategy", "exhaustive"]);
    assert_eq!(trials(&entry).len(), 4);
    let winner = json!({ "BLOCK": 8, "SUM": "float", "STAGED": "float", "SIGN": "plus" });
    for trial in trials(&entry) {
        assert_eq!(
            trial["status"] == "correct",
            trial["parameters"] == winner,
            "{trial}"
        );
    }
    assert_eq!(tune(&sandbox, &["--strategy", "exhaustive"])["resumed"], 4);

    let results = sandbox.read_text("tuning.toml");
    assert_has(&results, "version = 2 # Ours.\n");
    assert_has(&results, &other);
    assert_has(
        &results,
        r#"{ BLOCK = 8, SIGN = "plus", STAGED = "float", SUM = "float" }"#,
    );

    let results: toml::Table = results.parse().unwrap();
    let mut records = results["result"].as_array().unwrap().iter();
    let vendor = &records
        .find(|record| record["architecture"].as_str() == Some("cpu"))
        .unwrap()["vendor"];
    let look_up = |vendor| sandbox.gpumake(&["run", "main", "--", vendor]).assert();
    look_up(vendor.as_str().unwrap()).success().stdout(
        "float plus 132 -DBLOCK=8 -DSUM=float -DSUM_IS_int=0 -DSUM_IS_float=1 -DSUM_IS_double=0 \
         -DSTAGED=float -DSTAGED_IS_double=0 -DSTAGED_IS_float=1 \
         -DSIGN=plus -DSIGN_IS_minus=0 -DSIGN_IS_plus=1",
    );
    let default = look_up("unknown").success();
    assert_has(
        &String::from_utf8_lossy(&default.get_output().stdout),
        "int minus 32 ",
    );
}

#[test]
fn a_type_with_spaces_and_commas_reaches_nvcc_in_the_search_and_in_the_build() {
    let keys = r#"parameters = { BLOCK = [32, 64], TILE = ["unsigned char", "ours::Tile<double, 3>"] }
constraints = ["(BLOCK == 64) == (TILE == 'ours::Tile<double, 3>')"]
[cuda]
archs = "80,90"
[[library]]
name = "built"
sources = ["add.cu"]
uses = ["add"]"#;
    let sandbox = cuda_project(keys);
    sandbox.write("add.cu", "namespace ours { template <class Element, int N> struct Tile { Element all[N]; }; }
        static_assert(sizeof(TILE) == (BLOCK == 64 ? 24 : 1));
        static_assert(TILE_IS_ours_Tile_double_3 == (BLOCK == 64) && TILE_IS_unsigned_char == (BLOCK == 32));
        __global__ void add(int n, float* x, float* y) {
            __shared__ volatile char staged[sizeof(TILE)];
            y[n] = staged[n] = x[n];
        }");
    let entry = tune_on_stand_in(&sandbox);
    assert_eq!(
        entry["finalists"][0]["parameters"]["TILE"], "ours::Tile<double, 3>",
        "{entry}"
    );
    assert_has(
        &sandbox.read_text(entry["page"].as_str().unwrap()),
        "<b>ours::Tile&lt;double, 3&gt;</b>",
    );

    stderr(&sandbox, &["build"], 0);
    let kernels = &sandbox.json(&["kernels", "--json"])["kernels"];
    assert_eq!([0, 1].map(|row| &kernels[row]["shared_bytes"]), [1, 24]);
}

#[test]
fn a_stored_word_that_the_manifest_lacks_never_reaches_a_header() {
    let sandbox = project(
        &table("parameters = { BLOCK = [8], SUM = [\"float\"] }"),
        &kernel(None),
    );
    let stored = result(["NVIDIA", "sm_90", "A"], 1000, &[(1.0, 8)])
        .replace("= 8 ", "= 8, SUM = \"float\\n#error\" ");
    sandbox.write("tuning.toml", format!("version = 2\n{stored}"));
    assert_has(&stderr(&sandbox, &["build"], 0), "no longer fit");
    for header in ["add.h", "add_parameters.h"] {
        let text = sandbox.read_text(format!("gpumake-out/release/generated/add/{header}"));
        assert!(text.contains("float") && !text.contains("#error"), "{text}");
    }
}

#[test]
fn a_boolean_option_is_a_number_in_a_macro() {
    let keys = "parameters = { BLOCK = [8] }\ndefines = ['FAST=${option.fast}']\n[options]\nfast = { default = true }";
    let body = "\n#define NAME(x) VALUE_##x\n#define NAMED(x) NAME(x)\n#define VALUE_1 2\nif (i < n) y[i] += NAMED(FAST) * x[i];";
    let entry = tune(&project(&table(keys), &kernel(Some(body))), &[]);
    assert_eq!(trials(&entry)[0]["status"], "correct");
}
