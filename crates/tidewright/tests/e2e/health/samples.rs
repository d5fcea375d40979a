//! The verdicts of Argo CD's contributors, on objects of 59 API groups.

use serde_json::Value;

use crate::harness::*;

/// The general rule was written with these groups' samples in view. `docs/readiness.md` says what was seen of the others.
const TUNED_ON: &str = "argoproj.io azure.m.upbound.io beat.k8s.elastic.co bitnami.com cert-manager.io flagger.app \
    gateway.networking.k8s.io helm.toolkit.fluxcd.io iam.aws.crossplane.io karpenter.sh kustomize.toolkit.fluxcd.io \
    kyverno.io monitoring.coreos.com notification.toolkit.fluxcd.io operator.knative.dev pkg.crossplane.io \
    postgresql.cnpg.io route53.aws.crossplane.io source.toolkit.fluxcd.io sql.cnrm.cloud.google.com \
    addons.cluster.x-k8s.io astra.netapp.io clickhouse.altinity.com cluster.x-k8s.io core.cnrm.cloud.google.com \
    core.spinkube.dev external-secrets.io iammanager.keikoproj.io install.istio.io k8s.keycloak.org kafka.strimzi.io \
    logstash.k8s.elastic.co operator.openshift.io operators.coreos.com promoter.argoproj.io rds.aws.crossplane.io \
    s3.services.k8s.aws snapshot.storage.k8s.io stacks.crossplane.io";

fn samples() -> Option<Vec<Value>> {
    let lines = std::fs::read_to_string(shared_data("health/samples.jsonl")?).unwrap();
    Some(lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

/// For the healthy samples and for the others: how many are judged wrongly, and how many there are.
fn errors(title: &str, samples: &[Value], flags: &str) -> [(usize, usize); 2] {
    let user = User::offline();
    user.want(&Vec::from_iter(samples.iter().map(|sample| sample["object"].clone())));
    let verdicts = user.run(&format!("health -f app.yaml -o json {flags}")).json();
    let mut counts = [(0, 0); 2];
    for (at, sample) in samples.iter().enumerate() {
        let (is_healthy, verdict) = (sample["expect"] == "Healthy", &verdicts["items"][at]);
        assert_eq!(verdict["object"]["kind"], sample["object"]["kind"]);
        assert!(!verdict["message"].as_str().unwrap().contains("cannot be judged"), "{verdict}");
        let (wrong, all) = &mut counts[usize::from(!is_healthy)];
        (*wrong, *all) = (*wrong + usize::from(is_healthy != (verdict["state"] == "Ready")), *all + 1);
    }
    println!("{title}: healthy and held back {:?}, unhealthy and called ready {:?}", counts[0], counts[1]);
    counts
}

#[test]
fn the_shipped_rules_judge_95_in_100_samples_rightly() {
    let Some(samples) = samples() else { return };
    let [healthy, unhealthy] = errors("all rules", &samples, "");
    assert!((healthy.0 + unhealthy.0) * 20 <= samples.len());
    assert!(errors("kstatus", &samples, "--readiness kstatus")[1].0 > unhealthy.0);
}

#[test]
fn the_general_rule_holds_on_groups_that_it_was_not_tuned_on() {
    let Some(mut samples) = samples() else { return };
    samples.retain_mut(|sample| {
        let api_version = std::mem::replace(&mut sample["object"]["apiVersion"], "unknown.example.com/v1".into());
        let group = api_version.as_str().unwrap().split('/').next().unwrap();
        group.contains('.') && !TUNED_ON.split(' ').any(|tuned| tuned == group)
    });
    errors("kstatus, groups kept aside", &samples, "--readiness kstatus");
    let [healthy, unhealthy] = errors("general rule, groups kept aside", &samples, "");
    assert!(healthy.0 * 20 <= healthy.1 && unhealthy.0 * 2 <= unhealthy.1);
}
