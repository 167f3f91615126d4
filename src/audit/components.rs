//! The third-party code that an audit recognises.

use serde::Deserialize;

use crate::error::Result;
use crate::policy::yaml;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    pub name: String,
    pub namespaces: Vec<String>,
    /// Constants that survive stripping.
    pub strings: Vec<String>,
    /// Environment variables through which a copy finds its files.
    #[serde(default)]
    pub variables: Vec<String>,
}

pub fn components() -> Result<Vec<Component>> {
    yaml::parse("components.yaml", include_str!("../../policies/components.yaml"))
}
