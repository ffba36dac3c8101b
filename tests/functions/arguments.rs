//! Seeded arguments, written as SQL.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// The types that a polymorphic parameter is tried with.
const ELEMENTS: &[&str] =
    &["int4", "int2", "text", "name", "numeric", "float8", "bool", "jsonb", "date", "bpchar", "oid"];

const WORDS: &[&str] = &[
    "",
    " ",
    "a",
    "b",
    "ab",
    "abab",
    "Hello World",
    "order_lines",
    "  padded  ",
    "a,b,,c",
    ",",
    "_",
    "%",
    "it's",
    "x\"y",
    "back\\slash",
    "Größe",
    "日本語",
    "line\nbreak",
    "NULL",
    "select",
    "0",
    "1",
    "-1",
    "12",
    "a.b",
    "a=b",
    "{x}",
    "(y)",
];

/// What the functions that take a keyword, a pattern or a format want to see.
const INSTRUCTIONS: &[&str] = &[
    "g",
    "i",
    "gi",
    "hex",
    "base64",
    "escape",
    "UTF8",
    "UTC",
    "year",
    "quarter",
    "month",
    "week",
    "day",
    "hour",
    "minute",
    "second",
    "epoch",
    "dow",
    "isodow",
    "doy",
    "isoyear",
    "YYYY-MM-DD",
    "Dy, DD Mon YYYY HH24:MI:SS.US",
    "Month Day Q",
    "IYYY-IW\"T\"HH12 AM MS",
    "FM999,990.00",
    "9999",
    "0000.9",
    "10 MB",
    "1.5kB",
    "%s",
    "%I %L",
    "%2$s %-5s|",
    "[a-z]+",
    "(a)(b)?",
    "^.",
    "\\s+",
    "a%",
    "_b%",
    "6162",
    "YWJj",
];

pub struct Arguments {
    random: StdRng,
}

pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

impl Arguments {
    /// `SEED` picks another run.
    pub fn new() -> Self {
        Self { random: StdRng::seed_from_u64(crate::knob("SEED", 1) as u64) }
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.random_ratio(1, count)
    }

    /// Up to `most` of something.
    pub fn several(&mut self, most: usize, mut each: impl FnMut(&mut Self) -> String) -> Vec<String> {
        (0..self.random.random_range(0..=most)).map(|_| each(self)).collect()
    }

    pub fn string_of(&mut self, pieces: &[&str], most: usize) -> String {
        self.several(most, |this| this.pick(pieces).to_owned()).concat()
    }

    /// One argument for each `typname`, or `None` if one of the types has no values here. Now and then
    /// an argument is NULL, untyped or of another type, which tries the rules of resolution.
    pub fn for_parameters(&mut self, parameters: &[String]) -> Option<Vec<String>> {
        let mut element = self.pick(ELEMENTS);
        if parameters.iter().any(|name| name == "anyenum") || self.one_in(12) {
            element = "mood";
        }
        let argument = |name: &String| {
            let name = match name.as_str() {
                "anyelement" | "anynonarray" | "anyenum" | "anycompatible" => element.to_owned(),
                "anyarray" | "anycompatiblearray" => format!("_{element}"),
                "any" if self.one_in(4) => format!("_{element}"),
                "any" => self.pick(ELEMENTS).to_owned(),
                "record" => return Some(format!("ROW({}, {})", self.typed(element)?, self.typed("text")?)),
                name => name.to_owned(),
            };
            let text = self.text_of(&name)?;
            Some(match self.random.random_range(0..20) {
                0 => format!("NULL::\"{name}\""),
                1 | 2 => literal(&text),
                3 => {
                    let other = self.pick(ELEMENTS);
                    self.typed(other)?
                }
                _ => format!("{}::\"{name}\"", literal(&text)),
            })
        };
        parameters.iter().map(argument).collect()
    }

    pub fn typed(&mut self, name: &str) -> Option<String> {
        Some(format!("{}::\"{name}\"", literal(&self.text_of(name)?)))
    }

    /// The input form of a value.
    pub fn text_of(&mut self, name: &str) -> Option<String> {
        if let Some(element) = name.strip_prefix('_') {
            self.text_of(element)?;
            let items = self.several(4, |this| match this.text_of(element).filter(|_| !this.one_in(8)) {
                Some(item) => format!("\"{}\"", item.replace('\\', r"\\").replace('"', "\\\"")),
                None => "NULL".to_owned(),
            });
            let bounds =
                if !items.is_empty() && self.one_in(6) { format!("[0:{}]=", items.len() - 1) } else { String::new() };
            return Some(format!("{bounds}{{{}}}", items.join(",")));
        }
        Some(match name {
            "int2" | "int4" | "int8" if !self.one_in(4) => self.random.random_range(-3..8).to_string(),
            "int2" => self.pick(&[i16::MIN, i16::MAX, 100, -255]).to_string(),
            "int4" => self.pick(&[i32::MIN, i32::MAX, 65, 1043, 1700, 10_240, 655_366, -70_000]).to_string(),
            "int8" => (self.random.random::<i64>() >> self.random.random_range(0..60)).to_string(),
            "oid" => self.pick(&[0, 21, 23, 700, 1043, 1082, 1184, 1186, 1560, 1700, u32::MAX]).to_string(),
            "regclass" => self.pick(&["pg_class", "1259", "information_schema.tables", "-", "7"]).to_owned(),
            "regtype" => self.pick(&["int4", "character varying", "text[]", "25", "mood"]).to_owned(),
            "int2vector" | "oidvector" => self.string_of(&["1 ", "2 ", "23 "], 3).trim_end().to_owned(),
            "numeric" => self.decimal(),
            "float4" | "float8" if self.one_in(4) => {
                self.pick(&["NaN", "Infinity", "-0", "1e-30", "3e38", "2.5", "16777216"]).to_owned()
            }
            "float4" | "float8" => self.decimal(),
            "bool" => self.pick(&["t", "f", "yes", " off "]).to_owned(),
            "text" | "name" if self.one_in(3) => self.pick(INSTRUCTIONS).to_owned(),
            "text" | "name" | "varchar" | "bpchar" | "char" => self.pick(WORDS).to_owned(),
            "bytea" => format!("\\x{}", self.string_of(&["00", "5c", "61", "c3a9", &"41".repeat(19)], 5)),
            "uuid" => format!("{:08X}-0000-4000-8000-00000000000a", self.random.random::<u32>()),
            "json" | "jsonb" => self.json(2),
            "date" => self.pick(&["2024-02-29", "1999-12-31", "2021-01-03", "2026-07-20", "0099-03-01"]).to_owned(),
            "timestamp" | "timestamptz" => {
                let times =
                    ["", " 00:00:00", "T13:05", " 23:59:59.999999", " 07:08:09.12+05:30", " 12:00:00Z", " 01:02:03-08"];
                self.text_of("date")? + self.pick(&times)
            }
            "mood" => self.pick(&["low", "fine", "high"]).to_owned(),
            _ => return None,
        })
    }

    pub fn decimal(&mut self) -> String {
        let digits = ["0", "0", "1", "2", "4", "5", "5", "7", "9", "9"];
        let most = self.pick(&[1, 2, 5, 14]);
        let (whole, fraction) = (self.string_of(&digits, most), self.string_of(&digits, most));
        format!("{}0{whole}{}{fraction}", self.pick(&["", "", "-"]), if fraction.is_empty() { "" } else { "." })
    }

    fn json(&mut self, depth: usize) -> String {
        let comma = self.pick(&[",", ", ", " ,\n"]);
        match self.random.random_range(if depth == 0 { 0..2 } else { 0..7 }) {
            0 => self.pick(&["null", "true", "false", "1", "1.0", "-0", "12e2", "1.50E-1"]).to_owned(),
            1 => self.pick(&[r#""a""#, r#""b""#, r#""""#, r#""\u00e9\n\/""#, r#""1""#]).to_owned(),
            2 | 3 => format!("[{}]", self.several(3, |this| this.json(depth - 1)).join(comma)),
            _ => {
                let member =
                    |this: &mut Self| format!("\"{}\":{}", this.pick(&["a", "b", "ab", "1", ""]), this.json(depth - 1));
                format!("{{{}}}", self.several(3, member).join(comma))
            }
        }
    }

    pub fn regular_expression(&mut self, depth: usize) -> String {
        let piece = |this: &mut Self| {
            let atom = match this.random.random_range(0..8) {
                0 | 1 if depth > 0 => {
                    format!("{}{})", this.pick(&["(", "(", "(?:"]), this.regular_expression(depth - 1))
                }
                3 if this.one_in(2) => this.pick(&["(a|b)", "(?:ab|b)", "(aa|ab|1)", "(a|ab)"]).to_owned(),
                2 => return this.pick(&["^", "$", "|", "|", r"\m", r"\y"]).to_owned(),
                _ => this
                    .pick(&[
                        "a",
                        "a",
                        "b",
                        "B",
                        ".",
                        ".",
                        "[ab]",
                        "[^a]",
                        r"\w",
                        r"\s",
                        r"\d",
                        "[[:upper:]]",
                        r"\(",
                        "é",
                    ])
                    .to_owned(),
            };
            atom + this.pick(&[
                "", "", "", "", "*", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?", "{1,1}?", "{1,1}",
            ])
        };
        self.several(4, piece).concat()
    }
}
