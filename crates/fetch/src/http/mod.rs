pub mod address;
mod challenge;
pub mod client;
pub mod endpoint;
pub mod guard;
pub mod message;
pub mod proxy;
pub mod tls;
