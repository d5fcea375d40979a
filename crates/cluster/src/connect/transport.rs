//! Puts TLS, the proxy and the login together. The client library's own way refuses X.509 v1 client certificates,
//! which older clusters issued, and logins at a SOCKS proxy.

use std::sync::Arc;
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{HeaderValue, Uri};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tidewright_fetch::tls::{self, Trust};
use tower::ServiceBuilder;

use super::login::Login;

const TIME_TO_CONNECT: Duration = Duration::from_secs(30);
/// Keeps a quiet watch open through a load balancer, and finds one whose server is gone.
const KEEPALIVE: Duration = Duration::from_secs(30);

pub(super) fn client(config: &kube::Config, login: &Login) -> Result<kube::Client, String> {
    let trusting = |with_system_roots| {
        let trusted = login.authorities.iter().cloned().map(Into::into).collect();
        let trust = Trust { trusted, with_system_roots, skip_verification: config.accept_invalid_certs };
        tls::config(trust).map_err(|cause| cause.to_string())
    };
    let mut secure = trusting(login.authorities.is_empty())?;
    if let Some((certificate, key)) = &login.identity {
        secure.client_auth_cert_resolver = Arc::new(identity(certificate, key, &secure)?);
    }
    let name = config.tls_server_name.clone().map(ServerName::try_from).transpose();
    let name = name.map_err(|_| "the kubeconfig's `tls-server-name` is not a host name")?;

    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEPALIVE));
    tcp.set_connect_timeout(Some(TIME_TO_CONNECT));
    let Some(proxy) = &config.proxy_url else { return over(with_tls(tcp, secure, name), config, login) };
    let proxy = Matcher::builder().all(proxy.to_string()).build().intercept(&config.cluster_url);
    let proxy = proxy.ok_or("the proxy's address is malformed")?;
    if proxy.uri().scheme_str() == Some("socks5h") {
        let address =
            format!("socks5h://{}:{}", proxy.uri().host().unwrap_or_default(), proxy.uri().port_u16().unwrap_or(1080));
        let mut socks = SocksV5::new(address.parse::<Uri>().map_err(|_| "the proxy's address is malformed")?, tcp);
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.into(), password.into());
        }
        return over(with_tls(socks, secure, name), config, login);
    }
    let mut tunnel = Tunnel::new(proxy.uri().clone(), with_tls(tcp, trusting(true)?, None));
    if let Some(authorization) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(authorization.clone());
    }
    over(with_tls(tunnel, secure, name), config, login)
}

fn identity(certificate: &[u8], key: &[u8], config: &ClientConfig) -> Result<SingleCertAndKey, String> {
    let chain = tls::certificates(certificate, "the client certificate").map_err(|cause| cause.to_string())?;
    let key = PrivateKeyDer::from_pem_slice(tidewright_yaml::decode(key).unwrap_or_default().as_bytes()).ok();
    let key = key.and_then(|key| config.crypto_provider().key_provider.load_private_key(key).ok());
    let identity = CertifiedKey::new(chain, key.ok_or("the client key is not an unencrypted key in PEM")?);
    // The library's own check cannot read a certificate of version 1.
    let holds = |public: &[u8]| identity.cert[0].windows(public.len()).any(|part| part == public);
    if identity.keys_match().is_err() && !identity.key.public_key().is_some_and(|public| holds(&public)) {
        return Err("the client key does not belong to the client certificate".to_owned());
    }
    Ok(identity.into())
}

fn with_tls<C>(connector: C, config: ClientConfig, name: Option<ServerName<'static>>) -> HttpsConnector<C> {
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(config).https_or_http();
    if let Some(name) = name {
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    builder.enable_http1().wrap_connector(connector)
}

fn over(
    connector: impl Connect + Clone + Send + Sync + 'static,
    config: &kube::Config,
    login: &Login,
) -> Result<kube::Client, String> {
    let mut config = config.clone();
    if let Some(authorization) = &login.authorization {
        let mut value = HeaderValue::try_from(authorization).map_err(|_| "the token has a line break in it")?;
        value.set_sensitive(true);
        config.headers.push((AUTHORIZATION, value));
    }
    let headers = config.extra_headers_layer().map_err(|_| "the name to act as has a line break in it")?;
    let pool = Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);
    let service = ServiceBuilder::new().layer(config.base_uri_layer()).layer(headers).service(pool);
    Ok(kube::Client::new(service, config.default_namespace))
}
