//! A `buildbox-casd` for one test. Its workers see `/usr` of this machine, and so no CUDA.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Mutex, PoisonError};

use tempfile::TempDir;

use crate::support::{eventually, tools};

pub(crate) struct BuildBox {
    process: Mutex<Child>,
    socket: SocketAddr,
    _storage: TempDir,
}

impl BuildBox {
    /// A cache with workers.
    pub(crate) fn start() -> Self {
        Self::with_runner(&tools().join("buildbox/bin/buildbox-run"))
    }

    /// A cache whose workers start `runner` for each action.
    pub(crate) fn with_runner(runner: &Path) -> Self {
        Self::with(&[
            &format!("--buildbox-run={}", runner.display()),
            "--runner-arg=--ro-bind-mount=/usr:/usr",
            "--runner-arg=--staging-mode=copy-or-link",
            "--jobs=2",
        ])
    }

    pub(crate) fn with(options: &[&str]) -> Self {
        let storage = tempfile::tempdir().unwrap();
        let socket = reserved_socket();
        let process = Command::new(tools().join("buildbox/bin/buildbox-casd"))
            .arg(format!("--bind={socket}"))
            .args(["--quota-high=2G", "--reserved=100M"])
            .args(options)
            .arg(storage.path())
            .env("PATH", "/usr/bin:/bin")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("scripts/check installs buildbox-casd");
        let server = Self {
            process: Mutex::new(process),
            socket,
            _storage: storage,
        };
        eventually(|| {
            let status = server.process.lock().unwrap().try_wait().unwrap();
            assert_eq!(status, None, "the server did not start");
            TcpStream::connect(socket).is_ok()
        });
        server
    }

    pub(crate) fn socket(&self) -> SocketAddr {
        self.socket
    }

    pub(crate) fn address(&self) -> String {
        format!("grpc://{}", self.socket)
    }

    pub(crate) fn kill(&self) {
        let mut process = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        process.kill().unwrap();
        process.wait().unwrap();
    }
}

impl Drop for BuildBox {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A socket of loopback that no other test takes, before its server starts or after it is killed.
/// The address holds this process's id, and the port is below those that the system hands out.
pub(crate) fn reserved_socket() -> SocketAddr {
    static NEXT_PORT: AtomicU16 = AtomicU16::new(20_000);
    let address = Ipv4Addr::from_bits(Ipv4Addr::new(127, 64, 0, 0).to_bits() | std::process::id());
    let next = || SocketAddr::from((address, NEXT_PORT.fetch_add(1, Ordering::Relaxed)));
    let mut sockets = std::iter::repeat_with(next).take(100);
    let free = sockets.find(|socket| TcpListener::bind(socket).is_ok());
    free.expect("loopback has no free port")
}

/// A listener on a free port of loopback.
pub(crate) fn listener() -> TcpListener {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap()
}
