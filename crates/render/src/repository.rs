//! What the files of a repository need before they are rendered.

use crate::files::path;
use crate::templated::Ignore;
use crate::{Error, Files};

const IGNORE_FILE: &str = ".sourceignore";

/// Leaves out what a `.sourceignore` covers, in its own directory and beneath.
pub fn without_ignored(files: &Files) -> Result<Files, Error> {
    let mut rules = Vec::new();
    for (name, content) in files.iter().filter(|(name, _)| path::base_name(name) == IGNORE_FILE) {
        rules.push((name.trim_end_matches(IGNORE_FILE), Ignore::parse(name, content)?));
    }
    if rules.is_empty() {
        return Ok(files.clone());
    }
    rules.sort_by_key(|(directory, _)| std::cmp::Reverse(directory.len()));
    let ignores = |name: &str, is_directory| {
        let mut verdicts = rules.iter().map(|(directory, it)| it.verdict(name.strip_prefix(directory)?, is_directory));
        verdicts.find_map(|verdict| verdict) == Some(true)
    };
    Ok(files.filtered(|name, is_directory| {
        !ignores(name, is_directory) && !name.match_indices('/').any(|(end, _)| ignores(&name[..end], true))
    }))
}

/// The directory of the chart that `path` means, if it means one.
pub fn chart_directory(files: &Files, path: &str) -> Option<String> {
    files.chart_at(&files.locate(path).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_file_of_rules_decides() {
        let rules = [(".sourceignore", "*.md\r\n/docs/\r\n"), ("app/.sourceignore", "!keep.md\ndraft.yaml")];
        let others = ["a.md", "docs/a.yaml", "draft.yaml", "app/keep.md", "app/b.md", "app/draft.yaml", "app/docs/c"];
        let files = Files::from_pairs(rules.into_iter().chain(others.map(|name| (name, "")))).unwrap();
        let kept = without_ignored(&files).unwrap();
        let kept: Vec<_> = others.into_iter().filter(|name| kept.get(name).is_some()).collect();
        assert_eq!(kept, ["draft.yaml", "app/keep.md", "app/docs/c"]);
    }
}
