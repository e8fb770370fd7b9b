//! Tables, charts and text, drawn on any size of screen. They know nothing of pages or keys.

mod canvas;
pub mod chart;
pub mod heat;
mod look;
pub mod prose;
pub mod style;
pub mod table;
mod value;

pub use canvas::{Canvas, width};
pub use look::Look;
pub use value::Value;
