//! Every screen, on the demo's fleet. With `SCREENSHOTS=DIR`, each is saved there.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::*;

const CHECKOUT: &str = "/owners/component/payments/checkout";

#[track_caller]
fn in_every_guise(tab: &Tab, name: &str) {
    let mut backgrounds = Vec::new();
    for (guise, scheme, width) in [("phone", "light", 375), ("dark", "dark", 1280), ("light", "light", 1280)] {
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}, {"name": "prefers-reduced-motion", "value": "reduce"}]});
        tab.browser.call("Emulation.setEmulatedMedia", media).unwrap();
        tab.browser.resize(width, 500).unwrap();
        tab.holds(&format!("innerWidth == {width} && document.documentElement.scrollWidth <= {width}"));
        backgrounds.push(tab.value("getComputedStyle(document.body).backgroundColor"));
        if let Some(folder) = std::env::var_os("SCREENSHOTS") {
            let height = tab.value("document.documentElement.scrollHeight").as_u64().unwrap();
            tab.browser.resize(width, height.min(1500)).unwrap();
            let image = tab.browser.call("Page.captureScreenshot", json!({})).unwrap();
            let path = workspace().join(folder).join(format!("{name}-{guise}.png"));
            std::fs::write(path, STANDARD.decode(image["data"].as_str().unwrap()).unwrap()).unwrap();
        }
    }
    assert_ne!(backgrounds[1], backgrounds[2]);
    tab.holds("[...document.querySelectorAll('a, button, select, input:not([type=hidden])')].every(it => it.textContent.trim() || it.ariaLabel)");
    tab.holds("performance.getEntriesByType('resource').every(it => it.name.startsWith(location.origin))");
    tab.holds("!document.documentElement.outerHTML.includes('not-for-the-screen')");
}

#[test]
fn someone_on_call_finds_the_cause_on_any_screen_and_goes_back() {
    let user = User { scene: Some(World::private(&[]).scene("console")), ..User::offline() };
    user.shell("sed -i s/own/demo/g context.yaml");
    let console = Console::start(&user, "");
    let tab = console.open("/");
    tab.shows("main", "Nothing is delivered here yet");
    in_every_guise(&tab, "empty");
    user.shell(&format!("TIDEWRIGHT={BINARY} {}/scripts/demo-fleet.sh", workspace().display())).with_code(0);

    let states = "Failed,Needs approval,Progressing,Waiting,Drifted,Suspended,Ready,Ready,Ready,Ready";
    tab.holds(&format!(
        "[...document.querySelectorAll('td.state')].map(it => it.innerText.trim()).join() == '{states}'"
    ));
    tab.shows("tbody tr:first-child", "wave 10");
    tab.shows("tbody tr:first-child", "CrashLoopBackOff");
    in_every_guise(&tab, "fleet");

    tab.choose("header a[href='/graph']");
    tab.holds("document.querySelectorAll('.node').length == 8 && document.querySelectorAll('.edge').length == 8");
    tab.holds("document.querySelectorAll('.edge.unmet').length == 1");
    in_every_guise(&tab, "graph");

    tab.choose(&format!("a[href='{CHECKOUT}']"));
    tab.shows("#blocking", "Wave 10 is not ready, and holds up 1 later wave");
    tab.shows("#blocking", "CrashLoopBackOff");
    tab.shows("#wave-10", "Blocked");
    tab.shows("#source", "Blueprint payments/app");
    tab.shows("#source", "Component payments/ledger");
    in_every_guise(&tab, "owner");

    tab.choose("#blocking a");
    tab.shows("#wanted", "image: registry.example/checkout/api:2.0");
    tab.shows("#live", "unavailableReplicas");
    tab.shows("#member", "built-in");
    tab.shows("#pods", "api: CrashLoopBackOff");
    in_every_guise(&tab, "member");

    tab.visit("/owners/component/storefront/search");
    tab.shows("#drift", "changed by kubectl-patch");
    in_every_guise(&tab, "drift");
    tab.choose("#drift a[href*=ConfigMap]");
    tab.shows("#drift del", "logLevel: debug");
    in_every_guise(&tab, "drifted-member");

    tab.visit("/owners/component/payments/reports/plan");
    tab.shows("#destroys", "reports-exports");
    tab.shows("#changes ins", "reports/api:1.1");
    in_every_guise(&tab, "plan");

    tab.visit(&format!("{CHECKOUT}/history"));
    tab.shows("#revision-1", "Succeeded");
    tab.shows("#comparison del", "checkout/api:1.0");
    in_every_guise(&tab, "history");

    tab.choose("#do-rollback");
    tab.shows("#confirm", "tidewright rollback component/checkout --to 1 -n payments");
    in_every_guise(&tab, "rollback");
    tab.choose("#go");
    tab.shows("#job", "is back at revision 1");
    tab.shows("#state", "Ready");
    in_every_guise(&tab, "back");

    tab.visit("/owners/release/payments/checkout");
    tab.shows("main", "does not exist");
    let stranger = Console::start(&user, "--as stranger");
    drop(tab);
    let tab = stranger.open("/");
    tab.shows("main", "You may not see this");
    tab.visit(CHECKOUT);
    tab.shows("main", "User \"stranger\" cannot get");
    in_every_guise(&tab, "forbidden");
}
