use serde_json::{Value, json};
use tidewright_yaml::{documents, to_string, value};

/// The expected text is what `toYaml` of Helm 4.2 prints.
#[test]
fn output_equals_helms() {
    let input = json!({
        "a10": 1, "a2": 1000000.0, "a02": 1.5e30, "B": 1234567.5, "_x": 0.00001,
        "long": "aaaa bbbb cccc dddd eeee ffff gggg hhhh iiii jjjj kkkk llll mmmm nnnn oooo pppp qqqq rrrr ssss",
        "ml": ["a\nb", "a\n", "a\n\n", " a\nb", "a \nb", "\n", "a\tb", "é😀", "1:30", "2024-01-02", "<<", "=", "- a",
               "a: b", "", "it's: x", "---", "1e999", [], {}, [[1]], {"a": [1]}],
    });
    let expected = r#"_x: 1e-05
B: 1.2345675e+06
a2: 1000000
a02: 1.5e+30
a10: 1
long: aaaa bbbb cccc dddd eeee ffff gggg hhhh iiii jjjj kkkk llll mmmm nnnn oooo pppp
  qqqq rrrr ssss
ml:
- |-
  a
  b
- |
  a
- |+
  a

- |2-
   a
  b
- "a \nb"
- |2+

- "a\tb"
- "é\U0001F600"
- "1:30"
- "2024-01-02"
- <<
- =
- '- a'
- 'a: b'
- ""
- 'it''s: x'
- '---'
- 1e999
- []
- {}
- - - 1
- a:
  - 1
"#;
    assert_eq!(to_string(&input), expected);
}

#[test]
fn strings_that_look_like_other_types_are_quoted() {
    for text in ["no", "y", "0755", "12e03", "1_000", "~", ".inf", "0x1F", "2024-01-02T03:04:05Z", "2024-1-2 3:04:05"] {
        assert_eq!(to_string(&json!({text: text})), format!("\"{text}\": \"{text}\"\n"));
    }
}

struct Random(u64);

impl Random {
    const PIECES: &str = " ¦ ¦  ¦\n¦\n¦\t¦\r¦-¦---¦...¦:¦#¦?¦'¦\"¦\\¦<<¦yes¦n¦0¦1¦9¦e¦.¦_¦~¦*a¦&a¦!¦|¦>¦%¦[¦]¦{¦}¦,¦é¦😀¦\0¦\u{85}¦\u{A0}¦\u{FEFF}¦\u{2028}¦word¦a sentence that is long enough to be folded soon";

    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn text(&mut self, most_pieces: usize) -> String {
        let pieces: Vec<_> = Self::PIECES.split('¦').collect();
        (0..self.below(most_pieces)).map(|_| pieces[self.below(pieces.len())]).collect()
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 6 } else { 10 }) {
            0 => [json!(null), json!(true), json!(i64::MIN), json!(1e300), json!(-2.5e-7)][self.below(5)].clone(),
            1 => json!(self.below(10_000_000) as f64 + 0.25),
            2..=4 => self.text(5).into(),
            5 => format!("{} {}{}", "long text ".repeat(7), self.text(9), self.text(9)).into(),
            6 | 7 => (0..self.below(4)).map(|_| self.value(depth - 1)).collect(),
            _ => Value::Object((0..self.below(4)).map(|_| (self.text(6), self.value(depth - 1))).collect()),
        }
    }
}

#[test]
fn whatever_is_written_is_read_back_the_same() {
    for seed in 0..5000 {
        let original = json!([Random(seed).value(4)]);
        let text = to_string(&original);
        assert_eq!(value(text.as_bytes()), Ok(original), "seed {seed}:\n{text}");
    }
}

#[test]
fn random_text_is_refused_or_survives_a_round_trip() {
    for seed in 0..5000 {
        for document in documents(Random(seed).text(14).as_bytes()).unwrap_or_default() {
            let original = json!({"k": document.value});
            assert_eq!(value(to_string(&original).as_bytes()), Ok(original), "seed {seed}");
        }
    }
}
