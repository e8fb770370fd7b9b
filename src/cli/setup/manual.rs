//! One manual page for every command, made from the help text.

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::Man;

use crate::cli::Cli;

pub const EXAMPLES: &str = "\
Examples:
  laggard man | man -l -
  laggard man > ~/.local/share/man/man1/laggard.1";

pub fn write(out: &mut impl Write) -> io::Result<()> {
    let root = <Cli>::command();
    let man = Man::new(root.clone());
    man.render_title(out)?;
    man.render_name_section(out)?;
    man.render_synopsis_section(out)?;
    man.render_options_section(out)?;
    write_examples(out, &root)?;
    root.get_subcommands().try_for_each(|command| write_command(out, command, root.get_name()))
}

fn write_command(out: &mut impl Write, command: &Command, parent: &str) -> io::Result<()> {
    let path = format!("{parent} {}", command.get_name());
    if command.has_subcommands() {
        return command
            .get_subcommands()
            .try_for_each(|command| write_command(out, command, &path));
    }
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string);
    writeln!(out, ".SH \"{}\"\n{}\n.PP", path.to_uppercase(), escape(&about.unwrap_or_default()))?;
    let man = Man::new(command.clone().bin_name(&path).disable_help_flag(true));
    let mut sections = Vec::new();
    man.render_synopsis_section(&mut sections)?;
    man.render_options_section(&mut sections)?;
    // Each rendering opens with a preamble and a heading, which the page has had.
    let is_repeated = |line: &str| {
        [".ie ", ".el ", ".SH SYNOPSIS", ".SH OPTIONS"].iter().any(|start| line.starts_with(start))
    };
    for line in String::from_utf8_lossy(&sections).lines().filter(|line| !is_repeated(line)) {
        writeln!(out, "{}", line.replacen(".SH ", ".SS ", 1))?;
    }
    write_examples(out, command)
}

fn write_examples(out: &mut impl Write, command: &Command) -> io::Result<()> {
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    writeln!(out, ".PP\n.nf\n{}\n.fi", escape(&examples))
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq").replace("\n.", "\n\\&.")
}
