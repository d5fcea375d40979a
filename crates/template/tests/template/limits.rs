//! A template cannot take more than its budget, whatever it does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;
use tidewright_template::{Engine, ErrorKind, Limits, Value};

use crate::render_within;

fn small() -> Limits {
    Limits {
        steps: 500_000,
        memory_bytes: 4 << 20,
        output_bytes: 1 << 20,
        time: Duration::from_secs(600),
        ..Limits::default()
    }
}

/// On a small stack, so that any recursion without a guard overflows it.
fn on_small_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

fn assert_stopped(limits: Limits, text: &str, reason: &str) {
    let error = on_small_stack(|| render_within(limits, text).map(|output| output.len())).expect_err(text);
    assert!(
        error.kind == ErrorKind::Limit && error.message.contains(reason) && error.line == 1,
        "{text:.200}: {error}"
    );
}

#[test]
fn endless_recursion_and_deep_nesting_are_errors() {
    for text in [
        "{{ define `a` }}{{ template `a` }}{{ end }}{{ template `a` }}",
        "{{ define `a` }}{{ (((include `a` .))) }}{{ end }}{{ include `a` . }}",
        "{{ $t := `{{ tpl . . }}` }}{{ tpl $t $t }}",
        &"{{ if 1 }}".repeat(100_000),
        &"{{ block `a` . }}".repeat(100_000),
        &format!("{{{{ {} }}}}", "(".repeat(100_000)),
    ] {
        assert_stopped(Limits::default(), text, "nested deeper");
    }
}

#[test]
fn a_long_chain_of_else_if_is_not_nesting() {
    let text = format!("{{{{ if 0 }}}}{}{{{{ else }}}}last{{{{ end }}}}", "{{ else if 0 }}".repeat(5000));
    assert_eq!(render_within(Limits::default(), text).unwrap(), b"last");
}

#[test]
fn a_map_that_contains_itself_cannot_be_walked() {
    let cycles = "{{ $a := dict }}{{ $b := dict }}{{ $_ := set $a `k` $a }}{{ $_ := set $b `k` $b }}";
    for action in [
        "$a",
        "toJson $a",
        "toYaml $a",
        "quote $a",
        "deepCopy $a",
        "deepEqual $a $b",
        "merge $a $b",
        "has $a (list $b)",
    ] {
        assert_stopped(small(), &format!("{cycles}{{{{ {action} }}}}"), "contains itself");
    }
}

#[test]
fn values_nested_very_deeply_are_freed_without_overflow() {
    let text = "{{ $x := 0 }}{{ range 50000 }}{{ $x = list (dict `k` $x) }}{{ end }}done";
    assert_eq!(on_small_stack(|| render_within(Limits::default(), text)).unwrap(), b"done");
}

#[test]
fn cycles_are_freed_with_their_engine() {
    // Memory is counted per thread, so the outer engine would be charged for what the inner ones leave behind.
    let mut outer = Engine::new(&json!({}), small());
    outer.register("inner", |_| {
        let text = "{{ $_ := set . `self` (list .) }}{{ $_ := set . `load` (repeat 1000000 `x`) }}";
        render_within(small(), text).map(Value::string).map_err(|error| error.to_string())
    });
    outer.parse("f", "{{ range 20 }}{{ inner }}{{ end }}").unwrap();
    assert_eq!(outer.render("f").unwrap().output, b"");
}

#[test]
fn growth_stops_at_the_memory_limit() {
    for action in [
        "repeat 9223372036854775807 `ab`",
        "until 9223372036854775807",
        "indent 1000000 (repeat 100000 \"\\n\")",
        "replace `` $long $long",
        "wrapWith 1 $long $long",
        "regexReplaceAll `.+` $long (repeat 10000 `$0`)",
        "join $long (until 10000)",
        "splitList `` $long",
        "randAlpha 9999999999",
        "randBytes 9999999999",
        "printf (repeat 1000 `%1000000[1]d`) 1",
        "fromJson (repeat 100000 `{\"a\":`)",
        "range 99 }}{{ $long = print $long $long }}{{ end",
        "range 99 }}{{ $long = quote $long `\\` $long }}{{ end",
        "$l := list 1 }}{{ range 99 }}{{ $l = concat $l $l }}{{ end",
        "$l := list $long }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ toJson $l",
        "range 99999 }}{{ $_ := set $ (print .) (print $long .) }}{{ end",
        "tpl (repeat 100000 `{{1}}`) .",
        "$l := repeat 100000 `a ` }}{{ range 100 }}{{ $l = list $l }}{{ end }}{{ toYaml $l | len",
    ] {
        assert_stopped(small(), &format!("{{{{ $long := repeat 100000 `x` }}}}{{{{ {action} }}}}"), "memory limit");
    }
}

#[test]
fn memory_that_was_freed_is_available_again() {
    let text = "{{ $l := list }}{{ range 2000 }}{{ $l = append $l . }}{{ end }}{{ len $l }}";
    assert_eq!(render_within(small(), text).unwrap(), b"2000");
}

#[test]
fn long_work_stops_at_the_step_limit() {
    for action in [
        "range 9223372036854775807 }}{{ end",
        "uniq (until 20000)",
        "$l := 1 }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ deepEqual $l $l",
        "regexMatch `(a|b){1000}c` (repeat 1000000 `a`)",
    ] {
        assert_stopped(small(), &format!("{{{{ {action} }}}}"), "steps");
    }
}

#[test]
fn an_endless_template_stops_at_the_time_limit() {
    let limits = Limits { steps: u64::MAX, time: Duration::from_millis(50), ..Limits::default() };
    assert_stopped(limits, "{{ range 9223372036854775807 }}{{ end }}", "time limit");
}

#[test]
fn the_output_limit_covers_all_files_together() {
    let mut engine = Engine::new(&json!({}), small());
    engine.parse("f", "{{ repeat 600000 `x` }}").unwrap();
    assert_eq!(engine.render("f").unwrap().output.len(), 600_000);
    assert!(engine.render("f").unwrap_err().message.contains("output limit"));
}

#[test]
fn setting_the_flag_cancels_a_running_render() {
    let flag = Arc::new(AtomicBool::new(false));
    let mut engine = Engine::new(&json!({}), Limits::default());
    engine.cancel_on(flag.clone());
    engine.register("cancel", |_| Ok(flag.swap(true, Ordering::Relaxed).into()));
    engine.parse("f", "{{ range 9999999999 }}{{ if eq . 100 }}{{ cancel }}{{ end }}{{ end }}").unwrap();
    assert_eq!(engine.render("f").unwrap_err().kind, ErrorKind::Cancelled);
}
