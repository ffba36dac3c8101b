//! Steps through a statement's tokens.

use std::borrow::Cow;

use super::lexer::Token;

#[derive(Clone, Copy)]
pub struct Cursor<'t, 'a>(pub &'t [Token<'a>]);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RelationName<'a> {
    pub schema: Option<Cow<'a, str>>,
    pub name: Cow<'a, str>,
}

impl<'a> Cursor<'_, 'a> {
    pub fn is_done(&self) -> bool {
        self.0.is_empty()
    }

    pub fn peek(&self) -> Option<Token<'a>> {
        self.0.first().copied()
    }

    pub fn sees(&self, text: &str) -> bool {
        self.peek().is_some_and(|token| token.is(text))
    }

    pub fn take(&mut self) -> Option<Token<'a>> {
        self.0.split_off_first().copied()
    }

    /// Steps over a phrase such as `"isolation level"`, if all of it comes next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        let found = phrase.split(' ').all(|word| ahead.take().is_some_and(|token| token.is(word)));
        if found {
            *self = ahead;
        }
        found
    }

    pub fn expect(&mut self, phrase: &str) -> Option<()> {
        self.eat(phrase).then_some(())
    }

    pub fn name(&mut self) -> Option<Cow<'a, str>> {
        self.take()?.name()
    }

    /// `name`, `schema.name` or `database.schema.name`.
    pub fn relation(&mut self) -> Option<RelationName<'a>> {
        let mut relation = RelationName { schema: None, name: self.name()? };
        while self.eat(".") {
            relation = RelationName { schema: Some(relation.name), name: self.name()? };
        }
        Some(relation)
    }
}
