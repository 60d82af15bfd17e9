//! The values of a template. Each knows its Go type, because templates can ask for it.

use std::{
    cell::{Ref, RefCell, RefMut},
    collections::BTreeMap,
    rc::Rc,
};

use crate::MAX_VALUE_DEPTH;

/// A Go string: any bytes.
pub type Str = Rc<[u8]>;

/// A Go type.
#[derive(Debug)]
pub struct Type {
    /// As `%T` prints it.
    pub name: &'static str,
    /// As `reflect.Kind` prints it.
    pub kind: &'static str,
    /// What a map or a list of this type holds.
    pub element: Element,
    /// Whether this stands for the nil map or slice, which is empty but is `null` in JSON.
    pub is_nil: bool,
    /// The names of its methods. A [`crate::Library`] has each as `TYPE.METHOD`.
    pub methods: &'static [&'static str],
    /// How it prints.
    pub stringer: Stringer,
}

/// The static type of the items of a map or a list, which decides what a missing key gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// `interface {}`.
    Any,
    /// `string`.
    Text,
    /// `[]byte`.
    Bytes,
}

/// A type's `String` method.
#[derive(Clone, Copy, Debug)]
pub enum Stringer {
    /// It has none.
    None,
    /// It is used wherever the value is printed.
    Value(fn(&Value) -> String),
    /// It needs a pointer, which only an action that prints the value has.
    Pointer(fn(&Value) -> String),
}

impl Type {
    /// A type without methods.
    pub const fn new(name: &'static str, kind: &'static str) -> Self {
        let (element, stringer) = (Element::Any, Stringer::None);
        Self { name, kind, element, is_nil: false, methods: &[], stringer }
    }

    /// The same type, for its nil value.
    #[must_use]
    pub const fn nil(self) -> Self {
        Self { is_nil: true, ..self }
    }

    /// The same type, holding `element`s.
    #[must_use]
    pub const fn of(self, element: Element) -> Self {
        Self { element, ..self }
    }

    /// The same type, with methods.
    #[must_use]
    pub const fn with(self, methods: &'static [&'static str], stringer: Stringer) -> Self {
        Self { methods, stringer, ..self }
    }
}

/// Go's own types.
#[expect(missing_docs, reason = "each gives its Go name")]
pub mod types {
    use super::{Element, Type};

    pub static NIL: Type = Type::new("<nil>", "invalid");
    pub static BOOL: Type = Type::new("bool", "bool");
    pub static INT: Type = Type::new("int", "int");
    pub static INT64: Type = Type::new("int64", "int64");
    pub static UINT8: Type = Type::new("uint8", "uint8");
    pub static UINT64: Type = Type::new("uint64", "uint64");
    pub static FLOAT64: Type = Type::new("float64", "float64");
    pub static STRING: Type = Type::new("string", "string");
    pub static BYTES: Type = Type::new("[]uint8", "slice");
    pub static LIST: Type = Type::new("[]interface {}", "slice");
    pub static NIL_LIST: Type = Type::new("[]interface {}", "slice").nil();
    pub static LISTS: Type = Type::new("[][]interface {}", "slice");
    pub static INTS: Type = Type::new("[]int", "slice");
    pub static STRINGS: Type = Type::new("[]string", "slice");
    pub static NIL_STRINGS: Type = Type::new("[]string", "slice").nil();
    pub static MAP: Type = Type::new("map[string]interface {}", "map");
    pub static NIL_MAP: Type = Type::new("map[string]interface {}", "map").nil();
    pub static STRING_MAP: Type = Type::new("map[string]string", "map").of(Element::Text);
    pub static NIL_STRING_MAP: Type = Type::new("map[string]string", "map").of(Element::Text).nil();
}

/// A value.
#[derive(Clone, Debug, Default)]
pub enum Value {
    /// Nil as a map or a list holds it. Reading a field of it is an error.
    #[default]
    Nil,
    /// Nil as a pipeline gives it. Every field of it is nil too.
    Untyped,
    /// A `bool`.
    Bool(bool),
    /// An integer of any type.
    Int(i64, &'static Type),
    /// A `float64`.
    Float(f64),
    /// A `string`.
    Str(Str),
    /// A `[]byte`.
    Bytes(Str),
    /// Any other slice.
    List(List),
    /// A map with string keys.
    Map(Map),
    /// A struct, or a pointer to one.
    Struct(Rc<Struct>),
}

/// A slice. No function changes one, so its clones share their items.
#[derive(Clone, Debug)]
pub struct List {
    /// Its type.
    pub ty: &'static Type,
    /// Its items.
    pub items: Rc<Vec<Value>>,
}

/// A map. As in Go it is a reference: a change shows in all of its clones.
#[derive(Clone, Debug)]
pub struct Map {
    /// Its type.
    pub ty: &'static Type,
    entries: Rc<RefCell<BTreeMap<Str, Value>>>,
}

/// A struct. A template can read the fields whose names start with a capital.
#[derive(Debug)]
pub struct Struct {
    /// Its type.
    pub ty: &'static Type,
    /// Its fields, in the order of their declaration.
    pub fields: Vec<(&'static str, Value)>,
}

impl Map {
    /// The same map under another type.
    #[must_use]
    pub fn typed(&self, ty: &'static Type) -> Self {
        Self { ty, entries: self.entries.clone() }
    }

    /// The entries, in the order of their keys' bytes.
    pub fn entries(&self) -> Ref<'_, BTreeMap<Str, Value>> {
        self.entries.borrow()
    }

    /// The entries, for changing them. No other borrow of this map may be alive.
    pub fn entries_mut(&self) -> RefMut<'_, BTreeMap<Str, Value>> {
        self.entries.borrow_mut()
    }

    /// A copy of the entries, which stays as it is while the map is changed.
    pub fn pairs(&self) -> Vec<(Str, Value)> {
        self.entries().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// The value of `key`.
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.entries().get(key.as_ref()).cloned()
    }

    /// The value of `key`, or the zero value of the map's elements.
    pub fn get_or_zero(&self, key: &[u8]) -> Value {
        self.get(key).unwrap_or_else(|| match self.ty.element {
            Element::Any => Value::Nil,
            Element::Text => "".into(),
            Element::Bytes => Value::Bytes(Str::default()),
        })
    }

    /// Sets `key`.
    pub fn set(&self, key: impl AsRef<[u8]>, value: impl Into<Value>) {
        self.entries_mut().insert(key.as_ref().into(), value.into());
    }

    /// Removes `key`.
    pub fn remove(&self, key: impl AsRef<[u8]>) {
        self.entries_mut().remove(key.as_ref());
    }

    /// Whether the two are one map.
    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.entries, &other.entries)
    }
}

impl Default for Map {
    fn default() -> Self {
        Self { ty: &types::MAP, entries: Rc::default() }
    }
}

impl FromIterator<(Str, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (Str, Value)>>(entries: I) -> Self {
        Self { ty: &types::MAP, entries: Rc::new(RefCell::new(entries.into_iter().collect())) }
    }
}

impl Value {
    /// An `int`.
    pub fn int(number: i64) -> Self {
        Self::Int(number, &types::INT)
    }

    /// An `int64`.
    pub fn int64(number: i64) -> Self {
        Self::Int(number, &types::INT64)
    }

    /// A slice of the type `ty`.
    pub fn list<T: Into<Self>>(ty: &'static Type, items: impl IntoIterator<Item = T>) -> Self {
        Self::List(List { ty, items: Rc::new(items.into_iter().map(Into::into).collect()) })
    }

    /// A struct of the type `ty`.
    pub fn of_fields(ty: &'static Type, fields: impl Into<Vec<(&'static str, Self)>>) -> Self {
        Self::Struct(Rc::new(Struct { ty, fields: fields.into() }))
    }

    /// Its type.
    pub fn ty(&self) -> &'static Type {
        match self {
            Self::Nil | Self::Untyped => &types::NIL,
            Self::Bool(_) => &types::BOOL,
            Self::Float(_) => &types::FLOAT64,
            Self::Str(_) => &types::STRING,
            Self::Bytes(_) => &types::BYTES,
            Self::Int(_, ty) | Self::List(List { ty, .. }) | Self::Map(Map { ty, .. }) => ty,
            Self::Struct(fields) => fields.ty,
        }
    }

    /// Whether it is either kind of nil.
    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil | Self::Untyped)
    }

    /// Whether `if` takes it as true.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil | Self::Untyped => false,
            Self::Bool(value) => *value,
            Self::Int(number, _) => *number != 0,
            Self::Float(number) => *number != 0.0,
            _ => self.length() != Some(0),
        }
    }

    /// The length of a string, a slice or a map.
    pub fn length(&self) -> Option<usize> {
        match self {
            Self::Str(bytes) | Self::Bytes(bytes) => Some(bytes.len()),
            Self::List(list) => Some(list.items.len()),
            Self::Map(map) => Some(map.entries().len()),
            _ => None,
        }
    }

    /// The bytes of a string. Any other value has none.
    pub fn text(&self) -> &[u8] {
        if let Self::Str(bytes) = self { bytes } else { &[] }
    }

    /// The value of an integer. For any other value it is 0.
    pub fn integer(&self) -> i64 {
        if let Self::Int(number, _) = self { *number } else { 0 }
    }

    /// The items of any slice.
    pub fn items(&self) -> Option<Rc<Vec<Self>>> {
        let byte = |byte: &u8| Self::Int((*byte).into(), &types::UINT8);
        match self {
            Self::List(list) => Some(list.items.clone()),
            Self::Bytes(bytes) => Some(Rc::new(bytes.iter().map(byte).collect())),
            _ => None,
        }
    }

    /// A struct's field, whether or not a template may read it.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Struct(inner) = self else { return None };
        inner.fields.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// A copy that shares no map with this value.
    pub fn deep_copy(&self) -> Result<Self, String> {
        self.copy_at(0)
    }

    fn copy_at(&self, depth: usize) -> Result<Self, String> {
        let depth = Self::descend(depth)?;
        Ok(match self {
            Self::List(List { ty, items }) => {
                let items = items.iter().map(|item| item.copy_at(depth));
                Self::List(List { ty, items: Rc::new(items.collect::<Result<_, _>>()?) })
            }
            Self::Map(map) => {
                let copy = |(key, value): (&Str, &Self)| Ok((key.clone(), value.copy_at(depth)?));
                let entries: Result<Map, String> = map.entries().iter().map(copy).collect();
                Self::Map(Map { ty: map.ty, ..entries? })
            }
            other => other.clone(),
        })
    }

    /// Go's `reflect.DeepEqual`. Values that nest too deeply are unequal.
    pub fn deep_equals(&self, other: &Self) -> bool {
        self.equals_at(other, 0)
    }

    fn equals_at(&self, other: &Self, depth: usize) -> bool {
        let (Ok(depth), one, two) = (Self::descend(depth), self.ty(), other.ty()) else {
            return false;
        };
        if (one.name, one.is_nil, self.length()) != (two.name, two.is_nil, other.length()) {
            return false;
        }
        let equal = |(one, two): (&Self, &Self)| one.equals_at(two, depth);
        match (self, other) {
            (Self::Bool(one), Self::Bool(two)) => one == two,
            (Self::Int(one, _), Self::Int(two, _)) => one == two,
            (Self::Float(one), Self::Float(two)) => one == two,
            (Self::Str(one), Self::Str(two)) | (Self::Bytes(one), Self::Bytes(two)) => one == two,
            (Self::List(one), Self::List(two)) => one.items.iter().zip(&*two.items).all(equal),
            (Self::Map(one), Self::Map(two)) => {
                let (entries, others) = (one.entries(), two.entries());
                one.is_same(two)
                    || (entries.keys().eq(others.keys())
                        && entries.values().zip(others.values()).all(equal))
            }
            (Self::Struct(one), Self::Struct(two)) => {
                one.fields.iter().zip(&two.fields).all(|(one, two)| equal((&one.1, &two.1)))
            }
            _ => self.is_nil(),
        }
    }

    /// The depth inside a value that is at `depth`. This also ends a map that contains itself.
    pub fn descend(depth: usize) -> Result<usize, String> {
        match depth < MAX_VALUE_DEPTH {
            true => Ok(depth + 1),
            false => Err(format!("a value contains itself, or nests over {MAX_VALUE_DEPTH} deep")),
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Self::Map(map)
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Value>) -> Self {
        Self::List(List { ty: &types::LIST, items: Rc::new(items) })
    }
}

impl From<Str> for Value {
    fn from(text: Str) -> Self {
        Self::Str(text)
    }
}

impl From<&[u8]> for Value {
    fn from(text: &[u8]) -> Self {
        Self::Str(text.into())
    }
}

impl From<Vec<u8>> for Value {
    fn from(text: Vec<u8>) -> Self {
        Self::Str(text.into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_bytes().into()
    }
}
