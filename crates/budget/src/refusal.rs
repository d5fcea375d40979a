//! Why work on a source was given up.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "the source needs more than {} MiB of memory, which is all that one namespace gets; make it smaller, or raise \
         the operator's memory limit",
        .0 >> 20
    )]
    TooLarge(usize),
    #[error(
        "the objects of this namespace's owners would take {} MiB of the operator's memory, which is more than is left \
         for them; remove some, or raise the operator's memory limit",
        .0 >> 20
    )]
    TooMuchKept(usize),
    #[error("the work on the source did not finish within the limit of {0:?}")]
    TooSlow(Duration),
}
