//! Makes a chart and its later versions from a seed. Helm can deliver each, short of the failures that are meant.

use fastrand::Rng;
use serde_json::{Value, json};

use super::course::{Files, Step, Version, course};
use super::template::{Guard, Kind, Payload, Template};
use crate::harness::manifests::*;

const EVENTS: [&str; 8] =
    ["pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete", "test", "pre-rollback"];

const USUAL_EVENTS: [&str; 10] = [
    "pre-install",
    "post-install",
    "pre-upgrade",
    "post-upgrade",
    "pre-install,pre-upgrade",
    "pre-install, pre-upgrade",
    "post-install,post-upgrade",
    "post-install,pre-upgrade",
    "pre-delete",
    "post-delete",
];

const POLICIES: [&str; 8] = [
    "",
    "",
    "before-hook-creation",
    "before-hook-creation,hook-succeeded",
    "before-hook-creation,hook-failed",
    "hook-succeeded",
    "hook-succeeded,hook-failed",
    "hook-failed",
];

const WEIGHTS: [i32; 8] = [-500, -5, 0, 0, 0, 0, 5, 10];

const SUBCHARTS: [&str; 2] = ["left", "right"];

/// Which versions have something.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Span {
    Always,
    Dropped,
    Added,
    /// From the broken version on.
    Late,
}

impl Span {
    fn includes(self, version: Version) -> bool {
        match self {
            Self::Always => true,
            Self::Dropped => version == Version::First,
            Self::Added => version != Version::First,
            Self::Late => matches!(version, Version::Broken | Version::Mended),
        }
    }
}

struct Generator {
    rng: Rng,
    has_widgets: bool,
    /// Each with its chart's directory.
    templates: Vec<(String, Span, Template)>,
}

pub fn generated_course(seed: u64) -> Vec<Step> {
    let mut rng = Rng::with_seed(seed);
    let mut generator = Generator { has_widgets: rng.bool(), rng, templates: Vec::new() };
    let subcharts = SUBCHARTS.map(|name| (name, generator.span()));
    let crds = generator.crds(&subcharts);
    generator.add(Span::Always, Template::new(Kind::ConfigMap, "main", Payload::Release));
    for _ in 0..generator.rng.usize(2..5) {
        let (span, ordinary) = (generator.span(), generator.ordinary());
        generator.add_anywhere(span, ordinary);
    }
    for _ in 0..generator.rng.usize(4..9) {
        let (span, hook) = (generator.span(), generator.hook());
        generator.add_anywhere(span, hook);
    }
    generator.share_a_name();
    generator.add_failure();
    course(|version| {
        let mut files = frame(&subcharts, version);
        for (path, _, first, later) in crds.iter().filter(|crd| crd.1.includes(version)) {
            files.insert(path.clone(), if version == Version::First { first } else { later }.to_string().into());
        }
        for (index, (directory, span, template)) in generator.templates.iter().enumerate() {
            if span.includes(version) {
                files.insert(format!("{directory}templates/{index}.yaml"), template.text(version).into());
            }
        }
        (files, "{}".to_owned())
    })
}

/// A chart without templates, whose values switch its subcharts on and off.
fn frame(subcharts: &[(&str, Span)], version: Version) -> Files {
    let metadata = |name: &str| json!({"apiVersion": "v2", "name": name, "version": "1.0.0"});
    let (mut files, mut dependencies, mut values) = (Files::new(), Vec::new(), json!({}));
    for (name, span) in subcharts {
        files.insert(format!("charts/{name}/Chart.yaml"), metadata(name).to_string().into());
        dependencies.push(json!({"name": name, "version": "1.0.0", "condition": format!("{name}.enabled")}));
        values[name]["enabled"] = span.includes(version).into();
    }
    files.insert("Chart.yaml".to_owned(), metadata("app").with("/dependencies", dependencies).to_string().into());
    files.insert("values.yaml".to_owned(), values.to_string().into());
    files
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn span(&mut self) -> Span {
        self.pick(&[Span::Always, Span::Always, Span::Always, Span::Always, Span::Dropped, Span::Added])
    }

    /// The first letter decides the order within a weight.
    fn name(&mut self) -> String {
        format!("{}-{}", self.rng.lowercase(), self.templates.len())
    }

    fn add(&mut self, span: Span, template: Template) {
        self.templates.push((String::new(), span, template));
    }

    fn add_anywhere(&mut self, span: Span, template: Template) {
        let directory = if self.one_in(4) { format!("charts/{}/", self.pick(&SUBCHARTS)) } else { String::new() };
        self.templates.push((directory, span, template));
    }

    /// Each with its path, and its content in the first version and in the later ones.
    fn crds(&mut self, subcharts: &[(&str, Span)]) -> Vec<(String, Span, Value, Value)> {
        let mut crds = Vec::new();
        if self.has_widgets {
            let first = if self.one_in(4) { crd().annotated("helm.sh/resource-policy", "keep") } else { crd() };
            let description = "/spec/versions/0/schema/openAPIV3Schema/description";
            let later = if self.rng.bool() { first.clone().with(description, "Changed") } else { first.clone() };
            let directories = match subcharts.iter().any(|subchart| subchart.1 == Span::Always) && self.rng.bool() {
                true => SUBCHARTS.map(|name| format!("charts/{name}/")).into(),
                false => vec![String::new()],
            };
            let file =
                |directory| (format!("{directory}crds/widgets.yaml"), Span::Always, first.clone(), later.clone());
            crds.extend(directories.into_iter().map(file));
        }
        if self.one_in(3) {
            let gadgets = crd().with("/metadata/name", "gadgets.$NS.example.com");
            let gadgets = gadgets.with("/spec/names", json!({"kind": "Gadget", "plural": "gadgets"}));
            let (path, span) = self.pick(&[
                ("crds/gadgets.yaml", Span::Added),
                ("crds/gadgets.yaml", Span::Dropped),
                ("charts/left/crds/gadgets.yaml", Span::Always),
            ]);
            crds.push((path.to_owned(), span, gadgets.clone(), gadgets));
        }
        crds
    }

    /// An object that can be updated in place.
    fn lasting(&mut self) -> Template {
        use {Kind::*, Payload::*};
        let own_kind = if self.has_widgets { Widget } else { ConfigMap };
        let kind = self.pick(&[Secret, Secret, ConfigMap, ServiceAccount, Claim, own_kind, own_kind]);
        let payload = self.pick(&[Fixed, ChartVersion, Release, KnowsWidgets, Random, Remembered, Remembered]);
        Template { is_kept: self.one_in(5), ..Template::new(kind, &self.name(), payload) }
    }

    fn ordinary(&mut self) -> Template {
        let mut template = match self.rng.u8(..10) {
            0 => Template::new(Kind::Deployment, &self.name(), Payload::ChartVersion),
            1 => Template::new(Kind::Job, &self.name(), Payload::Fixed),
            _ => self.lasting(),
        };
        if self.one_in(4) {
            // Helm itself creates and deletes by turns what is guarded by its own absence, unless that is kept.
            let guard = if template.is_kept { Guard::NotFound } else { Guard::IsInstall };
            template.guard = Some(self.pick(&[guard, guard, Guard::NotForeign]));
        }
        template
    }

    fn hook(&mut self) -> Template {
        let policies = self.pick(&POLICIES);
        let template = match self.rng.bool() {
            true => self.lasting(),
            // Helm fails on a Job or Pod that has changed and is still there.
            false if policies == "hook-failed" => self.runner(Payload::Fixed),
            false => {
                let payload = self.pick(&[Payload::Fixed, Payload::ChartVersion, Payload::Release]);
                self.runner(payload)
            }
        };
        let events = match self.one_in(4) {
            true => {
                let mut events = EVENTS;
                self.rng.shuffle(&mut events);
                events[..self.rng.usize(1..5)].join(",")
            }
            false => self.pick(&USUAL_EVENTS).to_owned(),
        };
        let mut guard = self.one_in(3).then(|| self.pick(&[Guard::IsInstall, Guard::IsUpgrade, Guard::NotFound]));
        // Random fields are found by rendering an install.
        guard.take_if(|it| {
            *it == Guard::IsUpgrade && [Payload::Random, Payload::Remembered].contains(&template.payload)
        });
        Template { guard, ..template.hooked(&events, self.pick(&WEIGHTS), policies) }
    }

    fn runner(&mut self, payload: Payload) -> Template {
        Template::new(self.pick(&[Kind::Job, Kind::Pod]), &self.name(), payload)
    }

    fn share_a_name(&mut self) {
        let (weight, policies) = (self.pick(&WEIGHTS), self.pick(&POLICIES[..4]));
        let choice = self.rng.u8(..5);
        let one = if choice == 0 { self.runner(Payload::Fixed) } else { self.lasting() };
        let other = Template { payload: Payload::ChartVersion, ..one.clone() };
        let before = one.clone().hooked(self.pick(&["pre-install", "pre-install,pre-upgrade"]), weight, policies);
        match choice {
            0 | 1 => {
                self.add(Span::Always, before);
                self.add(Span::Always, other.hooked("post-install,post-upgrade", 0, policies));
            }
            2 => {
                self.add(Span::Always, before);
                self.add(Span::Always, other);
            }
            3 => {
                self.add(Span::Dropped, one.clone());
                self.add(Span::Added, one.hooked("pre-install,pre-upgrade", weight, ""));
            }
            _ => {}
        }
    }

    fn add_failure(&mut self) {
        let events =
            self.pick(&["pre-upgrade", "post-upgrade", "pre-install,pre-upgrade", "post-install,post-upgrade"]);
        // With `hook-succeeded` alone Helm never gets past the failed one, which ends the course early.
        let policies = if self.one_in(12) { "hook-succeeded" } else { self.pick(&POLICIES[1..5]) };
        let policies = if self.one_in(6) { "hook-succeeded,hook-failed" } else { policies };
        let hook = self.runner(Payload::Fixed).hooked(events, self.pick(&WEIGHTS), policies);
        let span = self.pick(&[Span::Always, Span::Late]);
        self.add(span, Template { fails: true, ..hook });
        let late = Template::new(Kind::ConfigMap, &self.name(), Payload::ChartVersion);
        self.add(Span::Late, late);
    }
}
