//! A `buildbox-casd` for one test. Its workers see `/usr` of this machine, and so no CUDA.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use tempfile::TempDir;

use crate::support::tools;

pub(crate) struct BuildBox {
    process: Mutex<Child>,
    socket: SocketAddr,
    _storage: TempDir,
}

impl BuildBox {
    /// A cache with workers.
    pub(crate) fn start() -> Self {
        let runner = tools().join("buildbox/bin/buildbox-run");
        Self::with(&[
            &format!("--buildbox-run={}", runner.display()),
            "--runner-arg=--ro-bind-mount=/usr:/usr",
            "--runner-arg=--staging-mode=copy-or-link",
            "--jobs=2",
        ])
    }

    pub(crate) fn with(options: &[&str]) -> Self {
        let storage = tempfile::tempdir().unwrap();
        let socket = listener().local_addr().unwrap();
        let mut process = Command::new(tools().join("buildbox/bin/buildbox-casd"))
            .arg(format!("--bind={socket}"))
            .args(["--quota-high=2G", "--reserved=100M"])
            .args(options)
            .arg(storage.path())
            .env("PATH", "/usr/bin:/bin")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("scripts/check installs buildbox-casd");
        while TcpStream::connect(socket).is_err() {
            assert_eq!(
                process.try_wait().unwrap(),
                None,
                "the server did not start"
            );
            std::thread::sleep(Duration::from_millis(10));
        }
        Self {
            process: Mutex::new(process),
            socket,
            _storage: storage,
        }
    }

    pub(crate) fn socket(&self) -> SocketAddr {
        self.socket
    }

    pub(crate) fn address(&self) -> String {
        format!("grpc://{}", self.socket)
    }

    /// Whether the server has started a worker's process.
    pub(crate) fn is_executing(&self) -> bool {
        let threads = format!("/proc/{}/task", self.process.lock().unwrap().id());
        std::fs::read_dir(threads).unwrap().flatten().any(|thread| {
            std::fs::read(thread.path().join("children")).is_ok_and(|listed| !listed.is_empty())
        })
    }

    pub(crate) fn kill(&self) {
        let mut process = self.process.lock().unwrap();
        process.kill().unwrap();
        process.wait().unwrap();
    }
}

impl Drop for BuildBox {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A listener on a free port of loopback.
pub(crate) fn listener() -> TcpListener {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap()
}
