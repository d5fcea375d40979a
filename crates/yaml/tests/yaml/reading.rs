//! The expected values are kubectl 1.34's.

use serde_json::{Value, json};
use tidewright_yaml::{MAX_DEPTH, documents, value};

fn read(text: &str) -> Value {
    value(text.as_bytes()).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

fn read_all(input: impl AsRef<[u8]>) -> Value {
    documents(input.as_ref()).unwrap().into_iter().map(|document| document.value).collect()
}

fn refusal(input: impl AsRef<[u8]>) -> String {
    documents(input.as_ref()).expect_err(&String::from_utf8_lossy(input.as_ref())).to_string()
}

#[test]
fn scalars_have_kubectls_types() {
    let table = [
        ("yes Yes YES on On y Y true True TRUE", json!(true)),
        ("no off OFF n N", json!(false)),
        ("0644 0o644 0O644", json!(420)),
        ("-0644", json!(-420)),
        ("007", json!(7)),
        ("089", json!(89)),
        ("0x1F", json!(31)),
        ("0b101 5.", json!(5)),
        ("1_000 1e3 1E3", json!(1000)),
        ("+12", json!(12)),
        ("1.5e3", json!(1500)),
        ("12e03", json!(12000)),
        ("1.0", json!(1)),
        ("-0 -0.0", json!(0)),
        ("1.10", json!(1.1)),
        (".5", json!(0.5)),
        ("1234e56", json!(1.234e59)),
        ("9007199254740993", json!(9007199254740993_i64)),
        ("9223372036854775807", json!(i64::MAX)),
        ("9223372036854775808", json!(9223372036854776000.0)),
        ("~ null Null NULL ", Value::Null),
        ("\"yes\"", json!("yes")),
    ];
    for (spellings, expected) in table {
        for spelling in spellings.split(' ') {
            assert_eq!(read(&format!("k: {spelling}"))["k"], expected, "{spelling}");
        }
    }
}

#[test]
fn near_misses_and_timestamps_stay_text_as_written() {
    let texts = "yEs|tRue|nil|=|<<|1e999|1:30|22:22|1.2.3|2024-01-02|2024-1-2|2024-01-02T03:04:05Z|2024-01-02 03:04:05|+inf|0x|++1";
    for text in texts.split('|') {
        assert_eq!(read(&format!("k: {text}"))["k"], text);
    }
}

#[test]
fn tags_decide_the_type() {
    let text = "[!!str 123, !!int \"7\", !!float 1, !!binary aGk=, !custom text, !!timestamp 2024-01-02, !x 1]";
    assert_eq!(read(text), json!(["123", 7, 1, "hi", "text", "2024-01-02", "1"]));
    assert_eq!(read("a: !!str\nb: &x\nc: *x"), json!({"a": "", "b": null, "c": null}));
}

#[test]
fn maps_are_read_as_kubectl_reads_them() {
    let table = [
        ("{80: a, 0644: b, 1.50: c, 1e3: d}", json!({"80": "a", "420": "b", "1.5": "c", "1000": "d"})),
        ("{on: a, n: b, 2024-01-02: c}", json!({"true": "a", "false": "b", "2024-01-02": "c"})),
        ("a: {p: 1}\na: {q: 2}", json!({"a": {"q": 2}})),
        (r#"{"a": {"p": 1}, "a": {"q": 2.0}}"#, json!({"a": {"q": 2}})),
        ("{y: a, yes: b}", json!({"true": "b"})),
        ("{1: a, \"1\": b}", json!({"1": "b"})),
        ("a: &x [1, null]\nb: *x", json!({"a": [1, null], "b": [1, null]})),
        ("\"<<\": {p: 1}", json!({"<<": {"p": 1}})),
        ("annotations:\ncreationTimestamp: null", json!({"annotations": null, "creationTimestamp": null})),
        ("a:\tb\nc: [\n1,\n2\n]\nd: \"x\ny\"", json!({"a": "b", "c": [1, 2], "d": "x y"})),
    ];
    for (text, expected) in table {
        assert_eq!(read(text), expected, "{text}");
    }
}

#[test]
fn the_later_of_a_key_and_a_merge_wins() {
    let merged = |body: &str| read(&format!("x: &x {{p: 1}}\nz: &z {{p: 2, q: 2}}\nm: {body}"))["m"].take();
    assert_eq!(merged("{<<: *x, p: 9}"), json!({"p": 9}));
    assert_eq!(merged("{p: 9, <<: *x}"), json!({"p": 1}));
    assert_eq!(merged("{<<: [*x, *z]}"), json!({"p": 1, "q": 2}));
}

#[test]
fn streams_are_cut_as_kubectl_cuts_them() {
    let both = json!([{"a": 1}, {"b": 2}]);
    for text in [
        "\u{FEFF}a: 1\n---\n\u{FEFF}b: 2",
        "\u{FEFF}---\na: 1\n\u{FEFF}---\nb: 2",
        "\u{FEFF}{\"a\": 1}{\"b\": 2}",
        "{\"a\": 1}\n{\"b\": 2}\n",
        "{\"a\": 1}\n---\n{\"b\": 2} # note",
        "{\"a\": 1}\n---\nb: 2",
        "{a: 1}\n--- # note\nb: 2",
        "a: 1\r\n---\r\nb: 2\r\n",
        "---\n---\n# note\n---\na: 1\n---\nnull\n---\nb: 2\n---\n",
        "a: 1\n...\n---\nb: 2",
    ] {
        assert_eq!(read_all(text), both, "{text:?}");
    }
    assert_eq!(read_all("# todo"), json!([]));
    assert_eq!(read(""), Value::Null);
}

#[test]
fn block_scalars_get_plain_and_final_newlines() {
    assert_eq!(read("a: |\r\n  x\r\n  ---\r\n  z"), json!({"a": "x\n---\nz\n"}));
}

#[test]
fn utf16_is_read_in_both_byte_orders() {
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        let input: Vec<u8> = "\u{FEFF}a: é😀\r\n".encode_utf16().flat_map(bytes_of).collect();
        assert_eq!(read_all(&input), json!([{"a": "é😀"}]));
        assert!(refusal(&input[..input.len() - 1]).contains("half a character"));
    }
}

#[test]
fn documents_know_their_first_line() {
    let found = documents(b"# note\na: 1\n---\n\n{\"b\":\n2}\n{\"c\": 3}\n---\n\n\nd: 4").unwrap();
    assert_eq!(found.iter().map(|document| document.line).collect::<Vec<_>>(), [2, 5, 7, 11]);
}

#[test]
fn bad_input_is_refused_with_its_line_and_without_its_content() {
    for (text, line) in [
        ("a: .inf", 1),
        ("a: .nan", 1),
        ("~: CANARY", 1),
        ("[CANARY]: 1", 1),
        ("a: &CANARY 1\n---\nb: *CANARY", 3),
        ("a: &x [*x]", 1),
        ("a:\n\tb: CANARY", 2),
        ("a: 1\n----\nb: 2", 2),
        ("a: 1\n--- {b: CANARY}", 2),
        ("a: 1\n...\nb: CANARY", 3),
        ("%YAML 1.1\n---\na: 1", 2),
        ("a: 1\n---\nb: !!int CANARY", 3),
        ("a: @CANARY", 1),
        ("a: {<<: CANARY}", 1),
        ("{\"a\": 1}\n{\"b\": CANARY}", 2),
    ] {
        let message = refusal(text);
        assert!(message.starts_with(&format!("line {line}, column ")), "{text:?}: {message}");
        assert!(!message.contains("CANARY") && !message.contains('@'), "{message}");
    }
    assert!(refusal(b"a: 1\nb: \xFF").starts_with("line 2, column 4"));
    assert!(value(b"a: 1\n---\nb: 2").unwrap_err().message.contains("one document"));
}

#[test]
fn nesting_is_bounded_in_yaml_json_and_through_aliases() {
    let nested = |depth: usize, core: &str| format!("{}{core}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(read(&nested(MAX_DEPTH, "")).is_array());
    for text in [
        nested(MAX_DEPTH + 1, ""),
        format!("{{\"a\": {}}}", nested(MAX_DEPTH, "")),
        format!("a: &x {}\nb: {}", nested(60, ""), nested(60, "*x")),
    ] {
        assert!(refusal(text).contains("nested more than"));
    }
    for text in [nested(100_000, ""), "- ".repeat(100_000), "{\"a\":".repeat(100_000)] {
        assert!(refusal(text).starts_with("line 1"));
    }
}

#[test]
fn aliases_that_multiply_are_refused_and_honest_ones_are_not() {
    let mut text = format!("a0: &a0 {}\n", "x".repeat(1000));
    for level in 1..12 {
        text += &format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
    }
    assert!(refusal(text).contains("aliases expand to more than 64 MiB"));
    assert_eq!(documents("a: &x {p: 1}\nb: [*x, *x]\n---\n".repeat(5000).as_bytes()).unwrap().len(), 5000);
}

#[test]
fn a_merge_key_may_have_its_tag() {
    for key in ["!!merge <<", "!!merge \"<<\"", "!<tag:yaml.org,2002:merge> <<", "! <<", "&k <<"] {
        assert_eq!(read(&format!("a: &a {{p: 1}}\nb:\n  {key}: *a\n  q: 2"))["b"], json!({"p": 1, "q": 2}), "{key}");
    }
    assert_eq!(read("!!str <<: {p: 1}"), json!({"<<": {"p": 1}}));
}

#[test]
fn bare_carriage_returns_end_lines_but_may_not_hide_a_separator() {
    for text in ["a: 1\rb: 2\r", "# note\r---\ra: 1\rb: 2\r"] {
        assert_eq!(read(text), json!({"a": 1, "b": 2}));
    }
    for text in ["---\ra: 1\r", "---\r# note\ra: 1\r", "a: 1\r---\rb: 2\r"] {
        assert!(refusal(text).contains("bare carriage return"), "{text:?}");
    }
}
