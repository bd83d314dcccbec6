//! Converts a value to text, for `print`, `+`, `join` and `toString`.
//!
//! Invariant: nested values are traversed with an explicit stack. Only user code recurses, and the
//! hook that calls it checks the stack limit.

use crate::error::RuntimeResult;
use crate::future::{Future, FutureStatus};
use crate::hooks;
use crate::layout::Header;
use crate::metadata::ClassKind;
use crate::object::{Instance, Native, Object, Str, Strong, Weak, format_bool, native};
use crate::side_table::SideTable;
use crate::value::{Owned, Val, View};

#[inline]
pub fn format_value(value: &Val) -> RuntimeResult<Strong<Str>> {
    match value.view() {
        View::Str(text) => Ok(text.retain()),
        View::Int(value) => Ok(Str::from_int(value)),
        View::Float(value) => Ok(Str::from_float(value)),
        _ => {
            let mut text = Str::empty().retain();
            append_value_slow(&mut text, value)?;
            Ok(text)
        }
    }
}

/// Appends the text of `value`.
#[inline(always)]
pub fn append_value(out: &mut Strong<Str>, value: &Val) -> RuntimeResult<()> {
    match value.view() {
        View::Str(text) => out.push(text),
        View::Int(value) => out.push_int(value),
        View::Float(value) => out.push_float(value),
        _ => append_value_slow(out, value)?,
    }
    Ok(())
}

#[inline(never)]
fn append_value_slow(out: &mut Strong<Str>, value: &Val) -> RuntimeResult<()> {
    if let View::Bool(value) = value.view() {
        out.push_str(format_bool(value));
        return Ok(());
    }
    let mut formatter =
        ValueFormatter { out, frames: Vec::new(), active_arrays: SideTable::default() };
    formatter.begin_value(value.retain())?;
    while let Some(child) = formatter.advance_to_next_child() {
        formatter.begin_value(child)?;
    }
    Ok(())
}

/// A composite value whose children are being written.
struct CompositeFrame {
    value: Owned,
    written_child_count: usize,
    closing_delimiter: &'static str,
}

struct ValueFormatter<'a> {
    out: &'a mut Strong<Str>,
    frames: Vec<CompositeFrame>,
    active_arrays: SideTable<*mut Header, ()>,
}

impl ValueFormatter<'_> {
    /// Writes an atomic value, or the opening delimiter of a composite one.
    fn begin_value(&mut self, value: Owned) -> RuntimeResult<()> {
        let out = &mut *self.out;
        let mut delimiters = None;
        match value.view() {
            View::Null => out.push_str("null"),
            View::Bool(value) => out.push_str(format_bool(value)),
            View::Int(value) => out.push_int(value),
            View::Float(value) => out.push_float(value),
            View::Str(text) => out.push(text),
            View::Array(array) => match self.active_arrays.insert(array.header(), ()) {
                Some(()) => out.push_str("[...]"),
                None => delimiters = Some(("[", "]")),
            },
            View::Map(map) => {
                out.push_str("MapBox(size=");
                out.push_int(map.len() as i64);
                out.push_str(")");
            }
            View::Instance(instance) if instance.class().has_to_text => {
                // A text method may return another box, including `me`.
                append_value(out, &*hooks::call_to_text(&value)?)?;
            }
            View::Instance(instance) => delimiters = begin_instance(out, instance),
            View::Other => delimiters = begin_builtin(out, &value),
        }
        if let Some((opening_delimiter, closing_delimiter)) = delimiters {
            out.push_str(opening_delimiter);
            self.frames.push(CompositeFrame { value, written_child_count: 0, closing_delimiter });
        }
        Ok(())
    }

    /// Closes the completed frames, then writes the separator and label of the next child and
    /// returns it.
    fn advance_to_next_child(&mut self) -> Option<Owned> {
        loop {
            let frame = self.frames.last_mut()?;
            let index = frame.written_child_count;
            if let Some((label, child)) = get_child(&frame.value, index) {
                frame.written_child_count += 1;
                if index > 0 {
                    self.out.push_str(", ");
                }
                if let Some(label) = label {
                    self.out.push_str(label);
                    self.out.push_str(": ");
                }
                return Some(child);
            }
            self.out.push_str(frame.closing_delimiter);
            if let View::Array(array) = frame.value.view() {
                self.active_arrays.remove(&array.header());
            }
            self.frames.pop();
        }
    }
}

/// The opening and closing delimiters of a composite value.
type Delimiters = Option<(&'static str, &'static str)>;

fn begin_instance(out: &mut Strong<Str>, instance: &Instance) -> Delimiters {
    let class = instance.class();
    let name = class.name.as_str();
    let (pieces, delimiters) = match class.kind {
        ClassKind::Box => (["<", name, " instance>"], None),
        ClassKind::Closure => (["<function>", "", ""], None),
        ClassKind::Plugin => ([name, "", ""], None),
        ClassKind::Record if class.slots.is_empty() => ([name, " {}", ""], None),
        ClassKind::Variant { .. } if class.slots.is_empty() => ([name, "", ""], None),
        ClassKind::Variant { has_named_fields: false } => ([name, "", ""], Some(("(", ")"))),
        ClassKind::Record | ClassKind::Variant { .. } => ([name, "", ""], Some((" { ", " }"))),
    };
    pieces.into_iter().for_each(|piece| out.push_str(piece));
    delimiters
}

fn begin_builtin(out: &mut Strong<Str>, value: &Val) -> Delimiters {
    if value.downcast::<Native<Future>>().is_some_and(|it| it.status.get() == FutureStatus::Ready) {
        return Some(("Future(", ")"));
    }
    if let Some(weak) = value.downcast::<Weak>() {
        out.push_str(if weak.is_alive() { "WeakRef(alive)" } else { "WeakRef(dropped)" });
        return None;
    }
    // SAFETY: every other built-in object is a live `Native`.
    let payload = value.header().map(|object| unsafe { &*native::get_erased_payload(object) });
    match payload.and_then(|payload| payload.format_text()) {
        Some(text) => out.push(&text),
        None => out.push_str(value.type_name()),
    }
    None
}

/// Returns child `index` of the composite `value`, with its label if it has one.
fn get_child(value: &Val, index: usize) -> Option<(Option<&'static str>, Owned)> {
    match value.view() {
        View::Array(array) => Some((None, array.get(index)?)),
        View::Instance(instance) => {
            let (class, child) = (instance.class(), instance.slot(index)?);
            let has_labels = class.kind != ClassKind::Variant { has_named_fields: false };
            Some((has_labels.then_some(class.slots[index].name.as_str()), child))
        }
        _ => {
            let future = value.downcast::<Native<Future>>().filter(|_| index == 0)?;
            Some((Some("ready"), future.get_value()?))
        }
    }
}
