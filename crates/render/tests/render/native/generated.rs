//! Seeded random charts: values with nulls at every level, globals, subcharts, aliases, conditions, tags and schemas.

use serde_json::{Map, Value, json};
use tidewright_render::{Files, Request};

use super::{Verdict, compare};

struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % end
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    fn table(&mut self, depth: usize) -> Value {
        let mut table = Map::new();
        for _ in 0..self.below(4) {
            match self.pick(&["a", "b", "on", "t", "t", "u"]) {
                key @ ("t" | "u") if depth > 0 && self.below(20) > 0 => table.insert(key.into(), self.table(depth - 1)),
                key => table.insert(
                    key.into(),
                    self.pick(&json!([null, null, true, false, 1, "x", [{"k": null}]]).as_array().unwrap()[..]),
                ),
            };
        }
        table.into()
    }

    fn values(&mut self, subcharts: &[&[&str]]) -> Value {
        let mut values = self.table(2);
        if self.below(3) > 0 {
            values["global"] = self.table(3);
        }
        if self.below(5) == 0 {
            values["tags"] = self.table(0);
        }
        for name in subcharts.first().copied().unwrap_or_default() {
            match self.below(40) {
                0 => values[name] = Value::Null,
                1..20 => values[name] = self.values(&subcharts[1..]),
                _ => {}
            }
        }
        values
    }

    fn schema(&mut self, depth: usize) -> Value {
        let mut schema = Map::new();
        for _ in 0..self.below(3) {
            let (key, rule) = match self.below(if depth > 0 { 12 } else { 6 }) {
                0 => ("type", self.pick(&[json!("object"), json!(["null", "integer", "object"]), json!("text")])),
                1 => ("required", self.pick(&[json!(["a"]), json!([]), json!(true)])),
                2 => ("enum", json!([1.0, "x", null, true])),
                3 => (self.pick(&["minimum", "maximum", "minLength", "minItems", "const"]), json!(self.below(3))),
                4 => ("pattern", json!(self.pick(&["^x$", "y", "(", "\\d"]))),
                5 => ("$ref", json!(self.pick(&["#/$defs/one", "#/$defs/one", "#/$defs/none"]))),
                6..9 => ("properties", json!({"a": self.schema(depth - 1), "t": self.schema(depth - 1)})),
                9 => (self.pick(&["items", "additionalProperties"]), self.schema(depth - 1)),
                _ => (self.pick(&["allOf", "anyOf", "oneOf"]), json!([self.schema(depth - 1), self.schema(depth - 1)])),
            };
            schema.insert(key.into(), rule);
        }
        schema.into()
    }

    fn chart(&mut self, path: &str, name: &str, subcharts: &[&[&str]], files: &mut Vec<(String, String)>) {
        let mut dependencies = Vec::new();
        if let Some([first, second, alias]) = subcharts.first().copied() {
            for name in [first, second].into_iter().take(self.below(3)) {
                self.chart(&format!("{path}charts/{name}/"), name, &subcharts[1..], files);
                for known_as in self.pick(&[&[name][..], &[name], &[name], &[alias], &[name, alias], &[]]) {
                    let condition = self.pick(&["", "$.on", "$.on,on", "global.on", "t.on, on"]).replace('$', known_as);
                    let alias = if known_as == &name { "" } else { known_as };
                    let tags = self.pick(&[&[][..], &[], &["a"], &["a", "on"]]);
                    let mut dependency = json!({"name": name, "version": "1.x", "alias": alias, "tags": tags});
                    dependency["condition"] = condition.into();
                    dependencies.push(dependency);
                }
            }
        }
        let metadata = json!({"apiVersion": "v2", "name": name, "version": "1.0.0", "dependencies": dependencies});
        let probe = "{{ with .Values.global }}{{ with .t }}{{ if kindIs `map` . }}{{ $_ := set . $.Chart.Name 1 }}\
            {{ if kindIs `map` .t }}{{ $_ := set .t $.Chart.Name 1 }}{{ end }}{{ end }}{{ end }}{{ end }}\
            {apiVersion: v1, kind: Probe, metadata: {name: a}, values: {{ toJson .Values }}, chart: {{ toJson .Chart }} }";
        files.push((format!("{path}Chart.yaml"), metadata.to_string()));
        files.push((format!("{path}values.yaml"), self.values(subcharts).to_string()));
        files.push((format!("{path}templates/probe.yaml"), probe.into()));
        if self.below(8) == 0 {
            let mut schema = self.schema(2);
            schema["$defs"] = json!({"one": self.schema(1)});
            schema["$schema"] = self
                .pick(&["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"])
                .into();
            files.push((format!("{path}values.schema.json"), schema.to_string()));
        }
    }
}

#[tokio::test]
async fn values_reach_every_subchart_as_in_helm() {
    const SUBCHARTS: &[&[&str]] = &[&["one", "two", "other"], &["deep", "deeper", "again"]];
    let count = std::env::var("GENERATED_CHARTS").map_or(80, |count| count.parse().unwrap());
    let mut same = 0;
    for seed in 0..count {
        let (mut random, mut files) = (Random(seed), Vec::new());
        random.chart("", "root", SUBCHARTS, &mut files);
        let values = random.values(SUBCHARTS);
        let request = Request {
            files: Files::from_pairs(files.clone()).unwrap(),
            values: values.clone(),
            ..crate::support::request(&[])
        };
        files.retain(|(name, _)| !name.ends_with("probe.yaml"));
        match compare(request).await {
            Verdict::Same => same += 1,
            Verdict::LeftToHelm(reason) => println!("seed {seed} is left to Helm: {reason}"),
            Verdict::Differs(what) => panic!("seed {seed}: {what}\ngiven: {values}\n{files:?}"),
        }
    }
    println!("{same} of {count} were rendered without Helm");
    assert!(same > count / 3, "only {same} of {count} were rendered without Helm");
}
