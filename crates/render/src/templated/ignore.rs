//! `.component-ignore`, in the syntax of `.gitignore`.

use regex::RegexSet;
use tidewright_notation::glob::{self, Dialect};

use crate::Error;

pub const FILE_NAME: &str = ".component-ignore";

pub struct Ignore {
    patterns: RegexSet,
    rules: Vec<Rule>,
}

struct Rule {
    is_negated: bool,
    only_directories: bool,
}

impl Ignore {
    pub fn parse(file: &str, content: &[u8]) -> Result<Self, Error> {
        let text = tidewright_yaml::decode(content).map_err(|error| Error::yaml(file, error))?;
        let (mut patterns, mut rules) = (Vec::new(), Vec::new());
        for line in text.lines().map(|line| if line.ends_with("\\ ") { line } else { line.trim_end() }) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            rules.push(Rule { is_negated: line.starts_with('!'), only_directories: line.ends_with('/') });
            let pattern = line.strip_prefix('!').unwrap_or(line).trim_end_matches('/');
            let at_any_depth = if pattern.contains('/') { "" } else { "(?:.*/)?" };
            patterns.push(format!(
                "^{at_any_depth}{}$",
                glob::to_regex(pattern.trim_start_matches('/'), Dialect::GitIgnore)
            ));
        }
        let patterns = RegexSet::new(patterns)
            .map_err(|_| Error::invalid(format!("{file}: a pattern is malformed or too large")))?;
        Ok(Self { patterns, rules })
    }

    /// As in Git, nothing beneath an ignored directory can be taken back.
    pub fn covers(&self, file: &str) -> bool {
        !self.rules.is_empty()
            && (file.match_indices('/').any(|(end, _)| self.matches(&file[..end], true)) || self.matches(file, false))
    }

    pub fn covers_entry(&self, name: &str, is_directory: bool) -> bool {
        self.covers(name) || is_directory && self.matches(name, true)
    }

    fn matches(&self, path: &str, is_directory: bool) -> bool {
        self.verdict(path, is_directory) == Some(true)
    }

    /// Whether the last rule that names this very path ignores it.
    pub fn verdict(&self, path: &str, is_directory: bool) -> Option<bool> {
        let mut rules = self.patterns.matches(path).into_iter().map(|index| &self.rules[index]);
        rules.rfind(|rule| is_directory || !rule.only_directories).map(|rule| !rule.is_negated)
    }
}
