//! URLs, split and joined as by Go's `net/url`.

use super::{Call, Function, fixed};
use crate::error::{Result, fault};
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("urlParse", 1, |c| {
        c.budget().room_for(c.text(0)?.len() * 3)?;
        parse(&c.str(0)?).ok_or_else(|| fault("the text is not a URL"))
    }),
    fixed("urlJoin", 1, join),
];

// What each part may hold unescaped, beside letters, digits and `-_.~`.
const IN_USER: &[u8] = b"$&+,;=";
const IN_HOST: &[u8] = b"!$&'()*+,;=:[]<>\"";
const IN_PATH: &[u8] = b"$&+,/:;=@";
const IN_FRAGMENT: &[u8] = b"$&+,/:;=?@!()*";

fn is_plain(byte: u8, allowed: &[u8]) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) || allowed.contains(&byte)
}

fn escape(text: &[u8], allowed: &[u8]) -> String {
    let mut out = String::new();
    for byte in text.iter().copied() {
        if is_plain(byte, allowed) { out.push(byte.into()) } else { out.push_str(&format!("%{byte:02X}")) }
    }
    out
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.as_bytes().split(|byte| *byte == b'%');
    let mut out = parts.next()?.to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        out.extend(data_encoding::HEXLOWER_PERMISSIVE.decode(digits).ok()?);
        out.extend_from_slice(rest);
    }
    Some(out)
}

fn canonical_user(userinfo: &str) -> Option<String> {
    if !userinfo.bytes().all(|byte| is_plain(byte, b":!$&'()*+,;=%@")) {
        return None;
    }
    let parts = userinfo.splitn(2, ':').map(|part| Some(escape(&unescape(part)?, IN_USER)));
    Some(parts.collect::<Option<Vec<_>>>()?.join(":"))
}

/// The host without port and brackets.
fn hostname(host: &str) -> Option<&str> {
    let (name, port) = match host.strip_prefix('[') {
        Some(bracketed) => bracketed.rsplit_once(']')?,
        None => host.split_at(host.rfind(':').unwrap_or(host.len())),
    };
    let is_port = port.is_empty() || port.strip_prefix(':')?.bytes().all(|byte| byte.is_ascii_digit());
    let is_name = name.bytes().all(|byte| !byte.is_ascii() || byte == b'%' || is_plain(byte, IN_HOST));
    (is_port && is_name).then_some(name)
}

fn parse(url: &str) -> Option<Value> {
    let (url, fragment) = url.split_once('#').unwrap_or((url, ""));
    if url.bytes().any(|byte| byte.is_ascii_control()) {
        return None;
    }
    let (url, query) = url.split_once('?').unwrap_or((url, ""));
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    };
    let (scheme, rest) = url.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", url));
    let (opaque, authority, path) = match rest.strip_prefix("//") {
        Some(rest) if !(scheme.is_empty() && rest.starts_with('/')) => {
            let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            ("", authority, path)
        }
        _ if !scheme.is_empty() && !rest.starts_with('/') => (rest, "", ""),
        _ if rest.split('/').next()?.contains(':') => return None,
        _ => ("", "", rest),
    };
    let (userinfo, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    Some(Value::map([
        ("scheme", scheme.to_ascii_lowercase().into()),
        ("userinfo", canonical_user(userinfo)?.into()),
        ("host", Value::string(unescape(host)?)),
        ("hostname", Value::string(unescape(hostname(host)?)?)),
        ("path", Value::string(unescape(path)?)),
        ("query", query.into()),
        ("opaque", opaque.into()),
        ("fragment", Value::string(unescape(fragment)?)),
    ]))
}

fn join(call: &Call) -> Result<Value> {
    let parts = call.map(0)?;
    let mut size = 0;
    let mut part = |name: &str| match parts.get(name.as_bytes()) {
        None => Ok(String::new()),
        Some(Value::String(text)) => {
            size += 4 * text.len();
            call.budget().room_for(size).map(|()| text.lossy().into_owned())
        }
        Some(other) => Err(fault(format!("\"{name}\" must be a string, but is {}", other.type_name()))),
    };
    let (scheme, host, opaque) = (part("scheme")?, part("host")?, part("opaque")?);
    let user = canonical_user(&part("userinfo")?).ok_or_else(|| fault("\"userinfo\" is malformed"))?;
    let path = part("path").map(|path| if path == "*" { path } else { escape(path.as_bytes(), IN_PATH) })?;
    let between = |before: &str, text: &str, after: &str| {
        if text.is_empty() { String::new() } else { [before, text, after].concat() }
    };
    let mut url = between("", &scheme, ":");
    if opaque.is_empty() {
        if !(host.is_empty() && user.is_empty() && (scheme.is_empty() || path.is_empty())) {
            url.extend(["//", &between("", &user, "@"), &escape(host.as_bytes(), IN_HOST)]);
        }
        if !host.is_empty() && !path.is_empty() && !path.starts_with('/') {
            url.push('/');
        } else if url.is_empty() && path.split('/').next().is_some_and(|first| first.contains(':')) {
            url.push_str("./");
        }
    }
    url.extend([if opaque.is_empty() { path } else { opaque }, between("?", &part("query")?, "")]);
    url.push_str(&between("#", &escape(part("fragment")?.as_bytes(), IN_FRAGMENT), ""));
    Ok(url.into())
}
