//! Precedence: flags, then `LAGGARD_*` variables, then the context.

use std::path::Path;

use super::contexts::{Context, Contexts};
use super::key::{Area, Key};
use super::properties::{Entry, Properties, split_assignment};
use super::sasl::Sasl;
use super::secret::printable_url;
use super::time::parse_timeout;
use super::tls::Tls;
use super::{ConfigError, ConnectionArgs, Provenance, Settings, properties_file};
use crate::model::Address;

const BOOTSTRAP_VARIABLE: &str = "LAGGARD_BOOTSTRAP_SERVER";
const FILE_VARIABLE: &str = "LAGGARD_COMMAND_CONFIG";
const MAP_VARIABLE: &str = "LAGGARD_ADDRESS_MAP";
const CONTEXT_VARIABLE: &str = "LAGGARD_CONTEXT";
const TIMEOUT_VARIABLE: &str = "LAGGARD_TIMEOUT";

/// With `--demo`, nothing outside the flags is read, and `bootstrap` is for the caller to fill.
pub fn resolve(args: &ConnectionArgs) -> Result<Settings, ConfigError> {
    let mut resolver = Resolver {
        args,
        properties: Properties::default(),
        settings: Settings::plaintext(Vec::new()),
    };
    resolver.settings.verbose = args.verbose;
    if args.demo {
        if args.bootstrap_server.is_some() || args.context.is_some() {
            return Err(ConfigError(
                "--demo is a cluster of its own; drop it, or drop -b and --context".to_owned(),
            ));
        }
        resolver.settings.timeout = args.timeout.unwrap_or(resolver.settings.timeout);
        return Ok(resolver.settings);
    }
    resolver.add_flags_and_variables()?;
    let contexts = Contexts::load()?;
    let context = resolver.choose_context(&contexts)?;
    if let Some((name, context)) = context {
        resolver.add_context(name, context, &contexts)?;
    }
    resolver.set_bootstrap(context, &contexts)?;
    resolver.set_address_map_and_timeout(context)?;
    resolver.set_security()?;
    Ok(resolver.settings)
}

/// Addresses with commas between them. Like Kafka, it skips a listener name such as `SSL://`.
pub fn parse_bootstrap(list: &str) -> Result<Vec<Address>, String> {
    if list.contains(['@', '=']) {
        return Err("it takes HOST:PORT only; credentials go in --command-config or -X".to_owned());
    }
    let items = list.split([',', ' ']).filter(|item| !item.trim().is_empty());
    let addresses =
        items.map(|item| item.split_once("://").map_or(item, |(_, address)| address).parse());
    let addresses = addresses.collect::<Result<Vec<_>, _>>()?;
    if addresses.is_empty() {
        Err("it has no address; give HOST:PORT".to_owned())
    } else {
        Ok(addresses)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

struct Resolver<'a> {
    args: &'a ConnectionArgs,
    properties: Properties,
    settings: Settings,
}

type Chosen<'a> = Option<(&'a str, &'a Context)>;

impl Resolver<'_> {
    fn note(&mut self, setting: &str, value: impl Into<String>, source: impl Into<String>) {
        self.settings.provenance.push(Provenance::new(setting, value, source));
    }

    /// A variable that could lead elsewhere, which `--context` therefore shuts out.
    fn redirecting_variable(&mut self, name: &str) -> Option<String> {
        let value = variable(name)?;
        if self.args.context.is_some() {
            self.note(name, "(ignored, because --context is given)", "environment");
            return None;
        }
        Some(value)
    }

    fn add_flags_and_variables(&mut self) -> Result<(), ConfigError> {
        let mut flags = Vec::new();
        for assignment in &self.args.properties {
            let (name, value) = split_assignment("-X", assignment)?;
            flags.push(Entry::new(name, value, "-X"));
        }
        if let Some(list) = &self.args.bootstrap_server {
            // An empty list, from an unset shell variable, must not fall through to another cluster.
            parse_bootstrap(list)
                .map_err(|cause| ConfigError(format!("--bootstrap-server: {cause}")))?;
            flags.push(Entry::new("bootstrap.servers", list, "--bootstrap-server"));
        }
        self.properties.add_weaker(flags)?;
        if let Some(path) = &self.args.command_config {
            self.properties.add_weaker(properties_file::read(path)?)?;
        }

        let spelt = |(name, _): (&'static str, _)| {
            (name, format!("LAGGARD_{}", name.to_uppercase().replace('.', "_")))
        };
        let names =
            Key::names().map(spelt).chain([("bootstrap.servers", BOOTSTRAP_VARIABLE.to_owned())]);
        let variables = names.filter_map(|(name, variable)| {
            Some(Entry::new(name, self.redirecting_variable(&variable)?, format!("${variable}")))
        });
        let variables = variables.collect();
        self.properties.add_weaker(variables)?;
        if let (None, Some(path)) =
            (&self.args.command_config, self.redirecting_variable(FILE_VARIABLE))
        {
            let from_variable = |error| ConfigError(format!("${FILE_VARIABLE}: {error}"));
            self.properties
                .add_weaker(properties_file::read(Path::new(&path)).map_err(from_variable)?)?;
        }
        Ok(())
    }

    fn bootstrap(&self) -> Result<Option<Vec<Address>>, ConfigError> {
        let list = self.properties.get(Key::Bootstrap);
        list.map(|list| parse_bootstrap(list.text()).map_err(|cause| list.error(cause))).transpose()
    }

    /// A context that is only the default does not lend its credentials to another address.
    fn choose_context<'c>(&mut self, contexts: &'c Contexts) -> Result<Chosen<'c>, ConfigError> {
        let (name, source) =
            match (&self.args.context, variable(CONTEXT_VARIABLE), &contexts.current) {
                (Some(name), ..) => (name.clone(), "--context".to_owned()),
                (None, Some(name), _) => (name, format!("${CONTEXT_VARIABLE}")),
                (None, None, Some(name)) => (name.clone(), contexts.path.display().to_string()),
                (None, None, None) => return Ok(None),
            };
        let (name, context) =
            contexts.get(&name).map_err(|error| ConfigError(format!("{source}: {error}")))?;
        if let (None, Some(given)) = (&self.args.context, self.bootstrap()?)
            && !context.lists_any(&given, contexts)
        {
            self.note(
                "context",
                format!("({name} is not used, because another address is given)"),
                source,
            );
            return Ok(None);
        }
        self.note("context", name, source);
        Ok(Some((name, context)))
    }

    fn add_context(
        &mut self,
        name: &str,
        context: &Context,
        contexts: &Contexts,
    ) -> Result<(), ConfigError> {
        let source = format!("context {name}");
        for entries in context.layers(&source, contexts)? {
            self.properties.add_weaker(entries)?;
        }
        if context.read_only {
            self.note("read_only", "true", &source);
        }
        if let Some(id) = &context.cluster_id {
            self.note("cluster_id", id, &source);
        }
        for url in &context.metrics_urls {
            self.note("metrics_urls", printable_url(url), &source);
        }
        self.settings.read_only = context.read_only;
        self.settings.cluster_id.clone_from(&context.cluster_id);
        self.settings.metrics_urls.clone_from(&context.metrics_urls);
        Ok(())
    }

    fn set_bootstrap(
        &mut self,
        context: Chosen<'_>,
        contexts: &Contexts,
    ) -> Result<(), ConfigError> {
        let bootstrap = self.bootstrap()?.ok_or_else(|| {
            ConfigError(match context {
                Some((name, _)) => format!("context {name:?} has no address; add bootstrap_servers to it, or give -b HOST:PORT"),
                None => "no cluster is named; give -b HOST:PORT or --context NAME, or try --demo".to_owned(),
            })
        })?;
        self.settings.label = match context {
            Some((name, context)) if context.lists_any(&bootstrap, contexts) => name.to_owned(),
            Some((name, _)) => format!("{name} via {}", bootstrap[0]),
            None => bootstrap[0].to_string(),
        };
        self.settings.bootstrap = bootstrap;
        Ok(())
    }

    fn set_address_map_and_timeout(&mut self, context: Chosen<'_>) -> Result<(), ConfigError> {
        let (mut maps, mut timeout) = (Vec::new(), None);
        if let Some((name, context)) = context {
            maps.extend(
                context.address_map.iter().map(|rules| (rules.clone(), format!("context {name}"))),
            );
            timeout = context.timeout.clone().map(|text| (text, format!("context {name}")));
        }
        maps.extend(
            self.redirecting_variable(MAP_VARIABLE)
                .map(|rules| (rules, format!("${MAP_VARIABLE}"))),
        );
        maps.extend(
            self.args.address_map.iter().map(|rules| (rules.clone(), "--address-map".to_owned())),
        );
        for (rules, source) in maps {
            self.settings
                .address_map
                .add(&rules)
                .map_err(|cause| ConfigError(format!("{source}: {cause}")))?;
            self.note("address_map", rules, source);
        }

        let timeout = variable(TIMEOUT_VARIABLE)
            .map(|text| (text, format!("${TIMEOUT_VARIABLE}")))
            .or(timeout);
        let (timeout, source) = match (self.args.timeout, timeout) {
            (Some(timeout), _) => (timeout, "--timeout".to_owned()),
            (None, Some((text, source))) => (
                parse_timeout(&text)
                    .map_err(|cause| ConfigError(format!("timeout ({source}): {cause}")))?,
                source,
            ),
            (None, None) => (self.settings.timeout, "default".to_owned()),
        };
        self.settings.timeout = timeout;
        self.note("timeout", humantime::format_duration(timeout).to_string(), source);
        Ok(())
    }

    fn set_security(&mut self) -> Result<(), ConfigError> {
        let protocols = [
            ("PLAINTEXT", (false, false)),
            ("SSL", (true, false)),
            ("SASL_PLAINTEXT", (false, true)),
            ("SASL_SSL", (true, true)),
        ];
        let (tls, sasl) = match self.properties.get(Key::Protocol) {
            Some(protocol) => protocol.one_of(&protocols)?,
            None => {
                self.refuse_accidental_plaintext()?;
                self.note("security.protocol", "PLAINTEXT", "default");
                (false, false)
            }
        };
        let in_use = |area| match area {
            Area::Tls => tls,
            Area::Sasl => sasl,
            Area::AnyConnection => true,
        };
        let Self { properties, settings, .. } = self;
        properties.refuse_unsupported(in_use)?;
        settings.sasl = sasl.then(|| Sasl::from(properties)).transpose()?;
        settings.tls = tls.then(|| Tls::from(properties)).transpose()?;
        if let Some(id) = properties.text(Key::ClientId) {
            settings.client_id = id;
        }
        settings.provenance.extend(properties.provenance(in_use));
        Ok(())
    }

    /// Kafka would ignore the stores and credentials, and connect in the clear.
    fn refuse_accidental_plaintext(&self) -> Result<(), ConfigError> {
        let keys = [
            Key::Jaas,
            Key::Mechanism,
            Key::Username,
            Key::Password,
            Key::Trust,
            Key::IdentityStore,
            Key::Chain,
        ];
        let secure_scheme = self
            .properties
            .get(Key::Bootstrap)
            .filter(|list| list.text().to_uppercase().contains("SSL://"));
        match keys.into_iter().find_map(|key| self.properties.get(key)).or(secure_scheme) {
            Some(property) => Err(property.error("it has no effect while security.protocol is unset; set that to SSL, SASL_SSL, SASL_PLAINTEXT or PLAINTEXT")),
            None => self.properties.refuse_unsupported(|_| true),
        }
    }
}
