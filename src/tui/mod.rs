//! `laggard top`. `app` turns events into state and effects, `views` only draw, and `run` is
//! the only I/O.

mod app;
mod keys;
mod moment;
mod page;
mod reset;
mod run;
mod usages;
mod views;
mod widgets;

pub use app::{App, Effect, Event, Order};
pub use moment::{Fold, Moment, Origin};
pub use page::{Answer, Question};
pub use run::{Cluster, Connect, Console, Feed, Recording, run};
pub use widgets::Look;
