use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

/// Hides secret values in text that others wrote, such as the API server's errors.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Mask {
    /// Longest first, so that a value containing another is hidden whole.
    values: Vec<String>,
}

/// Shorter values are hidden only as whole words, or they would shred every message.
const SHORTEST_INSIDE_A_WORD: usize = 6;

impl Mask {
    pub fn add(&mut self, secret: &[u8]) {
        self.insert(STANDARD.encode(secret));
        if let Ok(text) = std::str::from_utf8(secret) {
            self.insert(text.trim().to_owned());
            // Errors quote values with their escapes.
            self.insert(Value::from(text).to_string().trim_matches('"').to_owned());
        }
    }

    /// Adds the values of a Secret whose `stringData` is folded into `data`.
    pub fn add_secret(&mut self, secret: &Value) {
        for value in secret["data"].as_object().into_iter().flat_map(|data| data.values()).filter_map(Value::as_str) {
            self.insert(value.to_owned());
            if let Ok(bytes) = STANDARD.decode(value) {
                self.add(&bytes);
            }
        }
    }

    fn insert(&mut self, value: String) {
        let order = |known: &String| value.len().cmp(&known.len()).then_with(|| known.cmp(&value));
        if let (false, Err(at)) = (value.is_empty(), self.values.binary_search_by(order)) {
            self.values.insert(at, value);
        }
    }

    pub fn apply(&self, text: &str) -> String {
        self.values.iter().fold(text.to_owned(), |text, value| hide(&text, value))
    }

    pub fn absorb(&mut self, other: &Self) {
        *self = std::mem::take(&mut self.values).into_iter().chain(other.values.iter().cloned()).collect();
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }
}

/// Takes exactly these texts, and sorts once: inserting many one by one takes quadratic time.
impl FromIterator<String> for Mask {
    fn from_iter<I: IntoIterator<Item = String>>(values: I) -> Self {
        let mut values: Vec<_> = values.into_iter().filter(|value| !value.is_empty()).collect();
        values.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        values.dedup();
        Self { values }
    }
}

fn hide(text: &str, value: &str) -> String {
    let mut hidden = String::with_capacity(text.len());
    let mut copied = 0;
    for (at, _) in text.match_indices(value) {
        let end = at + value.len();
        let inside_a_word =
            text[..at].ends_with(char::is_alphanumeric) || text[end..].starts_with(char::is_alphanumeric);
        if value.len() >= SHORTEST_INSIDE_A_WORD || !inside_a_word {
            hidden.push_str(&text[copied..at]);
            hidden.push_str("***");
            copied = end;
        }
    }
    hidden + &text[copied..]
}

impl std::fmt::Debug for Mask {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Mask({} values)", self.values.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_hidden_plain_encoded_and_escaped() {
        let mut mask = Mask::default();
        mask.add_secret(
            &serde_json::json!({"data": {"a": STANDARD.encode("top\nsecret"), "b": STANDARD.encode("in")}}),
        );
        let text = format!(r#"invalid "top\nsecret", {} and "in""#, STANDARD.encode("top\nsecret"));
        assert_eq!(mask.apply(&text), r#"invalid "***", *** and "***""#);
    }
}
