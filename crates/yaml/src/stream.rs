//! Cuts a stream at its `---` lines. kubectl does this before it parses, so anchors do not reach across them.

use crate::Error;

const BYTE_ORDER_MARK: char = '\u{FEFF}';
const BARE_CARRIAGE_RETURN: &str =
    "lines end in a bare carriage return, which hides `---` from kubectl and Helm; save the file with LF or CRLF";

/// The text between two separators.
#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub text: &'a str,
    /// How many lines of the stream come before it.
    pub lines_before: usize,
}

pub fn sections(text: &str) -> Result<Vec<Section<'_>>, Error> {
    let mut sections = Vec::new();
    let mut add = |text, lines_before| {
        let text = str::trim_start_matches(text, BYTE_ORDER_MARK);
        if !text.trim_ascii().is_empty() {
            sections.push(Section { text, lines_before });
        }
    };
    let (mut start, mut lines_before, mut offset) = (0, 0, 0);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        // kubectl sees no separator there, and reads only the first document.
        if line.trim_end().contains('\r') && hides_a_separator(line) {
            return Err(Error::new(index + 1, 1, BARE_CARRIAGE_RETURN));
        }
        if let Some(rest) = line.trim_start_matches(BYTE_ORDER_MARK).strip_prefix("---") {
            let rest = rest.trim();
            if !rest.is_empty() && !rest.starts_with('#') {
                return Err(Error::new(index + 1, 4, "only a comment may follow `---` on its line"));
            }
            add(&text[start..offset], lines_before);
            (start, lines_before) = (offset + line.len(), index + 1);
        }
        offset += line.len();
    }
    add(&text[start..], lines_before);
    Ok(sections)
}

/// For a line with bare carriage returns in it. A `---` that only comments precede separates nothing, unless it starts
/// the line, where all the rest would be taken for its comment.
fn hides_a_separator(line: &str) -> bool {
    let line = line.trim_start_matches(BYTE_ORDER_MARK);
    let is_content = |part: &str| !part.trim().is_empty() && !part.trim().starts_with('#') && !part.starts_with("---");
    let mut parts = line.split('\r');
    parts.any(is_content) && (line.starts_with("---") || parts.any(|part| part.starts_with("---")))
}
