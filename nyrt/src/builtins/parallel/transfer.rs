//! Copies a graph of values from a forked worker to its parent.
//!
//! Both run the same program, so class ids, layouts and the addresses of shared instances agree. The
//! message lists each object once, and refers to it by position, which preserves sharing and cycles.

use crate::builtins::date::Date;
use crate::builtins::prelude::*;
use crate::byte_buffer::Buffer;
use crate::error::{self, Exception};
use crate::layout::{ElementFormat, FINALISED, FINALISING, Header, IMMORTAL_COUNT, TAG_REF, Value};
use crate::metadata::{ClassKind, SlotKind};
use crate::object::{ErrorBox, Instance, JsonNumber, Key, Weak};
use crate::side_table::SideTable;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The tag and the payload of a value. The payload of an object is its position.
type Word = (u8, u64);

/// Each container owns the next `len` of the message's words.
#[derive(Serialize, Deserialize)]
enum Node {
    Text(String),
    SharedInstance {
        address: usize,
    },
    Instance {
        class: ClassId,
        flags: u8,
    },
    Array {
        format: i64,
        len: usize,
    },
    /// Its words alternate between a key and a value.
    Map {
        is_shaped: bool,
        len: usize,
    },
    /// It has one word: the target, or null.
    Weak,
    Error {
        kind: String,
        message: String,
    },
    Buffer(Vec<u8>),
    JsonNumber(String),
    Date(String),
}

#[derive(Serialize, Deserialize)]
enum Subject {
    /// The indices that the roots are the results for.
    Results(Vec<(usize, usize)>),
    /// The only root is the thrown value.
    Failure { index: usize, trace: Vec<u32>, omitted_frame_count: usize },
}

#[derive(Serialize, Deserialize)]
pub struct Message {
    subject: Subject,
    roots: Vec<Word>,
    nodes: Vec<Node>,
    words: Vec<Word>,
}

pub enum Outcome {
    Results(Vec<Range<usize>>, Vec<Owned>),
    Failure(Exception),
}

struct Encoder {
    message: Message,
    /// Keeps each object alive, so that its address stays unique.
    objects: Vec<Owned>,
    positions: SideTable<*mut Header, u64>,
}

/// The error is the position in `results` of one that cannot be copied. A TypeError is then pending.
pub fn encode_results(results: &Array, ranges: &[Range<usize>]) -> Result<Vec<u8>, usize> {
    let mut encoder =
        Encoder::new(Subject::Results(ranges.iter().map(|it| (it.start, it.end)).collect()));
    for (position, result) in results.iter().enumerate() {
        encoder.add_root(result).map_err(|PendingException| position)?;
    }
    Ok(encoder.finish())
}

pub fn encode_failure(index: usize, exception: &Exception) -> RuntimeResult<Vec<u8>> {
    let (trace, omitted_frame_count) = exception.get_trace();
    let mut encoder =
        Encoder::new(Subject::Failure { index, trace: trace.into(), omitted_frame_count });
    encoder.add_root(exception.value.clone())?;
    Ok(encoder.finish())
}

impl Encoder {
    fn new(subject: Subject) -> Encoder {
        let message = Message { subject, roots: Vec::new(), nodes: Vec::new(), words: Vec::new() };
        Encoder { message, objects: Vec::new(), positions: SideTable::default() }
    }

    fn finish(self) -> Vec<u8> {
        // The worker is about to exit.
        std::mem::forget(self.objects);
        postcard::to_vec(&self.message).expect("plain data always serialises")
    }

    fn add_root(&mut self, root: Owned) -> RuntimeResult<()> {
        let word = self.encode_value(root);
        self.message.roots.push(word);
        while let Some(object) = self.objects.get(self.message.nodes.len()).cloned() {
            let node = self.encode_object(&object)?;
            self.message.nodes.push(node);
        }
        Ok(())
    }

    fn encode_value(&mut self, value: Owned) -> Word {
        let Value { payload, tag } = value.raw();
        let add_object = || {
            self.objects.push(value.clone());
            self.objects.len() as u64 - 1
        };
        (
            tag as u8,
            value
                .header()
                .map_or(payload, |it| *self.positions.entry(it).or_insert_with(add_object)),
        )
    }

    /// Returns the number of `values`.
    fn add_words(&mut self, values: impl IntoIterator<Item = Owned>) -> usize {
        let old_len = self.message.words.len();
        for value in values {
            let word = self.encode_value(value);
            self.message.words.push(word);
        }
        self.message.words.len() - old_len
    }

    fn encode_object(&mut self, object: &Val) -> RuntimeResult<Node> {
        Ok(match object.view() {
            View::Str(text) => Node::Text(text.as_str().into()),
            View::Array(array) => Node::Array {
                format: array.get_format().to_word(),
                len: self.add_words(array.iter()),
            },
            View::Map(map) => {
                let entries = map.collect_keys().into_iter();
                let words =
                    entries.flat_map(|(_, index)| [map.key_at(index).into(), map.value_at(index)]);
                Node::Map { is_shaped: map.get_shape().is_some(), len: self.add_words(words) }
            }
            View::Instance(instance) if instance.class().kind != ClassKind::Plugin => {
                // SAFETY: the instance is alive.
                let Header { count, class, flags, .. } = unsafe { *instance.header() };
                if count >= IMMORTAL_COUNT / 2 && instance.slot(0).is_some() {
                    // Only this worker may have initialised its fields.
                    return Err(error::raise_with_type_name(
                        "a result of `parallelMap` cannot contain the shared instance of ",
                        object,
                    ));
                } else if count >= IMMORTAL_COUNT / 2 {
                    return Ok(Node::SharedInstance {
                        address: instance.header().expose_provenance(),
                    });
                }
                self.add_words((0..).map_while(|index| instance.slot(index)));
                Node::Instance { class, flags: flags & (FINALISED | FINALISING) }
            }
            _ if let Some(weak) = object.downcast::<Weak>() => {
                self.add_words([weak.upgrade().into()]);
                Node::Weak
            }
            _ if let Some(error) = object.downcast::<Native<ErrorBox>>() => Node::Error {
                kind: error.kind.as_str().into(),
                message: error.message.as_str().into(),
            },
            _ if let Some(buffer) = object.downcast::<Native<Buffer>>() => {
                Node::Buffer(buffer.bytes().to_vec())
            }
            _ if let Some(number) = object.downcast::<Native<JsonNumber>>() => {
                Node::JsonNumber(number.0.to_string())
            }
            _ if let Some(date) = object.downcast::<Native<Date>>() => {
                Node::Date(date.0.to_string())
            }
            _ => {
                return Err(error::raise_with_type_name(
                    "a result of `parallelMap` cannot contain a ",
                    object,
                ));
            }
        })
    }
}

impl Node {
    /// Returns the object without its contents. A weak reference is created later.
    unsafe fn create_object(&self) -> Owned {
        // SAFETY: the addresses, classes and formats are valid in this process too.
        unsafe {
            match *self {
                Node::Text(ref text) => text.as_str().into(),
                Node::SharedInstance { address } => Owned::from_borrowed(Value::object(
                    std::ptr::with_exposed_provenance_mut(address),
                )),
                Node::Instance { class, flags } => Instance::new_zeroed(class, flags).into(),
                Node::Array { format, len } => {
                    Array::with_format(ElementFormat::from_word(format), len).into()
                }
                Node::Map { .. } => Map::new().into(),
                Node::Weak => Owned::NULL,
                Node::Error { ref kind, ref message } => {
                    error::new_error(Str::new(kind), Str::new(message)).into()
                }
                Node::Buffer(ref bytes) => Native::new(Buffer::from_bytes(bytes.clone())).into(),
                Node::JsonNumber(ref digits) => {
                    Native::new(JsonNumber(digits.as_str().into())).into()
                }
                Node::Date(ref text) => {
                    Native::new(Date(text.parse().expect("a worker formatted it"))).into()
                }
            }
        }
    }

    fn count_words(&self) -> usize {
        match *self {
            Node::Instance { class, .. } => crate::state::get_class(class).slots.len(),
            Node::Array { len, .. } | Node::Map { len, .. } => len,
            Node::Weak => 1,
            _ => 0,
        }
    }
}

impl Message {
    pub fn parse(bytes: &[u8]) -> Message {
        postcard::from_bytes(bytes)
            .expect("a worker that exits with status 0 has sent a whole message")
    }

    pub fn get_failed_index(&self) -> Option<usize> {
        if let Subject::Failure { index, .. } = self.subject { Some(index) } else { None }
    }

    fn iter_contents(&self) -> impl Iterator<Item = (usize, &Node, &[Word])> {
        let mut words = &self.words[..];
        let nodes = self.nodes.iter().enumerate();
        nodes.map(move |(position, node)| {
            (position, node, words.split_off(..node.count_words()).unwrap_or_default())
        })
    }

    /// # Safety
    /// A fork of this process has encoded the message.
    pub unsafe fn decode(self) -> Outcome {
        // SAFETY: guaranteed by the caller.
        let mut objects: Vec<Owned> =
            self.nodes.iter().map(|node| unsafe { node.create_object() }).collect();
        let decode_word = |objects: &[Owned], &(tag, payload): &Word| match u64::from(tag) {
            TAG_REF => objects[payload as usize].clone(),
            // SAFETY: it is a scalar that the worker held.
            tag => unsafe { Owned::from_raw(Value { payload, tag }) },
        };
        for (position, _, words) in self.iter_contents().filter(|it| matches!(it.1, Node::Weak)) {
            let target = decode_word(&objects, &words[0]);
            objects[position] = Weak::for_target(&target)
                .or_else(|| Weak::for_target(&Owned::from(Array::new())))
                .into();
        }
        // An array of inline records copies the slots of its elements, so instances are filled first.
        for (position, _, words) in
            self.iter_contents().filter(|it| matches!(it.1, Node::Instance { .. }))
        {
            let instance =
                objects[position].downcast::<Instance>().expect("the node is an instance");
            for (slot, word) in instance.class().slots.iter().zip(words) {
                let value = decode_word(&objects, word);
                let code = |text: &Str| Owned::from(Char(text.as_str().chars().next()).code());
                let value = value
                    .downcast()
                    .filter(|_| slot.kind == SlotKind::Char)
                    .map(code)
                    .unwrap_or(value);
                // SAFETY: the slot is zeroed, and held this value in the worker.
                unsafe { instance.initialise_slot(slot, value) };
            }
        }
        for (position, node, words) in self.iter_contents() {
            match (node, objects[position].view()) {
                (Node::Array { .. }, View::Array(array)) => {
                    words.iter().for_each(|it| array.push(decode_word(&objects, it)))
                }
                (&Node::Map { is_shaped, .. }, View::Map(map)) => {
                    let insert = if is_shaped { Map::insert_column } else { Map::insert_new };
                    for entry in words.as_chunks::<2>().0 {
                        let [key, value] = entry.map(|word| decode_word(&objects, &word));
                        Key::with_value(&key, |key| insert(map, key, value));
                    }
                }
                _ => {}
            }
        }
        let mut roots: Vec<Owned> =
            self.roots.iter().map(|word| decode_word(&objects, word)).collect();
        match self.subject {
            Subject::Results(ranges) => {
                Outcome::Results(ranges.into_iter().map(|it| it.0..it.1).collect(), roots)
            }
            Subject::Failure { trace, omitted_frame_count, .. } => Outcome::Failure(
                Exception::from_parts(roots.pop().into(), (&trace, omitted_frame_count)),
            ),
        }
    }
}
