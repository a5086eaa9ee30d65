//! Budgets bound a search, and no device time goes to candidates that cannot matter.

use crate::project::{assert_has, kernel, project, stderr, table, trial, trials, tune};

#[test]
fn a_billion_points_are_searched_within_either_budget() {
    let digits = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
    let parameters: String = (1..=9)
        .map(|number| format!("P{number} = {digits}\n"))
        .collect();
    let keys = format!(
        "constraints = [\"P1+P2 == P3*P4\", \"P9-P8 == 1\"]\n[tune.parameters]\nBLOCK = [8]\n{parameters}"
    );
    let sandbox = project(&table(&keys), &kernel(None));

    let entry = tune(&sandbox, &["--budget", "12"]);
    assert_eq!(trials(&entry).len(), 12);
    for trial in trials(&entry) {
        let value = |name: &str| trial["parameters"][name].as_i64().unwrap();
        assert_eq!(
            (value("P1") + value("P2"), value("P9") - value("P8")),
            (value("P3") * value("P4"), 1)
        );
    }
    // The kernel names none of these parameters, so only the first candidate ran.
    assert_eq!(
        trials(&entry)
            .iter()
            .filter(|trial| trial["same_as"].is_null())
            .count(),
        1
    );

    let entry = tune(&sandbox, &["--budget", "0.5s", "--strategy", "exhaustive"]);
    assert_eq!(entry["resumed"], 12);
}

#[test]
fn slow_candidates_are_dropped_and_oversized_ones_never_run() {
    let body = "for (volatile int delay = 0; delay < (BLOCK == 8 ? 0 : 20000); delay++) {}\nif (i < n) y[i] += 2 * x[i];";
    let sandbox = project(
        &table("parameters = { BLOCK = [8, 4, 1000000] }"),
        &kernel(Some(body)),
    );
    let entry = tune(&sandbox, &[]);
    let runs = |block| {
        trial(&entry, "BLOCK", block)["microseconds"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(trial(&entry, "BLOCK", 4)["status"], "dropped");
    assert!(runs(4) < runs(8));
    let oversized = trial(&entry, "BLOCK", 1_000_000);
    assert_eq!(oversized["status"], "cannot_launch");
    assert!(oversized["fingerprint"].is_null());
    assert_has(&stderr(&sandbox, &["tune"], 0), "best so far");
}

#[test]
fn a_budget_that_is_neither_a_count_nor_a_time_is_refused() {
    let sandbox = project(&table("parameters = { BLOCK = [8] }"), "");
    for budget in ["0", "0s", "1.5", "soon", "1e999s"] {
        assert_has(
            &stderr(&sandbox, &["tune", "--budget", budget], 2),
            "a count such as 200",
        );
    }
}
