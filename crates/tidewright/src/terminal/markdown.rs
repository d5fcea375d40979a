//! A preview as a comment on a pull request. What comes from the source or the cluster stands only in code.

use tidewright_cluster::preview::{Change, Preview, Verb};
use tidewright_notation::text::visible;

use super::{Line, counted, plan};
use crate::output::OwnerName;

/// GitHub takes 65,536 characters.
pub const ROOM: usize = 60_000;

fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|it| it != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

fn code(text: impl ToString) -> String {
    let text = visible(&text.to_string()).into_owned();
    let (fence, gap) = (fence(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}

fn entry(change: &Change) -> String {
    let emphasis = if matches!(change.verb, Verb::Prune | Verb::Recreate | Verb::Blocked) { "**" } else { "" };
    let detail = change.detail.as_ref().map(|detail| format!(": {}", code(detail))).unwrap_or_default();
    format!(
        "- {emphasis}{}{emphasis} {} ({}){detail}\n",
        change.verb.word(),
        code(&change.key),
        plan::stage_name(change.stage)
    )
}

fn fields(change: &Change) -> Option<String> {
    let lines: String =
        plan::differences(change).iter().map(|(tag, text)| format!("{tag} {}\n", visible(text))).collect();
    let fence = fence(&lines, 3);
    (!lines.is_empty() && !change.is_rerun).then(|| format!("{}\n\n{fence}diff\n{lines}{fence}\n\n", code(&change.key)))
}

/// Adds those that fit, and says how many did not.
fn fill(page: &mut String, room: usize, parts: impl Iterator<Item = String>, noun: &str) {
    let mut left_out = 0;
    for part in parts {
        if page.len() + part.len() <= room { page.push_str(&part) } else { left_out += 1 }
    }
    if left_out > 0 {
        page.push_str(&format!("\n_Left out for length: {}._\n", counted(left_out, noun)));
    }
}

/// What is destroyed or blocked comes first, so that it is the last to be left out.
pub fn plan(owner: &OwnerName, preview: &Preview, with_fields: bool, room: usize) -> String {
    let mut page = format!("### {}\n\n{}\n\n", code(owner), plan::summary(preview).plain());
    let mut changes: Vec<_> = preview.changes.iter().collect();
    changes.sort_by_key(|change| !matches!(change.verb, Verb::Prune | Verb::Recreate | Verb::Blocked));
    fill(&mut page, room, changes.iter().map(|change| entry(change)), "change");
    let notes = preview.notes.iter().cloned().chain(plan::unchecked(preview).map(|line| Line::plain(&line)));
    fill(&mut page, room, notes.map(|note| format!("\n> {}\n", code(note))), "warning");
    let mut diffs = changes.into_iter().filter(|_| with_fields).filter_map(fields).peekable();
    if diffs.peek().is_some() {
        page.push_str("\n<details><summary>Fields</summary>\n\n");
        fill(&mut page, room, diffs, "object");
        page.push_str("\n</details>\n");
    }
    page + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_gets_out_of_its_code() {
        assert_eq!(code("a``<b>\n# c`"), "``` a``<b>\\n# c` ```");
        assert_eq!([fence("a", 3), fence("+ ````\n", 3)], ["```", "`````"]);
    }
}
