//! Previews or executes a request, and reports it. Every writing command ends here.

use std::io::Write;
use std::path::PathBuf;

use super::options::{ModeArgs, WaitArgs};
use crate::cli::{Exit, Format, Output, Session};
use crate::config::ConnectionArgs;
use crate::model::text::duration;
use crate::report::document::{Document, distinct};
use crate::report::write::records::RecordEntry;
use crate::report::write::{Report, json, unwritten};
use crate::reset::plan::{Plan, Reason, Status};
use crate::reset::request::{Listing, Origin, Request, Target};
use crate::reset::{self, Execution, Progress, Written};

pub const FORMATS: [Format; 3] = [Format::Table, Format::Json, Format::Csv];
/// Further lines of one kind are counted. JSON has them all.
const MAX_REMARKS: usize = 20;

pub struct Job<'a> {
    pub request: Request,
    pub mode: &'a ModeArgs,
    pub wait: &'a WaitArgs,
    pub save: Option<PathBuf>,
}

impl Job<'_> {
    pub async fn run(&self, session: &mut Session) -> anyhow::Result<Exit> {
        let written = self.perform(session, true).await?;
        self.print(&mut session.out, &written, None)?;
        Ok(self.conclude(session, &written).await)
    }

    /// `show_armed` prints the preview as a table before a wait.
    pub async fn perform(
        &self,
        session: &mut Session,
        show_armed: bool,
    ) -> anyhow::Result<Written> {
        session.out.require(&FORMATS)?;
        let client = session.client()?;
        let (journal, mut request) = (self.mode.journal(session)?, self.request.clone());
        if let Target::Listed(listing) = &mut request.target
            && !matches!(listing.origin, Origin::File(_))
            && let Some(earlier) = journal.settle(listing)?
        {
            let done = format!("the journal shows this as done already, in {earlier}");
            request.scope.groups = listing.groups.keys().cloned().collect();
            if listing.groups.is_empty() {
                return nothing_left(session, listing, done).await;
            }
            session.out.remark(format_args!("laggard: part of it is left out: {done}"));
        }
        if !self.mode.execute {
            let plan = reset::preview(&client, &request, Some(&journal)).await?;
            return Ok(Written { plan, journal_id: None });
        }
        let WaitArgs { wait_empty, quiet_for } = *self.wait;
        let execution = Execution { journal, wait_empty, quiet_for, save: self.save.clone() };
        let out = &mut session.out;
        let progress = |progress: Progress<'_>| match progress {
            Progress::Armed(plan) => {
                if show_armed && out.format == Format::Table {
                    let preview = Report { executed: false, ..self.report(plan) };
                    drop(preview.write_text(&mut out.data, out.layout));
                }
                let limit = duration(wait_empty.unwrap_or_default().as_millis() as i64);
                out.remark(format_args!("laggard: armed for {limit}; stop the consumers now"));
            }
            Progress::Remark(remark) => out.remark(format_args!("laggard: {remark}")),
        };
        Ok(reset::execute(&client, request, &execution, progress).await?)
    }

    pub fn report<'a>(&'a self, plan: &'a Plan) -> Report<'a> {
        Report { plan, target: &self.request.target, executed: self.mode.execute }
    }

    pub fn print(
        &self,
        out: &mut Output,
        Written { plan, journal_id }: &Written,
        records: Option<Vec<RecordEntry>>,
    ) -> std::io::Result<()> {
        let report = self.report(plan);
        match out.format {
            Format::Json => {
                let body = json::WriteBody { records, ..json::body(report, journal_id.as_deref()) };
                out.json(&Document::new(&plan.cluster, plan.time, &json::faults(plan), body))?;
            }
            Format::Csv => report.write_csv(&mut out.data)?,
            _ => report.write_text(&mut out.data, out.layout)?,
        }
        out.data.flush()
    }

    /// Says on stderr what became of it, and what to do next.
    pub async fn conclude(&self, session: &mut Session, written: &Written) -> Exit {
        let (plan, out) = (&written.plan, &mut session.out);
        let status = self.report(plan).status();
        out.remark_faults(&distinct(plan.first_record_faults().cloned()));
        remark_some(out, plan.warnings.iter().map(|warning| format!("Warning: {warning}")));
        let refusals = plan.refusals.iter().map(|refusal| match refusal.reason {
            Reason::HasMembers if !self.mode.execute => format!("Note: {}", refusal.message),
            _ => format!("Refused: {}", refusal.message),
        });
        remark_some(out, refusals);
        remark_some(out, unwritten(plan).into_iter());
        out.remark(self.last_word(status, written, &session.connection));

        let missing = plan.refusals.iter().filter(|refusal| refusal.reason == Reason::NoSuchGroup);
        session.suggest_groups(missing.filter_map(|refusal| refusal.group.as_deref())).await;
        match status {
            Status::Planned | Status::Unchanged | Status::Applied => Exit::Done,
            Status::Refused if plan.refusals.iter().any(|it| it.reason == Reason::BadFile) => {
                Exit::Usage
            }
            Status::Refused => Exit::Refused,
            Status::Partial => Exit::Unconfirmed,
        }
    }

    fn last_word(&self, status: Status, written: &Written, connection: &ConnectionArgs) -> String {
        let reversible = written.plan.steps().any(|step| step.outcome.may_have_changed());
        let undo = written.journal_id.as_ref().filter(|_| reversible).map(|id| {
            format!(" To put it back: {}", self.mode.command(connection, &format!("undo {id}")))
        });
        let undo = undo.unwrap_or_default();
        match status {
            Status::Planned => "Nothing was written. Add --execute to write this.".into(),
            Status::Unchanged => "Nothing to change.".into(),
            Status::Refused => "Nothing was written.".into(),
            Status::Applied => format!("Written and read back.{undo}"),
            Status::Partial => {
                format!("Only what is marked applied is certain to have been written.{undo}")
            }
        }
    }
}

/// A plan or undo that was applied before. It is still refused in the wrong cluster, where
/// success would be a lie.
async fn nothing_left(
    session: &mut Session,
    listing: &Listing,
    done: String,
) -> anyhow::Result<Written> {
    let client = session.client()?;
    client.discover(client.deadline()).await?;
    let cluster = client.cluster();
    let refusals = reset::plan::other_cluster(listing, &cluster).into_iter().collect();
    let plan = Plan { cluster, time: crate::sample::now(), refusals, ..Plan::default() };
    if plan.refusals.is_empty() {
        session.out.remark(format_args!("laggard: {done}"));
    }
    Ok(Written { plan, journal_id: None })
}

fn remark_some(out: &mut Output, mut lines: impl Iterator<Item = String>) {
    lines.by_ref().take(MAX_REMARKS).for_each(|line| out.remark(line));
    if let more @ 1.. = lines.count() {
        out.remark(format_args!("and {more} more; -o json lists them all"));
    }
}
