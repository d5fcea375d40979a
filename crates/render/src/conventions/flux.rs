use tidewright_engine::Manifest;
use tidewright_engine::annotations::{DELETE_POLICY, DRIFT, RECONCILE_POLICY, RECREATE_ON_IMMUTABLE, UPDATE_POLICY};

use super::marks::{Untranslated, annotate};

pub fn translate(manifest: &mut Manifest, untranslated: Untranslated) {
    let [prune, reconcile, force, apply] = ["prune", "reconcile", "force", "ssa"]
        .map(|name| manifest.mark(&format!("kustomize.toolkit.fluxcd.io/{name}")).to_lowercase());
    let is_passed_over = reconcile == "disabled" || apply == "ignore";
    if is_passed_over {
        untranslated(manifest, "Flux never writes it; here it is created if it is missing, and then left alone");
    }
    for (is_meant, key, value) in [
        (prune == "disabled" || is_passed_over, DELETE_POLICY, "orphan"),
        (apply == "ifnotpresent" || is_passed_over, RECONCILE_POLICY, "once"),
        (apply == "merge", UPDATE_POLICY, "ssa-merge"),
        (force == "enabled", RECREATE_ON_IMMUTABLE, "true"),
        (manifest.mark("helm.toolkit.fluxcd.io/driftDetection") == "disabled", DRIFT, "ignore"),
    ] {
        if is_meant {
            annotate(manifest, key, value);
        }
    }
}
