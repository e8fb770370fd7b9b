//! A group's members: who they are, what they own, and what they are being moved to.

use ratatui::text::Span;

use super::group::draw_identity;
use super::sums::{self, Sum};
use super::{Scene, View, measures};
use crate::analysis::history::History;
use crate::model::text::duration;
use crate::model::{GroupKind, Member, TopicPartitions};
use crate::report::groups::assignment_in_words;
use crate::tui::moment::Moment;
use crate::tui::page::{By, Cursor};
use crate::tui::widgets::chart::bar;
use crate::tui::widgets::prose::Prose;
use crate::tui::widgets::style::{ACCENT, DIM, STRONG, WARNING};
use crate::tui::widgets::table::{Column, List, Table};
use crate::tui::widgets::{Canvas, Value};

struct Members {
    group: usize,
    table: Table<Sum>,
}

pub fn build(scene: Scene<'_>, index: usize) -> Box<dyn View> {
    type C = Column<Sum>;
    let (group, _) = scene.moment.group(index);
    let mut rows = sums::of_group(scene.moment, index, By::Member);
    rows.retain(|_| !group.members().is_empty());
    let client = C::text("CLIENT", 12, |moment, sum| {
        sum.member(moment).map_or_else(|| sums::name(moment, sum), |it| Value::text(&*it.client_id))
    });
    let mut columns = vec![sums::host(), client];
    if group.members().iter().any(|member| member.instance_id.is_some()) {
        let instance = C::text("INSTANCE", 10, |moment, sum| {
            sum.of_member(moment, |it| {
                it.instance_id.as_deref().map_or_else(Value::none, Value::text)
            })
        });
        columns.push(instance.expendable(3));
    }
    if group.kind != Some(GroupKind::Classic) {
        let epoch = C::exact("EPOCH", |moment, sum| {
            sum.of_member(moment, |it| it.epoch.map_or_else(Value::unknown, Value::exact))
        });
        columns.push(epoch.expendable(4));
    }
    let share = C::picture(
        "TRAFFIC",
        |moment, sum| sum.traffic(moment).map_or_else(Value::too_early, Value::compact),
        |moment, _, sum, width| match sum.traffic(moment) {
            Some(share) => {
                (format!("{:>3.0}% {}", share * 100.0, bar(share, width.saturating_sub(5))), ACCENT)
            }
            None => ("   ?".to_owned(), DIM),
        },
    );
    columns.extend([sums::partitions().expendable(5), share.expendable(2), measures::lag()]);
    columns.push(measures::age().expendable(6));
    columns.extend(measures::flow(7));
    columns.push(C::text("ASSIGNMENT", 14, |moment, sum| {
        sum.of_member(moment, |member| assigned(member.assignment.as_deref()))
    }));
    if group.members().iter().any(|member| member.target.is_some()) {
        columns
            .push(C::text("TARGET", 12, |moment, sum| sum.of_member(moment, target)).expendable(1));
    }
    columns.push(C::text("MEMBER", 16, sums::name).expendable(8));
    Box::new(Members { group: index, table: scene.table(columns, rows) })
}

fn assigned<'a>(assignment: Option<&[TopicPartitions]>) -> Value<'a> {
    match assignment.map(assignment_in_words) {
        Some(words) if words.is_empty() => Value::text("nothing").styled(WARNING),
        Some(words) => Value::text(words),
        None => Value::unknown(),
    }
}

fn target(member: &Member) -> Value<'_> {
    match &member.target {
        None => Value::none(),
        same if *same == member.assignment => Value::text("reached").styled(DIM),
        Some(target) => assigned(Some(target)).marked_if(true, "→ ").styled(WARNING),
    }
}

impl Members {
    fn details(&self, moment: &Moment, history: &History, member: &Member, width: usize) -> Prose {
        let mut prose = Prose::new(width);
        prose.item("member", &member.id);
        member.instance_id.iter().for_each(|id| prose.item("instance", id));
        prose.item("owns", &assigned(member.assignment.as_deref()).words());
        if member.target.is_some() {
            prose.item("target", &target(member).words());
        }
        prose.item("reads", &member.subscription.as_ref().map_or("?".into(), |all| all.join(" ")));
        member.pattern.iter().for_each(|pattern| prose.item("pattern", pattern));
        let roster = history.group(&moment.group(self.group).0.name).map(|track| track.roster());
        let past = roster.into_iter().flatten().find(|past| past.member.id == member.id);
        if let Some((Some(session), Some(rebalance))) =
            past.map(|past| (past.session_timeout_ms, past.rebalance_timeout_ms))
        {
            let (session, rebalance) = (duration(session.into()), duration(rebalance.into()));
            prose.item("timeouts", &format!("session {session}, rebalance {rebalance}"));
        }
        member.fault.iter().for_each(|fault| prose.item("fault", fault.message()));
        prose
    }
}

impl View for Members {
    fn draw(&self, canvas: &mut Canvas, history: &History, cursor: &mut Cursor) {
        let moment = &self.table.moment;
        draw_identity(&mut canvas.top(2), moment, self.group);
        if let Some(member) = self.table.rows.get(cursor.index).and_then(|sum| sum.member(moment)) {
            let mut panel = canvas.bottom((canvas.height() * 2 / 5).min(9));
            panel.heading(&[Span::styled(&*member.host, STRONG)], &[]);
            let details = self.details(moment, history, member, panel.width());
            details.draw(&mut panel, "enter lists its partitions");
        }
        let empty = match &moment.group(self.group).0.membership {
            Ok(_) => "It has no members.",
            Err(fault) => fault.message(),
        };
        self.table.draw(canvas, history, cursor, empty);
    }

    fn list(&self) -> Option<&dyn List> {
        Some(&self.table)
    }
}
