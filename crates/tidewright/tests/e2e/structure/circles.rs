//! Finds the imports that lie on a circle.

use std::collections::{BTreeMap, BTreeSet};

use super::imports::Import;

/// The names that one node of a folder takes from another.
type Edges<'a> = BTreeMap<(&'a str, &'a str), BTreeSet<&'a str>>;

/// One text for each folder that has any.
pub fn circles(imports: &[Import]) -> Vec<String> {
    let mut folders = BTreeMap::<_, Edges>::new();
    for Import { from, to, name } in imports.iter().filter(|import| import.from != import.to) {
        let depth = from.iter().zip(to).take_while(|(one, other)| one == other).count();
        let [source, target] = [from, to].map(|file| file.get(depth).map_or("(root)", String::as_str));
        folders.entry(&from[..depth]).or_default().entry((source, target)).or_default().insert(name);
    }
    let describe = |(folder, edges): (&[String], Edges)| {
        let on_circles = edges.iter().filter(|((from, to), _)| reachable(&edges, to).contains(from));
        let lines: String = on_circles
            .map(|((from, to), names)| format!("  {from} -> {to}: {}\n", Vec::from_iter(names.clone()).join(", ")))
            .collect();
        (!lines.is_empty()).then(|| format!("in src/{}\n{lines}", folder.join("/")))
    };
    folders.into_iter().filter_map(describe).collect()
}

fn reachable<'a>(edges: &Edges<'a>, start: &'a str) -> BTreeSet<&'a str> {
    let (mut seen, mut open) = (BTreeSet::new(), vec![start]);
    while let Some(node) = open.pop() {
        open.extend(edges.keys().filter(|(from, to)| *from == node && seen.insert(*to)).map(|(_, to)| *to));
    }
    seen
}
