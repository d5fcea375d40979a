//! Base 64, base 32 and checksums.

use aws_lc_rs::digest;
use data_encoding::{BASE32, BASE64, Encoding, HEXLOWER};

use super::{Call, Function, fixed};
use crate::error::{Result, fault};
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("b64enc", 1, |c| encode(c, &BASE64)),
    fixed("b32enc", 1, |c| encode(c, &BASE32)),
    fixed("b64dec", 1, |c| decode_base64(c.text(0)?).map(Value::string)),
    fixed("b32dec", 1, |c| {
        decode(c.text(0)?, &BASE32).map(Value::string).ok_or_else(|| fault("the text is not base 32"))
    }),
    fixed("sha1sum", 1, |c| checksum(c, &digest::SHA1_FOR_LEGACY_USE_ONLY)),
    fixed("sha256sum", 1, |c| checksum(c, &digest::SHA256)),
    fixed("sha512sum", 1, |c| checksum(c, &digest::SHA512)),
    fixed("adler32sum", 1, |c| Ok(adler32(c.text(0)?).to_string().into())),
];

fn encode(call: &Call, encoding: &Encoding) -> Result<Value> {
    call.budget().room_for(encoding.encode_len(call.text(0)?.len()))?;
    Ok(encoding.encode(call.text(0)?).into())
}

pub(super) fn decode_base64(text: &[u8]) -> Result<Vec<u8>> {
    decode(text, &BASE64).ok_or_else(|| fault("the text is not base 64"))
}

/// As Go does, ignores line breaks and spare bits, and refuses anything after the padding.
fn decode(text: &[u8], encoding: &Encoding) -> Option<Vec<u8>> {
    let mut lenient = encoding.specification();
    lenient.check_trailing_bits = false;
    lenient.ignore.push_str("\r\n");
    let is_padded_last = text.iter().skip_while(|byte| **byte != b'=').all(|byte| b"=\r\n".contains(byte));
    lenient.encoding().ok()?.decode(text).ok().filter(|_| is_padded_last)
}

fn checksum(call: &Call, algorithm: &'static digest::Algorithm) -> Result<Value> {
    Ok(HEXLOWER.encode(digest::digest(algorithm, call.text(0)?).as_ref()).into())
}

fn adler32(bytes: &[u8]) -> u32 {
    const MODULUS: u32 = 65521;
    let (mut sum, mut sum_of_sums) = (1, 0);
    for byte in bytes {
        sum = (sum + u32::from(*byte)) % MODULUS;
        sum_of_sums = (sum_of_sums + sum) % MODULUS;
    }
    sum_of_sums << 16 | sum
}
