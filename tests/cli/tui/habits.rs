//! What keys do, and what holds on every page.

use std::sync::Arc;

use crossterm::event::KeyCode;
use laggard::model::Snapshot;
use laggard::tui::{Answer, Effect, Event, Look, Order};
use ratatui::style::Color;

use super::rehearsal::{Rehearsal, WIDE};
use super::{views, world};

fn order_of_groups(rehearsal: &mut Rehearsal) -> String {
    let screen = rehearsal.text();
    let names = ["billing", "mailer", "orders-svc", "search"];
    let rows = screen.lines().take_while(|line| !line.contains("Events"));
    let found = rows.filter_map(|line| names.into_iter().find(|name| line.contains(name)));
    found.collect::<Vec<_>>().join(" ")
}

fn copied(rehearsal: &mut Rehearsal) -> String {
    match rehearsal.press("y").effects.last() {
        Some(Effect::Copy(text)) => text.clone(),
        other => panic!("nothing was copied: {other:?}"),
    }
}

#[test]
fn the_cursor_stays_on_its_row() {
    let mut it = Rehearsal::new();
    it.press("jj");
    for keys in ["ss", "S", "ss", "\n\x1b", "/a\n", "/zz\x1b"] {
        assert!(it.press(keys).selected().contains("mailer"), "after {keys:?}");
    }
    assert!(it.samples(2, world::with_outage).selected().contains("mailer"));
    it.send(Event::Key(KeyCode::Home.into()));
    assert_eq!(it.press("S").text().lines().position(|line| line.starts_with('›')), Some(4));
}

#[test]
fn it_sorts_by_any_column_and_shows_the_one_that_had_no_room() {
    let mut it = Rehearsal::new();
    assert_eq!(order_of_groups(&mut it), "orders-svc billing mailer search");
    assert_eq!(order_of_groups(it.press("ss")), "billing mailer orders-svc search");
    assert_eq!(order_of_groups(it.press("ss").shows("LAG▼")), "orders-svc billing mailer search");
    assert_eq!(order_of_groups(it.press("S").shows("LAG▲")), "search mailer billing orders-svc");
    it.hides("TOPICS").press("<<<<<<").shows("TOPICS▲");
    assert_eq!(order_of_groups(&mut it), "mailer orders-svc search billing");
}

#[test]
fn the_filter_takes_words_from_any_text_column() {
    let mut it = Rehearsal::new();
    assert_eq!(order_of_groups(it.press("/ORDERS")), "orders-svc search");
    assert_eq!(order_of_groups(it.press(" stalled\n").shows("1 of 4")), "orders-svc");
    it.press("/q\n").shows("Nothing matches");
    assert!(it.effects.is_empty(), "a typed q is not a key");
    assert_eq!(order_of_groups(it.press("\x1b")), "orders-svc billing mailer search");
}

#[test]
fn a_pause_freezes_every_page_while_sampling_goes_on() {
    let mut it = Rehearsal::new();
    let below_header = |it: &mut Rehearsal| it.text().split_once('\n').unwrap().1.to_owned();
    let before = below_header(it.press("p\n"));
    it.samples(5, world::with_outage).shows("PAUSED").shows("data 10s old");
    assert_eq!(below_header(it.press("\x1b\n")), before);
    it.press("p")
        .hides("PAUSED")
        .samples(1, world::with_outage)
        .shows("data 0s old")
        .shows("broker 2 at");
}

#[test]
fn nothing_is_drawn_while_nothing_changes() {
    let mut it = Rehearsal::new();
    it.buffer();
    it.app.update(Event::Tick, 40_900);
    assert!(!it.app.needs_drawing());
    it.app.update(Event::Tick, 41_000);
    assert!(it.app.needs_drawing());
}

#[test]
fn plus_and_minus_change_the_interval() {
    let mut it = Rehearsal::new();
    it.press("+--").shows("Sampling every 1s");
    let seconds = it.effects.iter().map(|effect| match effect {
        Effect::Order(Order::Interval(interval)) => interval.as_secs(),
        other => panic!("{other:?}"),
    });
    assert_eq!(seconds.collect::<Vec<_>>(), [5, 2, 1]);
}

#[test]
fn payloads_show_only_on_request_and_as_text() {
    let mut it = Rehearsal::new();
    it.resize(WIDE)
        .press("\n\n")
        .answer(views::records())
        .shows("877001")
        .hides("total")
        .hides("order-0");
    it.press("v").shows(r#"{"total":\u{1b}[2J\xff}"#).press("v").hides("total");
}

#[test]
fn a_late_answer_is_not_shown_for_another_question() {
    let mut it = Rehearsal::new();
    let first = it.press("\n\n").ticket().unwrap();
    it.press("\x1bj\n").send(Event::Answered(first, views::records())).shows("Reading…");
    it.answer(Answer::Failed("no Read on topic".into())).shows("no Read on topic");
}

#[test]
fn a_reset_command_names_the_cluster_the_scope_and_the_very_instant() {
    let mut it = Rehearsal::new();
    it.press("r\nsoon\n").shows("is not a duration").press("\x1b\n3h\no");
    assert_eq!(
        copied(&mut it),
        "laggard --context prod-eu reset-offsets orders-svc --all-topics \
         --to-datetime 2027-01-02T07:00:40.000Z --only-backward --execute"
    );
    assert_eq!(
        copied(Rehearsal::new().press("\n\nr/shift\n\n-5\n")),
        "laggard --context prod-eu reset-offsets orders-svc --topic=orders:7 --shift-by=-5 --execute"
    );
}

fn with_hostile_names(mut sample: Snapshot) -> Snapshot {
    sample.groups[0].name = "-a\x1b]0;x\x07\n界\u{202e}\u{301}".into();
    sample.groups[1].name = "m".repeat(5000).into();
    Arc::make_mut(&mut sample.groups[1].membership.as_mut().unwrap().members)[0].host =
        "\u{9b}2J\t".into();
    sample
}

#[test]
fn any_keys_at_any_size_draw_only_text() {
    let keys: Vec<_> = "jjkgG\n\n\n\n\x1b\x1b\t\tfmtTbr!c/sS<vaoxuyp+-?3h".chars().collect();
    let mut rng = fastrand::Rng::with_seed(6);
    for look in [Look::default(), Look { ascii: true, no_color: true }].repeat(4) {
        let mut it = Rehearsal::before_any_sample(look);
        for _ in 0..250 {
            match rng.u8(..16) {
                0 => it.resize((rng.u16(..14), rng.u16(..8))),
                1 | 2 => it.resize((rng.u16(..170), rng.u16(..45))),
                3 => it.samples(1, with_hostile_names),
                4 => it.samples(1, |sample| world::with_outage(with_hostile_names(sample))),
                5 if it.ticket().is_some() => {
                    it.answer(if rng.bool() { views::records() } else { views::plan() })
                }
                _ => it.press(&keys[rng.usize(..keys.len())].to_string()),
            };
            for cell in it.buffer().content {
                assert!(
                    !cell.symbol().chars().any(laggard::model::text::is_unprintable),
                    "{cell:?}"
                );
                let is_plain =
                    cell.symbol().is_ascii() && (cell.fg, cell.bg) == (Color::Reset, Color::Reset);
                assert!(is_plain || !look.ascii, "{cell:?}");
            }
        }
        let mut copies = it
            .effects
            .iter()
            .filter_map(|it| if let Effect::Copy(text) = it { Some(text) } else { None });
        assert!(copies.all(|text| !text.chars().any(char::is_control)));
    }
}

#[test]
fn ascii_and_no_colour_keep_the_meaning() {
    let mut it = Rehearsal::before_any_sample(Look { ascii: true, no_color: true });
    it.samples(20, |sample| sample)
        .shows("> STALLED")
        .press("\n")
        .shows("S stuck")
        .shows("> orders:7");
    assert_eq!(it.text().matches('?').count(), 1, "only the key for help: {}", it.text());
    it.samples(1, with_hostile_names).resize(WIDE).press("\x1b").shows(r"-a\u{1b}]0;x\u{7}\n");
}
