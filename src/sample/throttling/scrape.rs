//! Fetches metrics pages, and works out which broker each belongs to.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, timeout_at};
use ureq::http::Uri;

use super::metrics::Page;
use crate::client::Client;
use crate::client::transport::http::{Http, printable_url};
use crate::model::throttling::Measurement;
use crate::model::{Address, BrokerId, Fault, FaultKind, Reading};

/// A scrape makes the broker walk all its MBeans, and its figures are means over 30 s and more.
const BELIEVED_FOR: Duration = Duration::from_secs(5);
const MAX_PAGE_BYTES: u64 = 64 << 20;
const EACH_HOST: &str = "{host}";

type Scraped = (Arc<[Measurement]>, Vec<Fault>);

#[derive(Default)]
pub(super) struct Scraper {
    http: Option<Http>,
    last: Option<(Instant, Scraped)>,
}

/// One page to fetch.
struct Target {
    url: String,
    broker: Option<BrokerId>,
}

/// The error does not repeat the text, which may hold a password.
pub fn check_metrics_url(text: &str) -> Result<(), &'static str> {
    let uri = split_broker(text).1.replace(EACH_HOST, "host").parse::<Uri>().ok();
    uri.filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
        .map(drop)
        .ok_or("it is not a URL, such as http://kafka-1:9404/metrics or 1=http://localhost:9404")
}

impl Scraper {
    pub async fn read(&mut self, client: &Client, urls: &[String], deadline: Instant) -> Scraped {
        if urls.is_empty() {
            return Scraped::default();
        }
        if let Some((_, last)) = self.last.as_ref().filter(|it| it.0.elapsed() < BELIEVED_FOR) {
            return last.clone();
        }
        let http = &*(self.http)
            .get_or_insert_with(|| Http::new(client.settings().timeout, MAX_PAGE_BYTES));
        let brokers = client.brokers();
        let targets: Vec<_> = urls.iter().flat_map(|url| targets(url, &brokers)).collect();
        let pages = join_all(targets.iter().map(|it| fetch(http, &it.url, deadline))).await;

        let (mut measurements, mut faults) = (Vec::new(), Vec::new());
        for (target, page) in targets.iter().zip(pages) {
            match page {
                Ok(page) => {
                    let by_host = || only_broker_at(&target.url, &brokers);
                    let broker = target.broker.or(page.broker).or_else(by_host);
                    measurements.extend(page.measurements(broker));
                }
                Err(fault) => faults.push(fault),
            }
        }
        self.last.insert((Instant::now(), (measurements.into(), faults))).1.clone()
    }
}

fn split_broker(text: &str) -> (Option<BrokerId>, &str) {
    let text = text.trim();
    let numbered = text.split_once('=').and_then(|(id, url)| Some((Some(id.parse().ok()?), url)));
    numbered.unwrap_or((None, text))
}

fn targets(text: &str, brokers: &[(BrokerId, Address)]) -> Vec<Target> {
    let (broker, url) = split_broker(text);
    if !url.contains(EACH_HOST) {
        return vec![Target { url: url.to_owned(), broker }];
    }
    let named = brokers.iter().filter(|(id, _)| broker.is_none_or(|broker| broker == *id));
    let mut urls: Vec<_> = named.map(|(_, at)| url.replace(EACH_HOST, &url_host(at))).collect();
    urls.sort();
    urls.dedup();
    urls.into_iter().map(|url| Target { url, broker }).collect()
}

fn url_host(Address { host, .. }: &Address) -> String {
    if host.contains(':') { format!("[{host}]") } else { host.clone() }
}

fn only_broker_at(url: &str, brokers: &[(BrokerId, Address)]) -> Option<BrokerId> {
    let uri = url.parse::<Uri>().ok()?;
    let is_there = |at| uri.host().is_some_and(|host| host.eq_ignore_ascii_case(&url_host(at)));
    let mut there = brokers.iter().filter(|(_, at)| brokers.len() == 1 || is_there(at));
    there.next().filter(|_| there.next().is_none()).map(|&(id, _)| id)
}

async fn fetch(http: &Http, url: &str, deadline: Instant) -> Reading<Page> {
    let (http, owned, shown) = (http.clone(), url.to_owned(), printable_url(url));
    let fault = |kind, cause: &str| Fault::new(kind, format!("cannot use {shown}: {cause}"));
    let reading = tokio::task::spawn_blocking(move || Ok(Page::parse(&http.get(&owned)?)));
    let page: Reading<_> = match timeout_at(deadline, reading).await {
        Ok(Ok(page)) => page,
        _ => Err(fault(FaultKind::TimedOut, "no answer in time; raise --timeout")),
    };
    page?.map_err(|(kind, cause)| fault(kind, cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn brokers() -> Vec<(BrokerId, Address)> {
        (1..).zip(["a:1", "b:1", "b:2", "[::1]:1"].map(|at| at.parse().unwrap())).collect()
    }

    #[test]
    fn a_template_stands_for_each_host() {
        let urls =
            |text| targets(text, &brokers()).into_iter().map(|it| it.url).collect::<Vec<_>>();
        assert_eq!(urls("http://{host}:9/m"), ["http://[::1]:9/m", "http://a:9/m", "http://b:9/m"]);
        assert_eq!(urls("2=http://{host}:9/m?x=1"), ["http://b:9/m?x=1"]);
        assert_eq!(urls("http://c/m?x=1"), ["http://c/m?x=1"]);
    }

    #[test]
    fn a_host_names_a_broker_only_when_it_has_one() {
        let found = ["http://u:p@A:9", "http://b:9", "http://c", "http://[::1]:9"]
            .map(|url| only_broker_at(url, &brokers()));
        assert_eq!(found, [Some(1), None, None, Some(4)]);
    }
}
