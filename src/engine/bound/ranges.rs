//! A set of ranges.

use std::ops::{BitOr, BitOrAssign, Sub};

use super::Expr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ranges(u128);

impl Ranges {
    pub const CAPACITY: usize = 128;
    pub const NONE: Self = Self(0);

    pub fn only(range: usize) -> Self {
        Self(1 << range)
    }

    pub fn before(range: usize) -> Self {
        Self(u128::MAX.checked_shl(range as u32).map_or(u128::MAX, |from| !from))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn has(self, range: usize) -> bool {
        self.meets(Self::only(range))
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let range = (left != 0).then(|| left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(range)
        })
    }

    pub fn used_by<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Self {
        exprs.into_iter().fold(Self::NONE, |all, expr| all | expr.uses)
    }
}

impl BitOr for Ranges {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Ranges {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Sub for Ranges {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
