//! A LIR function under construction or transformation.

use std::ops::{Deref, DerefMut};

use foldhash::HashMap;

use ny_lir::{Const, Function, Repr, Value, ValueInfo};

/// Interns constants, so that equal constant operands are the same `Value`.
#[derive(Clone)]
pub struct FunctionBuilder {
    pub function: Function,
    constants: HashMap<(Const, bool), Value>,
}

impl Deref for FunctionBuilder {
    type Target = Function;

    fn deref(&self) -> &Function {
        &self.function
    }
}

impl DerefMut for FunctionBuilder {
    fn deref_mut(&mut self) -> &mut Function {
        &mut self.function
    }
}

impl FunctionBuilder {
    pub fn new(function: Function) -> Self {
        // An estimate of the distinct constants, which avoids most rehashing.
        let capacity = function.values.raw.capacity() / 8;
        Self {
            function,
            constants: HashMap::with_capacity_and_hasher(capacity, Default::default()),
        }
    }

    pub fn add_value(&mut self, info: ValueInfo) -> Value {
        self.function.values.push_and_get_key(info)
    }

    pub fn intern_constant(&mut self, constant: Const) -> Value {
        self.intern_constant_as(constant, constant.natural_repr().0)
    }

    /// Returns the value that `intern_constant` would, if it already exists.
    pub fn find_constant(&self, constant: Const) -> Option<Value> {
        self.constants.get(&(constant, false)).copied()
    }

    /// `repr` must be the natural representation of `constant`, or `Dyn`.
    pub fn intern_constant_as(&mut self, constant: Const, repr: Repr) -> Value {
        *self.constants.entry((constant, repr == Repr::Dyn)).or_insert_with(|| {
            let class = if let Const::Static(class) = constant { Some(class) } else { None };
            let info = ValueInfo {
                class,
                constant: Some(constant),
                ..ValueInfo::new(repr, constant.natural_repr().1)
            };
            self.function.values.push_and_get_key(info)
        })
    }

    pub fn intern_zero(&mut self, repr: Repr) -> Value {
        self.intern_constant_as(Const::zero(repr), repr)
    }
}
