//! What librdkafka's threads call: the address map, and a log that keeps the latest trouble.

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::{Arc, Mutex};

use rdkafka::bindings as rd;

use super::text;
use crate::config::AddressMap;
use crate::model::Address;

pub(super) struct Shared {
    address_map: AddressMap,
    /// A request that cannot connect only times out. This has the reason.
    pub last_failure: Mutex<Option<String>>,
}

/// `struct addrinfo`, which is only passed along.
type AddrInfo = c_void;
type Resolver = unsafe extern "C" fn(
    *const c_char,
    *const c_char,
    *const AddrInfo,
    *mut *mut AddrInfo,
    *mut c_void,
) -> c_int;

unsafe extern "C" {
    /// Part of librdkafka's API that rdkafka's bindings leave out.
    fn rd_kafka_conf_set_resolve_cb(conf: *mut rd::rd_kafka_conf_t, resolver: Resolver);
    fn getaddrinfo(
        host: *const c_char,
        port: *const c_char,
        hints: *const AddrInfo,
        found: *mut *mut AddrInfo,
    ) -> c_int;
    fn freeaddrinfo(found: *mut AddrInfo);
}

impl Shared {
    pub fn new(address_map: AddressMap) -> Self {
        Self { address_map, last_failure: Mutex::new(None) }
    }
}

/// # Safety
/// `conf` is a live configuration, and `shared` outlives the client made from it.
pub(super) unsafe fn install(conf: *mut rd::rd_kafka_conf_t, shared: &Arc<Shared>) {
    // SAFETY: promised by the caller. The callbacks only ever take shared references.
    unsafe {
        rd::rd_kafka_conf_set_opaque(conf, Arc::as_ptr(shared).cast_mut().cast());
        rd::rd_kafka_conf_set_log_cb(conf, Some(log));
        rd_kafka_conf_set_resolve_cb(conf, resolve);
    }
}

unsafe extern "C" fn log(
    client: *const rd::rd_kafka_t,
    _level: c_int,
    facility: *const c_char,
    line: *const c_char,
) {
    // SAFETY: librdkafka passes its client and two C strings, and `install` set the opaque.
    let (shared, facility, line) =
        unsafe { (&*rd::rd_kafka_opaque(client).cast::<Shared>(), text(facility), text(line)) };
    if facility == "FAIL"
        && let Ok(mut last) = shared.last_failure.lock()
    {
        // It begins with the thread's name in brackets.
        *last = Some(line.split_once("]: ").map_or(&*line, |(_, rest)| rest).to_owned());
    }
}

/// Looks up the address that the map gives. With no host, frees an earlier answer.
unsafe extern "C" fn resolve(
    host: *const c_char,
    port: *const c_char,
    hints: *const AddrInfo,
    found: *mut *mut AddrInfo,
    shared: *mut c_void,
) -> c_int {
    // SAFETY: the arguments are those of getaddrinfo(3), or `found` holds what that gave us
    // earlier. `install` set the opaque.
    unsafe {
        if host.is_null() {
            freeaddrinfo(*found);
            return 0;
        }
        let mapped = text(port).parse().ok().and_then(|port| {
            let map = &(*shared.cast::<Shared>()).address_map;
            let to = map.route(&Address { host: text(host), port });
            CString::new(to.host).ok().zip(CString::new(to.port.to_string()).ok())
        });
        let (host, port) =
            mapped.as_ref().map_or((host, port), |to| (to.0.as_ptr(), to.1.as_ptr()));
        getaddrinfo(host, port, hints, found)
    }
}
