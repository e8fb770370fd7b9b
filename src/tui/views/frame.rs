//! What surrounds every page: the header, the line of faults, the trail and the foot.

use std::time::Duration;

use ratatui::text::Span;

use super::View;
use crate::model::text::{duration, instant, plural, time_of_day};
use crate::tui::keys::Binding;
use crate::tui::moment::Moment;
use crate::tui::page::Screen;
use crate::tui::widgets::style::{ACCENT, BAD, DIM, PLAIN, STRONG, WARNING};
use crate::tui::widgets::{Canvas, width};

/// Data is stale once the next sample is this much overdue.
const OVERDUE_MS: i64 = 3000;

pub struct Status<'a> {
    pub moment: &'a Moment,
    pub age_ms: i64,
    pub paused: bool,
    pub interval: Duration,
    pub speed: f64,
}

pub enum Foot<'a> {
    Hints(Vec<&'static Binding>),
    Notice(&'a str),
    Prompt { label: &'static str, text: &'a str, complaint: Option<&'a str> },
}

/// Words for a line that may not have room for all. The highest rank goes first.
type Ranked<'a> = (u8, Vec<Span<'a>>);

impl Status<'_> {
    /// All that changes on the screen with time alone.
    pub fn age_in_words(&self) -> Option<String> {
        let age = duration(self.age_ms - self.age_ms % 1000);
        let is_live = !self.moment.origin.is_replay;
        is_live.then(|| match self.moment.samples {
            0 => format!("no reply for {age}"),
            _ => format!("data {age} old"),
        })
    }

    fn words(&self) -> Vec<Ranked<'static>> {
        let Moment { origin, tally, samples, .. } = self.moment;
        let cluster = &self.moment.snapshot().cluster;
        let mut words = Vec::new();
        let mut add =
            |rank, text: String, style| words.push((rank, vec![Span::styled(text, style)]));
        add(0, origin.label.clone(), ACCENT.bold());
        if cluster.simulated {
            add(2, "simulated".to_owned(), DIM);
        }
        let place = if origin.is_replay { &*cluster.label } else { &origin.address };
        if place != origin.label && !place.is_empty() {
            add(6, place.to_owned(), DIM);
        }
        cluster.id.iter().for_each(|id| add(7, format!("id {id}"), DIM));
        if *samples > 0 {
            let (all, is_listed) =
                (cluster.brokers.len(), self.moment.snapshot().faults.is_empty());
            let up = cluster.brokers.iter().filter(|broker| broker.fault.is_none()).count();
            let whole = |is_whole| if is_whole { PLAIN } else { WARNING };
            let brokers = if all == 0 { "?".to_owned() } else { format!("{up}/{all}") };
            add(4, format!("brokers {brokers}"), whole(up == all && all > 0));
            let (seen, known, more) = (tally.seen, tally.known, if is_listed { "" } else { "+" });
            add(3, format!("groups {seen}/{known}{more} seen"), whole(seen == known && is_listed));
        }
        if self.moment.faults.is_empty() && !self.moment.lesser_faults.is_empty() {
            add(2, format!("! {}", plural(self.moment.lesser_faults.len(), "fault")), WARNING);
        }
        let interval_ms = self.interval.as_millis() as i64;
        if let Some(age) = self.age_in_words() {
            add(
                1,
                age,
                if self.age_ms > interval_ms + OVERDUE_MS { WARNING.bold() } else { PLAIN },
            );
            add(5, format!("every {}", duration(interval_ms)), DIM);
        } else {
            let played = self.moment.assessment.watched_ms;
            add(1, format!("replay +{}", duration(played - played % 1000)), PLAIN);
            add(5, format!("sample {samples}"), DIM);
            add(if self.speed == 1.0 { 8 } else { 2 }, format!("{}x", self.speed), DIM);
        }
        if self.paused || self.moment.is_last {
            let word = if self.moment.is_last { " END " } else { " PAUSED " };
            add(0, word.to_owned(), WARNING.bold().reversed());
        }
        words
    }
}

pub fn header(canvas: &mut Canvas, status: &Status<'_>) {
    let (moment, mut row) = (status.moment, canvas.top(1));
    let time = match moment.snapshot().time {
        _ if moment.samples == 0 || row.width() < 60 => String::new(),
        time if moment.origin.is_replay && row.width() >= 120 => instant(time),
        time => time_of_day(time),
    };
    let room = row.width().saturating_sub(time.len() + 1);
    row.put(room, 0, &time, PLAIN);
    spread(&mut row.left(room), status.words());

    if let Some(first) = moment.faults.first() {
        let (mut row, all) = (canvas.top(1), moment.faults.len());
        let more =
            if all > 1 { format!(" press ! for all {all} ") } else { " press ! ".to_owned() };
        let room = row.width().saturating_sub(more.len());
        row.put_within(0, 0, room, &format!(" ! {first}"), BAD);
        row.put(room, 0, &more, DIM);
    }
}

pub fn trail(canvas: &mut Canvas, trail: &[Screen], screen: &Screen, view: &dyn View) {
    let mut crumbs = Vec::new();
    let mut group = None;
    for page in trail.iter().chain([screen]).map(|screen| &screen.page) {
        let crumb = page.crumb();
        // A page that was reached from a list has to name its group.
        crumbs.extend(
            page.group().filter(|&it| group != Some(it) && **it != *crumb).map(|it| it.to_string()),
        );
        crumbs.push(crumb);
        group = page.group().or(group);
    }
    let mut aside = view.aside();
    let filter = &screen.arrangement.filter;
    if let Some(list) = view.list() {
        let (shown, all, at) = (list.len(), list.total(), screen.cursor.index + 1);
        if !filter.is_empty() {
            aside = vec![Span::styled(format!("/{filter}  {shown} of {all}"), ACCENT.bold())];
        } else if shown > screen.cursor.room && at > 1 {
            aside.push(Span::styled(
                format!("{}row {at} of {all}", if aside.is_empty() { "" } else { "  " }),
                DIM,
            ));
        }
    }
    let length = |crumbs: &[String]| crumbs.iter().map(|crumb| width(crumb) + 3).sum::<usize>();
    let fits = |&first: &usize| length(&crumbs[first..]) + 6 <= canvas.width();
    let first = (0..crumbs.len()).find(fits).unwrap_or(crumbs.len() - 1);
    let last = crumbs.pop().unwrap_or_default();
    let earlier = (first > 0).then(|| "…".to_owned()).into_iter().chain(crumbs.drain(first..));
    let mut title: Vec<_> = earlier.map(|crumb| Span::styled(format!("{crumb} › "), DIM)).collect();
    title.push(Span::styled(last, STRONG));
    canvas.heading(&title, &aside);
}

pub fn foot(canvas: &mut Canvas, foot: Foot<'_>) {
    match foot {
        Foot::Hints(bindings) => {
            let hints = bindings.iter().filter_map(|binding| {
                let ((word, rank), key) = (binding.hint?, binding.key_names().next()?);
                Some((rank, vec![Span::styled(key, ACCENT.bold()), Span::raw(format!(" {word}"))]))
            });
            spread(canvas, hints.collect());
        }
        Foot::Notice(words) => drop(canvas.put(1, 0, words, STRONG)),
        Foot::Prompt { complaint: Some(complaint), .. } => drop(canvas.put(1, 0, complaint, BAD)),
        Foot::Prompt { label, mut text, .. } => {
            let x = canvas.put(1, 0, &format!("{label}: "), ACCENT.bold());
            while !text.is_empty() && x + width(text) >= canvas.width() {
                text = &text[text.ceil_char_boundary(1)..];
            }
            let x = canvas.put(x, 0, text, PLAIN);
            canvas.glyph(x, 0, ' ', PLAIN.reversed());
        }
    }
}

/// Writes as many as fit on the first row, in their order.
pub(super) fn spread(canvas: &mut Canvas, mut items: Vec<Ranked<'_>>) {
    let length =
        |(_, spans): &Ranked<'_>| spans.iter().map(|it| width(&it.content)).sum::<usize>() + 2;
    while items.iter().map(length).sum::<usize>() > canvas.width()
        && let Some((1.., least)) = items.iter().map(|item| item.0).zip(0..).max()
    {
        items.remove(least);
    }
    items.iter().fold(1, |x, (_, spans)| canvas.spans(x, 0, spans) + 2);
}
