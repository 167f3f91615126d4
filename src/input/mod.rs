//! Files, archives, wheels and folders, as named bytes.

mod ar;
pub mod container;
mod file;
mod library;

pub use file::{Bytes, map};
pub use library::{Library, Member, is_archive};
