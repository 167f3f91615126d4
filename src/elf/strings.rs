//! Reads names from a string table, within limits that keep the work in step with the file's size.

use super::Fault;
use crate::input::touch;

pub const MAX_NAME_LENGTH: usize = 1 << 20;
/// Names may share bytes, so a small file could otherwise spell out gigabytes.
pub const MAX_NAME_REUSE: usize = 16;

const CACHE_LINE: usize = 64;
const CACHE_SIZE: usize = 4 << 20;

pub struct Strings<'a> {
    table: &'a [u8],
    allowance: usize,
}

impl<'a> Strings<'a> {
    pub fn new(table: &'a [u8], file_size: usize) -> Self {
        // Names are looked up in no order. One pass brings a small table into the cache far sooner.
        if table.len() <= CACHE_SIZE {
            touch(table.iter().step_by(CACHE_LINE));
        }
        Self { table, allowance: file_size.saturating_mul(MAX_NAME_REUSE) }
    }

    #[inline(always)]
    pub fn get(&mut self, offset: u64) -> Result<&'a [u8], Fault> {
        if offset == 0 {
            return Ok(&[]);
        }
        let rest = usize::try_from(offset).ok().and_then(|offset| self.table.get(offset..));
        let Some(name) = rest.and_then(|rest| Some(&rest[..memchr::memchr(0, rest)?])) else {
            return Err(Fault::damaged("a name lies outside its string table"));
        };
        if name.len() > MAX_NAME_LENGTH {
            return Err(Fault::NameTooLong);
        }
        match self.allowance.checked_sub(name.len()) {
            Some(left) => self.allowance = left,
            None => return Err(Fault::NamesOverlap),
        }
        Ok(name)
    }
}
