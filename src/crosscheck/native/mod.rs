//! An owning wrapper around one librdkafka client.
//!
//! It uses the C API, because rdkafka's safe one cannot describe KIP-848 groups or read all of a
//! group's commits, hides a broker that failed to list its groups, and has no address hook.

mod admin;
mod callbacks;

use std::ffi::{CStr, CString, c_char};
use std::ptr::NonNull;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::bindings as rd;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaType;

use self::callbacks::Shared;
use crate::config::{ConfigError, Settings};
use crate::model::EpochMs;

const MESSAGE_BYTES: usize = 512;

pub struct Librdkafka {
    /// Before `shared`, so that its threads have ended by the time that is dropped.
    client: Owned<rd::rd_kafka_t>,
    shared: Arc<Shared>,
    timeout: Duration,
    pub(super) reads_commits: bool,
}

/// An OAUTHBEARER token, obtained by us.
pub struct Token<'a> {
    pub value: &'a str,
    pub expires_at: EpochMs,
    pub extensions: &'a [(String, String)],
}

/// A pointer that librdkafka handed over, with the function that takes it back.
struct Owned<T> {
    pointer: NonNull<T>,
    destroy: unsafe extern "C" fn(*mut T),
}

impl Librdkafka {
    pub fn version() -> String {
        // SAFETY: the version is a static string.
        unsafe { text(rd::rd_kafka_version_str()) }
    }

    /// Only a consumer may read commits: librdkafka 2.16 crashes when OffsetFetch is answered with
    /// NOT_COORDINATOR and the client has no group. That consumer never subscribes, but it does
    /// look for a coordinator, which creates `__consumer_offsets` on a cluster that has none.
    pub fn new(
        settings: &Settings,
        token: Option<Token>,
        reads_commits: bool,
    ) -> Result<Self, ConfigError> {
        let mut config = ClientConfig::new();
        for (key, value) in settings.librdkafka_properties()? {
            config.set(key, value);
        }
        // Looking must create nothing and report nothing.
        config.set("allow.auto.create.topics", "false").set("enable.metrics.push", "false");
        let kind = if reads_commits {
            config.set("group.id", "laggard-cross-check").set("enable.auto.commit", "false");
            RDKafkaType::RD_KAFKA_CONSUMER
        } else {
            RDKafkaType::RD_KAFKA_PRODUCER
        };
        // The error's own words would quote the value, which may be a secret.
        let config = config.create_native_config().map_err(|error| match error {
            KafkaError::ClientConfig(_, _, key, _) => {
                refusal(&format!("it refuses the setting {key}"))
            }
            _ => refusal("a setting holds a NUL character"),
        })?;
        let shared = Arc::new(Shared::new(settings.address_map.clone()));
        let mut message = [0; MESSAGE_BYTES];
        // SAFETY: the copy of the configuration passes to the client on success, and is destroyed
        // here otherwise. `shared` outlives the client. `message` has the size that is stated.
        let client = unsafe {
            let copy = rd::rd_kafka_conf_dup(config.ptr());
            callbacks::install(copy, &shared);
            let client = rd::rd_kafka_new(kind, copy, message.as_mut_ptr(), MESSAGE_BYTES);
            Owned::new(client, destroy_client).ok_or_else(|| {
                rd::rd_kafka_conf_destroy(copy);
                refusal(&text(message.as_ptr()))
            })?
        };
        let client = Self { client, shared, timeout: settings.timeout, reads_commits };
        token.map_or(Ok(()), |token| client.set_token(&token))?;
        Ok(client)
    }

    fn set_token(&self, token: &Token) -> Result<(), ConfigError> {
        let c_string =
            |text: &str| CString::new(text).map_err(|_| refusal("the token holds a NUL character"));
        let value = c_string(token.value)?;
        let words = token.extensions.iter().flat_map(|(key, value)| [key, value]);
        let words = words.map(|word| c_string(word)).collect::<Result<Vec<_>, _>>()?;
        let mut extensions: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        let mut message = [0; MESSAGE_BYTES];
        // SAFETY: every string lives until the call returns, and librdkafka copies them.
        let error = unsafe {
            rd::rd_kafka_oauthbearer_set_token(
                self.client.get(),
                value.as_ptr(),
                token.expires_at,
                c"laggard".as_ptr(),
                extensions.as_mut_ptr(),
                extensions.len(),
                message.as_mut_ptr(),
                MESSAGE_BYTES,
            )
        };
        // The message would quote the token.
        match error {
            rd::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR => Ok(()),
            _ => Err(refusal("it refuses the OAUTHBEARER token, as expired or malformed")),
        }
    }
}

impl<T> Owned<T> {
    /// # Safety
    /// `pointer` is null, or is ours to pass to `destroy` once.
    unsafe fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        NonNull::new(pointer).map(|pointer| Self { pointer, destroy })
    }

    fn get(&self) -> *mut T {
        self.pointer.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: promised to `new`.
        unsafe { (self.destroy)(self.get()) }
    }
}

/// # Safety
/// `client` is live, and is not used again.
unsafe extern "C" fn destroy_client(client: *mut rd::rd_kafka_t) {
    // SAFETY: promised by the caller. It has joined no group, so it has none to leave.
    unsafe { rd::rd_kafka_destroy_flags(client, rd::RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE) }
}

/// # Safety
/// `pointer` is null, which gives empty text, or points to a C string.
unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: promised by the caller.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}

fn refusal(cause: &str) -> ConfigError {
    ConfigError(format!("cannot start librdkafka: {cause}"))
}
