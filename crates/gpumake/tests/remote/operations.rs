//! An execution survives what the protocol says may happen to it.

use std::sync::{Mutex, OnceLock};

use bazel_remote_apis::google::longrunning::{Operation, operation};
use bazel_remote_apis::google::{protobuf, rpc};
use prost::Message;
use tonic::{Code, Status};

use crate::buildbox::BuildBox;
use crate::client::{Client, assert_one_warning};
use crate::proxy::{Proxy, Reply, wire};

fn any(name: &str, message: &impl Message) -> protobuf::Any {
    protobuf::Any {
        type_url: format!("type.googleapis.com/{name}"),
        value: message.encode_to_vec(),
    }
}

/// A stream that says that the operation is queued, and then breaks.
fn queued_then_cut() -> Reply {
    let metadata = wire::ExecuteOperationMetadata {
        stage: wire::execution_stage::Value::Queued.into(),
        ..Default::default()
    };
    let operation = Operation {
        name: "operations/first".into(),
        metadata: Some(any(
            "build.bazel.remote.execution.v2.ExecuteOperationMetadata",
            &metadata,
        )),
        ..Default::default()
    };
    Reply {
        error: Some(Status::unavailable("cut")),
        ..Reply::of(operation)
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
    let client = Client::new(&proxy.address(), "execute");
    assert_eq!(client.run(&["nvcc", "-ptx", "k.cu"]), "");
    assert_eq!(client.device_stages("remote"), [1, 0]);
}

#[test]
fn a_broken_stream_rejoins_its_operation() {
    let server = BuildBox::start();
    let outcome = OnceLock::new();
    let proxy = Proxy::start(&server, move |call, _| match call.method() {
        "Execute" => {
            outcome.get_or_init(|| call.forward());
            queued_then_cut()
        }
        "WaitExecution" => outcome.get().unwrap().clone(),
        _ => call.forward(),
    });
    assert_runs_remotely(&proxy);
    assert_eq!(proxy.calls("Execute").len(), 1);
    let rejoined: wire::WaitExecutionRequest = proxy.calls("WaitExecution")[0].request();
    assert_eq!(rejoined.name, "operations/first");
}

#[test]
fn a_forgotten_operation_starts_again() {
    let server = BuildBox::start();
    let proxy = Proxy::start(&server, |call, earlier| match (call.method(), earlier) {
        ("Execute", 0) => queued_then_cut(),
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
    assert_runs_remotely(&proxy);
    assert_eq!(proxy.calls("Execute").len(), 2);
}

/// A `google.rpc.PreconditionFailure` with one violation.
fn missing(subject: String) -> rpc::Status {
    #[derive(Message)]
    struct Violation {
        #[prost(string, tag = "1")]
        kind: String,
        #[prost(string, tag = "2")]
        subject: String,
    }
    #[derive(Message)]
    struct Failure {
        #[prost(message, repeated, tag = "1")]
        violations: Vec<Violation>,
    }
    let violations = vec![Violation {
        kind: "MISSING".into(),
        subject,
    }];
    rpc::Status {
        code: Code::FailedPrecondition.into(),
        message: String::new(),
        details: vec![any(
            "google.rpc.PreconditionFailure",
            &Failure { violations },
        )],
    }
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
fn a_stage_that_no_worker_takes_runs_here() {
    let server = BuildBox::start();
    let proxy = Proxy::start(&server, |call, _| match call.method() {
        "Execute" | "WaitExecution" => queued_then_cut(),
        _ => call.forward(),
    });
    let mut client = Client::new(&proxy.address(), "execute");
    client.set("_QUEUE_TIMEOUT", "0.01");
    assert_one_warning(&client.compile_kernel(), "no worker took a stage");
    assert_eq!(client.device_stages("ran"), [1, 1]);
}
