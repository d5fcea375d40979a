//! The web console, in Chromium and over plain HTTP.

mod actions;
mod live;
mod safety;
mod screens;
pub mod support;

use serde_json::json;

use self::support::*;
use crate::harness::manifests::*;
use crate::harness::*;
