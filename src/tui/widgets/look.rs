//! Fits a finished frame to a terminal that has no colour, or no Unicode.

use ratatui::buffer::Buffer;
use ratatui::style::Color;

#[derive(Clone, Copy, Debug, Default)]
pub struct Look {
    pub ascii: bool,
    pub no_color: bool,
}

impl Look {
    pub(in crate::tui) fn apply(self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            if self.no_color {
                cell.set_fg(Color::Reset).set_bg(Color::Reset);
            }
            if self.ascii && !cell.symbol().is_ascii() {
                cell.set_char(nearest_ascii(cell.symbol()));
            }
        }
    }
}

fn nearest_ascii(symbol: &str) -> char {
    match symbol {
        "▁" => '_',
        "▂" | "·" | "░" => '.',
        "▃" | "─" => '-',
        "▄" | "▒" => '=',
        "▅" | "└" | "┤" => '+',
        "▆" | "•" => '*',
        "▇" => '%',
        "█" | "■" => '#',
        "│" => '|',
        "›" | "→" => '>',
        "←" => '<',
        "▲" | "↑" => '^',
        "▼" | "↓" => 'v',
        "…" => '~',
        _ => '?',
    }
}
