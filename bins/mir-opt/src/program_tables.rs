//! The program-wide tables that instructions refer to by index: source locations, error templates
//! and string constants.

use std::sync::Arc;

use foldhash::HashMap;
use mir_schema::mir::{Module, Pos};
use mir_schema::{Interner, Name};
use ny_lir::cfg::SourceLocId;
use ny_lir::id::IdVec;
use ny_lir::{Const, ErrorTemplateId, StringId};
use ny_semantics::ErrorKind;
use nyrt::builtins::Param;
use nyrt::error_templates::{self, ErrorTemplate};
use nyrt::layout::ClassId;
use nyrt::metadata::{ProgramMetadata, SourceLocation};

/// Why an operation raises. It is cheap to copy: the message is formatted only if the operation
/// reaches the LIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TrapReason {
    /// Holds the symbol of the operator.
    InvalidOperand(&'static str),
    InvalidArgument {
        builtin: &'static str,
        index: u8,
        expected: ExpectedType,
    },
    MissingMethod(Name, u32),
    MissingField(Name),
    NotWritable(Name),
    NotAFunction,
    NotCopyable,
    WrongArity(u32),
    /// The value is not of the named record, enum or variant type.
    TypeMismatch(Name),
    /// The value that `subject` describes does not have the type called `expected`.
    FailedCheck {
        subject: Name,
        expected: Name,
    },
    UseAfterFinalise,
    Message(ErrorKind, Name),
}

impl TrapReason {
    pub fn to_error_template(self, interner: &Interner) -> ErrorTemplate {
        let build_type_error =
            |prefix: String| error_templates::with_trailing_type_name(ErrorKind::TypeError, prefix);
        match self {
            Self::InvalidOperand(operator) => error_templates::invalid_operand(operator),
            Self::InvalidArgument { builtin, index, expected } => {
                error_templates::invalid_argument(builtin, index.into(), &expected.to_string())
            }
            Self::MissingMethod(name, arity) => {
                error_templates::missing_method(interner.resolve(name), arity as usize)
            }
            Self::MissingField(name) => error_templates::missing_field(interner.resolve(name)),
            Self::NotWritable(name) => {
                build_type_error(format!("cannot assign to `{}` of ", interner.resolve(name)))
            }
            Self::NotAFunction => build_type_error("only a function can be called, not ".into()),
            Self::NotCopyable => build_type_error("cannot copy ".into()),
            Self::WrongArity(arity) => error_templates::not_callable(arity as usize),
            Self::TypeMismatch(expected) => {
                build_type_error(format!("expected {}, not ", interner.resolve(expected)))
            }
            Self::FailedCheck { subject, expected } => {
                let [subject, expected] = [subject, expected].map(|name| interner.resolve(name));
                build_type_error(format!("{subject} must be {expected}, not "))
            }
            Self::UseAfterFinalise => error_templates::use_after_fini(),
            Self::Message(kind, message) => {
                error_templates::with_fixed_message(kind, interner.resolve(message))
            }
        }
    }
}

/// The type that a parameter of a built-in requires, as an error message states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExpectedType {
    Bool,
    Integer,
    Float,
    Number,
    String,
    Box,
    Function,
    Class(ClassId),
}

impl From<Param> for ExpectedType {
    fn from(param: Param) -> Self {
        match param {
            Param::Bool => Self::Bool,
            Param::Int => Self::Integer,
            Param::Float => Self::Float,
            Param::Number | Param::Numeric => Self::Number,
            Param::Object(class) => Self::Class(class),
            Param::Ref => Self::Box,
            Param::Function => Self::Function,
            // The other parameters accept either strings or every value.
            _ => Self::String,
        }
    }
}

impl std::fmt::Display for ExpectedType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = match self {
            Self::Bool => "Bool",
            Self::Integer => "Integer",
            Self::Float => "Float",
            Self::Number => "number",
            Self::String => "String",
            Self::Box => "box",
            Self::Function => "function",
            Self::Class(class) => class.builtin_name().unwrap_or("box"),
        };
        let article = if name.starts_with(['A', 'E', 'I']) { "an" } else { "a" };
        write!(f, "{article} {name}")
    }
}

pub struct ProgramTables {
    pub metadata: ProgramMetadata,
    pub strings: IdVec<StringId, Arc<str>>,
    interner: Interner,
    string_ids: HashMap<Arc<str>, StringId>,
    error_template_ids: HashMap<TrapReason, ErrorTemplateId>,
    map_shape_ids: HashMap<Vec<Name>, usize>,
    inlined_locations: HashMap<(SourceLocId, SourceLocId), SourceLocId>,
}

impl ProgramTables {
    /// Returns empty tables for the source files and names of `module`.
    pub fn new(module: &Module) -> Self {
        Self {
            metadata: ProgramMetadata {
                files: module.files.clone(),
                source_locations: vec![SourceLocation::default()],
                ..ProgramMetadata::default()
            },
            strings: IdVec::new(),
            interner: module.interner.clone(),
            string_ids: HashMap::default(),
            error_template_ids: HashMap::default(),
            map_shape_ids: HashMap::default(),
            inlined_locations: HashMap::default(),
        }
    }

    /// Returns the string constant for the `Char` with the code point `code`.
    pub fn intern_char_string(&mut self, code: i64) -> Const {
        Const::Str(self.intern_string(&Const::char_to_string(code)))
    }

    pub fn intern_string(&mut self, text: &str) -> StringId {
        if let Some(&existing) = self.string_ids.get(text) {
            return existing;
        }
        let text = Arc::<str>::from(text);
        let id = self.strings.push_and_get_key(Arc::clone(&text));
        self.string_ids.insert(text, id);
        id
    }

    /// Returns the run-time id of the shape with `keys`.
    pub fn intern_map_shape(&mut self, keys: Vec<Name>) -> usize {
        *self.map_shape_ids.entry(keys).or_insert_with_key(|keys| {
            let texts = keys.iter().map(|&key| self.interner.resolve(key).to_owned());
            self.metadata.map_shapes.push(texts.collect());
            self.metadata.map_shapes.len()
        })
    }

    pub fn intern_error_template(&mut self, reason: TrapReason) -> ErrorTemplateId {
        *self.error_template_ids.entry(reason).or_insert_with(|| {
            self.metadata.error_templates.push(reason.to_error_template(&self.interner));
            (self.metadata.error_templates.len() - 1).into()
        })
    }

    /// Registers the `name` that stack traces show for a function, and returns its index.
    pub fn register_function_name(&mut self, name: &str) -> u32 {
        self.metadata.function_names.push(name.to_owned());
        self.metadata.function_names.len() as u32 - 1
    }

    /// Adds the location `pos` in the function whose name has the index `function`.
    pub fn add_location(&mut self, function: u32, pos: Option<Pos>) -> SourceLocId {
        pos.map_or(SourceLocId::NONE, |Pos { file, line, column }| {
            self.push_location(SourceLocation { function, file, line, column, inlined_at: 0 })
        })
    }

    /// Returns the location that `location` has after its function is inlined at `call_site`.
    pub fn intern_inlined_location(
        &mut self,
        location: SourceLocId,
        call_site: SourceLocId,
    ) -> SourceLocId {
        if location == SourceLocId::NONE {
            return call_site;
        }
        if call_site == SourceLocId::NONE {
            return location;
        }
        if let Some(&existing) = self.inlined_locations.get(&(location, call_site)) {
            return existing;
        }
        // The inliner bounds the length of a chain, and so the depth of this recursion.
        let inner = self.metadata.source_locations[location.index()];
        let inlined_at = self.intern_inlined_location(SourceLocId(inner.inlined_at), call_site).0;
        let chained = self.push_location(SourceLocation { inlined_at, ..inner });
        self.inlined_locations.insert((location, call_site), chained);
        chained
    }

    fn push_location(&mut self, location: SourceLocation) -> SourceLocId {
        self.metadata.source_locations.push(location);
        (self.metadata.source_locations.len() - 1).into()
    }
}
