//! What `apply`, `rollback`, `delete` and `test` share: the clock, Ctrl-C, the lock and the last word.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use serde_json::json;
use tidewright_cluster::Client;
use tidewright_cluster::diagnosis::Evidence;
use tidewright_cluster::preview::mask_with_secrets_of;
use tidewright_engine::Wait;
use tidewright_notation::text::visible;
use tidewright_owner::Revision;
use tidewright_owner::release::{End, Lock, Release, Stop};

use crate::interrupt::Interrupted;
use crate::output::{self, Format, OwnerName};
use crate::terminal::progress::Progress;
use crate::terminal::{InLines, Line, Screen, Tone, evidence, say};

const BLOCKERS_NAMED: usize = 20;

#[derive(clap::Args)]
#[group(id = "session")]
pub struct Args {
    /// Go ahead without asking
    #[arg(short, long)]
    pub yes: bool,
    /// How long to wait, such as 90s or 1h; 0 is for ever
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = tidewright_engine::duration::parse)]
    timeout: Duration,
    /// The format of the result
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    pub output: Format,
}

impl Args {
    /// For work that was confirmed elsewhere.
    pub fn unattended() -> Self {
        Self { yes: true, timeout: Duration::from_secs(300), output: Format::Text }
    }
}

pub fn release_name(text: &str) -> Result<String, String> {
    match text.strip_prefix("release/").unwrap_or(text) {
        name if name.contains('/') => {
            Err("expected the name of a release, not a path or an owner of another kind".to_owned())
        }
        name => Release::check_name(name).map(|()| name.to_owned()),
    }
}

pub struct Session<'a> {
    args: &'a Args,
    interrupt: Shared<BoxFuture<'static, ()>>,
    started: Instant,
    /// Shown after a success.
    pub notes: Option<String>,
    pub evidence: Vec<Evidence>,
    /// What was done about a failure: the field `rollback` of the result, and a sentence.
    pub sequel: Option<(serde_json::Value, String)>,
}

impl<'a> Session<'a> {
    pub fn new(args: &'a Args) -> Result<Self> {
        Ok(Self {
            args,
            interrupt: crate::interrupt::stop_requested()?.boxed().shared(),
            started: Instant::now(),
            notes: None,
            evidence: Vec::new(),
            sequel: None,
        })
    }

    pub async fn interruptibly<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            result = work => result,
            () = self.interrupt.clone() => Err(Interrupted("interrupted".to_owned()).into()),
        }
    }

    /// Comes with Ctrl-C or the timeout.
    pub async fn stop(&self) -> Stop {
        let limit = if self.args.timeout.is_zero() { Duration::MAX } else { self.args.timeout };
        let interrupt = tokio::time::timeout(limit.saturating_sub(self.started.elapsed()), self.interrupt.clone());
        interrupt.await.map_or(Stop::Timeout, |()| Stop::Interrupt)
    }

    /// The time that a person took to answer does not count.
    pub fn restart_clock(&mut self) {
        self.started = Instant::now();
    }

    fn why_stopped(&self) -> anyhow::Error {
        match self.interrupt.clone().now_or_never() {
            Some(()) => Interrupted("interrupted".to_owned()).into(),
            None => anyhow!("timed out after {:?}", self.args.timeout),
        }
    }

    /// Ends `work` at Ctrl-C or the timeout.
    pub async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            result = work => result,
            _ = self.stop() => Err(self.why_stopped().context("it is not finished, and the same command carries on from here")),
        }
    }

    pub async fn lock(&self, release: &Release) -> Result<Lock> {
        let mut told = String::new();
        let tell = |holder: &str| {
            if std::mem::replace(&mut told, holder.to_owned()) != holder {
                say([Line::of(Tone::Plain, format!("waiting  for {holder}, which is writing {release}"))]);
            }
        };
        tokio::select! {
            lock = release.lock(tell) => Ok(lock?),
            _ = self.stop() => Err(self.why_stopped().context(format!("did not get the lock of {release}"))),
        }
    }

    /// Reads the logs and events that the last word will show. After Ctrl-C, nobody wants to wait for that.
    pub async fn investigate(&mut self, client: &Client, end: &End, progress: &Progress, revision: &Revision) {
        let (End::Failed(wait) | End::Stopped(Some(wait), _)) = end else { return };
        let members = wait.on.iter().filter_map(|it| it.key.as_ref()).map(|key| (key, progress.causes.get(key)));
        let mask = mask_with_secrets_of(&revision.desired, &revision.mask);
        let gather = async { Ok(evidence::gather(client, members, &mask).await) };
        self.evidence = self.interruptibly(gather).await.unwrap_or_default();
    }

    /// Prints the result, and fails unless the run settled. `success` continues a sentence about the release.
    pub fn conclude(
        &self,
        release: &Release,
        revision: i64,
        end: &End,
        progress: &Progress,
        success: &str,
    ) -> Result<()> {
        self.conclude_for((&release.into(), &release.to_string()), revision, end, progress, success)
    }

    /// `subject` is what an error is about.
    pub fn conclude_for(
        &self,
        (owner, subject): (&OwnerName, &str),
        revision: i64,
        end: &End,
        progress: &Progress,
        success: &str,
    ) -> Result<()> {
        let (wait, error) = match end {
            End::Settled(wait) => (wait.as_ref(), None),
            End::Refused(wait) => (Some(wait), Some(anyhow!("refused, and nothing was changed"))),
            End::Failed(wait) => (Some(wait), Some(anyhow!("failed"))),
            End::Stopped(wait, _) => (wait.as_ref(), Some(self.why_stopped())),
        };
        let notes = self.notes.as_deref().filter(|_| error.is_none());
        let fields = || {
            let changes = progress.deeds.iter().map(|(key, deed)| json!({"object": key, "action": deed}));
            output::without_nulls(json!({
                "owner": owner,
                "revision": revision,
                "outcome": outcome(end),
                "rollback": self.sequel.as_ref().map(|(fields, _)| fields),
                "changes": changes.collect::<Vec<_>>(),
                "blocking": wait.iter().flat_map(|wait| &wait.on).map(output::blocker).collect::<Vec<_>>(),
                "warnings": progress.warnings,
                "notes": notes,
                "evidence": Some(&self.evidence).filter(|evidence| !evidence.is_empty()),
            }))
        };
        let seconds = self.started.elapsed().as_secs_f32();
        let line = Line::of(Tone::Good, format!("{owner} {success}")).and(Tone::Faint, format!(" ({seconds:.1}s)"));
        let quoted = notes.into_iter().flat_map(|notes| ["", "NOTES:"].into_iter().chain(notes.trim_end().lines()));
        let quoted = quoted.map(|text| Line::of(Tone::Plain, text.replace('\t', "    ")));
        let lines = error.is_none().then_some(line).into_iter().chain(quoted);
        self.args.output.print("Result", fields, || Screen::stdout().show(lines))?;
        let Some(error) = error else { return Ok(()) };
        say(evidence::lines(&self.evidence));
        let way_out =
            if progress.is_stricter { "\nTo judge custom resources leniently, use --readiness kstatus." } else { "" };
        let advice = match (&self.sequel, end) {
            (Some((_, sentence)), _) => format!("\n{}", visible(sentence)),
            (None, End::Stopped(..)) => "\nNothing is lost: the same command carries on from here.".to_owned(),
            _ => String::new(),
        };
        let message =
            format!("{}: {error}{}{way_out}{advice}", visible(subject), wait.map(explain).unwrap_or_default());
        Err(if error.is::<Interrupted>() { Interrupted(message).into() } else { InLines(anyhow!(message)).into() })
    }
}

pub fn outcome(end: &End) -> &'static str {
    match end {
        End::Settled(_) => "Succeeded",
        End::Refused(_) => "Refused",
        End::Failed(_) => "Failed",
        End::Stopped(_, Stop::Timeout) => "TimedOut",
        End::Stopped(_, Stop::Interrupt) => "Interrupted",
    }
}

fn explain(wait: &Wait) -> String {
    let stage = match wait.stage {
        tidewright_engine::Stage::Checks => String::new(),
        stage => format!(" in {}", crate::terminal::plan::stage_name(stage)),
    };
    let named: String =
        wait.on.iter().take(BLOCKERS_NAMED).map(|blocker| format!("\n  {}", visible(&blocker.to_string()))).collect();
    match wait.on.len().saturating_sub(BLOCKERS_NAMED) {
        0 => format!("{stage}:{named}"),
        more => format!("{stage}:{named}\n  and {more} more"),
    }
}
