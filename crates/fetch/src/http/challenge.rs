//! Basic and Bearer challenges. A challenge is remembered, so only the first request to a server is refused.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{Method, StatusCode};
use regex::Regex;
use reqwest::Response;
use url::{Url, form_urlencoded};

use super::address::resolve_link;
use super::endpoint::Endpoint;
use super::message::{Reply, Request};
use crate::cache::Key;
use crate::digest::fingerprint;
use crate::{Result, bail};

const MAX_TOKEN_REPLY: u64 = 256 << 10;

#[derive(Clone)]
enum Challenge {
    Basic,
    Bearer { realm: Url, service: String },
}

#[derive(Clone)]
struct Token {
    authorization: String,
    expires: Instant,
}

impl Endpoint {
    /// Sends the password without waiting to be asked, for servers that hide behind a 404.
    pub fn assume_basic(&self) {
        self.client.state.put(self.identity, Challenge::Basic, 0);
    }

    /// Sends a request once, or twice if the server asks for a login.
    pub(crate) async fn open(&self, request: &Request) -> Result<Reply<Response>> {
        let sent = self.authorization(&request.scope, "").await?;
        let reply = self.follow(request, sent.as_deref().map(|it| (&self.origin, it))).await?;
        // A challenge from where we were redirected to must not choose who gets our password.
        if reply.status != StatusCode::UNAUTHORIZED || reply.url.origin() != self.origin.origin() {
            return Ok(reply);
        }
        let Some((challenge, asked_scope)) = parse_challenge(&reply) else { return Ok(reply) };
        self.client.state.put(self.identity, challenge, 256);
        let key = self.token_key(&request.scope);
        if self.client.state.get::<Token>(&key).is_some_and(|token| Some(token.authorization) == sent) {
            self.client.state.remove(&key);
        }
        match self.authorization(&request.scope, &asked_scope).await? {
            Some(fresh) if Some(&fresh) != sent.as_ref() => {
                self.read(reply, 0).await?;
                self.follow(request, Some((&self.origin, &fresh))).await
            }
            _ => Ok(reply),
        }
    }

    pub(crate) async fn authorization(&self, scope: &str, asked_scope: &str) -> Result<Option<String>> {
        if !self.login.access_token.is_empty() {
            return Ok(self.login.authorization());
        }
        let (realm, service) = match self.client.state.get(&self.identity) {
            None => return Ok(None),
            Some(Challenge::Basic) => return Ok(self.login.authorization()),
            Some(Challenge::Bearer { realm, service }) => (realm, service),
        };
        let key = self.token_key(scope);
        if self.client.state.get::<Token>(&key).is_some_and(|token| token.expires <= Instant::now()) {
            self.client.state.remove(&key);
        }
        let mut scopes: Vec<_> =
            [scope].into_iter().chain(asked_scope.split(' ')).filter(|it| !it.is_empty()).collect();
        scopes.dedup();
        let token = self.client.state.get_or_load(key, Box::pin(self.fetch_token(&realm, &service, &scopes))).await?;
        Ok(Some(token.authorization))
    }

    fn token_key(&self, scope: &str) -> Key {
        fingerprint([&self.identity, b"token".as_slice(), scope.as_bytes()])
    }

    async fn fetch_token(&self, realm: &Url, service: &str, scopes: &[&str]) -> Result<(Token, usize)> {
        let (request, login) = if self.login.refresh_token.is_empty() {
            let mut url = realm.clone();
            url.query_pairs_mut().append_pair("service", service).extend_pairs(scopes.iter().map(|it| ("scope", it)));
            (Request::new(Method::GET, url), self.login.authorization())
        } else {
            let mut request =
                Request::new(Method::POST, realm.clone()).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
            request.body = form_urlencoded::Serializer::new(String::new())
                .extend_pairs([
                    ("grant_type", "refresh_token"),
                    ("refresh_token", &self.login.refresh_token),
                    ("client_id", "tidewright"),
                    ("service", service),
                    ("scope", &scopes.join(" ")),
                ])
                .finish()
                .into();
            (request, None)
        };
        let reply =
            self.read(self.follow(&request, login.as_deref().map(|it| (realm, it))).await?, MAX_TOKEN_REPLY).await?;
        if reply.status.is_client_error() && !matches!(reply.status.as_u16(), 408 | 429) {
            bail!(Denied, "the token service of {} refused the login with {}", self.origin, reply.status);
        }
        let answer: serde_json::Value = serde_json::from_slice(&reply.success()?.body).unwrap_or_default();
        let Some(token) =
            ["token", "access_token"].iter().find_map(|key| answer[key].as_str().filter(|it| !it.is_empty()))
        else {
            bail!(Denied, "the token service of {} gave no token", self.origin);
        };
        // Renewed early, since a streamed upload cannot be sent again.
        let lifetime = Duration::from_secs(answer["expires_in"].as_u64().unwrap_or(60).min(3600)).mul_f64(0.8);
        Ok((Token { authorization: format!("Bearer {token}"), expires: Instant::now() + lifetime }, token.len()))
    }
}

/// The best challenge on offer, and the scope that it asks for.
fn parse_challenge<B>(reply: &Reply<B>) -> Option<(Challenge, String)> {
    static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"([A-Za-z_]+) *= *(?:"([^"]*)"|([^ ,]+))"#).expect("the expression is a constant")
    });
    let offer = |scheme: &str| {
        let mut offers = reply.headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        offers.find(|offer| offer.split(' ').next().is_some_and(|word| word.eq_ignore_ascii_case(scheme)))
    };
    let Some(bearer) = offer("Bearer") else { return offer("Basic").map(|_| (Challenge::Basic, String::new())) };
    let mut parameters = HashMap::new();
    for found in PARAMETER.captures_iter(bearer) {
        parameters.entry(found[1].to_ascii_lowercase()).or_insert(found.get(2).or(found.get(3))?.as_str().to_owned());
    }
    let realm = resolve_link(&reply.url, &parameters.remove("realm")?).ok()?;
    let service = parameters.remove("service").unwrap_or_default();
    Some((Challenge::Bearer { realm, service }, parameters.remove("scope").unwrap_or_default()))
}
