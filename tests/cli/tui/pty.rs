//! A program in a pseudo-terminal, and the screen that its user would see.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

/// Only a hang reaches it, even on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Pty {
    pub child: Box<dyn Child + Send + Sync>,
    /// Dropping it hangs up.
    pub line: Option<Line>,
}

pub struct Line {
    pub master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Arc<Mutex<Output>>,
}

pub struct Output {
    pub parser: vt100::Parser,
    pub bytes: Vec<u8>,
}

impl Pty {
    /// Unless it is the `controlling` terminal, a hang-up sends no signal.
    pub fn start(command: &Command, (cols, rows): (u16, u16), controlling: bool) -> Self {
        let pair =
            native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() }).unwrap();
        let mut program = CommandBuilder::new(command.get_program());
        program.args(command.get_args());
        program.env_clear();
        for (name, value) in command.get_envs() {
            value.into_iter().for_each(|value| program.env(name, value));
        }
        command.get_current_dir().into_iter().for_each(|directory| program.cwd(directory));
        program.set_controlling_tty(controlling);
        let child = pair.slave.spawn_command(program).unwrap();

        let parser = vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0);
        let output = Arc::new(Mutex::new(Output { parser, bytes: Vec::new() }));
        let (mut reader, watched) =
            (pair.master.try_clone_reader().unwrap(), Arc::downgrade(&output));
        std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let (Ok(length @ 1..), Some(output)) =
                (reader.read(&mut chunk), watched.upgrade())
            {
                let mut output = output.lock().unwrap();
                output.parser.process(&chunk[..length]);
                output.bytes.extend(&chunk[..length]);
            }
        });
        let keyboard = pair.master.take_writer().unwrap();
        Self { child, line: Some(Line { master: pair.master, keyboard, output }) }
    }

    pub fn output(&self) -> MutexGuard<'_, Output> {
        self.line.as_ref().unwrap().output.lock().unwrap()
    }

    pub fn text(&self) -> String {
        let width = self.line.as_ref().unwrap().master.get_size().unwrap().cols;
        self.output().parser.screen().rows(0, width).collect::<Vec<_>>().join("\n")
    }

    /// Backspace goes back as Esc does, and cannot be taken for the start of another key.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.line.as_mut().unwrap().keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// The words of the first line that holds all of `texts`, once there is one.
    #[track_caller]
    pub fn sees(&mut self, texts: &[&str]) -> Vec<String> {
        self.until(&format!("a line has {texts:?}"), |pty| {
            let screen = pty.text();
            let line = screen.lines().find(|line| texts.iter().all(|text| line.contains(text)))?;
            Some(line.split_whitespace().map(str::to_owned).collect())
        })
    }

    #[track_caller]
    pub fn until<T>(&mut self, what: &str, mut ready: impl FnMut(&mut Self) -> Option<T>) -> T {
        let started = Instant::now();
        loop {
            if let Some(value) = ready(self) {
                return value;
            }
            let screen = |pty: &Self| pty.line.as_ref().map(|_| pty.text()).unwrap_or_default();
            assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}\n{}", screen(self));
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        self.until("it exits", |pty| pty.child.try_wait().unwrap()).exit_code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
