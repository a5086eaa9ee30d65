//! Tuning keeps within the cache's bound.

use crate::project::{kernel, project, table};

#[test]
fn opencl_candidates_count_towards_the_bound() {
    let body = "if (i < n && BLOCK) y[i] += 2 * x[i];";
    let keys = "parameters = { BLOCK = [1, 2, 4, 5, 8, 10] }";
    let sandbox = project(&table(keys), &kernel(Some(body)));
    let mut tune = sandbox.gpumake(&["tune", "--strategy", "exhaustive"]);
    tune.env("GPUMAKE_CACHE_SIZE", "40KB").assert().success();
    let size = &sandbox.json(&["cache", "stats", "--json"])["size_bytes"];
    // A trim leaves nine tenths, and then the file that caused it is stored.
    assert!((1..60_000).contains(&size.as_u64().unwrap()), "{size}");
}
