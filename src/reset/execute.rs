//! The one write path: plan, check, wait, read again, journal, write, read back.

use std::path::PathBuf;
use std::time::Duration;

use foldhash::HashSet;
use futures_util::future::join;
use tokio::time::Instant;

use super::facts::Facts;
use super::journal::{Journal, OpenEntry};
use super::plan::{GroupPlan, Plan, Reason, Refusal, plan, some_of};
use super::quiet::{self, MIN_WATCH, Recent};
use super::request::{Origin, Request, Target};
use super::{FileError, records, send, survey};
use crate::client::Client;
use crate::model::text::duration;
use crate::model::{Name, Reading, Scope};

/// How a request is to be written.
pub struct Execution {
    pub journal: Journal,
    pub wait_empty: Option<Duration>,
    /// Watch the commits of every memberless group for this long, whatever the log says.
    pub quiet_for: Option<Duration>,
    /// Where to store the records that are skipped.
    pub save: Option<PathBuf>,
}

pub enum Progress<'a> {
    /// Every check has passed, and only members are in the way.
    Armed(&'a Plan),
    Remark(String),
}

pub struct Written {
    /// With the outcome of each write, or the refusals.
    pub plan: Plan,
    pub journal_id: Option<String>,
}

/// The plan, with every refusal that can be known without waiting. Writes nothing.
/// With a journal, it also warns of groups that may have a consumer outside them.
pub async fn preview(
    client: &Client,
    request: &Request,
    journal: Option<&Journal>,
) -> Reading<Plan> {
    let (facts, recent) = survey(client, request, |_| journal.is_some()).await?;
    let mut plan = plan(request, &facts);
    let suspects = journal.map(|journal| recent.suspects(unwatched(&plan, &facts), journal));
    let warning = suspects.filter(|groups| !groups.is_empty()).map(|groups| {
        let groups = names(&groups);
        format!(
            "a consumer that uses assign() may be committing for {groups}; --execute checks first"
        )
    });
    plan.warnings.extend(warning);
    records::add_first_records(client, &mut plan).await;
    if let Target::Time(time) = request.target {
        plan.warnings.extend(records::disorder(client, &plan, time).await);
    }
    Ok(plan)
}

/// Fails only if no broker answers before anything is written.
pub async fn execute(
    client: &Client,
    request: Request,
    execution: &Execution,
    progress: impl FnMut(Progress<'_>),
) -> Reading<Written> {
    if request.guards.create && !client.settings().read_only {
        survey::await_coordinator(client, &request.scope).await?;
    }
    let mut run = Run {
        client,
        request,
        execution,
        progress,
        give_up: Instant::now() + execution.wait_empty.unwrap_or_default(),
        armed: false,
        said: HashSet::default(),
        cleared: HashSet::default(),
        entry: None,
        finished: Vec::new(),
    };
    let mut plan = run.until_settled().await?;
    plan.groups.append(&mut run.finished);
    plan.groups.sort_by(|a, b| a.group.cmp(&b.group));
    // Last, so that a slow or throttled fetch cannot cost the moment in which the group is empty.
    records::add_first_records(client, &mut plan).await;
    Ok(Written { plan, journal_id: run.entry.map(|entry| entry.id) })
}

struct Run<'a, P> {
    client: &'a Client,
    /// Narrows to the groups that members outran.
    request: Request,
    execution: &'a Execution,
    progress: P,
    give_up: Instant,
    armed: bool,
    said: HashSet<String>,
    /// Groups known to have no consumer outside them: watched, or seen with members.
    cleared: HashSet<Name>,
    entry: Option<OpenEntry>,
    /// Groups written in earlier attempts.
    finished: Vec<GroupPlan>,
}

impl<P: FnMut(Progress<'_>)> Run<'_, P> {
    async fn until_settled(&mut self) -> Reading<Plan> {
        loop {
            let (facts, recent) =
                survey(self.client, &self.request, |group| !self.cleared.contains(group)).await?;
            let mut plan = plan(&self.request, &facts);
            plan.refusals.extend(self.local_refusal(&plan));
            let gives_up = Instant::now() >= self.give_up;
            if plan.lasting_refusals().next().is_some() || (gives_up && !plan.refusals.is_empty()) {
                return Ok(plan);
            }
            let occupied = plan.groups.iter().filter(|group| !group.members.is_empty());
            self.cleared.extend(occupied.map(|group| group.group.clone()));

            if let Some(objections) = self.watch(&facts, &recent, &plan).await {
                if objections.is_empty() {
                    continue;
                }
                plan.refusals = objections;
            } else if !plan.refusals.is_empty() {
                self.wait(&plan).await;
                continue;
            } else {
                plan.refusals = self.write(&facts, &mut plan).await;
            }
            if !self.prepare_retry(&mut plan) {
                return Ok(plan);
            }
        }
    }

    /// Once, however many attempts it applies to.
    fn remark(&mut self, remark: String) {
        if self.said.insert(remark.clone()) {
            (self.progress)(Progress::Remark(remark));
        }
    }

    fn local_refusal(&self, plan: &Plan) -> Option<Refusal> {
        let settings = self.client.settings();
        if settings.read_only {
            let message = format!("{} is read-only; use a context that may write", settings.label);
            return Some(Refusal::new(Reason::ReadOnly, message));
        }
        records::check_unused(self.execution.save.as_deref()?, plan).err().map(no_backup)
    }

    /// Watches the groups that may have a consumer outside them. `None` if there are none.
    async fn watch(&mut self, facts: &Facts, recent: &Recent, plan: &Plan) -> Option<Vec<Refusal>> {
        let open = unwatched(plan, facts).filter(|group| !self.cleared.contains(&group.group));
        let groups = match self.execution.quiet_for {
            Some(_) => open.collect(),
            None => recent.suspects(open, &self.execution.journal),
        };
        if groups.is_empty() {
            return None;
        }
        let period = self.execution.quiet_for.unwrap_or(MIN_WATCH);
        self.remark(format!(
            "watching {} for {}, in case a consumer that uses assign() is still committing",
            names(&groups),
            duration(period.as_millis() as i64),
        ));
        let objections = quiet::watch(self.client, facts, recent, &groups, period).await;
        if objections.is_empty() {
            self.cleared.extend(groups.iter().map(|group| group.group.clone()));
        }
        Some(objections)
    }

    async fn wait(&mut self, plan: &Plan) {
        if !std::mem::replace(&mut self.armed, true) {
            let mut shown = plan.clone();
            records::add_first_records(self.client, &mut shown).await;
            (self.progress)(Progress::Armed(&shown));
        }
        let report = |remark| (self.progress)(Progress::Remark(remark));
        quiet::wait_until_empty(self.client, plan, self.give_up, report).await;
    }

    /// Returns what stopped it before anything was sent, or the members that turned it away.
    async fn write(&mut self, facts: &Facts, plan: &mut Plan) -> Vec<Refusal> {
        let writing: Vec<_> = plan.groups.iter().filter(|group| group.has_planned()).collect();
        // A plan or undo that finds nothing to do is spent all the same.
        let once = matches!(self.request.target.origin(), Some(Origin::Plan(_) | Origin::Undo(_)));
        if writing.is_empty() && !once {
            return Vec::new();
        }
        let saved = match &self.execution.save {
            Some(path) => match records::save_skipped(self.client, plan, path).await {
                Ok(saved) => saved,
                Err(error) => return vec![no_backup(error)],
            },
            None => None,
        };
        let mut refusals = quiet::recheck(self.client, facts, &writing).await;
        if refusals.is_empty() {
            refusals.extend(self.journal(plan).err().map(no_backup));
        }
        if refusals.is_empty() {
            send::apply(self.client, &mut plan.groups).await;
            let concluded = self.entry.as_mut().map(|entry| entry.conclude(plan));
            plan.warnings.extend(concluded.and_then(Result::err).map(|error| error.0));
            let outrun = plan.groups.iter().filter(|group| group.was_outrun());
            refusals.extend(outrun.map(|group| Refusal::outrun(&group.group)));
        }
        match saved {
            Some(saved) if refusals.is_empty() => {
                (self.progress)(Progress::Remark(saved.to_string()))
            }
            Some(saved) => saved.discard(),
            None => {}
        }
        refusals
    }

    fn journal(&mut self, plan: &Plan) -> Result<(), FileError> {
        let journal = &self.execution.journal;
        match &mut self.entry {
            Some(entry) => entry.intend(plan)?,
            None => self.entry = Some(journal.begin(plan, &self.request.target)?),
        }
        Ok(())
    }

    /// Whether time is left to wait out what stopped this attempt. If so, sets the groups that
    /// are done aside, so that a relative move is never made twice.
    fn prepare_retry(&mut self, plan: &mut Plan) -> bool {
        let passes = |it: &Refusal| matches!(it.reason, Reason::HasMembers | Reason::CommitsMoving);
        let stopped = &plan.refusals;
        if stopped.is_empty() || !stopped.iter().all(passes) || Instant::now() >= self.give_up {
            return false;
        }
        for refusal in stopped {
            let Some(group) = &refusal.group else { continue };
            let cause = match refusal.reason {
                Reason::CommitsMoving => "something is still committing for",
                _ => "a member got in first to",
            };
            self.remark(format!("{cause} {group:?}; waiting again"));
            self.cleared.remove(group);
        }
        if plan.groups.iter().any(GroupPlan::was_outrun) {
            let (outrun, done): (Vec<_>, Vec<_>) =
                plan.groups.drain(..).partition(GroupPlan::was_outrun);
            let skipped: i64 =
                done.iter().flat_map(|it| &it.steps).map(|it| it.effect().skip).sum();
            let Request { scope, guards, .. } = &mut self.request;
            guards.max_skip = guards.max_skip.map(|limit| limit - skipped);
            *scope = Scope {
                topics: scope.topics.clone(),
                ..Scope::named(outrun.into_iter().map(|it| it.group))
            };
            self.finished.extend(done);
        }
        true
    }
}

/// Beside the logs, reads the recent commits of the memberless groups that `doubted` picks.
async fn survey(
    client: &Client,
    request: &Request,
    doubted: impl Fn(&Name) -> bool,
) -> Reading<(Facts, Recent)> {
    let mut facts = survey::groups(client, request).await?;
    let memberless = facts.groups.iter().filter(|group| quiet::may_be_shared(group));
    let names: Vec<_> = memberless.map(|group| group.name.clone()).filter(doubted).collect();
    let logs = survey::logs(client, request, &mut facts);
    let ((), recent) = join(logs, Recent::read(client, &names)).await;
    Ok((facts, recent))
}

/// The groups to be written that a consumer could be using without being a member.
fn unwatched<'a>(plan: &'a Plan, facts: &'a Facts) -> impl Iterator<Item = &'a GroupPlan> {
    let shared = |group: &GroupPlan| facts.group(&group.group).is_some_and(quiet::may_be_shared);
    plan.groups.iter().filter(move |group| group.has_planned() && shared(group))
}

fn names(groups: &[&GroupPlan]) -> String {
    some_of(groups.iter().map(|group| format!("{:?}", group.group)))
}

fn no_backup(error: FileError) -> Refusal {
    Refusal::new(Reason::NoBackup, error.0)
}
