//! The OIDs of built-in types and collations, which are the same in every Postgres.

use std::ops::RangeInclusive;

use super::Oid;

pub const BOOL: Oid = 16;
pub const BYTEA: Oid = 17;
pub const CHAR: Oid = 18;
pub const NAME: Oid = 19;
pub const INT8: Oid = 20;
pub const INT2: Oid = 21;
pub const INT2VECTOR: Oid = 22;
pub const INT4: Oid = 23;
pub const REGPROC: Oid = 24;
pub const TEXT: Oid = 25;
pub const OID: Oid = 26;
pub const XID: Oid = 28;
pub const CID: Oid = 29;
pub const OIDVECTOR: Oid = 30;
pub const JSON: Oid = 114;
pub const PG_NODE_TREE: Oid = 194;
pub const BOX: Oid = 603;
pub const FLOAT4: Oid = 700;
pub const FLOAT8: Oid = 701;
pub const UNKNOWN: Oid = 705;
pub const TEXT_ARRAY: Oid = 1009;
pub const ACLITEM: Oid = 1033;
pub const BPCHAR: Oid = 1042;
pub const VARCHAR: Oid = 1043;
pub const DATE: Oid = 1082;
pub const TIME: Oid = 1083;
pub const TIMESTAMP: Oid = 1114;
pub const TIMESTAMPTZ: Oid = 1184;
pub const INTERVAL: Oid = 1186;
pub const TIMETZ: Oid = 1266;
pub const BIT: Oid = 1560;
pub const VARBIT: Oid = 1562;
pub const NUMERIC: Oid = 1700;
pub const REGPROCEDURE: Oid = 2202;
pub const REGOPER: Oid = 2203;
pub const REGOPERATOR: Oid = 2204;
pub const REGCLASS: Oid = 2205;
pub const REGTYPE: Oid = 2206;
pub const RECORD: Oid = 2249;
pub const ANYARRAY: Oid = 2277;
pub const VOID: Oid = 2278;
pub const RECORD_ARRAY: Oid = 2287;
pub const UUID: Oid = 2950;
pub const REGCONFIG: Oid = 3734;
pub const REGDICTIONARY: Oid = 3769;
pub const JSONB: Oid = 3802;
pub const REGNAMESPACE: Oid = 4089;
pub const REGROLE: Oid = 4096;
pub const REGCOLLATION: Oid = 4191;

pub const NO_COLLATION: Oid = 0;
pub const DEFAULT_COLLATION: Oid = 100;
pub const C_COLLATION: Oid = 950;
pub const POSIX_COLLATION: Oid = 951;

pub const PG_CATALOG: Oid = 11;
pub const PG_CLASS: Oid = 1259;

/// Objects below this OID came with the server.
pub const FIRST_USER_OBJECT: Oid = 16384;

/// The modifiers of the character types and of `numeric` are stored with this added.
pub const MODIFIER_HEADER: i32 = 4;

pub fn is_string(type_oid: Oid) -> bool {
    matches!(type_oid, TEXT | NAME | VARCHAR | BPCHAR)
}

pub fn is_integer(type_oid: Oid) -> bool {
    matches!(type_oid, INT2 | INT4 | INT8)
}

pub fn is_moment(type_oid: Oid) -> bool {
    matches!(type_oid, DATE | TIMESTAMP | TIMESTAMPTZ)
}

pub fn is_float(type_oid: Oid) -> bool {
    matches!(type_oid, FLOAT4 | FLOAT8)
}

pub fn is_reg(type_oid: Oid) -> bool {
    matches!(
        type_oid,
        REGPROC | REGPROCEDURE..=REGTYPE | REGCONFIG | REGDICTIONARY | REGNAMESPACE | REGROLE | REGCOLLATION
    )
}

/// Arrays that count from 0 and print without braces.
pub fn is_vector(type_oid: Oid) -> bool {
    matches!(type_oid, INT2VECTOR | OIDVECTOR)
}

/// The values of a type that is held as a `Value::Int`.
pub fn integer_range(type_oid: Oid) -> Option<RangeInclusive<i64>> {
    match type_oid {
        INT2 => Some(i16::MIN.into()..=i16::MAX.into()),
        INT4 => Some(i32::MIN.into()..=i32::MAX.into()),
        INT8 => Some(i64::MIN..=i64::MAX),
        _ => (matches!(type_oid, OID | XID | CID) || is_reg(type_oid)).then_some(0..=u32::MAX.into()),
    }
}

/// For the arrays and vectors of the built-in types that the engine computes with.
pub fn element_of(type_oid: Oid) -> Option<Oid> {
    Some(match type_oid {
        199 => JSON,
        1000 => BOOL,
        1002 => CHAR,
        1003 => NAME,
        1008 => REGPROC,
        1005 | INT2VECTOR => INT2,
        1007 => INT4,
        TEXT_ARRAY => TEXT,
        1014 => BPCHAR,
        1015 => VARCHAR,
        1016 => INT8,
        1021 => FLOAT4,
        1022 => FLOAT8,
        1028 | OIDVECTOR => OID,
        1034 => ACLITEM,
        1231 => NUMERIC,
        2207 => REGPROCEDURE,
        2208 => REGOPER,
        2209 => REGOPERATOR,
        2210 => REGCLASS,
        2211 => REGTYPE,
        3735 => REGCONFIG,
        3770 => REGDICTIONARY,
        3807 => JSONB,
        4090 => REGNAMESPACE,
        4097 => REGROLE,
        4192 => REGCOLLATION,
        _ => return None,
    })
}
