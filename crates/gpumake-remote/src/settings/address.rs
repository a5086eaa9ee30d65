//! A server's address.

use std::fmt;

use tonic::transport::Uri;

/// `grpc://HOST[:PORT]` or `grpcs://HOST[:PORT]`. It holds no credentials, so it may be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) encrypted: bool,
    host: String,
    port: u16,
}

impl Address {
    /// `None` for `off`. No error repeats `text`, which may hold a password.
    pub(crate) fn parse(text: &str) -> Result<Option<Self>, String> {
        const FORM: &str = "it must be grpc://HOST:PORT, grpcs://HOST:PORT or `off`";
        if text.eq_ignore_ascii_case("off") {
            return Ok(None);
        }
        if text.contains('@') {
            return Err("credentials belong in the headers, not in the address".into());
        }
        let uri: Uri = text.to_lowercase().parse().map_err(|_| FORM)?;
        let (encrypted, default_port) = match uri.scheme_str() {
            Some("grpc") => (false, 80),
            Some("grpcs") => (true, 443),
            _ => return Err(FORM.into()),
        };
        if uri.path_and_query().is_some_and(|rest| rest != "/") {
            return Err("it cannot have a path; an instance's name is a setting of its own".into());
        }
        let host = uri.host().filter(|host| !host.is_empty()).ok_or(FORM)?;
        let has_port = uri.authority().is_some_and(|authority| authority != host);
        let port = if has_port {
            uri.port_u16().ok_or(FORM)?
        } else {
            default_port
        };
        Ok(Some(Self {
            encrypted,
            host: host.to_owned(),
            port,
        }))
    }

    /// The name that the server's certificate must bear.
    pub(crate) fn host_name(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }

    /// The address as HTTP spells it.
    pub(crate) fn url(&self) -> String {
        self.to_string().replacen("grpc", "http", 1)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.encrypted { "grpcs" } else { "grpc" };
        write!(formatter, "{scheme}://{}:{}", self.host, self.port)
    }
}
