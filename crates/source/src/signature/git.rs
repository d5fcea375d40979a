//! Signed commits and tags.

use tidewright_api::core::SignedPart;
use tidewright_fetch::{Result, bail, error};

use super::trust::Trust;
use super::{pgp, ssh};
use crate::tool::Runner;

/// As Git stores them.
#[derive(Clone)]
pub struct SignedObjects {
    pub commit: Vec<u8>,
    pub tag: Option<Vec<u8>>,
}

struct Signed {
    data: Vec<u8>,
    signature: Vec<u8>,
}

impl SignedObjects {
    pub fn size(&self) -> usize {
        self.commit.len() + self.tag.as_ref().map_or(0, Vec::len)
    }

    /// `name` is that of the tag, and `commit` the hash that the server gave for it.
    pub async fn verify(&self, runner: Runner, trust: &Trust, name: &str, commit: &str) -> Result<()> {
        let header = if commit.len() == 64 { "gpgsig-sha256 " } else { "gpgsig " };
        let of_commit = async {
            split_commit(&self.commit, header).check(runner, trust).await.map_err(|it| it.within("the commit"))
        };
        let of_tag = async {
            let tag = split_tag(self.tag.as_deref().ok_or_else(|| error!(Signature, "it is no annotated tag"))?);
            tag.check(runner, trust).await.map_err(|cause| cause.within("the tag"))?;
            // Else a server could pass off any tag of this signer, an old one too.
            if !tag.data.starts_with(format!("object {commit}\ntype commit\ntag {name}\n").as_bytes()) {
                bail!(Signature, "the tag was signed under another name, or for another commit");
            }
            Ok(())
        };
        match trust.part {
            Some(SignedPart::Head) => of_commit.await,
            Some(SignedPart::Tag) => of_tag.await,
            Some(SignedPart::TagAndHead) => of_tag.await.and(of_commit.await),
            None if self.tag.is_none() => of_commit.await,
            None => match of_tag.await {
                Ok(()) => Ok(()),
                Err(first) => of_commit.await.map_err(|second| error!(Signature, "{first}; {second}")),
            },
        }
    }
}

impl Signed {
    async fn check(&self, runner: Runner, trust: &Trust) -> Result<()> {
        if self.signature.starts_with(b"-----BEGIN SSH SIGNATURE-----") {
            ssh::verify(runner, &trust.ssh, &self.signature, &self.data).await
        } else if self.signature.starts_with(b"-----BEGIN PGP SIGNATURE-----") {
            pgp::verify(runner, &trust.pgp_ring, &self.signature, Some(&self.data)).await.map(drop)
        } else {
            bail!(Signature, "it has no PGP or SSH signature")
        }
    }
}

/// The signature is a header, whose further lines start with a space. The rest is signed, but for other such headers.
fn split_commit(commit: &[u8], header: &str) -> Signed {
    let (mut signed, mut current, mut in_message) =
        (Signed { data: Vec::new(), signature: Vec::new() }, &[][..], false);
    for line in commit.split_inclusive(|byte| *byte == b'\n') {
        in_message |= line == b"\n";
        if !line.starts_with(b" ") {
            current = line;
        }
        if in_message || ![&b"gpgsig "[..], b"gpgsig-sha256 "].iter().any(|name| current.starts_with(name)) {
            signed.data.extend(line);
        } else if current.starts_with(header.as_bytes()) {
            signed.signature.extend(line.strip_prefix(header.as_bytes()).unwrap_or(&line[1..]));
        }
    }
    signed
}

/// The signature ends the message.
fn split_tag(tag: &[u8]) -> Signed {
    const START: &[u8] = b"\n-----BEGIN ";
    let (data, signature) =
        tag.split_at(tag.windows(START.len()).rposition(|it| it == START).map_or(tag.len(), |at| at + 1));
    Signed { data: data.to_vec(), signature: signature.to_vec() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_header_is_a_commits_signature() {
        let commit = b"tree a\nmergetag b\n gpgsig no\ngpgsig one\n \n two\nlater c\n\ngpgsig words\n more\n";
        let Signed { data, signature } = split_commit(commit, "gpgsig ");
        assert_eq!(signature, b"one\n\ntwo\n");
        assert_eq!(data, b"tree a\nmergetag b\n gpgsig no\nlater c\n\ngpgsig words\n more\n");
    }
}
