use super::*;

#[test]
fn a_page_follows_the_cluster_and_keeps_its_scroll_focus_and_search() {
    let user = User::new("console-live");
    let mut members = Vec::from_iter((0..120).map(|number| config_map(&format!("map-{number:03}"), "1")));
    members.extend([deployment("web", 1).held().set("apply-order", 1), config_map("last", "1").set("apply-order", 2)]);
    user.start("app", json!({}), &members);
    let console = Console::start(&user, "-n $NS");
    let tab = console.open("/");
    tab.shows("#owners", "wave 1");
    "/other".chars().for_each(|key| tab.press(&key.to_string()));
    tab.shows("main", "No owner matches");
    tab.holds("location.search == '?q=other'");
    user.start("other", json!({}), &[config_map("other", "1")]);
    tab.shows("#owners", "Ready");
    tab.holds("document.activeElement == search && search.value == 'other' && owners.querySelectorAll('tbody tr').length == 1");

    tab.visit("/owners/component/$NS/app");
    tab.press("Tab");
    tab.shows(":focus", "Skip to the content");
    tab.shows("#wave-1", "Under way");
    tab.shows("#wave-2", "Waiting");
    tab.shows(".pager", "1 to 100 of 122");
    tab.value("window.row = document.querySelector('#rows a[href*=map-050]'); row.focus(); window.y = row.getBoundingClientRect().top");
    user.release_pods();
    tab.shows("#wave-2", "Done");
    tab.lacks("#blocking");
    tab.holds("document.activeElement == row && scrollY > 1000 && Math.abs(row.getBoundingClientRect().top - y) < 3");

    user.patch_as("an-editor", "ConfigMap", "last", json!({"data": {"key": "2"}}));
    tab.shows("#happenings", "an-editor");
    user.remove("app");
    tab.shows("main", "component/app does not exist");
}

#[test]
fn an_open_page_asks_nothing_needs_no_operator_and_says_when_the_cluster_or_the_console_is_gone() {
    let user = User { scene: Some(World::empty().scene("console")), ..User::offline() };
    user.want(&[deployment("web", 1).failing(), config_map("a", "1")]);
    user.exits(1, "apply app app.yaml --fail-fast --timeout 10s");
    let (sandbox, requests) = (&user.world.sandbox, || user.world.requests());
    let console = Console::start(&user, &format!("--kubeconfig {}", sandbox.kubeconfig_for(OPERATOR_USER).display()));
    let tab = console.open("/owners/release/$NS/app");
    tab.shows("#blocking", "CrashLoopBackOff");
    let settled = eventually("eight seconds without a request", || {
        let before = requests().len();
        std::thread::sleep(std::time::Duration::from_secs(8));
        if requests().len() == before { Ok(before) } else { Err(format!("{:#?}", &requests()[before..])) }
    });
    user.patch_as("an-editor", "ConfigMap", "a", json!({"data": {"key": "2"}}));
    tab.shows("#drift", "changed by an-editor");
    assert!(!requests()[settled..].iter().any(|it| it.resource == "deployments"), "only what has changed is read");

    let watch_for_loss = "new MutationObserver(() => window.wasLost ||= lost.innerText.includes('does not answer'))\
                          .observe(app, {subtree: true, childList: true})";
    tab.value(watch_for_loss);
    block_on(sandbox.restart_api_server()).unwrap();
    tab.holds("window.wasLost && !lost.innerText");
    user.delete("ConfigMap", "a");
    tab.shows("#blocking", "is missing");

    console.process.signal("INT");
    tab.shows("#stopped", "The console does not answer");
    drop(tab);
    console.process.finish().with_code(0);
}
