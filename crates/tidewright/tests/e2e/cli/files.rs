//! Reading sources and values, with no cluster.

use serde_json::{Value, json};

use super::{User, example_chart};

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  key: grüße\n";

fn items(user: &User, args: &str) -> Value {
    let list = user.run(&format!("render {args} -o json")).json();
    assert_eq!((&list["apiVersion"], &list["kind"]), (&json!("v1"), &json!("List")));
    list["items"].clone()
}

#[test]
fn every_spelling_of_a_file_gives_the_same_objects() {
    let user = User::offline();
    user.write("plain.yaml", MAP);
    let expected = items(&user, "plain.yaml");
    let utf16: Vec<_> = format!("\u{feff}{MAP}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spellings = [
        format!("\u{feff}{MAP}").into_bytes(),
        MAP.replace('\n', "\r\n").into_bytes(),
        utf16,
        format!("---\n# nothing\n---\n{MAP}---\n").into_bytes(),
        json!({"apiVersion": "v1", "kind": "List", "items": expected}).to_string().into_bytes(),
        user.run("render plain.yaml").out.into_bytes(),
    ];
    for spelling in spellings {
        user.write_bytes("app/other.yaml", &spelling);
        for source in ["app/other.yaml", "app", "- <app/other.yaml", "<(cat app/other.yaml)"] {
            assert_eq!(items(&user, source), expected, "{source}: {}", String::from_utf8_lossy(&spelling));
        }
    }
}

#[test]
fn only_a_directory_is_a_template() {
    let user = User::offline();
    user.write("app/a.yaml", &MAP.replace("grüße", "'{{ .who }}'"));
    for source in ["app/a.yaml", "- <app/a.yaml", "app --no-template"] {
        assert_eq!(items(&user, source)[0]["data"]["key"], "{{ .who }}");
    }
    assert_eq!(items(&user, "app --set who=you")[0]["data"]["key"], "you");
    user.run("render app/a.yaml --set who=you").says("the values are not used");
}

#[test]
fn set_gives_the_values_that_helm_gives() {
    let user = User::offline();
    user.write("chart/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}");
    user.write("chart/templates/a.yaml", &MAP.replace("grüße", "{{ toJson .Values | quote }}"));
    user.write("low.yaml", "a: {kept: 1, b: low}\nlist: [x, z]\n");
    user.write("high.yaml", "a: {kept: 2}\n");
    let flags = r"-f low.yaml -f high.yaml --set 'a.b=1,t=TRUE,v=1.10,z=007,n=-3,e=' --set 'l={a,2},m[1].k=v,m[2][0]=x,list[1]=w' --set 'dot\.ted=a\,b=c' --set-string s=true";
    user.write("helm.yaml", &user.shell(&format!("helm template chart {flags}")).with_code(0).out);
    assert_eq!(items(&user, &format!("chart {flags}")), items(&user, "helm.yaml"));
    for wrong in ["hunter2", "a=1,hunter2", "a[x]=hunter2", "a={hunter2", ".=hunter2", "a[99999999]=hunter2"] {
        user.exits(1, &format!("render chart --set '{wrong}'")).says("--set: ").omits("hunter2");
    }
}

#[test]
fn an_overlay_finds_its_base() {
    let user = User::offline();
    user.write("base/a.yaml", MAP);
    user.write("base/kustomization.yaml", "resources: [a.yaml]");
    user.write("overlays/prod/kustomization.yaml", "resources: [../../base]\nnamePrefix: prod-");
    assert_eq!(items(&user, "overlays/prod")[0]["metadata"]["name"], "prod-a");
    assert_eq!(items(&user, ". --path overlays/prod")[0]["metadata"]["name"], "prod-a");
    user.exits(1, "render overlays --path prod").says("../../base");
}

#[test]
fn a_packaged_chart_renders_like_its_directory() {
    let user = User::offline();
    user.shell(&format!("helm package {}", example_chart())).with_code(0);
    let flags = "--set password=fixed --name shop -n shop";
    assert_eq!(items(&user, &format!("hello-*.tgz {flags}")), items(&user, &format!("{} {flags}", example_chart())));
}

#[test]
fn mistakes_are_named_with_file_and_line() {
    let user = User::offline();
    user.write("app/sub/bad.yaml", &format!("{MAP}  other: [\n"));
    user.exits(1, "render app").says("app: sub/bad.yaml:");
    user.write("twice.yaml", &format!("{MAP}---\n{MAP}"));
    user.exits(1, "render twice.yaml").says("twice.yaml:8").says("duplicate of the object at twice.yaml:1");
    user.write("values.yaml", "a: 1\n b: 2\n");
    user.exits(1, "render twice.yaml -f values.yaml").says("values.yaml:2");
    user.exits(1, "render - -f -").says("only once");
    user.exits(1, "render twice.yaml --verify key.pub").says("--verify is for");
    user.exits(2, "apply ./app app").says("name of a release");
    user.write("asks/a.yaml", "{{ lookup \"v1\" \"Namespace\" \"\" \"a\" }}");
    user.exits(1, "render asks").says("needs a cluster");
}

#[test]
fn completions_cover_the_commands() {
    let user = User::offline();
    let complete = "source <(tidewright completion bash); COMP_WORDS=(tidewright ren); COMP_CWORD=1; _tidewright tidewright ren tidewright";
    user.shell(&format!("{complete}; echo ${{COMPREPLY[@]}}")).with_code(0).says("render\n");
}

#[test]
fn a_source_reads_no_file_beside_itself_unless_it_is_given_the_wider_root() {
    let user = User::offline();
    user.write("private/token", "CANARY");
    user.write("app/kustomization.yaml", "configMapGenerator: [{name: a, files: [../private/token]}]");
    user.exits(1, "render app").says("private/token").omits("CANARY");
    user.run("render . --path app").says("CANARY");
}
