use super::*;

const VERSION_1: &str = include_str!("version-1.toml");

fn check(sim: &Sim, rules: &str, args: &str) -> Output {
    sim.home.write("rules.toml", rules);
    sim.run(format!("check --rules rules.toml --interval 50ms {args}"))
}

#[test]
fn every_rule_that_matches_applies() {
    let sim = Sim::start(lagging().group(Group::classic("old").commits("t", [0, 0])));
    let report = check(&sim, VERSION_1, "-o json").exits(0).json();
    let lines = report["conditions"].as_array().unwrap();
    let count = |rule: &str| lines.iter().filter(|line| line["rule"] == rule).count();
    assert_eq!((count("everything"), count("payments")), (4, 7));

    check(&sim, &format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n")), "").exits(0);
    check(&sim, &VERSION_1.replace("500", "199"), "").exits(1).prints("total lag 200");
    check(&sim, &VERSION_1.replace("500", "199"), "g").exits(0);
    check(&sim, VERSION_1, "--max-lag 99").exits(1);
}

#[test]
fn a_rule_for_nothing_and_a_group_under_no_rule_do_not_pass() {
    let sim = Sim::start(lagging());
    let rule = |selector: &str| format!("version = 1\n[[rule]]\n{selector}\nmax-lag = 60\n");
    check(&sim, &rule("match = ['^g$', '^nope']"), "").exits(3).prints("^nope");
    check(&sim, &rule("group = 'nope'"), "").exits(3).prints("does not exist");
    check(&sim, &rule("group = 'nope'"), "g").exits(3).prints("no rule covers group \"g\"");
    check(&sim, &rule(""), "g").exits(0);
}

#[test]
fn each_mistake_is_an_error_with_its_line() {
    let sim = Sim::start(lagging());
    for (from, to, line, remedy) in [
        ("max-lag = 0", "max-lagg = 0", 14, "unknown field `max-lagg`"),
        ("max-lag = 0", "max-lag = -1", 14, "not a count"),
        ("max-lag = 0", "max-lag = \"10k\"", 14, "not a count"),
        ("max-lag = 0", "max-lag = 0\nmax-lag = 1", 15, "duplicate"),
        ("max-lag = 0", "fail-on = 'fatal'", 14, "not a severity"),
        ("\"1m\"", "60", 15, "with a unit"),
        ("\"1m\"", "\"1 parsec\"", 15, "not a duration"),
        ("\"1m\"", "1m", 15, ""),
        ("stable = true", "stable = 'yes'", 17, "true or false"),
        ("\".\"", "\"*-svc\"", 7, "not a pattern"),
        ("[\"g\"]", "[]", 12, "empty"),
        ("t:1", "t:x", 13, "not a partition"),
        ("max-total-lag = 500", "", 5, "no condition"),
        ("match = \".\"", "", 5, "names no group"),
        ("\"payments\"", "\"everything\"", 10, "same name"),
        ("deadline", "dedline", 3, "unknown field"),
        ("version = 1", "version = 2\nnew = 1", 1, "only version = 1"),
        ("version = 1", "", 1, "version = 1"),
    ] {
        let output = check(&sim, &VERSION_1.replace(from, to), "").exits(2);
        output.remarks(&format!("line {line}: ")).remarks(remedy);
    }
    check(&sim, "version = 1", "").exits(2).remarks("no [[rule]]");
    check(&sim, &format!("version = {}", "[".repeat(100_000)), "").exits(2);
    check(&sim, &"#".repeat(2 << 20), "").exits(2).remarks("limit of 1 MiB");
    assert_eq!(sim.all_requests(), 0);
}
