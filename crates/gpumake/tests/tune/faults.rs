//! A candidate that goes wrong in any way is recorded as such, cannot win, and stops nothing.

use serde_json::Value;

use crate::project::{assert_has, kernel, project, stderr, table, trial, trials, tune};

/// The faulty modes skip the delay, so each would win if it were let.
const PLANTED: &str = r#"
#if MODE == 1
#error "<b>no</b> & never"
#elif MODE == 2
    *(volatile __global float*)((ulong)n * 8) = 1;
#elif MODE == 3
    while (((volatile __global float*)x)[0] < 2) {}
#elif MODE == 4
    if (i == n) y[i] += 2 * x[i];
#elif MODE == 5
    if (i == 777) return;
#elif MODE == 6
    if (i == 5) { y[i] += 2 * x[i]; x[i] = 7; return; }
#elif MODE == 7
    if (i == 0) y[-1] = 0;
#elif MODE == 8
    __local volatile float huge[1 << 26];
    huge[i] = 1;
#else
    if (i == 0) printf("a kernel may print\n");
    for (volatile int delay = 0; delay < (MODE == 0 ? 20000 : 200); delay++) {}
#endif
    if (i < n) y[i] += 2 * x[i];"#;

#[test]
fn planted_faults_are_recorded_and_the_right_candidate_wins() {
    let keys = "parameters = { BLOCK = [64], MODE = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] }\ntimeout = 10";
    let sandbox = project(&table(keys), &kernel(Some(PLANTED)));
    let entry = tune(&sandbox, &["--strategy", "exhaustive"]);

    let expected = [
        ("correct", "correct", ""),
        ("compile_error", "compile", "<b>no</b> & never"),
        ("crashed", "runtime", "SIGSEGV"),
        ("timed_out", "timeout", "no answer in 10 s"),
        (
            "out_of_bounds",
            "correctness",
            "wrote y[1000], and `y` has 1000 elements",
        ),
        ("wrong", "correctness", "y[777] is"),
        (
            "out_of_bounds",
            "correctness",
            "wrote x[5], and `x` is not an output",
        ),
        ("out_of_bounds", "correctness", "wrote y[-1]"),
        ("cannot_launch", "runtime", "bytes of local memory"),
        ("correct", "correct", ""),
    ];
    let t4: Value = serde_json::from_slice(&sandbox.read(entry["t4"].as_str().unwrap())).unwrap();
    assert_eq!(t4["schema_version"], "1.0.0");
    for (mode, (status, invalidity, message)) in expected.into_iter().enumerate() {
        let (trial, exported) = (trial(&entry, "MODE", mode as i64), &t4["results"][mode]);
        assert_eq!(trial["status"], status, "{trial}");
        assert_has(trial["message"].as_str().unwrap(), message);
        assert_eq!(exported["configuration"], trial["parameters"]);
        assert_eq!(exported["invalidity"], invalidity);
        assert_eq!(
            exported["times"]["runtimes"] != serde_json::json!([]),
            status == "correct"
        );
    }
    let finalists = entry["finalists"].as_array().unwrap().iter();
    assert_eq!(
        finalists
            .map(|each| &each["parameters"]["MODE"])
            .collect::<Vec<_>>(),
        [9, 0]
    );

    let page = sandbox.read_text(entry["page"].as_str().unwrap());
    assert_has(&page, "&lt;b&gt;no&lt;/b&gt; &amp; never");
    assert_eq!(page.matches("<circle").count(), trials(&entry).len());
    assert_has(
        &page,
        "<td>MODE</td><td><span class=\"share\"><progress value=\"1.000\">",
    );
}

#[test]
fn a_reference_that_cannot_give_the_answer_fails_its_entry_alone() {
    let sound = table("parameters = { BLOCK = [8] }");
    let idle = sound.replace("\"add\"", "\"idle\"")
        + "reference = { kernel = \"idle\", block = [1], grid = [1] }\n";
    let short = sound
        .replace("\"add\"", "\"short\"")
        .replace("length = \"n\", output", "length = \"n - 1\", output");
    let misfit = sound
        .replace("\"add\"", "\"misfit\"")
        .replace("int32", "int64");
    let source =
        kernel(None) + "__kernel void idle(int n, __global float* x, __global float* y) {}";
    let sandbox = project(&[idle, short, misfit, sound].concat(), &source);

    let messages = stderr(&sandbox, &["tune"], 1);
    assert_has(&messages, "the reference changed none of its outputs");
    assert_has(
        &messages,
        "the reference wrote y[999], and `y` has 999 elements",
    );
    assert_has(&messages, "argument 1 does not fit");
    let results = sandbox.read_text("tuning.toml");
    assert_eq!(results.matches("[[result]]").count(), 1);
    assert_has(&results, "name = \"add\"");
}

#[test]
fn a_wrong_default_loses_to_the_named_reference_and_tolerance_decides() {
    let keys = "parameters = { BLOCK = [8], ERROR = [100, 0] }\nreference = \"exact\"\nconfigurations.exact = { ERROR = 0 }\n";
    let source = kernel(Some(
        "if (i < n) y[i] = (y[i] + 2 * x[i]) * (1 + ERROR * 1e-5f);",
    ));
    let sandbox = project(&table(keys), &source);
    let entry = tune(&sandbox, &[]);
    assert_eq!(trial(&entry, "ERROR", 100)["status"], "wrong");
    assert_eq!(entry["default_microseconds"], Value::Null);

    sandbox.write(
        "gpumake.toml",
        sandbox.read_text("gpumake.toml") + "tolerance = { relative = 1e-2 }",
    );
    assert_eq!(
        trial(&tune(&sandbox, &[]), "ERROR", 100)["status"],
        "correct"
    );
}
