//! Wildcard patterns, translated to regular expressions so that matching takes linear time.

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// `*` matches any text, as much as it can.
    ShellLongest,
    /// `*` matches any text, as little as it can.
    ShellShortest,
    /// `*` stops at `/`, and `**` does not where it is a whole segment.
    GitIgnore,
    /// `*` stops at `/`, and only `^` negates a class.
    GoPath,
    /// `*` stops at `/`, `**` never does, and `{a,b}` offers alternatives.
    FileList,
    /// `*` matches any text, `{a,b}` offers alternatives, and a `[` must be closed.
    OcmName,
    /// Likewise, but `*` stops at `/`.
    OcmPath,
}

/// Matches whole texts. `None` if the pattern is malformed or too large.
pub fn compile(pattern: &str, dialect: Dialect) -> Option<regex::Regex> {
    regex::RegexBuilder::new(&format!("^{}$", to_regex(pattern, dialect))).size_limit(1 << 20).build().ok()
}

/// An expression without anchors. It fails to compile if the pattern is malformed.
pub fn to_regex(pattern: &str, dialect: Dialect) -> String {
    let crosses_slashes = matches!(dialect, Dialect::ShellLongest | Dialect::ShellShortest | Dialect::OcmName);
    let mut regex = String::from("(?s:");
    let mut open_braces = 0;
    let mut rest = pattern;
    while let Some(first) = rest.chars().next() {
        let before = &pattern[..pattern.len() - rest.len()];
        let starts_segment = before.is_empty() || before.ends_with('/');
        let (length, piece): (usize, String) = match (first, dialect) {
            ('*', Dialect::ShellLongest | Dialect::OcmName) => (1, ".*".into()),
            ('*', Dialect::ShellShortest) => (1, ".*?".into()),
            ('*', Dialect::GitIgnore) if starts_segment && rest.starts_with("**/") => (3, "(?:.*/)?".into()),
            ('*', Dialect::GitIgnore) if starts_segment && rest == "**" => (2, ".+".into()),
            ('*', Dialect::FileList) if rest.starts_with("**") => (2, ".*".into()),
            ('*', _) => (1, "[^/]*".into()),
            ('?', _) => (1, if crosses_slashes { "." } else { "[^/]" }.into()),
            ('[', Dialect::OcmName | Dialect::OcmPath) => class(rest, dialect).unwrap_or((rest.len(), "[".into())),
            ('[', _) => class(rest, dialect).unwrap_or((1, "\\[".into())),
            ('{', Dialect::FileList | Dialect::OcmName | Dialect::OcmPath) => {
                open_braces += 1;
                (1, "(?:".into())
            }
            (',', _) if open_braces > 0 => (1, "|".into()),
            ('}', _) if open_braces > 0 => {
                open_braces -= 1;
                (1, ")".into())
            }
            ('\\', _) => {
                rest[1..].chars().next().map_or((1, literal('\\')), |next| (1 + next.len_utf8(), literal(next)))
            }
            _ => (first.len_utf8(), literal(first)),
        };
        regex.push_str(&piece);
        rest = &rest[length..];
    }
    regex + ")"
}

fn literal(character: char) -> String {
    regex::escape(character.encode_utf8(&mut [0; 4]))
}

/// The length and translation of the `[...]` that `text` starts with, if it is closed.
fn class(text: &str, dialect: Dialect) -> Option<(usize, String)> {
    let is_negated = text[1..].starts_with('^') || dialect != Dialect::GoPath && text[1..].starts_with('!');
    let start = 1 + usize::from(is_negated);
    // A `]` that comes first is a member.
    let end = start + text[start..].char_indices().skip(1).find(|(_, character)| *character == ']')?.0;
    let members: String =
        text[start..end].chars().map(|member| if member == '-' { "-".into() } else { literal(member) }).collect();
    Some((end + 1, format!("[{}{members}]", if is_negated { "^" } else { "" })))
}
