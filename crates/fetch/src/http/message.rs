use bytes::Bytes;
use http::header::{HeaderName, LOCATION};
use http::{HeaderMap, Method, StatusCode};
use url::Url;

use super::address::{parse_url, printable, resolve_link};
use crate::{Error, ErrorKind, Result};

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(HeaderName, String)>,
    pub body: Bytes,
    /// The rights that a token needs for this request.
    pub scope: String,
    /// A redirect that has this header is the answer, and is not followed.
    pub final_header: Option<HeaderName>,
    /// No tenant chose the URL, so it need not pass the guard. Where it redirects to must.
    pub is_vouched_for: bool,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Self {
        let (headers, body, scope) = Default::default();
        Self { method, url, headers, body, scope, final_header: None, is_vouched_for: false }
    }

    pub fn get(url: &str) -> Result<Self> {
        Ok(Self::new(Method::GET, parse_url(url)?))
    }

    pub fn header(mut self, name: HeaderName, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

pub struct Reply<B = Bytes> {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Where the answer came from, after redirects.
    pub url: Url,
    pub body: B,
}

impl<B> Reply<B> {
    pub fn header(&self, name: impl http::header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Where it leads, if it is a redirect.
    pub fn redirect(&self) -> Result<Option<Url>> {
        let location = self.header(LOCATION).filter(|_| matches!(self.status.as_u16(), 301..=303 | 307 | 308));
        location.map(|location| resolve_link(&self.url, location)).transpose()
    }
}

impl Reply {
    pub fn success(self) -> Result<Self> {
        let kind = match self.status.as_u16() {
            200..300 => return Ok(self),
            401 | 403 => ErrorKind::Denied,
            404 => ErrorKind::NotFound,
            408 | 429 | 500.. => ErrorKind::Unavailable,
            _ => ErrorKind::Unsupported,
        };
        // Free text could echo a credential, so only a registry's error code is passed on.
        let body: serde_json::Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let is_code =
            |code: &&str| code.len() < 32 && code.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
        let code =
            body["errors"][0]["code"].as_str().filter(is_code).map(|code| format!(" ({code})")).unwrap_or_default();
        Err(Error::new(kind, format!("{} answered {}{code}", printable(&self.url), self.status)))
    }
}
