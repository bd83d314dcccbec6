//! The implementation of the C functions that `export!` defines.
//!
//! Invariant: a method runs once for each call in the program. A reply that does not fit the host's
//! buffer is cached, and returned when the host repeats the call.

use crate::abi::{
    BAD_ARGUMENTS, BAD_INSTANCE, BAD_METHOD, BAD_TYPE, BIRTH, FAILURE, FINI, SHORT_BUFFER,
};
use crate::tlv::{self, Entry};
use crate::{Args, Error, PluginBox, Reply};
use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

/// The live instances of one box.
pub struct Instances<T>(Mutex<State<T>>);

struct State<T> {
    by_id: BTreeMap<u32, T>,
    last_id: u32,
    reply: Vec<u8>,
    /// The instance, method and arguments of the call whose reply is undelivered.
    undelivered_call: Option<(u32, u32, Vec<u8>)>,
}

/// The status code of a failed call, and its message if it has one.
struct CallError(i32, Option<String>);

impl From<i32> for CallError {
    fn from(code: i32) -> Self {
        Self(code, None)
    }
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        match error {
            Error::BadType => BAD_TYPE.into(),
            Error::BadArguments => BAD_ARGUMENTS.into(),
            Error::Failed => FAILURE.into(),
            Error::Message(message) => Self(FAILURE, Some(message)),
        }
    }
}

impl CallError {
    fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let literal = payload.downcast_ref::<&str>().copied();
        let text = literal.or(payload.downcast_ref::<String>().map(String::as_str));
        Self(FAILURE, text.map(|text| format!("panicked: {text}")))
    }
}

/// # Safety
/// `name` is a C string.
pub unsafe extern "C" fn resolve<T: PluginBox>(name: *const c_char) -> u32 {
    // SAFETY: the caller guarantees that `name` is a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    (1..).zip(T::METHODS).find(|(_, method)| method.0.as_bytes() == name).map_or(BIRTH, |it| it.0)
}

impl<T: PluginBox> Default for Instances<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: PluginBox> Instances<T> {
    pub const fn new() -> Self {
        let state =
            State { by_id: BTreeMap::new(), last_id: 0, reply: Vec::new(), undelivered_call: None };
        Instances(Mutex::new(state))
    }

    /// # Safety
    ///
    /// `args` and `out_len` are not null, and each buffer is valid for its stated length.
    pub unsafe fn invoke_id(
        &self,
        instance: u32,
        method: u32,
        (args, args_len): (*const u8, usize),
        (out, out_len): (*mut u8, *mut usize),
    ) -> i32 {
        // SAFETY: the caller guarantees that `args` is valid for `args_len` bytes.
        let args = unsafe { std::slice::from_raw_parts(args, args_len) };
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let undelivered = state.undelivered_call.take();
        let mut status = 0;
        if undelivered.is_none_or(|it| (it.0, it.1, it.2.as_slice()) != (instance, method, args)) {
            let run = AssertUnwindSafe(|| state.run_method(instance, method, Args(args)));
            match catch_unwind(run).unwrap_or_else(|payload| Err(CallError::from_panic(payload))) {
                Ok(()) => {}
                Err(CallError(code, None)) => return code,
                Err(CallError(code, Some(message))) => {
                    let len = message.floor_char_boundary(tlv::MAX_PAYLOAD);
                    state.set_reply(Entry::Text(&message[..len]));
                    status = code;
                }
            }
        }
        // SAFETY: the caller guarantees both pointers, and the reply is copied only if it fits
        // `out`.
        unsafe {
            if out_len.replace(state.reply.len()) >= state.reply.len() && !out.is_null() {
                out.copy_from_nonoverlapping(state.reply.as_ptr(), state.reply.len());
                return status;
            }
        }
        // A message that does not fit is dropped, since a retry would report success.
        if status != 0 {
            return status;
        }
        state.undelivered_call = Some((instance, method, args.to_vec()));
        SHORT_BUFFER
    }
}

impl<T: PluginBox> State<T> {
    /// Runs a method, and leaves its reply in `self.reply`.
    fn run_method(&mut self, instance: u32, method: u32, args: Args) -> Result<(), CallError> {
        self.reply.clear();
        match method {
            BIRTH => {
                let state = T::birth(args)?;
                let candidate_ids = (1..=u32::MAX).map(|step| self.last_id.wrapping_add(step));
                let mut free_ids =
                    candidate_ids.filter(|id| *id != 0 && !self.by_id.contains_key(id));
                self.last_id = free_ids.next().ok_or(FAILURE)?;
                self.by_id.insert(self.last_id, state);
                self.reply.extend(self.last_id.to_le_bytes());
            }
            FINI => drop(self.by_id.remove(&instance).ok_or(BAD_INSTANCE)?),
            _ => {
                let (_, method) = T::METHODS.get(method as usize - 1).ok_or(BAD_METHOD)?;
                let receiver = self.by_id.get_mut(&instance).ok_or(BAD_INSTANCE)?;
                let reply = method(receiver, args)?;
                self.set_reply(to_entry(&reply));
            }
        }
        Ok(())
    }

    fn set_reply(&mut self, entry: Entry) {
        self.reply.clear();
        self.reply.extend(tlv::encode_header(1));
        tlv::encode_entry(&mut self.reply, entry);
    }
}

fn to_entry(reply: &Reply) -> Entry<'_> {
    match reply {
        Reply::Null => Entry::Void,
        Reply::Bool(value) => Entry::Bool(*value),
        Reply::Int(value) => Entry::Int(*value),
        Reply::Float(value) => Entry::Float(*value),
        Reply::Text(text) => Entry::Text(text),
        Reply::Bytes(bytes) => Entry::Bytes(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Method;

    struct CallCounter(usize);

    impl PluginBox for CallCounter {
        const METHODS: &[(&str, Method<Self>)] = &[
            ("long", |calls, _| {
                calls.0 += 1;
                Ok(Reply::Text(calls.0.to_string().repeat(70_000)))
            }),
            ("panic", |_, _| panic!("on purpose")),
            ("parse", |_, _| Ok(Reply::Int("x".parse()?))),
        ];

        fn birth(_: Args) -> Result<Self, Error> {
            Ok(CallCounter(0))
        }
    }

    fn invoke_method(
        instances: &Instances<CallCounter>,
        instance: u32,
        method: u32,
        capacity: usize,
    ) -> (i32, Vec<u8>) {
        let (args, mut out, mut len) = (tlv::encode_header(0), vec![0; capacity], capacity);
        // SAFETY: the buffers have these lengths.
        let code = unsafe {
            instances.invoke_id(instance, method, (args.as_ptr(), 4), (out.as_mut_ptr(), &mut len))
        };
        out.resize(len, 0);
        (code, out)
    }

    #[test]
    fn short_buffer_retry_does_not_rerun_method() {
        let instances = Instances::new();
        assert_eq!(invoke_method(&instances, 0, BIRTH, 4), (0, vec![1, 0, 0, 0]));
        for count in ["1", "2"] {
            let (code, resized) = invoke_method(&instances, 1, 1, 100);
            assert_eq!(code, SHORT_BUFFER);
            let (_, reply) = invoke_method(&instances, 1, 1, resized.len());
            assert_eq!(tlv::decode_reply(&reply), Ok(Entry::Text(&count.repeat(70_000))));
        }
    }

    #[test]
    fn error_message_is_the_reply_of_a_failed_call() {
        let instances = Instances::new();
        invoke_method(&instances, 0, BIRTH, 4);
        for (method, message) in [(2, "panicked: on purpose"), (3, "invalid digit found in string")]
        {
            let (code, reply) = invoke_method(&instances, 1, method, 100);
            assert_eq!((code, tlv::decode_reply(&reply)), (FAILURE, Ok(Entry::Text(message))));
        }
    }

    #[test]
    fn errors_map_to_status_codes() {
        let instances = Instances::new();
        let codes = [(0, BIRTH), (1, 2), (1, 4), (1, FINI), (1, FINI), (1, 1)]
            .map(|(instance, method)| invoke_method(&instances, instance, method, 16).0);
        assert_eq!(codes, [0, FAILURE, BAD_METHOD, 0, BAD_INSTANCE, BAD_INSTANCE]);
    }
}
