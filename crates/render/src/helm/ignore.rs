//! `.helmignore`, by Helm's rules, which are not Git's.

use regex::RegexSet;
use tidewright_notation::glob::{self, Dialect};

use crate::Error;

pub const FILE_NAME: &str = ".helmignore";
/// Helm adds this to every chart's rules.
const HIDDEN_TEMPLATES: &str = "templates/.?*";

pub struct Ignore {
    patterns: RegexSet,
    rules: Vec<Rule>,
}

struct Rule {
    is_negated: bool,
    only_directories: bool,
}

impl Ignore {
    pub fn parse(content: &[u8]) -> Result<Self, Error> {
        let text = String::from_utf8_lossy(content);
        let (mut patterns, mut rules) = (Vec::new(), Vec::new());
        let lines = text.trim_start_matches('\u{FEFF}').lines().chain([HIDDEN_TEMPLATES]).map(str::trim);
        for (index, line) in lines.enumerate().filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
            if line.contains("**") {
                return Err(Error::invalid(format!("{FILE_NAME}:{}: Helm does not take `**`", index + 1)));
            }
            rules.push(Rule { is_negated: line.starts_with('!'), only_directories: line.ends_with('/') });
            let pattern = line.strip_prefix('!').unwrap_or(line);
            let pattern = pattern.strip_suffix('/').unwrap_or(pattern);
            let at_any_depth = if pattern.contains('/') { "" } else { "(?:.*/)?" };
            let pattern = glob::to_regex(pattern.strip_prefix('/').unwrap_or(pattern), Dialect::GoPath);
            patterns.push(format!("^{at_any_depth}{pattern}$"));
        }
        let malformed = |_| Error::invalid(format!("{FILE_NAME}: a pattern is malformed or too large"));
        Ok(Self { patterns: RegexSet::new(patterns).map_err(malformed)?, rules })
    }

    /// Helm takes such a file for one without a single pattern that fits.
    pub fn is_misread(content: &[u8]) -> bool {
        content.contains(&0) || String::from_utf8_lossy(content).lines().any(|line| line.trim().contains('\r'))
    }

    pub fn covers(&self, name: &str, is_directory: bool) -> bool {
        name.match_indices('/').any(|(end, _)| self.matches(&name[..end], true)) || self.matches(name, is_directory)
    }

    /// A rule with `!` takes nothing back: it ignores all that it does not match.
    fn matches(&self, name: &str, is_directory: bool) -> bool {
        let matched = self.patterns.matches(name);
        let fits = |index: usize, rule: &Rule| matched.matched(index) && (is_directory || !rule.only_directories);
        self.rules.iter().enumerate().any(|(index, rule)| fits(index, rule) != rule.is_negated)
    }
}
