//! Symbol names: who owns one, how patterns match it, how a fence spells it, how to show it.

mod fence;

pub use fence::{Fence, Namespace, fence_of, split_version, unfenced};
