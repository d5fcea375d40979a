//! An owner's waves, from left to right.

use maud::{Markup, html};

use super::look::{Look, State};
use super::parts::stage_title;
use crate::console::route::{Address, Query};
use crate::owner::status::{Member, Status, Wave};
use crate::terminal::counted;
use crate::terminal::plan::stage_name;

const MOST_WAVES: usize = 12;
const MOST_MEMBERS: usize = 7;

/// What needs attention first.
pub fn urgency(member: &Member) -> usize {
    let order = [Look::Bad, Look::Active, Look::Caution, Look::Idle];
    order.iter().position(|look| *look == State::from(member).0).unwrap_or(order.len())
}

/// `has_failed` says that the owner has given up on it.
fn state(wave: &Wave, has_failed: bool) -> State {
    let has = |look| wave.members.iter().any(|member| State::from(member).0 == look);
    if wave.members.iter().all(|member| member.health.is_good()) {
        State(Look::Good, "Done")
    } else if has_failed || has(Look::Bad) {
        State(Look::Bad, "Blocked")
    } else if has(Look::Active) || has(Look::Caution) {
        State(Look::Active, "Under way")
    } else {
        State(Look::Idle, "Waiting")
    }
}

/// The first that is not done.
pub fn current(waves: &[Wave]) -> Option<usize> {
    waves.iter().position(|wave| wave.members.iter().any(|member| !member.health.is_good()))
}

pub fn picture(address: &Address, Status { owner, waves, .. }: &Status) -> Markup {
    let failed = current(waves).filter(|_| owner.state == "Error").map(|at| waves[at].stage);
    let first = current(waves).unwrap_or(0).saturating_sub(2).min(waves.len().saturating_sub(MOST_WAVES));
    let last = waves.len().min(first + MOST_WAVES);
    html! {
        ol #waves .waves {
            @if first > 0 { li #earlier .wave.rest { (counted(first, "earlier wave")) } }
            @for wave in &waves[first..last] { (one(address, wave, failed == Some(wave.stage))) }
            @if last < waves.len() { li #later .wave.rest { (counted(waves.len() - last, "later wave")) } }
        }
    }
}

fn one(address: &Address, wave: &Wave, has_failed: bool) -> Markup {
    let (State(look, word), name) = (state(wave, has_failed), stage_name(wave.stage));
    let (good, all) = (wave.members.iter().filter(|member| member.health.is_good()).count(), wave.members.len());
    let mut members = Vec::from_iter(&wave.members);
    if all > MOST_MEMBERS {
        members.sort_by_cached_key(|member| urgency(member));
        members.truncate(MOST_MEMBERS - 1);
    }
    html! {
        li id=(name.replace(' ', "-")) class={"wave " (look.class())} {
            h3 { (stage_title(wave.stage)) span.word { (look.icon()) (word) } }
            div.meter { progress max=(all) value=(good) aria-label="Ready members" {} span.faint { (good) "/" (all) } }
            ul {
                @for member in &members {
                    @let url = address.member(&member.object);
                    li id={"chip" (url)} {
                        a href=(url) title=(member.object) {
                            (State::from(*member).sign()) span { span.kind { (member.object.kind) } span.own { (member.object.name) } }
                        }
                    }
                }
            }
            @if members.len() < all {
                a.more href={(Query::default().with("wave", &name).after(&address.home())) "#members"} { (all - members.len()) " more" }
            }
        }
    }
}
