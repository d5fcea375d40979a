//! Decides who may talk to the console. What they may then see and do is for the API server to say.

use anyhow::{Result, anyhow};
use cookie::{Cookie, SameSite};
use http::header::{COOKIE, HOST, ORIGIN};
use http::{HeaderMap, Method};
use subtle::ConstantTimeEq;

use super::route::Query;

pub struct Guard {
    port: u16,
    token: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Admitted,
    /// The token is in the URL, and has to move into a cookie.
    Arriving,
    WithoutToken,
    /// A name that someone else's DNS may have pointed at loopback.
    ForeignHost,
    CrossSite,
}

impl Guard {
    pub fn new(port: u16) -> Result<Self> {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| anyhow!("cannot make a token: {error}"))?;
        Ok(Self { port, token: hex::encode(random) })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    /// Browsers share cookies among the ports of a host.
    fn cookie_name(&self) -> String {
        format!("tidewright-{}", self.port)
    }

    pub(super) fn cookie(&self) -> String {
        Cookie::build((self.cookie_name(), &self.token)).path("/").http_only(true).same_site(SameSite::Lax).to_string()
    }

    pub(super) fn judge(&self, method: &Method, headers: &HeaderMap, query: &Query) -> Verdict {
        let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let is_token = |text: &str| bool::from(text.as_bytes().ct_eq(self.token.as_bytes()));
        let (host, port) = (header(HOST.as_str()).unwrap_or_default(), format!(":{}", self.port));
        let name = host.strip_suffix(&port).or((self.port == 80).then_some(host));
        let lines = headers.get_all(COOKIE).into_iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let mut cookies = lines.flat_map(Cookie::split_parse).flatten();

        let is_write = ![Method::GET, Method::HEAD].contains(method);
        // Another port of this host is the same site, and so has the cookie sent.
        let is_foreign = header("sec-fetch-site").is_some_and(|site| !["same-origin", "none"].contains(&site));
        let is_visit = !is_write && header("sec-fetch-dest") == Some("document");
        if !matches!(name, Some("127.0.0.1" | "localhost")) {
            Verdict::ForeignHost
        } else if (is_foreign && !is_visit) || (is_write && header(ORIGIN.as_str()) != Some(&format!("http://{host}")))
        {
            Verdict::CrossSite
        } else if !is_write && is_token(query.get("token")) {
            Verdict::Arriving
        } else if cookies.any(|cookie| cookie.name() == self.cookie_name() && is_token(cookie.value())) {
            Verdict::Admitted
        } else {
            Verdict::WithoutToken
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    #[test]
    fn only_the_token_at_our_own_name_gets_in_and_only_our_own_page_writes() {
        let guard = Guard { port: 7, token: "secret".into() };
        for (request, query, expected) in [
            ("GET", "", Admitted),
            ("GET|host=localhost:7|cookie=a=ü; tidewright-7=secret", "", Admitted),
            ("GET|cookie=", "token=secret", Arriving),
            ("GET|cookie=", "token=secre", WithoutToken),
            ("GET|cookie=tidewright-7=", "", WithoutToken),
            ("GET|cookie=tidewright-8=secret", "", WithoutToken),
            ("GET|host=example.com:7", "token=secret", ForeignHost),
            ("GET|host=127.0.0.1.example.com:7", "", ForeignHost),
            ("GET|host=127.0.0.1:77", "", ForeignHost),
            ("GET|sec-fetch-site=cross-site|sec-fetch-dest=document", "", Admitted),
            ("GET|sec-fetch-site=same-site|sec-fetch-dest=image", "", CrossSite),
            ("POST|origin=http://127.0.0.1:7|sec-fetch-site=same-origin", "", Admitted),
            ("POST|origin=http://127.0.0.1:7|cookie=", "token=secret", WithoutToken),
            ("POST|origin=http://127.0.0.1:7|sec-fetch-site=same-site|sec-fetch-dest=document", "", CrossSite),
            ("POST|origin=http://127.0.0.1:8", "", CrossSite),
            ("POST|origin=null", "", CrossSite),
            ("POST", "", CrossSite),
        ] {
            let (mut parts, mut headers) = (request.split('|'), HeaderMap::new());
            let method = parts.next().unwrap().parse().unwrap();
            for line in ["host=127.0.0.1:7", "cookie=tidewright-7=secret"].into_iter().chain(parts) {
                let (name, value) = line.split_once('=').unwrap();
                headers.insert(name, value.as_bytes().try_into().unwrap());
            }
            assert_eq!(guard.judge(&method, &headers, &Query::parse(query.as_bytes())), expected, "{request} {query}");
        }
    }
}
