use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;
use tidewright_ocm::Payload;
use tidewright_render::{Files, PostBuild, Renderer, Request, SourceLimits};

use super::{for_seeds, soup};

/// The bodies of what is rendered, or `None` if it is refused.
fn render(files: &[(&str, String)], request: Request) -> Option<Vec<serde_json::Value>> {
    thread_local! {
        static RUNTIME: tokio::runtime::Runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    }
    let request = Request {
        files: Files::from_pairs(files.iter().cloned()).unwrap(),
        name: "shop".into(),
        namespace: "apps".into(),
        ..request
    };
    let rendered = RUNTIME.with(|runtime| runtime.block_on(Renderer::default().render(request))).ok()?;
    Some(rendered.manifests.iter().map(|manifest| manifest.body.clone()).collect())
}

fn config_map(name: &str, value: &str) -> String {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"k": value}}).to_string()
}

#[test]
fn substitution_changes_one_string_and_doubled_dollars_escape_it() {
    let substituted = |text: &str| {
        let substitute = BTreeMap::from([("V".to_owned(), "aé/b.\"c: ${V}".to_owned())]);
        let request = Request {
            post_build: PostBuild { substitute, ..PostBuild::default() },
            templating: tidewright_render::Templating::Off,
            ..Request::default()
        };
        render(&[("a.yaml", config_map("a", text))], request)
    };
    for_seeds(|rng| {
        let operation = soup(
            rng,
            "${V|${U}|${#V}|}|$|:|-|=|+|#|%|/|^|,|1|2|99999999999999999999|-9223372036854775808| |*|?|[|]|\\|é",
            5,
        );
        let text = format!("${{V{operation}}}");
        assert_eq!(substituted(&text.replace('$', "$$")).unwrap()[0]["data"], json!({"k": text}));
        let Some(objects) = substituted(&text) else { return false };
        assert!(objects.len() == 1 && objects[0]["data"].as_object().unwrap().len() == 1, "{text}");
        true
    });
}

#[test]
fn one_more_ignore_pattern_hides_no_less_and_its_negation_no_more() {
    let shown = |patterns: String| {
        let mut files = ["a.yaml", "a/b.yaml", "b/a/é.yaml"].map(|name| (name, config_map("a", name))).to_vec();
        files.push((".component-ignore", patterns));
        render(&files, Request::default())
    };
    for_seeds(|rng| {
        let [first, second] = [(); 2].map(|()| soup(rng, "a|b|*|**|?|/|.yaml|[|]|[a-b]|[!a]|[z-a]|\\|é|(|^|&&| ", 4));
        let all = [format!("{first}\n{second}"), first.clone(), format!("{first}\n!{second}")].map(shown);
        let [Some(fewer), Some(some), Some(more)] = all else { return false };
        assert!(
            fewer.iter().all(|one| some.contains(one)) && some.iter().all(|one| more.contains(one)),
            "{first} {second}"
        );
        true
    });
}

fn archive(rng: &mut Rng) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for _ in 0..rng.u8(1..4) {
        let (name, content) =
            (soup(rng, "a|b|c|/|..|.|\\|é", 4), soup(rng, "text|../x|13 path=../x\n|12 size=999\n", 40));
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(tar::EntryType::new(rng.choice(*b"0000000125LKxgS").unwrap()));
        header.set_size(if rng.u8(..10) == 0 { rng.u64(..) >> rng.u8(..64) } else { content.len() as u64 });
        if rng.u8(..10) == 0 {
            header.as_mut_bytes()[rng.usize(..512)] = rng.u8(..);
        }
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    let mut bytes = archive.into_inner().unwrap();
    bytes.truncate(rng.usize(..4 * bytes.len()));
    bytes
}

fn stays_inside(path: &str) -> bool {
    !path.starts_with('/') && path.split('/').all(|part| part != "..")
}

#[test]
fn an_archive_yields_only_paths_inside_itself_and_keeps_to_its_limit() {
    for_seeds(|rng| {
        let bytes = archive(rng);
        if let Ok(files) = Payload::from_bytes("blob", bytes.clone().into()).unpack(Some(5000)) {
            assert!(files.iter().map(|file| file.content.len()).sum::<usize>() <= 5000);
            assert!(files.iter().all(|file| stays_inside(&file.path)));
        }
        let Ok(files) = Files::from_archive(&bytes, SourceLimits { bytes: 400, entries: 2 }) else { return false };
        assert!(files.len() <= 2 && files.iter().map(|(_, content)| content.len()).sum::<usize>() <= 400);
        assert!(files.iter().all(|(path, _)| stays_inside(path)));
        true
    });
}
