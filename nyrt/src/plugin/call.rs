//! Plugin calls: encodes the arguments, performs the ABI's retries, and decodes the reply.

use super::abi::{BAD_ARGUMENTS, BIRTH, FINI, SHORT_BUFFER};
use super::error::PluginError;
use super::instances::{LoadedBox, PluginHost, PluginInstanceHandle, REPLY_CAPACITY};
use super::tlv::{self, DecodeError, Entry, MAX_PAYLOAD};
use crate::byte_buffer::Buffer;
use crate::error::{PendingException, RuntimeResult};
use crate::object::{Instance, MAX_STRING_LEN, Native};
use crate::state;
use crate::value::{Owned, Val, View};
use std::borrow::Cow;
use std::ops::Deref;
use std::rc::Rc;

/// A reply may grow between two calls, but a plugin that always requests more must not hang the
/// host.
const MAX_RETRIES: usize = 4;
/// Methods of every value, which return the box's name unless the plugin defines them.
const TYPE_NAME_METHODS: [&str; 4] = ["toString", "str", "type", "type_name"];

/// `new` of `ProgramMetadata::plugins[index]`.
pub fn create_instance(index: usize, arguments: &[Owned]) -> RuntimeResult<Owned> {
    let plugin = &state::get_metadata().plugins[index];
    let result = LoadedBox::get_or_load(plugin).and_then(|loaded| {
        if let Some(shared) = loaded.singleton_id.get() {
            return Ok(loaded.wrap_instance(shared));
        }
        let read = |reply: &[u8]| tlv::decode_birth(reply).map_err(PluginError::MalformedReply);
        let id = invoke_method(&loaded, 0, BIRTH, &encode_arguments(arguments)?, read)?;
        loaded.singleton_id.set(plugin.singleton.then_some(id));
        Ok(loaded.wrap_instance(id))
    });
    result.map_err(|error| error.raise(plugin, "birth"))
}

/// Calls `ProgramMetadata::plugin_methods[method]`.
pub fn call_method(
    receiver: Option<&Instance>,
    method: usize,
    arguments: &[impl Deref<Target = Val>],
) -> RuntimeResult<Owned> {
    let handle = expect_handle(receiver);
    let request =
        encode_arguments(arguments).map_err(|error| raise_call_error(handle, method, error))?;
    send_request(handle, method, &request)
}

/// [`call_method`] with one argument. An Integer is encoded on the stack.
#[inline(always)]
pub fn call_unary_method(
    receiver: Option<&Instance>,
    method: usize,
    argument: &Val,
) -> RuntimeResult<Owned> {
    match argument.as_int() {
        Some(value) => {
            send_request(expect_handle(receiver), method, &tlv::encode_int_message(value))
        }
        None => call_method(receiver, method, &[argument]),
    }
}

#[inline(always)]
fn expect_handle(receiver: Option<&Instance>) -> &PluginInstanceHandle {
    receiver.and_then(as_handle).expect("compiled code calls plugin methods on plugin boxes only")
}

#[inline(always)]
fn as_handle(instance: &Instance) -> Option<&PluginInstanceHandle> {
    // SAFETY: `LoadedBox::wrap_instance` creates the only instances that have a native payload.
    unsafe { Native::<PluginInstanceHandle>::from_user_instance(instance) }.map(Deref::deref)
}

#[inline(always)]
fn send_request(
    handle: &PluginInstanceHandle,
    method: usize,
    request: &[u8],
) -> RuntimeResult<Owned> {
    let cached_id = handle.owner.method_ids.get(method).map(|id| id.get());
    let (Some(instance), Some(id @ 1..)) = (handle.id.get(), cached_id) else {
        return resolve_and_send(handle, method, request);
    };
    send_resolved_request(handle, method, instance, id, request)
}

#[inline(always)]
fn send_resolved_request(
    handle: &PluginInstanceHandle,
    method: usize,
    instance: u32,
    id: u32,
    request: &[u8],
) -> RuntimeResult<Owned> {
    let owner = &handle.owner;
    invoke_method(
        owner,
        instance,
        id,
        request,
        #[inline(always)]
        |reply| decode_return_value(owner, reply),
    )
    .map_err(|error| raise_call_error(handle, method, error))
}

/// The slow path: the first call of a method, and calls that have no cached method id.
#[cold]
#[inline(never)]
fn resolve_and_send(
    handle: &PluginInstanceHandle,
    method: usize,
    request: &[u8],
) -> RuntimeResult<Owned> {
    let (owner, name) = (&handle.owner, state::get_metadata().plugin_methods[method].as_str());
    let configured = || owner.plugin.methods.iter().find(|it| it.0 == name).map(|it| it.1);
    let has_arguments = request != tlv::encode_header(0);
    let id = match name {
        "fini" if !has_arguments => Some(FINI),
        "birth" | "fini" => None,
        _ => owner.functions.resolve(name).or_else(configured),
    };
    match id {
        None if !has_arguments && TYPE_NAME_METHODS.contains(&name) => {
            Ok(owner.plugin.name.as_str().into())
        }
        None | Some(BIRTH) => Err(raise_call_error(handle, method, PluginError::UnknownMethod)),
        Some(FINI) => {
            handle.fini();
            Ok(Owned::NULL)
        }
        Some(id) => {
            let Some(instance) = handle.id.get() else {
                return Err(raise_call_error(handle, method, PluginError::Finalised));
            };
            owner.method_ids.get(method).inspect(|cached_id| cached_id.set(id));
            send_resolved_request(handle, method, instance, id, request)
        }
    }
}

#[cold]
fn raise_call_error(
    handle: &PluginInstanceHandle,
    method: usize,
    error: PluginError,
) -> PendingException {
    error.raise(handle.owner.plugin, &state::get_metadata().plugin_methods[method])
}

fn encode_arguments(
    arguments: &[impl Deref<Target = Val>],
) -> Result<impl Deref<Target = Vec<u8>>, PluginError> {
    let mut request = state::get_extension::<PluginHost>().request_buffer.borrow_mut();
    request.clear();
    request.extend(tlv::encode_header(
        arguments.len().try_into().or(Err(PluginError::TooManyArguments))?,
    ));
    for (index, argument) in arguments.iter().enumerate() {
        let unsupported = |found| PluginError::UnsupportedArgument(index, found);
        let (bytes, buffer_bytes);
        let entry = match argument.view() {
            View::Null => Entry::Void,
            View::Bool(value) => Entry::Bool(value),
            View::Int(value) => Entry::Int(value),
            View::Float(value) => Entry::Float(ny_semantics::arith::canonicalize_nan(value)),
            View::Str(text) => Entry::Text(text.as_str()),
            View::Array(array) => {
                let not_bytes = |_| unsupported("an array must hold Integers from 0 to 255");
                bytes = array.to_bytes().map_err(not_bytes)?;
                Entry::Bytes(&bytes)
            }
            _ if let Some(buffer) = argument.downcast::<Native<Buffer>>() => {
                buffer_bytes = buffer.bytes();
                Entry::Bytes(&buffer_bytes)
            }
            _ => {
                let handle = argument.downcast().and_then(as_handle);
                let handle = handle.ok_or_else(|| unsupported(argument.type_name()))?;
                Entry::Handle {
                    type_id: handle.owner.plugin.type_id.unwrap_or(0),
                    instance: handle.id.get().ok_or(unsupported("it has been finalised"))?,
                }
            }
        };
        if tlv::encode_entry(&mut request, entry) > MAX_PAYLOAD {
            return Err(PluginError::ArgumentTooLong(index));
        }
    }
    Ok(request)
}

/// Invokes a method, and reads its reply with `read`.
#[inline(always)]
fn invoke_method<T>(
    owner: &LoadedBox,
    instance: u32,
    method: u32,
    request: &[u8],
    read: impl FnOnce(&[u8]) -> Result<T, PluginError>,
) -> Result<T, PluginError> {
    // The plugin may read a file that the program has written.
    crate::output::flush_files();
    let out = &mut owner.reply_buffer.borrow_mut()[..];
    // Clear the header, so that a plugin that writes nothing does not return the previous reply.
    out[..4].fill(0);
    let reply = match owner.functions.invoke(instance, method, request, out) {
        (0, len @ ..=REPLY_CAPACITY) => Cow::Borrowed(&out[..len]),
        first => Cow::Owned(retry_call(owner, instance, method, request, first, out)?),
    };
    read(&reply)
}

/// Retries a call that returned the status `code` and a reply of length `len` in `first_out`, unless
/// the failure is final.
#[cold]
#[inline(never)]
fn retry_call(
    owner: &LoadedBox,
    instance: u32,
    method: u32,
    mut request: &[u8],
    (mut code, mut len): (i32, usize),
    first_out: &[u8],
) -> Result<Vec<u8>, PluginError> {
    let mut message = first_out.get(..len).and_then(tlv::decode_error_message);
    let mut capacity = REPLY_CAPACITY;
    for _ in 0..MAX_RETRIES {
        match code {
            0 => return Err(PluginError::ReplyTooLong(len)),
            SHORT_BUFFER if len > capacity && len <= MAX_STRING_LEN => capacity = len,
            // Some plugins accept an empty argument list only as a zero-length message.
            BAD_ARGUMENTS if message.is_none() && request == tlv::encode_header(0) => {
                request = &request[..0];
            }
            _ => break,
        }
        let mut out = vec![0; capacity];
        (code, len) = owner.functions.invoke(instance, method, request, &mut out);
        if code == 0 && len <= capacity {
            out.truncate(len);
            return Ok(out);
        }
        message = out.get(..len).and_then(tlv::decode_error_message);
    }
    Err(PluginError::StatusCode(code, message))
}

#[inline(always)]
fn decode_return_value(owner: &Rc<LoadedBox>, reply: &[u8]) -> Result<Owned, PluginError> {
    let entry = match tlv::decode_reply(reply) {
        Ok(entry) => entry,
        Err(DecodeError::Version(0)) if is_untouched_reply(reply) => Entry::Void,
        Err(error) => return Err(PluginError::MalformedReply(error)),
    };
    Ok(match entry {
        Entry::Void => Owned::NULL,
        Entry::Bool(value) => value.into(),
        Entry::Int(value) => value.into(),
        Entry::Float(value) => value.into(),
        Entry::Text(text) => text.into(),
        // Hakorune's plugins also use this tag for text.
        Entry::Bytes(bytes) => match str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) => Native::new(Buffer::from_bytes(bytes.to_vec())).into(),
        },
        Entry::Handle { type_id, instance } => {
            find_box_by_type_id(type_id, owner)?.wrap_instance(instance)
        }
    })
}

/// Returns `true` if the plugin changed neither `out_len` nor the zeroed header of `out`.
#[cold]
fn is_untouched_reply(reply: &[u8]) -> bool {
    reply.len() >= REPLY_CAPACITY && reply.starts_with(&[0; 4])
}

/// Returns the box with `type_id`, preferring `sender` and then its library, or else `sender`.
fn find_box_by_type_id(type_id: u32, sender: &Rc<LoadedBox>) -> Result<Rc<LoadedBox>, PluginError> {
    let from = sender.plugin;
    let matching = state::get_metadata().plugins.iter().filter(|it| it.type_id == Some(type_id));
    let nearest = matching.min_by_key(|it| (it.class != from.class, it.library != from.library));
    nearest.map_or_else(|| Ok(sender.clone()), LoadedBox::get_or_load)
}
