//! Finds quota metrics in Prometheus text, under the names that exporters give them.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use prometheus_parse::{Labels, Sample, Scrape, Value};

use crate::model::throttling::{Measurement, QuotaKind, Reporter};
use crate::model::{BrokerId, FaultKind, Name};

#[derive(Debug, Default)]
pub struct Page {
    /// As the page's own `app-info` metrics give it.
    pub broker: Option<BrokerId>,
    series: BTreeMap<Key, Figures>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    from_client: bool,
    kind: QuotaKind,
    user: Option<Name>,
    client_id: Option<Name>,
}

#[derive(Debug, Default)]
struct Figures {
    throttle_ms: Option<f64>,
    rate: Option<f64>,
}

#[derive(Clone, Copy)]
enum Metric {
    AppInfo,
    /// With no kind in the name, the `resource` label has it.
    BrokerThrottle(Option<QuotaKind>),
    BrokerRate(Option<QuotaKind>),
    ClientThrottle(QuotaKind),
}

impl Metric {
    fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        if name.ends_with("fetch_throttle_time_avg") {
            return Some(Self::ClientThrottle(QuotaKind::Fetch));
        } else if name.ends_with("produce_throttle_time_avg") {
            return Some(Self::ClientThrottle(QuotaKind::Produce));
        }
        let (family, attribute) = name.strip_prefix("kafka_server_")?.split_once('_')?;
        let kind = match (family, attribute) {
            ("app", _) => return attribute.starts_with("info").then_some(Self::AppInfo),
            ("quota", _) => None,
            _ => Some(kind_named(family)?),
        };
        match attribute {
            "throttle_time" => Some(Self::BrokerThrottle(kind)),
            "byte_rate" | "request_time" => Some(Self::BrokerRate(kind)),
            _ => None,
        }
    }
}

impl Page {
    pub fn parse(text: &str) -> Result<Self, (FaultKind, &'static str)> {
        // A broker's page has megabytes of other series, which need not be parsed.
        let is_wanted =
            |line: &&str| line.split(['{', ' ']).next().and_then(Metric::named).is_some();
        let lines: Vec<_> = text.lines().map(str::trim).filter(is_wanted).collect();
        if lines.is_empty() {
            let cause = "it has no quota metrics; docs/throttling.md has the exporter's rules";
            return Err((FaultKind::NotFound, cause));
        }
        let scrape = Scrape::parse(lines.iter().map(|&line| Ok(line.to_owned())));
        // The parser skips what it cannot read, and that could be the throttled client.
        let scrape = (scrape.ok().filter(|scrape| scrape.samples.len() == lines.len()))
            .ok_or((FaultKind::Malformed, "a quota metric is not in the Prometheus text format"))?;
        let mut page = Self::default();
        scrape.samples.iter().for_each(|sample| _ = page.add(sample));
        Ok(page)
    }

    fn add(&mut self, Sample { metric, value, labels, .. }: &Sample) -> Option<()> {
        let (Value::Gauge(value) | Value::Untyped(value)) = *value else { return None };
        let known = (value.is_finite() && value >= 0.0).then_some(value);
        let (figure, value) = match Metric::named(metric)? {
            Metric::AppInfo => {
                self.broker = self.broker.or(labels.get("id")?.parse().ok());
                return Some(());
            }
            // A broker averages throttled replies only, so NaN says that there were none.
            Metric::BrokerThrottle(kind) => {
                let value = if value.is_nan() { 0.0 } else { known? };
                (&mut self.figures(Key::of_broker(kind, labels)?).throttle_ms, value)
            }
            Metric::BrokerRate(kind) => {
                (&mut self.figures(Key::of_broker(kind, labels)?).rate, known?)
            }
            // A client averages all replies, so NaN says that it got none.
            Metric::ClientThrottle(kind) => {
                let client_id = Some(client_id(labels)?);
                let key = Key { from_client: true, kind, user: None, client_id };
                (&mut self.figures(key).throttle_ms, known?)
            }
        };
        *figure = Some(figure.map_or(value, |other| other.max(value)));
        Some(())
    }

    fn figures(&mut self, key: Key) -> &mut Figures {
        self.series.entry(key).or_default()
    }

    /// A rate alone says too little: between bursts, a throttled consumer's is near zero.
    pub fn measurements(self, broker: Option<BrokerId>) -> impl Iterator<Item = Measurement> {
        self.series.into_iter().filter_map(move |(key, figures)| {
            Some(Measurement {
                reporter: if key.from_client { Reporter::Client } else { Reporter::Broker(broker) },
                kind: key.kind,
                user: key.user,
                client_id: key.client_id,
                throttle_ms: figures.throttle_ms?,
                rate: figures.rate,
            })
        })
    }
}

impl Key {
    fn of_broker(kind: Option<QuotaKind>, labels: &Labels) -> Option<Self> {
        // The exporter's older example rules let the user slip into this label.
        let resource = labels.get("resource").unwrap_or_default();
        let (resource, slipped) = resource.split_once(", user=").unwrap_or((resource, ""));
        let user = labels.get("user").unwrap_or(slipped);
        let user = (!user.is_empty()).then(|| percent_decode_str(user).decode_utf8_lossy().into());
        let (kind, client_id) = (kind.or_else(|| kind_named(resource))?, client_id(labels));
        // With neither, the series is the broker's as a whole.
        (user.is_some() || client_id.is_some()).then_some(Self {
            from_client: false,
            kind,
            user,
            client_id,
        })
    }
}

fn kind_named(name: &str) -> Option<QuotaKind> {
    QuotaKind::ALL.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(name))
}

fn client_id(labels: &Labels) -> Option<Name> {
    let mut spellings = ["client_id", "clientId", "clientid", "client-id", "client.id"].into_iter();
    spellings.find_map(|label| labels.get(label)).filter(|id| !id.is_empty()).map(unquoted)
}

/// Undoes `ObjectName.quote`, which Kafka applies to a client id with unusual characters.
fn unquoted(id: &str) -> Name {
    let Some(inner) = id.strip_prefix('"').and_then(|id| id.strip_suffix('"')) else {
        return id.into();
    };
    let mut chars = inner.chars();
    let unescaped = std::iter::from_fn(|| match chars.next()? {
        '\\' => chars.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped }),
        plain => Some(plain),
    });
    unescaped.collect::<String>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<String> {
        let page = Page::parse(text).unwrap();
        let broker = page.broker;
        let line = |it: Measurement| {
            let [user, client] = [it.user, it.client_id].map(|name| name.unwrap_or("-".into()));
            format!(
                "{:?} {:?} {user} {client} {} {:?}",
                it.reporter, it.kind, it.throttle_ms, it.rate
            )
        };
        page.measurements(broker).map(line).collect()
    }

    #[test]
    fn reads_a_broker_under_each_set_of_rules() {
        let page = r#"
            # TYPE kafka_server_Fetch_throttle_time untyped
            kafka_server_app_info_start_time_ms{id="3",} 1.7E12
            kafka_server_Fetch_throttle_time{client_id="a",} 9060.0
            kafka_server_Fetch_byte_rate{client_id="a",} 18.5
            kafka_server_Fetch_queue_size 1.0
            kafka_server_Fetch_byte_rate{client_id="rate-alone"} 5
            kafka_server_quota_throttle_time{resource="Produce",user="CN%3Db%20c",clientId=""} NaN
            kafka_server_quota_throttle_time{resource="Request, user=u",clientid="\"x:\\*\""} 7
            kafka_server_quota_throttle_time{resource="ControllerMutation",user="u"} 7"#;
        let expected = [
            "Broker(Some(3)) Fetch - a 9060 Some(18.5)",
            "Broker(Some(3)) Produce CN=b c - 0 None",
            "Broker(Some(3)) Request u x:* 7 None",
        ];
        assert_eq!(read(page), expected);
        assert_eq!(read(&page.replace('\n', "\r\n")), expected);
    }

    #[test]
    fn reads_clients_and_takes_their_nan_for_no_measurement() {
        let page = r#"
            kafka_consumer_consumer_fetch_manager_metrics_fetch_throttle_time_avg{client_id="jmx"} 610
            kafka_consumer_fetch_manager_fetch_throttle_time_avg{client_id="micro",spring_id="s",} 0.0
            kafka_consumer_fetch_manager_fetch_throttle_time_avg{client_id="idle"} NaN
            kafka_producer_produce_throttle_time_avg{client_id="p"} 12.5"#;
        let expected = [
            "Client Fetch - jmx 610 None",
            "Client Fetch - micro 0 None",
            "Client Produce - p 12.5 None",
        ];
        assert_eq!(read(page), expected);
    }

    #[test]
    fn refuses_another_page_and_a_damaged_series() {
        let kind = |text| Page::parse(text).unwrap_err().0;
        assert_eq!(kind("<html>jvm_threads 4"), FaultKind::NotFound);
        assert_eq!(kind("kafka_server_Fetch_throttle_time{client_id=\"a"), FaultKind::Malformed);
    }
}
