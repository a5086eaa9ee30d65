//! The channel to a server: TLS, the headers of every request, time-outs and capabilities.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use prost::Message;
use tonic::metadata::{BinaryMetadataValue, MetadataMap};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Request, Response, Status};

use super::capabilities::Capabilities;
use super::retry::Backoff;
use super::wire::{self, capabilities_client::CapabilitiesClient};
use crate::error::Error;
use crate::runtime::Runtime;
use crate::settings::Settings;

/// NAT routers drop an idle connection without telling either end.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// What the generated clients talk through.
pub(super) type Transport = InterceptedService<Channel, Headers>;

/// A connection to a server, shared by threads and opened again when it breaks.
pub(crate) struct Connection {
    pub(super) settings: Arc<Settings>,
    capabilities: OnceLock<Capabilities>,
    pub(super) transport: Transport,
    /// A second channel for executions. They hold their streams for minutes, and a server limits
    /// the streams of a connection, so on one channel they would block all other requests.
    pub(super) operations: Transport,
    runtime: Runtime,
}

impl Connection {
    /// Prepares the connection. The first request opens it.
    pub(crate) fn new(settings: Arc<Settings>) -> Result<Self, Error> {
        let runtime = Runtime::new()?;
        let (endpoint, headers) = (endpoint(&settings)?, Headers::new(&settings));
        let transport = || {
            let _inside = runtime.enter();
            InterceptedService::new(endpoint.connect_lazy(), headers.clone())
        };
        Ok(Self {
            transport: transport(),
            operations: transport(),
            settings,
            capabilities: OnceLock::new(),
            runtime,
        })
    }

    pub(super) fn instance(&self) -> String {
        self.settings.instance.clone()
    }

    /// Runs `future` for at most `limit`.
    pub(super) fn block_on_for<T>(
        &self,
        limit: Duration,
        future: impl Future<Output = T>,
    ) -> Option<T> {
        self.runtime.block_on_for(limit, future)
    }

    /// Waits for the server's next message, for the time-out plus the time to transfer `bytes`.
    pub(super) fn await_transfer<T>(
        &self,
        bytes: u64,
        future: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Error> {
        let limit = self.settings.transfer_timeout(bytes);
        Ok(self
            .block_on_for(limit, future)
            .ok_or(Error::TimedOut(limit))??)
    }

    /// Makes a unary request, and repeats it after a transient error. All attempts share one
    /// time-out, since a failure can also be slow to arrive.
    pub(super) fn call<T>(
        &self,
        request: impl AsyncFn(Transport) -> Result<Response<T>, Status>,
    ) -> Result<T, Error> {
        let (started, limit) = (Instant::now(), self.settings.timeout);
        self.backoff().retry(|| {
            let left = limit.saturating_sub(started.elapsed());
            let response = self.block_on_for(left, request(self.transport.clone()));
            Ok(response.ok_or(Error::TimedOut(limit))??.into_inner())
        })
    }

    pub(super) fn backoff(&self) -> Backoff {
        Backoff::new(self.settings.timeout)
    }

    /// The server's capabilities, asked for once.
    pub(crate) fn capabilities(&self) -> Result<&Capabilities, Error> {
        if let Some(known) = self.capabilities.get() {
            return Ok(known);
        }
        let capabilities = self.ask_capabilities()?;
        Ok(self.capabilities.get_or_init(|| capabilities))
    }

    pub(crate) fn require_execution(&self) -> Result<(), Error> {
        let executes = self.capabilities()?.executes;
        executes
            .then_some(())
            .ok_or(Error::Unsupported("execute actions"))
    }

    /// Requests the capabilities again, which also shows whether the server is alive.
    pub(super) fn ask_capabilities(&self) -> Result<Capabilities, Error> {
        Capabilities::read(self.call(async |transport| {
            let request = wire::GetCapabilitiesRequest {
                instance_name: self.instance(),
            };
            CapabilitiesClient::new(transport)
                .get_capabilities(request)
                .await
        })?)
    }
}

fn endpoint(settings: &Settings) -> Result<Endpoint, Error> {
    let endpoint = Endpoint::from_shared(settings.address.url())
        .map_err(|error| Error::connection(&error))?
        .tcp_nodelay(true)
        .tcp_keepalive(Some(KEEP_ALIVE))
        .tcp_keepalive_interval(Some(KEEP_ALIVE))
        .tcp_keepalive_retries(Some(2));
    if !settings.address.is_encrypted() {
        return Ok(endpoint);
    }
    let read =
        |path: &Path| fs_err::read(path).map_err(|error| Error::Connection(error.to_string()));
    let mut tls = ClientTlsConfig::new().domain_name(settings.address.host_name());
    tls = match &settings.ca_certificate {
        Some(path) => tls.ca_certificate(Certificate::from_pem(read(path)?)),
        None => tls.with_native_roots(),
    };
    if let Some(identity) = &settings.identity {
        let certificate = read(&identity.certificate)?;
        tls = tls.identity(Identity::from_pem(certificate, read(&identity.key)?));
    }
    endpoint
        .tls_config(tls)
        .map_err(|error| Error::connection(&error))
}

/// Adds the user's headers, and the one that names this tool.
#[derive(Clone)]
pub(super) struct Headers(MetadataMap);

impl Headers {
    fn new(settings: &Settings) -> Self {
        let tool = wire::RequestMetadata {
            tool_details: Some(wire::ToolDetails {
                tool_name: "gpumake".into(),
                tool_version: env!("CARGO_PKG_VERSION").into(),
            }),
            ..Default::default()
        };
        let mut headers = MetadataMap::new();
        headers.insert_bin(
            "build.bazel.remote.execution.v2.requestmetadata-bin",
            BinaryMetadataValue::from_bytes(&tool.encode_to_vec()),
        );
        for (name, value) in &settings.headers {
            headers.append(name, value.clone());
        }
        Self(headers)
    }
}

impl Interceptor for Headers {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let mut headers = std::mem::take(request.metadata_mut()).into_headers();
        headers.extend(self.0.clone().into_headers());
        *request.metadata_mut() = MetadataMap::from_headers(headers);
        Ok(request)
    }
}
