//! An Application of Argo CD, as a Component.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tidewright_api::LONGEST_HISTORY;
use tidewright_cluster::{Cluster, View};
use tidewright_engine::annotations::DRIFT;
use tidewright_engine::{Conventions, ObjectKey};
use tidewright_render::parse_values;

use super::fields::{Fields, compact};
use super::objects::{self, base64, decoded, items, text};
use super::translation::Translation;
use crate::source::assignments::{self, Syntax};

/// They say how to apply, and make no difference here.
const HABITS: [&str; 9] = [
    "CreateNamespace",
    "ServerSideApply",
    "ClientSideApplyMigration",
    "ApplyOutOfSyncOnly",
    "PruneLast",
    "Validate",
    "SkipDryRunOnMissingResource",
    "RespectIgnoreDifferences",
    "FailOnSharedResource",
];

pub async fn application(cluster: &Cluster, object: &Value, key: &ObjectKey) -> Result<Translation> {
    let (mut into, mut spec) = (Translation::new(key, Conventions::ArgoCD), Fields::new("spec", &object["spec"]));
    ensure!(object["operation"].is_null(), "a sync is under way; let it finish, or terminate it");
    let (server, name) = (spec.text("destination.server"), spec.text("destination.name"));
    let is_local = server.trim_end_matches(['/']).trim_end_matches(":443") == "https://kubernetes.default.svc"
        || name == "in-cluster";
    ensure!(is_local, "it delivers to another cluster, and such an owner cannot be imported");
    let destination = spec.text("destination.namespace");
    into.set("namespace", Some(destination).filter(|it| it != into.namespace()));
    let member = |it: &Value| {
        ObjectKey::new(
            text(&it["group"]),
            text(&it["kind"]),
            it["namespace"].as_str().filter(|it| !it.is_empty()),
            text(&it["name"]),
        )
    };
    into.members = items(&object["status"]["resources"]).filter(|it| it["hook"] != true).map(member).collect();

    let mut source = match (spec.take("source"), &spec.list("sources")[..]) {
        (_, [only]) => Fields::new("spec.sources[0]", only),
        (only, []) => Fields::new("spec.source", &only),
        _ => bail!("it has several sources, and a Component has one"),
    };
    ensure!(source.take("plugin").is_null(), "a plugin renders it, and that has no equal");
    place(cluster, text(&object["metadata"]["namespace"]), &mut source, &mut into).await?;
    chart(text(&object["metadata"]["name"]), &mut source, &mut into)?;
    kustomization(&mut source, &mut into);
    if source.take("directory.recurse") != true && into.component["spec"]["sourceRef"]["helm"].is_null() {
        into.component["spec"]["recurse"] = json!(false);
    }
    into.untranslated.extend(source.untranslated());

    sync_policy(object, &mut spec, &mut into);
    let mut rules = Vec::new();
    for rule in spec.list("ignoreDifferences") {
        let mut rule = Fields::new("spec.ignoreDifferences", &rule);
        let target = Value::from_iter(
            ["group", "kind", "name", "namespace"].map(|field| (field, rule.text(field).replace('*', ""))),
        );
        rules.extend(Some((target, rule.list("jsonPointers"))).filter(|(_, paths)| !paths.is_empty()));
        into.untranslated.extend(rule.untranslated());
    }
    into.ignore_fields(rules);
    into.set(
        "revisionHistoryLimit",
        spec.take("revisionHistoryLimit").as_u64().map(|it| it.min(LONGEST_HISTORY.into())),
    );
    if !["", "default"].contains(&&*spec.text("project")) {
        into.untranslated
            .push("spec.project: its restrictions have no equal; give the Component a serviceAccountName".to_owned());
    }
    spec.pass_over("info");
    into.untranslated.extend(spec.untranslated());
    Ok(into)
}

async fn place(cluster: &Cluster, home: &str, source: &mut Fields, into: &mut Translation) -> Result<()> {
    let (url, chart, revision) = (source.text("repoURL"), source.text("chart"), source.text("targetRevision"));
    source.pass_over("name");
    into.set("path", Some(source.text("path")).filter(|path| path != "."));
    let (kind, mut place) = if !chart.is_empty() {
        (
            "helm",
            json!({"repository": if url.contains("://") { url.clone() } else { format!("oci://{url}") }, "chart": chart, "version": revision}),
        )
    } else if url.starts_with("oci://") {
        (
            "oci",
            json!({"url": url, "ref": compact(json!({if revision.starts_with("sha256:") { "digest" } else { "semver" }: revision}))}),
        )
    } else {
        ("git", json!({"url": url, "ref": compact(json!({"name": Some(revision).filter(|it| it != "HEAD")}))}))
    };
    place["secretRef"] = login(cluster, home, &url, into).await?;
    into.set("sourceRef", json!({kind: compact(place)}));
    Ok(())
}

/// That of the repository, or else the template with the longest prefix.
async fn login(cluster: &Cluster, home: &str, url: &str, into: &mut Translation) -> Result<Value> {
    const KIND: &str = "argocd.argoproj.io/secret-type";
    let plain = |url: &str| url.trim().trim_end_matches('/').trim_end_matches(".git").to_lowercase();
    let fit = |secret: &Value| {
        let own = plain(&String::from_utf8_lossy(&decoded(&secret["data"]["url"])));
        let has_login = ["password", "bearerToken", "sshPrivateKey", "tlsClientCertData", "githubAppPrivateKey"]
            .iter()
            .any(|key| secret["data"][key].is_string());
        match text(&secret["metadata"]["labels"][KIND]) {
            "repository" if has_login && own == plain(url) => Some(usize::MAX),
            "repo-creds" if has_login && !own.is_empty() && plain(url).starts_with(&own) => Some(own.len()),
            _ => None,
        }
    };
    let secrets =
        objects::secrets(cluster, Some(home), KIND, View::Whole).await.context("cannot read Argo CD's repositories")?;
    let Some(secret) = secrets.iter().filter(|it| fit(it).is_some()).max_by_key(|it| fit(it)) else {
        return Ok(Value::Null);
    };
    let keys = [
        ("username", "username"),
        ("password", "password"),
        ("bearerToken", "bearerToken"),
        ("identity", "sshPrivateKey"),
        ("tls.crt", "tlsClientCertData"),
        ("tls.key", "tlsClientCertKey"),
    ];
    let mut data = compact(Value::from_iter(keys.map(|(ours, theirs)| (ours, secret["data"][theirs].clone()))));
    ensure!(data != json!({}), "{} logs in as a GitHub App, which has no equal", objects::key_of(secret));
    let settings = async |name| {
        objects::find(cluster, &ObjectKey::new("", "ConfigMap", Some(home), name)).await.map(Option::unwrap_or_default)
    };
    if data["identity"].is_string() {
        data["known_hosts"] =
            base64(text(&settings("argocd-ssh-known-hosts-cm").await?["data"]["ssh_known_hosts"])).into();
    } else if let Some(host) = tidewright_fetch::Url::parse(url).ok().as_ref().and_then(|url| url.host_str())
        && let Some(authority) = settings("argocd-tls-certs-cm").await?["data"][host].as_str()
    {
        data["ca.crt"] = base64(authority).into();
    }
    into.warnings.push(format!("the login of {} is copied, and the copy does not follow it", objects::key_of(secret)));
    Ok(into.add_secret("login", data))
}

fn chart(application: &str, source: &mut Fields, into: &mut Translation) -> Result<()> {
    let name = Some(source.text("helm.releaseName")).filter(|name| !name.is_empty()).unwrap_or(application.to_owned());
    into.set("name", Some(name).filter(|name| into.component["metadata"]["name"] != *name));
    into.set("valuesFiles", source.take("helm.valueFiles"));
    into.set("skipCrds", source.take("helm.skipCrds"));
    source.pass_over("helm.version helm.ignoreMissingValueFiles helm.skipTests");
    let (written, mut values) = (source.text("helm.values"), source.take("helm.valuesObject"));
    if values.is_null() {
        values = parse_values("values", written.as_bytes()).ok().context("helm.values is no map in YAML")?;
    }
    for parameter in source.list("helm.parameters") {
        let (name, value) = (text(&parameter["name"]), text(&parameter["value"]));
        let value = if value.starts_with('{') && value.ends_with('}') {
            value.to_owned()
        } else {
            value.replace("\\,", ",").replace(',', "\\,")
        };
        let syntax = if parameter["forceString"] == true { Syntax::Text } else { Syntax::Typed };
        let assignments = assignments::parse(&format!("{name}={value}"), syntax)
            .ok()
            .with_context(|| format!("helm.parameters: {name} cannot be read"))?;
        assignments.iter().for_each(|it| it.place(&mut values).clone_from(&it.value));
    }
    if values.to_string().contains("$ARGOCD_") {
        into.untranslated.push("the variables $ARGOCD_ in its values are not replaced".to_owned());
    }
    into.set("values", values);
    Ok(())
}

fn kustomization(source: &mut Fields, into: &mut Translation) {
    for field in ["namespace", "namePrefix", "nameSuffix", "patches"] {
        into.set(&format!("postBuild.{field}"), source.take(&format!("kustomize.{field}")));
    }
    into.append("postBuild.images", source.list("kustomize.images").iter().map(|it| image(text(it))));
    source.pass_over("kustomize.version");
}

/// `[NAME=]NEW_NAME[:TAG][@DIGEST]`
fn image(written: &str) -> Value {
    let (name, new) = written.split_once('=').unwrap_or(("", written));
    let (new, digest) = new.split_once('@').unwrap_or((new, ""));
    let (new, tag) = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((new, ""));
    let (name, new) = if name.is_empty() { (new, "") } else { (name, new) };
    compact(json!({"name": name, "newName": new, "newTag": tag, "digest": digest}))
}

fn sync_policy(object: &Value, spec: &mut Fields, into: &mut Translation) {
    let automated = spec.take("syncPolicy.automated");
    let is_automated = automated.is_object() && automated["enabled"] != false;
    let cascades = items(&object["metadata"]["finalizers"])
        .any(|it| text(it).starts_with("resources-finalizer.argocd.argoproj.io"));
    // Without automation, whoever approves a plan sees what it prunes.
    into.set_delete_policy(automated["prune"] == true || !is_automated, cascades);
    into.set("approval", (!is_automated).then_some("Always"));
    into.set("allowEmpty", automated["allowEmpty"].clone());
    if !is_automated || automated["selfHeal"] != true {
        into.annotate(DRIFT, "report");
    }
    for option in spec.list("syncPolicy.syncOptions") {
        match text(&option) {
            "Replace=true" => into.set("updatePolicy", "Replace"),
            "Prune=confirm" if is_automated => into.set("approval", "Destructive"),
            "Prune=false" | "Delete=false" => into.set_delete_policy(false, false),
            option if option.ends_with("=false") || HABITS.contains(&option.split('=').next().unwrap_or_default()) => {}
            option => into.untranslated.push(format!("spec.syncPolicy.syncOptions: {option} has no equal")),
        }
    }
    spec.pass_over("syncPolicy.retry");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_read_as_kustomize_reads_it() {
        assert_eq!(image("r:5000/a:2"), json!({"name": "r:5000/a", "newTag": "2"}));
        assert_eq!(image("a=r:5000/b@sha256:1"), json!({"name": "a", "newName": "r:5000/b", "digest": "sha256:1"}));
    }
}
