//! JSON byte for byte as Go's `encoding/json` writes it, for digests that must equal those of Go programs.
//!
//! Fields and keys are written in the order given. Go sorts the keys of maps, so pass those as `BTreeMap`.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use sha2::{Digest, Sha256};

/// SHA-256, in lower-case hex, of the arguments as one JSON array. Pass them as a tuple or an array:
/// `digest(&(url, digest, revision))`, or `digest(&[data])` for a single one.
///
/// # Panics
/// If the type has no JSON form, such as a map whose keys are lists. No value of a JSON-shaped type does this.
pub fn digest<T: Serialize + ?Sized>(arguments: &T) -> String {
    let mut hasher = Sha256::new();
    write(&mut hasher, arguments);
    hex::encode(hasher.finalize())
}

/// Compact JSON. Panics as [`digest`] does.
pub fn to_string<T: Serialize + ?Sized>(value: &T) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes, value);
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

/// SHA-256 of raw bytes, in lower-case hex.
pub fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn write<T: Serialize + ?Sized>(sink: impl Write, value: &T) {
    value.serialize(&mut Serializer::with_formatter(sink, GoFormatter)).expect("the type has a JSON form");
}

struct GoFormatter;

impl Formatter for GoFormatter {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, sink: &mut W, fragment: &str) -> io::Result<()> {
        let mut written = 0;
        for (at, character) in fragment.char_indices() {
            if matches!(character, '<' | '>' | '&' | '\u{2028}' | '\u{2029}') {
                write!(sink, "{}\\u{:04x}", &fragment[written..at], u32::from(character))?;
                written = at + character.len_utf8();
            }
        }
        sink.write_all(&fragment.as_bytes()[written..])
    }

    fn write_f64<W: Write + ?Sized>(&mut self, sink: &mut W, value: f64) -> io::Result<()> {
        let size = value.abs();
        let is_scientific = size >= 1e21 || (size > 0.0 && size < 1e-6);
        let shortest = if is_scientific { format!("{value:e}") } else { value.to_string() };
        // Between two equally short forms Rust picks the higher and Go the even one, as Rust does at a set precision.
        let places =
            shortest.split_once('.').map_or(0, |(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count());
        let even = if is_scientific { format!("{value:.places$e}") } else { format!("{value:.places$}") };
        let text = if places > 0 && even.parse() == Ok(value) { even } else { shortest };
        sink.write_all(if size >= 1e21 { text.replace('e', "e+") } else { text }.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use k8s_openapi::ByteString;

    use super::*;

    #[test]
    fn markup_and_line_separators_are_escaped() {
        assert_eq!(
            to_string("<a>&\u{2028}\u{2029}é\"\\\n\u{8}\u{1f}/"),
            r#""\u003ca\u003e\u0026\u2028\u2029é\"\\\n\b\u001f/""#
        );
    }

    #[test]
    fn numbers_that_go_wrote_are_written_back_unchanged() {
        let written = "[1,-0,0.000001,1e-7,-1.5e-10,100000000000000000000,1e+21,1.7976931348623157e+308,\
            0.30000000000000004,2.2250738585072014e-308,123456789.12345679,610752004749714.2,9223372036854775807]";
        assert_eq!(to_string(&serde_json::from_str::<serde_json::Value>(written).unwrap()), written);
        assert_eq!(to_string(&2.0), "2");
    }

    #[test]
    fn arguments_are_hashed_as_one_array_with_bytes_in_base64() {
        let data = BTreeMap::from([("key", ByteString(b"hi".to_vec()))]);
        assert_eq!(digest(&[data]), sha256_hex(br#"[{"key":"aGk="}]"#));
        assert_eq!(digest(&("a", 1, None::<bool>)), sha256_hex(br#"["a",1,null]"#));
        assert_eq!(sha256_hex(b"abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    }
}
