//! Where to dial for an address that a broker advertises, behind a tunnel or a port-forward.

use crate::model::Address;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AddressMap(Vec<(Pattern, Pattern)>);

/// A host, and a port if one is named. As a source, the host `*` matches any.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Pattern {
    host: String,
    port: Option<u16>,
}

impl Pattern {
    fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let has_port = text.contains(':') && !text.ends_with(']');
        let address: Address =
            if has_port { text.parse()? } else { format!("{text}:1").parse()? };
        Ok(Self { host: address.host, port: has_port.then_some(address.port) })
    }

    fn matches(&self, address: &Address) -> bool {
        (self.host == "*" || self.host.eq_ignore_ascii_case(&address.host))
            && self.port.is_none_or(|port| port == address.port)
    }
}

impl AddressMap {
    /// Adds `FROM=TO[,FROM=TO]`. Among equally exact rules, the last added wins.
    pub fn add(&mut self, rules: &str) -> Result<(), String> {
        for rule in rules.split(',').filter(|rule| !rule.trim().is_empty()) {
            let wrong = || format!("{rule:?} is not FROM=TO, such as kafka-1:9092=localhost:19092");
            let (from, to) = rule.split_once('=').ok_or_else(wrong)?;
            let parse = |side| Pattern::parse(side).map_err(|_| wrong());
            self.0.push((parse(from)?, parse(to)?));
        }
        Ok(())
    }

    /// The address to dial. A target without a port keeps the advertised one.
    pub fn route(&self, advertised: &Address) -> Address {
        let matching = self.0.iter().filter(|(from, _)| from.matches(advertised));
        match matching.max_by_key(|(from, _)| (from.host != "*", from.port.is_some())) {
            Some((_, to)) => {
                Address { host: to.host.clone(), port: to.port.unwrap_or(advertised.port) }
            }
            None => advertised.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_exact_rule_wins() {
        let mut map = AddressMap::default();
        map.add("Kafka-1:9092=localhost:19092, kafka-1=[::1],*:9094=gateway:1").unwrap();
        let route = |text: &str| map.route(&text.parse().unwrap()).to_string();
        assert_eq!(route("kafka-1:9092"), "localhost:19092");
        assert_eq!(route("kafka-1:9094"), "[::1]:9094");
        assert_eq!(route("kafka-2:9094"), "gateway:1");
        assert_eq!(route("kafka-2:9092"), "kafka-2:9092");
        assert!(map.add("kafka-1:9092").is_err());
        assert!(map.add("a=").is_err());
    }
}
