//! What a frame of `top` costs at 100,000 rows against 50: `cargo bench --bench frames`.
//! A frame is drawn and compared with the one before, as in a terminal. It exits 1 over 2x.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::event::KeyCode;
use laggard::client::Client;
use laggard::config::Settings;
use laggard::demo::{Demo, Scenario, Shape};
use laggard::model::{Scope, Snapshot};
use laggard::sample::{Sampler, Wants};
use laggard::tui::{App, Event, Fold, Look, Moment};
use ratatui::Terminal;
use ratatui::backend::TestBackend;

const GOAL: f64 = 2.0;
const SAMPLES: i64 = 60;
const FRAMES: usize = 301;
const SIZES: [(u16, u16); 2] = [(80, 24), (200, 50)];

fn main() -> ExitCode {
    let shape = |groups, partitions_per_group| Shape {
        brokers: 3,
        groups,
        partitions_per_group,
        members: 5,
    };
    println!("{:<24} {:>9} {:>9}", "EACH SAMPLE", "FOLD", "ASSESS");
    let [one, fifty, large, tall] =
        [shape(1, 50), shape(50, 1), shape(2000, 50), shape(1, 100_000)].map(watch);
    // One group leaves a list of groups nearly empty, and fifty fill it as 2000 do.
    let cases = [
        ("groups, against 50 x 1", [&fifty, &large], None),
        ("brokers, against 50 x 1", [&fifty, &large], Some(KeyCode::Char('b'))),
        ("groups, 2000 x 50", [&one, &large], None),
        ("brokers, 2000 x 50", [&one, &large], Some(KeyCode::Char('b'))),
        ("group, 2000 x 50", [&one, &large], Some(KeyCode::Enter)),
        ("groups, 1 x 100000", [&one, &tall], None),
        ("group, 1 x 100000", [&one, &tall], Some(KeyCode::Enter)),
    ];
    println!(
        "\n{:<24} {:>7} {:>9} {:>9} {:>6} {:>9}",
        "FRAME", "SCREEN", "50 ROWS", "LARGE", "RATIO", "REBUILD"
    );
    let mut worst: f64 = 0.0;
    for ((name, moments, key), size) in
        cases.into_iter().flat_map(|case| SIZES.map(|size| (case, size)))
    {
        let [(small, _), (big, rebuild)] = measure(moments, key, size);
        let (ratio, screen) =
            (big.as_secs_f64() / small.as_secs_f64(), format!("{}x{}", size.0, size.1));
        println!("{name:<24} {screen:>7} {small:>9.1?} {big:>9.1?} {ratio:>5.2}x {rebuild:>9.1?}");
        worst = worst.max(ratio);
    }
    println!("\nworst ratio {worst:.2}x, goal {GOAL}x");
    if worst <= GOAL { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Two minutes of a cluster in which every partition is written to and falls behind.
fn watch(shape: Shape) -> Arc<Moment> {
    let demo = Demo::start(Scenario::shaped(shape)).expect("loopback is usable");
    let settings =
        Settings { timeout: Duration::from_secs(120), ..Settings::plaintext(demo.bootstrap()) };
    let mut sampler =
        Sampler::new(Client::new(settings).unwrap(), Scope::default(), Wants::default());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let first = runtime.block_on(sampler.sample());
    let rows: usize = first.groups.iter().map(|group| group.rows.len()).sum();
    assert_eq!(rows, shape.groups * shape.partitions_per_group);

    let (mut fold, origin) = (Fold::default(), Arc::default());
    let folds =
        (0..SAMPLES).map(|step| later(&first, step)).map(|sample| timed(|| fold.push(sample)));
    let folding = median(folds.collect());
    let assessing = median((0..5).map(|_| timed(|| drop(fold.moment(&origin)))).collect());
    let name = format!("{} x {}", shape.groups, shape.partitions_per_group);
    println!("{name:<24} {folding:>9.1?} {assessing:>9.1?}");
    Arc::new(fold.moment(&origin))
}

fn later(first: &Snapshot, step: i64) -> Snapshot {
    let (mut sample, clock) = (first.clone(), step * 2000);
    (sample.time, sample.clock) = (first.time + clock, clock);
    for log in sample.topics.iter_mut().flat_map(|topic| topic.logs.iter_mut().flatten()) {
        (log.end, log.read_at) = (log.end.clone().map(|end| end + 100 * step), clock);
    }
    for group in &mut sample.groups {
        group.read_at = clock;
        let commits = group.rows.iter_mut().filter_map(|row| row.commit.as_mut().ok()?.as_mut());
        commits.for_each(|commit| *commit += 80 * step);
    }
    sample
}

/// The median frame and the median rebuild after a sample. They take turns, to share any noise.
fn measure(
    moments: [&Arc<Moment>; 2],
    key: Option<KeyCode>,
    size: (u16, u16),
) -> [(Duration, Duration); 2] {
    let mut runs = moments.map(|moment| {
        let mut app = App::new(moment.clone(), Duration::from_secs(2), Look::default(), size);
        key.into_iter().for_each(|key| drop(app.update(Event::Key(key.into()), 0)));
        let rebuilds =
            (0..5).map(|_| timed(|| drop(app.update(Event::Sampled(moment.clone()), 0))));
        let rebuild = median(rebuilds.collect());
        (app, Terminal::new(TestBackend::new(size.0, size.1)).unwrap(), Vec::new(), rebuild)
    });
    for key in [KeyCode::Down, KeyCode::Up].into_iter().cycle().take(FRAMES) {
        for (app, terminal, frames, _) in &mut runs {
            frames.push(timed(|| {
                app.update(Event::Key(key.into()), 0);
                terminal.draw(|frame| app.draw(frame.buffer_mut())).unwrap();
            }));
        }
    }
    runs.map(|(_, _, frames, rebuild)| (median(frames), rebuild))
}

fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
