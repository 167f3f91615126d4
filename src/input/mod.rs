//! Files, archives, wheels and folders, as named bytes.

mod ar;
pub mod container;
mod file;
mod library;
mod metered;

pub use file::{Bytes, map, touch};
pub use library::{Library, Member, is_archive};
pub use metered::TarMeter;
