use std::sync::Arc;

use kube::ResourceExt;
use tidewright_api::core::Component;

use super::inputs::InputReader;
use super::services::Services;
use super::settings::Intervals;
use crate::Context;
use crate::runtime::Waker;

/// The Component that a pass is about, and all that the pass only reads.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub context: &'a Arc<Context>,
    pub services: &'a Arc<Services>,
    pub waker: &'a Waker,
    pub component: &'a Component,
    pub intervals: Intervals,
}

impl<'a> Subject<'a> {
    pub fn input_reader(self) -> InputReader<'a> {
        InputReader { secrets: &self.context.secrets, component: self.component, waker: Some(self.waker) }
    }

    /// How a command names it.
    pub fn reference(self) -> String {
        format!("component/{} -n {}", self.waker.name().name, self.waker.name().namespace)
    }

    pub fn is_switched_on(self, annotation: &str) -> bool {
        self.component.annotations().get(annotation).is_some_and(|it| it == "true")
    }

    pub async fn within_budget<T, F>(&self, work: impl FnMut() -> F) -> Result<T, String>
    where
        F: Future<Output = Result<T, String>>,
    {
        self.services.budget.run(&self.waker.name().namespace, work).await.map_err(|refusal| refusal.to_string())?
    }
}
