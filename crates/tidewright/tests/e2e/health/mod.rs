//! Whether members are ready, and why not.

mod diagnosis;
mod offline;
mod rules;
mod samples;
mod truth;
