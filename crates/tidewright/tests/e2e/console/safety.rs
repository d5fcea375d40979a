use super::*;

const APP: &str = "/owners/component/$NS/app";

fn status(answer: &str) -> &str {
    &answer[9..12]
}

#[test]
fn nothing_is_shown_or_done_without_the_token_the_name_the_origin_and_the_right() {
    let user = User::new("console-guard");
    user.deliver("app", json!({}), &[config_map("a", "1")]);
    let (console, suspend) = (Console::start(&user, ""), format!("POST {APP}/suspend"));
    for (request, header, expected) in [
        ("GET /", ("Cookie", ""), "401"),
        ("GET /?token=0", ("Cookie", ""), "401"),
        (&suspend, ("Cookie", ""), "401"),
        ("GET /", ("Host", "console.example"), "403"),
        (&suspend, ("Origin", "http://127.0.0.1"), "403"),
        (&suspend, ("Origin", ""), "403"),
        (&suspend, ("Sec-Fetch-Site", "same-site"), "403"),
        (&format!("PUT {APP}/suspend"), ("Accept", "*/*"), "405"),
    ] {
        let answer = console.ask(request, &[header], "");
        assert!(status(&answer) == expected && !answer.contains(&user.namespace), "{request} {header:?}: {answer}");
        assert!(answer.contains("content-security-policy: default-src 'none'; script-src 'self';"));
    }
    assert_eq!(status(&console.ask(&suspend, &[], &"a".repeat(5000))), "413");
    let arrival = console.ask(&format!("GET //elsewhere.example?token={}&q=a", console.token), &[("Cookie", "")], "");
    assert!(arrival.contains("location: /?q=a\r\n") && arrival.contains("HttpOnly"), "{arrival}");
    console.page(&format!("{APP}/suspend"), "What runs keeps running");
    console.page(&format!("{APP}/history?a=first"), "must be the number of a revision");

    let read_only = Console::start(&user, "--read-only");
    assert!(!read_only.page(APP, "Waves").contains("/suspend") && console.page(APP, "Waves").contains("/suspend"));
    assert_eq!(status(&read_only.ask(&suspend, &[], "")), "403");
    assert_ne!(read_only.token, console.token);

    user.kubectl(&["create", "role", "viewer", "--verb=get,list,watch", "--resource=components.core.cs.sap.com"]);
    user.kubectl(&["create", "rolebinding", "viewer", "--role=viewer", "--user=viewer"]);
    eventually("the role", || {
        let ran = user.launch("status component/app --as viewer").finish();
        if ran.code == Some(0) { Ok(()) } else { Err(ran.all()) }
    });
    let viewer = Console::start(&user, "--as viewer");
    viewer.page("/", "Shown for namespace $NS only");
    viewer.page(APP, "You may not watch blueprints, configmaps, events");
    viewer.page(&format!("{APP}/member?kind=ConfigMap&namespace=$NS&name=a"), "It cannot be read");
    viewer.page(&format!("{APP}/suspend"), "--as viewer");
    viewer.ask(&suspend, &[], "");
    viewer.page(APP, "cannot patch");
    assert!(user.get("Component", "app")["spec"]["suspend"].is_null());
}

#[test]
fn secrets_are_masked_and_text_from_the_cluster_stays_text() {
    let user = User::new("console-text");
    let markup = "</pre><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>\u{202e}";
    let role = object("rbac.authorization.k8s.io/v1", "Role", "\"><img src=x>&a=#");
    let members = |password: &str| {
        let secret = object("v1", "Secret", "login").with("/stringData/password", password);
        [secret, config_map("a", &format!("db://me:{password}@db")).with("/data/text", markup), role.clone()]
    };
    for password in ["first-hunter2", "second-hunter2"] {
        user.want(&members(password));
        user.run("apply app app.yaml");
    }
    user.write("edit.yaml", &members("third-hunter2")[0].to_string());
    user.shell("kubectl apply -f edit.yaml").with_code(0);
    let console = Console::start(&user, "-n $NS");
    let tab = console.open("/");
    for (path, selector, text) in [
        ("", "#rows", "\"><img src=x>&a=#"),
        ("/member?kind=Secret&namespace=$NS&name=login", "#drift", "*** (before)"),
        ("/member?kind=ConfigMap&namespace=$NS&name=a", "#live", "<script>window.ran = 1</script>"),
        ("/member?kind=<img src=x>&name=a", "main", "<img src=x> a is no member"),
        ("/history", "#comparison", "db://me:***"),
        ("/rollback", "#changes", "db://me:***"),
        ("?q=\"><img src=x>&wave=<img src=x>", "main", "No member matches"),
    ] {
        tab.visit(&format!("/owners/release/$NS/app{path}"));
        tab.shows(selector, text);
        tab.holds("!window.ran && !main.querySelector('img, script')");
        let page = tab.value("document.documentElement.outerHTML").as_str().unwrap().to_owned();
        // The second is the end of the last password in base64.
        assert!(["hunter2", "aHVudGVyMg", "\u{202e}"].iter().all(|text| !page.contains(text)), "{page}");
    }
    tab.visit("/owners/release/$NS/app");
    tab.choose("#rows a[href*=Role]");
    tab.shows("#live", "kind: Role");
}

#[test]
fn the_browser_is_started_without_the_token_in_its_command_line_and_a_taken_port_is_named() {
    let user = User::new("console-open");
    user.write(
        "bin/xdg-open",
        "#!/bin/sh\n{ echo \"$@\"; stat -c %a \"$1\"; cat \"$1\"; } > seen.new; mv seen.new seen\n",
    );
    let console =
        Console::of(&user, user.spawn(user.command("chmod +x bin/*; PATH=$PWD/bin:$PATH exec tidewright ui")));
    let seen =
        eventually("the browser", || std::fs::read_to_string(user.place("seen")).map_err(|error| error.to_string()));
    let [arguments, mode, page] = Vec::from_iter(seen.lines())[..] else { panic!("{seen}") };
    assert!(!arguments.contains(&console.token) && mode == "600" && page.contains(&console.token), "{seen}");

    let port = console.host.split_once(':').unwrap().1;
    user.exits(1, &format!("ui --no-open --port {port}")).says(&format!("cannot listen on port {port}"));
    console.process.signal("TERM");
    console.process.finish().with_code(0);
    assert!(!std::path::Path::new(arguments).exists());
}
