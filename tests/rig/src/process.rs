//! Child processes that never outlive the test, with their output collected as it comes.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Condvar, LazyLock, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::{PATIENCE, eventually_within};

/// A command that runs in `home` and inherits only `PATH`, so none of the user's settings reach it.
pub fn isolated(program: impl AsRef<OsStr>, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("HOME", home).current_dir(home);
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

/// A running program. It is killed when dropped and, on Linux, when this process dies.
pub struct Process {
    name: String,
    child: Child,
    stdout: Arc<Stream>,
    stderr: Arc<Stream>,
    /// How much of stdout `next_line` has returned.
    cursor: usize,
}

impl Process {
    #[track_caller]
    pub fn spawn(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        // A class path and a JVM's options would bury the rest.
        let words = words.map(|word| word.to_string_lossy());
        let words = words.filter(|word| word.len() < 200 && !word.starts_with("-XX:"));
        let name = words.collect::<Vec<_>>().join(" ");
        let mut child =
            spawn_tethered(command).unwrap_or_else(|error| panic!("cannot run `{name}`: {error}"));
        let stdout = Stream::collect(child.stdout.take().expect("piped"));
        let stderr = Stream::collect(child.stderr.take().expect("piped"));
        Self { name, child, stdout, stderr, cursor: 0 }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn send_line(&mut self, line: &str) {
        let stdin = self.child.stdin.as_mut().expect("stdin is open");
        if let Err(error) = stdin.write_all(format!("{line}\n").as_bytes()) {
            panic!("cannot write to `{}`: {error}\n{}", self.name, self.stderr());
        }
    }

    /// The next line of stdout, or `None` if the stream ends or `limit` passes first.
    pub fn next_line_within(&mut self, limit: Duration) -> Option<String> {
        let line = self.stdout.line_at(self.cursor, limit)?;
        self.cursor += line.len() + 1;
        Some(String::from_utf8_lossy(&line).into_owned())
    }

    #[track_caller]
    pub fn next_line(&mut self) -> String {
        match self.next_line_within(PATIENCE) {
            Some(line) => line,
            None => panic!("no further line from `{}`; stderr:\n{}", self.name, self.stderr()),
        }
    }

    #[track_caller]
    pub fn next_json(&mut self) -> Value {
        parse(&self.next_line())
    }

    /// Skips JSON lines until one is `wanted`.
    #[track_caller]
    pub fn json_until(&mut self, what: &str, mut wanted: impl FnMut(&Value) -> bool) -> Value {
        let started = std::time::Instant::now();
        loop {
            let document = self.next_json();
            if wanted(&document) {
                return document;
            }
            assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}: {document:#}");
        }
    }

    /// Everything written to stdout so far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    #[track_caller]
    pub fn wait_for_stderr(&self, text: &str) {
        crate::eventually(&format!("{text:?} on stderr of `{}`", self.name), || {
            let stderr = self.stderr();
            if stderr.contains(text) { Ok(()) } else { Err(stderr) }
        });
    }

    pub fn is_running(&mut self) -> bool {
        self.status().is_none()
    }

    pub fn freeze(&mut self) {
        self.signal(libc::SIGSTOP);
    }

    pub fn thaw(&mut self) {
        self.signal(libc::SIGCONT);
    }

    pub fn interrupt(&mut self) {
        self.signal(libc::SIGINT);
    }

    pub fn terminate(&mut self) {
        self.signal(libc::SIGTERM);
    }

    pub fn kill(&mut self) {
        self.signal(libc::SIGKILL);
        self.child.wait().expect("reap a child");
    }

    /// Closes stdin and waits for the exit.
    #[track_caller]
    pub fn finish(self) -> Finished {
        self.finish_within(PATIENCE)
    }

    #[track_caller]
    pub fn finish_within(mut self, limit: Duration) -> Finished {
        drop(self.child.stdin.take());
        self.stdout.wait_for_end(limit);
        let what = format!("`{}` to exit", self.name);
        let status = eventually_within(limit.min(Duration::from_secs(30)), &what, || {
            self.status().ok_or_else(|| self.stderr())
        });
        self.stderr.wait_for_end(limit);
        Finished {
            command: self.name.clone(),
            code: status.code().unwrap_or(-1),
            stdout: self.stdout(),
            stderr: self.stderr(),
        }
    }

    pub(crate) fn stdout_stream(&self) -> Arc<Stream> {
        self.stdout.clone()
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("poll a child")
    }

    fn signal(&mut self, signal: i32) {
        if self.is_running() {
            // SAFETY: the child is not reaped yet, so the id is still its own.
            unsafe { libc::kill(self.id() as i32, signal) };
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            let stderr = self.stderr();
            let lines: Vec<_> = stderr.lines().filter(|line| !line.starts_with("\tat ")).collect();
            let tail = &lines[lines.len().saturating_sub(8)..];
            eprintln!("--- end of stderr of `{}`\n{}", self.name, tail.join("\n"));
        }
    }
}

/// What a program left behind.
#[derive(Clone)]
pub struct Finished {
    pub command: String,
    /// -1 after a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn expect_code(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit code {code} from {self:?}");
        self
    }

    #[track_caller]
    pub fn expect_stdout(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} on stdout of {self:?}");
        self
    }

    #[track_caller]
    pub fn expect_stderr(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr of {self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(document) => document,
            Err(error) => panic!("expected JSON ({error}) from {self:?}"),
        }
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(parse).collect()
    }
}

impl std::fmt::Debug for Finished {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        write!(f, "`{command}`, exit code {code}\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}

#[track_caller]
fn parse(line: &str) -> Value {
    serde_json::from_str(line).unwrap_or_else(|error| panic!("not JSON ({error}): {line}"))
}

/// One pipe's bytes, drained by a thread so that the child never blocks on it.
#[derive(Default)]
pub(crate) struct Stream {
    content: Mutex<Content>,
    changed: Condvar,
}

#[derive(Default)]
struct Content {
    bytes: Vec<u8>,
    ended: bool,
}

impl Stream {
    fn collect(mut pipe: impl Read + Send + 'static) -> Arc<Self> {
        let stream = Arc::new(Self::default());
        let shared = stream.clone();
        thread::spawn(move || {
            let mut chunk = vec![0; 65_536];
            loop {
                let length = pipe.read(&mut chunk).unwrap_or(0);
                let mut content = shared.content.lock().unwrap();
                content.bytes.extend_from_slice(&chunk[..length]);
                content.ended = length == 0;
                shared.changed.notify_all();
                if content.ended {
                    return;
                }
            }
        });
        stream
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.content.lock().unwrap().bytes).into_owned()
    }

    pub(crate) fn line_at(&self, start: usize, limit: Duration) -> Option<Vec<u8>> {
        let content = self.wait_while(limit, |content| {
            !content.ended && !content.bytes[start..].contains(&b'\n')
        });
        let rest = &content.bytes[start..];
        Some(rest[..rest.iter().position(|&byte| byte == b'\n')?].to_vec())
    }

    fn wait_for_end(&self, limit: Duration) {
        drop(self.wait_while(limit, |content| !content.ended));
    }

    fn wait_while(
        &self,
        limit: Duration,
        waiting: impl FnMut(&mut Content) -> bool,
    ) -> std::sync::MutexGuard<'_, Content> {
        self.changed.wait_timeout_while(self.content.lock().unwrap(), limit, waiting).unwrap().0
    }
}

/// One lasting thread spawns, so that a child can outlive the thread that asked for it.
fn spawn_tethered(mut command: Command) -> io::Result<Child> {
    type Order = (Command, Sender<io::Result<Child>>);
    static SPAWNER: LazyLock<Sender<Order>> = LazyLock::new(|| {
        let (orders, inbox) = mpsc::channel::<Order>();
        thread::spawn(move || {
            for (mut command, reply) in inbox {
                reply.send(command.spawn()).expect("the caller waits");
            }
        });
        orders
    });
    tether(&mut command);
    let (reply, child) = mpsc::channel();
    SPAWNER.send((command, reply)).expect("the spawner never ends");
    child.recv().expect("the spawner answers")
}

/// On Linux, the program will be killed when the thread that spawns it ends.
pub fn tether(command: &mut Command) {
    // SAFETY: both calls are async-signal-safe.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            // A shell starts background jobs with SIGINT ignored, and children inherit that.
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}
