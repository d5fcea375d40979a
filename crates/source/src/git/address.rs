//! The ways to write where a Git repository is. No error quotes one, since it may hold a password.

use percent_encoding::percent_decode_str;
use tidewright_fetch::{Result, Url, bail, error};

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    /// Without a password. For `USER@HOST:PATH`, the URL that names the same server.
    pub url: Url,
    /// What Git is given. Where a path starts on the server depends on the form, so the form is kept.
    pub text: String,
    pub password: Password,
}

#[derive(Clone, Default, PartialEq)]
pub struct Password(pub Option<String>);

impl std::fmt::Debug for Password {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Password")
    }
}

pub fn decoded(part: &str) -> String {
    percent_decode_str(part).decode_utf8_lossy().into_owned()
}

impl Address {
    pub fn parse(written: &str) -> Result<Self> {
        let written = written.trim();
        if written.contains(char::is_control) {
            bail!(InvalidInput, "the address has a line break or another control character");
        }
        let short = written.split_once(':').filter(|(server, _)| !written.contains("://") && !server.contains('/'));
        let long = short
            .map_or(written.to_owned(), |(server, path)| format!("ssh://{server}/{}", path.trim_start_matches('/')));
        let forms = "https://HOST/PATH, ssh://USER@HOST/PATH or USER@HOST:PATH";
        let mut url = Url::parse(&long).map_err(|cause| error!(InvalidInput, "the address is not {forms}: {cause}"))?;
        // Git reads `NAME::ADDRESS` as a program to run, and `ssh` a leading dash as an option.
        let is_name = |name: &str| {
            !name.starts_with('-') && name.chars().all(|it| it.is_ascii_alphanumeric() || "._-[]:".contains(it))
        };
        let is_plain =
            is_name(url.host_str().unwrap_or_default()) && (url.scheme() != "ssh" || is_name(url.username()));
        let is_known =
            ["https", "http", "ssh", "git"].contains(&url.scheme()) && url.has_host() || url.scheme() == "file";
        if !is_known || !is_plain || short.is_some_and(|(_, path)| path.starts_with(':')) || written.starts_with('-') {
            bail!(InvalidInput, "the address is not {forms}");
        } else if url.query().is_some() || url.fragment().is_some() {
            bail!(InvalidInput, "the address has a ? or a #; the branch and the path are given apart from it");
        }
        let password = Password(url.password().map(decoded));
        let _ = url.set_password(None);
        let text = if short.is_some() { written.to_owned() } else { url.to_string() };
        Ok(Self { url, text, password })
    }

    pub fn is_web(&self) -> bool {
        self.url.scheme().starts_with("http")
    }

    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    pub fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or(22)
    }

    /// Over HTTP, the user's name may be a token.
    pub fn without_user(&self) -> Url {
        let mut url = self.url.clone();
        let _ = url.set_username("");
        url
    }

    pub fn printable(&self) -> String {
        if self.is_web() { self.without_user().into() } else { self.text.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_and_the_guard_see_the_same_server() {
        for (written, host, port, printable) in [
            ("https://ada:p%40ss@Git.example/a/b.git\n", "git.example", 443, "https://git.example/a/b.git"),
            (r"http://git.example\@other.example/a", "git.example", 80, "http://git.example/@other.example/a"),
            ("git@git.example:a/b.git", "git.example", 22, "git@git.example:a/b.git"),
            ("ssh://git@[::1]:2222/a", "[::1]", 2222, "ssh://git@[::1]:2222/a"),
        ] {
            let address = Address::parse(written).unwrap();
            assert_eq!((address.host(), address.port(), &*address.printable()), (host, port, printable));
            assert!(!format!("{address:?}").contains("p@ss") && !address.text.contains("ss@"));
        }
        for written in [
            "ext::sh",
            "-oProxyCommand=x:a",
            "ssh://-x/a",
            "ssh://-x@h/a",
            "ssh://a%2fb/c",
            "ftp://h/a",
            "/srv/a",
            "https://h/a?ref=b",
            "a b:c",
        ] {
            assert!(Address::parse(written).is_err(), "{written}");
        }
    }
}
