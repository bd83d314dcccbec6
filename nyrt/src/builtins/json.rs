//! JSONBox, which converts to and from plain values, and JsonDocBox, which navigates a document.
//!
//! Invariant: the program never obtains a JSONBox's root container, or any container of a
//! JsonDocBox. Mutating the root is therefore not a write that compiled code must observe, and a
//! JsonDocBox's containers are immutable.

mod decode;
mod encode;
mod syntax;

use self::encode::EncodeOptions;
use super::arguments::parse_options;
use super::number::to_integer;
use super::prelude::*;
use crate::object::{JsonNumber, Key};
use std::cell::RefCell;

const MAX_INDENT: usize = 64;

pub struct Json(RefCell<Owned>);

// SAFETY: no other payload has this class, and `trace` visits only the value that it owns.
unsafe impl Payload for Json {
    const CLASS: ClassId = ClassId::JSON;

    fn trace(&self, visit: &mut dyn FnMut(&Val)) {
        self.0.try_borrow().iter().for_each(|root| visit(root));
    }
}

/// The root value, or the parse error message, which is empty before the first `parse`.
pub struct Document(RefCell<Result<Owned, String>>);

// SAFETY: no other payload has this class, and `trace` visits only the value that it owns.
unsafe impl Payload for Document {
    const CLASS: ClassId = ClassId::JSON_DOC;

    fn trace(&self, visit: &mut dyn FnMut(&Val)) {
        self.0.try_borrow().iter().flat_map(|it| it.iter()).for_each(|root| visit(root));
    }
}

pub struct Node(Owned);

// SAFETY: no other payload has this class, and `trace` visits only the value that it owns.
unsafe impl Payload for Node {
    const CLASS: ClassId = ClassId::JSON_NODE;

    fn trace(&self, visit: &mut dyn FnMut(&Val)) {
        visit(&self.0);
    }
}

entries! {
    /// Parses JSON text. Objects become MapBox and arrays ArrayBox. A number with no fraction or
    /// exponent is an Integer if it fits, and otherwise a JsonNumberBox. A lone surrogate becomes
    /// U+FFFD. Invalid JSON, or nesting deeper than 1000 levels, raises ValueError.
    JsonDecode: Global ["JSONBox.decode"] (text: Str) -> [Any] RAISES FRESH = decode_json(text)?;
    /// Compact JSON with sorted keys. NaN, an infinity, a cycle or nesting deeper than 1000 levels
    /// raises ValueError. A record becomes an object. Any other box but an array, a map, a JSONBox
    /// or a JsonNumberBox raises TypeError.
    JsonEncode: Global ["JSONBox.encode"] (value: Any) -> [Str] RAISES READS_CONTENT IO
        = encode_json(value, EncodeOptions::default())?;
    /// Takes the options `indent`, the spaces for each level (at most 64; 0 is compact), and
    /// `sortKeys`. If that is false, keys are in insertion order, which `decode` preserves.
    JsonEncodeWithOptions: Global ["JSONBox.encode"] (value: Any, options: Any)
        -> [Str] RAISES READS_CONTENT IO = encode_json(value, parse_encode_options(options)?)?;

    /// The nearest Float. A JsonNumberBox holds a JSON integer that does not fit an Integer. It
    /// prints, encodes, compares with `==` and serves as a map key by its exact digits.
    JsonNumberToFloat: Method(JSON_NUMBER) ["toFloat"] (number: Native<JsonNumber>) -> [Float]
        = convert_to_float(number);

    /// An empty JSON object.
    JsonEmpty: Constructor("JSONBox") [] () -> [Object(ClassId::JSON)] FRESH
        = Native::new(Json(RefCell::new(Map::new().into())));
    /// The document in the text, read as by `JSONBox.decode`.
    JsonNew: Constructor("JSONBox") [], Global ["JSONBox.parse"] (text: Str)
        -> [Object(ClassId::JSON)] RAISES FRESH = Native::new(Json(decode_json(text)?.into()));
    /// Replaces the document.
    JsonParse: Method(JSON) ["parse"] (json: Native<Json>, text: Str) -> [Null] RAISES IO
        = drop(json.0.replace(decode_json(text)?));
    /// The value at a key of an object or an index of an array, or null.
    JsonGet: Method(JSON) ["get"] (json: Native<Json>, key: Any) -> [Any] IO
        = get_child(&json.root(), key);
    /// Whether the key or index exists, even if its value is null.
    JsonHas: Method(JSON) ["has"] (json: Native<Json>, key: Any) -> [Bool] IO
        = get_child(&json.root(), key).is_some();
    /// Adds or replaces a key. Raises TypeError unless the document is an object.
    JsonSet: Method(JSON) ["set"] (json: Native<Json>, key: Any, value: Escapes) -> [Null] RAISES IO
        = set_child(&json.root(), key, value)?;
    /// The sorted keys of an object; otherwise an empty array.
    JsonKeys: Method(JSON) ["keys"] (json: Native<Json>)
        -> [Container(ClassId::ARRAY, &[Str])] IO FRESH = get_sorted_keys(&json.root());
    /// The document as `JSONBox.encode` writes it.
    JsonStringify: Method(JSON) ["stringify"] (json: Native<Json>) -> [Str] RAISES READS_CONTENT IO
        = encode_json(&json.root(), EncodeOptions::default())?;

    /// A box with no document.
    JsonDocNew: Constructor("JsonDocBox") [] () -> [Object(ClassId::JSON_DOC)] FRESH
        = Native::new(Document(Err(String::new()).into()));
    /// Replaces the document. Invalid JSON does not raise: see `error`.
    JsonDocParse: Method(JSON_DOC) ["parse"] (document: Native<Document>, text: Str) -> [Null] IO
        = drop(document.0.replace(decode::decode(text.as_str())));
    /// The error message of the last `parse`, or `""`.
    JsonDocError: Method(JSON_DOC) ["error"] (document: Native<Document>) -> [Str] IO
        = document.state().err().unwrap_or_default();
    /// The root JsonNodeBox, or null when there is no document.
    JsonDocRoot: Method(JSON_DOC) ["root"] (document: Native<Document>)
        -> [Null, Object(ClassId::JSON_NODE)] IO FRESH = create_node(document.state().ok());

    /// One of `null`, `bool`, `int`, `real`, `string`, `array` and `object`.
    JsonNodeKind: Method(JSON_NODE) ["kind"] (node: Native<Node>) -> [Str] = get_kind_name(&node.0);
    /// The node at a key of an object or an index of an array, or null.
    JsonNodeGet: Method(JSON_NODE) ["get"] (node: Native<Node>, key: Any)
        -> [Null, Object(ClassId::JSON_NODE)] FRESH = create_node(get_child(&node.0, key));
    /// The node at an index of an array, or null.
    JsonNodeAt: Method(JSON_NODE) ["at"] (node: Native<Node>, index: Int)
        -> [Null, Object(ClassId::JSON_NODE)] FRESH
        = create_node(node.0.downcast().and_then(|array: &Array| array.get(index as usize)));
    /// The number of elements or keys; 0 for any other kind.
    JsonNodeSize: Method(JSON_NODE) ["size"] (node: Native<Node>) -> [Int]
        = node.0.downcast().map(Array::len).or(node.0.downcast().map(Map::len)).unwrap_or(0);
    /// The sorted keys of an object; otherwise an empty array.
    JsonNodeKeys: Method(JSON_NODE) ["keys"] (node: Native<Node>)
        -> [Container(ClassId::ARRAY, &[Str])] FRESH = get_sorted_keys(&node.0);
    /// The value of a `string`, or the digits of an `int` that does not fit an Integer. Another
    /// node raises TypeError.
    JsonNodeStr: Method(JSON_NODE) ["str"] (node: Native<Node>) -> [Str] RAISES
        = match node.as_large_integer() {
            Some(number) => Owned::from(&*number.0),
            None => node.expect_kind("string", ClassId::STRING)?.retain(),
        };
    /// The value of an `int`. Raises ValueError if it does not fit, and TypeError for another kind.
    JsonNodeInt: Method(JSON_NODE) ["int"] (node: Native<Node>) -> [Int] RAISES
        = match node.as_large_integer() {
            Some(number) => Owned::from(to_integer(&Str::new(&number.0))?),
            None => node.expect_kind("int", ClassId::INT)?.retain(),
        };
    /// The value of a `real` or an `int`, as a Float. Another kind raises TypeError.
    JsonNodeFloat: Method(JSON_NODE) ["float"] (node: Native<Node>) -> [Float] RAISES
        = node.0.as_number().or_else(|| node.as_large_integer().map(convert_to_float))
            .ok_or_else(|| raise_kind_mismatch("real", &node.0))?;
    /// The value of a `bool`. Another kind raises TypeError.
    JsonNodeBool: Method(JSON_NODE) ["bool"] (node: Native<Node>) -> [Bool] RAISES
        = node.expect_kind("bool", ClassId::BOOL)?;
}

impl Json {
    fn root(&self) -> Owned {
        self.0.borrow().clone()
    }
}

impl Document {
    fn state(&self) -> Result<Owned, String> {
        self.0.borrow().clone()
    }
}

impl Node {
    fn as_large_integer(&self) -> Option<&Native<JsonNumber>> {
        self.0.downcast()
    }

    fn expect_kind(&self, expected: &str, class: ClassId) -> RuntimeResult<&Val> {
        if self.0.class() == class {
            Ok(&self.0)
        } else {
            Err(raise_kind_mismatch(expected, &self.0))
        }
    }
}

fn convert_to_float(number: &Native<JsonNumber>) -> f64 {
    number.0.parse().expect("a JsonNumber holds digits")
}

fn decode_json(text: &Str) -> RuntimeResult<Owned> {
    decode::decode(text.as_str()).map_err(|message| raise_error(ErrorKind::ValueError, message))
}

fn encode_json(value: &Val, options: EncodeOptions) -> RuntimeResult<Strong<Str>> {
    encode::encode(value, options).map_err(|error| raise_error(error.0, error.1))
}

fn parse_encode_options(options: &Val) -> RuntimeResult<EncodeOptions> {
    let [indent, sort_keys] = parse_options("JSONBox.encode", 1, options, ["indent", "sortKeys"])?;
    let space_count = indent.to_count()?.unwrap_or(0);
    if space_count > MAX_INDENT {
        return Err(indent.raise_invalid_value(&format!("at most {MAX_INDENT}"), &space_count));
    }
    Ok(EncodeOptions { indent: space_count, sorts_keys: sort_keys.to_bool()?.unwrap_or(true) })
}

fn create_node(value: Option<Owned>) -> Option<Strong<Native<Node>>> {
    value.map(|value| Native::new(Node(value)))
}

fn get_child(parent: &Val, key: &Val) -> Option<Owned> {
    match parent.view() {
        View::Map(map) => Key::with_value(key, |key| map.get(key))?,
        View::Array(array) => array.get(key.as_int()? as usize),
        _ => None,
    }
}

fn set_child(parent: &Val, key: &Val, value: &Val) -> RuntimeResult<()> {
    let map: &Map = parent.downcast().ok_or_else(|| raise_kind_mismatch("object", parent))?;
    Key::with_value(key, |key| map.set(key, value.retain()))
        .ok_or_else(|| super::map::raise_invalid_key(key))
}

fn get_sorted_keys(value: &Val) -> Strong<Array> {
    let sorted = |map: &Map| Array::from_elements(map.sorted_keys().map(|(key, _)| key));
    value.downcast().map_or_else(Array::new, sorted)
}

fn get_kind_name(value: &Val) -> &'static str {
    match value.view() {
        View::Bool(_) => "bool",
        View::Int(_) => "int",
        View::Float(_) => "real",
        View::Str(_) => "string",
        View::Array(_) => "array",
        View::Map(_) => "object",
        _ if value.class() == ClassId::JSON_NUMBER => "int",
        _ => "null",
    }
}

#[cold]
fn raise_kind_mismatch(expected: &str, value: &Val) -> PendingException {
    raise_error(
        ErrorKind::TypeError,
        format!("expected a JSON {expected}, found {}", get_kind_name(value)),
    )
}
