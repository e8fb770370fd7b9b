//! Values that must reach no output, and the commands that supply them.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{fmt, thread};

use ureq::http::Uri;

/// Long enough to answer a password manager's prompt.
const COMMAND_TIME_LIMIT: Duration = Duration::from_secs(60);
const COMMAND_OUTPUT_LIMIT: u64 = 1 << 20;

/// Text with no `Display`, and a `Debug` that hides it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(hidden)")
    }
}

/// What a shell command prints, without its last line break.
///
/// The error reads on from "the command". It quotes neither the command nor its stderr, since
/// either may hold the secret.
pub fn output_of(command: &Secret) -> Result<Secret, String> {
    let mut child = Command::new("/bin/sh")
        .args(["-c", command.expose()])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|error| format!("could not be started: {error}"))?;
    let mut stdout = child.stdout.take().expect("stdout is piped").take(COMMAND_OUTPUT_LIMIT + 1);
    let (sender, output) = mpsc::channel();
    thread::spawn(move || {
        let mut text = String::new();
        sender.send(stdout.read_to_string(&mut text).map(|_| text))
    });
    let text = match output.recv_timeout(COMMAND_TIME_LIMIT) {
        Ok(Ok(text)) if text.len() as u64 <= COMMAND_OUTPUT_LIMIT => Ok(text),
        Ok(Ok(_)) => Err("printed more than the limit of 1 MiB"),
        Ok(Err(_)) => Err("printed text that is not UTF-8"),
        Err(_) => Err("did not finish within 60 s"),
    };
    if text.is_err() {
        drop(child.kill());
    }
    let status = child.wait().map_err(|error| format!("was lost: {error}"))?;
    match text?.trim_end_matches(['\r', '\n']) {
        _ if !status.success() => Err(format!("failed ({status}); run it by hand to see why")),
        "" => Err("printed nothing".to_owned()),
        text => Ok(Secret::new(text)),
    }
}

/// The URL without its user, password and query.
pub fn printable_url(url: &str) -> String {
    // An unescaped slash in a password ends the authority early, and moves the @ into the path.
    let is_sound = |uri: &Uri| uri.path_and_query().is_none_or(|rest| !rest.as_str().contains('@'));
    let Some(uri) = url.parse().ok().filter(is_sound) else { return "the URL".to_owned() };
    let scheme = uri.scheme_str().map(|scheme| format!("{scheme}://")).unwrap_or_default();
    let host = uri.authority().and_then(|authority| authority.as_str().rsplit('@').next());
    format!("{scheme}{}{}", host.unwrap_or_default(), uri.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_printed_url_has_no_credentials() {
        assert_eq!(printable_url("https://u:pw@host:1/metrics?key=k"), "https://host:1/metrics");
        assert_eq!(printable_url("https://u:12/pw@host/"), "the URL");
        assert_eq!(printable_url("not a url"), "the URL");
    }

    #[test]
    fn a_command_gives_its_output_or_a_reason_without_it() {
        let run = |command| output_of(&Secret::new(command));
        assert_eq!(run("printf ' a b \\r\\n'").unwrap().expose(), " a b ");
        let failure = run("echo hunter2; echo hunter2 >&2; exit 7").unwrap_err();
        assert_eq!(failure, "failed (exit status: 7); run it by hand to see why");
        assert_eq!(run("true").unwrap_err(), "printed nothing");
        assert!(run("yes").unwrap_err().contains("1 MiB"));
    }
}
