//! What this crate can tell whoever keeps metrics.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use http::Method;
use tidewright_engine::{Next, Plan, Stage, Step};

pub enum Measurement<'a> {
    /// Until the head of the answer came. `code` is absent if none did.
    Request { method: &'a Method, code: Option<u16>, took: Duration },
    /// From a wave's first write until nothing of it was waited for.
    Wave { stage: Stage, took: Duration },
}

static OBSERVER: OnceLock<fn(Measurement<'_>)> = OnceLock::new();

/// Only the first call counts.
pub fn observe_with(observer: fn(Measurement<'_>)) {
    OBSERVER.get_or_init(|| observer);
}

pub(crate) fn tell(measurement: Measurement<'_>) {
    if let Some(observer) = OBSERVER.get() {
        observer(measurement);
    }
}

/// The wave that one owner is rolling out, and since when.
#[derive(Default)]
pub(crate) struct WaveTimer(Option<(Stage, Instant)>);

impl WaveTimer {
    pub fn follow(&mut self, plan: &Plan) {
        let current = match &plan.next {
            Next::Wait(wait) => Some(wait.stage),
            Next::Settled | Next::Refused(_) => plan.unready.as_ref().map(|wait| wait.stage),
        };
        // A pass may begin by reading an earlier wave's members again, which ends nothing.
        if !plan.steps.is_empty() && plan.steps.iter().all(Step::only_reads) {
            return;
        }
        if let Some((stage, since)) = self.0.take_if(|(stage, _)| Some(*stage) != current) {
            tell(Measurement::Wave { stage, took: since.elapsed() });
        }
        if self.0.is_none() && plan.steps.iter().any(rolls_out) {
            self.0 = current.filter(|stage| *stage != Stage::Checks).map(|stage| (stage, Instant::now()));
        }
    }
}

fn rolls_out(step: &Step) -> bool {
    match step {
        Step::Create { repairs, .. } => !repairs,
        Step::Write { why, .. } => !why.is_drift(),
        step => matches!(step, Step::Recreate { .. } | Step::Delete { .. }),
    }
}
