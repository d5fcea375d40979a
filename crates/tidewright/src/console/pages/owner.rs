//! One owner: what blocks, its waves, where it comes from, and its members.

use maud::{Markup, html};
use tidewright_engine::ObjectKey;

use super::look::{Look, State};
use super::parts::{Page, Subject, blank, evidence, object, paged, prose, search, select, stage_title, time};
use super::waves;
use crate::console::route::{Address, Query, Tab};
use crate::console::watch::Standing;
use crate::owner::links::{CORE, Link};
use crate::terminal::counted;
use crate::terminal::plan::stage_name;

const MOST_NAMED: usize = 8;

pub fn page(subject: &Subject) -> Page {
    let (picture, status) = (subject.picture, &subject.picture.status);
    let body = html! {
        (blocking(subject))
        (drift(subject))
        section #progress aria-busy=(picture.is_as_recorded) {
            h2 { "Waves" @if picture.is_as_recorded { span.faint { "As last reported; the members are being read" } } }
            @if status.waves.is_empty() {
                div.card { (blank(Look::Idle, "No members yet", html! { "They appear once a revision is under way." })) }
            } @else { (waves::picture(subject.address, status)) }
        }
        div #origins .columns { (origins(subject)) (happenings(subject)) }
        @if !status.waves.is_empty() { (members(subject)) }
    };
    Page::new("Overview", body)
}

fn named(Subject { address, picture, .. }: &Subject, key: &ObjectKey) -> Markup {
    html! {
        @if picture.inventory.get(key).is_some() { a href=(address.member(key)) { (object(key)) } }
        @else if key.is(CORE, "Component") { a href=(Address::of_component(key).home()) { (object(key)) } }
        @else { span { (object(key)) } }
    }
}

fn blocking(subject: &Subject) -> Markup {
    let (status, standing) = (&subject.picture.status, Standing::of(&subject.picture.status.owner));
    let wave = waves::current(&status.waves).map(|at| (&status.waves[at], status.waves.len() - at - 1));
    let look = match (standing, wave) {
        (Standing::Ready | Standing::Drifted, Some(_)) => Look::Bad,
        (Standing::Ready, None) => Look::Caution,
        _ => State::from(standing).0,
    };
    let is_blocker = |key: &ObjectKey| status.blocking.iter().any(|it| it.object.as_ref() == Some(key));
    let title = match wave.filter(|(wave, _)| wave.members.iter().any(|member| is_blocker(&member.object))) {
        _ if standing == Standing::Approval => "A plan waits for approval".to_owned(),
        Some((wave, later)) if later > 0 && status.owner.state != "Ready" => {
            format!("{} is not ready, and holds up {}", stage_title(wave.stage), counted(later, "later wave"))
        }
        Some((wave, _)) => format!("{} is not ready", stage_title(wave.stage)),
        None => "What stands in the way".to_owned(),
    };
    html! {
        @if !status.blocking.is_empty() {
            section #blocking class={"card panel " (look.class())} {
                h2 { (look.icon()) (title) }
                ul.lines {
                    @for obstacle in status.blocking.iter().take(MOST_NAMED) {
                        li { @if let Some(key) = &obstacle.object { (named(subject, key)) " " } (prose(&obstacle.message)) }
                    }
                    @if status.blocking.len() > MOST_NAMED { li.faint { "and " (status.blocking.len() - MOST_NAMED) " more" } }
                }
                @for (at, found) in status.evidence.iter().enumerate() {
                    details id={"evidence" (subject.address.member(&found.object))} open[at == 0] {
                        summary { "Events and logs of " (object(&found.object)) }
                        (evidence(found))
                    }
                }
                @if standing == Standing::Approval {
                    p { a.button.primary href=(subject.address.url(Tab::Plan, &Query::default())) { "Review the plan" } }
                }
            }
        }
    }
}

fn drift(subject: &Subject) -> Markup {
    let drifted = Vec::from_iter(subject.picture.status.members().filter(|member| member.drifted));
    html! {
        @if !drifted.is_empty() {
            section #drift .card.panel.caution {
                h2 { (Look::Caution.icon()) "Drift" }
                ul.lines {
                    @for member in drifted.iter().take(MOST_NAMED) { li { (named(subject, &member.object)) " " (prose(&member.message)) } }
                    @if drifted.len() > MOST_NAMED { li { a href="?state=Drifted#members" { (drifted.len() - MOST_NAMED) " more" } } }
                }
            }
        }
    }
}

fn link(subject: &Subject, link: &Link) -> Markup {
    let state = match link.ready {
        _ if link.suspended => Standing::Suspended.into(),
        Some(true) => Standing::Ready.into(),
        Some(false) => State(Look::Bad, "Not ready"),
        None => State(Look::Caution, "Unknown"),
    };
    html! { li { (state.sign()) div { (named(subject, &link.object)) div.faint { (prose(&link.message)) } } } }
}

fn origins(subject: &Subject) -> Markup {
    let (status, owner) = (&subject.picture.status, &subject.picture.status.owner);
    let last = owner.course.history.last();
    let facts = [
        ("Source", if status.sources.is_empty() { owner.source.clone() } else { String::new() }),
        ("Chart", last.map(|last| last.chart.clone()).unwrap_or_default()),
        ("Revision", last.map(|last| last.revision.to_string()).unwrap_or_default()),
        ("Source at", if owner.kind.resource().is_some() { owner.revisions() } else { String::new() }),
        ("Started by", last.map(|last| last.started_by.clone()).unwrap_or_default()),
    ];
    html! {
        section #source .card {
            h2 { "Source" }
            @if !status.sources.is_empty() { ol.items.chain { @for one in status.sources.iter().rev() { (link(subject, one)) } } }
            dl { @for (name, value) in facts.iter().filter(|(_, value)| !value.is_empty()) { dt { (name) } dd { (value) } } }
            @if !status.dependencies.is_empty() {
                h2 { "Depends on" }
                ul.items { @for one in &status.dependencies { (link(subject, one)) } }
            }
        }
    }
}

fn happenings(Subject { picture, .. }: &Subject) -> Markup {
    html! {
        @if !picture.happenings.is_empty() {
            section #happenings .card {
                h2 { "Recent events" }
                ul.items.log tabindex="0" {
                    @for event in &picture.happenings {
                        li {
                            span.faint { (time(event.at)) }
                            div { @if event.is_warning { (State(Look::Caution, "Warning").sign()) " " } strong { (event.reason) } " " span.faint { (prose(&event.message)) } }
                        }
                    }
                }
            }
        }
    }
}

fn members(Subject { address, picture, query, .. }: &Subject) -> Markup {
    let all = &picture.status.waves;
    let chosen = all.iter().filter(|wave| ["", &stage_name(wave.stage)].contains(&query.get("wave")));
    let mut found = Vec::from_iter(
        chosen.flat_map(|wave| wave.members.iter().map(|member| (wave.stage, member))).filter(|(_, member)| {
            let key = &member.object;
            ["", State::from(*member).1].contains(&query.get("state"))
                && query.finds(&[&key.kind, key.namespace.as_deref().unwrap_or_default(), &key.name, &member.message])
        }),
    );
    found.sort_by_cached_key(|(_, member)| waves::urgency(member));
    let (rows, pager) = paged(&found, query);
    let any = |label: &str| std::iter::once((String::new(), label.to_owned()));
    let states = std::collections::BTreeSet::from_iter(picture.status.members().map(|member| State::from(member).1));
    html! {
        section #members {
            h2 { "Members" span.faint { (found.len()) } }
            form #filters .filters role="search" data-instant {
                (search(query, "Search members"))
                (select("state", "State", query.get("state"), any("All states").chain(states.into_iter().map(|it| (it.into(), it.into())))))
                (select("wave", "Wave", query.get("wave"), any("All waves").chain(all.iter().map(|it| (stage_name(it.stage), stage_title(it.stage))))))
                noscript { button { "Filter" } }
            }
            div #rows .card {
                @if rows.is_empty() {
                    (blank(Look::Idle, "No member matches", html! { a href=(address.home()) { "Clear the search and the filters" } }))
                } @else {
                    table.members {
                        thead { tr { @for name in ["State", "Member", "Wave", "What it says"] { th scope="col" { (name) } } } }
                        tbody { @for (stage, member) in rows {
                            @let url = address.member(&member.object);
                            tr id=(url) {
                                td.state { (State::from(*member).badge()) }
                                td.owner { a href=(url) { (object(&member.object)) } }
                                td.since.faint { (stage_title(*stage)) }
                                td.says { div.clamp { (prose(&member.message)) } }
                            }
                        } }
                    }
                }
            }
            (pager)
        }
    }
}
