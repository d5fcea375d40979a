//! The Secrets that a Component refers to: their share in its digest, and in its render.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::ByteString;
use serde_json::{Value, json};
use tidewright_api::core::{Artifact, Component, DataKind, SourceStatus, reference_key};
use tidewright_api::go_json;
use tidewright_engine::annotations;
use tidewright_render::{Patch, PostBuild, Request, Templating, parse_values};

use super::outcome::Outcome;
use crate::runtime::{Data, Name, Secrets, Waker};

const KUBECONFIG_KEYS: [&str; 3] = ["value", "value.yaml", "value.yml"];
const VALUES_KEYS: [&str; 3] = ["values", "values.yaml", "values.yml"];

/// One key of a Secret or ConfigMap. The default stands for one that may be missing, and is.
#[derive(Clone, Default)]
pub struct Entry {
    secret: Arc<Data>,
    key: String,
}

impl Entry {
    pub fn bytes(&self) -> &[u8] {
        self.secret.entries.get(&self.key).map_or(&[], Vec::as_slice)
    }
}

#[derive(Clone, Default)]
pub struct Inputs {
    pub kubeconfig: Option<Entry>,
    values_from: Vec<Entry>,
    decryption: Option<Arc<Data>>,
    substitute_from: Vec<Arc<Data>>,
}

pub struct InputReader<'a> {
    pub secrets: &'a Secrets,
    pub component: &'a Component,
    pub waker: Option<&'a Waker>,
}

impl InputReader<'_> {
    pub async fn kubeconfig(&self) -> Result<Option<Entry>, Outcome> {
        let Some(config) = &self.component.spec.kube_config else { return Ok(None) };
        let (reference, field) = (&config.secret_ref, "kubeConfig");
        let secret = self.secret(field, &reference.name).await?;
        self.entry(field, (None, &reference.name, &reference.key), secret, KUBECONFIG_KEYS).map(Some)
    }

    pub async fn all(&self) -> Result<Inputs, Outcome> {
        let spec = &self.component.spec;
        let mut inputs = Inputs { kubeconfig: self.kubeconfig().await?, ..Inputs::default() };
        for reference in &spec.values_from {
            let (field, kind) = ("valuesFrom", reference.kind);
            inputs.values_from.push(match self.find(field, kind, &reference.name).await? {
                Some(data) => self.entry(field, (kind, &reference.name, &reference.key), data, VALUES_KEYS)?,
                None if reference.optional => Entry::default(),
                None => return Err(self.missing(field, kind, &reference.name)),
            });
        }
        if let Some(decryption) = &spec.decryption {
            inputs.decryption = Some(self.secret("decryption", &decryption.secret_ref.name).await?);
        }
        for reference in spec.post_build.iter().flat_map(|post_build| &post_build.substitute_from) {
            let field = "postBuild.substituteFrom";
            let found =
                self.find(field, reference.kind, &reference.name).await?.or(reference.optional.then(Arc::default));
            inputs.substitute_from.push(found.ok_or_else(|| self.missing(field, reference.kind, &reference.name))?);
        }
        Ok(inputs)
    }

    fn name(&self, name: &str) -> Name {
        Name::new(self.component.metadata.namespace.as_deref().unwrap_or_default(), name)
    }

    async fn find(&self, field: &str, kind: Option<DataKind>, name: &str) -> Result<Option<Arc<Data>>, Outcome> {
        let (name, kind) = (self.name(name), kind.unwrap_or_default());
        let found = match kind {
            DataKind::Secret => self.secrets.secret(&name, self.waker).await,
            DataKind::ConfigMap => self.secrets.config_map(&name, self.waker).await,
        };
        found.map_err(|error| Outcome::retried(format!("spec.{field}: cannot read {kind:?} {name}: {error}")))
    }

    fn missing(&self, field: &str, kind: Option<DataKind>, name: &str) -> Outcome {
        Outcome::pending(format!("spec.{field}: {:?} {} does not exist", kind.unwrap_or_default(), self.name(name)))
    }

    pub async fn secret(&self, field: &str, name: &str) -> Result<Arc<Data>, Outcome> {
        self.find(field, None, name).await?.ok_or_else(|| self.missing(field, None, name))
    }

    fn entry(
        &self,
        field: &str,
        (kind, name, key): (Option<DataKind>, &str, &str),
        secret: Arc<Data>,
        usual: [&str; 3],
    ) -> Result<Entry, Outcome> {
        let keys = if key.is_empty() { &usual[..] } else { &[key] };
        let Some(key) = keys.iter().find(|key| secret.entries.contains_key(**key)) else {
            let (kind, name) = (kind.unwrap_or_default(), self.name(name));
            return Err(Outcome::pending(format!("spec.{field}: {kind:?} {name} has no key {}", keys.join(" or "))));
        };
        Ok(Entry { key: (*key).to_owned(), secret })
    }
}

impl Inputs {
    /// The component digest.
    pub fn digest(&self, component: &Component, source: &SourceStatus) -> String {
        let mut refs = BTreeMap::new();
        let mut add = |path: &[&str], digest: String| refs.insert(reference_key(path), digest);
        add(&["SourceRef"], source.digest.clone());
        if let Some(kubeconfig) = &self.kubeconfig {
            add(&["ClientSpec", "KubeConfig", "SecretRef"], go_json::sha256_hex(kubeconfig.bytes()));
        }
        for (index, values) in self.values_from.iter().enumerate() {
            add(&["ValuesFrom", &index.to_string()], go_json::sha256_hex(values.bytes()));
        }
        if let Some(keys) = &self.decryption {
            add(&["Decryption", "SecretRef"], digest_of_whole(keys));
        }
        for (index, variables) in self.substitute_from.iter().enumerate() {
            add(&["PostBuild", "SubstituteFrom", &index.to_string()], digest_of_whole(variables));
        }
        component.digest(&refs)
    }

    /// The digest of what a render is made from: without annotations, generations, `suspend` and the rules of readiness,
    /// history, rollback and approval.
    pub fn substance(&self, component: &Component, artifact: &Artifact) -> String {
        let mut bare = Component { metadata: Default::default(), spec: component.spec.clone(), status: None };
        let request = component.metadata.annotations.iter().flatten().filter(|(key, _)| *key == annotations::RERENDER);
        bare.metadata.annotations = Some(request.map(|(key, value)| (key.clone(), value.clone())).collect());
        (bare.spec.suspend, bare.spec.readiness, bare.spec.health_check_exprs, bare.spec.conduct) = Default::default();
        let digest = go_json::digest(&(&artifact.digest, &artifact.revision));
        self.digest(&bare, &SourceStatus { artifact: None, digest })
    }

    /// What a rollback holds against. Suspending, resuming or annotating a Component must not end one.
    pub fn essence(&self, component: &Component, artifact: &Artifact) -> String {
        let rules = (&component.spec.readiness, &component.spec.health_check_exprs);
        go_json::digest(&(self.substance(component, artifact), rules))[..32].to_owned()
    }

    /// All of a request that the spec and the Secrets decide.
    pub fn request(&self, component: &Component) -> Result<Request, String> {
        let (spec, own) = (&component.spec, Name::of(component));
        if spec.decryption.as_ref().is_some_and(|decryption| !matches!(&*decryption.provider, "" | "sops")) {
            return Err("spec.decryption.provider: the only provider is sops".to_owned());
        }
        let values = spec.values.clone().unwrap_or_default();
        if !matches!(values, Value::Null | Value::Object(_)) {
            return Err("spec.values: expected a map of keys to values".to_owned());
        }
        let values_from = self.values_from.iter().zip(&spec.values_from).map(|(entry, reference)| {
            let kind = reference.kind.unwrap_or_default();
            let name = format!("spec.valuesFrom: {kind:?} {}/{}, key {}", own.namespace, reference.name, entry.key);
            if !reference.target_path.is_empty() && !entry.key.is_empty() {
                return one_value(&reference.target_path, entry.bytes()).map_err(|cause| format!("{name}: {cause}"));
            }
            // The parser's own words may quote the text.
            parse_values(&name, entry.bytes()).map_err(|_| match tidewright_yaml::documents(entry.bytes()) {
                Err(error) => format!("{name}: not YAML at line {}, column {}", error.line, error.column),
                Ok(_) => format!("{name}: expected a map of keys to values"),
            })
        });
        let or_own = |given: &str, own: &str| if given.is_empty() { own } else { given }.to_owned();
        let has_values = !spec.values_from.is_empty() || values.as_object().is_some_and(|values| !values.is_empty());
        let source = &spec.source_ref;
        Ok(Request {
            path: spec.path.clone(),
            is_package: source.blueprint.is_none()
                && source.flux_git_repository.is_none()
                && source.flux_bucket.is_none()
                && source.git.is_none(),
            is_from_repository: source.git.is_some()
                || source.oci.is_some()
                || source.helm.is_some()
                || spec.conventions.is_some(),
            conventions: spec.conventions,
            is_shallow: spec.recurse == Some(false),
            skip_crds: spec.skip_crds,
            values_files: spec.values_files.clone(),
            public_values: places_of_config_maps(spec.values_from.iter().map(|it| it.kind)),
            templating: Templating::new(spec.template, has_values),
            name: or_own(&spec.name, &own.name),
            namespace: or_own(&spec.namespace, &own.namespace),
            values_from: values_from.collect::<Result<_, _>>()?,
            values,
            component: Some(json!(component)),
            decryption_keys: self.decryption.as_ref().map(|keys| keys.entries.clone()).unwrap_or_default(),
            post_build: self.post_build(component),
            ..Request::default()
        })
    }

    fn post_build(&self, component: &Component) -> PostBuild {
        let Some(spec) = &component.spec.post_build else { return PostBuild::default() };
        let as_text = |(key, value): (&String, &Vec<u8>)| (key.clone(), String::from_utf8_lossy(value).into_owned());
        let patches = spec.patches.iter().map(|patch| Patch {
            patch: patch.patch.clone(),
            target: patch.target.as_ref().map(|target| json!(target)),
        });
        PostBuild {
            substitute_from: self
                .substitute_from
                .iter()
                .map(|data| data.entries.iter().map(as_text).collect())
                .collect(),
            public_variables: places_of_config_maps(spec.substitute_from.iter().map(|it| it.kind)),
            substitute: spec.substitute.clone(),
            renaming: [
                ("namespace", &spec.namespace),
                ("namePrefix", &spec.name_prefix),
                ("nameSuffix", &spec.name_suffix),
            ]
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(field, value)| (field, value.clone()))
            .collect(),
            labels: spec.labels.clone(),
            annotations: spec.annotations.clone(),
            patches: patches.collect(),
            images: spec.images.iter().map(|image| json!(image)).collect(),
        }
    }
}

fn places_of_config_maps(kinds: impl Iterator<Item = Option<DataKind>>) -> BTreeSet<usize> {
    kinds.enumerate().filter(|(_, kind)| *kind == Some(DataKind::ConfigMap)).map(|(at, _)| at).collect()
}

/// Values that hold `content` at a path with dots. As in Flux, it is text unless it is a plain integer or boolean.
fn one_value(path: &str, content: &[u8]) -> Result<Value, &'static str> {
    let text = str::from_utf8(content).map_err(|_| "it holds no text")?;
    let quoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    let plain = text.parse().ok().filter(|it: &Value| (it.is_i64() || it.is_boolean()) && text.trim() == text);
    if path.contains('[') {
        return Err("targetPath cannot lead into a list");
    }
    let (value, path) = (plain.unwrap_or_else(|| quoted.unwrap_or(text).into()), path.replace("\\.", "\0"));
    Ok(path.rsplit('.').fold(value, |inner, key| json!({key.replace('\0', "."): inner})))
}

/// Go reads a Secret without data as a nil map, and writes that as `null`.
fn digest_of_whole(secret: &Data) -> String {
    let data: BTreeMap<_, _> = secret.entries.iter().map(|(key, value)| (key, ByteString(value.clone()))).collect();
    go_json::digest(&[Some(data).filter(|data| !data.is_empty())])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_value_keeps_its_text_unless_it_is_plainly_of_another_type() {
        let values = ["7", "true", "007", "1.10", "'7'", "a,b: c\n"]
            .map(|text| one_value("a", text.as_bytes()).unwrap()["a"].take());
        assert_eq!(json!(values), json!([7, true, "007", "1.10", "7", "a,b: c\n"]));
        assert_eq!(one_value(r"a.b\.c", b"x").unwrap(), json!({"a": {"b.c": "x"}}));
    }
}
