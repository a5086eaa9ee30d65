//! Blobs keep to the server's limits, travel once, and survive a broken transfer.

use std::fmt::Write;
use std::sync::OnceLock;

use bazel_remote_apis::google::bytestream::{
    QueryWriteStatusResponse, ReadRequest, ReadResponse, WriteRequest,
};
use prost::Message;
use tonic::Status;

use crate::buildbox::BuildBox;
use crate::client::{Client, assert_one_warning};
use crate::proxy::{Call, Proxy, Reply, wire};

/// A client whose object is too large for a batch, even when it is compressed.
pub(crate) fn large_client(address: &str) -> Client {
    let mut text = String::new();
    let mut state = 1_u64;
    for _ in 0..200_000 {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        write!(text, "{:016x}", state ^ (state >> 32)).unwrap();
    }
    let client = Client::new(address, "write");
    client
        .sandbox
        .write("a.c", format!("const char noise[] = \"{text}\";\n"));
    client
}

/// Builds, and then gets the object as a fresh machine.
#[track_caller]
fn assert_round_trip(client: &Client) {
    assert_eq!(client.compile_c(), "");
    client.empty_cache();
    assert_eq!(client.compile_c(), "");
    assert_eq!(client.downloads(), 1);
}

fn with_cache_capabilities(call: &Call, change: impl Fn(&mut wire::CacheCapabilities)) -> Reply {
    match call.method() {
        "GetCapabilities" => call.forward_changing(|server: &mut wire::ServerCapabilities| {
            change(server.cache_capabilities.as_mut().unwrap());
        }),
        _ => call.forward(),
    }
}

#[test]
fn a_large_blob_is_streamed_to_the_named_instance() {
    let server = BuildBox::with(&["--local-server-instance=team/main"]);
    let proxy = Proxy::watching(&server);
    let mut client = large_client(&proxy.address());
    client.set("_INSTANCE", "team/main");
    assert_round_trip(&client);

    let lookup: wire::GetActionResultRequest = proxy.calls("GetActionResult")[0].request();
    let written: WriteRequest = proxy.calls("Write")[0].request();
    let read: ReadRequest = proxy.calls("Read")[0].request();
    assert_eq!(lookup.instance_name, "team/main");
    assert!(written.resource_name.starts_with("team/main/uploads/"));
    assert!(read.resource_name.starts_with("team/main/blobs/"));
}

#[test]
fn batches_keep_to_the_servers_limit() {
    const LIMIT: usize = 600;
    let server = BuildBox::with(&[]);
    let proxy = Proxy::start(&server, |call, _| {
        with_cache_capabilities(call, |cache| {
            cache.max_batch_total_size_bytes = LIMIT as i64
        })
    });
    assert_round_trip(&Client::new(&proxy.address(), "write"));

    let batches = proxy.calls("BatchUpdateBlobs");
    assert!(!batches.is_empty() && batches.iter().all(|call| call.messages[0].len() <= LIMIT));
    assert!(!proxy.calls("Write").is_empty());
    for call in proxy.calls("BatchReadBlobs") {
        let digests = call.request::<wire::BatchReadBlobsRequest>().digests;
        assert!(digests.iter().map(|digest| digest.size_bytes).sum::<i64>() <= LIMIT as i64);
    }
}

#[test]
fn a_blob_that_the_server_has_is_not_sent_again() {
    let server = BuildBox::with(&[]);
    let proxy = Proxy::watching(&server);
    let client = large_client(&proxy.address());
    client.run(&["gcc", "-c", "a.c"]);
    let results = proxy.calls("UpdateActionResult").len();
    client.run(&["gcc", "-c", "a.c", "-DUNUSED"]);
    assert!(proxy.calls("UpdateActionResult").len() > results);
    assert_eq!(proxy.calls("Write").len(), 1);
}

#[test]
fn a_broken_download_resumes() {
    const RECEIVED: usize = 1000;
    let server = BuildBox::with(&[]);
    let proxy = Proxy::start(&server, |call, earlier| match (call.method(), earlier) {
        ("Read", 0) => {
            let mut reply =
                call.forward_changing(|part: &mut ReadResponse| part.data.truncate(RECEIVED));
            reply.messages.truncate(1);
            Reply {
                error: Some(Status::unavailable("cut")),
                ..reply
            }
        }
        _ => call.forward(),
    });
    assert_round_trip(&large_client(&proxy.address()));
    let resumed: ReadRequest = proxy.calls("Read")[1].request();
    assert_eq!(resumed.read_offset, RECEIVED as i64);
}

#[test]
fn a_broken_upload_resumes() {
    let server = BuildBox::with(&[]);
    let committed = OnceLock::new();
    let proxy = Proxy::start(&server, move |call, earlier| {
        match (call.method(), earlier) {
            ("Write", 0) => {
                committed.set(call.request::<WriteRequest>()).unwrap();
                Status::unavailable("cut").into()
            }
            ("QueryWriteStatus", _) => Reply::of(QueryWriteStatusResponse {
                committed_size: committed.get().unwrap().data.len() as i64,
                complete: false,
            }),
            ("Write", _) => {
                let mut whole = call.clone();
                whole
                    .messages
                    .insert(0, committed.get().unwrap().encode_to_vec());
                whole.forward()
            }
            _ => call.forward(),
        }
    });
    assert_round_trip(&large_client(&proxy.address()));
    let [first, second] = [0, 1].map(|index| proxy.calls("Write")[index].request::<WriteRequest>());
    assert_eq!(second.resource_name, first.resource_name);
    assert_eq!(second.write_offset, first.data.len() as i64);
}

#[test]
fn a_download_that_keeps_breaking_is_built_here() {
    let server = BuildBox::with(&[]);
    let proxy = Proxy::start(&server, |call, _| match call.method() {
        "Read" => Reply {
            error: Some(Status::unavailable("cut")),
            ..Reply::of(ReadResponse { data: vec![0] })
        },
        _ => call.forward(),
    });
    let client = large_client(&proxy.address());
    client.compile_c();
    client.empty_cache();
    assert_one_warning(&client.compile_c(), "cut");
}

#[test]
fn what_a_server_cannot_do_is_not_asked_of_it() {
    type Change = fn(&mut wire::CacheCapabilities);
    let cases: [(Change, &str); 3] = [
        (
            |cache| cache.digest_functions.clear(),
            "does not offer a cache with SHA-256",
        ),
        (
            |cache| cache.action_cache_update_capabilities = None,
            "does not accept results",
        ),
        (
            |cache| cache.max_cas_blob_size_bytes = 10,
            "larger than it accepts",
        ),
    ];
    let server = BuildBox::with(&[]);
    for (change, expected) in cases {
        let proxy = Proxy::start(&server, move |call, _| {
            with_cache_capabilities(call, change)
        });
        assert_one_warning(
            &Client::new(&proxy.address(), "write").compile_c(),
            expected,
        );
        assert_eq!(
            proxy.calls("BatchUpdateBlobs").len() + proxy.calls("UpdateActionResult").len(),
            0
        );
    }
}
