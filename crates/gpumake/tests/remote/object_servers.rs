//! A MinIO or an nginx for one test, on loopback.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::buildbox::reserved_socket;
use crate::client::Client;
use crate::support::{eventually, tools};

const USER: &str = "tester";
pub(crate) const SECRET: &str = "a-secret-of-this-test";

pub(crate) struct ObjectServer {
    process: Child,
    socket: SocketAddr,
    storage: TempDir,
    is_s3: bool,
}

impl ObjectServer {
    /// It has the bucket `team`.
    pub(crate) fn minio() -> Self {
        let (storage, socket) = (tempfile::tempdir().unwrap(), reserved_socket());
        fs::create_dir_all(storage.path().join("data/team")).unwrap();
        let mut minio = Command::new(tools().join("minio/bin/minio"));
        minio.args([
            "server",
            "--quiet",
            "--address",
            &socket.to_string(),
            "data",
        ]);
        minio.env_clear().env("HOME", storage.path());
        minio.envs([
            ("MINIO_ROOT_USER", USER),
            ("MINIO_ROOT_PASSWORD", SECRET),
            ("MINIO_BROWSER", "off"),
            ("MINIO_UPDATE", "off"),
        ]);
        let server = Self::start(minio, socket, storage, true);
        // It listens some time before it serves.
        let client = server.client("read");
        eventually(|| {
            let report = client
                .gpumake(&["doctor", "--json"])
                .output()
                .unwrap()
                .stdout;
            String::from_utf8_lossy(&report).contains("a lookup took")
        });
        server
    }

    /// Anyone may read. A request with the header `x-token` may write too.
    pub(crate) fn nginx() -> Self {
        let (storage, socket) = (tempfile::tempdir().unwrap(), reserved_socket());
        let settings = format!(
            "daemon off; master_process off; pid pid; error_log errors; events {{}}
             http {{ access_log requests; client_body_temp_path bodies; proxy_temp_path proxy;
                 fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
                 server {{ listen {socket}; root data; client_max_body_size 0;
                     dav_methods PUT; create_full_put_path on;
                     set $asked $request_method:$http_x_token;
                     if ($asked !~ \"^GET|:{SECRET}$\") {{ return 403; }}
                 }} }}"
        );
        fs::write(storage.path().join("nginx.conf"), settings).unwrap();
        let mut nginx = Command::new("/usr/sbin/nginx");
        nginx
            .args(["-e", "errors", "-c", "nginx.conf", "-p"])
            .arg(storage.path());
        Self::start(nginx, socket, storage, false)
    }

    fn start(mut command: Command, socket: SocketAddr, storage: TempDir, is_s3: bool) -> Self {
        command
            .current_dir(storage.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut process = command.spawn().expect("scripts/check installs the servers");
        eventually(|| {
            assert_eq!(
                process.try_wait().unwrap(),
                None,
                "the server did not start"
            );
            TcpStream::connect(socket).is_ok()
        });
        Self {
            process,
            socket,
            storage,
            is_s3,
        }
    }

    /// A machine with the right credentials.
    pub(crate) fn client(&self, mode: &str) -> Client {
        let url = format!("http://{}", self.socket);
        let address = if self.is_s3 {
            "s3://team/a/prefix"
        } else {
            &format!("{url}/team")
        };
        let mut client = Client::new(address, mode);
        client
            .env("AWS_ENDPOINT_URL", &url)
            .env("AWS_EC2_METADATA_DISABLED", "true");
        self.give_secret(client.env("AWS_ACCESS_KEY_ID", USER), SECRET);
        client
    }

    pub(crate) fn give_secret(&self, client: &mut Client, secret: &str) {
        match self.is_s3 {
            true => client.env("AWS_SECRET_ACCESS_KEY", secret),
            false => client.set("_HEADERS", &format!("x-token={secret}")),
        };
    }

    /// nginx's files of one kind: `entries` or `blobs`.
    pub(crate) fn files(&self, kind: &str) -> Vec<PathBuf> {
        let all = walkdir::WalkDir::new(self.storage.path())
            .into_iter()
            .flatten();
        let paths = all.map(walkdir::DirEntry::into_path);
        paths
            .filter(|it| it.parent().unwrap().ends_with(kind))
            .collect()
    }

    /// The lines of nginx's log since they were last taken.
    pub(crate) fn take_requests(&self) -> String {
        let log = self.storage.path().join("requests");
        let requests = fs::read_to_string(&log).unwrap();
        fs::write(log, "").unwrap();
        requests
    }

    pub(crate) fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

impl Drop for ObjectServer {
    fn drop(&mut self) {
        self.kill();
    }
}
