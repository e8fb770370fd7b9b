//! The terminal, and putting it back as it was however the program ends.

use std::io::{self, BufWriter, IsTerminal, Stdout, stdout};
use std::mem::ManuallyDrop;

use crossterm::clipboard::CopyToClipboard;
use crossterm::cursor::Show;
use crossterm::execute;
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use rustix::process::{Signal, kill_current_process_group};

use crate::tui::app::App;

/// A whole frame goes out in one write, which a terminal shows without tearing.
const FRAME_BYTES: usize = 1 << 16;

/// Ratatui's own clean-up prints an error, and so panics, once the terminal has gone.
pub struct Console(ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>);

impl Console {
    /// From here on, a panic on any thread restores the terminal and ends the process.
    pub fn open() -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            // The lock keeps another thread's frame off the restored screen.
            let _held = stdout().lock();
            restore();
            report(panic);
            std::process::exit(101);
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, stdout()));
        let console = Self(ManuallyDrop::new(Terminal::new(backend)?));
        take_over()?;
        Ok(console)
    }

    pub(super) fn size(&self) -> io::Result<(u16, u16)> {
        self.0.size().map(|size| (size.width, size.height))
    }

    /// A terminal that has hung up no longer answers as one.
    pub(super) fn is_gone(&self) -> bool {
        !stdout().is_terminal()
    }

    pub(super) fn draw(&mut self, app: &mut App) -> io::Result<()> {
        self.0.draw(|frame| app.draw(frame.buffer_mut())).map(drop)
    }

    /// The next frame is drawn whole. `Terminal::clear` would wait for a cursor report.
    pub(super) fn clear(&mut self) -> io::Result<()> {
        let area = self.0.size()?.into();
        self.0.resize(area)
    }

    /// Through OSC 52, which also works over SSH.
    pub(super) fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(self.0.backend_mut(), CopyToClipboard::to_clipboard_from(text))
    }

    /// Returns when the shell resumes the job.
    pub(super) fn suspend(&mut self) -> io::Result<()> {
        restore();
        kill_current_process_group(Signal::TSTP)?;
        take_over()?;
        self.clear()
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        restore();
    }
}

fn take_over() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(stdout(), EnterAlternateScreen)
}

/// It can fail only if there is no terminal left to restore.
fn restore() {
    let _ = terminal::disable_raw_mode();
    let _ = execute!(stdout(), LeaveAlternateScreen, Show);
}
