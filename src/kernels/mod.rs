//! From AITER's source to plain libraries. The only code that knows of AITER.

mod batch;
mod built;
mod code_objects;
mod compile;
pub mod doctor;
mod download;
pub mod facade;
mod folder;
mod generate;
mod includes;
mod libraries;
mod ninja;
mod options;
mod outputs;
mod parallelism;
mod pipeline;
mod plan;
pub mod programs;
mod progress;
mod request;
mod shapes;
mod source;
mod toolchain;
mod tree;
mod units;

pub use built::{Built, BuiltLibrary, Served, Source};
pub use libraries::Form;
pub use options::BuildOptions;
pub use outputs::Output;
pub use pipeline::{build, plan};
pub use toolchain::Toolchain;
