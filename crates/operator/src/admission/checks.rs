//! What is wrong with an object, beyond what its schema can tell.

use std::collections::{HashMap, hash_map};

use futures::future::try_join_all;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tidewright_api::{core, delivery, duration};
use tidewright_budget::tenant;
use tidewright_cluster::{ApiError, Client, Resource, View};
use tidewright_engine::Judge;
use tidewright_ocm::{RepositorySpec, VersionQuery};
use tidewright_render::Files;
use tidewright_source::Place;

use crate::Options;
use crate::component::Terms;
use crate::runtime::Name;

/// A longer cycle is left for the controller to find.
const MOST_DEPENDENCIES_READ: usize = 256;
const DURATIONS: [&str; 5] = ["interval", "requeueInterval", "retryInterval", "timeout", "reapplyInterval"];

pub struct Checks {
    pub client: Client,
    pub options: Options,
}

fn spec_of<T: DeserializeOwned>(object: &Value) -> Option<T> {
    T::deserialize(&object["spec"]).ok()
}

fn name_of(object: &Value) -> Name {
    let part = |field: &str| object["metadata"][field].as_str().unwrap_or_default();
    Name::new(part("namespace"), part("name"))
}

fn dependencies(component: &Value) -> Vec<Name> {
    let (own, spec) = (name_of(component).namespace, spec_of::<core::ComponentSpec>(component).unwrap_or_default());
    spec.dependencies.iter().map(|it| Name::new(it.namespace_or(&own), &it.name)).collect()
}

impl Checks {
    /// Each fault starts with its field. Fails if the API server cannot be asked.
    pub async fn faults(&self, object: &Value) -> Result<Vec<String>, ApiError> {
        let spec = &object["spec"];
        let bad_duration = |field: &str| {
            let text = spec[field].as_str().filter(|text| !text.is_empty())?;
            duration::parse(text).err().map(|error| format!("spec.{field}: {error}"))
        };
        let mut faults: Vec<_> = DURATIONS.into_iter().filter_map(bad_duration).collect();
        if let Ok(rules) = serde_json::from_value::<Vec<_>>(spec["healthCheckExprs"].clone()) {
            let compiled = tidewright_budget::blocking(move || Judge::of(None, &rules).err()).await;
            faults.extend(compiled.ok().flatten());
        }
        let group = object["apiVersion"].as_str().and_then(|text| text.split('/').next()).unwrap_or_default();
        match (group, object["kind"].as_str().unwrap_or_default()) {
            ("core.cs.sap.com", "Component") => {
                faults.extend(spec_of(object).and_then(source_fault));
                faults.extend(self.dependency_fault(object).await?);
            }
            ("core.cs.sap.com", "Blueprint") => {
                faults.extend(self.if_affordable(|| file_faults(spec_of(object).unwrap_or_default())).await);
            }
            ("delivery.ocm.software", "Repository") => {
                let error = RepositorySpec::parse(&spec["repositorySpec"]).err();
                faults.extend(error.map(|error| format!("spec.repositorySpec: {error}")));
            }
            ("delivery.ocm.software", "Component") => faults.extend(spec_of(object).and_then(version_fault)),
            ("delivery.ocm.software", "Resource") if !spec["additionalStatusFields"].is_null() => {
                let check =
                    || async { tidewright_ocm::check_status_fields(&spec["additionalStatusFields"]).await.err() };
                let error = self.if_affordable(check).await;
                faults.extend(error.map(|error| format!("spec.{error}")));
            }
            _ => {}
        }
        Ok(faults)
    }

    /// Finds nothing if the check needs more than the namespace gets. The controller will then report that.
    async fn if_affordable<F: Future<Output: Default>>(&self, check: impl FnMut() -> F) -> F::Output {
        self.options.sources.budget.run(&tenant(), check).await.unwrap_or_default()
    }

    /// Searches breadth first, so the cycle that it names is the shortest.
    async fn dependency_fault(&self, component: &Value) -> Result<Option<String>, ApiError> {
        let (start, tenancy) = (name_of(component), &self.options.tenancy);
        let mut edges: Vec<_> = dependencies(component).into_iter().map(|to| (start.clone(), to)).collect();
        if let Some(refusal) = edges.iter().find_map(|(from, to)| tenancy.check_reference(from, "Component", to).err())
        {
            return Ok(Some(format!("spec.dependencies: {refusal}")));
        }
        let mut reached_from = HashMap::<Name, Name>::new();
        while !edges.is_empty() {
            let mut unread = Vec::new();
            for (from, to) in edges.drain(..).filter(|(from, to)| tenancy.check_reference(from, "", to).is_ok()) {
                if to == start {
                    let back = std::iter::successors(Some(&from), |name| reached_from.get(*name));
                    let mut cycle: Vec<_> = [&start].into_iter().chain(back).map(Name::to_string).collect();
                    cycle.reverse();
                    return Ok(Some(format!("spec.dependencies: a cycle: {}", cycle.join(" -> "))));
                }
                if reached_from.len() < MOST_DEPENDENCIES_READ
                    && let hash_map::Entry::Vacant(entry) = reached_from.entry(to.clone())
                {
                    entry.insert(from);
                    unread.push(Resource::of::<core::Component>().path(Some(&to.namespace), &to.name));
                }
            }
            for found in
                try_join_all(unread.iter().map(|path| self.client.find(path, View::Whole))).await?.iter().flatten()
            {
                edges.extend(dependencies(found).into_iter().map(|to| (name_of(found), to)));
            }
        }
        Ok(None)
    }

    /// Whoever writes the spec of an owner acts with its service account, and so must be allowed to impersonate that.
    /// The account that an owner gets without asking is everybody's to use.
    pub async fn account_fault(&self, object: &Value, author: &Value) -> Result<Option<String>, ApiError> {
        let namespace = name_of(object).namespace;
        let default = match object["kind"].as_str() {
            Some("NamespacedDeployer") => Some("default"),
            _ => self.options.default_service_account.as_deref(),
        };
        let user = author["username"].as_str().unwrap_or_default();
        let account = object["spec"]["serviceAccountName"].as_str().filter(|account| {
            !account.is_empty()
                && default != Some(account)
                && user != format!("system:serviceaccount:{namespace}:{account}")
        });
        let Some(account) = account else { return Ok(None) };
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": {
            "user": user, "uid": author["uid"], "groups": author["groups"], "extra": author["extra"],
            "resourceAttributes": {"verb": "impersonate", "resource": "serviceaccounts", "namespace": namespace, "name": account},
        }});
        let answer =
            self.client.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review, View::Whole).await?;
        let refusal =
            || format!("spec.serviceAccountName: {user} may not impersonate the service account {namespace}/{account}");
        Ok((answer["status"]["allowed"] != true).then(refusal))
    }
}

async fn file_faults(blueprint: core::BlueprintSpec) -> Vec<String> {
    let errors = async { tidewright_render::syntax_errors(Files::from_pairs(blueprint.files)?).await };
    errors.await.unwrap_or_else(|error| vec![error]).iter().map(|error| format!("spec.files: {error}")).collect()
}

fn source_fault(spec: core::ComponentSpec) -> Option<String> {
    Some(Terms::of(&spec.source_ref).fault(Place::of(&spec.source_ref)?.err()?))
}

fn version_fault(spec: delivery::ComponentSpec) -> Option<String> {
    let query = VersionQuery::new(&spec.semver);
    let of_filter = || VersionQuery { filter: &spec.semver_filter, ..query }.check().err();
    let of_constraint = query.check().err().map(|error| format!("spec.semver: {error}"));
    of_constraint.or_else(|| of_filter().map(|error| format!("spec.semverFilter: {error}")))
}
