//! Live completion, through the real bash script.

use crate::support::{Group, Home, Running, Scenario, Sim, Topic};

/// What bash offers for the last of `words`, which are cut as bash cuts them.
fn offers(home: &Home, words: &str) -> Vec<String> {
    let script = format!(
        "laggard() {{ \"$BINARY\" \"$@\"; }}; source <(laggard completions bash)
         COMP_WORDS=(laggard {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
         _clap_complete_laggard laggard \"${{COMP_WORDS[COMP_CWORD]}}\"; printf '%s\\n' \"${{COMPREPLY[@]}}\""
    );
    let mut bash = home.program("bash");
    bash.args(["-c", &script]).env("BINARY", env!("CARGO_BIN_EXE_laggard"));
    Running::start(bash).wait().exits(0).stdout.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn groups_topics_and_contexts_complete_live() {
    let group = |name| Group::classic(name).commits("payments", [0]);
    let scenario = Scenario::new(1).topic(Topic::new("payments", 1));
    let sim = Sim::start(scenario.group(group("billing")).group(group("b; echo x")));
    let home = &sim.home;
    let server = format!("--timeout 60s -b {}", sim.servers().replace(':', " : "));
    assert_eq!(offers(home, "reset"), ["reset-offsets"]);
    assert_eq!(offers(home, "lag b"), [""; 0]);
    assert_eq!(offers(home, &format!("{server} lag b")), ["billing"]);
    assert_eq!(offers(home, &format!("reset-offsets {server} billing --topic p")), ["payments"]);
    sim.run("context add prod").exits(0);
    assert_eq!(offers(home, "lag --context p"), ["prod"]);
    assert_eq!(offers(home, "--timeout 60s --context prod groups describe --group b"), ["billing"]);
}
