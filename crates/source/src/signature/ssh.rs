//! SSH signatures, checked by `ssh-keygen`.

use tidewright_fetch::{Result, bail};

use crate::tool::{Bench, Runner};

/// From a `.pub` file, or one of allowed signers. Each comes with its options, such as the end of its validity.
pub fn keys(text: &str) -> Result<Vec<String>> {
    let mut keys = Vec::new();
    for line in text.split(['\r', '\n']).map(str::trim).filter(|line| !line.starts_with('#')) {
        let words: Vec<_> = line.split_whitespace().collect();
        let is_key = |pair: &[&str]| {
            ["ssh-", "ecdsa-sha2-", "sk-"].iter().any(|it| pair[0].starts_with(it)) && pair[1].starts_with("AAAA")
        };
        match words.windows(2).position(is_key) {
            Some(_) if line.contains("cert-authority") => {
                bail!(Config, "an SSH certificate authority is not supported")
            }
            Some(at) => keys.push(words[at.min(1)..at + 2].join(" ")),
            None => {}
        }
    }
    Ok(keys)
}

pub async fn verify(runner: Runner, keys: &[String], signature: &[u8], data: &[u8]) -> Result<()> {
    if keys.is_empty() {
        bail!(Signature, "it is signed with SSH, and no SSH key is given");
    }
    let mut bench = Bench::new(runner)?;
    let keygen = bench.admit("ssh-keygen")?;
    let signers = bench.write("signers", keys.iter().map(|key| format!("signer {key}\n")).collect::<String>())?;
    let mut command = bench.command(&keygen);
    command
        .args(["-Y", "verify", "-n", "git", "-I", "signer", "-f"])
        .arg(signers)
        .arg("-s")
        .arg(bench.write("signature", signature)?);
    if !bench.run("ssh-keygen", command, data).await?.status.success() {
        bail!(Signature, "its SSH signature is not a valid one by any of the given keys");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_keeps_its_options_and_loses_its_names() {
        let text = "ssh-ed25519 AAAAa ada@work\r\n# b ssh-rsa AAAAb\nc@work valid-before=\"20200101\" ssh-rsa AAAAc\nd ssh-rsa AAAAd";
        assert_eq!(
            super::keys(text).unwrap(),
            ["ssh-ed25519 AAAAa", "valid-before=\"20200101\" ssh-rsa AAAAc", "ssh-rsa AAAAd"]
        );
    }
}
