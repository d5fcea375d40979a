//! Stands in front of the real registry, for reading only: it can be closed, ask for a login and damage what passes.

use std::io::{BufRead, BufReader, Read, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

#[derive(Default)]
pub struct Rules {
    pub is_closed: bool,
    /// Base64 of `user:password`.
    pub login: Option<&'static str>,
    /// A text in answers, and one of the same length to put in its place.
    pub damage: Option<(&'static str, &'static str)>,
    /// `host:port` to which every request for a blob is sent on.
    pub redirect_blobs: Option<String>,
    /// The first line of each request so far.
    pub seen: Vec<String>,
}

pub struct Gate {
    pub address: String,
    rules: Arc<Mutex<Rules>>,
}

impl Gate {
    pub fn before(registry: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let gate = Self { address: listener.local_addr().unwrap().to_string(), rules: Arc::default() };
        let (rules, registry) = (gate.rules.clone(), registry.to_owned());
        std::thread::spawn(move || {
            listener.incoming().for_each(|client| drop(client.and_then(|it| serve(it, &registry, &rules))))
        });
        gate
    }

    pub fn rules(&self) -> MutexGuard<'_, Rules> {
        self.rules.lock().unwrap()
    }

    pub fn blob_requests(&self) -> usize {
        self.rules().seen.iter().filter(|line| line.contains("/blobs/")).count()
    }
}

fn serve(mut client: TcpStream, registry: &str, rules: &Mutex<Rules>) -> Result<()> {
    let head: Vec<_> =
        BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(first) = head.first() else { return Ok(()) };
    let mut rules = rules.lock().unwrap();
    rules.seen.push(first.clone());
    let mut answer = |start: &str| write!(client, "HTTP/1.1 {start}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
    if rules.is_closed {
        return answer("503 Service Unavailable");
    }
    if rules.login.is_some_and(|login| !head.iter().any(|line| line.ends_with(&format!("Basic {login}")))) {
        return answer("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"gate\"");
    }
    if let Some(other) = rules.redirect_blobs.as_ref().filter(|_| first.contains("/blobs/")) {
        return answer(&format!(
            "307 Temporary Redirect\r\nLocation: http://{other}{}",
            first.split(' ').nth(1).unwrap()
        ));
    }
    let (mut upstream, mut reply) = (TcpStream::connect(registry)?, Vec::new());
    write!(upstream, "{}\r\nConnection: close\r\n\r\n", head.join("\r\n"))?;
    upstream.read_to_end(&mut reply)?;
    if let Some((text, damaged)) = rules.damage
        && let Some(at) = reply.windows(text.len()).position(|window| window == text.as_bytes())
    {
        reply[at..at + text.len()].copy_from_slice(damaged.as_bytes());
    }
    client.write_all(&reply)
}
