//! The rules in `rules/`, which are part of the program.

use std::sync::LazyLock;

use super::Rules;
use super::rules::parse;

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../rules/", $name, ".yaml")))),*] };
}

const FILES: &[(&str, &str)] = files!(
    "ack" "argo" "cert-manager" "cilium" "clickhouse" "cloudnative-pg" "cluster-api" "config-connector" "confluent"
    "crossplane" "elastic" "external-secrets" "flagger" "flink" "flux" "gatekeeper" "gateway-api" "gitops-promoter"
    "grafana" "humio" "istio" "jaeger" "karpenter" "keda" "keiko-iam-manager" "keycloak" "knative" "koperator"
    "kubevirt" "kyverno" "longhorn" "mariadb" "metallb" "mongodb-community" "netapp-astra" "olm" "openshift"
    "opentelemetry" "pravega-zookeeper" "prometheus-operator" "rabbitmq" "rook-ceph" "sealed-secrets" "spark"
    "spinkube" "spot" "strimzi" "tekton" "velero" "vertical-pod-autoscaler" "victoria-metrics" "volume-snapshots"
    "zalando-postgres"
);

pub(super) static SHIPPED: LazyLock<Rules> = LazyLock::new(|| {
    Rules::unchecked(FILES.iter().flat_map(|(name, file)| {
        let texts = parse(file.as_bytes(), name).expect("a test reads every shipped file");
        texts.into_iter().map(move |text| (text, format!("shipped:{name}")))
    }))
});

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;
    use crate::ObjectKey;
    use crate::health::rule::Answer;

    #[test]
    fn every_file_is_shipped_and_every_rule_waits_for_an_object_that_is_new() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rules")).unwrap();
        assert_eq!(files.count(), FILES.len());
        let (mut groups, new) = (BTreeSet::new(), json!({"metadata": {"name": "a", "generation": 1}, "spec": {}}));
        for (name, file) in FILES {
            for text in Rules::read(file.as_bytes(), name).unwrap().texts() {
                let group = text.api_version.split('/').next().unwrap().to_owned();
                let key = ObjectKey::new(&group.replace('*', "any"), &text.kind, None, "a");
                let rule = SHIPPED.find(&key).unwrap();
                assert_eq!(&rule.text, text, "{key} has two rules");
                let mut new = new.clone();
                new["kind"] = json!(text.kind);
                let answer = rule.ask(&new, true).unwrap_or_else(|fault| panic!("{group} {key}: {}", fault.cause));
                assert!(answer != Answer::Failed, "{group} {key}");
                groups.insert(group);
            }
        }
        assert!(groups.len() >= 40, "{groups:?}");
    }
}
