use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::Error;

/// The owner's private keys, in the forms that sops reads.
pub struct Keys {
    /// One identity a line.
    pub age: String,
    pub pgp_ring: Vec<u8>,
}

impl Keys {
    pub fn read(entries: &BTreeMap<String, Vec<u8>>) -> Result<Self, Error> {
        let mut keys = Self { age: String::new(), pgp_ring: Vec::new() };
        for (name, content) in entries {
            let text = String::from_utf8_lossy(content);
            let lacks = |what| Error::invalid(format!("decryption key {name}: expected {what}"));
            if name.ends_with(".agekey") {
                // Identities of plugins are left out: using one starts a program.
                let identities: Vec<_> = text.lines().map(str::trim).filter(|line| is_age_identity(line)).collect();
                if identities.is_empty() {
                    return Err(lacks("an age identity, which starts with AGE-SECRET-KEY-"));
                }
                keys.age.extend(identities.into_iter().flat_map(|identity| [identity, "\n"]));
            } else if name.ends_with(".asc") {
                keys.pgp_ring.extend(dearmor(&text).ok_or_else(|| lacks("an armored PGP private key"))?);
            }
        }
        Ok(keys)
    }
}

fn is_age_identity(line: &str) -> bool {
    line.starts_with("AGE-SECRET-KEY-") && line.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn dearmor(text: &str) -> Option<Vec<u8>> {
    let mut packets = Vec::new();
    for block in text.split("-----BEGIN PGP PRIVATE KEY BLOCK-----").skip(1) {
        let lines = block.split_once("-----END")?.0.lines().map(str::trim);
        let is_header_or_checksum = |line: &&str| line.contains(':') || line.starts_with('=') && line.len() == 5;
        packets.extend(BASE64.decode(lines.filter(|line| !is_header_or_checksum(line)).collect::<String>()).ok()?);
    }
    (!packets.is_empty()).then_some(packets)
}
