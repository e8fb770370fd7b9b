//! Every case, in the order of running. The cluster only grows, so that order matters.

mod lag;
mod reset;
mod simulated;
mod watching;

use crate::lab::{Lab, Route};
use crate::report::Outcome;
use crate::shape::Size::{self, Large, Medium, One};

pub struct Case {
    pub name: String,
    pub slow: bool,
    pub run: Box<dyn Fn(&Lab) -> Outcome>,
}

pub fn all() -> Vec<Case> {
    let mut cases = Vec::new();
    for size in [Medium, One, Large] {
        for route in [Route::Loopback, Route::Distant, Route::DistantAllNamed, Route::Secure] {
            let name = format!("lag/{}/{}", size.name(), route.name());
            cases.push(case(name, move |lab| lag::against_peer(lab, size, &route)));
        }
        for route in [Route::Loopback, Route::Distant] {
            let name = format!("script/{}/{}", size.name(), route.name());
            let slow = size == Large || (size == Medium && route.is_distant());
            // Kafka's script would need a quarter of an hour.
            if size != Large || !route.is_distant() {
                cases.push(Case {
                    slow,
                    ..case(name, move |lab| lag::against_script(lab, size, &route))
                });
            }
        }
    }
    type BySize = fn(&Lab, Size) -> Outcome;
    let by_size: [(&str, BySize); 5] = [
        ("formats", lag::formats),
        ("commands", lag::commands),
        ("age", lag::age),
        ("refresh", watching::refresh),
        ("top", |lab, size| watching::top(lab, size, false)),
    ];
    for (name, run) in by_size {
        for size in [One, Large] {
            cases.push(case(format!("{name}/{}", size.name()), move |lab| run(lab, size)));
        }
    }
    cases.push(case("analysis/large", watching::analysis));
    cases.push(Case { slow: true, ..case("soak", watching::soak) });

    // From here on, cases add groups that are no part of the shapes.
    cases.push(case("mixed", lag::mixed_kinds));
    for groups in [1, 200] {
        for route in [Route::Loopback, Route::Distant] {
            let (name, slow) =
                (format!("reset/{groups}/{}", route.name()), groups > 1 && route.is_distant());
            cases.push(Case {
                slow,
                ..case(name, move |lab| reset::against_script(lab, groups, &route))
            });
        }
    }
    // After the resets, which would read its flood of commits as the recent past.
    cases.push(case("history", lag::history));
    cases.push(case("top/busy", |lab| watching::top(lab, Large, true)));
    cases.push(case("simulated/growth", simulated::growth));
    for (name, shape) in simulated::SHAPES {
        cases.push(case(format!("simulated/{name}"), move |lab| simulated::commands(lab, shape)));
    }
    cases
}

fn case(name: impl Into<String>, run: impl Fn(&Lab) -> Outcome + 'static) -> Case {
    Case { name: name.into(), slow: false, run: Box::new(run) }
}
