//! A server that is down, silent or dying costs a build one warning, and nothing else.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};
use std::thread::sleep;
use std::time::Duration;

use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::buildbox::{BuildBox, listener};
use crate::client::{Client, SHORT_TIMEOUT, assert_one_warning};
use crate::proxy::{Proxy, Reply};
use crate::support::{Sandbox, eventually};

/// Compiles three files, each in a process of its own, and gives all the messages.
fn build(client: &Client) -> String {
    let compile = |number| {
        client
            .sandbox
            .write("a.c", format!("int answer = {number};\n"));
        client.compile_c()
    };
    (0..3).map(compile).collect()
}

#[test]
fn a_server_that_is_down_gives_one_warning() {
    let server = BuildBox::with(&[]);
    server.kill();
    let client = Client::new(&server.address(), "write");
    assert_one_warning(&build(&client), "Connection refused");
    assert!(
        client.stats()["remote"]["trouble"]
            .as_str()
            .unwrap()
            .contains("refused")
    );
}

#[test]
fn a_silent_server_is_waited_for_once() {
    let silent = listener();
    let mut client = Client::new(&format!("grpc://{}", silent.local_addr().unwrap()), "write");
    client.set("_TIMEOUT", "0.5");
    assert_one_warning(&build(&client), "it gave no answer for 500ms");
    silent.set_nonblocking(true).unwrap();
    // On a busy machine, the time may run out before the one connection is made.
    assert!(silent.incoming().map_while(Result::ok).count() <= 1);
}

#[test]
fn a_slow_server_is_left_alone_though_it_answers_in_time() {
    let server = BuildBox::with(&[]);
    // Each process makes one lookup, so none can tell by itself.
    let proxy = Proxy::start(&server, |call, _| {
        if call.method() == "GetActionResult" {
            sleep(Duration::from_millis(1100));
        }
        call.forward()
    });
    let mut client = Client::new(&proxy.address(), "read");
    client.set("_TIMEOUT", "2");
    assert_one_warning(&build(&client), "building without the remote");
    assert!(proxy.calls("GetActionResult").len() <= 2);
}

#[test]
fn failures_that_are_slow_to_come_share_one_time_out() {
    let server = BuildBox::with(&[]);
    let proxy = Proxy::start(&server, |_, _| {
        sleep(Duration::from_millis(600));
        Status::unavailable("no route").into()
    });
    let mut client = Client::new(&proxy.address(), "read");
    client.set("_TIMEOUT", "1");
    assert_one_warning(&build(&client), "building without the remote");
    assert!(proxy.all_calls().len() <= 2);
}

#[test]
fn an_upload_that_stops_gets_no_credit_for_what_it_has_sent() {
    let server = BuildBox::start();
    let proxy = Proxy::start(&server, |call, _| match call.method() {
        "Write" => Reply::default().hanging(),
        _ => call.forward(),
    });
    let mut client = Client::new(&proxy.address(), "execute");
    client.set("_TIMEOUT", SHORT_TIMEOUT);
    // The time-out, and 8 s for what may still be in the network's buffers.
    assert_one_warning(&client.run(&["nvcc", "-ptx", "k.cu"]), "no answer for 18s");
}

#[test]
fn a_server_that_freezes_during_an_execution_is_noticed() {
    static THAW: RwLock<()> = RwLock::new(());
    // It outlives the proxy, which must end though its answers are still held back.
    let _frozen = THAW.write();
    let server = BuildBox::start();
    let is_frozen = AtomicBool::new(false);
    let proxy = Proxy::start(&server, move |call, _| {
        is_frozen.fetch_or(call.method() == "Execute", Ordering::SeqCst);
        if is_frozen.load(Ordering::SeqCst) {
            drop(THAW.read());
        }
        call.forward()
    });
    let mut client = Client::new(&proxy.address(), "execute");
    client.set("_TIMEOUT", SHORT_TIMEOUT);
    assert_one_warning(&client.compile_kernel(), "building without the remote");
    assert_eq!(proxy.calls("Execute").len(), 1);
    assert_eq!(client.device_stages("ran"), [1, 1]);
}

#[test]
fn launchers_that_fail_together_give_one_warning() {
    let server = BuildBox::with(&[]);
    server.kill();
    let client = &Client::new(&server.address(), "read");
    let messages: String = std::thread::scope(|scope| {
        let launch = |define: &'static str| {
            scope.spawn(move || client.run(&["gcc", "-c", "a.c", define, "-o", &define[2..]]))
        };
        ["-DA", "-DB", "-DC", "-DD"]
            .map(launch)
            .map(|launcher| launcher.join().unwrap())
            .concat()
    });
    assert_one_warning(&messages, "building without the remote");
}

#[test]
fn a_server_killed_during_a_build_does_not_fail_it() {
    let server = Arc::new(BuildBox::start());
    let doomed = server.clone();
    // cicc has run on the worker by the second execution, which is that of ptxas.
    let proxy = Proxy::start(&server, move |call, earlier| {
        if (call.method(), earlier) == ("Execute", 1) {
            doomed.kill();
        }
        call.forward()
    });
    let client = Client::new(&proxy.address(), "execute");
    assert_one_warning(&(client.compile_kernel() + &build(&client)), "the remote");
    assert_eq!(client.device_stages("remote"), [1, 0]);
    assert_eq!(client.device_stages("ran"), [0, 1]);
}

#[test]
fn a_server_killed_while_a_worker_runs_does_not_fail_the_build() {
    // A real worker could finish before the kill. This one runs for as long as its server does.
    let worker = Sandbox::new();
    let started = worker.path("started");
    let runner = worker.script(
        "runner",
        &format!(
            "case \"$*\" in *--action=*) : > '{}'; exec tail --pid=$PPID -f /dev/null ;; esac",
            started.display()
        ),
    );
    let server = BuildBox::with_runner(&runner);
    let client = Client::new(&server.address(), "execute");
    let messages = std::thread::scope(|scope| {
        let build = scope.spawn(|| client.compile_kernel());
        eventually(|| started.exists() || build.is_finished());
        server.kill();
        build.join().unwrap()
    });
    assert!(started.exists(), "{messages}");
    assert_one_warning(&messages, "the connection failed");
}

#[test]
fn a_busy_server_is_asked_again() {
    let server = BuildBox::with(&[]);
    let proxy = Proxy::start(&server, |call, earlier| match earlier {
        0 => Status::unavailable("busy").into(),
        1 => Status::resource_exhausted("still busy").into(),
        _ => call.forward(),
    });
    let client = Client::new(&proxy.address(), "write");
    assert_eq!(client.compile_c(), "");
    client.empty_cache();
    assert_eq!(client.compile_c(), "");
    assert_eq!(client.downloads(), 1);
}

#[test]
fn a_server_that_asks_for_a_long_pause_is_left_alone() {
    let server = BuildBox::with(&[]);
    let proxy = Proxy::start(&server, |_, _| {
        let details = ErrorDetails::with_retry_info(Some(Duration::from_secs(3600)));
        Status::with_error_details(Code::Unavailable, "closed", details).into()
    });
    assert_one_warning(&build(&Client::new(&proxy.address(), "read")), "closed");
    assert_eq!(proxy.all_calls().len(), 1);
}

#[test]
fn a_mistyped_setting_gives_one_warning() {
    let client = Client::new("127.0.0.1", "read");
    assert_one_warning(
        &build(&client),
        "GPUMAKE_REMOTE cannot be used: it must be grpc://",
    );
}
