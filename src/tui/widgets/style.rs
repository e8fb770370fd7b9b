//! The palette. Its colours are mid tones, which read on light and dark backgrounds alike; a
//! terminal's own yellow and blue often do not.

use ratatui::style::{Color, Style};

use crate::analysis::assessment::Severity;
use crate::report::table::Tone;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().fg(Color::Indexed(32));
pub const GOOD: Style = Style::new().fg(Color::Indexed(35));
pub const WARNING: Style = Style::new().fg(Color::Indexed(172));
pub const BAD: Style = Style::new().fg(Color::Indexed(167)).bold();
pub const SELECTED: Style =
    Style::new().fg(Color::Indexed(231)).bg(Color::Indexed(24)).bold().not_dim();

pub fn of_tone(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Strong => STRONG,
        Tone::Dim => DIM,
        Tone::Good => GOOD,
        Tone::Warning => WARNING,
        Tone::Bad => BAD,
    }
}

pub fn of_severity(severity: Severity) -> Style {
    match severity {
        Severity::Critical => BAD,
        Severity::Warning => WARNING,
        Severity::Info => ACCENT,
    }
}
