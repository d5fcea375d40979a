//! A chart's `NOTES.txt`, which `helm template` renders and then drops.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

const NOTES: &str = "templates/NOTES.txt";
/// A name that starts with `_` runs only where it is included.
const MOVED: &str = "templates/_NOTES.txt";
/// Helm runs templates in descending order, so this one comes right after the notes.
const PRINTER: &str = "templates/NOTES.tidewright";

/// Renames the notes, and gives the templates to add. The notes still run once and in their turn, since they may read or
/// change what other templates share.
pub fn capture<'a>(mut names: impl Iterator<Item = &'a mut String>) -> Vec<(&'static str, &'static str)> {
    let Some(name) = names.find(|name| *name == NOTES) else { return Vec::new() };
    *name = MOVED.to_owned();
    let keep = r#"{{ $text := include (print .Template.BasePath "/_NOTES.txt") . }}
        {{- $_ := set . "tidewrightNotes" $text }}{{ $text }}"#;
    let print = r##"# {{ get . "tidewrightNotes" | replace "<no value>" "" | b64enc }}
        {{- $_ := unset . "tidewrightNotes" }}"##;
    vec![(NOTES, keep), (PRINTER, print)]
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
