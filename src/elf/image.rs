//! The tables that a dynamic segment points to, found by address as the loader finds them.

use super::consts::*;
use super::encoding::{Encoding, slice};
use super::records::SegmentHeader;
use super::strings::Strings;
use super::{Fault, File, Version};

pub struct Image<'a> {
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    pub machine: u16,
    /// The dynamic segment's tags and values.
    pub entries: Vec<(u64, u64)>,
    /// Each loaded segment's address and bytes.
    loaded: Vec<(u64, &'a [u8])>,
}

impl<'a> Image<'a> {
    /// None for a file with no dynamic segment.
    pub fn load(file: &File<'a>, segments: &[SegmentHeader]) -> Result<Option<Self>, Fault> {
        let mut loaded = Vec::new();
        for segment in segments.iter().filter(|s| s.kind == PT_LOAD && s.file_size > 0) {
            let data = slice(file.bytes, segment.offset, segment.file_size);
            let data = data.ok_or_else(|| Fault::damaged("a segment runs past its end"))?;
            loaded.push((segment.address, data));
        }
        if loaded.is_empty() {
            return Err(Fault::damaged("it has no segment to load"));
        }
        let Some(dynamic) = segments.iter().rfind(|segment| segment.kind == PT_DYNAMIC) else {
            return Ok(None);
        };
        let (encoding, machine) = (file.target.encoding, file.target.machine);
        let mut image = Self { bytes: file.bytes, encoding, machine, entries: Vec::new(), loaded };
        for record in image.at(dynamic.address)?.chunks_exact(2 * encoding.word_size()) {
            let mut reader = encoding.reader(record);
            match (reader.word(), reader.word()) {
                (DT_NULL, _) => return Ok(Some(image)),
                entry => image.entries.push(entry),
            }
        }
        Err(Fault::damaged("its dynamic segment has no end"))
    }

    /// From `address` to the end of its segment.
    fn at(&self, address: u64) -> Result<&'a [u8], Fault> {
        let within = |&(start, data): &(u64, &'a [u8])| {
            let offset = usize::try_from(address.checked_sub(start)?).ok()?;
            data.get(offset..).filter(|rest| !rest.is_empty())
        };
        let found = self.loaded.iter().rev().find_map(within);
        found.ok_or_else(|| Fault::damaged(format!("no segment holds the table at {address:#x}")))
    }

    /// Of several entries with one tag, the loader takes the last.
    pub fn value(&self, tag: u64) -> Option<u64> {
        self.entries.iter().rfind(|entry| entry.0 == tag).map(|entry| entry.1)
    }

    pub fn table(&self, tag: u64) -> Result<Option<&'a [u8]>, Fault> {
        self.value(tag).map(|address| self.at(address)).transpose()
    }

    /// Empty when the file has no such table.
    pub fn sized_table(&self, tag: u64, size_tag: u64) -> Result<&'a [u8], Fault> {
        match self.value(size_tag) {
            None | Some(0) => Ok(&[]),
            Some(size) => self.table(tag)?.and_then(|rest| slice(rest, 0, size)).ok_or_else(|| {
                Fault::damaged(format!("the table of dynamic tag {tag} runs past its segment"))
            }),
        }
    }

    /// The symbol index and type of each relocation that names a symbol.
    pub fn symbol_relocations(&self) -> Result<Vec<(u32, u32)>, Fault> {
        let word = self.encoding.word_size();
        let plt_words = if self.value(DT_PLTREL) == Some(DT_REL) { 2 } else { 3 };
        let tables =
            [(DT_REL, DT_RELSZ, 2), (DT_RELA, DT_RELASZ, 3), (DT_JMPREL, DT_PLTRELSZ, plt_words)];
        let mut found = Vec::new();
        for (tag, size_tag, words) in tables {
            let records = self.sized_table(tag, size_tag)?.chunks_exact(words * word);
            let relocations = records.map(|record| {
                let mut info = self.encoding.reader(&record[word..]);
                match (self.encoding.is_64, self.machine) {
                    (true, EM_MIPS) => (info.u32(), 0),
                    (true, _) => split(info.u64(), 32),
                    (false, _) => split(info.word(), 8),
                }
            });
            found.extend(relocations.filter(|&(symbol, _)| symbol != 0));
        }
        Ok(found)
    }

    /// How many symbols the hash tables reach.
    pub fn hashed_symbol_count(&self) -> Result<usize, Fault> {
        let system_v = self.table(DT_HASH)?.map(|table| {
            let mut reader = self.encoding.reader(table);
            let is_wide = self.machine == EM_S390;
            let mut entry = || if is_wide { reader.word() } else { reader.u32().into() };
            let (_buckets, chains) = (entry(), entry());
            chains as usize
        });
        let gnu = self.table(DT_GNU_HASH)?.map(|table| {
            self.gnu_hashed_count(table).ok_or_else(|| Fault::damaged("its hash table has no end"))
        });
        system_v.max(gnu.transpose()?).ok_or_else(|| Fault::damaged("it has no hash table"))
    }

    /// The symbols are sorted by bucket, so the last bucket's chain ends at the last symbol.
    fn gnu_hashed_count(&self, table: &[u8]) -> Option<usize> {
        let mut header = self.encoding.reader(table);
        let [buckets, first, bloom_words] = [(); 3].map(|()| header.u32() as usize);
        let after_bloom = table.get(16 + bloom_words * self.encoding.word_size()..)?;
        let (buckets, chains) = after_bloom.split_at_checked(buckets * 4)?;
        let last_chain = self.encoding.u32s(buckets).max()? as usize;
        if last_chain == 0 {
            return Some(first);
        }
        let chain = chains.get(last_chain.checked_sub(first)? * 4..)?;
        Some(last_chain + self.encoding.u32s(chain).position(|hash| hash & 1 == 1)? + 1)
    }

    /// The versions defined and needed, each with the number by which symbols refer to it.
    pub fn versions(&self, names: &mut Strings<'a>) -> Result<Vec<(u16, Version<'a>)>, Fault> {
        let mut versions = Vec::new();
        for definition in self.linked_list(self.table(DT_VERDEF)?, 20)? {
            let mut r = self.encoding.reader(definition);
            let (_revision, flags, number, _count, _hash) =
                (r.u16(), r.u16(), r.u16(), r.u16(), r.u32());
            let name = skip(definition, r.u32(), 8)?;
            let name = names.get(self.encoding.reader(name).u32().into())?;
            if flags & VER_FLG_BASE == 0 {
                versions.push((number & !VERSYM_HIDDEN, Version { name, needed_from: None }));
            }
        }
        for library in self.linked_list(self.table(DT_VERNEED)?, 16)? {
            let mut r = self.encoding.reader(library);
            let (_revision, _count) = (r.u16(), r.u16());
            let needed_from = Some(names.get(r.u32().into())?);
            for need in self.linked_list(Some(skip(library, r.u32(), 16)?), 16)? {
                let mut r = self.encoding.reader(need);
                let (_hash, _flags, number) = (r.u32(), r.u16(), r.u16());
                let name = names.get(r.u32().into())?;
                versions.push((number & !VERSYM_HIDDEN, Version { name, needed_from }));
            }
            if versions.len() > usize::from(VERSYM_HIDDEN) {
                return Err(Fault::damaged("it has more versions than can be numbered"));
            }
        }
        Ok(versions)
    }

    /// Records of `size` bytes, whose last field is the distance to the next or zero.
    fn linked_list(&self, first: Option<&'a [u8]>, size: usize) -> Result<Vec<&'a [u8]>, Fault> {
        let mut records = Vec::new();
        let mut next = first.map(|first| skip(first, 0, size)).transpose()?;
        while let Some(record) = next {
            records.push(record);
            next = match self.encoding.reader(&record[size - 4..]).u32() {
                0 => None,
                distance => Some(skip(record, distance, size)?),
            };
        }
        Ok(records)
    }
}

fn split(info: u64, type_bits: u32) -> (u32, u32) {
    ((info >> type_bits) as u32, (info & ((1 << type_bits) - 1)) as u32)
}

/// What follows `distance`, which must hold a version record of `size` bytes.
fn skip(bytes: &[u8], distance: u32, size: usize) -> Result<&[u8], Fault> {
    let rest = bytes.get(distance as usize..).filter(|rest| rest.len() >= size);
    rest.ok_or_else(|| Fault::damaged("its symbol versions run past their segment"))
}
