//! Components that must be ready before others, and go after them.

use std::collections::{HashMap, VecDeque};

use tidewright_api::core::{Artifact, Component, ComponentStatus, State};
use tidewright_engine::some_of;

use super::outcome::Outcome;
use super::source::Source;
use super::subject::Subject;
use crate::blueprint::BLUEPRINT;
use crate::runtime::{Name, Reference};

/// The role of references to a dependency.
const DEPENDENCY: &str = "dependency";

pub fn references(component: &Component) -> Vec<Reference> {
    let own = Name::of(component).namespace;
    let blueprint = component.spec.source_ref.blueprint.iter();
    let blueprint = blueprint.map(|blueprint| (BLUEPRINT, Name::new(blueprint.namespace_or(&own), &blueprint.name)));
    blueprint.chain(of(component).map(|name| (DEPENDENCY, name))).collect()
}

fn of(component: &Component) -> impl Iterator<Item = Name> {
    let own = component.metadata.namespace.as_deref().unwrap_or_default();
    component.spec.dependencies.iter().map(move |other| Name::new(other.namespace_or(own), &other.name))
}

impl Subject<'_> {
    /// With the `artifact` that is about to be applied, a dependency on the same source must have applied it first.
    pub(super) fn check_dependencies(&self, artifact: Option<&Artifact>) -> Result<(), Outcome> {
        let (components, own) = (&self.context.components, self.waker.name());
        let tenancy = &self.context.options.tenancy;
        of(self.component)
            .try_for_each(|name| tenancy.check_reference(own, "dependency", &name))
            .map_err(Outcome::error)?;
        let dependencies: Vec<_> = of(self.component).map(|name| (components.get(&name, self.waker), name)).collect();
        if let Some(way_back) = self.path_to(own) {
            // Breaking the cycle anywhere has to wake us.
            way_back.iter().filter(|name| *name != own).for_each(|name| drop(components.get(name, self.waker)));
            let path: Vec<_> = [own].into_iter().chain(&way_back).map(Name::to_string).collect();
            return Err(Outcome::error(format!("the dependencies form a cycle: {}", path.join(" -> "))));
        }
        for (dependency, name) in dependencies {
            let why = dependency.map_or(Some("does not exist".to_owned()), |it| self.reason_to_wait(&it, artifact));
            if let Some(why) = why {
                return Err(Outcome::pending(format!("dependency {name} {why}")));
            }
        }
        Ok(())
    }

    fn reason_to_wait(&self, dependency: &Component, artifact: Option<&Artifact>) -> Option<String> {
        let Some(status) = &dependency.status else { return Some("is not ready".to_owned()) };
        if dependency.metadata.deletion_timestamp.is_some() {
            // It stays whole while we need it, so what runs on it is still looked after. Nothing new starts on it.
            let is_whole = matches!(status.state, Some(State::Ready | State::DeletionPending));
            let is_installed = self.component.status.as_ref().is_some_and(|ours| ours.revision > 0);
            let may_go_on = is_whole && status.last_applied_at.is_some() && is_installed;
            return (!may_go_on).then(|| "is being deleted".to_owned());
        }
        if status.state != Some(State::Ready) || Some(status.observed_generation) != dependency.metadata.generation {
            return Some("is not ready".to_owned());
        }
        let tenancy = &self.context.options.tenancy;
        let (ours, theirs) = (Source::of(self.component, tenancy).ok()?, Source::of(dependency, tenancy).ok()?);
        let artifact = artifact.filter(|artifact| ours.is_same(&theirs) && !has_applied(status, artifact))?;
        Some(format!("has the same source, and has not yet applied its revision {}", artifact.revision))
    }

    /// The shortest chain of dependencies that leads from this Component to `goal`, which it ends with.
    fn path_to(&self, goal: &Name) -> Option<Vec<Name>> {
        let (own, tenancy) = (self.waker.name(), &self.context.options.tenancy);
        let mut reached_from = HashMap::<Name, Option<Name>>::new();
        let mut queue: VecDeque<_> = of(self.component).map(|name| (name, None)).collect();
        while let Some((name, from)) = queue.pop_front() {
            if reached_from.contains_key(&name) || tenancy.check_reference(own, "", &name).is_err() {
                continue;
            }
            reached_from.insert(name.clone(), from);
            if name == *goal {
                let mut path: Vec<_> = std::iter::successors(Some(name), |name| reached_from[name].clone()).collect();
                path.reverse();
                return Some(path);
            }
            if let Some(component) = self.context.components.peek(&name) {
                queue.extend(of(&component).map(|next| (next, Some(name.clone()))));
            }
        }
        None
    }

    /// Why this Component may not be deleted yet.
    pub(super) fn dependents(&self) -> Option<String> {
        let (own, tenancy) = (self.waker.name(), &self.context.options.tenancy);
        let dependents = self.context.components.referrers((DEPENDENCY, own.clone()), self.waker);
        let blockers = dependents.iter().filter_map(|dependent| {
            let name = Name::of(&**dependent);
            // Those in a cycle would wait for each other for ever.
            let is_deadlock = dependent.metadata.deletion_timestamp.is_some() && self.path_to(&name).is_some();
            (tenancy.check_reference(&name, "", own).is_ok() && !is_deadlock).then_some(name)
        });
        let names = some_of(blockers, ", ");
        (!names.is_empty()).then(|| format!("waiting for the Components that depend on this one to go: {names}"))
    }
}

fn has_applied(status: &ComponentStatus, artifact: &Artifact) -> bool {
    status.last_applied_digest == artifact.digest && status.last_applied_revision == artifact.revision
}
