//! The bindings. The help page and the hints at the foot of the screen are made from them.

use crossterm::event::KeyCode::{
    self, Backspace, Char, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up,
};
use crossterm::event::{KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Down,
    Up,
    PageDown,
    PageUp,
    First,
    Last,
    Open,
    Back,
    Filter,
    SortNext,
    SortPrevious,
    Reverse,
    Regroup,
    Findings,
    Members,
    Timeline,
    Throttle,
    Brokers,
    Reset,
    Faults,
    Contexts,
    Payloads,
    AllowSkip,
    OnlyBackward,
    Clamp,
    Reread,
    Copy,
    Pause,
    Longer,
    Shorter,
    Faster,
    Slower,
    StepBack,
    StepOn,
    SeekBack,
    SeekOn,
    SeekStart,
    SeekEnd,
    Redraw,
    Suspend,
    Help,
    Quit,
}

pub struct Binding {
    pub action: Action,
    /// The first is the one that hints name. Ctrl with a letter is that control character.
    keys: &'static [KeyCode],
    pub help: &'static str,
    /// Its word at the foot of the screen, and its rank when there is no room for all.
    pub hint: Option<(&'static str, u8)>,
}

pub const SECTIONS: [(&str, &[Binding]); 6] = [
    ("Move", MOVING),
    ("Views", VIEWS),
    ("Lists", LISTS),
    ("Records and resets", ASKING),
    ("Time", TIME),
    ("Other", OTHER),
];

const MOVING: &[Binding] = &[
    bind(Action::Down, &[Char('j'), Down], "next row"),
    bind(Action::Up, &[Char('k'), Up], "previous row"),
    bind(Action::PageDown, &[PageDown, ctrl(b'f'), ctrl(b'd')], "next page"),
    bind(Action::PageUp, &[PageUp, ctrl(b'b'), ctrl(b'u')], "previous page"),
    bind(Action::First, &[Char('g'), Home], "stay on the first row"),
    bind(Action::Last, &[Char('G'), End], "last row"),
    bind(Action::Open, &[Enter, Char('l'), Right], "open the row").hint("open", 1),
    bind(Action::Back, &[Esc, Char('h'), Left, Backspace], "clear the filter, or go back")
        .hint("back", 1),
];

const VIEWS: &[Binding] = &[
    bind(Action::Findings, &[Char('f')], "findings, with their evidence").hint("findings", 3),
    bind(Action::Members, &[Char('m')], "members and assignments").hint("members", 6),
    bind(Action::Timeline, &[Char('t')], "timeline of generations").hint("timeline", 4),
    bind(Action::Throttle, &[Char('T')], "quotas and throttling").hint("throttle", 6),
    bind(Action::Brokers, &[Char('b')], "lag by leader").hint("brokers", 8),
    bind(Action::Reset, &[Char('r')], "preview a reset").hint("reset", 7),
    bind(Action::Faults, &[Char('!')], "what could not be read, and why"),
    bind(Action::Contexts, &[Char('c')], "switch to another context").hint("context", 9),
];

const LISTS: &[Binding] = &[
    bind(Action::Filter, &[Char('/')], "filter by words in any text column").hint("filter", 4),
    bind(Action::SortNext, &[Char('s'), Char('>')], "sort by the next column").hint("sort", 4),
    bind(Action::SortPrevious, &[Char('<')], "sort by the previous column"),
    bind(Action::Reverse, &[Char('S')], "reverse the order"),
    bind(Action::Regroup, &[Tab], "regroup by topic, member, broker").hint("regroup", 2),
];

const ASKING: &[Binding] = &[
    bind(Action::Payloads, &[Char('v')], "show or hide keys and values").hint("payloads", 2),
    bind(Action::AllowSkip, &[Char('a')], "toggle --allow-skip").hint("allow skip", 2),
    bind(Action::OnlyBackward, &[Char('o')], "toggle --only-backward").hint("only backward", 2),
    bind(Action::Clamp, &[Char('x')], "toggle --clamp").hint("clamp", 3),
    bind(Action::Reread, &[Char('u')], "read the records or plan again").hint("update", 3),
];

const TIME: &[Binding] = &[
    bind(Action::Pause, &[Char('p'), Char(' ')], "pause; live sampling goes on").hint("pause", 3),
    bind(Action::Longer, &[Char('+'), Char('=')], "longer interval"),
    bind(Action::Shorter, &[Char('-')], "shorter interval"),
    bind(Action::Faster, &[Char('+'), Char('=')], "replay: faster"),
    bind(Action::Slower, &[Char('-')], "replay: slower"),
    bind(Action::StepBack, &[Char(',')], "replay: previous sample"),
    bind(Action::StepOn, &[Char('.')], "replay: next sample").hint("step", 3),
    bind(Action::SeekBack, &[Char('[')], "replay: 30s back").hint("-30s", 2),
    bind(Action::SeekOn, &[Char(']')], "replay: 30s on").hint("+30s", 2),
    bind(Action::SeekStart, &[Char('{')], "replay: to the start"),
    bind(Action::SeekEnd, &[Char('}')], "replay: to the end"),
];

const OTHER: &[Binding] = &[
    bind(Action::Copy, &[Char('y')], "copy the command, or the row's name").hint("copy", 8),
    bind(Action::Redraw, &[ctrl(b'l')], "redraw the screen"),
    bind(Action::Suspend, &[ctrl(b'z')], "suspend"),
    bind(Action::Help, &[Char('?')], "this help").hint("help", 0),
    bind(Action::Quit, &[Char('q'), ctrl(b'c')], "quit").hint("quit", 0),
];

const fn bind(action: Action, keys: &'static [KeyCode], help: &'static str) -> Binding {
    Binding { action, keys, help, hint: None }
}

pub const fn ctrl(letter: u8) -> KeyCode {
    Char((letter & 0x1f) as char)
}

pub fn code_of(event: KeyEvent) -> KeyCode {
    match event.code {
        Char(letter @ 'a'..='z') if event.modifiers.contains(KeyModifiers::CONTROL) => {
            ctrl(letter as u8)
        }
        code => code,
    }
}

pub fn bindings() -> impl Iterator<Item = &'static Binding> {
    SECTIONS.into_iter().flat_map(|(_, bindings)| bindings)
}

/// More than one where live sampling and a replay use a key differently.
pub fn actions_of(code: KeyCode) -> impl Iterator<Item = Action> {
    bindings().filter(move |binding| binding.keys.contains(&code)).map(|binding| binding.action)
}

impl Binding {
    const fn hint(self, word: &'static str, rank: u8) -> Self {
        Self { hint: Some((word, rank)), ..self }
    }

    pub fn key_names(&self) -> impl Iterator<Item = String> {
        self.keys.iter().map(|&code| match code {
            Char(' ') => "space".to_owned(),
            Char(control @ '\0'..' ') => format!("^{}", char::from(control as u8 + b'@')),
            Char(key) => key.to_string(),
            Enter => "enter".to_owned(),
            Backspace => "bksp".to_owned(),
            PageDown => "pgdn".to_owned(),
            PageUp => "pgup".to_owned(),
            named => named.to_string().to_lowercase(),
        })
    }
}
