//! Password hashes and symmetric encryption.

use aws_lc_rs::cipher::{AES_256, DecryptionContext, EncryptionContext, PaddedBlockDecryptingKey};
use aws_lc_rs::cipher::{PaddedBlockEncryptingKey, UnboundCipherKey};
use aws_lc_rs::error::Unspecified;

use super::encoding::decode_base64;
use super::{Call, Function, fixed, random};
use crate::error::{Result, fault};
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("bcrypt", 1, |c| bcrypt(c, c.text(0)?).map(Value::from)),
    fixed("htpasswd", 2, |c| match c.str(0)? {
        user if user.contains(':') => Err(fault("a user name must not contain a colon")),
        user => Ok(format!("{user}:{}", bcrypt(c, c.text(1)?)?).into()),
    }),
    fixed("encryptAES", 2, |c| {
        let (password, plain) = (c.text(0)?, c.text(1)?);
        if plain.is_empty() {
            return Ok("".into());
        }
        c.budget().room_for(plain.len() * 3)?;
        let sealed = encrypt(password, plain, random::bytes(c)?).map_err(|_| fault("encryption failed"))?;
        Ok(data_encoding::BASE64.encode(&sealed).into())
    }),
    fixed("decryptAES", 2, |c| {
        let plain = decrypt(c.text(0)?, decode_base64(c.text(1)?)?);
        plain.map(Value::string).map_err(|_| fault("the text cannot be decrypted with this password"))
    }),
];

const BCRYPT_COST: u32 = 10;
const BCRYPT_PASSWORD_BYTES: usize = 72;
const BLOCK: usize = 16;

fn bcrypt(call: &Call, password: &[u8]) -> Result<String> {
    if password.len() > BCRYPT_PASSWORD_BYTES {
        return Err(fault(format!("the password is longer than {BCRYPT_PASSWORD_BYTES} bytes")));
    }
    let hash =
        bcrypt::hash_with_salt(password, BCRYPT_COST, random::bytes(call)?).map_err(|_| fault("hashing failed"))?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA))
}

/// Sprig derives nothing: the key is the password, cut or filled with zeros.
fn key(password: &[u8]) -> Result<UnboundCipherKey, Unspecified> {
    UnboundCipherKey::new(&AES_256, &password.iter().copied().chain([0; 32]).take(32).collect::<Vec<_>>())
}

fn encrypt(password: &[u8], plain: &[u8], iv: [u8; BLOCK]) -> Result<Vec<u8>, Unspecified> {
    let mut sealed = plain.to_vec();
    let key = PaddedBlockEncryptingKey::cbc_pkcs7(key(password)?)?;
    key.less_safe_encrypt(&mut sealed, EncryptionContext::Iv128(iv.into()))?;
    Ok([&iv[..], &sealed].concat())
}

fn decrypt(password: &[u8], mut sealed: Vec<u8>) -> Result<Vec<u8>, Unspecified> {
    if sealed.is_empty() {
        return Ok(sealed);
    }
    let (iv, blocks) =
        sealed.split_first_chunk_mut::<BLOCK>().filter(|(_, blocks)| !blocks.is_empty()).ok_or(Unspecified)?;
    let key = PaddedBlockDecryptingKey::cbc_pkcs7(key(password)?)?;
    Ok(key.decrypt(blocks, DecryptionContext::Iv128((*iv).into()))?.to_vec())
}
