//! Manifests, policies, waves, ownership, readiness, inventory and the planner.
//!
//! Nothing here has a client, a clock or a runtime. A caller turns manifests into a [`Desired`] set, asks [`plan`] for
//! the next steps, carries them out, tells [`record`] what happened, and plans again until no step is left.

pub mod annotations;
mod desired;
mod fields;
mod handover;
mod health;
mod history;
mod inventory;
mod key;
mod kinds;
mod live;
mod manifest;
mod marks;
mod mask;
mod observed;
mod plan;
mod policy;
mod record;
pub mod steady;
mod step;
pub mod storage;
mod wish;
pub mod write;

pub use desired::{Desired, Hook, InputError, Member, Scope, Scopes, Settings, kinds_to_resolve};
pub use health::{Health, Readiness};
pub use history::{History, backoff};
pub use inventory::{Entry, Inventory, Phase};
pub use key::{GroupKind, ObjectKey};
pub use kinds::ManagedType;
pub use live::{Live, content_hash};
pub use manifest::Manifest;
pub use marks::{Claim, Marks, OwnerLink, Scheme};
pub use mask::Mask;
pub use observed::{Census, Observed, Occupant, Seen};
pub use plan::{Blocker, Goal, Next, Note, Plan, Stage, Trouble, Wait, plan, some_of};
pub use policy::{AdoptionPolicy, DeletePolicy, DriftPolicy, ReconcilePolicy, UpdatePolicy, parse_policy};
pub use record::{Action, Outcome, record};
pub use step::{Step, Why};
pub use tidewright_notation::duration;
pub use wish::Wish;
