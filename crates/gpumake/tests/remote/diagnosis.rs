//! `doctor` tries the remote, and `cache stats` and `explain` show what it did.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use tonic::Status;

use crate::buildbox::BuildBox;
use crate::client::{Client, assert_one_warning};
use crate::proxy::{Proxy, Reply, wire};

fn text(client: &Client, args: &[&str], status: i32) -> String {
    let result = client.gpumake(args).assert().code(status);
    String::from_utf8(result.get_output().stdout.clone()).unwrap()
}

#[test]
fn doctor_tries_all_that_the_mode_allows() {
    let server = BuildBox::start();
    let shown = text(&Client::new(&server.address(), "execute"), &["doctor"], 0);
    for expected in [
        &server.address(),
        "mode execute",
        "it stores results",
        "a worker ran a command",
    ] {
        assert!(shown.contains(expected), "{shown}");
    }
}

#[test]
fn doctor_names_an_outage_and_ends_the_pause_once_it_is_over() {
    let server = BuildBox::with(&[]);
    let is_down = Arc::new(AtomicBool::new(true));
    let seen = is_down.clone();
    let proxy = Proxy::start(&server, move |call, _| match seen.load(Ordering::SeqCst) {
        true => Status::unavailable("maintenance").into(),
        false => call.forward(),
    });
    let client = Client::new(&proxy.address(), "read");
    assert_one_warning(&client.compile_c(), "maintenance");
    let report: Value = serde_json::from_str(&text(&client, &["doctor", "--json"], 1)).unwrap();
    assert_eq!(
        report["remote"]["trouble"],
        "it answered Unavailable (maintenance)"
    );
    assert!(
        report["problems"][0]["problem"]
            .as_str()
            .unwrap()
            .contains("maintenance")
    );

    is_down.store(false, Ordering::SeqCst);
    client.run(&["gcc", "-c", "a.c", "-DPAUSED"]);
    assert_eq!(proxy.calls("GetActionResult").len(), 0);
    text(&client, &["doctor"], 0);
    let lookups = proxy.calls("GetActionResult").len();
    client.run(&["gcc", "-c", "a.c", "-DRESUMED"]);
    assert!(proxy.calls("GetActionResult").len() > lookups);
    assert_eq!(proxy.calls("UpdateActionResult").len(), 0);
}

#[test]
fn the_statistics_and_the_report_show_remote_work() {
    let server = BuildBox::start();
    let client = Client::new(&server.address(), "execute");
    client.run(&["nvcc", "-ptx", "k.cu"]);
    let stats = text(&client, &["cache", "stats"], 0);
    assert!(
        stats.contains(&format!("{}, mode execute", server.address())),
        "{stats}"
    );
    assert!(text(&client, &["explain"], 0).contains("remotely"));
    let report = text(&client, &["report", "--json"], 0).replace(' ', "");
    assert!(report.contains(r#""outcome":"remote""#), "{report}");
    assert!(report.contains(r#""remote_stages":1"#), "{report}");

    client.empty_cache();
    client.run(&["nvcc", "-ptx", "k.cu"]);
    assert!(text(&client, &["explain"], 0).contains(": 1 from the remote cache;"));
}

#[test]
fn doctor_notices_a_server_that_has_stopped_keeping_results() {
    let server = BuildBox::with(&[]);
    let proxy = Proxy::start(&server, |call, earlier| match (call.method(), earlier) {
        ("UpdateActionResult", 1..) => Reply::of(wire::ActionResult::default()),
        _ => call.forward(),
    });
    let client = Client::new(&proxy.address(), "write");
    text(&client, &["doctor"], 0);
    assert!(text(&client, &["doctor"], 1).contains("does not keep what it is given"));
}
