//! Durations in Go's spelling, such as `1h30m`, counted in nanoseconds.

pub(super) const SECOND: i64 = 1_000_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

pub(super) fn parse(text: &str) -> Option<i64> {
    tidewright_notation::duration::signed_nanoseconds(text).ok()
}

pub(super) fn format_seconds(seconds: i64) -> String {
    let (sign, all) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
    match (all / 3600, all / 60 % 60, all % 60) {
        (0, 0, seconds) => format!("{sign}{seconds}s"),
        (0, minutes, seconds) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}

/// In the largest unit that the duration exceeds, without its sign.
pub(super) fn format_roughly(nanoseconds: i64) -> String {
    let length = nanoseconds.saturating_abs();
    let units = [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")];
    units.iter().find(|(unit, _)| length > *unit).map_or("0s".into(), |(unit, name)| format!("{}{name}", length / unit))
}
