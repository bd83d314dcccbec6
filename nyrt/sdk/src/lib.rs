//! Write a Nyash plugin box in safe Rust: implement [`PluginBox`], then [`export!`] it.
//!
//! Build the crate as a `cdylib` to load it at run time, or as a `staticlib` to link it.

#[doc(hidden)]
#[path = "../../src/plugin/abi.rs"]
pub mod abi;
#[doc(hidden)]
pub mod dispatch;
#[doc(hidden)]
#[path = "../../src/plugin/tlv.rs"]
pub mod tlv;

use tlv::Entry;

/// The state of one instance. Dropping it is the box's fini.
pub trait PluginBox: Sized + Send + 'static {
    /// Each method with its name. Their ids count from 1, in this order.
    const METHODS: &[(&str, Method<Self>)];

    /// `new` of the box.
    fn birth(args: Args) -> Result<Self, Error>;
}

pub type Method<T> = fn(&mut T, Args) -> Result<Reply, Error>;

/// The error of a failed call. `?` converts any standard error to a [`Error::Message`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// An argument has the wrong type. The program sees a TypeError.
    BadType,
    /// An argument is missing or out of range. The program sees a TypeError.
    BadArguments,
    /// Anything else. The program sees a StateError.
    Failed,
    /// Like `Failed`, with the cause for the error's message. A panic that unwinds becomes one.
    Message(String),
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Message(error.to_string())
    }
}

/// The arguments of a call, counted from 0.
#[derive(Clone, Copy)]
pub struct Args<'a>(&'a [u8]);

macro_rules! getters {
    ($($(#[$doc:meta])* $name:ident -> $type:ty { $($entry:pat => $value:expr),+ })*) => {$(
        $(#[$doc])*
        pub fn $name(self, index: usize) -> Result<$type, Error> {
            match self.get(index)? {
                $($entry => Ok($value),)+
                _ => Err(Error::BadType),
            }
        }
    )*};
}

impl<'a> Args<'a> {
    pub fn len(self) -> usize {
        tlv::decode_arguments(self.0).map_or(0, |entries| entries.len())
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    fn get(self, index: usize) -> Result<Entry<'a>, Error> {
        let entry = tlv::decode_arguments(self.0).ok().and_then(|mut entries| entries.nth(index));
        entry.and_then(Result::ok).ok_or(Error::BadArguments)
    }

    getters! {
        bool -> bool { Entry::Bool(value) => value }
        int -> i64 { Entry::Int(value) => value }
        /// A Float, or an Integer as one.
        float -> f64 { Entry::Float(value) => value, Entry::Int(value) => value as f64 }
        text -> &'a str { Entry::Text(text) => text }
        /// A BufferBox, an array of bytes, or the UTF-8 of a String.
        bytes -> &'a [u8] { Entry::Bytes(bytes) => bytes, Entry::Text(text) => text.as_bytes() }
    }
}

/// The value that a method returns to the program.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    /// The program receives a String if the bytes are UTF-8, and otherwise a BufferBox.
    Bytes(Vec<u8>),
}

/// Exports a [`PluginBox`] under the name of its type.
#[macro_export]
macro_rules! export {
    ($name:ident) => {
        const _: () = {
            use $crate::{abi, dispatch};

            static INSTANCES: dispatch::Instances<$name> = dispatch::Instances::new();

            unsafe extern "C" fn invoke_id(
                instance: u32,
                method: u32,
                args: *const u8,
                args_len: usize,
                out: *mut u8,
                out_len: *mut usize,
            ) -> i32 {
                // SAFETY: the host follows the ABI.
                unsafe { INSTANCES.invoke_id(instance, method, (args, args_len), (out, out_len)) }
            }

            #[unsafe(export_name = concat!("nyash_typebox_", stringify!($name)))]
            pub static TYPEBOX: abi::TypeBox = abi::TypeBox {
                abi_tag: abi::TAG,
                version: abi::VERSION,
                struct_size: size_of::<abi::TypeBox>() as u16,
                name: concat!(stringify!($name), "\0").as_ptr().cast(),
                resolve: Some(dispatch::resolve::<$name>),
                invoke_id: Some(invoke_id),
                capabilities: 0,
            };
        };
    };
}
