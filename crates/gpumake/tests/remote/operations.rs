//! An execution survives what the protocol says may happen to it.

use std::sync::{Mutex, OnceLock};

use bazel_remote_apis::google::longrunning::{Operation, operation};
use bazel_remote_apis::google::{protobuf, rpc};
use prost::Message;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};
use wire::execution_stage::Value as Stage;

use crate::buildbox::BuildBox;
use crate::client::{Client, KERNEL, SHORT_TIMEOUT, assert_one_warning};
use crate::proxy::{Proxy, Reply, wire};

fn any(name: &str, message: &impl Message) -> protobuf::Any {
    protobuf::Any {
        type_url: format!("type.googleapis.com/{name}"),
        value: message.encode_to_vec(),
    }
}

fn at_stage(stage: Stage) -> Reply {
    let metadata = wire::ExecuteOperationMetadata {
        stage: stage.into(),
        ..Default::default()
    };
    Reply::of(Operation {
        name: "operations/first".into(),
        metadata: Some(any(
            "build.bazel.remote.execution.v2.ExecuteOperationMetadata",
            &metadata,
        )),
        ..Default::default()
    })
}

/// A stream that says that the operation is queued, and then breaks.
fn queued_then(code: Code) -> Reply {
    Reply {
        error: Some(Status::new(code, "cut")),
        ..at_stage(Stage::Queued)
    }
}

fn done(response: &wire::ExecuteResponse) -> Reply {
    let response = any("build.bazel.remote.execution.v2.ExecuteResponse", response);
    Reply::of(Operation {
        done: true,
        result: Some(operation::Result::Response(response)),
        ..Default::default()
    })
}

fn failed(exit_code: i32, cached_result: bool) -> Reply {
    let result = wire::ActionResult {
        exit_code,
        stderr_raw: b"wrong format".into(),
        ..Default::default()
    };
    done(&wire::ExecuteResponse {
        result: Some(result),
        cached_result,
        ..Default::default()
    })
}

#[track_caller]
fn assert_runs_remotely(proxy: &Proxy) {
    assert_ptx_is_remote(&Client::new(&proxy.address(), "execute"));
}

#[track_caller]
fn assert_ptx_is_remote(client: &Client) {
    assert_eq!(client.run(&["nvcc", "-ptx", "k.cu"]), "");
    assert_eq!(client.device_stages("remote"), [1, 0]);
}

#[test]
fn a_broken_stream_rejoins_its_operation() {
    for code in [Code::Unavailable, Code::DeadlineExceeded] {
        let server = BuildBox::start();
        let outcome = OnceLock::new();
        let proxy = Proxy::start(&server, move |call, _| match call.method() {
            "Execute" => {
                outcome.get_or_init(|| call.forward());
                queued_then(code)
            }
            "WaitExecution" => outcome.get().unwrap().clone(),
            _ => call.forward(),
        });
        assert_runs_remotely(&proxy);
        assert_eq!(proxy.calls("Execute").len(), 1);
        let rejoined: wire::WaitExecutionRequest = proxy.calls("WaitExecution")[0].request();
        assert_eq!(rejoined.name, "operations/first");
    }
}

#[test]
fn a_forgotten_operation_starts_again() {
    let server = BuildBox::start();
    let proxy = Proxy::start(&server, |call, earlier| match (call.method(), earlier) {
        ("Execute", 0) => queued_then(Code::Unavailable),
        ("WaitExecution", _) => Status::not_found("forgotten").into(),
        _ => call.forward(),
    });
    assert_runs_remotely(&proxy);
    assert_eq!(proxy.calls("Execute").len(), 2);
}

#[test]
fn inputs_that_the_server_has_lost_are_sent_again() {
    let server = BuildBox::start();
    let lost = Mutex::new(None);
    // Until the server is asked to execute, one upload is acknowledged and thrown away.
    let proxy = Proxy::start(&server, move |call, earlier| {
        match (call.method(), earlier) {
            ("Write", _) if call.messages.len() < 100 && lost.lock().unwrap().is_none() => {
                let request: bazel_remote_apis::google::bytestream::WriteRequest = call.request();
                let subject = request
                    .resource_name
                    .split_at(request.resource_name.find("blobs/").unwrap())
                    .1;
                let committed_size = subject.rsplit('/').next().unwrap().parse().unwrap();
                *lost.lock().unwrap() = Some(subject.to_owned());
                Reply::of(bazel_remote_apis::google::bytestream::WriteResponse { committed_size })
            }
            ("Execute", 0) => done(&wire::ExecuteResponse {
                status: Some(missing(lost.lock().unwrap().clone().unwrap())),
                ..Default::default()
            }),
            // A server whose answers are cached may go on claiming to have the input.
            ("FindMissingBlobs", _) if lost.lock().unwrap().is_some() => {
                let lost = lost.lock().unwrap().clone().unwrap();
                call.forward_changing(|response: &mut wire::FindMissingBlobsResponse| {
                    response
                        .missing_blob_digests
                        .retain(|digest| !lost.contains(&digest.hash));
                })
            }
            _ => call.forward(),
        }
    });
    // Only a large input is streamed.
    let client = Client::new(&proxy.address(), "execute");
    let padding =
        (0..40_000).map(|number| format!("int unused_{number}(int first, int second);\n"));
    (client.sandbox).write("k.cu", String::from_iter(padding) + KERNEL);
    assert_ptx_is_remote(&client);
    assert_eq!(proxy.calls("Execute").len(), 2);
}

/// A failed precondition with one violation.
fn missing(subject: String) -> rpc::Status {
    let details = ErrorDetails::with_precondition_failure_violation("MISSING", subject, "");
    let status = Status::with_error_details(Code::FailedPrecondition, "", details);
    rpc::Status::decode(status.details()).unwrap()
}

#[test]
fn a_cached_failure_is_not_believed() {
    let server = BuildBox::start();
    let proxy = Proxy::start(&server, |call, _| match call.method() {
        "Execute" if !call.request::<wire::ExecuteRequest>().skip_cache_lookup => failed(137, true),
        _ => call.forward(),
    });
    assert_runs_remotely(&proxy);
}

#[test]
fn a_cached_result_whose_files_are_gone_is_made_again() {
    let server = BuildBox::start();
    let proxy = Proxy::start(&server, |call, _| match call.method() {
        "Execute" if !call.request::<wire::ExecuteRequest>().skip_cache_lookup => {
            let evicted = wire::Digest {
                hash: "0".repeat(64),
                size_bytes: 1,
            };
            done(&wire::ExecuteResponse {
                result: Some(wire::ActionResult {
                    stderr_digest: Some(evicted),
                    ..Default::default()
                }),
                cached_result: true,
                ..Default::default()
            })
        }
        _ => call.forward(),
    });
    assert_runs_remotely(&proxy);
}

#[test]
fn a_verifying_build_takes_nothing_from_the_workers_cache() {
    let server = BuildBox::start();
    let proxy = Proxy::watching(&server);
    let client = Client::new(&proxy.address(), "execute");
    let mut build = client.gpumake(&["nvcc", "-ptx", "k.cu"]);
    build.env("GPUMAKE_VERIFY", "1").assert().success();
    let request: wire::ExecuteRequest = proxy.calls("Execute")[0].request();
    assert!(request.skip_cache_lookup);
}

#[test]
fn workers_that_cannot_run_the_tools_are_tried_once() {
    let server = BuildBox::start();
    let proxy = Proxy::start(&server, |call, _| match call.method() {
        "Execute" => failed(126, false),
        _ => call.forward(),
    });
    let client = Client::new(&proxy.address(), "execute");
    assert_one_warning(
        &client.compile_kernel(),
        "cicc gave status 126 on a worker, but works here (wrong format)",
    );
    assert_eq!(client.device_stages("ran"), [1, 1]);
    assert_eq!(proxy.calls("Execute").len(), 1);
}

#[test]
fn an_action_that_keeps_failing_is_started_three_times() {
    let server = BuildBox::start();
    let proxy = Proxy::start(&server, |call, _| match call.method() {
        "Execute" => Status::internal("the worker was lost").into(),
        _ => call.forward(),
    });
    let client = Client::new(&proxy.address(), "execute");
    assert_one_warning(&client.compile_kernel(), "the worker was lost");
    assert_eq!(proxy.calls("Execute").len(), 3);
}

#[test]
fn a_stage_that_takes_too_long_leaves_the_workers_to_the_others() {
    let server = BuildBox::start();
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let proxy = Proxy::start(&server, move |call, _| {
        match call.method() == "Execute"
            && is_first.swap(false, std::sync::atomic::Ordering::Relaxed)
        {
            true => done(&wire::ExecuteResponse {
                status: Some(rpc::Status {
                    code: Code::DeadlineExceeded.into(),
                    ..Default::default()
                }),
                ..Default::default()
            }),
            false => call.forward(),
        }
    });
    let client = Client::new(&proxy.address(), "execute");
    assert_one_warning(&client.compile_kernel(), "a stage did not finish");
    assert_eq!(client.device_stages("remote"), [0, 1]);
}

#[test]
fn a_stage_that_no_worker_takes_runs_here() {
    let server = BuildBox::start();
    let proxy = Proxy::start(&server, |call, _| match call.method() {
        "Execute" | "WaitExecution" => queued_then(Code::Unavailable),
        _ => call.forward(),
    });
    let mut client = Client::new(&proxy.address(), "execute");
    client.set("_QUEUE_TIMEOUT", "0.01");
    assert_one_warning(&client.compile_kernel(), "no worker took a stage");
    assert_eq!(client.device_stages("ran"), [1, 1]);
}

#[test]
fn a_stage_that_is_never_acknowledged_runs_here() {
    let server = BuildBox::start();
    let proxy = Proxy::with_one_stream(&server, |call, _| match call.method() {
        "Execute" => Reply::default().hanging(),
        _ => call.forward(),
    });
    let mut client = Client::new(&proxy.address(), "execute");
    client
        .set("_TIMEOUT", SHORT_TIMEOUT)
        .set("_QUEUE_TIMEOUT", "0.01");
    client.set("_EXECUTION_TIMEOUT", "120");
    // The waiting operation has used up its connection, and yet the server is seen to be alive.
    assert_one_warning(&client.run(&["nvcc", "-ptx", "k.cu"]), "no worker took");
}

#[test]
fn a_stage_that_a_worker_took_without_a_word_is_waited_for() {
    let server = BuildBox::start();
    let outcome = OnceLock::new();
    let proxy = Proxy::start(&server, move |call, _| match call.method() {
        "Execute" => {
            outcome.get_or_init(|| call.forward().messages.pop().unwrap());
            at_stage(Stage::Queued).hanging()
        }
        "WaitExecution" => {
            let mut reply = at_stage(Stage::Executing);
            reply.messages.extend(outcome.get().cloned());
            reply
        }
        _ => call.forward(),
    });
    let mut client = Client::new(&proxy.address(), "execute");
    client.set("_QUEUE_TIMEOUT", "0.01");
    assert_eq!(client.run(&["nvcc", "-ptx", "k.cu"]), "");
    assert_eq!(client.device_stages("remote"), [1, 0]);
}
