//! Text for people: colours, widths, questions.

pub mod evidence;
pub mod markdown;
pub mod plan;
pub mod progress;

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::os::fd::AsFd;

use anyhow::{Result, bail};
use tidewright_notation::text::visible;
use unicode_width::UnicodeWidthChar;

use crate::interrupt::Interrupted;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Bad,
    Caution,
    Active,
}

/// One line, in pieces of one tone each.
#[derive(Clone, Default)]
pub struct Line(Vec<(Tone, String)>);

impl Line {
    pub fn of(tone: Tone, text: impl ToString) -> Self {
        Self::default().and(tone, text)
    }

    pub fn and(mut self, tone: Tone, text: impl ToString) -> Self {
        self.0.push((tone, visible(&text.to_string()).into()));
        self
    }

    pub fn then(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    fn cells(&self) -> impl Iterator<Item = (Tone, char)> {
        self.0.iter().flat_map(|(tone, text)| text.chars().map(|character| (*tone, character)))
    }

    pub fn plain(&self) -> String {
        self.cells().map(|(_, character)| character).collect()
    }

    pub fn width(&self) -> usize {
        self.cells().map(|(_, character)| character.width().unwrap_or(0)).sum()
    }

    /// Cut to `columns`, with an ellipsis if something is lost.
    pub fn clipped(mut self, columns: usize) -> Self {
        if self.width() <= columns {
            return self;
        }
        let mut used = 0;
        for (_, text) in &mut self.0 {
            text.retain(|character| {
                used += character.width().unwrap_or(0);
                used < columns
            });
        }
        self.and(Tone::Faint, "…")
    }
}

/// What a stream can show.
#[derive(Clone, Copy)]
pub struct Screen {
    has_colour: bool,
    /// Columns and rows. Absent unless it is a terminal that can move its cursor.
    pub size: Option<(usize, usize)>,
}

impl Screen {
    pub fn of(stream: impl AsFd + IsTerminal) -> Self {
        let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let is_terminal = stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let is_forced = is_set("CLICOLOR_FORCE") && std::env::var_os("CLICOLOR_FORCE") != Some("0".into());
        let size = || terminal_size::terminal_size_of(stream).map_or((80, 24), |(w, h)| (w.0.into(), h.0.into()));
        Self { has_colour: !is_set("NO_COLOR") && (is_terminal || is_forced), size: is_terminal.then(size) }
    }

    pub fn stdout() -> Self {
        Self::of(io::stdout())
    }

    pub fn show(self, lines: impl IntoIterator<Item = Line>) -> String {
        let mut shown = String::new();
        for line in lines {
            for (tone, text) in line.0 {
                let code = match tone {
                    Tone::Plain => "",
                    Tone::Strong => "1",
                    Tone::Faint => "2",
                    Tone::Bad => "31",
                    Tone::Good => "32",
                    Tone::Caution => "33",
                    Tone::Active => "36",
                };
                let is_plain = !self.has_colour || code.is_empty() || text.is_empty();
                shown += &if is_plain { text } else { format!("\x1b[{code}m{text}\x1b[0m") };
            }
            shown.push('\n');
        }
        shown
    }
}

/// To standard error. A reader that has gone away must not end a delivery.
pub fn say(lines: impl IntoIterator<Item = Line>) {
    let _ = io::stderr().write_all(Screen::of(io::stderr()).show(lines).as_bytes());
}

pub fn warning(text: &str) -> Line {
    Line::of(Tone::Caution, "warning: ").and(Tone::Plain, text)
}

pub fn warn(text: &str) {
    say([warning(text)]);
}

/// An error whose line breaks are our own. Any other is shown on one line, since it may quote anyone.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct InLines(pub anyhow::Error);

pub fn complain(error: &anyhow::Error) {
    let (text, has_own_lines) = (format!("{error:#}"), error.is::<InLines>() || error.is::<Interrupted>());
    let mut lines = text.trim_end_matches('\n').splitn(if has_own_lines { usize::MAX } else { 1 }, '\n');
    let first = Line::of(Tone::Bad, "error: ").and(Tone::Plain, lines.next().unwrap_or_default());
    say(std::iter::once(first).chain(lines.map(|line| Line::of(Tone::Plain, line))));
}

/// Columns that are as wide as their widest cell. The last may be as long as it likes.
pub fn table(rows: Vec<Vec<Line>>) -> Vec<Line> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths = Vec::from_iter(
        (0..columns).map(|at| rows.iter().filter_map(|row| row.get(at)).map(Line::width).max().unwrap_or(0)),
    );
    let join = |mut row: Vec<Line>| {
        while row.pop_if(|cell| cell.width() == 0).is_some() {}
        let last = row.pop().unwrap_or_default();
        let pad = |line: Line, (cell, width): (Line, &usize)| {
            let gap = " ".repeat(width + 2 - cell.width());
            line.then(cell).and(Tone::Plain, gap)
        };
        row.into_iter().zip(&widths).fold(Line::default(), pad).then(last)
    };
    rows.into_iter().map(join).collect()
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// On a thread of its own, which unlike one of the runtime's does not keep the program from ending.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(work())))?;
    receiver.await.map_err(io::Error::other)?
}

/// Someone who can be asked.
pub struct Person(File);

impl Person {
    /// `took_stdin` says that standard input carried data, and so cannot tell whether someone is there.
    pub fn find(took_stdin: bool) -> Option<Self> {
        let is_there = io::stdin().is_terminal() || (took_stdin && io::stderr().is_terminal());
        let own = || File::options().read(true).write(true).open("/dev/tty").ok();
        let of_stdin = || io::stdin().as_fd().try_clone_to_owned().ok().map(File::from).filter(File::is_terminal);
        is_there.then(|| own().or_else(of_stdin)).flatten().map(Self)
    }

    pub fn tell(&self, lines: Vec<Line>) -> Result<()> {
        Ok((&self.0).write_all(Screen::of(self.0.try_clone()?).show(lines).as_bytes())?)
    }

    /// Fails unless the answer is yes.
    pub async fn confirm(&self, question: &str) -> Result<()> {
        write!(&self.0, "{question} [y/N] ")?;
        let terminal = self.0.try_clone()?;
        let answer = blocking(move || BufReader::new(terminal).lines().next().transpose()).await?;
        writeln!(&self.0)?;
        if !answer.is_some_and(|answer| ["y", "yes"].contains(&&*answer.trim().to_lowercase())) {
            bail!("cancelled; nothing was changed");
        }
        Ok(())
    }
}
