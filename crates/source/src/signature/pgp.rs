//! PGP signatures, checked by `gpgv`.

use tidewright_fetch::{Result, bail};

use crate::tool::{Bench, Runner};

/// The content itself, if it is a keyring as `gpg --export` writes it.
pub fn binary_ring(content: &[u8]) -> Result<&[u8]> {
    if content.get(8..12) == Some(b"KBXf") {
        bail!(Config, "it is a keybox; write its keys out with `gpg --export`");
    }
    // The tag of a public key packet, in the old and the new format.
    Ok(if matches!(content.first(), Some(0x98..=0x9A | 0xC6)) && str::from_utf8(content).is_err() {
        content
    } else {
        &[]
    })
}

/// Without `data`, the signature holds its text, and that is returned: only what `gpgv` itself hands out is signed.
pub async fn verify(runner: Runner, ring: &[u8], signature: &[u8], data: Option<&[u8]>) -> Result<Vec<u8>> {
    if ring.is_empty() {
        bail!(Signature, "it is signed with PGP, and no PGP key is given");
    }
    let mut bench = Bench::new(runner)?;
    let gpgv = bench.admit("gpgv")?;
    let mut command = bench.command(&gpgv);
    command
        .arg("--homedir")
        .arg(bench.path())
        .args(["--status-fd", "1", "--keyring"])
        .arg(bench.write("ring.gpg", ring)?);
    match data {
        Some(_) => command.arg(bench.write("signature", signature)?).arg("-"),
        None => command.args(["--output", "text"]).arg(bench.write("signature", signature)?),
    };
    bench.bounds.file_bytes = 4 << 20;
    let output = bench.run("gpgv", command, data.unwrap_or_default()).await?;
    let status = String::from_utf8_lossy(&output.stdout);
    let told = |word: &str| {
        let mut lines =
            status.lines().filter_map(|line| line.strip_prefix("[GNUPG:] ")?.strip_prefix(word)?.strip_prefix(' '));
        lines.next().and_then(|rest| rest.split(' ').next())
    };
    // For the first three, it exits with 0.
    for (word, cause) in [
        ("REVKEYSIG", "is revoked"),
        ("EXPKEYSIG", "has expired"),
        ("EXPSIG", "made a signature that has expired"),
        ("BADSIG", "has signed something else"),
        ("NO_PUBKEY", "has signed it, and is not among the given keys"),
    ] {
        if let Some(key) = told(word) {
            bail!(Signature, "the PGP key {key} {cause}");
        }
    }
    if !output.status.success() || told("GOODSIG").is_none() {
        bail!(Signature, "its PGP signature cannot be read");
    }
    Ok(std::fs::read(bench.path().join("text")).unwrap_or_default())
}
