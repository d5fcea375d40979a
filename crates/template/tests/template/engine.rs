//! What the caller of an engine, and the reader of its errors, can rely on.

use serde_json::json;
use tidewright_template::{Engine, ErrorKind, Limits, Record, Value};

use crate::render;

fn output(engine: &Engine, name: &str) -> String {
    String::from_utf8(engine.render(name).unwrap().output).unwrap()
}

#[test]
fn files_share_definitions_and_changes_to_the_values() {
    let mut engine = Engine::new(&json!({"a": 1}), Limits::default());
    engine.parse("first", r#"{{ $_ := set . "b" 2 }}{{ template "t" }}{{ define "t" }}old{{ end }}"#).unwrap();
    engine.parse("second", r#"{{ define "t" }}new{{ end }}{{ . }} {{ include "first" . }}"#).unwrap();
    engine.parse("third", r#"{{ define "t" }} {{ end }}"#).unwrap();
    assert_eq!(output(&engine, "first"), "new");
    assert_eq!(output(&engine, "second"), "map[a:1 b:2] new");
    assert_eq!(engine.render("fourth").unwrap_err().to_string(), "fourth: there is no such template");
}

#[test]
fn other_delimiters_leave_braces_and_stray_bytes_alone() {
    let mut engine = Engine::new(&json!({"t": "<< 2 >>{{"}), Limits::default());
    engine.set_delimiters("<<", ">>");
    engine.parse("f", b"{{ x }}\xff <<- 1 ->> <</* c */>><<tpl .t .>>").unwrap();
    assert_eq!(engine.render("f").unwrap().output, b"{{ x }}\xff12{{");
}

#[test]
fn registered_functions_give_bytes_and_structs_and_errors_with_a_place() {
    let mut engine = Engine::new(&json!({}), Limits::default());
    engine.register("readFile", |arguments| match arguments.first().and_then(Value::as_str) {
        Some("a") => Ok(Value::bytes(*b"hi")),
        _ => Err("no such file".into()),
    });
    engine.register("object", |_| {
        let serialized = Some(Value::from_json_with_integers(&json!({"size": 1000000})));
        Ok(Record {
            type_name: "x.Object",
            fields: vec![("Size".into(), Value::int(5))],
            serialized,
            ..Record::default()
        }
        .into())
    });
    let text =
        r#"{{ $f := readFile "a" }}{{ $f }} {{ toString $f }} {{ printf "%s" $f }} {{ toJson $f }} {{ len $f }}"#;
    engine.parse("bytes", text).unwrap();
    engine.parse("struct", "{{ object.Size }} {{ toYaml object }} {{ object }}").unwrap();
    engine.parse("field", "{{ object.size }}").unwrap();
    engine.parse("absent", "\n{{ `b` | readFile }}").unwrap();
    assert_eq!(output(&engine, "bytes"), r#"[104 105] hi hi "aGk=" 2"#);
    assert_eq!(output(&engine, "struct"), "5 size: 1000000 {5}");
    assert_eq!(engine.render("field").unwrap_err().message, r#"type x.Object has no field or method "size""#);
    assert_eq!(engine.render("absent").unwrap_err().to_string(), "absent:2: readFile: no such file");
}

#[test]
fn an_error_names_the_innermost_file_and_line() {
    let mut engine = Engine::new(&json!({}), Limits::default());
    engine
        .parse(
            "helpers",
            "{{ define `h` }}\n{{ 1\n | required `a port is needed` | and .x | required `no x` }}{{ end }}",
        )
        .unwrap();
    engine.parse("a", "{{ tpl `{{ include \"h\" . }}` . }}").unwrap();
    engine.parse("b", "\n\n{{ tpl \"\\n{{ div 1 0 }}\" . }}").unwrap();
    assert_eq!(engine.render("a").unwrap_err().to_string(), "helpers:3: required: no x");
    assert_eq!(
        engine.render("b").unwrap_err().to_string(),
        "b:3: line 2 of the text given to tpl: div: division by zero"
    );
    let unclosed = engine.parse("c", "\n{{ if 1 }}\n\n").unwrap_err();
    assert_eq!((unclosed.kind, unclosed.line), (ErrorKind::Syntax, 2));
}

#[test]
fn refused_and_missing_functions_are_named_even_where_never_reached() {
    for name in ["env", "expandenv", "getHostByName", "derivePassword", "toToml", "misspelt"] {
        let error = render(&format!("{{{{ if false }}}}{{{{ {name} `a` }}}}{{{{ end }}}}")).unwrap_err();
        assert!(error.message.starts_with(&format!("function \"{name}\" is ")), "{error}");
    }
}

#[test]
fn text_from_values_is_not_quoted_when_it_fails_as_a_template() {
    for text in
        ["{{ hunter2 }}", "{{ $hunter2 }}", "{{ $hunter2 = 1 }}", "{{ .s.hunter2 }}", "{{ template \"hunter2\" }}"]
    {
        let error = render(&format!("{{{{ tpl `{text}` . }}}}")).unwrap_err().to_string();
        assert!(error.contains("given to tpl") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn only_randomness_and_the_clock_make_a_render_unrepeatable() {
    let is_repeatable = |action: &str| {
        let mut engine = Engine::new(&json!({}), Limits::default());
        engine.parse("f", format!("{{{{ {action} }}}}")).unwrap();
        engine.render("f").unwrap().repeatable
    };
    let varying = "now; ago 1; date `2006` 1.5; htmlDate nil; durationRound (toDate `` ``); randAlpha 1; randInt 1 9; \
        randBytes 1; shuffle `ab`; uuidv4; bcrypt `a`; encryptAES `a` `b`; genPrivateKey `ecdsa`; genCA `a` 1; \
        tpl `{{ now }}` .";
    for action in varying.split("; ") {
        assert!(!is_repeatable(action), "{action}");
    }
    for action in ["date `2006` 1", "toDate `2006` `2020`", "durationRound `1h`", "and false now", "keys ."] {
        assert!(is_repeatable(action), "{action}");
    }
}

#[test]
fn the_functions_that_helm_lacks_or_defines_otherwise_work() {
    for (action, expected) in [
        ("bitwiseShiftLeft 63 1", "9223372036854775808"),
        ("bitwiseShiftLeft 64 1", "0"),
        ("`256` | bitwiseShiftRight 4", "16"),
        ("list (bitwiseAnd 7 6 .n) (bitwiseOr 1 2 4) (bitwiseXor 1 3) bitwiseOr", "[2 7 2 0]"),
        ("parseIPv4Address `10.0.1.2`", "167772418"),
        ("parseIPv4Address `10.0.1.255` | add 1 | formatIPv4Address", "10.0.2.0"),
        ("list (fromYaml `[1]`) (mustFromYaml `a`) (fromJson `2`) (fromYaml ``)", "[[1] a 2 <nil>]"),
        ("tpl `{{ . }}` 5", "5"),
    ] {
        assert_eq!(render(&format!("{{{{ {action} }}}}")).unwrap(), expected, "{action}");
    }
    let failing = "fromYaml `a: [`; fromJson `{`; fromJsonArray `{}`; fromYamlArray `a: b`; toYaml (float64 `NaN`); \
        bitwiseOr -1; parseIPv4Address `1.2.3`; formatIPv4Address 4294967296; b64dec `!`; genPrivateKey `dsa`";
    for action in failing.split("; ") {
        let error = render(&format!("{{{{ {action} }}}}")).unwrap_err();
        assert!(error.message.starts_with(action.split(' ').next().unwrap()), "{error}");
    }
}
