//! Bounds what the tar reader takes between entries: it keeps a long name of any length in memory.

use std::cell::Cell;
use std::io::{self, Read};

/// For one entry's headers and long names, and for the padding after the last.
const MAX_HEADERS_SIZE: u64 = 1 << 20;

pub struct TarMeter {
    left: Cell<u64>,
}

impl TarMeter {
    pub fn new() -> Self {
        Self { left: MAX_HEADERS_SIZE.into() }
    }

    pub fn archive<R: Read>(&self, stream: R) -> tar::Archive<impl Read> {
        tar::Archive::new(Metered { stream, left: &self.left })
    }

    /// Allows an entry's contents and what follows them. Returns the size of its headers.
    pub fn admit(&self, size: u64) -> u64 {
        MAX_HEADERS_SIZE.saturating_sub(self.left.replace(size.saturating_add(MAX_HEADERS_SIZE)))
    }
}

struct Metered<'a, R> {
    stream: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let left = self.left.get().checked_sub(count as u64);
        self.left.set(left.ok_or_else(|| io::Error::other("a header is over the limit of 1 MiB"))?);
        Ok(count)
    }
}
