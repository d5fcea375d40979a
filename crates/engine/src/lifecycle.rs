//! What an owner does next, and what counts as a new revision. Every kind of owner asks here.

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

    /// A restart is no reason to run a Job again, and neither is doubt.
    pub fn start_after(&self, current: &Self) -> Start {
        if self == current || current.digest.is_empty() { Start::Afresh } else { Start::WithRetries }
    }
}

/// What the owner's spec and source ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Offer {
    Revision(RevisionId),
    /// The source is out of reach, or does not render.
    #[default]
    Nothing,
    Removal {
        keep_all: bool,
        foreground: bool,
    },
}

/// Where an owner stands.
#[derive(Clone, Copy, Debug)]
pub struct Past<'a> {
    /// The revision that the inventory stands for.
    pub current: &'a RevisionId,
    /// The last revision or removal that this process has worked on.
    pub tried: &'a Offer,
    /// The planner has just refused `tried`.
    pub is_refused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    CarryOn,
    /// No backoff from before holds.
    Afresh,
    /// Besides, Jobs that failed and are gone get another run, provided that the revision is taken on.
    WithRetries,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Deliver(Start),
    /// Keep the current revision in repair, and do nothing else.
    Hold,
    Remove(Start),
}

pub fn decide(past: Past, offer: &Offer) -> Decision {
    let is_tried = past.tried == offer;
    match offer {
        Offer::Nothing => Decision::Hold,
        Offer::Removal { .. } => Decision::Remove(if is_tried { Start::CarryOn } else { Start::WithRetries }),
        Offer::Revision(_) if is_tried && past.is_refused => Decision::Hold,
        Offer::Revision(_) if is_tried => Decision::Deliver(Start::CarryOn),
        Offer::Revision(id) => Decision::Deliver(id.start_after(past.current)),
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::*;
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
    fn each_past_and_offer_has_its_decision() {
        let (current, unknown, nothing) = (id(1, "a"), id(0, ""), Offer::Nothing);
        let [same, next, forced] = [id(1, "a"), id(2, "b"), id(2, "a")].map(Offer::Revision);
        let [removal, orphaning] = [false, true].map(|keep_all| Offer::Removal { keep_all, foreground: false });
        let cases = [
            ("a restart", &current, &nothing, false, &same, Deliver(Afresh)),
            ("a change while no process ran", &current, &nothing, false, &next, Deliver(WithRetries)),
            ("a stored revision without a digest", &unknown, &nothing, false, &next, Deliver(Afresh)),
            ("a wake", &current, &same, false, &same, Deliver(CarryOn)),
            ("a change", &current, &same, false, &next, Deliver(WithRetries)),
            ("a forced revision", &current, &same, false, &forced, Deliver(WithRetries)),
            ("a refusal", &current, &next, true, &next, Hold),
            ("a wake after a refusal", &current, &next, false, &next, Deliver(CarryOn)),
            ("a refused change is taken back", &current, &next, false, &same, Deliver(Afresh)),
            ("a broken source", &current, &same, false, &nothing, Hold),
            ("a deletion", &current, &same, false, &removal, Remove(WithRetries)),
            ("a wake in a deletion", &current, &removal, true, &removal, Remove(CarryOn)),
            ("another policy in a deletion", &current, &removal, false, &orphaning, Remove(WithRetries)),
        ];
        for (what, current, tried, is_refused, offer, decision) in cases {
            assert_eq!(decide(Past { current, tried, is_refused }, offer), decision, "{what}");
        }
    }
}
