//! The cluster, the ways to reach it and the programs. Each is made when a case first needs it.

use std::cell::{OnceCell, RefCell};
use std::ffi::OsStr;
use std::fs;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rig::{Cluster, Listener, Process, Proxy};
use tempfile::TempDir;

use crate::Options;
use crate::shape::{Shape, Size, Subject};
use crate::tool::Tool;

pub const BROKERS: i32 = 3;
pub const USER: &str = "bench";
pub const PASSWORD: &str = "bench-secret";
const ROUND_TRIP: Duration = Duration::from_millis(40);
const WARM_UP_RUNS: usize = 200;
const LONGEST_WARM_UP: Duration = Duration::from_secs(40);

/// How a tool reaches the brokers. It is given one address, unless said otherwise.
#[derive(Clone)]
pub enum Route {
    Loopback,
    /// Through the proxy, with no latency.
    Counted,
    Distant,
    DistantAllNamed,
    /// Distant, with TLS and SCRAM.
    Secure,
    /// Another cluster, by its address.
    Other(String),
}

impl Route {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Loopback | Self::Counted | Self::Other(_) => "loopback",
            Self::Distant => "40ms",
            Self::DistantAllNamed => "40ms-every-broker-named",
            Self::Secure => "40ms-tls-scram",
        }
    }

    pub fn is_distant(&self) -> bool {
        matches!(self, Self::Distant | Self::DistantAllNamed | Self::Secure)
    }
}

pub struct Lab<'a> {
    pub options: &'a Options,
    kafka: OnceCell<Cluster>,
    shape: RefCell<Shape>,
    laggard: OnceCell<PathBuf>,
    peer: OnceCell<PathBuf>,
    scratch: TempDir,
}

impl<'a> Lab<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            kafka: OnceCell::new(),
            shape: RefCell::new(Shape::new(options.seed)),
            laggard: OnceCell::new(),
            peer: OnceCell::new(),
            scratch: TempDir::with_prefix("laggard-bench-").expect("create a scratch directory"),
        }
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// At home in the scratch directory, with none of the user's settings.
    pub fn isolated(&self, program: impl AsRef<OsStr>) -> Command {
        rig::isolated(program, self.scratch())
    }

    pub fn laggard(&self) -> &Path {
        self.laggard.get_or_init(|| uncached(&self.options.binary))
    }

    pub fn peer(&self) -> &Path {
        self.peer.get_or_init(|| {
            let peer = self.scratch().join("peer");
            let mut go = Command::new("go");
            go.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../bench/peer"));
            go.args(["build", "-buildvcs=false", "-o"]).arg(&peer);
            Process::spawn(go).finish_within(Duration::from_secs(900)).expect_code(0);
            uncached(&peer)
        })
    }

    pub fn kafka(&self) -> &Cluster {
        self.kafka.get_or_init(|| {
            let scram = format!("SCRAM-SHA-256=[name={USER},password={PASSWORD}]");
            Cluster::builder()
                .brokers(BROKERS)
                .stock_jvm()
                .proxied()
                .listener(self.secure_listener())
                .format_args(&["--add-scram", &scram])
                .property("default.replication.factor", 1)
                .property("offsets.topic.num.partitions", 50)
                .property("broker.session.timeout.ms", 60_000)
                .property("num.network.threads", 3)
                .property("num.io.threads", 8)
                .start()
        })
    }

    /// Builds the shape if it is not there yet, and warms the brokers up on it.
    pub fn subject(&self, size: Size) -> Subject {
        if self.shape.borrow_mut().grow(self.kafka(), size) {
            let one = self.shape.borrow().subject(Size::One).options();
            let (all, one) = (Tool::laggard("lag"), Tool::laggard(&format!("lag {one}")));
            let peer = Tool::peer("");
            for turn in warm_up_turns() {
                self.run(&Route::Loopback, if turn % 10 == 0 { &peer } else { &all });
                self.run(&Route::Loopback, &one);
            }
        }
        self.shape.borrow().subject(size)
    }

    pub fn advance_shape(&self) {
        self.shape.borrow_mut().advance(self.kafka());
    }

    /// Sets a route up for one run: its bootstrap list, and the proxy that counts it.
    pub fn open(&self, route: &Route) -> (String, Option<&Proxy>) {
        let proxy = match route {
            Route::Other(address) => return (address.clone(), None),
            Route::Loopback => return (self.kafka().address(1), None),
            Route::Secure => self.kafka().proxy_of("SECURE"),
            _ => self.kafka().proxy(),
        };
        proxy.set_round_trip(if route.is_distant() { ROUND_TRIP } else { Duration::ZERO });
        proxy.take_counts();
        let all = matches!(route, Route::DistantAllNamed);
        (if all { proxy.bootstrap() } else { proxy.address(1) }, Some(proxy))
    }

    /// Also writes the files that its clients need.
    fn secure_listener(&self) -> Listener {
        let mut openssl = self.isolated("openssl");
        openssl.args(["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=bench"]);
        openssl.args(["-addext", "subjectAltName=IP:127.0.0.1"]);
        openssl.args(["-keyout", "key.pem", "-out", "certificate.pem"]);
        Process::spawn(openssl).finish().expect_code(0);
        let client = format!(
            "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-256\nsasl.username={USER}\n\
             sasl.password={PASSWORD}\nssl.ca.location=certificate.pem\n"
        );
        fs::write(self.scratch().join("secure.properties"), client).expect("write properties");

        let pem = |name| fs::read_to_string(self.scratch().join(name)).expect("openssl wrote it");
        let login = "org.apache.kafka.common.security.scram.ScramLoginModule required;";
        Listener::new("SECURE", "SASL_SSL")
            .proxied()
            .property("ssl.keystore.type", "PEM")
            .property("ssl.keystore.key", pem("key.pem"))
            .property("ssl.keystore.certificate.chain", pem("certificate.pem"))
            .property("sasl.enabled.mechanisms", "SCRAM-SHA-256")
            .property("scram-sha-256.sasl.jaas.config", login)
    }
}

pub fn warm_up_turns() -> impl Iterator<Item = usize> {
    let started = Instant::now();
    (0..WARM_UP_RUNS).take_while(move |_| started.elapsed() < LONGEST_WARM_UP)
}

/// Linux caches a file that was just written in large pieces, and counts each whole in the memory
/// of a program that runs from it. This makes the first run read it from disk, as an installed one is.
fn uncached(program: &Path) -> PathBuf {
    let path =
        program.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", program.display()));
    let file = fs::File::open(&path).expect("open the program");
    file.sync_all().expect("write the program to disk");
    // SAFETY: the descriptor is open, and the call touches no memory.
    let error = unsafe { libc::posix_fadvise(file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) };
    assert_eq!(error, 0, "drop {} from the page cache", path.display());
    path
}
