//! Every way to give a value.

use serde_json::json;

use super::{CHART, config_map, rendered, same_as_helm};
use crate::harness::User;

/// Prints every leaf with its Go type.
const DESCRIBE: &str = r#"{{- define "describe" }}
{{- if kindIs "map" . }}{ {{- range $key, $item := . }}{{ $key }}: {{ template "describe" $item }}, {{ end -}} }
{{- else if kindIs "slice" . }}[{{ range . }}{{ template "describe" . }}, {{ end }}]
{{- else if kindIs "string" . }}{{ b64enc . }}
{{- else }}{{ printf "%T %v" . . }}{{ end }}
{{- end }}"#;

/// A chart with a subchart under an alias, which has one in turn. Each describes its values.
fn user_with_chart() -> User {
    let user = User::offline();
    let dependency = "dependencies: [{name: sub, version: 1.0.0, alias: db}], version";
    user.write("chart/Chart.yaml", &CHART.replace("version", dependency));
    user.write("chart/values.yaml", "{tag: default, gone: 1, map: {kept: 1}, global: {wins: 7}}");
    user.write("chart/values.schema.json", r#"{"properties": {"count": {"type": "integer"}}}"#);
    user.write("chart/templates/_describe.tpl", DESCRIBE);
    user.write("chart/charts/sub/Chart.yaml", &CHART.replace("app", "sub"));
    user.write("chart/charts/sub/charts/deep/Chart.yaml", &CHART.replace("app", "deep"));
    let template = config_map("{{ .Chart.Name }}", r#"{{ include "describe" .Values | quote }}"#);
    for chart in ["chart", "chart/charts/sub", "chart/charts/sub/charts/deep"] {
        user.write(&format!("{chart}/templates/a.yaml"), &template);
    }
    user.write("low.yaml", "tag: 20240101\nlist: [1, {a: 2}, null]\nbase: &b {p: yes}\n---\nmap: {more: 0644}\n");
    user.write("high.yaml", "a: &a {p: 1, '<<': 2}\nb: {!!merge <<: *a}\nday: 2024-01-02\nlarge: 9007199254740993\n");
    user.write("text", "\u{feff}one,\r\n\ttwo \u{1b}\u{85}\u{2028}\n\n");
    user.write_bytes("binary", &[0xFF, 0xFE, 0, 0x80]);
    user
}

#[test]
fn every_flag_gives_the_types_that_helm_gives() {
    let user = user_with_chart();
    for flags in [
        "-f low.yaml,high.yaml",
        "--set tag=20240101,count=9007199254740993,min=-9223372036854775808,over=9223372036854775808,gone=null",
        "--set 'a=+5,b=-0,c=1.0,d=1e3,e=0x1F,f=007,g=0,h=False,i=,j={},k={1,x,null},l[2][1]=3,m[0].n=4,\"}}\\.=5'",
        "-f low.yaml --set 'list[1].b=3,list[3]=4,map.kept=1'",
        "--set 'global.a=1,global.b.c={2},db.global.d=3,db.global.wins=4,db.own=5,db.deep.own=6'",
        r#"--set-json 'a=1,b=[2, {"c": 3.5}] , d=,e="x,y",f[1]=true' --set-json ' {"map": {"z": 1}, "tag": null}'"#,
        "--set-json 'a=0.1234567890123456789,b=1e21,c=18446744073709551615,d=4.35e-11'",
        r"--set-string 'a=1,b={2,true},c=null' --set-literal 'd\e,f.g[1]={1},x=\,'",
        "--set-file 'a=text,b={text,binary},global.c=binary'",
        "--set-literal a=1 --set-file a=text,b=text --set-string a=2,b=2,c=2 --set a=3,b=3,c=3,d=3 --set-json a=4,d=4,e=4",
        "--set 'a.b=1,c={1,2}' --set-string 'a=text,c[0]=1'",
        "--set-file a=- <text",
    ] {
        same_as_helm(&user, &format!("chart {flags}"));
    }
    let described = rendered(&user, "chart --set tag=20240101")[0]["data"]["key"].to_string();
    assert!(described.contains("tag: int64 20240101,"), "{described}");
}

#[test]
fn templates_outside_charts_get_the_same_types() {
    let user = user_with_chart();
    user.write("app/a.yaml", &(DESCRIBE.to_owned() + &config_map("a", r#"{{ include "describe" . | quote }}"#)));
    let objects = rendered(&user, "app --set a=9007199254740993,b[1]=2 --set-json b=[1] --set-file c=binary");
    assert_eq!(objects[0]["data"]["key"], "{a: int64 9007199254740993, b: [float64 1, int64 2, ], c: //4AgA==, }");
}

#[test]
fn a_wrong_flag_is_named_and_its_value_is_not() {
    let user = user_with_chart();
    for (flag, wrong) in [
        ("--set-json", "a=hunter2"),
        ("--set-json", r#"{"a": hunter2}"#),
        ("--set-json", r#"["hunter2"]"#),
        ("--set-literal", "hunter2"),
        ("--set-file", "hunter2"),
    ] {
        user.exits(1, &format!("render chart {flag} '{wrong}'")).says(&format!("{flag}: ")).omits("hunter2");
    }
    user.exits(1, "render chart --set-file a=absent").says("--set-file: cannot read absent");
    user.exits(1, "render chart -f - --set-file a=-").says("only once");
}

#[test]
fn the_digest_of_unchanged_inputs_is_that_of_the_first_release() {
    let user = User::offline();
    user.write("app/a.yaml", &config_map("a", "x{{ componentDigest }}"));
    user.write("values.yaml", "a: 1");
    let digest = |flags| rendered(&user, &format!("app -f values.yaml {flags}"))[0]["data"]["key"].clone();
    assert_eq!(
        digest("--set 'b=2,c={}' --set-string d=3"),
        "xcd211882885db4dffb1835629c0b51377d179ead1b3f29ddd9b610dae08167be"
    );
    assert_ne!(digest("--set b=2"), digest("--set-json b=2"));
    assert_ne!(digest(""), digest("--skip-crds"));
}

#[test]
fn the_values_of_a_component_are_typed_like_a_values_file() {
    let user = User::new("typed-values");
    let template = config_map("a", "{{ kindOf .Values.inline }}-{{ kindOf .Values.first }}-{{ .Values.second }}");
    user.publish_files("app", json!({"Chart.yaml": CHART, "templates/a.yaml": template}));
    user.apply(
        r#"{apiVersion: v1, kind: Secret, metadata: {name: more}, stringData: {values: "first: 1\n---\nsecond: on"}}"#,
    );
    user.component("app", json!({"values": {"inline": 1}, "valuesFrom": [{"name": "more"}]}));
    user.await_ready("app");
    assert_eq!(user.get("ConfigMap", "a")["data"]["key"], "float64-float64-true");
}
