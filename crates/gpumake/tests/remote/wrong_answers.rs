//! Nothing that a server sends is used before its digests and paths have been checked.

use std::sync::OnceLock;

use bazel_remote_apis::google::bytestream::ReadResponse;
use bazel_remote_apis::google::longrunning::{Operation, operation};
use prost::Message;
use tonic::Code;

use crate::buildbox::BuildBox;
use crate::client::{Client, assert_one_warning};
use crate::proxy::{Call, Proxy, Reply, wire};
use crate::transfers::large_client;

/// The messages of a fresh machine that gets `answer` for `method`, and must compile by itself.
fn messages_when(
    client: fn(&str) -> Client,
    method: &'static str,
    answer: impl Fn(&Call) -> Reply + Send + Sync + 'static,
) -> String {
    let server = BuildBox::with(&[]);
    let mut client = client(&server.address());
    client.compile_c();
    let proxy = Proxy::start(&server, move |call, _| {
        if call.method() == method {
            answer(call)
        } else {
            call.forward()
        }
    });
    client.set("", &proxy.address()).empty_cache();
    let messages = client.compile_c();
    assert_eq!(client.downloads(), 0);
    messages
}

fn small_client(address: &str) -> Client {
    Client::new(address, "write")
}

#[test]
fn wrong_bytes_in_a_batch_are_refused() {
    let messages = messages_when(small_client, "BatchReadBlobs", |call| {
        call.forward_changing(|batch: &mut wire::BatchReadBlobsResponse| {
            batch.responses[0].data[0] ^= 1
        })
    });
    assert_one_warning(&messages, "bytes that do not match their digest");
}

#[test]
fn a_stream_that_is_wrong_short_or_long_is_refused() {
    let changes: [fn(&mut ReadResponse); 3] = [
        |part| part.data[0] ^= 1,
        |part| part.data.truncate(1),
        |part| part.data.push(0),
    ];
    for change in changes {
        let messages = messages_when(large_client, "Read", move |call| {
            call.forward_changing(change)
        });
        assert_one_warning(&messages, "bytes");
    }
}

#[test]
fn a_result_with_strange_paths_or_digests_is_refused() {
    const PATH: &str = "a path that was not asked for";
    type Change = fn(&mut wire::ActionResult);
    let cases: [(Change, &str); 6] = [
        (
            |result| result.output_files[0].path = "../other".into(),
            PATH,
        ),
        (
            |result| result.output_files.push(result.output_files[0].clone()),
            PATH,
        ),
        (
            |result| result.output_symlinks.push(Default::default()),
            PATH,
        ),
        (
            |result| result.output_directories.push(Default::default()),
            PATH,
        ),
        (
            |result| result.output_files[0].digest.as_mut().unwrap().hash = "../x".into(),
            "a malformed digest",
        ),
        (
            |result| result.output_files[0].digest.as_mut().unwrap().size_bytes = 1 << 40,
            "more than 4 GiB",
        ),
    ];
    for (change, expected) in cases {
        let messages = messages_when(small_client, "GetActionResult", move |call| {
            call.forward_changing(change)
        });
        assert_one_warning(&messages, expected);
    }
}

#[test]
fn an_evicted_blob_is_a_plain_miss() {
    let messages = messages_when(small_client, "BatchReadBlobs", |call| {
        call.forward_changing(|batch: &mut wire::BatchReadBlobsResponse| {
            batch.responses[0].data.clear();
            batch.responses[0].status.get_or_insert_default().code = Code::NotFound.into();
        })
    });
    assert_eq!(messages, "");
}

#[test]
fn the_result_of_other_work_is_refused() {
    let server = BuildBox::with(&[]);
    let stored = OnceLock::new();
    let proxy = Proxy::start(&server, move |call, _| {
        match (call.method(), stored.get()) {
            ("UpdateActionResult", None) => stored.get_or_init(|| call.forward()).clone(),
            ("GetActionResult", Some(other)) => other.clone(),
            _ => call.forward(),
        }
    });
    let client = small_client(&proxy.address());
    let mut messages = client.compile_c();
    client
        .sandbox
        .write("a.c", "int answer(void) { return 43; }\n");
    messages += &client.compile_c();
    assert_one_warning(&messages, "a result that belongs to other work");
}

#[test]
fn a_workers_file_at_an_unexpected_path_is_not_written() {
    let server = BuildBox::start();
    let proxy = Proxy::start(&server, |call, _| match call.method() {
        "Execute" => call.forward_changing(|update: &mut Operation| {
            if let Some(operation::Result::Response(any)) = &mut update.result {
                let mut response = wire::ExecuteResponse::decode(any.value.as_slice()).unwrap();
                response.result.as_mut().unwrap().output_files[0].path = "../stray".into();
                any.value = response.encode_to_vec();
            }
        }),
        _ => call.forward(),
    });
    let client = Client::new(&proxy.address(), "execute");
    assert_one_warning(&client.compile_kernel(), "a path that was not asked for");
    assert_eq!(client.device_stages("ran"), [1, 1]);
    assert!(!client.sandbox.temporary().join("stray").exists());
    assert_eq!(proxy.calls("Execute").len(), 1, "ptxas waited in vain too");
}
