//! Keeps secret values out of messages. Helm, Kustomize and a template's `fail` all quote their input freely.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use parking_lot::Mutex;
use serde_json::Value;
use tidewright_engine::Mask;

/// Masking anything shorter would shred every message, and give the value away by the gaps.
const SHORTEST_SECRET: usize = 4;
/// In characters. Status messages and events have little room.
const LONGEST_MESSAGE: usize = 2000;
const MASK: &str = "***";

#[derive(Default)]
pub struct Secrets(Mutex<BTreeSet<String>>);

impl Secrets {
    /// Covers the value and each of its lines, as they are and quoted, and the value in base64.
    pub fn add(&self, secret: &str) {
        if secret.len() < SHORTEST_SECRET {
            return;
        }
        let mut known = self.0.lock();
        known.insert(BASE64.encode(secret));
        for line in secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_SECRET) {
            let quoted = Value::from(line).to_string();
            let escaped = &quoted[1..quoted.len() - 1];
            let as_go_json = escaped.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
            let in_single_quotes = [line.replace('\'', "''"), escaped.replace("\\\"", "\"").replace('\'', "\\'")];
            known.extend([line.to_owned(), escaped.to_owned(), as_go_json].into_iter().chain(in_single_quotes));
        }
    }

    pub fn add_leaves(&self, value: &Value) {
        match value {
            Value::String(text) => self.add(text),
            Value::Number(number) => {
                self.add(&number.to_string());
                // Go prints a number from a values file as a float.
                let scientific = format!("{:e}", number.as_f64().unwrap_or_default());
                if let Some((digits, _)) =
                    scientific.split_once('e').filter(|(digits, _)| digits.len() > SHORTEST_SECRET)
                {
                    self.add(digits);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.add_leaves(item)),
            Value::Object(entries) => entries.values().for_each(|item| self.add_leaves(item)),
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Covers what the object holds, if it is a Secret.
    pub fn add_object(&self, object: &Value) {
        if object["kind"] != "Secret" {
            return;
        }
        self.add_leaves(&object["stringData"]);
        self.add_leaves(&object["data"]);
        for encoded in object["data"].as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str()) {
            self.add(&String::from_utf8_lossy(&BASE64.decode(encoded).unwrap_or_default()));
        }
    }

    /// Covers a file of unknown format: its lines, and the values of those that read `key=value`.
    pub fn add_file(&self, content: &[u8]) {
        let text = String::from_utf8_lossy(content);
        self.add(&text);
        text.lines().filter_map(|line| line.split_once('=')).for_each(|(_, value)| self.add(value.trim()));
    }

    pub fn to_mask(&self) -> Mask {
        self.0.lock().iter().cloned().collect()
    }

    /// The message without secrets, on one line, without control characters, and not too long.
    pub fn presentable(&self, message: &str) -> String {
        let mut hidden = vec![false; message.len()];
        for secret in self.0.lock().iter() {
            message.match_indices(secret).for_each(|(start, _)| hidden[start..start + secret.len()].fill(true));
        }
        let mut masked = String::new();
        for (offset, character) in message.char_indices() {
            match (hidden[offset], offset > 0 && hidden[offset - 1]) {
                (true, true) => {}
                (true, false) => masked.push_str(MASK),
                (false, _) => masked.push(if character.is_control() { ' ' } else { character }),
            }
        }
        let mut line = masked.split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some((end, _)) = line.char_indices().nth(LONGEST_MESSAGE) {
            line.replace_range(end.., "...");
        }
        line
    }
}
