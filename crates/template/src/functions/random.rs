//! Random strings and numbers, from the system's secure source.

use super::{Call, Function, fixed};
use crate::error::{Result, fault};
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("randAlphaNum", 1, |c| string(c, u8::is_ascii_alphanumeric)),
    fixed("randAlpha", 1, |c| string(c, u8::is_ascii_alphabetic)),
    fixed("randNumeric", 1, |c| string(c, u8::is_ascii_digit)),
    fixed("randAscii", 1, |c| string(c, |byte| (b' '..=b'~').contains(byte))),
    fixed("randBytes", 1, |c| {
        c.budget().room_for(c.count(0)?.saturating_mul(3))?;
        let mut bytes = vec![0; c.count(0)?];
        fill(c, &mut bytes).map(|()| data_encoding::BASE64.encode(&bytes).into())
    }),
    fixed("randInt", 2, |c| match (c.int(0)?, c.int(1)?) {
        (least, end) if least < end => Ok(Value::int(least.wrapping_add_unsigned(below(c, end.abs_diff(least))?))),
        _ => Err(fault("the second number must be above the first")),
    }),
    fixed("shuffle", 1, shuffle),
    fixed("uuidv4", 0, uuid),
];

pub(super) fn fill(call: &Call, bytes: &mut [u8]) -> Result<()> {
    call.cannot_be_repeated();
    call.budget().step()?;
    aws_lc_rs::rand::fill(bytes).map_err(|_| fault("the system gives no random bytes"))
}

pub(super) fn bytes<const N: usize>(call: &Call) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    fill(call, &mut bytes).map(|()| bytes)
}

/// From 128 bits, so that the remainder favours no number measurably.
fn below(call: &Call, end: u64) -> Result<u64> {
    Ok((u128::from_le_bytes(bytes(call)?) % u128::from(end)) as u64)
}

fn string(call: &Call, is_wanted: fn(&u8) -> bool) -> Result<Value> {
    let length = call.int(0)?.max(0) as usize;
    call.budget().room_for(length)?;
    let mut text = Vec::new();
    while text.len() < length {
        text.extend(bytes::<256>(call)?.into_iter().filter(is_wanted));
    }
    text.truncate(length);
    Ok(Value::string(text))
}

fn shuffle(call: &Call) -> Result<Value> {
    call.budget().room_for(call.text(0)?.len() * 5)?;
    let mut chars: Vec<char> = call.str(0)?.chars().collect();
    for last in (1..chars.len()).rev() {
        chars.swap(last, below(call, last as u64 + 1)? as usize);
    }
    Ok(String::from_iter(chars).into())
}

fn uuid(call: &Call) -> Result<Value> {
    let mut bytes = bytes::<16>(call)?;
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| data_encoding::HEXLOWER.encode(&bytes[group])).join("-").into())
}
