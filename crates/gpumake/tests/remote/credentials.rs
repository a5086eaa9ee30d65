//! TLS in both directions, and headers that reach the server and nothing else.

use std::fs;
use std::path::Path;

use tonic::Status;
use tonic::transport::{Certificate, Identity, ServerTlsConfig};

use crate::buildbox::BuildBox;
use crate::client::{Client, assert_one_warning};
use crate::proxy::Proxy;
use crate::support::Sandbox;

const TOKEN: &str = "t0ken-f0r-the-test";

/// Writes `NAME.pem` and `NAME.key` for two authorities, and a server and a client of the first.
fn certificates() -> Sandbox {
    let sandbox = Sandbox::new();
    let signed = "-CA ours.pem -CAkey ours.key -addext basicConstraints=CA:FALSE \
                  -addext subjectAltName=IP:127.0.0.1";
    for (name, options) in [
        ("ours", ""),
        ("other", ""),
        ("server", signed),
        ("client", signed),
    ] {
        let args = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
             -subj /CN={name} -out {name}.pem -keyout {name}.key {options}"
        );
        sandbox
            .command("openssl")
            .args(args.split_whitespace())
            .assert()
            .success();
    }
    sandbox
}

#[test]
fn tls_checks_the_server_and_presents_the_client() {
    let files = certificates();
    let path = |name| files.path(name).to_str().unwrap().to_owned();
    let tls = ServerTlsConfig::new()
        .identity(Identity::from_pem(
            files.read("server.pem"),
            files.read("server.key"),
        ))
        .client_ca_root(Certificate::from_pem(files.read("ours.pem")));
    let server = BuildBox::with(&[]);
    let proxy = Proxy::encrypting(&server, tls);
    let mut client = Client::new(&format!("grpcs://{}", proxy.socket()), "write");

    assert_one_warning(&client.compile_c(), "UnknownIssuer");
    for (authority, expected) in [
        ("other.pem", "UnknownIssuer"),
        ("absent.pem", "absent.pem"),
        ("ours.pem", "the connection failed"),
    ] {
        client
            .set("_CA_CERTIFICATE", &path(authority))
            .empty_cache();
        assert_one_warning(&client.compile_c(), expected);
    }
    assert_eq!(proxy.all_calls().len(), 0);

    client
        .set("_CLIENT_CERTIFICATE", &path("client.pem"))
        .set("_CLIENT_KEY", &path("client.key"));
    for downloads in [0, 1] {
        client.empty_cache();
        assert_eq!(client.compile_c(), "");
        assert_eq!(client.downloads(), downloads);
    }
}

/// Demands the token, and quotes a wrong one in its refusal.
fn guarded(server: &BuildBox) -> Proxy {
    Proxy::start(server, |call, _| {
        let given = call
            .headers
            .get("authorization")
            .map(|value| value.to_str().unwrap());
        if given == Some(&format!("Bearer {TOKEN}")) {
            call.forward()
        } else {
            Status::unauthenticated(format!("unknown: {given:?}")).into()
        }
    })
}

fn contains_token(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).contains(TOKEN)
}

fn assert_no_token_under(path: &Path) {
    match fs::read_dir(path) {
        Ok(entries) => entries.for_each(|entry| assert_no_token_under(&entry.unwrap().path())),
        Err(_) => {
            let stored = fs::read(path).unwrap();
            let plain = zstd::decode_all(stored.as_slice()).unwrap_or(stored);
            assert!(!contains_token(&plain), "{}", path.display());
        }
    }
}

#[test]
fn a_token_appears_in_no_message_report_or_stored_file() {
    let server = BuildBox::with(&[]);
    let proxy = guarded(&server);
    for token in [TOKEN.to_owned(), format!("{TOKEN}-expired")] {
        let mut client = Client::new(&proxy.address(), "write");
        client.set("_HEADERS", &format!("Authorization=Bearer {token}"));
        assert_eq!(
            client.compile_c().contains("Unauthenticated"),
            token != TOKEN
        );
        for command in [
            "gcc -c a.c -DLOGGED",
            "explain",
            "report",
            "doctor",
            "doctor --json",
            "cache stats",
        ] {
            let args: Vec<_> = command.split(' ').collect();
            let output = client
                .gpumake(&args)
                .env("GPUMAKE_LOG", "trace")
                // Without a toolkit, `doctor` tries the remote but compiles no trial program.
                .env("GPUMAKE_CUDA", "absent")
                .output()
                .unwrap();
            let printed = [output.stdout, output.stderr].concat();
            assert!(!contains_token(&printed), "{command}");
            if command.starts_with("doctor") {
                let is_refused = String::from_utf8_lossy(&printed).contains("Unauthenticated");
                assert_eq!(is_refused, token != TOKEN, "{command}");
            }
        }
        assert_no_token_under(&client.sandbox.cache());
        assert_no_token_under(&client.sandbox.path(""));
    }
    assert!(
        !proxy
            .all_calls()
            .iter()
            .any(|call| contains_token(&call.messages.concat()))
    );
}

#[test]
fn a_mended_token_works_at_once_and_is_no_part_of_a_key() {
    let server = BuildBox::with(&[]);
    let mut client = Client::new(&server.address(), "write");
    client.compile_c();

    let proxy = guarded(&server);
    client.set("", &proxy.address()).empty_cache();
    assert_one_warning(
        &client.run(&["gcc", "-c", "a.c", "-DOTHER"]),
        "Unauthenticated",
    );
    client.set("_HEADERS", &format!("authorization=Bearer {TOKEN}"));
    assert_eq!(client.compile_c(), "");
    assert_eq!(client.downloads(), 1);
}

#[test]
fn the_users_file_gives_the_address_and_the_token() {
    let server = BuildBox::with(&[]);
    let proxy = guarded(&server);
    let client = Client::new("", "");
    client.sandbox.write(
        "../home/.config/gpumake/remote.toml",
        format!(
            "address = '{}'\nmode = 'write'\n[headers]\nauthorization = 'Bearer {TOKEN}'\n",
            proxy.address()
        ),
    );
    assert_eq!(client.compile_c(), "");
    assert!(!proxy.calls("UpdateActionResult").is_empty());
}
