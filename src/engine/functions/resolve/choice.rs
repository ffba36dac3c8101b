//! The best match among candidates: step 3 of manual section 10.2, which is step 4 of section 10.3.

use itertools::Itertools;

use super::candidates::Candidate;
use super::coercion::is_implicit;
use super::polymorphic::{self, Binding};
use crate::catalog::Type;
use crate::engine::Context;
use crate::engine::functions::base_type;
use crate::types::{Eval, Oid, decline, oid};

const STRING_CATEGORY: u8 = b'S';

/// A candidate that is still in the running, with the types of its parameters.
type Entry<'a, 'c> = (&'c Candidate<'a>, Vec<&'a Type>);

pub fn best<'a, 'c>(cx: &Context<'a>, name: &str, all: &'c [Candidate<'a>], types: &[Oid]) -> Eval<&'c Candidate<'a>> {
    let mut running: Vec<Entry> = Vec::new();
    for candidate in all {
        if accepts(cx, candidate, types)? {
            running.push((candidate, candidate.parameters.iter().map(|&oid| cx.catalog.type_of(oid)).try_collect()?));
        }
    }
    let given: Vec<&Type> = types.iter().map(|&oid| cx.catalog.type_of(base_type(cx, oid)?)).try_collect()?;
    let (unknown, known): (Vec<usize>, Vec<usize>) = (0..types.len()).partition(|&place| types[place] == oid::UNKNOWN);

    let exact = |given: &Type, taken: &Type| given.oid == taken.oid;
    let preferred =
        |given: &Type, taken: &Type| given.oid == taken.oid || (taken.preferred && given.category == taken.category);
    for fits in [exact as fn(&Type, &Type) -> bool, preferred] {
        let score = |(_, taken): &Entry| known.iter().filter(|&&place| fits(given[place], taken[place])).count();
        running = running.into_iter().max_set_by_key(score);
    }
    if running.len() > 1 && !unknown.is_empty() {
        narrow_by_category(&mut running, &unknown);
    }
    if let (2.., Ok(only)) = (running.len(), known.iter().map(|&place| given[place].oid).all_equal_value())
        && !unknown.is_empty()
    {
        let assumed = vec![only; types.len()];
        let verdicts: Vec<bool> =
            running.iter().map(|(candidate, _)| accepts(cx, candidate, &assumed)).try_collect()?;
        running = running.into_iter().zip(verdicts).filter_map(|(entry, keep)| keep.then_some(entry)).collect();
    }
    match running[..] {
        [(only, _)] => Ok(only),
        _ => decline(format!("no single {name} takes these types")),
    }
}

fn accepts(cx: &Context, candidate: &Candidate, types: &[Oid]) -> Eval<bool> {
    for (&declared, &given) in candidate.parameters.iter().zip(types) {
        if !polymorphic::takes_any(declared) && !is_implicit(cx, given, declared)? {
            return Ok(false);
        }
    }
    Ok(Binding::of(cx, &candidate.parameters, types)?.is_some())
}

/// An untyped literal is taken for a string if any candidate wants one, or else for the category
/// that all of them want.
fn narrow_by_category(running: &mut Vec<Entry>, unknown: &[usize]) {
    let mut wanted = Vec::new();
    for &place in unknown {
        let taken = || running.iter().map(|(_, taken)| taken[place]);
        let category = match taken().map(|ty| ty.category).all_equal_value() {
            _ if taken().any(|ty| ty.category == STRING_CATEGORY) => STRING_CATEGORY,
            Ok(category) => category,
            Err(_) => return,
        };
        wanted.push((place, category, taken().any(|ty| ty.category == category && ty.preferred)));
    }
    let suits = |(_, taken): &Entry| {
        wanted.iter().all(|&(place, category, preferred)| {
            taken[place].category == category && (taken[place].preferred || !preferred)
        })
    };
    if running.iter().any(suits) {
        running.retain(suits);
    }
}
