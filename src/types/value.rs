//! One value. Its SQL type is known from its column or expression, not from the variant.

use std::sync::Arc;

use bigdecimal::BigDecimal;
use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Declined, Eval, Oid, numeric};

/// `==` and `Hash` mean "the same bytes", as a dictionary needs: `1.0` and `1.00` differ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    Null,
    Bool(bool),
    /// The integer types, `oid`, `xid` and the `reg*` types.
    Int(i64),
    /// `float8`, and `float4` widened.
    Float(f64),
    #[serde(serialize_with = "store_numeric", deserialize_with = "load_numeric")]
    Numeric(Arc<BigDecimal>),
    /// The string types, `"char"`, `json`, `jsonb`, `pg_node_tree`, `aclitem` and enum labels.
    Text(Arc<str>),
    /// Arrays, `int2vector` and `oidvector`.
    Array(Arc<Array>),
    Record(Arc<[Value]>),
    /// Can be passed on and tested for NULL, but not computed with.
    Opaque(Arc<Opaque>),
}

/// One-dimensional.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Array {
    pub lower_bound: i32,
    pub items: Vec<Value>,
}

/// A value as the warehouse sent it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Opaque {
    pub text: Bytes,
    pub binary: Option<Bytes>,
}

impl Value {
    pub fn text(text: impl Into<Arc<str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn array(items: Vec<Value>) -> Self {
        Self::Array(Arc::new(Array { lower_bound: 1, items }))
    }

    pub fn numeric(number: BigDecimal) -> Self {
        Self::Numeric(Arc::new(number))
    }

    /// An estimate of the memory behind the value, counting shared parts in full.
    pub fn heap_bytes(&self) -> usize {
        let of_items = |items: &[Value]| size_of_val(items) + items.iter().map(Self::heap_bytes).sum::<usize>();
        let contents = match self {
            Self::Null | Self::Bool(_) | Self::Int(_) | Self::Float(_) => return 0,
            Self::Numeric(number) => size_of::<BigDecimal>() + number.as_bigint_and_scale().0.bits() as usize / 8,
            Self::Text(text) => text.len(),
            Self::Array(array) => size_of::<Array>() + of_items(&array.items),
            Self::Record(fields) => of_items(fields),
            Self::Opaque(value) => size_of::<Opaque>() + value.text.len() + value.binary.as_ref().map_or(0, Bytes::len),
        };
        let reference_counts = 2 * size_of::<usize>();
        reference_counts + contents
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    pub fn as_oid(&self) -> Option<Oid> {
        self.as_int()?.try_into().ok()
    }

    pub fn as_float(&self) -> Option<f64> {
        if let Self::Float(value) = self { Some(*value) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(value) = self { Some(value) } else { None }
    }

    pub fn as_items(&self) -> Option<&[Value]> {
        if let Self::Array(array) = self { Some(&array.items) } else { None }
    }

    pub fn try_bool(&self) -> Eval<bool> {
        self.as_bool().ok_or_else(not_computable)
    }

    pub fn try_int(&self) -> Eval<i64> {
        self.as_int().ok_or_else(not_computable)
    }

    pub fn try_float(&self) -> Eval<f64> {
        self.as_float().ok_or_else(not_computable)
    }

    pub fn try_numeric(&self) -> Eval<&BigDecimal> {
        if let Self::Numeric(number) = self { Ok(number) } else { Err(not_computable()) }
    }

    pub fn try_str(&self) -> Eval<&str> {
        self.as_str().ok_or_else(not_computable)
    }

    pub fn try_array(&self) -> Eval<&Array> {
        if let Self::Array(array) = self { Ok(array) } else { Err(not_computable()) }
    }

    pub fn try_record(&self) -> Eval<&[Value]> {
        if let Self::Record(fields) = self { Ok(fields) } else { Err(not_computable()) }
    }
}

#[cold]
fn not_computable() -> Declined {
    Declined::new("a value that cannot be computed with")
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Numeric(a), Self::Numeric(b)) => a.as_bigint_and_scale() == b.as_bigint_and_scale(),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Record(a), Self::Record(b)) => a == b,
            (Self::Opaque(a), Self::Opaque(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl std::hash::Hash for Value {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => state.write_u8(0),
            Self::Bool(value) => value.hash(state),
            Self::Int(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Numeric(value) => value.hash(state),
            Self::Text(value) => value.hash(state),
            Self::Array(value) => value.hash(state),
            Self::Record(value) => value.hash(state),
            Self::Opaque(value) => value.hash(state),
        }
    }
}

fn store_numeric<S: Serializer>(number: &BigDecimal, serializer: S) -> Result<S::Ok, S::Error> {
    numeric::print(number).serialize(serializer)
}

fn load_numeric<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<BigDecimal>, D::Error> {
    String::deserialize(deserializer)?.parse().map(Arc::new).map_err(serde::de::Error::custom)
}

impl Serialize for Opaque {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.text[..], self.binary.as_deref()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Opaque {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (text, binary) = <(Vec<u8>, Option<Vec<u8>>)>::deserialize(deserializer)?;
        Ok(Self { text: text.into(), binary: binary.map(Bytes::from) })
    }
}
