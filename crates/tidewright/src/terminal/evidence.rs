//! The log lines and warning events behind members that are not ready.

use futures::future::join_all;
use tidewright_cluster::Client;
use tidewright_cluster::diagnosis::{Cause, Evidence};
use tidewright_engine::{Mask, ObjectKey};

use super::{Line, Tone};

const MEMBERS_SHOWN: usize = 5;

pub async fn gather<'a>(
    client: &Client,
    members: impl Iterator<Item = (&'a ObjectKey, Option<&'a Cause>)>,
    mask: &Mask,
) -> Vec<Evidence> {
    let mut members: Vec<_> = members.collect();
    members.sort_by_key(|(_, cause)| std::cmp::Reverse(cause.map(|cause| cause.outlook)));
    let reads = members.into_iter().take(MEMBERS_SHOWN).map(|(key, cause)| Evidence::of(client, key, cause, mask));
    join_all(reads).await.into_iter().flatten().collect()
}

/// Each quoted line stands behind a bar, so that none can pass for ours.
pub fn lines(all: &[Evidence]) -> Vec<Line> {
    let mut lines = Vec::new();
    for Evidence { object, container, log, events } in all {
        for (heading, quoted) in
            [("warning events".to_owned(), events), (format!("last log lines of {container}"), log)]
        {
            lines.extend((!quoted.is_empty()).then(|| Line::of(Tone::Strong, format!("{object}, {heading}:"))));
            lines.extend(
                quoted.iter().map(|text| Line::of(Tone::Faint, "  │ ").and(Tone::Plain, text.replace('\t', "    "))),
            );
        }
    }
    lines
}
