//! `sasl.jaas.config`, turned into the plain properties that its options stand for.
//!
//! Errors quote nothing that might be a piece of a badly quoted password.

use std::iter::Peekable;
use std::str::Chars;

use super::properties::Entry;

const SHAPE: &str =
    "expected MODULE required name=\"value\" ...; with each value in straight quotes";

const MODULES: [&str; 4] =
    ["PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule", "IAMLoginModule"];

/// Kafka's, Strimzi's and AWS's options.
const OPTIONS: &[(&str, &str)] = &[
    ("username", "sasl.username"),
    ("password", "sasl.password"),
    ("tokenauth", "sasl.scram.tokenauth"),
    ("clientId", "sasl.oauthbearer.client.id"),
    ("clientSecret", "sasl.oauthbearer.client.secret"),
    ("scope", "sasl.oauthbearer.scope"),
    ("ssl.truststore.location", "https.ca.location"),
    ("ssl.truststore.certificates", "https.ca.pem"),
    ("ssl.truststore.password", "https.truststore.password"),
    ("oauth.client.id", "sasl.oauthbearer.client.id"),
    ("oauth.client.secret", "sasl.oauthbearer.client.secret"),
    ("oauth.scope", "sasl.oauthbearer.scope"),
    ("oauth.audience", "sasl.oauthbearer.audience"),
    ("oauth.token.endpoint.uri", "sasl.oauthbearer.token.endpoint.url"),
    ("oauth.access.token", "sasl.oauthbearer.token"),
    ("oauth.access.token.location", "sasl.oauthbearer.token.file"),
    ("oauth.ssl.truststore.location", "https.ca.location"),
    ("oauth.ssl.truststore.certificates", "https.ca.pem"),
    ("oauth.ssl.truststore.password", "https.truststore.password"),
    ("awsProfileName", "sasl.aws.profile"),
];

const WITHOUT_EFFECT: [&str; 7] = [
    "serviceName",
    "debug",
    "ssl.truststore.type",
    "oauth.ssl.truststore.type",
    "awsDebugCreds",
    "awsMaxRetries",
    "awsMaxBackOffTimeMs",
];

pub struct Login {
    module: String,
    options: Vec<(String, String)>,
}

#[derive(PartialEq)]
enum Token {
    Text(String),
    Equals,
    End,
}

pub fn parse(config: &str) -> Result<Login, String> {
    let mut tokens = tokenize(config)?;
    tokens.pop_if(|token| *token == Token::End);
    let [Token::Text(module), Token::Text(flag), options @ ..] = &tokens[..] else {
        return Err(SHAPE.to_owned());
    };
    if !["required", "requisite", "sufficient", "optional"].contains(&&*flag.to_lowercase()) {
        return Err(SHAPE.to_owned());
    }
    let options = options.chunks(3).map(|option| match option {
        [Token::Text(name), Token::Equals, Token::Text(value)] => Ok((name.clone(), value.clone())),
        _ => Err(SHAPE.to_owned()),
    });
    Ok(Login { module: module.clone(), options: options.collect::<Result<_, _>>()? })
}

impl Login {
    pub(super) fn entries(self, origin: &str) -> Result<Vec<Entry>, String> {
        match self.module.rsplit('.').next().unwrap_or_default() {
            "Krb5LoginModule" => return Err(super::sasl::NO_KERBEROS.to_owned()),
            module if MODULES.contains(&module) => {}
            _ => return Err(format!("its login module is not one of {}", MODULES.join(", "))),
        }
        let (mut entries, mut extensions) = (Vec::new(), Vec::new());
        for (position, (name, value)) in self.options.into_iter().enumerate().rev() {
            if let Some(&(_, property)) = OPTIONS.iter().find(|&&(option, _)| option == name) {
                entries.push(Entry::new(property, value, origin));
            } else if let Some(extension) = name.strip_prefix("extension_") {
                extensions.push(format!("{extension}={value}"));
            } else if !WITHOUT_EFFECT.contains(&&*name) {
                return Err(unsupported_option(&name, position + 1));
            }
        }
        if !extensions.is_empty() {
            entries.push(Entry::new("sasl.oauthbearer.extensions", extensions.join(","), origin));
        }
        Ok(entries)
    }
}

fn unsupported_option(name: &str, position: usize) -> String {
    if name.starts_with("aws") {
        format!(
            "{name} is not supported; to assume a role, put it in an AWS profile and set {}",
            super::sasl::AWS_COMMAND_EXAMPLE
        )
    } else if ["unsecured", "oauth.", "ssl."].iter().any(|start| name.starts_with(start)) {
        format!(
            "{name} is not supported; for a token from elsewhere, set sasl.oauthbearer.token.command"
        )
    } else {
        format!(
            "option number {position} is not one that laggard supports, such as username, password, clientId or clientSecret"
        )
    }
}

/// Follows Java's `StreamTokenizer`, as Kafka sets it up.
fn tokenize(config: &str) -> Result<Vec<Token>, String> {
    let is_word = |c: &char| c.is_alphanumeric() || ['.', '-', '_', '$'].contains(c);
    let mut chars = config.chars().peekable();
    let mut tokens = Vec::new();
    while let Some(first) = chars.next() {
        match first {
            '=' => tokens.push(Token::Equals),
            ';' => tokens.push(Token::End),
            '"' | '\'' => tokens.push(Token::Text(quoted(first, &mut chars)?)),
            '/' if chars.next_if_eq(&'*').is_some() => {
                while chars.next().is_some_and(|c| c != '*' || chars.next_if_eq(&'/').is_none()) {}
            }
            '/' if chars.next_if_eq(&'/').is_some() => {
                while chars.next_if(|&c| c != '\n').is_some() {}
            }
            _ if first.is_whitespace() => {}
            _ if is_word(&first) => {
                let rest = std::iter::from_fn(|| chars.next_if(is_word));
                tokens.push(Token::Text([first].into_iter().chain(rest).collect()));
            }
            _ => return Err(SHAPE.to_owned()),
        }
    }
    Ok(tokens)
}

fn quoted(quote: char, chars: &mut Peekable<Chars<'_>>) -> Result<String, String> {
    let unclosed = || "a quote is not closed".to_owned();
    let mut text = String::new();
    loop {
        text.push(match chars.next().ok_or_else(unclosed)? {
            c if c == quote => return Ok(text),
            '\\' => unescape(chars.next().ok_or_else(unclosed)?, chars),
            c => c,
        });
    }
}

fn unescape(first: char, chars: &mut Peekable<Chars<'_>>) -> char {
    match first {
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        '0'..='7' => {
            let more = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(8)));
            let digits = [first].into_iter().chain(more).take(if first <= '3' { 3 } else { 2 });
            char::from(digits.fold(0, |code, digit| code * 8 + (digit as u8 - b'0')))
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_quotes_escapes_and_comments_as_java_does() {
        let config = r#"a.PlainLoginModule REQUIRED /* x; */ username = al-ice_1
                        password='a;b\\ \"\'\101\t//' ; // done"#;
        let expected = [("username", "al-ice_1"), ("password", "a;b\\ \"'A\t//")];
        assert_eq!(parse(config).unwrap().options, expected.map(|(n, v)| (n.into(), v.into())));
    }

    #[test]
    fn any_password_survives_quoting_and_no_error_repeats_it() {
        let mut random = fastrand::Rng::with_seed(7);
        let alphabet: Vec<_> = "\"'\\;= /*é$".chars().collect();
        for _ in 0..2000 {
            let pieces =
                (0..random.usize(1..6)).map(|_| format!("zq{}", random.choice(&alphabet).unwrap()));
            let password: String = pieces.collect();
            let config = |text: &str| format!("PlainLoginModule required password=\"{text}\";");
            let escaped = password.replace('\\', "\\\\").replace('"', "\\\"");
            assert_eq!(parse(&config(&escaped)).unwrap().options[0].1, password);
            if let Err(error) = parse(&config(&password)).and_then(|login| login.entries("")) {
                assert!(!error.contains("zq"), "{error}");
            }
        }
    }
}
