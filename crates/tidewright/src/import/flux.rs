//! A Kustomization or a HelmRelease, as a Component.

use anyhow::{Result, bail};
use serde_json::{Value, json};
use tidewright_api::LONGEST_HISTORY;
use tidewright_engine::annotations::{DRIFT, RECREATE_ON_IMMUTABLE};
use tidewright_engine::{Conventions, ObjectKey};

use super::fields::{Fields, compact};
use super::flux_source::Sources;
use super::helm::Storage;
use super::helm_component::take_record;
use super::objects::{self, items, text};
use super::translation::Translation;

/// `NAMESPACE_NAME_GROUP_KIND`, where a name has `__` for `:`.
fn member(id: &str) -> Option<ObjectKey> {
    let (namespace, rest) = id.split_once('_')?;
    let (rest, kind) = rest.rsplit_once('_')?;
    let (name, group) = rest.rsplit_once('_')?;
    Some(ObjectKey::new(group, kind, Some(namespace).filter(|it| !it.is_empty()), &name.replace("__", ":")))
}

/// What both kinds have.
async fn common(sources: &Sources<'_>, spec: &mut Fields, into: &mut Translation) -> Result<()> {
    if !spec.take("kubeConfig").is_null() {
        bail!("it delivers to another cluster, and such an owner cannot be imported");
    } else if spec.take("suspend") == true {
        into.untranslated.push("it is suspended, and its Component will not be".to_owned());
    }
    spec.pass_over("interval");
    for field in ["serviceAccountName", "timeout", "healthCheckExprs"] {
        into.set(field, spec.take(field));
    }
    into.set("postBuild.labels", spec.take("commonMetadata.labels"));
    into.set("postBuild.annotations", spec.take("commonMetadata.annotations"));
    for dependency in spec.list("dependsOn") {
        let namespace = dependency["namespace"].as_str().unwrap_or(into.namespace());
        let key = ObjectKey::new("core.cs.sap.com", "Component", Some(namespace), text(&dependency["name"]));
        if objects::find(sources.cluster, &key).await?.is_none() {
            into.untranslated.push(format!("spec.dependsOn: there is no {key} to wait for; import that one first"));
            continue;
        }
        into.untranslated
            .extend(dependency.get("readyExpr").map(|_| "spec.dependsOn: readyExpr has no equal".to_owned()));
        into.append(
            "dependencies",
            [compact(json!({"name": dependency["name"], "namespace": dependency["namespace"]}))],
        );
    }
    Ok(())
}

fn ignored(rules: Vec<Value>) -> Vec<(Value, Vec<Value>)> {
    rules.iter().map(|rule| (rule["target"].clone(), items(&rule["paths"]).cloned().collect())).collect()
}

pub async fn kustomization(sources: &Sources<'_>, object: &Value, key: &ObjectKey) -> Result<Translation> {
    let (mut into, mut spec) = (Translation::new(key, Conventions::Flux), Fields::new("spec", &object["spec"]));
    into.members =
        items(&object["status"]["inventory"]["entries"]).filter_map(|entry| member(text(&entry["id"]))).collect();
    common(sources, &mut spec, &mut into).await?;
    sources.translate(&spec.take("sourceRef"), text(&object["metadata"]["namespace"]), &mut into).await?;
    into.set("path", spec.text("path").trim_start_matches("./").trim_end_matches('/').trim_start_matches('/'));
    for (from, to) in [
        ("retryInterval", "retryInterval"),
        ("targetNamespace", "postBuild.namespace"),
        ("namePrefix", "postBuild.namePrefix"),
        ("nameSuffix", "postBuild.nameSuffix"),
        ("patches", "postBuild.patches"),
        ("images", "postBuild.images"),
        ("postBuild.substitute", "postBuild.substitute"),
    ] {
        into.set(to, spec.take(from));
    }
    into.set(
        "postBuild.substituteFrom",
        Value::from_iter(spec.list("postBuild.substituteFrom").into_iter().map(compact)),
    );
    if let keys @ Value::Object(_) = spec.take("decryption.secretRef") {
        into.set("decryption", json!({"provider": spec.take("decryption.provider"), "secretRef": keys}));
    }
    into.ignore_fields(ignored(spec.list("ignore")));
    let prunes = spec.take("prune") == true;
    let cascades = match &*spec.text("deletionPolicy") {
        "" | "MirrorPrune" => prunes,
        policy => policy != "Orphan",
    };
    into.set_delete_policy(prunes, cascades);
    if spec.take("force") == true {
        into.annotate(RECREATE_ON_IMMUTABLE, "true");
    }
    // All members are waited for in any case.
    spec.pass_over("wait");
    for check in spec.list("healthChecks") {
        if !into.members.iter().any(|key| check["kind"] == *key.kind && check["name"] == *key.name) {
            into.untranslated.push(format!(
                "spec.healthChecks: {} {} is no member, and is not waited for",
                text(&check["kind"]),
                text(&check["name"])
            ));
        }
    }
    into.untranslated.extend(spec.untranslated());
    Ok(into)
}

pub async fn helm_release(sources: &Sources<'_>, object: &Value, key: &ObjectKey) -> Result<Translation> {
    let (mut into, mut spec) = (Translation::new(key, Conventions::Flux), Fields::new("spec", &object["spec"]));
    let (namespace, storage) = (text(&object["metadata"]["namespace"]), Storage::of_helm_release(object)?);
    common(sources, &mut spec, &mut into).await?;
    take_record(sources.cluster, &storage, &mut into).await?;
    match (spec.take("chartRef"), text(&object["status"]["helmChart"]).split_once('/')) {
        (reference @ Value::Object(_), _) => sources.translate(&reference, namespace, &mut into).await?,
        (_, Some((namespace, name))) if sources.keeps_flux => {
            bail!("Flux deletes HelmChart {namespace}/{name} with the HelmRelease, so that source cannot be kept");
        }
        _ => {
            let mut chart = Fields::new("spec.chart.spec", &spec.take("chart")["spec"]);
            sources.chart(&mut chart, namespace, &mut into).await?;
            into.untranslated.extend(chart.untranslated());
        }
    }
    into.set("values", spec.take("values"));
    for mut from in spec.list("valuesFrom") {
        from["key"] = from["valuesKey"].take().as_str().unwrap_or("values.yaml").into();
        into.append("valuesFrom", [compact(from)]);
    }
    for renderer in spec.list("postRenderers") {
        into.append("postBuild.patches", items(&renderer["kustomize"]["patches"]).cloned());
        into.append("postBuild.images", items(&renderer["kustomize"]["images"]).cloned());
    }
    into.ignore_fields(ignored(spec.list("driftDetection.ignore")));
    match &*spec.text("driftDetection.mode") {
        "enabled" => {}
        "warn" => into.annotate(DRIFT, "report"),
        _ => into
            .warnings
            .push(format!("drift is repaired from now on, unless the Component gets the annotation {DRIFT}: ignore")),
    }
    let is_skipped = spec.text("install.crds") == "Skip" || spec.take("install.skipCRDs") == true;
    let is_upgraded = spec.text("upgrade.crds") == "CreateReplace";
    into.set("skipCrds", is_skipped && !is_upgraded);
    let remediation = spec.take("upgrade.remediation");
    let is_remediated =
        remediation["remediateLastFailure"].as_bool().unwrap_or(remediation["retries"].as_i64().unwrap_or(0) > 0);
    into.set("rollback.onFailure", is_remediated && remediation["strategy"] != "uninstall");
    let limit = spec
        .take("maxHistory")
        .as_u64()
        .map(|it| if it == 0 { LONGEST_HISTORY.into() } else { it.min(LONGEST_HISTORY.into()) });
    into.set("revisionHistoryLimit", limit);
    spec.pass_over("releaseName targetNamespace storageNamespace persistentClient waitStrategy rollback");
    for action in ["install", "upgrade"] {
        let habits = [
            "timeout",
            "remediation",
            "strategy",
            "createNamespace",
            "replace",
            "cleanupOnFail",
            "serverSideApply",
            "disableWait",
            "disableWaitForJobs",
            "disableOpenAPIValidation",
        ];
        habits.iter().for_each(|habit| spec.pass_over(&format!("{action}.{habit}")));
    }
    into.untranslated.extend(spec.untranslated());
    Ok(into)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_of_the_inventory_is_read_from_both_ends() {
        assert_eq!(member("shop_a_b__ConfigMap"), Some(ObjectKey::new("", "ConfigMap", Some("shop"), "a_b")));
        let role = ObjectKey::new("rbac.authorization.k8s.io", "ClusterRole", None, "system:a");
        assert_eq!(member("_system__a_rbac.authorization.k8s.io_ClusterRole"), Some(role));
    }
}
