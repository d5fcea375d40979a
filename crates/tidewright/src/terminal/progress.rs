//! How a run goes: a live table of waves on a terminal, and plain lines in a pipe.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tidewright_cluster::diagnosis::Cause;
use tidewright_cluster::{Listener, Report};
use tidewright_engine::{Action, Entry, Inventory, Member, Next, ObjectKey, Phase, Stage, Trouble, Wait};
use tidewright_owner::release::Observer;
use tokio::task::AbortHandle;

use super::plan::stage_name;
use super::{Line, Screen, Tone, say, warning};

const FRAME: Duration = Duration::from_millis(100);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const BLOCKERS_SHOWN: usize = 5;
/// A log should not get a line for each replica that comes up.
const BETWEEN_WAIT_LINES: Duration = Duration::from_secs(1);

/// Whether it is a wave of deletion, and its number.
type WaveId = (bool, i16);

#[derive(Default)]
struct Wave {
    total: usize,
    written: usize,
    done: usize,
    deeds: BTreeMap<&'static str, usize>,
}

#[derive(Default)]
struct Board {
    waves: BTreeMap<WaveId, Wave>,
    wait: Option<Wait>,
    /// The lines of the last frame, which the next one replaces.
    height: usize,
    frames: usize,
    is_closed: bool,
}

pub struct Progress {
    wave_of: HashMap<ObjectKey, WaveId>,
    board: Arc<Mutex<Board>>,
    /// Absent in a pipe.
    painter: Option<AbortHandle>,
    last_wait: Option<(Wait, Instant)>,
    failures: HashSet<String>,
    pub deeds: Vec<(ObjectKey, &'static str)>,
    pub warnings: Vec<String>,
    /// As of the last pass.
    pub causes: HashMap<ObjectKey, Cause>,
    pub is_stricter: bool,
}

impl Progress {
    /// Entries of `inventory` that are not among `members` are on their way out.
    pub fn start<'a>(members: &[Arc<Member>], inventory: impl Iterator<Item = &'a Entry>) -> Self {
        let leaving = inventory.map(|entry| (entry.key.clone(), (true, entry.delete_order)));
        let wanted = members.iter().map(|member| (member.key.clone(), (false, member.apply_order)));
        let wave_of: HashMap<_, _> = leaving.chain(wanted).collect();
        let mut board = Board::default();
        wave_of.values().for_each(|id| board.waves.entry(*id).or_default().total += 1);
        let board = Arc::new(Mutex::new(board));
        let painter = Screen::of(io::stderr()).size.map(|_| tokio::spawn(paint(board.clone())).abort_handle());
        Self {
            wave_of,
            board,
            painter,
            last_wait: None,
            failures: HashSet::new(),
            deeds: Vec::new(),
            warnings: Vec::new(),
            causes: HashMap::new(),
            is_stricter: false,
        }
    }

    /// Leaves the table as it stands. What follows is printed beneath it.
    pub fn close(&mut self) {
        if let Some(painter) = &self.painter {
            painter.abort();
            let mut board = self.board.lock();
            if !std::mem::replace(&mut board.is_closed, true) {
                board.draw(None);
            }
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.close();
    }
}

async fn paint(board: Arc<Mutex<Board>>) {
    loop {
        tokio::time::sleep(FRAME).await;
        let mut board = board.lock();
        if !board.is_closed {
            board.draw(None);
        }
    }
}

impl Listener for Progress {
    fn member_changed(&mut self, key: &ObjectKey, _: &str, _: Option<&str>, action: Action) {
        let deed = match action {
            Action::Created => "created",
            Action::Updated => "updated",
            Action::Adopted => "adopted",
            Action::Repaired { .. } => "repaired",
            Action::Deleted => "deleted",
            Action::Orphaned { .. } => "orphaned",
            Action::Failed { message, .. } => {
                if self.painter.is_none() && self.failures.insert(format!("{key} {message}")) {
                    say([Line::of(Tone::Bad, "failed   ").and(Tone::Plain, format!("{key} {message}"))]);
                }
                return;
            }
        };
        self.deeds.push((key.clone(), deed));
        if self.painter.is_none() {
            return say([Line::of(Tone::Plain, format!("{deed:<9}{key}"))]);
        }
        let Some(id) = self.wave_of.get(key) else { return };
        let mut board = self.board.lock();
        let wave = board.waves.entry(*id).or_default();
        *wave.deeds.entry(deed).or_default() += 1;
        wave.written += 1;
    }

    fn warned(&mut self, text: &str) {
        if !self.warnings.iter().any(|known| known == text) {
            match self.painter {
                Some(_) => self.board.lock().draw(Some(warning(text))),
                None => say([warning(text)]),
            }
            self.warnings.push(text.to_owned());
        }
    }
}

impl Observer for Progress {
    fn passed(&mut self, report: &Report, inventory: &Inventory) -> Option<Duration> {
        report.notes.iter().for_each(|note| self.warned(&note.to_string()));
        (self.causes, self.is_stricter) = (report.causes.iter().cloned().collect(), report.is_stricter);
        let wait = match &report.next {
            Next::Refused(_) => return None,
            Next::Wait(wait) => Some(wait),
            Next::Settled => None,
        };
        let mut board = self.board.lock();
        board.wait = wait.cloned();
        self.painter.iter().for_each(|_| board.waves.values_mut().for_each(|wave| wave.done = 0));
        for (key, id @ (is_deletion, _)) in self.painter.iter().flat_map(|_| &self.wave_of) {
            let phase = inventory.get(key).map(|entry| entry.phase);
            let is_done = if *is_deletion {
                phase.is_none() || wait.is_none()
            } else {
                matches!(phase, Some(Phase::Ready | Phase::Completed))
            };
            board.waves.entry(*id).or_default().done += usize::from(is_done);
        }
        // A failed write has had its line.
        let is_told = |wait: &&Wait| wait.on.iter().all(|blocker| self.failures.contains(&blocker.to_string()));
        if let Some(wait) = wait.filter(|wait| self.painter.is_none() && !is_told(wait)) {
            let is_news = self.last_wait.as_ref().is_none_or(|(last, at)| {
                (last.stage, last.trouble()) != (wait.stage, wait.trouble())
                    || report.has_new_cause
                    || (last != wait && at.elapsed() >= BETWEEN_WAIT_LINES)
            });
            if is_news {
                say([Line::of(Tone::Plain, format!("waiting  {wait}"))]);
                self.last_wait = Some((wait.clone(), Instant::now()));
            }
            let untold = self.last_wait.as_ref().filter(|(last, _)| last != wait);
            return untold.map(|(_, at)| BETWEEN_WAIT_LINES.saturating_sub(at.elapsed()));
        }
        None
    }
}

impl Board {
    /// Replaces the last frame. `above` stays on the screen.
    fn draw(&mut self, above: Option<Line>) {
        let screen = Screen::of(io::stderr());
        let (columns, rows) = screen.size.unwrap_or((80, 24));
        let mut lines = self.lines(columns);
        if !self.is_closed {
            // The cursor cannot go back to a line that has scrolled away.
            let active = self.waves.values().take_while(|wave| wave.done == wave.total).count();
            let room = rows.saturating_sub(1).max(1);
            lines.drain(..lines.len().saturating_sub(room).min(active));
            lines.truncate(room);
        }
        let back = if self.height > 0 { format!("\x1b[{}A", self.height) } else { String::new() };
        (self.height, self.frames) = (lines.len(), self.frames + 1);
        let lines = lines.into_iter().map(|line| line.clipped(columns.saturating_sub(1)));
        let _ =
            io::stderr().write_all(format!("{back}\r\x1b[J{}", screen.show(above.into_iter().chain(lines))).as_bytes());
    }

    fn lines(&self, columns: usize) -> Vec<Line> {
        let stage = |(is_deletion, order): WaveId| if is_deletion { Stage::Delete(order) } else { Stage::Apply(order) };
        let name_width = self.waves.keys().map(|id| stage_name(stage(*id)).len()).max().unwrap_or(0);
        let count_width = self.waves.values().map(|wave| wave.total.to_string().len()).max().unwrap_or(0);
        let bar_width = (columns.saturating_sub(name_width + 40) / 2).min(20);
        let active = self.waves.iter().find(|(_, wave)| wave.done < wave.total).map(|(id, _)| *id);
        let is_troubled = self.wait.as_ref().is_some_and(|wait| wait.trouble().is_failure());
        let mut lines = Vec::new();
        for (id, wave) in &self.waves {
            let (sign, tone) = match (wave.done == wave.total, active == Some(*id)) {
                (true, _) => ('✓', Tone::Good),
                (false, true) if is_troubled => ('✗', Tone::Bad),
                (false, true) if !self.is_closed => (SPINNER[self.frames % SPINNER.len()], Tone::Active),
                (false, _) => ('·', Tone::Faint),
            };
            let [done, written] =
                [wave.done, wave.written.clamp(wave.done, wave.total)].map(|n| n * bar_width / wave.total);
            let deeds: String = wave.deeds.iter().map(|(deed, count)| format!(", {count} {deed}")).collect();
            let goal = if id.0 { "gone" } else { "ready" };
            lines.push(
                Line::of(tone, sign)
                    .and(Tone::Strong, format!(" {:<name_width$} ", stage_name(stage(*id))))
                    .and(Tone::Good, "━".repeat(done))
                    .and(Tone::Active, "━".repeat(written - done))
                    .and(Tone::Faint, "─".repeat(bar_width - written))
                    .and(Tone::Plain, format!(" {:>count_width$}/{:<count_width$} {goal}", wave.done, wave.total))
                    .and(Tone::Faint, deeds),
            );
            if let (true, Some(wait)) = (active == Some(*id) && !self.is_closed, &self.wait) {
                lines.extend(blocker_lines(wait));
            }
        }
        if let (None, false, Some(wait)) = (active, self.is_closed, &self.wait) {
            lines.extend(blocker_lines(wait));
        }
        lines
    }
}

fn blocker_lines(wait: &Wait) -> impl Iterator<Item = Line> {
    let named = wait.on.iter().take(BLOCKERS_SHOWN).map(|blocker| {
        Line::of(if blocker.trouble > Trouble::None { Tone::Bad } else { Tone::Plain }, format!("    {blocker}"))
    });
    let more = wait.on.len().checked_sub(BLOCKERS_SHOWN).filter(|more| *more > 0);
    named.chain(more.map(|more| Line::of(Tone::Faint, format!("    and {more} more"))))
}
