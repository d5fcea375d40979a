use heck::ToKebabCase;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A policy that can be written as an annotation.
pub trait Policy: Copy + 'static {
    const SPELLINGS: &'static [(&'static str, Self)];
    /// Whether `default` may be written to choose the owner's setting.
    const HAS_DEFAULT_WORD: bool = false;
}

/// Reads a policy in any spelling that has the same kebab case. `None` leaves the choice to the owner.
pub fn parse_policy<P: Policy>(text: &str) -> Result<Option<P>, String> {
    let word = text.to_kebab_case();
    if text.trim().is_empty() || (P::HAS_DEFAULT_WORD && word == "default") {
        return Ok(None);
    }
    // Compared without hyphens, because `IFUNOWNED` and `SSAOverride` have no word boundaries to find.
    let letters = word.replace('-', "");
    match P::SPELLINGS.iter().find(|(spelling, _)| spelling.replace('-', "") == letters) {
        Some((_, policy)) => Ok(Some(*policy)),
        None => {
            let known: Vec<_> = P::SPELLINGS.iter().map(|(spelling, _)| *spelling).collect();
            Err(format!("unknown value {text:?}; use one of {}", known.join(", ")))
        }
    }
}

/// What to do about an object that exists already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AdoptionPolicy {
    Never,
    #[default]
    IfUnowned,
    Always,
}

impl Policy for AdoptionPolicy {
    const SPELLINGS: &'static [(&'static str, Self)] =
        &[("never", Self::Never), ("if-unowned", Self::IfUnowned), ("always", Self::Always)];
}

/// Which changes cause an object to be written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ReconcilePolicy {
    #[default]
    OnObjectChange,
    OnObjectOrComponentChange,
    Once,
}

impl Policy for ReconcilePolicy {
    const SPELLINGS: &'static [(&'static str, Self)] = &[
        ("on-object-change", Self::OnObjectChange),
        ("on-object-or-component-change", Self::OnObjectOrComponentChange),
        ("once", Self::Once),
    ];
}

/// How a changed manifest is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum UpdatePolicy {
    Recreate,
    Replace,
    SsaMerge,
    #[default]
    SsaOverride,
}

impl UpdatePolicy {
    pub fn is_server_side_apply(self) -> bool {
        matches!(self, Self::SsaMerge | Self::SsaOverride)
    }
}

impl Policy for UpdatePolicy {
    const SPELLINGS: &'static [(&'static str, Self)] = &[
        ("recreate", Self::Recreate),
        ("replace", Self::Replace),
        ("ssa-merge", Self::SsaMerge),
        ("ssa-override", Self::SsaOverride),
    ];
    const HAS_DEFAULT_WORD: bool = true;
}

/// Whether an object is deleted or left behind when it is no longer wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DeletePolicy {
    #[default]
    Delete,
    Orphan,
    OrphanOnApply,
    OrphanOnDelete,
}

impl DeletePolicy {
    pub fn keeps_when_pruned(self) -> bool {
        matches!(self, Self::Orphan | Self::OrphanOnApply)
    }

    pub fn keeps_when_owner_goes(self) -> bool {
        matches!(self, Self::Orphan | Self::OrphanOnDelete)
    }
}

impl Policy for DeletePolicy {
    const SPELLINGS: &'static [(&'static str, Self)] = &[
        ("delete", Self::Delete),
        ("orphan", Self::Orphan),
        ("orphan-on-apply", Self::OrphanOnApply),
        ("orphan-on-delete", Self::OrphanOnDelete),
    ];
    const HAS_DEFAULT_WORD: bool = true;
}

/// The response to a change that someone else made to a member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DriftPolicy {
    #[default]
    Repair,
    Report,
    Ignore,
}

impl Policy for DriftPolicy {
    const SPELLINGS: &'static [(&'static str, Self)] =
        &[("repair", Self::Repair), ("report", Self::Report), ("ignore", Self::Ignore)];
}

pub(crate) fn parse_switch(text: &str) -> Result<Option<bool>, String> {
    let parse = |text: &str| text.to_lowercase().parse().map_err(|_| format!("{text:?} is neither true nor false"));
    Some(text.trim()).filter(|text| !text.is_empty()).map(parse).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_policy_is_the_same_policy() {
        for text in ["if-unowned", "IfUnowned", "ifUnowned", "if_unowned", "IF_UNOWNED", "IFUNOWNED", "if unowned"] {
            assert_eq!(parse_policy(text), Ok(Some(AdoptionPolicy::IfUnowned)), "{text}");
        }
        assert_eq!(parse_policy("SSAOverride"), Ok(Some(UpdatePolicy::SsaOverride)));
    }

    #[test]
    fn an_empty_or_default_policy_leaves_the_choice_to_the_owner() {
        assert_eq!(parse_policy::<AdoptionPolicy>(""), Ok(None));
        assert_eq!(parse_policy::<DeletePolicy>("Default"), Ok(None));
    }

    #[test]
    fn an_unknown_policy_lists_the_known_ones() {
        let error = parse_policy::<AdoptionPolicy>("default").unwrap_err();
        assert_eq!(error, r#"unknown value "default"; use one of never, if-unowned, always"#);
        assert!(parse_policy::<DeletePolicy>("???").is_err());
    }
}
