use tidewright_engine::Manifest;
use tidewright_engine::annotations::{
    APPLY_ORDER, DELETE_ON_FAILURE, DELETE_ORDER, DELETE_POLICY, HELM_HOOK, HOOK, PURGE_ORDER, RECONCILE_POLICY,
    UPDATE_POLICY,
};

use super::marks::{Untranslated, annotate, name_of};
use crate::Error;

/// Each phase has this much room on either side.
const WIDEST_WAVE: i32 = 9999;
const PHASE: i32 = 20_000;

fn list(manifest: &Manifest, name: &str) -> Vec<String> {
    let items = manifest.mark(&format!("argocd.argoproj.io/{name}")).split(',').map(str::trim);
    items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn wave(manifest: &Manifest) -> Result<Option<i32>, Error> {
    let Some(text) = list(manifest, "sync-wave").pop() else { return Ok(None) };
    let wave = text.parse().ok().filter(|wave| (-WIDEST_WAVE..=WIDEST_WAVE).contains(wave));
    let cause = format!("sync-wave {text:?} is no integer from -{WIDEST_WAVE} to {WIDEST_WAVE}");
    wave.map(Some).ok_or_else(|| Error::invalid(format!("{}: {}: {cause}", manifest.origin, name_of(manifest))))
}

fn is_container(manifest: &Manifest) -> bool {
    matches!(manifest.body["kind"].as_str(), Some("Namespace" | "CustomResourceDefinition"))
}

/// Kustomize takes no object without a name.
pub fn name_hook(manifest: &mut Manifest) {
    let metadata = &manifest.body["metadata"];
    if let Some(prefix) = metadata["generateName"].as_str().filter(|_| metadata["name"].is_null())
        && !list(manifest, "hook").is_empty()
    {
        manifest.body["metadata"]["name"] = format!("{prefix}hook").into();
    }
}

pub fn translate(manifests: Vec<Manifest>, untranslated: Untranslated) -> Result<Vec<Manifest>, Error> {
    let waves = manifests.iter().map(wave).collect::<Result<Vec<_>, _>>()?;
    let first = waves.iter().flatten().copied().min().filter(|first| *first < 0);
    let mut translated = Vec::new();
    for (mut manifest, own) in manifests.into_iter().zip(waves) {
        translate_options(&mut manifest, untranslated);
        // Argo CD lets an object come before its Namespace or CRD, if that exists already.
        let wave = own.or(first.filter(|_| is_container(&manifest)));
        let phases = list(&manifest, "hook");
        if phases.is_empty() || !manifest.mark(HELM_HOOK).is_empty() {
            for (key, order) in wave.iter().flat_map(|wave| [(APPLY_ORDER, *wave), (DELETE_ORDER, -wave)]) {
                annotate(&mut manifest, key, order);
            }
            translated.push(manifest);
            continue;
        }
        for phase in phases {
            let (events, start) = match &*phase {
                "PreSync" => ("pre-install,pre-upgrade", -PHASE),
                "Sync" => ("post-install,post-upgrade", 0),
                "PostSync" => ("post-install,post-upgrade", PHASE),
                "PreDelete" => ("pre-delete", -PHASE),
                "PostDelete" => ("post-delete", -PHASE),
                "Skip" => continue,
                other => {
                    untranslated(&manifest, &format!("a hook for {other} is not run"));
                    continue;
                }
            };
            translated.push(as_hook(manifest.clone(), events, start, wave.unwrap_or_default()));
        }
    }
    Ok(translated)
}

fn translate_options(manifest: &mut Manifest, untranslated: Untranslated) {
    let options = list(manifest, "sync-options");
    let has = |option: &str| options.iter().any(|listed| listed == option);
    if has("Prune=confirm") || has("Delete=confirm") {
        untranslated(manifest, "nobody is asked before it is deleted, so it is kept");
    }
    // A member's policy replaces its owner's, which may keep it in the other case.
    if ["Prune=false", "Delete=false", "Prune=confirm", "Delete=confirm"].into_iter().any(has) {
        annotate(manifest, DELETE_POLICY, "orphan");
    }
    if has("Replace=true") {
        annotate(manifest, UPDATE_POLICY, if has("Force=true") { "recreate" } else { "replace" });
    }
}

fn as_hook(mut hook: Manifest, events: &str, start: i32, wave: i32) -> Manifest {
    let mut policies = list(&hook, "hook-delete-policy");
    if hook.body["metadata"].as_object_mut().and_then(|metadata| metadata.remove("generateName")).is_some() {
        policies.push("BeforeHookCreation".into());
    }
    annotate(&mut hook, HELM_HOOK, events);
    annotate(&mut hook, APPLY_ORDER, start + wave);
    annotate(&mut hook, DELETE_ORDER, -wave);
    match events.ends_with("-delete") {
        true => annotate(&mut hook, HOOK, events),
        false => annotate(&mut hook, RECONCILE_POLICY, "on-object-or-component-change"),
    }
    let has = |policy: &str| policies.iter().any(|listed| listed == policy);
    for (is_meant, key, value) in [
        (policies.is_empty() || has("BeforeHookCreation"), UPDATE_POLICY, "recreate".to_owned()),
        // At the end of the whole sync, since a later phase may still need it.
        (has("HookSucceeded"), PURGE_ORDER, (PHASE + WIDEST_WAVE).to_string()),
        (has("HookFailed"), DELETE_ON_FAILURE, "true".to_owned()),
    ] {
        if is_meant && !is_container(&hook) {
            annotate(&mut hook, key, value);
        }
    }
    hook
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn phases_lie_around_the_waves_and_what_has_no_equal_is_named() {
        let object = |kind: &str, name: &str, hook: &str, wave: &str| {
            let annotations = json!({"argocd.argoproj.io/hook": hook, "argocd.argoproj.io/sync-wave": wave});
            Manifest {
                origin: "a:1".into(),
                body: json!({"kind": kind, "metadata": {"generateName": name, "annotations": annotations}}),
            }
        };
        let mut manifests = vec![
            object("Namespace", "n", "", ""),
            object("Secret", "s", "", " -2"),
            object("Job", "j-", "PreSync, PostSync", "3"),
            object("Job", "skipped", "Skip", ""),
            object("Job", "alarm-", "SyncFail", ""),
        ];
        let mut named = Vec::new();
        manifests.iter_mut().for_each(name_hook);
        let translated = translate(manifests, &mut |manifest, _| named.push(name_of(manifest))).unwrap();
        let orders: Vec<_> = translated.iter().map(|it| format!("{} {}", name_of(it), it.mark(APPLY_ORDER))).collect();
        assert_eq!(orders, ["Namespace n -2", "Secret s -2", "Job j-hook -19997", "Job j-hook 20003"]);
        assert_eq!(named, ["Job alarm-hook"]);
        assert!(translate(vec![object("Job", "j", "", "first")], &mut |_, _| {}).is_err());
    }
}
