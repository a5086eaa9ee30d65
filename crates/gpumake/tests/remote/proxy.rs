//! A gRPC proxy before a real server, for what that server cannot be made to do on demand: to
//! speak TLS, to have small limits, to fail, and to lie.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use prost::Message;
use prost::bytes::{Buf, BufMut};
use tokio::runtime::{Handle, Runtime};
use tokio_stream::StreamExt;
use tonic::body::Body;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::codegen::{BoxFuture, BoxStream, Service, http};
use tonic::metadata::MetadataMap;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server, ServerTlsConfig};
use tonic::{Request, Response, Status, Streaming};

use crate::buildbox::{BuildBox, listener};

pub(crate) use bazel_remote_apis::build::bazel::remote::execution::v2 as wire;

/// A request, with all its messages.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) headers: MetadataMap,
    pub(crate) messages: Vec<Vec<u8>>,
    path: String,
    server: Channel,
}

impl Call {
    pub(crate) fn method(&self) -> &str {
        self.path.rsplit('/').next().unwrap()
    }

    /// The first message.
    pub(crate) fn request<M: Message + Default>(&self) -> M {
        M::decode(self.messages[0].as_slice()).unwrap()
    }

    /// What the real server answers.
    pub(crate) fn forward(&self) -> Reply {
        let call = self.clone();
        let exchange = async move {
            let mut client = tonic::client::Grpc::new(call.server);
            client.ready().await.unwrap();
            let request = Request::new(tokio_stream::iter(call.messages));
            match client
                .streaming(request, call.path.parse().unwrap(), Raw)
                .await
            {
                Ok(response) => collect(response.into_inner()).await,
                Err(status) => Reply::from(status),
            }
        };
        // A runtime that stops cancels its tasks, but never wakes a future that is polled outside it.
        let runtime = Handle::current();
        let reply = runtime.block_on(runtime.spawn(exchange));
        reply.unwrap_or_else(|error| Status::internal(error.to_string()).into())
    }

    /// The real server's answer, with `change` made to each message.
    pub(crate) fn forward_changing<M: Message + Default>(&self, change: impl Fn(&mut M)) -> Reply {
        let mut reply = self.forward();
        for bytes in &mut reply.messages {
            let mut message = M::decode(bytes.as_slice()).unwrap();
            change(&mut message);
            *bytes = message.encode_to_vec();
        }
        reply
    }
}

/// Some messages, and then success, an error or silence.
#[derive(Clone, Default)]
pub(crate) struct Reply {
    pub(crate) messages: Vec<Vec<u8>>,
    pub(crate) error: Option<Status>,
    pub(crate) hangs: bool,
}

impl Reply {
    pub(crate) fn of(message: impl Message) -> Self {
        Self {
            messages: vec![message.encode_to_vec()],
            ..Self::default()
        }
    }

    /// The same messages on a stream that never ends.
    pub(crate) fn hanging(self) -> Self {
        Self {
            hangs: true,
            ..self
        }
    }
}

impl From<Status> for Reply {
    fn from(status: Status) -> Self {
        // Made anew, so that the headers of the real server's response stay behind.
        let error = Status::with_details(
            status.code(),
            status.message(),
            status.details().to_vec().into(),
        );
        Self {
            error: Some(error),
            ..Self::default()
        }
    }
}

pub(crate) struct Proxy {
    socket: SocketAddr,
    calls: Arc<Mutex<Vec<Call>>>,
    runtime: Option<Runtime>,
}

impl Proxy {
    /// `answer` is given each call, and how many of the same method came before it.
    pub(crate) fn start(
        server: &BuildBox,
        answer: impl Fn(&Call, usize) -> Reply + Send + Sync + 'static,
    ) -> Self {
        Self::serve(Server::builder(), server, Arc::new(answer))
    }

    pub(crate) fn watching(server: &BuildBox) -> Self {
        Self::start(server, |call, _| call.forward())
    }

    pub(crate) fn encrypting(server: &BuildBox, tls: ServerTlsConfig) -> Self {
        let builder = Server::builder().tls_config(tls).unwrap();
        Self::serve(builder, server, Arc::new(|call, _| call.forward()))
    }

    /// [`Self::start`], for one request at a time on each connection.
    pub(crate) fn with_one_stream(
        server: &BuildBox,
        answer: impl Fn(&Call, usize) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let builder = Server::builder().max_concurrent_streams(1);
        Self::serve(builder, server, Arc::new(answer))
    }

    fn serve(builder: Server, server: &BuildBox, answer: Arc<Answer>) -> Self {
        let runtime = Runtime::new().unwrap();
        let _inside = runtime.enter();
        let listener = listener();
        listener.set_nonblocking(true).unwrap();
        let socket = listener.local_addr().unwrap();
        let incoming = TcpIncoming::from(tokio::net::TcpListener::from_std(listener).unwrap());
        let endpoint = Endpoint::from_shared(format!("http://{}", server.socket())).unwrap();
        let calls = Arc::default();
        let relay = Relay {
            server: endpoint.connect_lazy(),
            calls: Arc::clone(&calls),
            answer,
        };
        runtime.spawn(builder.serve_with_incoming(relay, incoming.with_nodelay(Some(true))));
        Self {
            socket,
            calls,
            runtime: Some(runtime),
        }
    }

    pub(crate) fn socket(&self) -> SocketAddr {
        self.socket
    }

    pub(crate) fn address(&self) -> String {
        format!("grpc://{}", self.socket)
    }

    pub(crate) fn all_calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    pub(crate) fn calls(&self, method: &str) -> Vec<Call> {
        let calls = self.calls.lock().unwrap();
        let wanted = calls.iter().filter(|call| call.method() == method);
        wanted.cloned().collect()
    }
}

/// Dropping a runtime would wait for every answer, and a test may hold one back for good.
impl Drop for Proxy {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

type Answer = dyn Fn(&Call, usize) -> Reply + Send + Sync;

/// Serves every method as a stream in both directions, which on the wire all of them are.
#[derive(Clone)]
struct Relay {
    server: Channel,
    calls: Arc<Mutex<Vec<Call>>>,
    answer: Arc<Answer>,
}

impl Service<http::Request<Body>> for Relay {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let method = Method {
            relay: self.clone(),
            path: request.uri().path().to_owned(),
        };
        Box::pin(async move {
            Ok(tonic::server::Grpc::new(Raw)
                .streaming(method, request)
                .await)
        })
    }
}

struct Method {
    relay: Relay,
    path: String,
}

impl tonic::server::StreamingService<Vec<u8>> for Method {
    type Response = Vec<u8>;
    type ResponseStream = BoxStream<Vec<u8>>;
    type Future = BoxFuture<Response<Self::ResponseStream>, Status>;

    fn call(&mut self, request: Request<Streaming<Vec<u8>>>) -> Self::Future {
        let (
            Relay {
                server,
                calls,
                answer,
            },
            path,
        ) = (self.relay.clone(), self.path.clone());
        Box::pin(async move {
            let (headers, _, stream) = request.into_parts();
            let call = Call {
                headers,
                messages: collect(stream).await.messages,
                path,
                server,
            };
            let reply = tokio::task::spawn_blocking(move || {
                let earlier = {
                    let mut calls = calls.lock().unwrap();
                    calls.push(call.clone());
                    calls.iter().filter(|other| other.path == call.path).count() - 1
                };
                answer(&call, earlier)
            });
            let reply = reply.await.unwrap();
            let items = (reply.messages.into_iter().map(Ok)).chain(reply.error.map(Err));
            let silence = tokio_stream::pending().take(reply.hangs.into());
            let stream: Self::ResponseStream = Box::pin(tokio_stream::iter(items).chain(silence));
            Ok(Response::new(stream))
        })
    }
}

async fn collect(mut stream: Streaming<Vec<u8>>) -> Reply {
    let mut messages = Vec::new();
    loop {
        match stream.message().await {
            Ok(Some(message)) => messages.push(message),
            Ok(None) => {
                return Reply {
                    messages,
                    ..Reply::default()
                };
            }
            Err(status) => {
                return Reply {
                    messages,
                    ..status.into()
                };
            }
        }
    }
}

/// Leaves messages encoded.
struct Raw;

impl Codec for Raw {
    type Encode = Vec<u8>;
    type Decode = Vec<u8>;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, item: Vec<u8>, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(&item);
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Vec<u8>>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining()).to_vec()))
    }
}
