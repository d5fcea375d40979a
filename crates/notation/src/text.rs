//! Keeps text from a cluster, a source or a server from passing for ours, in a terminal, a log or a status.

use std::borrow::Cow;

/// Whether it moves the cursor, ends a line or changes the direction of the text after it.
pub fn steers(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// With those characters spelled out, as in `\n` and `\u{202e}`. Doing it twice changes nothing more.
pub fn visible(text: &str) -> Cow<'_, str> {
    spelled(text, steers, |character| character.escape_default().to_string())
}

/// The same JSON value, with those characters escaped that JSON lets stand in a string.
pub fn visible_json(json: &str) -> Cow<'_, str> {
    spelled(json, |character| character > ' ' && steers(character), |character| format!("\\u{:04x}", character as u32))
}

fn spelled(text: &str, must_be_spelled: fn(char) -> bool, spell: fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(must_be_spelled) {
        return text.into();
    }
    let piece = |character| if must_be_spelled(character) { spell(character) } else { character.to_string() };
    text.chars().map(piece).collect()
}
