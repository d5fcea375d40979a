//! Chooses the rule for each of an owner's members.

use std::hash::{DefaultHasher, Hash, Hasher};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conditions::{has_status, is_behind, respelled};
use super::rule::{Answer, Fault, Rule};
use super::shipped::SHIPPED;
use super::{Health, HealthCheckExpr, Hints, Readiness, Rules, general, kinds, kstatus};
use crate::ObjectKey;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ReadinessMode {
    #[default]
    Auto,
    Kstatus,
}

/// What an owner says about readiness, as it is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HealthSpec {
    pub readiness: ReadinessMode,
    pub health_check_exprs: Vec<HealthCheckExpr>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Judge {
    pub mode: ReadinessMode,
    pub own: Rules,
    /// The operator's, for all its owners.
    pub inherited: Rules,
}

enum Choice<'a> {
    Given(&'a Rule),
    Kstatus,
    BuiltIn,
    Shipped(&'a Rule),
    General,
}

impl Judge {
    pub fn of(mode: Option<ReadinessMode>, rules: &[HealthCheckExpr]) -> Result<Self, String> {
        let own = Rules::compile(rules, "spec.healthCheckExprs")?;
        Ok(Self { mode: mode.unwrap_or_default(), own, inherited: Rules::default() })
    }

    pub fn spec(&self) -> HealthSpec {
        HealthSpec { readiness: self.mode, health_check_exprs: self.own.texts().cloned().collect() }
    }

    fn given(&self, key: &ObjectKey) -> Option<&Rule> {
        self.own.find(key).or_else(|| self.inherited.find(key).filter(|_| self.mode == ReadinessMode::Auto))
    }

    fn choose(&self, key: &ObjectKey) -> Choice<'_> {
        match (self.given(key), self.mode) {
            (Some(rule), _) => Choice::Given(rule),
            (None, ReadinessMode::Kstatus) => Choice::Kstatus,
            (None, _) if key.is_built_in() => Choice::BuiltIn,
            (None, _) => SHIPPED.find(key).map_or(Choice::General, Choice::Shipped),
        }
    }

    /// Whether the verdict may depend on more than metadata and status.
    pub fn reads_all_of(&self, key: &ObjectKey) -> bool {
        self.given(key).is_some()
    }

    /// The same for two judges whose verdicts on this kind are the same. Watches are shared between owners, and a verdict
    /// with another stamp is none of ours.
    pub fn stamp(&self, key: &ObjectKey) -> u32 {
        let Some(rule) = self.given(key) else {
            return u32::from(self.mode == ReadinessMode::Kstatus && (!key.is_built_in() || key.is("", "Service")));
        };
        let mut hasher = DefaultHasher::new();
        (&rule.text, &rule.name).hash(&mut hasher);
        hasher.finish() as u32 | 2
    }

    pub fn rule_name(&self, key: &ObjectKey) -> &str {
        match self.choose(key) {
            Choice::Given(rule) | Choice::Shipped(rule) => &rule.name,
            Choice::Kstatus => "kstatus",
            Choice::BuiltIn => "built-in",
            Choice::General => "general",
        }
    }

    /// `promises_status` tells whether the kind has the status subresource.
    pub fn assess(&self, key: &ObjectKey, object: &Value, promises_status: bool) -> Health {
        let choice = self.choose(key);
        let respelled = matches!(choice, Choice::General).then(|| respelled(object)).flatten();
        let plain = kstatus::assess(key, respelled.as_ref().unwrap_or(object));
        let is_plainly_ready = plain.readiness == Readiness::Current;
        let is_by_default = matches!(choice, Choice::Shipped(_) | Choice::General);
        let health = match choice {
            Choice::Given(rule) => kstatus::with_hints(object, |_| by_given(rule, key, object)),
            Choice::BuiltIn if is_plainly_ready && kinds::lacks_address(key, object) => {
                Health::resting("has no address from a load balancer yet")
            }
            Choice::Shipped(rule) => kstatus::with_hints(object, |hints| match *hints == Hints::default() {
                false if !is_plainly_ready => plain,
                _ => by_shipped(rule, object),
            }),
            Choice::General if is_plainly_ready && !general::is_set_aside(object) => match has_status(object) {
                true => general::objection(object).unwrap_or(plain),
                false if promises_status => Health::without_status(object),
                false => plain,
            },
            _ => plain,
        };
        let is_stricter = is_by_default && is_plainly_ready && health.readiness != Readiness::Current;
        Health { is_stricter, stamp: self.stamp(key), ..health }
    }
}

fn by_given(rule: &Rule, key: &ObjectKey, object: &Value) -> Health {
    kstatus::unseen(object, &Hints::default()).unwrap_or_else(|| match rule.ask(object, false) {
        Ok(answer) => verdict(answer, rule, object),
        Err(fault) if key.is_secret() => cannot_tell(rule, Fault { cause: "the cause is withheld".into(), ..fault }),
        Err(fault) if !has_status(object) => {
            cannot_tell(rule, Fault { cause: fault.cause + "; it has no status", ..fault })
        }
        Err(fault) => cannot_tell(rule, fault),
    })
}

fn by_shipped(rule: &Rule, object: &Value) -> Health {
    let is_always_ready = rule.text.current == "true" && rule.text.in_progress.is_empty();
    if is_behind(&object["status"], object) && !is_always_ready && !general::is_set_aside(object) {
        return Health::unseen();
    }
    match rule.ask(object, true) {
        Ok(Answer::InProgress) | Err(_) if !has_status(object) => Health::without_status(object),
        Ok(answer) => verdict(answer, rule, object),
        Err(fault) => cannot_tell(rule, fault),
    }
}

fn verdict(answer: Answer, rule: &Rule, object: &Value) -> Health {
    match (answer, (answer != Answer::Current).then(|| general::describe(object)).flatten()) {
        (Answer::Current, _) => Health::CURRENT,
        (Answer::InProgress, Some(detail)) => Health::waiting(detail),
        (Answer::InProgress, None) => Health::waiting(format!("is not ready by the rule {}", rule.name)),
        (Answer::Failed, Some(detail)) => Health::failed(format!("failed, and {detail}")),
        (Answer::Failed, None) => Health::failed(format!("failed by the rule {}", rule.name)),
    }
}

fn cannot_tell(rule: &Rule, Fault { field, cause }: Fault) -> Health {
    Health::waiting(format!("cannot be judged, because the rule {}.{field} fails on it: {cause}", rule.name))
}
