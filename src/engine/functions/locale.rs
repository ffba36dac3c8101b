//! What a collation means for letters (manual section 24.2). Their order is the catalog's business.

use std::borrow::Cow;

use crate::catalog::CaseRule;
use crate::engine::Context;
use crate::types::{Eval, Oid, decline, oid};

/// Equality under any other collation is not equality of bytes.
#[inline]
pub fn check_deterministic(cx: &Context, collation: Oid) -> Eval<()> {
    if collation < oid::FIRST_USER_OBJECT || cx.catalog.is_deterministic(collation) {
        return Ok(());
    }
    decline("a nondeterministic collation")
}

/// Which characters are letters, and how they change case. Under a locale, every library agrees on
/// ASCII and on the common European letters.
#[derive(Clone, Copy)]
pub struct Letters {
    pub only_ascii: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Lower,
    Upper,
}

impl Letters {
    pub fn of(cx: &Context, collation: Oid) -> Eval<Self> {
        Ok(Self {
            only_ascii: collation == oid::C_COLLATION || cx.catalog.case_rule(collation)? == CaseRule::AsciiOnly,
        })
    }

    pub fn change(self, text: &str, case: Case) -> Eval<Cow<'_, str>> {
        if self.only_ascii || text.is_ascii() {
            return Ok(match case {
                Case::Lower if !text.bytes().any(|byte| byte.is_ascii_uppercase()) => text.into(),
                Case::Lower => text.to_ascii_lowercase().into(),
                Case::Upper => text.to_ascii_uppercase().into(),
            });
        }
        let agreed = |character: char| match character {
            // Lithuanian keeps a dot on the last three.
            'ß' | 'İ' | 'ı' | 'ŉ' | 'Ì' | 'Í' | 'Ĩ' => false,
            'À'..='ž' | 'Ѐ'..='џ' => true,
            _ => {
                character.is_ascii() || character.to_lowercase().chain(character.to_uppercase()).all(|c| c == character)
            }
        };
        if !text.chars().all(agreed) {
            return decline("a letter whose case depends on the warehouse's libraries");
        }
        Ok(if case == Case::Lower { text.to_lowercase() } else { text.to_uppercase() }.into())
    }

    /// Declines unless ASCII's classes are right for all of `text`: its digits and spaces, and if
    /// `with_letters` its letters too.
    pub fn check_classes(self, text: &str, with_letters: bool) -> Eval<()> {
        let is_known = |character| match character {
            '\t'..='\r' | ' '..='~' => true,
            // Latin, Greek and Cyrillic letters, dashes and quotation marks.
            'À'..='ԯ' | '‐'..='‧' => !with_letters,
            _ => false,
        };
        if self.only_ascii || text.chars().all(is_known) {
            return Ok(());
        }
        decline("character classes outside ASCII")
    }
}
