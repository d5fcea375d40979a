//! Other people's charts.

use std::path::Path;

use serde_json::{Value, json};
use tidewright_render::{Files, Request, SourceLimits, parse_values};

use super::{Verdict, compare};

/// The defaults with every `enabled` and `create` that `is_chosen` picks turned over.
fn switched(defaults: &Value, is_chosen: &mut impl FnMut() -> bool) -> Option<Value> {
    let entries = defaults.as_object()?.iter().filter_map(|(key, value)| match (key.as_str(), value) {
        ("enabled" | "create", Value::Bool(is_on)) => is_chosen().then(|| (key.clone(), json!(!is_on))),
        _ => Some((key.clone(), switched(value, is_chosen)?)),
    });
    Some(entries.collect::<serde_json::Map<_, _>>()).filter(|all| !all.is_empty()).map(Value::Object)
}

#[tokio::test]
#[ignore = "make oracle"]
async fn public_charts_render_as_in_helm() {
    let given = std::env::var("ORACLE_CHARTS").expect("ORACLE_CHARTS names a chart or a directory of charts");
    let beneath = std::fs::read_dir(&given).unwrap().map(|entry| entry.unwrap().path());
    let mut charts: Vec<_> =
        beneath.chain([Path::new(&given).into()]).filter(|it| it.join("Chart.yaml").exists()).collect();
    charts.sort();
    let (mut same, mut by_default, mut differences) = (0, 0, Vec::new());
    for chart in &charts {
        let files = Files::from_directory(chart, SourceLimits::default()).unwrap();
        let defaults = files.get("values.yaml").and_then(|text| parse_values("", text).ok()).unwrap_or_default();
        for every in [0, 2, 3, 5] {
            let mut count = 0_usize;
            let mut is_chosen = || (count += 1, count.checked_rem(every) == Some(0)).1;
            let values = switched(&defaults, &mut is_chosen).unwrap_or_default();
            let request = Request { files: files.clone(), values, ..crate::support::request(&[]) };
            match compare(request).await {
                Verdict::Same => (same, by_default) = (same + 1, by_default + usize::from(every == 0)),
                Verdict::LeftToHelm(reason) => println!("{} ({every}) is left to Helm: {reason}", chart.display()),
                Verdict::Differs(what) => differences.push(format!("{} ({every}): {what}", chart.display())),
            }
        }
    }
    println!("{same} renders without Helm equal Helm's; {by_default} of {} charts need none by default", charts.len());
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(!charts.is_empty());
}
