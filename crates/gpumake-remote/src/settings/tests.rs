//! Settings as users write them.

use super::*;

const SECRET: &str = "s3cr3t-t0ken";

fn read(file: &str, variables: &[(&str, &str)]) -> Result<Option<Settings>, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("remote.toml");
    std::fs::write(&path, file).unwrap();
    let variable = |name: &str| {
        let found = variables.iter().find(|(set, _)| *set == name);
        found.map(|(_, value)| value.to_string())
    };
    Source::load(Some(path), &variable)
        .and_then(|source| Settings::read(&source))
        .map_err(|error| error.to_string())
}

fn settings(file: &str, variables: &[(&str, &str)]) -> Settings {
    read(file, variables).unwrap().unwrap()
}

#[test]
fn no_address_or_off_means_no_remote() {
    assert!(
        read("", &[("GPUMAKE_REMOTE_MODE", "write")])
            .unwrap()
            .is_none()
    );
    assert!(read("", &[("GPUMAKE_REMOTE", "")]).unwrap().is_none());
    assert!(
        read("not TOML", &[("GPUMAKE_REMOTE", "off")])
            .unwrap()
            .is_none()
    );
}

#[test]
fn a_file_may_state_its_format_and_a_later_one_is_refused() {
    let with = |version| {
        read(
            &format!("version = {version}\naddress = 'grpc://a.test:1'"),
            &[],
        )
    };
    assert!(with("'0.1'").unwrap().is_some() && with("0.1").unwrap().is_some());
    assert!(with("'0.3'").unwrap_err().contains("may need an upgrade"));
}

#[test]
fn the_default_mode_only_reads() {
    assert_eq!(
        settings("address = 'grpc://a.test:1'", &[]).mode,
        Mode::Read
    );
}

#[test]
fn addresses_are_read_as_typed() {
    for (typed, url) in [
        ("grpc://a.test:9092", "http://a.test:9092"),
        (" GRPCS://A.test/ \n", "https://a.test:443"),
        ("grpc://[::1]:80", "http://[::1]:80"),
        ("HTTP://A.test/Cache/", "http://a.test:80/Cache"),
        ("s3://grpc/Team/grpc", "s3://grpc/Team/grpc"),
    ] {
        assert_eq!(
            settings("", &[("GPUMAKE_REMOTE", typed)]).address.url(),
            url
        );
    }
    for typed in [
        "a.test:1",
        "ftp://a.test",
        "https://a.test/cache?token=x",
        "s3://bucket:1",
        "grpc://",
        "grpc://a.test:99999",
        "grpc://a/b",
    ] {
        let error = read("", &[("GPUMAKE_REMOTE", typed)]).unwrap_err();
        assert!(
            error.starts_with("GPUMAKE_REMOTE cannot be used"),
            "{error}"
        );
    }
}

#[test]
fn a_file_from_a_windows_editor_is_read() {
    let file =
        "\u{feff}address = 'grpcs://a.test'\r\ntimeout = 0.5\r\nca-certificate = 'ca.pem'\r\n";
    let settings = settings(file, &[]);
    assert_eq!(settings.timeout, Duration::from_millis(500));
    assert!(settings.ca_certificate.unwrap().is_absolute());
}

#[test]
fn a_variable_overrides_the_file() {
    let file =
        "address = 'grpc://a.test:1'\nmode = 'write'\ninstance = 'main'\nplatform.pool = 'a'";
    let variables = [
        ("GPUMAKE_REMOTE_MODE", "Execute"),
        (
            "GPUMAKE_REMOTE_PLATFORM",
            "image=docker://b, OSFamily = linux,",
        ),
    ];
    let settings = settings(file, &variables);
    assert_eq!(
        (settings.mode, settings.instance.as_str()),
        (Mode::Execute, "main")
    );
    assert_eq!(
        format!("{:?}", settings.platform),
        r#"{"OSFamily": "linux", "image": "docker://b"}"#
    );
}

#[test]
fn the_files_credentials_go_only_to_the_files_server() {
    let file = format!("address = 'grpcs://a.test'\nheaders.Authorization = '{SECRET}'");
    let headers = |address| {
        settings(&file, &[("GPUMAKE_REMOTE", address)])
            .headers
            .len()
    };
    assert_eq!(
        (headers("grpcs://a.test:443"), headers("grpcs://b.test")),
        (1, 0)
    );
}

#[test]
fn mistakes_are_named_without_repeating_a_credential() {
    for (line, expected) in [
        (
            format!("headers = 'authorization: {SECRET}'"),
            "must be a table",
        ),
        (format!("headers = ['{SECRET}']"), "must be a table"),
        (
            format!("headers.authorization = Bearer {SECRET}"),
            "remote.toml:2",
        ),
        (
            format!("headers.'Bearer {SECRET}' = 'x'"),
            "not that of an HTTP header",
        ),
        (format!("headers.key = '{SECRET}é'"), "not printable ASCII"),
        (format!("token = '{SECRET}'"), "`token` is not one of"),
        (
            "client-key = 'key.pem'".into(),
            "needs a client certificate",
        ),
        ("ca-certificate = 'ca.pem'".into(), "must be grpcs://"),
        (
            "instance = 'team/blobs'".into(),
            "reserves the word `blobs`",
        ),
        (
            format!("[headers]\nkey = '{SECRET}'\nmode = 'write'"),
            "`mode` is under [headers]",
        ),
        ("platform.release = 22.10".into(), "needs quotes"),
        ("timeout = -1".into(), "number of seconds"),
        ("mode = 'all'".into(), "`read`, `write` or `execute`"),
    ] {
        let error = read(&format!("address = 'grpc://a.test:1'\n{line}"), &[]).unwrap_err();
        assert!(
            error.contains(expected) && !error.contains(SECRET),
            "{error}"
        );
    }
    let error = read(&format!("address = 'grpcs://me:{SECRET}@a.test'"), &[]).unwrap_err();
    assert!(
        error.contains("belong in the headers") && !error.contains(SECRET),
        "{error}"
    );
}

#[test]
fn credentials_are_hidden_in_debug_output_and_in_a_servers_words() {
    for header in [
        format!("authorization=Bearer {SECRET}"),
        format!("cookie=id={SECRET}; team=a"),
    ] {
        let variables = [
            ("GPUMAKE_REMOTE", "grpc://a.test:1"),
            ("GPUMAKE_REMOTE_HEADERS", &header),
        ];
        let settings = settings("", &variables);
        assert!(!format!("{settings:?}").contains(SECRET));
        assert_eq!(
            settings.sanitize(&format!("bad\x1btoken {SECRET}\n")),
            "bad token [hidden]"
        );
    }
}
