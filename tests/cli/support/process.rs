//! Runs the real binary, cut off from the configuration and state of whoever runs the tests.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// Only a hang reaches it, even on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `ready` holds, and fails the test if it never does.
#[track_caller]
pub fn until(what: &str, ready: impl FnMut() -> bool) {
    assert!(eventually(ready), "gave up waiting until {what}");
}

fn eventually(mut ready: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !ready() {
        if started.elapsed() > PATIENCE {
            return false;
        }
        thread::sleep(
            (started.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(25)),
        );
    }
    true
}

/// A command line: text that is split as a shell would, or the words themselves.
pub trait Args {
    fn words(self) -> Vec<String>;
}

impl Args for &str {
    fn words(self) -> Vec<String> {
        shlex::split(self).expect("the quotes are balanced")
    }
}

impl Args for String {
    fn words(self) -> Vec<String> {
        self.as_str().words()
    }
}

impl Args for &[&str] {
    fn words(self) -> Vec<String> {
        self.iter().map(ToString::to_string).collect()
    }
}

impl<const N: usize> Args for [&str; N] {
    fn words(self) -> Vec<String> {
        self.as_slice().words()
    }
}

/// A temporary home and working directory. Configuration is under `config/`, state under `state/`.
pub struct Home(TempDir);

impl Default for Home {
    fn default() -> Self {
        Self::new()
    }
}

impl Home {
    pub fn new() -> Self {
        Self(TempDir::new().expect("a temporary directory can be made"))
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).expect("the file was written")
    }

    /// `laggard ARGS`, with its output piped.
    pub fn command(&self, args: impl Args) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_laggard"));
        command.args(args.words());
        command
    }

    /// Another program in the same surroundings, such as a shell that runs the binary.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(
                std::env::vars_os()
                    .filter(|(name, _)| name == "PATH" || name == "LLVM_PROFILE_FILE"),
            )
            .env("HOME", self.0.path())
            .env("XDG_CONFIG_HOME", self.path("config"))
            .env("XDG_STATE_HOME", self.path("state"))
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: impl Args) -> Output {
        self.spawn(args).wait()
    }

    pub fn spawn(&self, args: impl Args) -> Running {
        Running::start(self.command(args))
    }
}

/// A command in the background. It is killed when dropped.
pub struct Running {
    line: String,
    child: Child,
    stdout: Capture,
    stderr: Capture,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let line = format!("{:?}", command.get_args().collect::<Vec<_>>());
        let mut child = command.spawn().expect("the program starts");
        let (stdout, stderr) = (Capture::of(child.stdout.take()), Capture::of(child.stderr.take()));
        Self { line, child, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// The whole lines of JSON that it has printed so far.
    pub fn json_lines(&self) -> Vec<Value> {
        let stdout = self.stdout();
        json_lines(stdout.rsplit_once('\n').map_or("", |(whole, _)| whole))
    }

    /// Polls until `ready` holds. Fails, with the output, if the command ends first.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut ready: impl FnMut(&Self) -> bool) {
        let mut held = false;
        eventually(|| {
            let ended = !self.is_running();
            if ended {
                self.drain();
            }
            held = ready(self);
            held || ended
        });
        assert!(held, "gave up waiting until {what}\n{}", self.so_far());
    }

    #[track_caller]
    pub fn until_prints(&mut self, text: &str) {
        self.until(&format!("stdout has {text:?}"), |running| running.stdout().contains(text));
    }

    #[track_caller]
    pub fn until_remarks(&mut self, text: &str) {
        self.until(&format!("stderr has {text:?}"), |running| running.stderr().contains(text));
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Sends `signal`, such as `Signal::INT`, and waits for the end.
    #[track_caller]
    pub fn stop(mut self, signal: Signal) -> Output {
        if self.is_running() {
            kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
        self.wait()
    }

    /// Waits for the end. A hang or a panic fails the test.
    #[track_caller]
    pub fn wait(mut self) -> Output {
        assert!(eventually(|| !self.is_running()), "it hangs\n{}", self.so_far());
        self.drain();
        let output = self.so_far();
        assert!(!output.stderr.contains("panicked at"), "it panicked\n{output}");
        output
    }

    fn drain(&mut self) {
        for reader in [self.stdout.reader.take(), self.stderr.reader.take()].into_iter().flatten() {
            reader.join().unwrap();
        }
    }

    fn so_far(&mut self) -> Output {
        let code = self.child.try_wait().unwrap().and_then(|status| status.code());
        Output { line: self.line.clone(), code, stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: Option<JoinHandle<()>>,
}

impl Capture {
    fn of(pipe: Option<impl Read + Send + 'static>) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::clone(&bytes);
        let reader = pipe.map(|mut pipe| {
            thread::spawn(move || {
                let mut chunk = vec![0; 1 << 16];
                while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                    shared.lock().unwrap().extend_from_slice(&chunk[..length]);
                }
            })
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}

/// What a command left. Its assertions chain, and show all of it when they fail.
#[derive(Clone, Debug)]
pub struct Output {
    line: String,
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit code {code}\n{self}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} on stdout\n{self}");
        self
    }

    #[track_caller]
    pub fn remarks(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr\n{self}");
        self
    }

    /// On neither stream.
    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(!said, "did not expect {text:?}\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON: {error}\n{self}"),
        }
    }

    pub fn json_lines(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, code, stdout, stderr } = self;
        write!(f, "{line} exited {code:?}\n--- stdout\n{stdout:.6000}\n--- stderr\n{stderr:.6000}")
    }
}

fn json_lines(text: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
    text.lines().map(parse).collect()
}
