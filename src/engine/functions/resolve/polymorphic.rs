//! What the polymorphic types of a signature stand for in one call (manual section 38.2.5).

use super::coercion::common_oid;
use crate::engine::Context;
use crate::engine::functions::kind::{self, Kind};
use crate::engine::functions::{Resolved, Ty};
use crate::types::oid::{self, ANYARRAY};
use crate::types::{Eval, Oid, decline};

const ANY: Oid = 2276;
const ANYELEMENT: Oid = 2283;
const ANYNONARRAY: Oid = 2776;
const ANYENUM: Oid = 3500;
const ANYCOMPATIBLE: Oid = 5077;
const ANYCOMPATIBLEARRAY: Oid = 5078;
const ANYCOMPATIBLENONARRAY: Oid = 5079;
/// `anyrange`, `anymultirange` and their `anycompatible` forms.
const RANGES: [Oid; 4] = [3831, 4537, 4538, 5080];

pub fn takes_any(declared: Oid) -> bool {
    matches!(declared, ANY | ANYELEMENT | ANYARRAY | ANYNONARRAY | ANYENUM | ANYCOMPATIBLE..=ANYCOMPATIBLENONARRAY)
        || RANGES.contains(&declared)
}

#[derive(Default)]
pub struct Binding {
    element: Option<Oid>,
    array: Option<Oid>,
    compatible: Option<Oid>,
}

impl Binding {
    /// `None` if the arguments do not agree with each other or with the signature.
    pub fn of(cx: &Context, parameters: &[Oid], types: &[Oid]) -> Eval<Option<Self>> {
        let mut binding = Self::default();
        let mut compatible = Vec::new();
        let settle = |slot: &mut Option<Oid>, oid| *slot.get_or_insert(oid) == oid;
        for (&declared, &given) in parameters.iter().zip(types).filter(|(_, given)| **given != oid::UNKNOWN) {
            let (base, kind) = kind::classify(cx, given)?;
            let agrees = match (declared, kind) {
                _ if declared == ANY || !takes_any(declared) => true,
                (_, Kind::Other) if base == ANYARRAY || matches!(cx.catalog.type_of(base)?.kind, b'r' | b'm') => {
                    return decline("a range, or an array of unknown type, as a polymorphic argument");
                }
                (ANYELEMENT | ANYNONARRAY | ANYENUM, _) => settle(&mut binding.element, given),
                (ANYARRAY, Kind::Array(element)) => {
                    settle(&mut binding.array, base) && settle(&mut binding.element, element)
                }
                (ANYCOMPATIBLE | ANYCOMPATIBLENONARRAY, _) => {
                    compatible.push(given);
                    true
                }
                (ANYCOMPATIBLEARRAY, Kind::Array(element)) => {
                    compatible.push(element);
                    true
                }
                _ => false,
            };
            if !agrees {
                return Ok(None);
            }
        }
        binding.compatible = common_oid(cx, compatible.into_iter())?;
        let is_array =
            |oid: Option<Oid>| oid.map_or(Ok(false), |oid| Ok(matches!(kind::classify(cx, oid)?.1, Kind::Array(_))));
        let is_enum = binding.element.map_or(Ok(false), |oid| cx.catalog.type_of(oid).map(|ty| ty.kind == b'e'))?;
        let refused = binding.compatible.is_none()
            || (parameters.contains(&ANYENUM) && !is_enum)
            || (parameters.contains(&ANYNONARRAY) && is_array(binding.element)?)
            || (parameters.contains(&ANYCOMPATIBLENONARRAY) && is_array(binding.compatible)?);
        Ok((!refused).then_some(binding))
    }

    /// What an argument of type `given` must become.
    pub fn parameter(&self, cx: &Context, declared: Oid, given: Oid) -> Eval<Oid> {
        match declared {
            ANY => Ok(given),
            oid::RECORD if given != oid::UNKNOWN => Ok(given),
            _ => self.concrete(cx, declared),
        }
    }

    pub fn concrete(&self, cx: &Context, declared: Oid) -> Eval<Oid> {
        let array_of = |element: Option<Oid>| element.map(|oid| Ok(kind::array_type(cx, &oid.into())?.oid)).transpose();
        let concrete = match declared {
            ANYELEMENT | ANYNONARRAY | ANYENUM => self.element,
            ANYARRAY if self.array.is_some() => self.array,
            ANYARRAY => array_of(self.element)?,
            ANYCOMPATIBLE | ANYCOMPATIBLENONARRAY => self.compatible,
            ANYCOMPATIBLEARRAY => array_of(self.compatible)?,
            _ => Some(declared).filter(|&declared| !takes_any(declared)),
        };
        concrete.map_or_else(|| decline("a polymorphic type that the arguments do not settle"), Ok)
    }
}

/// Gives the arguments of a resolved call their fields, and passes them on to a result that holds
/// the same records.
pub fn carry_fields(cx: &Context, written: &[Ty], resolved: &mut Resolved) -> Eval<()> {
    for (argument, written) in resolved.arguments.iter_mut().zip(written) {
        argument.fields = written.fields.clone();
        resolved.reads.catalog |= written.reads_catalog();
    }
    let record_in = |ty: &Ty| kind::element_type(cx, ty).map(|element| element.map_or(ty.oid, |element| element.oid));
    let carry = |result: &Ty| -> Eval<Ty> {
        let mut result = result.clone();
        for source in written.iter().filter(|ty| ty.fields.is_some()) {
            if record_in(source)? == record_in(&result)? {
                if result.fields.is_some() && result.fields != source.fields {
                    return decline("records of different shapes");
                }
                result.fields = source.fields.clone();
            }
        }
        Ok(result)
    };
    resolved.returns = match &resolved.returns.fields {
        None => carry(&resolved.returns)?,
        Some(outputs) => {
            let fields = outputs.iter().map(|(name, ty)| Ok((name.clone(), carry(ty)?))).collect::<Eval<_>>()?;
            Ty { oid: resolved.returns.oid, fields: Some(fields) }
        }
    };
    Ok(())
}
