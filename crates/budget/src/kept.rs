//! Memory that outlasts the work that filled it. The more is kept, the less is left for work.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::account::return_to_system;
use crate::{Refusal, Shares};

/// One tenant keeps two thirds at most, so that others can still render.
const KEPT_FOR_ONE_FREE: usize = 2;

pub(crate) struct Ledger {
    pub for_work: Shares,
    /// What nobody keeps, and what each tenant does.
    state: Mutex<(usize, HashMap<Arc<str>, usize>)>,
}

/// Counts until it is dropped.
#[derive(Default)]
pub struct Kept(Option<(Arc<Ledger>, Arc<str>, usize)>);

impl Ledger {
    pub fn new(bytes: usize) -> Self {
        Self { for_work: Shares::new(bytes, 3), state: Mutex::new((bytes, HashMap::new())) }
    }

    pub fn keep(self: &Arc<Self>, tenant: &Arc<str>, bytes: usize) -> Result<Kept, Refusal> {
        let (free, kept_by) = &mut *self.state.lock();
        let wanted = kept_by.get(tenant).unwrap_or(&0) + bytes;
        if bytes + wanted / KEPT_FOR_ONE_FREE > *free {
            return Err(Refusal::TooMuchKept(wanted));
        }
        *free -= bytes;
        kept_by.insert(tenant.clone(), wanted);
        self.for_work.set_capacity(*free);
        Ok(Kept(Some((self.clone(), tenant.clone(), bytes))))
    }

    fn release(&self, tenant: &Arc<str>, bytes: usize) {
        let (free, kept_by) = &mut *self.state.lock();
        *free += bytes;
        match kept_by.get(tenant).unwrap_or(&0) - bytes {
            0 => kept_by.remove(tenant),
            left => kept_by.insert(tenant.clone(), left),
        };
        self.for_work.set_capacity(*free);
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if let Some((ledger, tenant, bytes)) = &self.0 {
            return_to_system(*bytes);
            ledger.release(tenant, *bytes);
        }
    }
}
