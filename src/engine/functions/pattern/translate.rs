//! Rewrites one of Postgres' advanced regular expressions (manual section 9.7.3) for the regex crate.
//!
//! The two agree on whether there is a match and on where the first one starts. Postgres then takes
//! the longest match where the crate takes the first it finds, so the translation also reports what
//! is needed to tell when those are the same.

use std::fmt::Write;

use itertools::Itertools;

/// The most repetitions that a bound may ask for.
const MAX_BOUND: u32 = 255;
const MAX_DEPTH: usize = 30;

#[derive(Default)]
pub struct Translation {
    pub pattern: String,
    /// The places in `pattern` of the question marks that make quantifiers lazy.
    lazy_marks: Vec<usize>,
    /// It asks what is a letter, digit or space, and the translation answers for ASCII only.
    pub uses_classes: bool,
    /// One of those questions is about letters.
    pub uses_letters: bool,
    pub has_greedy: bool,
    pub has_lazy: bool,
    /// It has alternatives or a repeated group.
    pub branches: bool,
    /// A capturing group is inside another group, is repeated, or is in one of several alternatives.
    pub hides_captures: bool,
    /// How many of the top-level pieces can match more than one length.
    pub stretchy_pieces: usize,
    /// About how many states its automaton has: its atoms and groups, with bounds such as `{20}` expanded.
    pub state_count: usize,
}

impl Translation {
    /// The pattern with every quantifier greedy, or with every one lazy.
    pub fn leaning(&self, lazy: bool) -> String {
        let mut pattern = self.pattern.clone();
        self.lazy_marks.iter().rev().for_each(|&place| pattern.replace_range(place..=place, ""));
        if lazy { format!("(?U){pattern}") } else { pattern }
    }
}

struct Translator<'a> {
    rest: &'a str,
    ignore_case: bool,
    out: Translation,
}

/// `None` for what Postgres refuses, and for back references, lookaround and the rarer escapes.
pub fn translate(pattern: &str, ignore_case: bool) -> Option<Translation> {
    let (rest, ignore_case) = pattern.strip_prefix("(?i)").map_or((pattern, ignore_case), |rest| (rest, true));
    let mut translator =
        Translator { rest, ignore_case, out: Translation { pattern: "(?s)".into(), ..Default::default() } };
    translator.out.stretchy_pieces = translator.alternatives(0)?;
    translator.rest.is_empty().then_some(translator.out)
}

impl Translator<'_> {
    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn write(&mut self, text: &str) {
        self.out.pattern.push_str(text);
    }

    fn note_class(&mut self, name: &str) {
        self.out.uses_classes = true;
        self.out.uses_letters |= !matches!(name, "digit" | "space");
    }

    /// Reads up to a closing bracket, and counts the pieces that can stretch.
    fn alternatives(&mut self, depth: usize) -> Option<usize> {
        let (mut stretchy, mut several, mut captures) = (0, false, false);
        while !self.rest.is_empty() && !self.rest.starts_with(')') {
            let preceding_state_count = self.out.state_count;
            self.out.state_count = preceding_state_count.checked_add(1)?;
            if self.eat("|") {
                self.write("|");
                several = true;
            } else if self.eat("(") {
                let capturing = !self.eat("?:");
                self.write(if capturing { "(" } else { "(?:" });
                let (is_settled, branched) =
                    (depth == 0 && stretchy == 0 && self.is_choice_of_words(), self.out.branches);
                let mut inside = (depth < MAX_DEPTH).then(|| self.alternatives(depth + 1))??;
                if is_settled {
                    (inside, self.out.branches, self.out.has_greedy) = (0, branched, true);
                }
                self.eat(")").then(|| self.write(")"))?;
                let repeated = self.quantifier(preceding_state_count)?;
                self.out.branches |= repeated;
                self.out.hides_captures |= capturing && (repeated || depth > 0);
                captures |= capturing;
                stretchy += usize::from(repeated || inside > 0);
            } else if !self.constraint() {
                self.atom()?;
                stretchy += usize::from(self.quantifier(preceding_state_count)?);
            }
        }
        self.out.branches |= several;
        self.out.hides_captures |= several && captures;
        Some(stretchy + usize::from(several))
    }

    /// Whether the group that starts here is like `FROM|JOIN`: at any one place, one word at most fits.
    fn is_choice_of_words(&self) -> bool {
        let group = self.rest.split(')').next().unwrap_or_default().to_ascii_lowercase();
        let words: Vec<&str> = group.split('|').sorted().collect();
        let is_plain = group.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"|_ ".contains(&byte));
        is_plain && words.len() > 1 && words.windows(2).all(|pair| !pair[1].starts_with(pair[0]))
    }

    fn constraint(&mut self) -> bool {
        const CONSTRAINTS: [(&str, &str); 8] = [
            ("^", "^"),
            ("$", "$"),
            (r"\A", "^"),
            (r"\Z", "$"),
            (r"\m", r"(?-u:\b{start})"),
            (r"\M", r"(?-u:\b{end})"),
            (r"\y", r"(?-u:\b)"),
            (r"\Y", r"(?-u:\B)"),
        ];
        let Some((_, translated)) = CONSTRAINTS.iter().find(|(written, _)| self.eat(written)) else { return false };
        if translated.len() > 1 {
            self.note_class("word");
        }
        self.write(translated);
        true
    }

    fn atom(&mut self) -> Option<()> {
        match self.next()? {
            '*' | '+' | '?' => return None,
            '{' if self.rest.starts_with(|next: char| next.is_ascii_digit() || !next.is_ascii()) => return None,
            '.' => self.write("."),
            '[' => self.bracket()?,
            '\\' if let Some(class) = self.shorthand() => self.write(&class),
            character => {
                let character = if character == '\\' { self.escaped()? } else { character };
                self.write("[");
                self.range(character, character)?;
                self.write("]");
            }
        }
        Some(())
    }

    /// Whether there was one. A second one is refused by `atom`.
    fn quantifier(&mut self, preceding_state_count: usize) -> Option<bool> {
        let start = self.rest;
        let mut is_range = true;
        if self.rest.strip_prefix('{').is_some_and(|bound| bound.starts_with(|next: char| next.is_ascii_digit())) {
            let (bound, rest) = self.rest[1..].split_once('}')?;
            let (least, most) = bound.split_once(',').unwrap_or((bound, bound));
            let number = |digits: &str| {
                digits.parse::<u32>().ok().filter(|&count| count <= MAX_BOUND && !digits.starts_with('+'))
            };
            let copy_count = number(if most.is_empty() { least } else { most })?.max(1) as usize;
            let repeated_state_count = (self.out.state_count - preceding_state_count).checked_mul(copy_count)?;
            self.out.state_count = preceding_state_count.checked_add(repeated_state_count)?;
            let (least, most) = (number(least)?, if most.is_empty() { MAX_BOUND } else { number(most)? });
            (least <= most && most > 0).then_some(())?;
            (self.rest, is_range) = (rest, bound.contains(','));
        } else if !(self.eat("*") || self.eat("+") || self.eat("?")) {
            return Some(false);
        }
        let lazy = self.eat("?");
        // A plain count has no preference of its own.
        self.out.has_lazy |= lazy && is_range;
        self.out.has_greedy |= !lazy && is_range;
        self.write(&start[..start.len() - self.rest.len()]);
        self.out.lazy_marks.extend(lazy.then_some(self.out.pattern.len() - 1));
        Some(true)
    }

    /// `\d` and its kin, after the backslash.
    fn shorthand(&mut self) -> Option<String> {
        let letter = self.rest.chars().next()?;
        let name = match letter.to_ascii_lowercase() {
            'd' => "digit",
            's' => "space",
            'w' => "word",
            _ => return None,
        };
        self.next();
        self.note_class(name);
        Some(format!("[{}[:{name}:]]", if letter.is_ascii_uppercase() { "^" } else { "" }))
    }

    /// The character that a backslash and what follows stand for.
    fn escaped(&mut self) -> Option<char> {
        match self.next()? {
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            'f' => Some('\x0c'),
            'v' => Some('\x0b'),
            character => (character.is_ascii() && !character.is_ascii_alphanumeric()).then_some(character),
        }
    }

    fn bracket(&mut self) -> Option<()> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.write(opening);
        let mut first = true;
        while std::mem::take(&mut first) || !self.eat("]") {
            if self.eat("[:") {
                let (name, rest) = self.rest.split_once(":]")?;
                let name = if self.ignore_case && matches!(name, "upper" | "lower") { "alpha" } else { name };
                ["alpha", "alnum", "digit", "space", "upper", "lower", "xdigit"].contains(&name).then_some(())?;
                self.rest = rest;
                self.note_class(name);
                self.write(&format!("[:{name}:]"));
            } else if let [b'\\', b'd' | b's' | b'w', ..] = self.rest.as_bytes() {
                self.next();
                let class = self.shorthand()?;
                self.write(&class);
            } else {
                let low = self.member()?;
                let high = if !self.rest.starts_with("-]") && self.eat("-") { self.member()? } else { low };
                self.range(low, high)?;
            }
            // A dash after a range or a class can only be the last member.
            (!self.rest.starts_with('-') || self.rest.starts_with("-]")).then_some(())?;
        }
        self.write("]");
        Some(())
    }

    fn member(&mut self) -> Option<char> {
        match self.next()? {
            '\\' => self.escaped(),
            '[' if self.rest.starts_with(['.', '=', ':']) => None,
            character => Some(character),
        }
    }

    /// Writes the members of a class. The crate's own case folding would add the Kelvin sign to `k`.
    fn range(&mut self, low: char, high: char) -> Option<()> {
        (low <= high && (high.is_ascii() || !self.ignore_case)).then_some(())?;
        write!(self.out.pattern, r"\x{{{:x}}}-\x{{{:x}}}", low as u32, high as u32).ok()?;
        if self.ignore_case {
            let letters = (low..=high).filter(char::is_ascii_alphabetic);
            self.out
                .pattern
                .extend(letters.flat_map(|letter| [letter.to_ascii_lowercase(), letter.to_ascii_uppercase()]));
        }
        Some(())
    }
}
