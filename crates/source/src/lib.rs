//! From where content lies to the files that are rendered, for the operator and the command line alike.

mod archive;
mod content;
mod images;
mod ocm;
mod web_server;

pub use archive::fetch_artifact;
pub use content::{Content, Source};
pub use images::lend_images;
pub use ocm::{LoneBlob, OcmPin, OcmResource};
pub use web_server::WebServer;
