//! How a state looks. Each has its own shape and a word, so that colour is never alone.

use maud::{Markup, html};

use crate::console::watch::Standing;
use crate::owner::status::Health;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Look {
    Good,
    Bad,
    Active,
    Idle,
    Caution,
    Asking,
    Paused,
}

impl Look {
    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Active => "active",
            Self::Idle => "idle",
            Self::Caution => "caution",
            Self::Asking => "asking",
            Self::Paused => "paused",
        }
    }

    /// Within a square of 16.
    pub fn shape(self) -> &'static str {
        match self {
            Self::Good => "M14.5 8a6.5 6.5 0 1 1-13 0a6.5 6.5 0 0 1 13 0M5.2 8.2l2 2 3.6-4.2",
            Self::Bad => "M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8H5.3l-3.8-3.8V5.3zM5.8 5.8l4.4 4.4m0-4.4l-4.4 4.4",
            Self::Active => "M14 8a6 6 0 1 1-6-6",
            Self::Idle => "M14.5 8a6.5 6.5 0 1 1-13 0a6.5 6.5 0 0 1 13 0M8 4.5V8l2.3 1.5",
            Self::Caution => "M8 1.8l6.7 12H1.3zM8 6.3v3m0 2.3v.1",
            Self::Asking => "M8 1l7 7-7 7-7-7zM6.4 6.5a1.6 1.6 0 1 1 1.6 1.7v.6m0 2.1v.1",
            Self::Paused => "M5.5 3v10m5-10v10",
        }
    }

    /// For use beside its word.
    pub fn icon(self) -> Markup {
        html! { svg class={"icon " (self.class())} viewBox="0 0 16 16" aria-hidden="true" { path d=(self.shape()) {} } }
    }
}

/// A look and its word.
#[derive(Clone, Copy)]
pub struct State(pub Look, pub &'static str);

impl State {
    pub fn badge(self) -> Markup {
        html! { span class={"badge " (self.0.class())} { (self.0.icon()) (self.1) } }
    }

    /// The word is there for a screen reader and for the pointer.
    pub fn sign(self) -> Markup {
        html! { span.sign role="img" aria-label=(self.1) title=(self.1) { (self.0.icon()) } }
    }
}

impl From<Standing> for State {
    fn from(standing: Standing) -> Self {
        match standing {
            Standing::Failed => Self(Look::Bad, "Failed"),
            Standing::Approval => Self(Look::Asking, "Needs approval"),
            Standing::Progressing => Self(Look::Active, "Progressing"),
            Standing::Waiting => Self(Look::Idle, "Waiting"),
            Standing::Drifted => Self(Look::Caution, "Drifted"),
            Standing::Suspended => Self(Look::Paused, "Suspended"),
            Standing::Ready => Self(Look::Good, "Ready"),
        }
    }
}

impl From<&crate::owner::status::Member> for State {
    fn from(member: &crate::owner::status::Member) -> Self {
        match member.health {
            Health::Ready if member.drifted => Self(Look::Caution, "Drifted"),
            Health::Ready => Self(Look::Good, "Ready"),
            Health::Completed => Self(Look::Good, "Completed"),
            Health::Pending => Self(Look::Idle, "Pending"),
            Health::Progressing => Self(Look::Active, "Progressing"),
            Health::Terminating => Self(Look::Active, "Terminating"),
            Health::Failed => Self(Look::Bad, "Failed"),
            Health::Missing => Self(Look::Bad, "Missing"),
            Health::Unknown => Self(Look::Caution, "Unknown"),
        }
    }
}
