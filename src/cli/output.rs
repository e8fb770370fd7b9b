//! Standard output for data, and standard error for remarks.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;

use clap::ValueEnum;
use foldhash::HashSet;
use serde::Serialize;

use super::sink::Sink;
use crate::model::Fault;
use crate::model::text::{is_unprintable, printable};
use crate::report::json;
use crate::report::table::{Layout, Table};

const BUFFER_BYTES: usize = 128 << 10;
/// Further faults are counted. JSON has them all.
const MAX_FAULT_REMARKS: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Prometheus,
}

/// Writes never fail here, so that a closed pipe or a full disk cannot change what a command
/// does or concludes. `is_closed` and `finish` tell.
pub struct Output {
    pub format: Format,
    pub layout: Layout,
    pub data: BufWriter<Sink>,
    standing_faults: HashSet<Fault>,
}

impl Output {
    pub(super) fn new(format: Format) -> Self {
        let stdout = io::stdout();
        let columns = || rustix::termios::tcgetwinsize(&stdout).ok().map(|size| size.ws_col);
        let width =
            stdout.is_terminal().then(|| columns().filter(|&width| width > 0).unwrap_or(80));
        let no_color = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        let layout = Layout { width, color: width.is_some() && !no_color && !dumb };
        // `Stdout` itself would search everything for line ends.
        let sink = Sink::new(stdout.as_fd().try_clone_to_owned().map(File::from));
        Self {
            format,
            layout,
            data: BufWriter::with_capacity(BUFFER_BYTES, sink),
            standing_faults: HashSet::default(),
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.layout.width.is_some()
    }

    /// Nobody reads any more, so a stream should stop.
    pub fn is_closed(&self) -> bool {
        self.data.get_ref().error().is_some()
    }

    /// Refuses a format that the command does not have, before it does anything.
    pub fn require(&self, formats: &[Format]) -> anyhow::Result<()> {
        let name = |format: &Format| format!("{format:?}").to_lowercase();
        let offered = formats.iter().map(name).collect::<Vec<_>>().join(", ");
        let asked = name(&self.format);
        anyhow::ensure!(
            formats.contains(&self.format),
            "this command has no {asked} output; -o takes {offered}"
        );
        Ok(())
    }

    /// Indented on a terminal, and otherwise one line.
    pub fn json(&mut self, document: &impl Serialize) -> io::Result<()> {
        if self.is_terminal() {
            return self.json_for_terminal(|text| json::write_indented(text, document));
        }
        self.json_line(document)
    }

    /// One object of a stream.
    pub fn json_line(&mut self, document: &impl Serialize) -> io::Result<()> {
        if self.is_terminal() {
            return self.json_for_terminal(|text| json::write_compact(text, document));
        }
        json::write_compact(&mut self.data, document)?;
        writeln!(self.data)?;
        self.data.flush()
    }

    /// JSON allows some characters unescaped that a terminal would obey.
    fn json_for_terminal(
        &mut self,
        write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut text = Vec::new();
        write(&mut text)?;
        for c in String::from_utf8_lossy(&text).chars().chain(['\n']) {
            match c != '\n' && is_unprintable(c) {
                true => write!(self.data, "\\u{:04x}", u32::from(c))?,
                false => write!(self.data, "{c}")?,
            }
        }
        self.data.flush()
    }

    /// As CSV under `-o csv`, and otherwise aligned.
    pub fn table<R: Copy>(
        &mut self,
        table: &Table<'_, R>,
        rows: impl Iterator<Item = R> + Clone,
    ) -> io::Result<()> {
        self.next_table(table, rows, true)
    }

    /// One sample of a stream. CSV has one header in all, and tables have a blank line between.
    pub fn next_table<R: Copy>(
        &mut self,
        table: &Table<'_, R>,
        rows: impl Iterator<Item = R> + Clone,
        is_first: bool,
    ) -> io::Result<()> {
        if self.format == Format::Csv {
            table.write_csv(&mut self.data, rows, is_first)?;
        } else {
            self.data.write_all(if is_first { b"" } else { b"\n" })?;
            table.write(&mut self.data, rows, self.layout)?;
        }
        self.data.flush()
    }

    /// One line on standard error, after the data written so far.
    pub fn remark(&mut self, text: impl Display) {
        drop(self.data.flush());
        remark(text);
    }

    pub fn remark_faults(&mut self, faults: &[Fault]) {
        faults
            .iter()
            .take(MAX_FAULT_REMARKS)
            .for_each(|fault| self.remark(format_args!("laggard: {fault}")));
        if let more @ 1.. = faults.len().saturating_sub(MAX_FAULT_REMARKS) {
            self.remark(format_args!("laggard: and {more} more; -o json lists every fault"));
        }
    }

    /// For a stream: remarks on a fault when it appears, and not again while it lasts.
    pub fn remark_new_faults(&mut self, faults: &[Fault]) {
        let before = std::mem::replace(&mut self.standing_faults, faults.iter().cloned().collect());
        let new: Vec<_> = faults.iter().filter(|&fault| !before.contains(fault)).cloned().collect();
        self.remark_faults(&new);
        if faults.is_empty() && !before.is_empty() {
            self.remark("laggard: every fault has cleared");
        }
    }

    /// An error if data was lost for another reason than that its reader left.
    pub(super) fn finish(&mut self) -> Result<(), &io::Error> {
        drop(self.data.flush());
        match self.data.get_ref().error() {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(()),
        }
    }
}

/// If standard error is closed too, there is nobody left to tell.
pub(super) fn remark(text: impl Display) {
    drop(io::stderr().write_all(format!("{}\n", printable(&text.to_string())).as_bytes()));
}
