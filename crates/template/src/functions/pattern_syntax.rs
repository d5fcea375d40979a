//! Rewrites a regular expression from Go's dialect into that of the `regex` crate.
//!
//! In Go `\d`, `\s`, `\w` and `\b` are ASCII, `\Q…\E` quotes, a brace that is no repetition is a letter, and
//! brackets neither nest nor know `&&`, `--` and `~~`.

/// Go's largest count in a repetition.
const MOST_REPEATS: u32 = 1000;

/// None if Go would refuse the pattern. Other faults are left for the crate to find.
pub(super) fn translate(pattern: &str) -> Option<String> {
    let mut translator = Translator { rest: pattern, out: String::new() };
    let mut after_repetition = false;
    while let Some(char) = translator.next() {
        let mut repeats = matches!(char, '*' | '+' | '?');
        match char {
            '\\' => translator.escape_outside_class()?,
            '[' => translator.class()?,
            '(' => translator.group()?,
            '{' => repeats = translator.brace()?,
            _ => translator.out.push(char),
        }
        if repeats && after_repetition {
            return None;
        } else if repeats && translator.eat("?") {
            translator.out.push('?');
        }
        after_repetition = repeats;
    }
    Some(translator.out)
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
}

enum Member {
    Char(char),
    Set(String),
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let char = self.rest.chars().next()?;
        self.rest = &self.rest[char.len_utf8()..];
        Some(char)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let before;
        (before, self.rest) = self.rest.split_once(end)?;
        Some(before)
    }

    fn push(&mut self, member: Member) {
        match member {
            Member::Char(char) => self.out.push_str(&format!("\\x{{{:x}}}", char as u32)),
            Member::Set(set) => self.out.push_str(&set),
        }
    }

    fn group(&mut self) -> Option<()> {
        self.out.push('(');
        if self.eat("?P<") || self.eat("?<") {
            let is_name = |name: &&str| name.bytes().all(|byte| byte == b'_' || byte.is_ascii_alphanumeric());
            let name = self.until(">").filter(is_name)?;
            self.out.extend(["?P<", name, ">"]);
        } else if self.eat("?") {
            let flags = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
            flags.starts_with([':', ')']).then(|| self.out.push('?'))?;
        }
        Some(())
    }

    /// Tells whether the brace opened a repetition.
    fn brace(&mut self) -> Option<bool> {
        let after = self.rest.trim_start_matches(|char: char| char.is_ascii_digit() || char == ',');
        let counts = &self.rest[..self.rest.len() - after.len()];
        let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
        let has_leading_zero = [least, most].iter().any(|count| count.len() > 1 && count.starts_with('0'));
        if !after.starts_with('}') || least.is_empty() || most.contains(',') || has_leading_zero {
            self.push(Member::Char('{'));
            return Some(false);
        }
        self.rest = &after[1..];
        self.out.extend(["{", counts, "}"]);
        let fits = |count: &str| count.is_empty() || count.parse().is_ok_and(|count: u32| count <= MOST_REPEATS);
        (fits(least) && fits(most)).then_some(true)
    }

    fn escape_outside_class(&mut self) -> Option<()> {
        if self.eat("Q") {
            let quoted = self.until("\\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            quoted.chars().for_each(|char| self.push(Member::Char(char)));
        } else if let Some(assertion) = ["A", "z", "b", "B"].into_iter().find(|letter| self.eat(letter)) {
            self.out.extend(["(?-u:\\", assertion, ")"]);
        } else {
            let member = self.escape()?;
            self.push(member);
        }
        Some(())
    }

    fn escape(&mut self) -> Option<Member> {
        let letter = self.next()?;
        let ascii_set =
            |members| Some(Member::Set(format!("[{}{members}]", if letter.is_uppercase() { "^" } else { "" })));
        let code = match letter {
            'd' | 'D' => return ascii_set("0-9"),
            's' | 'S' => return ascii_set("\\t\\n\\f\\r "),
            'w' | 'W' => return ascii_set("0-9A-Za-z_"),
            'p' | 'P' => {
                let name = if self.eat("{") { self.until("}")?.to_owned() } else { self.next()?.to_string() };
                let negated = (letter == 'P') != name.starts_with('^');
                return Some(Member::Set(format!(
                    "\\{}{{{}}}",
                    if negated { 'P' } else { 'p' },
                    name.trim_start_matches('^')
                )));
            }
            'x' if self.eat("{") => u32::from_str_radix(self.until("}")?, 16).ok()?,
            'x' => self.next()?.to_digit(16)? * 16 + self.next()?.to_digit(16)?,
            '0'..='7' => {
                let more = self.rest.bytes().take(2).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
                let digits = format!("{letter}{}", &self.rest[..more]);
                self.rest = &self.rest[more..];
                // A single digit other than 0 would be a back reference.
                u32::from_str_radix(&digits, 8).ok().filter(|_| more > 0 || letter == '0')?
            }
            'a' | 't' | 'n' | 'v' | 'f' | 'r' => 7 + "abtnvfr".find(letter)? as u32,
            _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => letter.into(),
            _ => return None,
        };
        char::from_u32(code).map(Member::Char)
    }

    fn class(&mut self) -> Option<()> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            let member = self.class_member()?;
            let starts_range = matches!(member, Member::Char(_)) && !self.rest.starts_with("-]") && self.eat("-");
            self.push(member);
            if starts_range {
                self.out.push('-');
                let last = self.class_member()?;
                self.push(last);
            }
            if self.eat("]") {
                self.out.push(']');
                return Some(());
            }
        }
    }

    fn class_member(&mut self) -> Option<Member> {
        const NAMED: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        if self.rest.starts_with("[:") && self.rest[2..].contains(":]") {
            let name = &self.until(":]")?.get(2..)?;
            let is_known = NAMED.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name));
            return is_known.then(|| Member::Set(format!("[:{name}:]")));
        }
        match self.next()? {
            '\\' => self.escape(),
            char => Some(Member::Char(char)),
        }
    }
}
