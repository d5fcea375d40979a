//! Manifests, policies, waves, ownership, readiness, inventory and the planner.
//!
//! Nothing here has a client, a clock or a runtime. A caller turns manifests into a [`Desired`] set, asks its
//! [`Situation`] for the next steps, carries them out, tells it what happened, and plans again until no step is left.

pub mod annotations;
mod consent;
mod conventions;
mod desired;
mod entry;
mod fields;
mod handover;
mod health;
mod history;
mod inventory;
mod key;
mod kinds;
pub mod lifecycle;
mod live;
mod manifest;
mod marks;
mod mask;
mod observed;
mod plan;
mod policy;
mod record;
mod situation;
pub mod steady;
mod step;
pub mod storage;
mod wait;
mod wish;
pub mod write;

pub use consent::Consent;
pub use conventions::Conventions;
pub use desired::{Desired, Hook, InputError, MOST_OBJECTS, Member, Scope, Scopes, Settings, kinds_to_resolve};
pub use entry::{Entry, Phase};
pub use health::{Health, HealthCheckExpr, HealthSpec, Judge, Readiness, ReadinessMode, Rules};
pub(crate) use history::History;
pub use history::backoff;
pub use inventory::{Inventory, Unsaved};
pub use key::{GroupKind, ObjectKey};
pub use kinds::ManagedType;
pub use live::{Live, content_hash};
pub use manifest::Manifest;
pub use marks::{Claim, Marks, OwnerLink, Scheme};
pub use mask::Mask;
pub(crate) use observed::Observed;
pub use observed::{Census, Occupant, Seen};
pub use plan::{Goal, Plan};
pub use policy::{AdoptionPolicy, DeletePolicy, DriftPolicy, ReconcilePolicy, UpdatePolicy, parse_policy};
pub use record::{Action, Outcome};
pub use situation::Situation;
pub use step::{Step, Why};
pub use tidewright_notation::duration;
pub use wait::{Blocker, Next, Note, Stage, Trouble, Wait, some_of};
pub use wish::Wish;
