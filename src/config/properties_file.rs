//! Reads a `--command-config` file the way the client that it was written for would.

use std::path::Path;

use java_properties::{LineContent, PropertiesIter};
use regex_lite::Regex;

use super::files::{CONFIG_FILE_LIMIT, locate};
use super::key::{self, Key};
use super::properties::Entry;
use super::{ConfigError, read_bytes, read_text};

const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct Line {
    number: usize,
    name: String,
    value: String,
}

pub(super) fn read(path: &Path) -> Result<Vec<Entry>, ConfigError> {
    let wrong = |cause: String| ConfigError(format!("cannot read {path:?}: {cause}"));
    let lines = parse(&read_bytes(path, CONFIG_FILE_LIMIT)?).map_err(wrong)?;
    let entry = |line: &Line| {
        let mut value = line.value.clone();
        if Key::named(&line.name).is_some() {
            let substituted = substitute_providers(&value, &lines);
            value = substituted.map_err(|cause| wrong(format!("line {}: {cause}", line.number)))?;
        }
        // Kafka looks in the working directory only; beside the file is where else it would be.
        let beside = locate(path.parent().unwrap_or(path), &value);
        if key::names_a_file(&line.name) && !Path::new(&value).exists() && beside.is_file() {
            value = beside.display().to_string();
        }
        Ok(Entry::new(&line.name, value.trim(), format!("{}:{}", path.display(), line.number)))
    };
    lines.iter().map(entry).collect()
}

/// librdkafka's files are UTF-8 without escapes. Java's are ISO 8859-1 with them.
pub fn parse(bytes: &[u8]) -> Result<Vec<Line>, String> {
    if bytes.contains(&0) {
        return Err("it is binary or UTF-16, not a properties file; save it as UTF-8".to_owned());
    }
    let text = String::from_utf8_lossy(bytes);
    let literal = literal_lines(text.trim_start_matches(BYTE_ORDER_MARK));
    let has = |test: fn(&str) -> bool| literal.iter().any(|line| test(&line.name));
    let is_java = |name: &str| name == "sasl.jaas.config" || name.starts_with("ssl.truststore.");
    if has(key::is_librdkafka_only) && !has(is_java) {
        Ok(literal)
    } else if let Some(marked) = text.strip_prefix(BYTE_ORDER_MARK) {
        java_lines(marked)
    } else {
        java_lines(&bytes.iter().copied().map(char::from).collect::<String>())
    }
}

fn literal_lines(text: &str) -> Vec<Line> {
    let text = text.replace("\r\n", "\n");
    let lines = text.split(['\n', '\r']).map(str::trim).zip(1..);
    let assignments = lines.filter(|(line, _)| !line.starts_with('#')).map(|(line, number)| {
        let (name, value) = line.split_once(['=', ':', ' ', '\t']).unwrap_or((line, ""));
        let spaced = line[name.len()..].starts_with([' ', '\t']);
        let value = value.trim_start().strip_prefix(['=', ':']).filter(|_| spaced).unwrap_or(value);
        Line { number, name: name.to_owned(), value: value.trim().to_owned() }
    });
    assignments.collect()
}

fn java_lines(text: &str) -> Result<Vec<Line>, String> {
    // The mark selects UTF-8, and the line breaks keep a last line that ends in a backslash.
    let input = format!("{BYTE_ORDER_MARK}{text}\n\n");
    let mut lines = Vec::new();
    let mut physical = text.lines().zip(1..);
    for line in PropertiesIter::new(input.as_bytes()) {
        match line {
            Ok(line) => {
                let number = line.line_number();
                if let LineContent::KVPair(name, value) = line.consume_content() {
                    lines.push(Line { number, name, value });
                }
            }
            Err(error) => {
                let number = error.line_number().unwrap_or_default();
                // The library, unlike Java, also decodes escapes in comments.
                let source = physical.find(|&(_, n)| n == number);
                if !source.is_some_and(|(line, _)| line.trim_start().starts_with(['#', '!'])) {
                    return Err(format!(
                        "line {number} has a bad \\u escape; write a backslash as \\\\"
                    ));
                }
            }
        }
    }
    Ok(lines)
}

/// Fills in `${provider:path:key}` for the providers that ship with Kafka (KIP-421).
fn substitute_providers(value: &str, lines: &[Line]) -> Result<String, String> {
    if !value.contains("${") {
        return Ok(value.to_owned());
    }
    let find = |lines: &[Line], name: &str| {
        lines.iter().rfind(|line| line.name == name).map(|line| line.value.trim().to_owned())
    };
    let reference = Regex::new(r"\$\{([^}:]*):(?:([^}:]*):)?([^}]*)\}").expect("a valid pattern");
    let mut result = value.to_owned();
    for found in reference.captures_iter(value) {
        let (path, key) = (found.get(2).map_or("", |path| path.as_str()), &found[3]);
        let Some(class) = find(lines, &format!("config.providers.{}.class", &found[1])) else {
            continue;
        };
        let text = match class.strip_prefix("org.apache.kafka.common.config.provider.") {
            Some("EnvVarConfigProvider") => {
                std::env::var(key).map_err(|_| format!("the variable {key:?} is not set"))?
            }
            Some("DirectoryConfigProvider") => {
                read_text(Path::new(path).join(key), CONFIG_FILE_LIMIT).map_err(|error| error.0)?
            }
            Some("FileConfigProvider") => {
                let text = read_text(path, CONFIG_FILE_LIMIT).map_err(|error| error.0)?;
                find(&java_lines(&text)?, key).ok_or_else(|| format!("{path:?} has no {key:?}"))?
            }
            _ => {
                return Err(format!(
                    "the config provider {class:?} is a Java plugin, which laggard cannot run"
                ));
            }
        };
        result = result.replace(&found[0], &text);
    }
    Ok(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value_of(name: &str, file: &[u8]) -> String {
        let lines = parse(file).unwrap();
        let value = &lines.iter().rfind(|line| line.name == name).unwrap().value;
        substitute_providers(value, &lines).unwrap()
    }

    #[test]
    fn java_files_have_escapes_and_continuations() {
        for file in [
            &b"# C:\\users\\me\r\n! note\r\n  client.id : a\\\\\\\r\n    \\u00e9\r\n"[..],
            b"client.id a\\\\\xe9\\",
            "\u{feff}client.id=a\\\\é".as_bytes(),
        ] {
            assert_eq!(value_of("client.id", file), "a\\é");
        }
        assert!(parse(b"a=1\nb=C:\\users").err().unwrap().starts_with("line 2"));
    }

    #[test]
    fn librdkafka_files_are_literal() {
        for file in ["sasl.password==a\\é#:\\\r\nx=y", "\u{feff}# c\n sasl.password = =a\\é#:\\ \n"]
        {
            assert_eq!(value_of("sasl.password", file.as_bytes()), "=a\\é#:\\");
        }
    }

    #[test]
    fn a_file_provider_fills_in_references() {
        let secrets = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&secrets, "pw=hunter2").unwrap();
        let file = format!(
            "config.providers=f\n\
             config.providers.f.class=org.apache.kafka.common.config.provider.FileConfigProvider\n\
             ssl.key.password=${{f:{}:pw}}-${{other:x}}",
            secrets.path().display()
        );
        assert_eq!(value_of("ssl.key.password", file.as_bytes()), "hunter2-${other:x}");
    }
}
