//! Finds that values meet their schema, where that takes only its common keywords and a bounded number of steps.
//!
//! A library's validation cannot be stopped, and a few references can make it last for days.

use std::cell::Cell;
use std::collections::BTreeMap;

use regex::bytes::RegexBuilder;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::doubt::{Result, doubt};

const STEPS: usize = 200_000;
const STEPS_OF_A_PATTERN: usize = 500;
/// Of a name, a pattern or a constant, so that a step takes little time.
const LONGEST_TEXT: usize = 256;
const DEEPEST: usize = 64;
const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
/// Names that mean nothing to a validator, and that generators of charts' schemas write.
const REMARKS: [&str; 12] = [
    "default",
    "form",
    "hidden",
    "nullable",
    "render",
    "sliderMax",
    "sliderMin",
    "sliderStep",
    "sliderUnit",
    "example",
    "markdownDescription",
    "x-kubernetes-preserve-unknown-fields",
];

#[derive(Deserialize)]
#[serde(untagged)]
enum Schema {
    Constant(bool),
    Rules(Box<Rules>),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Types {
    One(String),
    Many(Vec<String>),
}

/// A keyword of the wrong type makes Helm refuse the schema, even where no value meets it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rules {
    #[serde(rename = "type", deserialize_with = "given")]
    types: Option<Types>,
    #[serde(rename = "enum", deserialize_with = "given")]
    choices: Option<Vec<Value>>,
    #[serde(rename = "const", deserialize_with = "given")]
    constant: Option<Value>,
    #[serde(rename = "$ref", deserialize_with = "given")]
    reference: Option<String>,
    properties: BTreeMap<String, Schema>,
    #[serde(deserialize_with = "given")]
    additional_properties: Option<Schema>,
    required: Vec<String>,
    #[serde(deserialize_with = "given")]
    items: Option<Schema>,
    #[serde(deserialize_with = "given")]
    pattern: Option<String>,
    #[serde(deserialize_with = "given")]
    minimum: Option<f64>,
    #[serde(deserialize_with = "given")]
    maximum: Option<f64>,
    min_length: usize,
    min_items: usize,
    #[serde(deserialize_with = "given")]
    all_of: Option<Vec<Schema>>,
    #[serde(deserialize_with = "given")]
    any_of: Option<Vec<Schema>>,
    #[serde(deserialize_with = "given")]
    one_of: Option<Vec<Schema>>,
    #[serde(rename = "$defs")]
    defs: BTreeMap<String, Schema>,
    definitions: BTreeMap<String, Schema>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

/// Does not take `null` for absence.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> std::result::Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

pub fn check(schema: &[u8], values: &Value) -> Result<()> {
    tidewright_budget::take(40 * schema.len())?;
    let root = serde_json::from_slice(schema).map_err(|_| doubt("values.schema.json is malformed"))?;
    let check = Check { root: &root, steps_left: Cell::new(STEPS) };
    match check.understands(&root, true).and_then(|()| check.accepts(&root, values, 0)) {
        Some(true) => Ok(()),
        Some(false) => Err(doubt("the values do not meet values.schema.json")),
        None => Err(doubt("values.schema.json is uncommon, or takes long")),
    }
}

/// `None` is no verdict.
struct Check<'a> {
    root: &'a Rules,
    steps_left: Cell<usize>,
}

impl<'a> Check<'a> {
    fn spend(&self, steps: usize) -> Option<()> {
        self.steps_left.get().checked_sub(steps).map(|left| self.steps_left.set(left))
    }

    fn referred(&self, reference: &str) -> Option<&'a Schema> {
        let (section, name) =
            reference.strip_prefix("#/")?.split_once('/').filter(|_| !reference.contains(['~', '%']))?;
        let section = [("$defs", &self.root.defs), ("definitions", &self.root.definitions)]
            .into_iter()
            .find(|it| it.0 == section);
        section?.1.get(name).filter(|_| !name.contains('/'))
    }

    /// Only such patterns as mean the same in Go.
    fn regex(&self, pattern: &str) -> Option<regex::bytes::Regex> {
        let is_plain_escape = |rest: &str| {
            rest.starts_with(|next: char| "dw".contains(next) || next.is_ascii_punctuation() && !"<>".contains(next))
        };
        let is_repeat = |byte: &u8| b"*+?{".contains(byte);
        let is_plain = pattern.is_ascii()
            && pattern.len() <= LONGEST_TEXT
            && !["(?", "&&", "--", "~~", "[[", "\\\\", "{,", "{ ", ", "].iter().any(|it| pattern.contains(it))
            && pattern.split('\\').skip(1).all(is_plain_escape)
            && !pattern.as_bytes().windows(2).any(|pair| b"*+?}".contains(&pair[0]) && is_repeat(&pair[1]));
        self.spend(STEPS_OF_A_PATTERN).filter(|()| is_plain)?;
        RegexBuilder::new(pattern).size_limit(64 << 10).unicode(false).build().ok()
    }

    fn understands(&self, rules: &Rules, is_root: bool) -> Option<()> {
        let is_remark = |(key, value): (&String, &Value)| match key.as_str() {
            "title" | "description" | "$comment" => value.is_string(),
            "deprecated" | "readOnly" => value.is_boolean(),
            "examples" => value.is_array(),
            // The fourth draft has rules of its own.
            "$schema" => is_root && value.as_str().is_some_and(|draft| !draft.contains("draft-04")),
            other => REMARKS.contains(&other),
        };
        let are_distinct = |all: &[String]| all.iter().collect::<std::collections::HashSet<_>>().len() == all.len();
        let spelled = |value: &Value| value.as_f64().map_or_else(|| value.to_string(), |it| (it + 0.0).to_string());
        let (choices, constant) =
            (Vec::from_iter(rules.choices.iter().flatten().map(spelled)), rules.constant.as_ref().map(spelled));
        let texts = rules.properties.keys().chain(&rules.required).chain(&rules.reference);
        let lists = [&rules.all_of, &rules.any_of, &rules.one_of];
        let is_sound = rules.others.iter().all(is_remark)
            && texts.chain(&choices).chain(&constant).all(|text| text.len() <= LONGEST_TEXT)
            && rules.types().is_none_or(|all| !all.is_empty() && all.iter().all(|it| TYPES.contains(&it.as_str())))
            && [rules.types().unwrap_or_default(), &rules.required, &choices].into_iter().all(are_distinct)
            && rules.choices.as_ref().is_none_or(|all| !all.is_empty())
            && lists.into_iter().flatten().all(|all| !all.is_empty())
            && rules.reference.as_ref().is_none_or(|it| self.referred(it).is_some())
            && rules.pattern.as_ref().is_none_or(|it| self.regex(it).is_some());
        let named = [&rules.properties, &rules.defs, &rules.definitions].into_iter().flat_map(BTreeMap::values);
        let mut inner =
            named.chain(lists.into_iter().flatten().flatten()).chain(&rules.items).chain(&rules.additional_properties);
        is_sound.then_some(())?;
        inner.try_for_each(|schema| match schema {
            Schema::Constant(_) => Some(()),
            Schema::Rules(rules) => self.understands(rules, false),
        })
    }

    fn meets(&self, schema: &Schema, value: &Value, depth: usize) -> Option<bool> {
        self.spend(1).filter(|()| depth < DEEPEST)?;
        match schema {
            Schema::Constant(verdict) => Some(*verdict),
            Schema::Rules(rules) => self.accepts(rules, value, depth + 1),
        }
    }

    fn count_met<'s>(
        &self,
        mut pairs: impl Iterator<Item = (&'s Schema, &'s Value)>,
        depth: usize,
    ) -> Option<(usize, usize)> {
        pairs.try_fold((0, 0), |(met, all), (schema, value)| {
            Some((met + usize::from(self.meets(schema, value, depth)?), all + 1))
        })
    }

    fn accepts(&self, rules: &Rules, value: &Value, depth: usize) -> Option<bool> {
        self.spend(rules.required.len() + rules.choices.as_ref().map_or(0, Vec::len))?;
        let all_met = |(met, all)| met == all;
        let among =
            |schemas: &Option<Vec<Schema>>| self.count_met(schemas.iter().flatten().map(|it| (it, value)), depth);
        let is_among =
            |choices: &[Value]| choices.iter().try_fold(false, |found, it| Some(found | is_same(it, value)?));
        let fits_its_type = match value {
            Value::Object(entries) => {
                self.spend(entries.len())?;
                let schema_of = |key| rules.properties.get(key).or(rules.additional_properties.as_ref());
                let pairs = entries.iter().filter_map(|(key, entry)| Some((schema_of(key)?, entry)));
                all_met(self.count_met(pairs, depth)?) && rules.required.iter().all(|key| entries.contains_key(key))
            }
            Value::Array(items) => {
                let pairs = rules.items.iter().flat_map(|schema| items.iter().map(move |item| (schema, item)));
                all_met(self.count_met(pairs, depth)?) && items.len() >= rules.min_items
            }
            Value::String(text) => {
                self.spend(text.len() / 64)?;
                let regex = |pattern| self.regex(pattern).filter(|_| text.is_ascii() && text.len() <= LONGEST_TEXT);
                rules.pattern.as_deref().map_or(Some(true), |it| Some(regex(it)?.is_match(text.as_bytes())))?
                    && text.chars().count() >= rules.min_length
            }
            Value::Number(number) => {
                let number = number.as_f64()?;
                rules.minimum.is_none_or(|least| number >= least) && rules.maximum.is_none_or(|most| number <= most)
            }
            Value::Null | Value::Bool(_) => true,
        };
        let by_itself = fits_its_type
            & rules.types().is_none_or(|types| types.iter().any(|name| is_of_type(value, name)))
            & rules.choices.as_deref().map_or(Some(true), is_among)?
            & rules.constant.as_ref().map_or(Some(true), |constant| is_same(constant, value))?
            & all_met(among(&rules.all_of)?)
            & (rules.any_of.is_none() || among(&rules.any_of)?.0 > 0)
            & (rules.one_of.is_none() || among(&rules.one_of)?.0 == 1);
        match &rules.reference {
            // Whether the keywords beside a reference count depends on the draft.
            Some(reference) => self.meets(self.referred(reference)?, value, depth).filter(|met| by_itself || !met),
            None => Some(by_itself),
        }
    }
}

impl Rules {
    fn types(&self) -> Option<&[String]> {
        self.types.as_ref().map(|types| match types {
            Types::One(name) => std::slice::from_ref(name),
            Types::Many(names) => names,
        })
    }
}

fn is_same(left: &Value, right: &Value) -> Option<bool> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => Some(left.as_f64() == right.as_f64()),
        (Value::Array(_), Value::Array(_)) | (Value::Object(_), Value::Object(_)) => None,
        _ => Some(left == right),
    }
}

fn is_of_type(value: &Value, name: &str) -> bool {
    match (value, name) {
        (Value::Number(number), "integer") => number.as_f64().is_some_and(|number| number.fract() == 0.0),
        (Value::Number(_), "number") | (Value::String(_), "string") | (Value::Bool(_), "boolean") => true,
        (Value::Array(_), "array") | (Value::Object(_), "object") | (Value::Null, "null") => true,
        _ => false,
    }
}
