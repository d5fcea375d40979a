use serde_json::{Value, json};
use tidewright_ocm::ErrorKind::Expression;
use tidewright_ocm::{RepositorySpec, Result, additional_status};

use crate::support::*;

async fn evaluate(fields: Value, access: Value) -> Result<Value> {
    let resource =
        json!({"name": "web", "type": "ociImage", "access": access, "labels": [{"name": "port", "value": 80}]});
    let repository = RepositorySpec::registry("http://registry.example:5000", "team").unwrap();
    additional_status(&fields, &serde_json::from_value(resource).unwrap(), &repository, APP).await
}

#[tokio::test]
async fn to_oci_splits_strings_images_and_local_blobs() {
    let digest = format!("sha256:{}", sha256(""));
    let image = json!({"type": "ociArtifact", "imageReference": format!("registry.example/a/b:1.0@{digest}")});
    let fields =
        json!({"all": "resource.access.toOCI()", "nested": {"tag": "toOCI(resource.access.imageReference).tag"}});
    let all = json!({
        "host": "registry.example", "registry": "registry.example", "repository": "a/b",
        "tag": "1.0", "digest": digest, "reference": format!("1.0@{digest}"),
    });
    assert_eq!(evaluate(fields, image).await.unwrap(), json!({"all": all, "nested": {"tag": "1.0"}}));
    let local = evaluate(json!("resource.access.toOCI()"), json!({"type": "localBlob", "localReference": digest}))
        .await
        .unwrap();
    let expected = json!({
        "host": "registry.example:5000", "registry": "registry.example:5000",
        "repository": "team/component-descriptors/acme.example/app", "tag": "", "digest": digest, "reference": digest,
    });
    assert_eq!(local, expected);
}

#[tokio::test]
async fn the_usual_libraries_are_there() {
    let cases = [
        ("resource.labels[0].value + 1", json!(81)),
        ("resource.labels.filter(l, l.name == 'port').map(l, l.value)", json!([80])),
        ("resource.labels.exists(l, l.value > 1) && resource.labels.all(l, has(l.name))", json!(true)),
        ("resource.labels.exists_one(l, l.value == 80) ? 'y' : 'n'", json!("y")),
        ("has(resource.digest) || type(resource.name) != string", json!(false)),
        ("'a/b/c'.split('/').join('-').upperAscii().replace('-', '+', 1).substring(1)", json!("+B-C")),
        ("'%s:%d'.format([resource.name, 1]).matches('^web:[0-9]$')", json!(true)),
        ("[resource.?digest.orValue('none'), resource.?access.?commit.value()]", json!(["none", "abc"])),
        ("matches(resource.name, '^\\\\w+$') ? resource.name.indexOf('b') : -1", json!(2)),
        ("resource.?digest", json!(null)),
        ("optional.of({'a': [?resource.?digest, 1]})", json!({"a": [1]})),
        ("base64.encode(bytes(resource.name))", json!("d2Vi")),
        ("math.greatest(1, math.abs(-3))", json!(3)),
        ("lists.range(3).sortBy(i, -i).distinct()", json!([2, 1, 0])),
        (
            "[sets.contains([1, 2], [1]), sets.intersects([1], [2]), sets.equivalent([1, 1], [1])]",
            json!([true, false, true]),
        ),
        ("cel.bind(n, resource.name, n + n)", json!("webweb")),
    ];
    for (expression, expected) in cases {
        let outcome = evaluate(json!(expression), json!({"type": "gitHub", "commit": "abc"})).await;
        assert_eq!(outcome.map_err(|cause| cause.to_string()), Ok(expected), "{expression}");
    }
}

#[tokio::test]
async fn a_failure_names_its_field() {
    for (value, cause) in [
        (json!(1), "must be a CEL expression"),
        (json!("resource.nothing"), "nothing"),
        (json!("1 +"), "Syntax"),
        (json!("resource.access.toOCI()"), "toOCI"),
    ] {
        let error =
            assert_fails(evaluate(json!({"a": {"b": value}}), json!({"type": "gitHub"})).await, Expression, cause);
        assert!(error.to_string().starts_with("additionalStatusFields.a.b"), "{error}");
    }
}

#[tokio::test]
async fn runaway_expressions_are_stopped() {
    let doubling = (0..25).fold("x".to_owned(), |body, _| format!("cel.bind(x, x + x, {body})"));
    let long = format!("'{}'", "a".repeat(1000));
    let cases = [
        (
            "lists.range(1000).all(a, lists.range(1000).all(b, lists.range(1000).all(c, true))) || true".to_owned(),
            "cost limit",
        ),
        ("'a'.matches('(a{1000}){1000}')".into(), "size limit"),
        (format!("cel.bind(x, {long}, x.replace('', x).indexOf(x + 'b'))"), "cost limit"),
        ("lists.range(1000000)".into(), "cost limit"),
        (format!("cel.bind(x, {long}, {doubling})"), "cost limit"),
        (format!("cel.bind(x, {long}, x.replace('', x).replace('', x).replace('', x))"), "cost limit"),
        (format!("cel.bind(x, {long}, x.replace('', x).split('').join(x))"), "cost limit"),
        (format!("cel.bind(x, {long}, x.replace('', x))"), "results have more than"),
        (format!("1{}", "+1".repeat(2000)), "Recursion limit"),
        (format!("{}1{}", "(".repeat(2000), ")".repeat(2000)), "ecursion"),
        ("1".repeat(5000), "more than 4096 bytes"),
    ];
    for (expression, cause) in cases {
        assert_fails(evaluate(json!(expression), json!({})).await, Expression, cause);
    }
}
