//! audit

pub mod fenced;
