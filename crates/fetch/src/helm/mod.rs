//! Charts in repositories with an `index.yaml`.

mod chart;
mod index;

pub use chart::{CHART_LAYER, Chart, ChartSource, MAX_CHART_SIZE, OpenStore};
pub use index::{Index, Listing, Place};
