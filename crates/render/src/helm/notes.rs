//! A chart's `NOTES.txt`, which `helm template` renders and then drops.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;

const NOTES: &str = "templates/NOTES.txt";
/// A name that starts with `_` runs only where it is included.
const MOVED: &str = "templates/_NOTES.txt";
/// Helm runs templates in descending order, so this one comes right after the notes.
const PRINTER: &str = "templates/NOTES.tidewright";

/// The notes still run once and in their turn, since they may read or change what other templates share.
pub fn capture(files: &mut Vec<(String, Bytes)>) {
    let Some((name, _)) = files.iter_mut().find(|(name, _)| name == NOTES) else { return };
    *name = MOVED.to_owned();
    let keep = r#"{{ $text := include (print .Template.BasePath "/_NOTES.txt") . }}
        {{- $_ := set . "tidewrightNotes" $text }}{{ $text }}"#;
    let print = r##"# {{ get . "tidewrightNotes" | replace "<no value>" "" | b64enc }}
        {{- $_ := unset . "tidewrightNotes" }}"##;
    files.extend([(NOTES.to_owned(), keep.into()), (PRINTER.to_owned(), print.into())]);
}

/// The notes, if this file of Helm's output holds them.
pub fn read(name: &str, content: &[u8]) -> Option<String> {
    name.split_once('/').filter(|(_, within_chart)| *within_chart == PRINTER)?;
    let encoded = str::from_utf8(content).ok()?.rsplit('#').next()?;
    Some(String::from_utf8_lossy(&STANDARD.decode(encoded.trim()).ok()?).into_owned())
}

pub fn with_own_name(complaint: &str) -> String {
    complaint.replace(MOVED, NOTES)
}
