//! Refuses YAML that would cost too much to load, or that would load as something else than meant.

use std::collections::{HashMap, HashSet};

use super::events::{Event, Events, Kind};

const MAX_DEPTH: usize = 32;
/// A node counts as this many bytes besides its text.
const NODE_SIZE: usize = 8;
const MAX_EXPANDED_SIZE: usize = 8 << 20;

pub struct Fault {
    pub line: u64,
    pub cause: String,
    pub remedy: String,
}

/// A sequence or mapping that has not ended yet.
struct Open {
    anchor: Option<String>,
    size_before: usize,
    /// The keys so far, for a mapping.
    keys: Option<HashSet<String>>,
    children: usize,
}

#[derive(Default)]
struct Screen {
    open: Vec<Open>,
    anchors: HashSet<String>,
    anchored_sizes: HashMap<String, usize>,
    /// Of everything so far, with aliases expanded.
    size: usize,
}

type Refusal = (String, String);

fn refuse<T>(cause: impl Into<String>, remedy: impl Into<String>) -> Result<T, Refusal> {
    Err((cause.into(), remedy.into()))
}

pub fn screen(text: &str) -> Result<(), Fault> {
    let mut screen = Screen::default();
    Events::new(text).into_iter().flatten().try_for_each(|event| {
        let line = event.line;
        screen.take(event).map_err(|(cause, remedy)| Fault { line, cause, remedy })
    })
}

impl Screen {
    fn take(&mut self, event: Event) -> Result<(), Refusal> {
        if let Some(tag) = &event.tag {
            return refuse(format!("YAML reads `{tag}` as a tag"), "put the value in quotes");
        }
        if let Some(anchor) = &event.anchor
            && !self.anchors.insert(anchor.clone())
        {
            return refuse(format!("the anchor `&{anchor}` is defined twice"), "rename one");
        }
        if !matches!(event.kind, Kind::End) {
            self.place(&event.kind)?;
        }
        let size_before = self.size;
        self.size += NODE_SIZE;
        match event.kind {
            Kind::Scalar { text, .. } => {
                self.size += text.len();
                self.close(event.anchor, size_before);
            }
            Kind::Alias(name) => match self.anchored_sizes.get(&name) {
                Some(size) => self.size += size,
                None => {
                    return refuse(
                        format!(
                            "YAML reads `*{name}` as an alias, and no earlier value has that name"
                        ),
                        "put a pattern that starts with `*` in quotes",
                    );
                }
            },
            Kind::Sequence | Kind::Mapping => {
                let keys = matches!(event.kind, Kind::Mapping).then(HashSet::new);
                self.open.push(Open { anchor: event.anchor, size_before, keys, children: 0 });
            }
            Kind::End => {
                if let Some(ended) = self.open.pop() {
                    self.close(ended.anchor, ended.size_before);
                }
            }
        }
        if self.open.len() > MAX_DEPTH {
            return refuse(format!("nests deeper than the limit of {MAX_DEPTH}"), "flatten it");
        }
        if self.size > MAX_EXPANDED_SIZE {
            let cause = format!("expands past the limit of {} MiB", MAX_EXPANDED_SIZE >> 20);
            return refuse(cause, "use fewer aliases and entries");
        }
        Ok(())
    }

    /// Checks a node as the next child of its parent.
    fn place(&mut self, node: &Kind) -> Result<(), Refusal> {
        let Some(parent) = self.open.last_mut() else { return Ok(()) };
        parent.children += 1;
        let Kind::Scalar { text, plain } = node else { return Ok(()) };
        match &mut parent.keys {
            None if *plain && text.is_empty() => refuse("a list entry is empty", "remove it"),
            Some(keys) if parent.children % 2 == 1 => {
                if *plain && text.ends_with(':') {
                    return refuse(
                        format!(
                            "YAML reads the unquoted `{text}:` as a key, since it ends in a colon"
                        ),
                        format!("put it in quotes: \"{text}:\""),
                    );
                }
                if !keys.insert(text.clone()) {
                    return refuse(format!("the key `{text}` appears twice"), "merge the two");
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn close(&mut self, anchor: Option<String>, size_before: usize) {
        self.anchored_sizes.extend(anchor.map(|name| (name, self.size - size_before)));
    }
}
