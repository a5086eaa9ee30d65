//! S3 and plain HTTP as the remote cache, against real MinIO and nginx.

use std::fs;

use crate::buildbox::BuildBox;
use crate::client::{Client, assert_one_warning};
use crate::object_servers::{ObjectServer, SECRET};

const SERVERS: [fn() -> ObjectServer; 2] = [ObjectServer::minio, ObjectServer::nginx];

/// The messages of a build of two files.
fn build_twice(client: &Client) -> String {
    let first = client.compile_c();
    first + &client.compile("gcc", &["-c", "a.c", "-O2"])
}

#[test]
fn a_second_machine_gets_hits_and_a_reader_writes_nothing() {
    for server in SERVERS.map(|start| start()) {
        assert_eq!(server.client("read").compile_c(), "");
        let writer = server.client("write");
        assert_eq!(writer.compile_c() + &writer.compile_kernel(), "");
        assert_eq!(writer.downloads(), 0);
        let reader = server.client("read");
        assert_eq!(reader.compile_c(), "");
        reader.run(&["nvcc", "-cubin", "-arch=sm_90", "k.cu", "-o", "k.cubin"]);
        assert_eq!(
            (reader.downloads(), reader.device_stages("ran")),
            (2, [0, 0])
        );
    }
}

#[test]
fn a_server_that_is_killed_costs_one_warning() {
    for mut server in SERVERS.map(|start| start()) {
        let client = server.client("write");
        server.kill();
        assert_one_warning(&build_twice(&client), "the connection failed");
    }
}

#[test]
fn a_server_that_refuses_costs_one_warning_and_no_secret_is_shown() {
    for server in SERVERS.map(|start| start()) {
        let mut client = server.client("write");
        server.give_secret(&mut client, "a-wrong-secret");
        assert_one_warning(&build_twice(&client), "HTTP 403");
        client.empty_cache();
        let logged = client.env("GPUMAKE_LOG", "trace").compile_c();
        let doctor = client.gpumake(&["doctor"]).output().unwrap().stdout;
        let shown = logged + &String::from_utf8_lossy(&doctor);
        assert!(shown.contains("cannot be used") && !shown.contains("a-wrong-secret"));
    }
}

#[test]
fn wrong_bytes_cost_one_warning_and_a_writer_mends_them() {
    for kind in ["entries", "blobs"] {
        let server = ObjectServer::nginx();
        build_twice(&server.client("write"));
        for file in server.files(kind) {
            let mut bytes = fs::read(&file).unwrap();
            *bytes.last_mut().unwrap() ^= 1;
            fs::write(file, bytes).unwrap();
        }
        let writer = server.client("write");
        assert_one_warning(&build_twice(&writer), "bytes that do not match");
        assert_eq!(writer.downloads(), 0);
        writer.empty_cache();
        assert_eq!((build_twice(&writer).as_str(), writer.downloads()), ("", 2));
    }
}

#[test]
fn credentials_come_from_a_profile_and_an_anonymous_reader_sends_none() {
    let server = ObjectServer::minio();
    let mut client = server.client("write");
    client
        .env("AWS_ACCESS_KEY_ID", "")
        .env("AWS_SECRET_ACCESS_KEY", "")
        .env("AWS_PROFILE", "ci");
    let profile =
        format!("[ci]\r\naws_access_key_id = tester\r\naws_secret_access_key={SECRET}\r\n");
    client
        .sandbox
        .write(client.sandbox.home().join(".aws/credentials"), profile);
    assert_eq!(client.compile_c(), "");
    client.set("_ANONYMOUS", "1").empty_cache();
    assert_one_warning(&client.compile_c(), "HTTP 403");
}

#[test]
fn a_bucket_that_does_not_exist_is_named() {
    let server = ObjectServer::minio();
    for address in ["s3://other", "s3://x"] {
        let mut client = server.client("read");
        assert_one_warning(
            &client.set("", address).compile_c(),
            "does not have that bucket",
        );
    }
}

/// Builds `a.c` on a new machine, for a branch on which its header has this `value`.
fn build_branch(client: &Client, value: u32) {
    client.sandbox.write("a.c", "#include \"x.h\"\n");
    client
        .sandbox
        .write("x.h", format!("int value = {value};\n"));
    let _ = fs::remove_dir_all(client.sandbox.cache());
    assert_eq!(client.compile_c(), "");
}

#[test]
fn branches_do_not_evict_each_other_on_either_kind_of_remote() {
    let (nginx, buildbox) = (ObjectServer::nginx(), BuildBox::with(&[]));
    for client in [
        nginx.client("write"),
        Client::new(&buildbox.address(), "write"),
    ] {
        (1..=3).for_each(|value| build_branch(&client, value));
        for value in 1..=3 {
            build_branch(&client, value);
            assert_eq!(
                (client.downloads(), &client.stats()["stages"]),
                (1, &serde_json::json!({}))
            );
        }
    }
}

#[test]
fn a_result_whose_inputs_differ_is_not_downloaded() {
    let server = ObjectServer::nginx();
    let mut client = server.client("write");
    build_branch(&client, 1);
    let blobs = server.files("blobs");
    let is_object = |file: &&std::path::PathBuf| {
        zstd::decode_all(&*fs::read(file).unwrap())
            .unwrap()
            .starts_with(b"\x7fELF")
    };
    let object = blobs
        .iter()
        .find(is_object)
        .unwrap()
        .file_name()
        .unwrap()
        .to_str()
        .unwrap();
    for (value, is_downloaded) in [(2, false), (1, true)] {
        server.take_requests();
        build_branch(client.set("_MODE", "read"), value);
        assert_eq!(server.take_requests().contains(object), is_downloaded);
    }
}
