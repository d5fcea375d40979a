//! What counts as a new revision, and how the work on one starts. Every kind of owner asks here.

const ROLLBACK: &str = "rollback-to-";

/// Tells an owner's revisions apart.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RevisionId {
    /// Counts from 1, which is the install.
    pub number: i64,
    /// Of the inputs. Empty if the stored revision does not tell.
    pub digest: String,
}

impl RevisionId {
    /// The revision that inputs with this digest make. `is_forced` starts one even from the same inputs.
    pub fn followed_by(&self, digest: &str, is_forced: bool) -> Self {
        Self { number: self.number + i64::from(is_forced || self.digest != digest), digest: digest.to_owned() }
    }

    /// The revision that takes the manifests of revision `to` again.
    pub fn of_rollback(number: i64, to: i64) -> Self {
        Self { number, digest: format!("{ROLLBACK}{to}") }
    }

    pub fn is_rollback(&self) -> bool {
        self.digest.starts_with(ROLLBACK)
    }

    /// Whether it is still what its inputs make. A rollback takes the number that a waiting revision had.
    pub fn may_follow(&self, current: &Self) -> bool {
        !current.is_rollback() || self == current || self.number > current.number
    }

    /// A restart is no reason to run a Job again, and neither is doubt.
    pub fn start_after(&self, current: &Self) -> Start {
        if self == current || current.digest.is_empty() { Start::Afresh } else { Start::WithRetries }
    }
}

/// What the owner's spec and source ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Offer {
    Revision(RevisionId),
    #[default]
    Nothing,
    Removal {
        keep_all: bool,
        foreground: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    CarryOn,
    /// No backoff from before holds.
    Afresh,
    /// Besides, Jobs that failed and are gone get another run, provided that the revision is taken on.
    WithRetries,
}

impl Offer {
    /// `current` is the revision that the inventory stands for, and `tried` what this process has last worked on.
    pub fn start(&self, current: &RevisionId, tried: &Self) -> Start {
        match self {
            Self::Revision(id) if self != tried => id.start_after(current),
            Self::Removal { .. } if self != tried => Start::WithRetries,
            _ => Start::CarryOn,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Start::*;
    use super::*;

    fn id(number: i64, digest: &str) -> RevisionId {
        RevisionId { number, digest: digest.to_owned() }
    }

    #[test]
    fn only_other_inputs_or_force_raise_the_number() {
        assert_eq!(RevisionId::default().followed_by("a", false), id(1, "a"));
        assert_eq!(id(4, "a").followed_by("a", false), id(4, "a"));
        assert_eq!(id(4, "a").followed_by("a", true), id(5, "a"));
        assert_eq!(id(4, "a").followed_by("b", false), id(5, "b"));
    }

    #[test]
    fn each_past_and_offer_has_its_start() {
        let (current, unknown, nothing) = (id(1, "a"), id(0, ""), Offer::Nothing);
        let [same, next, forced] = [id(1, "a"), id(2, "b"), id(2, "a")].map(Offer::Revision);
        let [removal, orphaning] = [false, true].map(|keep_all| Offer::Removal { keep_all, foreground: false });
        let cases = [
            ("a restart", &current, &nothing, &same, Afresh),
            ("a change while no process ran", &current, &nothing, &next, WithRetries),
            ("a stored revision without a digest", &unknown, &nothing, &next, Afresh),
            ("a wake", &current, &same, &same, CarryOn),
            ("a change", &current, &same, &next, WithRetries),
            ("a forced revision", &current, &same, &forced, WithRetries),
            ("a wake after a refusal", &current, &next, &next, CarryOn),
            ("a refused change is taken back", &current, &next, &same, Afresh),
            ("a deletion", &current, &same, &removal, WithRetries),
            ("a wake in a deletion", &current, &removal, &removal, CarryOn),
            ("another policy in a deletion", &current, &removal, &orphaning, WithRetries),
        ];
        for (what, current, tried, offer, start) in cases {
            assert_eq!(offer.start(current, tried), start, "{what}");
        }
    }
}
