//! A YAML document as a stream of events, read before anything is built from it.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use libyaml_rs as yaml;

pub enum Kind {
    Scalar { text: String, plain: bool },
    Alias(String),
    Sequence,
    Mapping,
    End,
}

pub struct Event {
    pub kind: Kind,
    pub line: u64,
    pub anchor: Option<String>,
    pub tag: Option<String>,
}

/// Ends at the first syntax error, which is left for the deserializer to describe.
pub struct Events<'text> {
    /// Boxed, since the parser points into itself.
    parser: Box<MaybeUninit<yaml::yaml_parser_t>>,
    text: PhantomData<&'text str>,
}

impl<'text> Events<'text> {
    pub fn new(text: &'text str) -> Option<Self> {
        let mut parser = Box::new_uninit();
        // SAFETY: the parser is initialised before use, never moves, and cannot outlive `text`.
        unsafe {
            if yaml::yaml_parser_initialize(parser.as_mut_ptr()).fail {
                return None;
            }
            let length = text.len() as u64;
            yaml::yaml_parser_set_input_string(parser.as_mut_ptr(), text.as_ptr(), length);
        }
        Some(Self { parser, text: PhantomData })
    }
}

impl Iterator for Events<'_> {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        loop {
            let mut raw = MaybeUninit::uninit();
            // SAFETY: the event is read only after a successful parse, then freed once.
            let (kind, event) = unsafe {
                if yaml::yaml_parser_parse(self.parser.as_mut_ptr(), raw.as_mut_ptr()).fail {
                    return None;
                }
                let read = (raw.assume_init_ref().type_, copy(raw.assume_init_ref()));
                yaml::yaml_event_delete(raw.as_mut_ptr());
                read
            };
            if event.is_some() || matches!(kind, yaml::YAML_STREAM_END_EVENT | yaml::YAML_NO_EVENT)
            {
                return event;
            }
        }
    }
}

impl Drop for Events<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` initialised it.
        unsafe { yaml::yaml_parser_delete(self.parser.as_mut_ptr()) }
    }
}

/// # Safety
/// `raw` must be a live event from the parser.
unsafe fn copy(raw: &yaml::yaml_event_t) -> Option<Event> {
    // SAFETY: the type says which part of the union holds, and its strings are null or end in NUL.
    unsafe {
        let text = |start: *mut u8| {
            (!start.is_null()).then(|| CStr::from_ptr(start.cast()).to_string_lossy().into_owned())
        };
        let none = std::ptr::null_mut();
        let (kind, anchor, tag) = match raw.type_ {
            yaml::YAML_SCALAR_EVENT => {
                let scalar = &raw.data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                let plain = scalar.style == yaml::YAML_PLAIN_SCALAR_STYLE;
                let text = String::from_utf8_lossy(bytes).into_owned();
                (Kind::Scalar { text, plain }, scalar.anchor, scalar.tag)
            }
            yaml::YAML_ALIAS_EVENT => (Kind::Alias(text(raw.data.alias.anchor)?), none, none),
            yaml::YAML_SEQUENCE_START_EVENT => {
                (Kind::Sequence, raw.data.sequence_start.anchor, raw.data.sequence_start.tag)
            }
            yaml::YAML_MAPPING_START_EVENT => {
                (Kind::Mapping, raw.data.mapping_start.anchor, raw.data.mapping_start.tag)
            }
            yaml::YAML_SEQUENCE_END_EVENT | yaml::YAML_MAPPING_END_EVENT => (Kind::End, none, none),
            _ => return None,
        };
        Some(Event { kind, line: raw.start_mark.line + 1, anchor: text(anchor), tag: text(tag) })
    }
}
