//! Seeded random input for the parsers. `FUZZ_CASES` sets how much each gets. None may panic, and each has a property.

mod manifests;
mod sources;
mod versions;

use fastrand::Rng;
use serde_json::{Value, json};

/// `case` says whether its input was accepted. Enough must be, or the property would be about nothing.
fn for_seeds(case: impl Fn(&mut Rng) -> bool) {
    let cases = crate::setting("FUZZ_CASES", 1000);
    let is_accepted = |seed: &u64| {
        let run = std::panic::AssertUnwindSafe(|| case(&mut Rng::with_seed(*seed)));
        std::panic::catch_unwind(run).unwrap_or_else(|_| panic!("seed {seed} fails"))
    };
    let accepted = (0..cases).filter(is_accepted).count() as u64;
    assert!(accepted > cases / 50, "only {accepted} of {cases} inputs were accepted");
}

/// Up to `most` of the pieces, which `|` separates. `¦` stands for that sign itself.
fn soup(rng: &mut Rng, pieces: &str, most: usize) -> String {
    let pieces: Vec<_> = pieces.split('|').collect();
    (0..rng.usize(1..=most)).map(|_| pieces[rng.usize(..pieces.len())].replace('¦', "|")).collect()
}

fn odd_value(rng: &mut Rng) -> Value {
    let text =
        soup(rng, "/|,|0|-1|99999|spec|metadata|labels|~1|~|[|\"|]|é|\n|\0|true|once|1h|k:|f:|{|}|.|pre-delete", 4);
    let choices = [
        json!(null),
        json!(true),
        json!(-1),
        json!(i64::MIN),
        json!(u64::MAX),
        json!(1e300),
        json!([]),
        json!({}),
        json!([null]),
        json!([[]]),
        json!({&text: {}}),
        json!(""),
        json!(text),
    ];
    choices[rng.usize(..choices.len())].clone()
}

/// Replaces, removes or adds one value somewhere in the tree.
fn damage(rng: &mut Rng, value: &mut Value) {
    let goes_deeper = rng.u8(..5) > 0;
    match value {
        Value::Object(map) if !map.is_empty() && goes_deeper => {
            let name = map.keys().nth(rng.usize(..map.len())).unwrap().clone();
            if rng.u8(..10) == 0 { drop(map.remove(&name)) } else { damage(rng, &mut map[&name]) }
        }
        Value::Array(items) if !items.is_empty() && goes_deeper => {
            let at = rng.usize(..items.len());
            if rng.u8(..10) == 0 { items.push(items[at].clone()) } else { damage(rng, &mut items[at]) }
        }
        _ => *value = odd_value(rng),
    }
}

fn damaged(rng: &mut Rng, mut value: Value) -> Value {
    (0..rng.u8(1..4)).for_each(|_| damage(rng, &mut value));
    value
}
