//! A remote's address.

use std::fmt;

use tonic::transport::Uri;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scheme {
    Grpc,
    Grpcs,
    Http,
    Https,
    S3,
    Google,
    Azure,
}

/// Each scheme's name, and its default port unless its host is a bucket.
const SCHEMES: [(Scheme, &str, Option<u16>); 7] = [
    (Scheme::Grpc, "grpc", Some(80)),
    (Scheme::Grpcs, "grpcs", Some(443)),
    (Scheme::Http, "http", Some(80)),
    (Scheme::Https, "https", Some(443)),
    (Scheme::S3, "s3", None),
    (Scheme::Google, "gs", None),
    (Scheme::Azure, "az", None),
];

/// `SCHEME://HOST[:PORT][/PREFIX]`. It holds no credentials, so it may be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) scheme: Scheme,
    host: String,
    port: Option<u16>,
    /// Where in an object store the cache is, without a slash at either end.
    pub(crate) prefix: String,
}

impl Address {
    /// `None` for `off`. No error repeats `text`, which may hold a password.
    pub(crate) fn parse(text: &str) -> Result<Option<Self>, String> {
        const FORM: &str = "it must be grpc://HOST:PORT, grpcs://HOST:PORT, s3://BUCKET/PREFIX, \
                            the same with gs://, az://, http:// or https://, or `off`";
        if text.eq_ignore_ascii_case("off") {
            return Ok(None);
        }
        if text.contains(['@', '?', '#']) {
            return Err("credentials belong in the headers, not in the address".into());
        }
        let uri: Uri = text.parse().map_err(|_| FORM)?;
        let is_named = |(_, name, _): &(_, &str, _)| {
            uri.scheme_str()
                .is_some_and(|it| it.eq_ignore_ascii_case(name))
        };
        let (scheme, _, default_port) = SCHEMES.into_iter().find(is_named).ok_or(FORM)?;
        let host = uri.host().filter(|host| !host.is_empty()).ok_or(FORM)?;
        let port = match uri.authority().is_some_and(|authority| authority != host) {
            true => Some(default_port.and(uri.port_u16()).ok_or(FORM)?),
            false => default_port,
        };
        let address = Self {
            scheme,
            host: host.to_lowercase(),
            port,
            prefix: uri.path().trim_matches('/').to_owned(),
        };
        if !address.is_object_store() && !address.prefix.is_empty() {
            return Err("it cannot have a path; an instance's name is a setting of its own".into());
        }
        Ok(Some(address))
    }

    pub(crate) fn is_object_store(&self) -> bool {
        !matches!(self.scheme, Scheme::Grpc | Scheme::Grpcs)
    }

    pub(crate) fn is_encrypted(&self) -> bool {
        !matches!(self.scheme, Scheme::Grpc | Scheme::Http)
    }

    /// The bucket, or the name that the server's certificate must bear.
    pub(crate) fn host_name(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }

    /// The address as its client library spells it.
    pub(crate) fn url(&self) -> String {
        match self.is_object_store() {
            true => self.to_string(),
            false => self.to_string().replacen("grpc", "http", 1),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = SCHEMES.iter().find(|(scheme, ..)| *scheme == self.scheme);
        write!(formatter, "{}://{}", row.ok_or(fmt::Error)?.1, self.host)?;
        self.port
            .iter()
            .try_for_each(|port| write!(formatter, ":{port}"))?;
        match self.prefix.is_empty() {
            true => Ok(()),
            false => write!(formatter, "/{}", self.prefix),
        }
    }
}
