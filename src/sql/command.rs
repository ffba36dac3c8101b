//! Statements about the session itself. A form that is not recognised whole gives `None`.

use super::Cursor;
use super::lexer::{Kind, Token};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Begin {
        modes: Modes,
        tag: &'static str,
    },
    SetTransaction(Modes),
    /// SET SESSION CHARACTERISTICS.
    SetDefaults(Modes),
    Commit,
    Rollback,
    Savepoint(String),
    Release(String),
    RollbackTo(String),
    /// With no values, back to the default.
    Set {
        name: String,
        values: Vec<SetValue>,
        local: bool,
        tag: &'static str,
    },
    ResetAll,
    Show(String),
    /// With no name, all.
    Deallocate(Option<String>),
    DiscardAll,
    CloseAll,
    UnlistenAll,
    /// A SELECT of nothing but session functions, each with its column's name.
    Calls(Vec<(String, Call)>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modes {
    /// As SHOW prints it.
    pub isolation: Option<&'static str>,
    pub read_only: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SetValue {
    Text(String),
    Number(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    CurrentSetting(Argument),
    SetConfig { name: Argument, value: Argument, local: bool },
    AdvisoryUnlockAll,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    Text(String),
    /// Counted from 0.
    Parameter(usize),
}

/// `is_reserved` tells which unquoted words Postgres may refuse as names.
pub fn recognise(statement: &[Token], is_reserved: &dyn Fn(&str) -> bool) -> Option<Command> {
    let mut parser = Parser { cursor: Cursor(statement), is_reserved };
    let command = parser.command()?;
    parser.cursor.is_done().then_some(command)
}

struct Parser<'t, 'a> {
    cursor: Cursor<'t, 'a>,
    is_reserved: &'t dyn Fn(&str) -> bool,
}

impl Parser<'_, '_> {
    fn eat(&mut self, phrase: &str) -> bool {
        self.cursor.eat(phrase)
    }

    fn command(&mut self) -> Option<Command> {
        let first = self.cursor.take()?;
        if first.is("select") {
            return self.calls();
        }
        Some(match &*first.name().filter(|_| first.kind == Kind::Word)? {
            "begin" => {
                self.noise_word();
                Command::Begin { modes: self.modes()?, tag: "BEGIN" }
            }
            "start" if self.eat("transaction") => Command::Begin { modes: self.modes()?, tag: "START TRANSACTION" },
            "commit" | "end" => {
                self.noise_word();
                Command::Commit
            }
            word @ ("rollback" | "abort") => {
                self.noise_word();
                if word == "rollback" && self.eat("to") {
                    Command::RollbackTo(self.name_after("savepoint")?)
                } else {
                    Command::Rollback
                }
            }
            "savepoint" => Command::Savepoint(self.name()?),
            "release" => Command::Release(self.name_after("savepoint")?),
            "set" => self.set()?,
            "reset" if self.eat("all") => Command::ResetAll,
            "reset" => Command::Set { name: self.setting()?, values: Vec::new(), local: false, tag: "RESET" },
            "show" if self.eat("transaction isolation level") => Command::Show("transaction_isolation".into()),
            "show" => Command::Show(self.setting()?),
            "deallocate" if self.eat("all") || self.eat("prepare all") => Command::Deallocate(None),
            "deallocate" => Command::Deallocate(Some(self.name_after("prepare")?)),
            "discard" if self.eat("all") => Command::DiscardAll,
            "close" if self.eat("all") => Command::CloseAll,
            "unlisten" if self.eat("*") => Command::UnlistenAll,
            _ => return None,
        })
    }

    fn noise_word(&mut self) {
        let _ = self.eat("work") || self.eat("transaction");
    }

    fn name(&mut self) -> Option<String> {
        let token = self.cursor.take()?;
        let name = token.name()?;
        (token.kind == Kind::Quoted || !(self.is_reserved)(&name)).then(|| name.into_owned())
    }

    fn name_after(&mut self, optional: &str) -> Option<String> {
        if self.cursor.0.len() > 1 {
            self.eat(optional);
        }
        self.name()
    }

    /// Custom settings, whose names have a dot, are not recognised.
    fn setting(&mut self) -> Option<String> {
        if self.eat("time zone") { Some("timezone".into()) } else { Some(self.name()?.to_ascii_lowercase()) }
    }

    fn modes(&mut self) -> Option<Modes> {
        const LEVELS: [&str; 4] = ["read committed", "read uncommitted", "repeatable read", "serializable"];
        let mut modes = Modes::default();
        while !self.cursor.is_done() {
            if modes != Modes::default() {
                self.eat(",");
            }
            if self.eat("isolation level") {
                modes.isolation = Some(LEVELS.into_iter().find(|level| self.eat(level))?);
            } else if self.eat("read only") {
                modes.read_only = Some(true);
            } else {
                self.cursor.expect("read write")?;
                modes.read_only = Some(false);
            }
        }
        Some(modes)
    }

    fn set(&mut self) -> Option<Command> {
        let some = |modes: &Modes| *modes != Modes::default();
        if self.eat("session characteristics as transaction") {
            return self.modes().filter(some).map(Command::SetDefaults);
        }
        if self.eat("transaction") {
            return self.modes().filter(some).map(Command::SetTransaction);
        }
        let local = !self.eat("session") && self.eat("local");
        let is_time_zone = self.cursor.sees("time");
        let name = self.setting()?;
        (is_time_zone || self.eat("to") || self.eat("=")).then_some(())?;
        let mut values = Vec::new();
        if !(self.eat("default") || is_time_zone && self.eat("local")) {
            values.push(self.set_value()?);
            while self.eat(",") {
                values.push(self.set_value()?);
            }
        }
        Some(Command::Set { name, values, local, tag: "SET" })
    }

    fn set_value(&mut self) -> Option<SetValue> {
        let sign = if self.eat("-") { "-" } else { "" };
        let token = self.cursor.peek()?;
        let value = match token.kind {
            Kind::Number => SetValue::Number(format!("{sign}{}", token.text)),
            _ if !sign.is_empty() => return None,
            Kind::String => SetValue::Text(token.plain_string()?.into_owned()),
            _ if token.is_any(&["on", "true", "false"]) => SetValue::Text(token.name()?.into_owned()),
            _ => return self.name().map(SetValue::Text),
        };
        self.cursor.take().map(|_| value)
    }

    fn calls(&mut self) -> Option<Command> {
        let mut calls = vec![self.call()?];
        while self.eat(",") {
            calls.push(self.call()?);
        }
        // On its own, current_setting is a query like any other.
        let acts = calls.iter().any(|(_, call)| !matches!(call, Call::CurrentSetting(_)));
        acts.then_some(Command::Calls(calls))
    }

    fn call(&mut self) -> Option<(String, Call)> {
        self.eat("pg_catalog .");
        let function = self.cursor.name()?;
        self.cursor.expect("(")?;
        let call = match &*function {
            "current_setting" => Call::CurrentSetting(self.argument()?),
            "set_config" => {
                let name = self.argument()?;
                self.cursor.expect(",")?;
                let value = self.argument()?;
                let local = self.eat(", true");
                (local || self.eat(", false")).then_some(Call::SetConfig { name, value, local })?
            }
            "pg_advisory_unlock_all" => Call::AdvisoryUnlockAll,
            _ => return None,
        };
        self.cursor.expect(")")?;
        let column = if self.eat("as") { self.cursor.name()? } else { function };
        Some((column.into_owned(), call))
    }

    fn argument(&mut self) -> Option<Argument> {
        let token = self.cursor.take()?;
        match token.kind {
            Kind::Parameter => {
                token.text[1..].parse::<u16>().ok()?.checked_sub(1).map(|n| Argument::Parameter(n.into()))
            }
            _ => Some(Argument::Text(token.plain_string()?.into_owned())),
        }
    }
}
