//! Which objects are this instance's to work on.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use kube::ResourceExt;
use kube::core::{Expression, Selector, SelectorExt};

/// One of the controllers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Component,
    Blueprint,
    OcmRepository,
    OcmComponent,
    OcmResource,
    Deployer,
    NamespacedDeployer,
    Replication,
}

impl Role {
    pub(crate) const OF_OCM: [Self; 6] = [
        Self::OcmRepository,
        Self::OcmComponent,
        Self::OcmResource,
        Self::Deployer,
        Self::NamespacedDeployer,
        Self::Replication,
    ];

    /// As in the `controller` label of metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Component => "component",
            Self::Blueprint => "blueprint",
            Self::OcmRepository => "ocm-repository",
            Self::OcmComponent => "ocm-component",
            Self::OcmResource => "ocm-resource",
            Self::Deployer => "deployer",
            Self::NamespacedDeployer => "namespaced-deployer",
            Self::Replication => "replication",
        }
    }
}

/// The default is everything.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Objects elsewhere are not even read.
    pub namespace: Option<String>,
    /// Objects of other shards are still read, as sources and dependencies.
    pub shard: Option<Shard>,
    pub disabled: BTreeSet<Role>,
    /// Where it differs from [`crate::Options::concurrency`].
    pub concurrency: BTreeMap<Role, usize>,
}

impl Scope {
    pub(crate) fn runs(&self, role: Role) -> bool {
        !self.disabled.contains(&role) && (role != Role::Deployer || self.namespace.is_none())
    }

    pub(crate) fn serves_ocm(&self) -> bool {
        Role::OF_OCM.into_iter().any(|role| self.runs(role))
    }

    /// A Blueprint may have users in every shard, so all of them look after it, which they can do side by side.
    pub(crate) fn selects(&self, role: Role, object: &impl ResourceExt) -> bool {
        role == Role::Blueprint || self.shard.as_ref().is_none_or(|shard| shard.0.matches(object.labels()))
    }
}

/// A label selector, written as for kubectl. Two spellings of one selector are displayed alike.
#[derive(Clone, Debug)]
pub struct Shard(Selector);

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut in_set = false;
        let terms = text.split(|character| {
            in_set = character == '(' || (in_set && character != ')');
            character == ',' && !in_set
        });
        let refuse = |term: &str| format!("{term:?} is none of KEY, !KEY, KEY=VALUE, KEY!=VALUE, KEY [not]in (A,B)");
        let expressions = terms.map(|term| expression(term.trim()).ok_or_else(|| refuse(term)));
        Ok(Self(expressions.collect::<Result<BTreeSet<_>, _>>()?.into_iter().collect()))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn expression(term: &str) -> Option<Expression> {
    let word = |text: &str, marks: &str| {
        text.trim().chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c)).then(|| text.trim().to_owned())
    };
    let key = |text| word(text, "-_./").filter(|key| !key.is_empty());
    let value = |text| word(text, "-_.");
    if let Some((head, set)) = term.split_once('(') {
        let (name, operator) = head.trim().rsplit_once(' ')?;
        let values = set.strip_suffix(')')?.split(',').map(value).collect::<Option<_>>()?;
        return match operator {
            "in" => Some(Expression::In(key(name)?, values)),
            "notin" => Some(Expression::NotIn(key(name)?, values)),
            _ => None,
        };
    }
    Some(if let Some((name, unwanted)) = term.split_once("!=") {
        Expression::NotEqual(key(name)?, value(unwanted)?)
    } else if let Some((name, wanted)) = term.split_once("==").or_else(|| term.split_once('=')) {
        Expression::Equal(key(name)?, value(wanted)?)
    } else if let Some(name) = term.strip_prefix('!') {
        Expression::DoesNotExist(key(name)?)
    } else {
        Expression::Exists(key(term)?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_read_as_in_kubectl() {
        let labels = BTreeMap::from([("example.com/shard".to_owned(), "a".to_owned())]);
        let selects = |text: &str| text.replace('K', "example.com/shard").parse::<Shard>().unwrap().0.matches(&labels);
        for text in ["K", "K=a", "K == a", "K!=b", "K in (a, b),!other", "K notin (b,c)", "other!=x"] {
            assert!(selects(text), "{text}");
        }
        for text in ["!K", "K=b", "K!=a", "K in (b)", "K notin (a,b)", "K=a,other"] {
            assert!(!selects(text), "{text}");
        }
        for text in ["", "a,", "=a", "a in (b", "a within (b)", "a b", "a=b=c", "a>1"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_spelling_of_a_selector_does_not_make_another_shard() {
        let shown = |text: &str| text.parse::<Shard>().unwrap().to_string();
        assert_eq!(shown("a=1, b in (y,x)"), shown("b in (x, y),a==1"));
    }
}
