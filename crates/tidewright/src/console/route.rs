//! The URL of every view.

use std::collections::BTreeMap;

use tidewright_engine::ObjectKey;
use tidewright_owner::{Kind, OwnerName};

const NO_NAMESPACE: &str = "-";

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    /// Empty for a Deployer.
    pub namespace: String,
    pub name: String,
    pub kind: Kind,
}

impl Address {
    pub fn of(kind: Kind, name: &OwnerName) -> Self {
        Self { kind, namespace: name.namespace.clone().unwrap_or_default(), name: name.name.clone() }
    }

    pub fn of_component(key: &ObjectKey) -> Self {
        let namespace = key.namespace.as_deref().unwrap_or_default().to_owned();
        Self { kind: Kind::Component, namespace, name: key.name.to_string() }
    }

    /// How a command names it.
    pub fn reference(&self) -> String {
        format!("{}/{}", self.kind.name().to_lowercase(), self.name)
    }

    pub fn url(&self, tab: Tab, query: &Query) -> String {
        let namespace = if self.namespace.is_empty() { NO_NAMESPACE } else { &self.namespace };
        let [namespace, name] = [namespace, &self.name].map(tidewright_cluster::encode);
        let path = format!("/owners/{}/{namespace}/{name}/{}", self.kind.name().to_lowercase(), tab.word());
        query.after(path.trim_end_matches('/'))
    }

    pub fn home(&self) -> String {
        self.url(Tab::Overview, &Query::default())
    }

    pub fn member(&self, key: &ObjectKey) -> String {
        let query = Query::default().with("group", &key.group).with("kind", &key.kind);
        let query = query.with("namespace", key.namespace.as_deref().unwrap_or_default()).with("name", &key.name);
        self.url(Tab::Member, &query)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Reconcile,
    Suspend,
    Resume,
    Approve,
    Rollback,
    Lift,
}

impl Action {
    pub fn title(self) -> &'static str {
        match self {
            Self::Reconcile => "Reconcile",
            Self::Suspend => "Suspend",
            Self::Resume => "Resume",
            Self::Approve => "Approve",
            Self::Rollback => "Roll back",
            Self::Lift => "Lift the rollback",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Overview,
    Member,
    History,
    Plan,
    Act(Action),
}

const TABS: [(&str, Tab); 10] = [
    ("", Tab::Overview),
    ("member", Tab::Member),
    ("history", Tab::History),
    ("plan", Tab::Plan),
    ("reconcile", Tab::Act(Action::Reconcile)),
    ("suspend", Tab::Act(Action::Suspend)),
    ("resume", Tab::Act(Action::Resume)),
    ("approve", Tab::Act(Action::Approve)),
    ("rollback", Tab::Act(Action::Rollback)),
    ("lift", Tab::Act(Action::Lift)),
];

impl Tab {
    pub fn word(self) -> &'static str {
        TABS.iter().find(|(_, tab)| *tab == self).map_or("", |(word, _)| word)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub enum Route {
    Fleet,
    Graph,
    Owner(Address, Tab),
    Unknown,
}

impl Route {
    pub fn of(path: &str) -> Self {
        match Vec::from_iter(path.trim_matches('/').split('/'))[..] {
            [""] => Self::Fleet,
            ["graph"] => Self::Graph,
            ["owners", kind, namespace, name] => Self::of_owner([kind, namespace, name, ""]).unwrap_or(Self::Unknown),
            ["owners", kind, namespace, name, tab] => {
                Self::of_owner([kind, namespace, name, tab]).unwrap_or(Self::Unknown)
            }
            _ => Self::Unknown,
        }
    }

    fn of_owner([kind, namespace, name, tab]: [&str; 4]) -> Option<Self> {
        // Both go into paths and selectors of the API server, and into commands.
        let is_name = |text: &str| {
            text.len() <= 253
                && text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c))
        };
        let kind = Kind::ALL.into_iter().find(|it| it.name().to_lowercase() == kind)?;
        let namespace = match kind {
            Kind::Deployer => (namespace == NO_NAMESPACE).then_some("")?,
            _ => is_name(namespace).then_some(namespace)?,
        };
        let address = Address { kind, namespace: namespace.to_owned(), name: is_name(name).then_some(name)?.into() };
        Some(Self::Owner(address, TABS.iter().find(|(word, _)| *word == tab)?.1))
    }
}

/// Of a URL or a form. An empty value counts as none.
#[derive(Clone, Default)]
pub struct Query(BTreeMap<String, String>);

impl Query {
    pub fn parse(text: &[u8]) -> Self {
        Self(form_urlencoded::parse(text).into_owned().filter(|(_, value)| !value.is_empty()).collect())
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn revision(&self, name: &str) -> anyhow::Result<Option<i64>> {
        let parse = |text: &String| {
            text.trim().parse().map_err(|_| anyhow::anyhow!("`{name}` must be the number of a revision, not {text:?}"))
        };
        self.0.get(name).map(parse).transpose()
    }

    pub fn member(&self) -> ObjectKey {
        let namespace = self.0.get("namespace").map(String::as_str);
        ObjectKey::new(self.get("group"), self.get("kind"), namespace, self.get("name"))
    }

    /// Whether each word of the search is part of one of `texts`.
    pub fn finds(&self, texts: &[&str]) -> bool {
        let is_found = |word: String| texts.iter().any(|text| text.to_lowercase().contains(&word));
        self.get("q").split_whitespace().map(str::to_lowercase).all(is_found)
    }

    /// Any other change leads back to the first page.
    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut fields = self.0.clone();
        fields.remove("page");
        fields.insert(name.to_owned(), value.to_string());
        fields.retain(|_, value| !value.is_empty());
        Self(fields)
    }

    pub fn after(&self, path: &str) -> String {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish();
        if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_url_leads_back_to_its_view() {
        for (kind, namespace) in [(Kind::Release, "shop"), (Kind::Deployer, "")] {
            let address = Address { kind, namespace: namespace.into(), name: "a.b-c".into() };
            for (_, tab) in TABS {
                assert!(Route::of(&address.url(tab, &Query::default())) == Route::Owner(address.clone(), tab));
            }
            let key = ObjectKey::new("rbac.authorization.k8s.io", "ClusterRole", None, "system:a&b=<c> #+");
            assert_eq!(Query::parse(address.member(&key).split_once('?').unwrap().1.as_bytes()).member(), key);
        }
    }

    #[test]
    fn what_is_no_name_leads_nowhere() {
        for path in ["release/a/..", "release/-/a", "deployer/a/b", "release/a/-b", "release/a/b%2Fc", "release/a/b/c"]
        {
            assert!(Route::of(&format!("/owners/{path}")) == Route::Unknown, "{path}");
        }
    }
}
