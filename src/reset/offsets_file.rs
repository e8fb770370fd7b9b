//! The CSV of `--from-file` and `--export`, shared with kafka-consumer-groups.sh:
//! `topic,partition,offset`, with the group in front when there are several.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::FileError;
use super::facts::Commit;
use super::plan::{Outcome, Plan};
use super::request::{Listed, ListedGroup, Listing, Origin};
use crate::model::{Name, Scope, TopicPartition, TopicScope};

/// Room for a million rows with long names.
pub const MAX_BYTES: u64 = 256 << 20;

/// In order of preference, so that our own CSV reports and Kafka's column titles both work.
const OFFSET_TITLES: [&str; 6] =
    ["newoffset", "target", "offset", "committed", "committedoffset", "currentoffset"];

struct Row {
    line: u64,
    cells: Vec<String>,
}

#[derive(Clone, Copy)]
struct Columns {
    group: Option<usize>,
    topic: usize,
    partition: usize,
    offset: usize,
    width: usize,
}

/// Checks the whole text, and that it has rows for `scope`. It may have other groups too.
pub fn parse(path: &str, text: &str, scope: &Scope) -> Result<Listing, FileError> {
    let wrong = |cause: String| FileError(format!("cannot use {path:?}: {cause}"));
    let groups = groups(text, scope).map_err(wrong)?;
    let origin = Origin::File(path.to_owned());
    Ok(Listing { origin, cluster_id: None, topic_ids: BTreeMap::new(), groups })
}

/// The new offsets. Names are exact, since Kafka's script must find them again.
pub fn export(plan: &Plan, with_group: bool) -> String {
    let mut text = String::new();
    for group in &plan.groups {
        let name = &group.group;
        let plain = name.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '_' | '-'));
        let prefix = match (with_group, plain) {
            (false, _) => String::new(),
            (true, true) => format!("{name},"),
            (true, false) => format!("{},", quoted(name)),
        };
        for step in group.steps.iter().filter(|step| step.outcome != Outcome::Left) {
            if let Some(offset) = step.target() {
                let TopicPartition { topic, partition } = &step.partition;
                text += &format!("{prefix}{topic},{partition},{offset}\n");
            }
        }
    }
    text
}

fn quoted(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}

fn groups(text: &str, scope: &Scope) -> Result<BTreeMap<Name, ListedGroup>, String> {
    let rows = rows(text, delimiter(text)).collect::<Result<Vec<_>, _>>()?;
    let (columns, data) = layout(&rows)?;
    let only_group = match (columns.group, &scope.groups[..], scope.patterns.is_empty()) {
        (Some(_), ..) => None,
        (None, [group], true) => Some(group),
        (None, ..) => return Err("it has no group column, so name exactly one group".into()),
    };
    let mut groups = BTreeMap::<Name, ListedGroup>::new();
    for row in data {
        let at_line = |cause: String| format!("line {}: {cause}", row.line);
        let (partition, offset) = position(row, columns).map_err(at_line)?;
        let group = match (only_group, columns.group.map(|column| &*row.cells[column])) {
            (Some(group), _) => group.clone(),
            (None, None | Some("")) => return Err(at_line("the group is empty".into())),
            (None, Some(group)) => group.into(),
        };
        let commit = Some(Commit::at(offset));
        match groups.entry(group).or_default().rows.entry(partition) {
            Entry::Vacant(vacant) => {
                vacant.insert(Listed { commit, line: Some(row.line), ..Listed::default() });
            }
            Entry::Occupied(first) if first.get().commit != commit => {
                let (partition, line) = (first.key(), first.get().line.unwrap_or_default());
                let cause = format!("{partition} has another offset on line {line}; keep one");
                return Err(at_line(cause));
            }
            Entry::Occupied(_) => {}
        }
    }
    if let Some(absent) = scope.groups.iter().find(|group| !groups.contains_key(*group)) {
        return Err(format!("it has no row for group {absent:?}"));
    }
    if !groups.keys().any(|group| scope.has_group(group)) {
        return Err("none of its groups matches".into());
    }
    Ok(groups)
}

/// The one under which most of the first rows end in numbers.
fn delimiter(text: &str) -> u8 {
    let score = |delimiter: &u8| {
        rows(text, *delimiter).take(50).flatten().filter(|row| numbers_in(row) >= 2).count()
    };
    (*b"\t;,").into_iter().max_by_key(score).unwrap_or(b',')
}

fn numbers_in(row: &Row) -> usize {
    row.cells.iter().filter(|cell| cell.starts_with(|c: char| c.is_ascii_digit())).count()
}

/// Trimmed cells, without blank rows and without the empty columns that spreadsheets append.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Result<Row, String>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter);
    let mut records = builder.from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    let (mut start, mut line) = (0, 1);
    let next = move || match records.read_record(&mut record) {
        Err(error) => Some(Err(error.to_string())),
        Ok(false) => None,
        Ok(true) => {
            // The reader's own line count skips blank lines and lone carriage returns.
            let end = records.position().byte() as usize;
            let end =
                end + usize::from(text[..end].ends_with('\r') && text[end..].starts_with('\n'));
            let raw = &text[start..end];
            let blank = raw.len() - raw.trim_start_matches(['\r', '\n']).len();
            let mut cells: Vec<_> = record.iter().map(|cell| clean(cell, raw)).collect();
            cells.truncate(cells.iter().rposition(|it| !it.is_empty()).map_or(0, |last| last + 1));
            let row = Row { line: line + line_breaks(&raw[..blank]), cells };
            (start, line) = (end, line + line_breaks(raw));
            Some(Ok(row))
        }
    };
    std::iter::from_fn(next).filter(|row| !row.as_ref().is_ok_and(|row| row.cells.is_empty()))
}

fn line_breaks(text: &str) -> u64 {
    (text.matches(['\r', '\n']).count() - text.matches("\r\n").count()) as u64
}

/// Spaces inside quotes are part of a group's name; others are padding.
fn clean(cell: &str, raw_row: &str) -> String {
    let trimmed = cell.trim();
    if trimmed.len() < cell.len() && !trimmed.is_empty() && raw_row.contains(&quoted(cell)) {
        return cell.to_owned();
    }
    let padded = cell.starts_with(char::is_whitespace);
    let unquoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|_| padded).unwrap_or(trimmed).to_owned()
}

/// Finds the columns, and the rows below any title and header.
fn layout(rows: &[Row]) -> Result<(Columns, &[Row]), String> {
    let preamble = rows.iter().position(looks_like_data).unwrap_or(rows.len());
    let (above, data) = rows.split_at(preamble);
    let Some(first) = data.first() else {
        return Err("it has no rows of topic,partition,offset".into());
    };
    if let Some(columns) = above.iter().rev().find_map(header) {
        return Ok((columns?, data));
    }
    if let Some(row) = above.iter().find(|row| row.cells.len() >= 3) {
        return Err(format!(
            "line {}: this is neither a row of offsets nor a header with topic, partition and offset",
            row.line
        ));
    }
    let group = (first.cells.len() > 3).then_some(0);
    let topic = usize::from(group.is_some());
    Ok((Columns { group, topic, partition: topic + 1, offset: topic + 2, width: topic + 3 }, data))
}

/// Errs toward data: a damaged first row must be an error, never a title that is passed over.
fn looks_like_data(row: &Row) -> bool {
    let is_number = |word: &str| word.trim().parse::<f64>().is_ok();
    match &row.cells[..] {
        [only] => {
            let words: Vec<_> = only.rsplit([' ', ',', ';', '\t', '|']).collect();
            words.len() <= 4 && words.iter().take(2).all(|word| is_number(word))
        }
        cells => cells[1..].iter().any(|cell| is_number(cell)),
    }
}

fn header(row: &Row) -> Option<Result<Columns, String>> {
    let letters = |cell: &String| cell.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    let titles: Vec<_> = row.cells.iter().map(letters).collect();
    let find =
        |names: &[&str]| names.iter().find_map(|name| titles.iter().position(|it| it == name));
    let topic = find(&["topic", "topicname"])?;
    let partition = find(&["partition", "partitionid"])?;
    let group = find(&["group", "groupid", "groupname", "consumergroup"]);
    let columns = find(&OFFSET_TITLES).map(|offset| Columns {
        group,
        topic,
        partition,
        offset,
        width: titles.len(),
    });
    Some(columns.ok_or_else(|| format!("line {}: the header has no offset column", row.line)))
}

fn position(row: &Row, columns: Columns) -> Result<(TopicPartition, i64), String> {
    let Columns { group, topic, partition, offset, width } = columns;
    let needed = topic.max(partition).max(offset).max(group.unwrap_or(0)) + 1;
    if !(needed..=width).contains(&row.cells.len()) {
        let group = if group.is_some() { "group," } else { "" };
        let found = row.cells.join(",");
        return Err(format!("expected {group}topic,partition,offset but found {found:.80?}"));
    }
    let name = row.cells[topic].trim();
    if !name.parse::<TopicScope>().is_ok_and(|parsed| parsed.partitions.is_none()) {
        return Err(format!("{name:?} is not a topic name"));
    }
    let number = whole_number("partition", &row.cells[partition])?;
    let number = i32::try_from(number).map_err(|_| format!("partition {number} is too large"))?;
    Ok((TopicPartition::new(name, number), whole_number("offset", &row.cells[offset])?))
}

/// Takes the spellings of a whole number that can mean only one thing.
fn whole_number(what: &str, cell: &str) -> Result<i64, String> {
    let cell = cell.trim();
    let wrong = |cause: &str| Err(format!("{what} {cell:?} {cause}"));
    if cell.starts_with('-') {
        return wrong("is negative; to leave the partition alone, remove the line");
    }
    if cell.contains(['e', 'E']) && cell.replace(',', ".").parse::<f64>().is_ok() {
        return wrong("was rounded by a spreadsheet; export again, with the column as text");
    }
    let whole = [".0", ".00", ",0", ",00"].iter().find_map(|zero| cell.strip_suffix(zero));
    let whole = whole.unwrap_or(cell);
    let parts: Vec<_> = whole.split([',', '.', ' ', '\u{a0}', '\u{202f}', '\'']).collect();
    let grouped = (1..=3).contains(&parts[0].len()) && parts[1..].iter().all(|it| it.len() == 3);
    let mixed = whole.contains(',') && whole.contains('.');
    if grouped && (mixed || (parts.len() == 2 && whole.contains([',', '.']))) {
        return wrong("may have a decimal or a thousands separator; write only the digits");
    }
    match parts.concat().parse() {
        Ok(number) if grouped || parts.len() == 1 => Ok(number),
        _ => wrong("is not a whole number"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reset::plan::fixtures::{facts, request};
    use crate::reset::plan::plan;
    use crate::reset::request::Target;

    fn read(text: &str, scope: &Scope) -> Result<Vec<String>, String> {
        let listing = parse("f.csv", text, scope).map_err(|error| error.0)?;
        let rows = listing.groups.iter().filter(|(name, _)| scope.has_group(name));
        let rows = rows.flat_map(|(name, group)| {
            let offset = |row: &Listed| row.commit.as_ref().unwrap().offset;
            group.rows.iter().map(move |(at, row)| format!("{name} {at} {}", offset(row)))
        });
        Ok(rows.collect())
    }

    #[test]
    fn every_way_of_saving_gives_the_same_offsets() {
        for text in [
            "t,0,5\nt,1,1234567\n\n",
            "g,t,0,5\nother,t,0,9\ng,t,1,1234567",
            "t;0;5;;\r\n;;;;\r\nt;1;1.234.567;;\r\n",
            "sep=;\nTopic;Partition;Offset\nt;0;5,00\nt;1;1 234 567\n",
            "Offsets, before release\nExported 2027-01-02 10:00\n\nt,0,5\rt,1,1234567\r",
            " \"t\" , 0 , 5.0 \nt, 1,\"1,234,567\"\nt,0,5\n",
            "NEW-OFFSET\tPARTITION\tGROUP\tTOPIC\tNote\n5\t0\tg\tt\n1234567\t1\tg\tt\twhy\n",
            "group,topic,partition,committed,target\ng,t,0,1,5\ng,t,1,2,1234567\n",
        ] {
            let rows = read(text, &Scope::named(["g"]));
            assert_eq!(rows, Ok(vec!["g t:0 5".into(), "g t:1 1234567".into()]), "{text:?}");
        }
    }

    #[test]
    fn errors_give_the_line_and_the_value() {
        for (text, expected) in [
            ("t,0,5\n\n\nt,1,1.2E+07", "line 4: offset \"1.2E+07\" was rounded"),
            ("t;0;5\r\n\r\nt;1;1,2E+07\r\n", "line 3: offset \"1,2E+07\" was rounded"),
            ("t,0,5\rt,0,6", "line 2: t:0 has another offset on line 1"),
            ("t,0,1.234", "line 1: offset \"1.234\" may have a decimal"),
            ("t,0,-1", "line 1: offset \"-1\" is negative"),
            ("t,0,99999999999999999999", "is not a whole number"),
            ("t,0\nt,1,5", "line 1: expected topic,partition,offset"),
            ("t 0 5\nt,1,5", "line 1: expected topic,partition,offset"),
            ("t,0,5\nt,1,1,234", "line 2: expected topic,partition,offset"),
            ("t,zero,five\nt,1,5", "line 1: this is neither"),
            ("topic,partition,lag\nt,0,5", "line 1: the header has no offset column"),
            ("t:1,0,5", "line 1: \"t:1\" is not a topic name"),
            ("other,t,0,5", "no row for group \"g\""),
            ("topic,partition,offset\n", "no rows"),
        ] {
            let error = read(text, &Scope::named(["g"])).unwrap_err();
            assert!(error.contains(expected), "{text:?} gave {error}");
        }
        assert!(read("t,0,5", &Scope::default()).unwrap_err().contains("exactly one group"));
    }

    #[test]
    fn any_group_name_survives_an_export() {
        let mut random = fastrand::Rng::with_seed(19);
        let mut plan = plan(&request(Target::Latest), &facts([None; 3]));
        for _ in 0..2000 {
            let mut some = || -> String {
                let letters = [',', ';', '"', ' ', '\t', '\n', '7', 'é', '='];
                (0..random.usize(..3)).map(|_| letters[random.usize(..9)]).collect()
            };
            let name = format!("{}g{}", some(), some());
            plan.groups[0].group = name.as_str().into();
            let expected = (0..3).map(|partition| format!("{name} t:{partition} 100")).collect();
            assert_eq!(read(&export(&plan, true), &Scope::default()), Ok(expected));
        }
    }
}
