//! The macros that declare built-ins and gather them into `Builtin`.

/// Declares one part of the table. An entry has this syntax:
///
/// ```text
/// /// The description, for the reference page.
/// Variant: Owner ["name" "alias"], OtherOwner ["name"]
///     (parameter: Type, ...) -> [ReturnType, ...] EFFECT EFFECT = expression;
/// ```
///
/// An owner is `Method(CLASS)`, `Stateless(CLASS)`, `Field(CLASS)`, `AnyValue`, `Global`, `Internal`
/// or `Constructor("Name")`.
/// The last two list no names. `convert` defines the parameter types, and the Rust type that each has
/// in the expression. The expression's type implements `IntoReturnValue`, and it raises with `?`.
/// Debug builds check its result against the signature.
///
/// An entry without `= expression` is implemented in Nyash, by the function with the name of its
/// variant in `bins/mir-opt/prelude`. Its result type and effects are inferred from that code.
macro_rules! entries {
    ($(
        $(#[doc = $doc:literal])+
        $name:ident: $owner:ident $(($of:tt))? [$($names:literal)*]
        $(, $other_owners:ident $(($also_of:tt))? [$($also_names:literal)*])*
        ($($param:ident: $kind:ty),*) -> [$($return_types:expr),+] $($effect:ident)*
        $(= $body:expr)?;
    )*) => {
        $(
            #[allow(non_snake_case)]
            pub(super) mod $name {
                use super::*;
                use $crate::builtins::{Effects, Signature, table::owner_with_names};

                pub static SIGNATURE: Signature = Signature {
                    owner: owner_with_names!($owner $($of)? [$($names)*]).0,
                    names: owner_with_names!($owner $($of)? [$($names)*]).1,
                    other_owners: &[$(owner_with_names!($other_owners $($also_of)? [$($also_names)*])),*],
                    params: &[$(<$kind as $crate::builtins::convert::FromArgument>::PARAM),*],
                    param_names: &[$(stringify!($param)),*],
                    return_types: { use $crate::builtins::ReturnType::*; &[$($return_types),+] },
                    effects: Effects::PURE$(.union(Effects::$effect))*,
                    symbol: concat!("ny_", stringify!($name)),
                    doc: concat!($($doc),+).trim_ascii(),
                    is_in_prelude: IS_IN_PRELUDE,
                };

                $crate::builtins::table::entry_function!($name ($($param: $kind),*) $($body)?);
            }
        )*

        macro_rules! variants {
            ($remaining:tt $collected:tt) => {
                $crate::builtins::table::table!(@add $remaining $collected [$($name)*]);
            };
        }
        pub(super) use variants;
    };
}

/// Declares the `extern "C"` function of an entry, or a null pointer if the entry has no body.
macro_rules! entry_function {
    ($name:ident $params:tt) => {
        const IS_IN_PRELUDE: bool = true;

        #[allow(non_upper_case_globals)]
        pub const call: *const u8 = std::ptr::null();
    };
    ($name:ident ($($param:ident: $kind:ty),*) $body:expr) => {
        const IS_IN_PRELUDE: bool = false;

        #[unsafe(export_name = concat!("ny_", stringify!($name)))]
        pub unsafe extern "C" fn call(
            $($param: <$kind as $crate::builtins::convert::FromArgument>::Words),*
        ) -> $crate::layout::Value {
            $(
                // SAFETY: the caller passes arguments that match the signature.
                let $param = unsafe {
                    <$kind as $crate::builtins::convert::FromArgument>::from_words(&$param)
                };
            )*
            $crate::builtins::convert::run_entry_body(
                cfg!(debug_assertions).then(|| &SIGNATURE),
                || RuntimeResult::Ok($body),
            )
        }
    };
}

/// An owner with its names.
macro_rules! owner_with_names {
    (Constructor $name:literal []) => {
        ($crate::builtins::Owner::Constructor($name), &[$name] as &[&str])
    };
    ($owner:ident $($class:ident)? [$($name:literal)*]) => {
        ($crate::builtins::Owner::$owner$(($crate::layout::ClassId::$class))?, &[$($name),*] as &[&str])
    };
}

/// Declares `Builtin`, by expanding the `variants!` macro of each named module in turn.
macro_rules! table {
    (@add [$file:ident $($remaining:ident)*] [$($collected:tt)*] [$($name:ident)*]) => {
        $crate::builtins::table::table!(@next [$($remaining)*] [$($collected)* $($file $name)*]);
    };
    (@next [$file:ident $($remaining:ident)*] $collected:tt) => {
        $file::variants!([$file $($remaining)*] $collected);
    };
    (@next [] [$($file:ident $name:ident)*]) => {
        /// One entry of the table.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum Builtin {
            $($name),*
        }

        impl Builtin {
            /// Every entry, indexed by its discriminant.
            pub const ALL: &[Builtin] = &[$(Builtin::$name),*];

            #[inline]
            pub fn signature(self) -> &'static Signature {
                static SIGNATURES: &[&Signature] = &[$(&$file::$name::SIGNATURE),*];
                SIGNATURES[self as usize]
            }

            /// The entry's `extern "C"` function, or null if the prelude implements it.
            #[inline]
            pub fn address(self) -> *const () {
                match self {
                    $(Builtin::$name => $file::$name::call as *const ()),*
                }
            }
        }
    };
    ($($file:ident)*) => {
        $crate::builtins::table::table!(@next [$($file)*] []);
    };
}

pub(super) use {entries, entry_function, owner_with_names, table};
