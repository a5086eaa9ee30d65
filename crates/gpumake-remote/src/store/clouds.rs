//! Sets up the client of an object store, from gpumake's settings and its cloud's own variables.

use std::path::PathBuf;
use std::time::Duration;

use configparser::ini::Ini;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::http::HttpBuilder;
use object_store::{BackoffConfig, Certificate, ClientOptions, ObjectStore, RetryConfig};

use crate::error::Error;
use crate::settings::{Scheme, Settings};

pub(super) fn open(settings: &Settings) -> Result<Box<dyn ObjectStore>, Error> {
    // It fails if the process has one already.
    #[expect(
        deprecated,
        reason = "the other provider takes minutes to build, and gRPC has this one"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let (bucket, url) = (settings.address.host_name(), settings.address.url());
    let retry = RetryConfig {
        backoff: BackoffConfig {
            init_backoff: Duration::from_millis(50),
            ..BackoffConfig::default()
        },
        max_retries: 3,
        retry_timeout: settings.timeout,
    };
    let store = match settings.address.scheme {
        Scheme::S3 => {
            let builder = with_profile(from_aws_variables());
            let endpoint = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint];
            let endpoint = endpoint
                .iter()
                .find_map(|key| builder.get_config_value(key));
            let is_unsigned = settings.is_anonymous || has_no_credentials(&builder);
            let builder = builder.with_client_options(client_options(settings, endpoint)?);
            (builder
                .with_bucket_name(bucket)
                .with_retry(retry)
                .with_skip_signature(is_unsigned))
            .build()
            .map(boxed)
        }
        Scheme::Google => {
            let builder = GoogleCloudStorageBuilder::from_env();
            let endpoint = builder.get_config_value(&GoogleConfigKey::BaseUrl);
            let builder = builder.with_client_options(client_options(settings, endpoint)?);
            (builder
                .with_bucket_name(bucket)
                .with_retry(retry)
                .with_skip_signature(settings.is_anonymous))
            .build()
            .map(boxed)
        }
        Scheme::Azure => {
            let builder = MicrosoftAzureBuilder::from_env();
            let endpoint = builder.get_config_value(&AzureConfigKey::Endpoint);
            let builder = builder.with_client_options(client_options(settings, endpoint)?);
            (builder
                .with_container_name(bucket)
                .with_retry(retry)
                .with_skip_signature(settings.is_anonymous))
            .build()
            .map(boxed)
        }
        _ => {
            let options = client_options(settings, Some(url.clone()))?;
            let builder = HttpBuilder::new()
                .with_url(url)
                .with_client_options(options);
            builder.with_retry(retry).build().map(boxed)
        }
    };
    store.map_err(|error| Error::connection(&error))
}

fn boxed(store: impl ObjectStore) -> Box<dyn ObjectStore> {
    Box::new(store)
}

/// The caller bounds each wait. Only an `endpoint` that says so goes without TLS.
fn client_options(settings: &Settings, endpoint: Option<String>) -> Result<ClientOptions, Error> {
    let mut headers = tonic::metadata::MetadataMap::new();
    for (name, value) in &settings.headers {
        headers.append(name, value.clone());
    }
    let is_plain = endpoint.is_some_and(|it| it.starts_with("http://"));
    let mut options = ClientOptions::new()
        .with_default_headers(headers.into_headers())
        .with_timeout_disabled()
        .with_allow_http(is_plain)
        .with_no_system_certificates(
            settings.ca_certificate.is_some() || settings.address.scheme == Scheme::Http,
        );
    if let Some(path) = &settings.ca_certificate {
        let pem = fs_err::read(path).map_err(|error| Error::Connection(error.to_string()))?;
        for certificate in
            Certificate::from_pem_bundle(&pem).map_err(|it| Error::connection(&it))?
        {
            options = options.with_root_certificate(certificate);
        }
    }
    Ok(options)
}

/// An empty variable counts as unset, which is how CI systems pass a secret that they lack.
fn from_aws_variables() -> AmazonS3Builder {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let setting = |name: String| Some((name.to_lowercase().parse().ok()?, variable(&name)?));
    let settings = names
        .filter(|name| name.starts_with("AWS_"))
        .filter_map(setting);
    settings.fold(AmazonS3Builder::new(), |builder, (key, value)| {
        builder.with_config(key, value)
    })
}

/// Adds what the variables lack from the user's profile, where AWS's own tools keep it.
fn with_profile(mut builder: AmazonS3Builder) -> AmazonS3Builder {
    use AmazonS3ConfigKey::{
        AccessKeyId, DefaultRegion, SecretAccessKey, Token, WebIdentityTokenFile,
    };
    let profile = variable("AWS_PROFILE").unwrap_or_else(|| "default".into());
    let read = |variable_name, name| {
        let usual = || Some(dirs::home_dir()?.join(".aws").join(name));
        let (mut file, path) = (
            Ini::new_cs(),
            variable(variable_name).map(PathBuf::from).or_else(usual),
        );
        let _ = path.map(|path| file.load(path));
        file
    };
    let has_keys = [AccessKeyId, WebIdentityTokenFile]
        .iter()
        .any(|key| builder.get_config_value(key).is_some());
    let credentials = read("AWS_SHARED_CREDENTIALS_FILE", "credentials");
    for key in [AccessKeyId, SecretAccessKey, Token]
        .into_iter()
        .filter(|_| !has_keys)
    {
        if let Some(value) = credentials.get(&profile, key.as_ref()) {
            builder = builder.with_config(key, value);
        }
    }
    let config = read("AWS_CONFIG_FILE", "config");
    let mut sections = [format!("profile {profile}"), profile].into_iter();
    match sections.find_map(|section| config.get(&section, "region")) {
        Some(region) => builder.with_config(DefaultRegion, region),
        None => builder,
    }
}

/// Whether only the machine's metadata service could give credentials, and asking it is turned off.
fn has_no_credentials(builder: &AmazonS3Builder) -> bool {
    use AmazonS3ConfigKey::{
        AccessKeyId, ContainerCredentialsFullUri, ContainerCredentialsRelativeUri,
        WebIdentityTokenFile,
    };
    let sources = [
        AccessKeyId,
        WebIdentityTokenFile,
        ContainerCredentialsRelativeUri,
        ContainerCredentialsFullUri,
    ];
    variable("AWS_EC2_METADATA_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true"))
        && sources
            .iter()
            .all(|key| builder.get_config_value(key).is_none())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
