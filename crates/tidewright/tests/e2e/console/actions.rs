use super::*;
use crate::owners::{Sort, for_each};

#[test]
fn every_sort_of_owner_is_steered_from_its_page_after_the_plan_was_shown() {
    let user = User::new("console-steer");
    let console = Console::start(&user, "");
    let tab = console.open("/");
    for_each(&[Sort::Release, Sort::Component, Sort::NamespacedDeployer, Sort::Deployer], |owner| {
        let (reference, value) = (owner.reference(), || owner.get("ConfigMap", "a")["data"]["key"].take());
        let place = if owner.sort == Sort::Deployer { "-" } else { &owner.namespace };
        let home = format!("/owners/{}", reference.replace('/', &format!("/{place}/")));
        let act = |word: &str, command: &str, outcome: &str| {
            tab.choose(&format!("#do-{word}"));
            tab.shows("#confirm", &format!("tidewright {command}"));
            tab.choose("#go");
            tab.shows("#job", outcome);
        };
        owner.settle(&[config_map("a", "1")]);
        owner.settle(&[config_map("a", "2")]);
        tab.visit(&format!("{home}/rollback"));
        tab.shows("#confirm", "Nothing is destroyed");
        owner.settle(&[config_map("a", "3"), config_map("b", "3")]);
        tab.choose("#go");
        tab.shows("#job", "the plan has changed since it was shown");
        assert_eq!(value(), "3");

        tab.visit(&format!("{home}/rollback"));
        tab.shows("#destroys", "/b");
        act("rollback", &format!("rollback {reference} --to 2"), "is back at revision 2");
        assert!(value() == "2" && !owner.exists("ConfigMap", "b"));
        if owner.sort == Sort::Release {
            return tab.lacks("#do-suspend");
        }
        act("lift", &format!("rollback {reference} --lift"), "follows its source again");
        tab.shows("#rows", "/b");
        tab.shows("#state", "Ready");
        act("suspend", &format!("suspend {reference}"), "it is suspended");
        assert_eq!(owner.get(owner.address().0, owner.address().1)["spec"]["suspend"], true);
        act("resume", &format!("resume {reference}"), "it is resumed");
        act("reconcile", &format!("reconcile {reference}"), "has been checked");

        owner.configure(json!({"approval": "Destructive"}));
        owner.want(&[config_map("a", "4")]);
        tab.choose("#blocking a[href$='/plan']");
        tab.choose("#do-approve");
        tab.shows("#confirm", "It destroys 1 object");
        owner.want(&[config_map("a", "5")]);
        let shown = tab.value("document.querySelector('[name=plan]').value");
        owner.await_status(|status| status["pendingPlan"]["id"].is_string() && status["pendingPlan"]["id"] != shown);
        tab.choose("#go");
        tab.shows("#job", "is void");
        assert!(value() == "3" && owner.exists("ConfigMap", "b"));
        tab.visit(&format!("{home}/plan"));
        tab.shows("#changes ins", "\"5\"");
        act("approve", &format!("approve {reference} --plan"), "approved by");
        owner.await_settled();
        assert!(value() == "5" && !owner.exists("ConfigMap", "b"));
    });
}
