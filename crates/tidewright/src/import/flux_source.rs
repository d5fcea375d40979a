//! Flux's sources, as those of a Component.

use anyhow::{Result, bail};
use serde_json::{Value, json};
use tidewright_cluster::Cluster;
use tidewright_engine::ObjectKey;

use super::fields::{Fields, compact};
use super::objects::{self, text};
use super::translation::Translation;

pub struct Sources<'a> {
    pub cluster: &'a Cluster,
    /// Refers to Flux's object, and does not translate it.
    pub keeps_flux: bool,
}

fn key_of(reference: &Value, namespace: &str) -> ObjectKey {
    let namespace = reference["namespace"].as_str().unwrap_or(namespace);
    ObjectKey::new("source.toolkit.fluxcd.io", text(&reference["kind"]), Some(namespace), text(&reference["name"]))
}

fn refer_to_flux(key: &ObjectKey, into: &mut Translation) -> Result<()> {
    let field = match &*key.kind {
        "GitRepository" => "fluxGitRepository",
        "OCIRepository" => "fluxOciRepository",
        "Bucket" => "fluxBucket",
        "HelmChart" => "fluxHelmChart",
        kind => bail!("a source of kind {kind} has no equal"),
    };
    into.set("sourceRef", json!({field: {"name": key.name, "namespace": key.namespace}}));
    into.warnings.push(format!("the Component reads {key}, so that and Flux's source-controller must stay"));
    Ok(())
}

/// Of several, Flux takes the first in this order.
fn strongest(reference: Value, order: &[&str]) -> Value {
    order
        .iter()
        .find(|field| !text(&reference[**field]).is_empty())
        .map(|field| json!({*field: reference[field]}))
        .unwrap_or_default()
}

impl Sources<'_> {
    /// `reference` is a `sourceRef` or a `chartRef` of an object in `namespace`.
    pub async fn translate(&self, reference: &Value, namespace: &str, into: &mut Translation) -> Result<()> {
        let key = key_of(reference, namespace);
        if self.keeps_flux || !["GitRepository", "OCIRepository", "HelmChart"].contains(&&*key.kind) {
            return refer_to_flux(&key, into);
        }
        let home = key.namespace.as_deref().unwrap_or_default();
        let mut spec = Fields::new(format!("{key}: spec"), &objects::get(self.cluster, &key).await?["spec"]);
        if &*key.kind == "HelmChart" {
            Box::pin(self.chart(&mut spec, home, into)).await?;
        } else {
            let (kind, order) = match &*key.kind {
                "GitRepository" => ("git", &["commit", "name", "semver", "tag", "branch"][..]),
                _ => ("oci", &["digest", "semver", "tag"][..]),
            };
            let (url, filter) = (spec.take("url"), spec.take("ref.semverFilter"));
            let default = if kind == "git" { json!({"branch": "master"}) } else { json!({"tag": "latest"}) };
            let reference = Some(strongest(spec.take("ref"), order)).filter(|it| !it.is_null()).unwrap_or(default);
            into.untranslated.extend(filter.is_string().then(|| format!("{key}: spec.ref.semverFilter has no equal")));
            spec.pass_over("layerSelector");
            let source = self.access(&mut spec, home, json!({"url": url, "ref": reference}), into).await?;
            into.set("sourceRef", json!({kind: source}));
        }
        into.untranslated.extend(spec.untranslated());
        Ok(())
    }

    /// `spec` is that of a HelmChart in `namespace`.
    pub async fn chart(&self, spec: &mut Fields, namespace: &str, into: &mut Translation) -> Result<()> {
        let (chart, version, reference) = (spec.text("chart"), spec.take("version"), spec.take("sourceRef"));
        let files = spec.list("valuesFiles");
        spec.pass_over("interval ignoreMissingValuesFiles");
        let key = key_of(&reference, namespace);
        if &*key.kind != "HelmRepository" {
            into.set("path", chart);
            into.set("valuesFiles", Value::from_iter(files.iter().map(|name| format!("/{}", text(name)))));
            if spec.text("reconcileStrategy") != "Revision" {
                into.warnings
                    .push("each commit is delivered, and not only one that changes the chart's version".to_owned());
            }
            return self.translate(&reference, namespace, into).await;
        }
        spec.pass_over("reconcileStrategy");
        into.set("valuesFiles", files);
        let mut repository = Fields::new(format!("{key}: spec"), &objects::get(self.cluster, &key).await?["spec"]);
        repository.pass_over("type");
        let source = json!({"repository": repository.take("url"), "chart": chart, "version": version});
        let mut source =
            self.access(&mut repository, key.namespace.as_deref().unwrap_or_default(), source, into).await?;
        source["verify"] = self.verify(spec, namespace, into).await?;
        into.set("sourceRef", json!({"helm": compact(source)}));
        into.untranslated.extend(repository.untranslated());
        Ok(())
    }

    /// Adds the logins, the interval and the demand for a signature.
    async fn access(
        &self,
        spec: &mut Fields,
        namespace: &str,
        mut source: Value,
        into: &mut Translation,
    ) -> Result<Value> {
        spec.pass_over("timeout accessFrom");
        spec.expect("provider", "generic");
        (source["interval"], source["insecure"]) = (spec.take("interval"), spec.take("insecure"));
        for (field, purpose) in [("secretRef", "login"), ("certSecretRef", "certificates")] {
            source[field] = into.reach_secret(self.cluster, namespace, spec.take(field), purpose).await?;
        }
        source["verify"] = self.verify(spec, namespace, into).await?;
        Ok(compact(source))
    }

    async fn verify(&self, spec: &mut Fields, namespace: &str, into: &mut Translation) -> Result<Value> {
        let mut verify = spec.take("verify");
        if verify.is_null() {
            return Ok(verify);
        } else if verify["provider"] == "notation"
            || (verify["secretRef"].is_null() && verify["trustedRootSecretRef"].is_null())
        {
            into.untranslated.push(
                "its signature is no longer verified: that needs keys of cosign or a trusted root, in a Secret"
                    .to_owned(),
            );
            return Ok(Value::Null);
        } else if verify["mode"] == "head" {
            verify["mode"] = json!("HEAD");
        }
        for (field, purpose) in [("secretRef", "keys"), ("trustedRootSecretRef", "trusted-root")] {
            verify[field] = into.reach_secret(self.cluster, namespace, verify[field].take(), purpose).await?;
        }
        Ok(compact(verify))
    }
}
