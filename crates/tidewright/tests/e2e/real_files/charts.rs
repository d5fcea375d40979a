//! The files that belong to a chart, and what kubectl accepts in manifests.

use serde_json::json;

use super::{CHART, config_map, rendered, same_as_helm};
use crate::harness::manifests::{CRD, WIDGET, crd};
use crate::harness::{User, uid};

/// The chart and its subchart each list their files.
fn user_with_chart() -> User {
    let user = User::offline();
    let listing = config_map("{{ .Chart.Name }}", r#"'{{ range $name, $_ := .Files }}{{ $name }} {{ end }}'"#);
    for (directory, name) in [("app", "app"), ("app/charts/sub", "sub")] {
        user.write(&format!("{directory}/Chart.yaml"), &CHART.replace("app", name));
        user.write(&format!("{directory}/templates/a.yaml"), &listing);
        for file in ["a.md", "b.txt", "!.txt", "docs/a.md", "docs/deep/c.txt", "files/docs"] {
            user.write(&format!("{directory}/{file}"), "x");
        }
    }
    user.write("app/templates/.hidden.yaml", "{{ broken");
    user.write("app/charts/sub/.helmignore", "*.txt");
    user
}

#[test]
fn a_helmignore_hides_what_it_hides_from_helm() {
    let user = user_with_chart();
    for rules in [
        "*.md",
        "/*.md\ndocs/",
        "docs",
        "docs/*/c.txt\ncharts/*/b.*",
        "\u{feff}[!a].txt\r\n  ?.md  \r\n# b.txt",
        "[^a].*",
        "!*[^d]",
        "/",
    ] {
        user.write("app/.helmignore", rules);
        same_as_helm(&user, "app");
    }
    user.write("app/.helmignore", "a\ndocs/**");
    user.exits(1, "render app").says(".helmignore:2: ");
    user.write("app/.helmignore", "*.md\n!a.md");
    user.exits(1, "render app").says(".helmignore: it hides Chart.yaml");
}

#[test]
fn links_and_bulk_in_an_ignored_directory_do_not_matter() {
    let user = user_with_chart();
    user.write("app/.helmignore", "cache/");
    user.shell("mkdir app/cache && ln -s ../.. app/cache/outside && ln -s absent app/cache/dangling").with_code(0);
    let objects = same_as_helm(&user, "app");
    user.shell("truncate -s 200M app/cache/large").with_code(0);
    assert_eq!(rendered(&user, "app"), objects);
    assert_eq!(rendered(&user, ". --path app"), objects);
    user.write("app/.helmignore", "");
    user.exits(1, "render app").says("larger than the limit");
}

#[test]
fn a_packaged_chart_is_not_filtered_again() {
    let user = user_with_chart();
    user.write("app/.helmignore", "*.md");
    user.shell("helm package app/charts/sub -d app/charts && rm -r app/charts/sub && helm package app").with_code(0);
    let objects = same_as_helm(&user, "app-1.0.0.tgz");
    assert!(objects[1]["data"]["key"].as_str().unwrap().contains("docs/a.md"), "{objects:?}");
}

#[test]
fn an_archive_with_links_gives_what_its_directory_gives() {
    let user = User::offline();
    user.write("tree/base/a.yaml", &config_map("a", "x"));
    user.write("tree/base/b.yaml", &config_map("b", "x"));
    let pack =
        "mkdir tree/app && ln -s ../base/a.yaml tree/app && ln tree/base/b.yaml tree/app && tar czf tree.tgz -C tree .";
    user.shell(pack).with_code(0);
    assert_eq!(rendered(&user, "tree.tgz --path app"), rendered(&user, "tree/base"));
}

#[test]
fn a_tagged_merge_key_and_a_name_beside_generate_name_give_what_kubectl_gives() {
    let user = User::new("as-kubectl");
    let manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, generateName: a-, labels: &base {p: x}}
data:\n  !!merge <<: *base\n  !!merge '<<': [{q: z}]\n  ! <<: {r: z}\n";
    user.write("a.yaml", manifest);
    let expected = user.shell("kubectl apply --server-side --dry-run=server -o json -f a.yaml").with_code(0).json();
    user.run("apply app a.yaml");
    let object = user.get("ConfigMap", "a");
    assert_eq!((&object["data"], &object["metadata"]["generateName"]), (&expected["data"], &json!("a-")));
    assert_eq!(object["data"], json!({"p": "x", "q": "z", "r": "z"}));
    user.run("diff app a.yaml");
    assert_eq!(uid(&user.get("ConfigMap", "a")), uid(&object));
}

#[test]
fn the_first_install_knows_the_kinds_in_crds_unless_they_are_skipped() {
    let user = User::new("own-kinds");
    user.write("app/Chart.yaml", CHART);
    user.write("app/crds/a.yaml", &crd().to_string());
    user.write("app/templates/a.yaml", &config_map("a", "x"));
    let guarded = "{{ if .Capabilities.APIVersions.Has `$NS.example.com/v1/Widget` }}
{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: w}}{{ end }}";
    user.write("app/templates/b.yaml", guarded);
    assert_eq!(user.run("apply app app --skip-crds -o json").changes(), ["created a"]);
    user.run("apply app app");
    assert!(user.exists("CustomResourceDefinition", CRD) && user.exists(WIDGET, "w"));
    user.run("render app --skip-crds --with-cluster").says("kind: Widget").omits("CustomResourceDefinition");
}
