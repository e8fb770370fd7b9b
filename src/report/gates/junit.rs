//! JUnit XML: a test case for each condition. A violation is a failure, and missing evidence is
//! an error.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::analysis::gates::{Line, Outcome, Verdict};
use crate::model::text::printable;

pub fn write(out: impl Write, verdict: &Verdict) -> io::Result<()> {
    let count =
        |outcome| verdict.lines.iter().filter(|line| line.answer.outcome == outcome).count();
    let totals = [
        ("name", "laggard".to_owned()),
        ("tests", verdict.lines.len().to_string()),
        ("failures", count(Outcome::Fail).to_string()),
        ("errors", count(Outcome::Unknown).to_string()),
        ("time", format!("{:.3}", verdict.watched_ms as f64 / 1000.0)),
    ];
    let totals = totals.iter().map(|(name, value)| (*name, value.as_str()));
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals.clone()).write_inner_content(
        |xml| {
            let suite = xml.create_element("testsuite").with_attributes(totals);
            let cases =
                |xml: &mut _| verdict.lines.iter().try_for_each(|line| write_case(xml, line));
            suite.write_inner_content(cases).map(drop)
        },
    )?;
    writeln!(xml.get_mut())?;
    xml.get_mut().flush()
}

fn write_case(xml: &mut Writer<impl Write>, line: &Line) -> io::Result<()> {
    let rule = line.rule.as_ref().map(|rule| format!("{rule}: ")).unwrap_or_default();
    let name = legal(&format!("{rule}{}", line.condition));
    let class = legal(line.group.as_deref().unwrap_or("laggard"));
    let seen = legal(&line.answer.seen);
    let case =
        xml.create_element("testcase").with_attributes([("classname", &*class), ("name", &*name)]);
    case.write_inner_content(|xml| {
        let message = ("message", &*seen);
        let element = match line.answer.outcome {
            Outcome::Pass => xml.create_element("system-out"),
            Outcome::Fail => xml.create_element("failure").with_attribute(message),
            _ => xml.create_element("error").with_attribute(message),
        };
        element.write_text_content(BytesText::new(&seen)).map(drop)
    })?;
    Ok(())
}

/// XML 1.0 cannot hold control characters or these two, even as references.
fn legal(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
