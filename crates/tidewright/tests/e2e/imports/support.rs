use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::{hook, output_of, template};

pub const SERVICE_LABEL: &str = "/spec/template/metadata/labels/app.kubernetes.io~1managed-by";

/// With Flux's CRDs, and one for Applications that checks nothing. No controller of either runs.
pub fn user_of_gitops(name: &str) -> User {
    static WORLD: LazyLock<Arc<World>> = LazyLock::new(|| {
        let world = World::private(&[]);
        let (scene, bundle) =
            (world.scene_in("default"), output_of(Command::new("flux").args(["install", "--export"])));
        let of_flux = tidewright_yaml::documents(&bundle).unwrap().into_iter().map(|document| document.value);
        let names = json!({"kind": "Application", "plural": "applications"});
        let of_argo = crd().with("/metadata/name", "applications.argoproj.io").with("/spec/group", "argoproj.io");
        let of_argo = of_argo.with("/spec/names", names).with("/spec/versions/0/name", "v1alpha1");
        for definition in of_flux.filter(|it| it["kind"] == "CustomResourceDefinition").chain([of_argo]) {
            scene.apply_object("test", &definition).unwrap();
        }
        scene.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]);
        world
    });
    User { scene: Some(WORLD.scene(name)), ..User::offline() }
}

pub fn helm3() -> String {
    let program = workspace().join(".tools-helm3/bin/helm");
    assert!(program.exists(), "Helm 3 is missing; use `make test`");
    program.display().to_string()
}

impl User {
    /// Writes a chart with all that a careless takeover disturbs. `replicas`, `word` and `extra` are its values.
    pub fn write_chart(&self, directory: &str) {
        let file = |name: &str, text: &str| self.write(&format!("{directory}/{name}"), text);
        file("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
        file("values.yaml", "{replicas: 1, word: first, extra: true, resources: {limits: null, requests: {cpu: 1m}}}");
        let pods = deployment("api", 7).with(SERVICE_LABEL, "{{ .Release.Service }}");
        let pods = pods.with("/spec/template/metadata/annotations/random", "{{ randAlpha 8 }}");
        let pods = pods.with("/spec/template/spec/containers/0/resources", "RESOURCES");
        let pods = pods.to_string().replace("\"RESOURCES\"", " {{ toJson .Values.resources }} ");
        file("templates/api.yaml", &pods.replace(":7", ": {{ .Values.replicas }}"));
        file(
            "templates/db.yaml",
            &object("v1", "Secret", "db").with("/stringData/password", "{{ randAlpha 16 }}").to_string(),
        );
        file(
            "templates/a.yaml",
            &template("a", "key: {{ .Values.word }}\n{{- if .Values.extra }}\nextra: x\n{{- end }}"),
        );
        file("templates/extra.yaml", &format!("{{{{ if .Values.extra }}}}\n{}\n{{{{ end }}}}", service("extra")));
        file("templates/seed.yaml", &hook(job("seed"), "post-install").to_string());
        file("templates/migrate.yaml", &hook(job("migrate"), "pre-install,pre-upgrade").to_string());
        file("charts/part/Chart.yaml", "{apiVersion: v2, name: part, version: 1.0.0}");
        file("charts/part/templates/b.yaml", &template("b", "key: |\n  ---\n  # Source: of a subchart"));
    }

    /// The identity and content of all that runs, without marks.
    pub fn running(&self) -> BTreeMap<String, Value> {
        let all = ["ConfigMap", "Deployment", "Job", "Pod", "Secret", "Service"]
            .into_iter()
            .flat_map(|kind| self.list(kind).into_iter().map(move |it| (kind, it)));
        let is_bookkeeping = |object: &Value| {
            let name = object["metadata"]["name"].as_str().unwrap();
            name.starts_with("tidewright.")
                || name.starts_with("sh.helm.")
                || name.contains("-imported-")
                || name == "kube-root-ca.crt"
        };
        let state = |(kind, it): (&str, Value)| {
            (format!("{kind} {}", it["metadata"]["name"]), json!([uid(&it), it["spec"], it["data"]]))
        };
        all.filter(|(_, object)| !is_bookkeeping(object)).map(state).collect()
    }

    pub fn job_uids(&self) -> [String; 2] {
        ["seed", "migrate"].map(|name| uid(&self.get("Job", name)).to_owned())
    }
}
