//! Go's date layouts, which spell out how `Mon Jan 2 15:04:05 MST 2006` would look.

use jiff::civil::{Date, DateTime};

/// A civil time with the offset and abbreviation of its zone.
#[derive(Clone)]
pub(super) struct Moment {
    pub civil: DateTime,
    pub offset_seconds: i32,
    pub zone: String,
}

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// Where one is the beginning of another, the longer comes first.
const FIELDS: [&str; 32] = [
    "January",
    "Jan",
    "Monday",
    "Mon",
    "MST",
    "2006",
    "002",
    "01",
    "02",
    "03",
    "04",
    "05",
    "06",
    "15",
    "__2",
    "_2",
    "1",
    "2",
    "3",
    "4",
    "5",
    "PM",
    "pm",
    "-070000",
    "-07:00:00",
    "-0700",
    "-07:00",
    "-07",
    "Z070000",
    "Z07:00:00",
    "Z0700",
    "Z07:00",
];

enum Piece<'a> {
    Literal(char),
    Field(&'a str),
    /// The separator and the zeros or nines, such as `.000`.
    Fraction(&'a str),
}

fn pieces(mut layout: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let first = layout.chars().next()?;
        let is_field = |field: &&str| match (layout.strip_prefix(field), *field) {
            (None, _) => false,
            (Some(after), "Jan" | "Mon") => !after.starts_with(|char: char| char.is_ascii_lowercase()),
            (Some(after), "_2") => !after.starts_with("006"),
            _ => true,
        };
        let digits =
            layout.strip_prefix(['.', ',']).map_or(0, |after| after.bytes().take_while(u8::is_ascii_digit).count());
        let is_all = |digit: u8| layout.bytes().skip(1).take(digits).all(|byte| byte == digit);
        let (piece, length) = match FIELDS.into_iter().chain(["Z07"]).find(is_field) {
            Some(field) => (Piece::Field(field), field.len()),
            None if digits > 0 && (is_all(b'0') || is_all(b'9')) => (Piece::Fraction(&layout[..=digits]), digits + 1),
            None => (Piece::Literal(first), first.len_utf8()),
        };
        layout = &layout[length..];
        Some(piece)
    })
}

impl Moment {
    pub fn format(&self, layout: &str) -> String {
        let mut out = String::new();
        for piece in pieces(layout) {
            match piece {
                Piece::Literal(char) => out.push(char),
                Piece::Field(field) => out.push_str(&self.field(field)),
                Piece::Fraction(form) => {
                    let all = format!("{}{:09}", &form[..1], self.civil.subsec_nanosecond());
                    let kept = &all[..form.len().min(all.len())];
                    out.push_str(if form.ends_with('9') { kept.trim_end_matches(['0', '.', ',']) } else { kept });
                }
            }
        }
        out
    }

    fn field(&self, field: &str) -> String {
        let time = self.civil;
        let number: i16 = match field {
            "January" => return MONTHS[time.month() as usize - 1].into(),
            "Monday" => return WEEKDAYS[time.weekday().to_sunday_zero_offset() as usize].into(),
            "Jan" => return self.field("January")[..3].into(),
            "Mon" => return self.field("Monday")[..3].into(),
            "PM" => return if time.hour() < 12 { "AM" } else { "PM" }.into(),
            "pm" => return self.field("PM").to_ascii_lowercase(),
            "MST" if self.zone.is_empty() => return self.offset("-0700"),
            "MST" => return self.zone.clone(),
            "2006" => time.year(),
            "06" => time.year() % 100,
            "01" | "1" => time.month().into(),
            "02" | "2" | "_2" => time.day().into(),
            "002" | "__2" => time.day_of_year(),
            "15" => time.hour().into(),
            "03" | "3" => ((time.hour() + 11) % 12 + 1).into(),
            "04" | "4" => time.minute().into(),
            "05" | "5" => time.second().into(),
            _ => return self.offset(field),
        };
        if field.starts_with('_') { format!("{number:0$}", field.len()) } else { format!("{number:00$}", field.len()) }
    }

    fn offset(&self, field: &str) -> String {
        if self.offset_seconds == 0 && field.starts_with('Z') {
            return "Z".into();
        }
        let (sign, all) = (if self.offset_seconds < 0 { '-' } else { '+' }, self.offset_seconds.abs());
        let parts = [all / 3600, all / 60 % 60, all % 60].map(|part| format!("{part:02}"));
        format!("{sign}{}", parts.join(if field.contains(':') { ":" } else { "" }))[..field.len()].into()
    }

    /// A time without a zone is UTC. So is one with an abbreviation only, as in Go.
    pub fn parse(layout: &str, text: &str) -> Option<Self> {
        let mut reader = Reader { rest: text, ..Reader::default() };
        let mut pieces = pieces(layout).peekable();
        while let Some(piece) = pieces.next() {
            match piece {
                Piece::Literal(' ') => {
                    while pieces.next_if(|piece| matches!(piece, Piece::Literal(' '))).is_some() {}
                    reader.rest =
                        reader.rest.strip_prefix(' ').or(reader.rest.is_empty().then_some(""))?.trim_start_matches(' ');
                }
                Piece::Literal(char) => reader.rest = reader.rest.strip_prefix(char)?,
                Piece::Fraction(form) => (reader.fraction() == form.len() || form.ends_with('9')).then_some(())?,
                Piece::Field(field) => {
                    reader.field(field)?;
                    if matches!(field, "05" | "5") && !matches!(pieces.peek(), Some(Piece::Fraction(_))) {
                        reader.fraction();
                    }
                }
            }
        }
        reader.finish()
    }
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    year: i16,
    month: Option<i16>,
    day: Option<i16>,
    day_of_year: Option<i16>,
    clock: [i16; 3],
    nanosecond: i32,
    is_afternoon: Option<bool>,
    offset_seconds: i32,
    zone: &'a str,
}

impl Reader<'_> {
    fn number(&mut self, least: usize, most: usize) -> Option<i16> {
        let length = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let digits;
        (digits, self.rest) = self.rest.split_at(length);
        digits.parse().ok().filter(|_| length >= least)
    }

    fn name(&mut self, names: &[&str], length: usize) -> Option<i16> {
        let mut names = names.iter().map(|name| &name[..name.len().min(length)]).zip(0..);
        let (name, index) =
            names.find(|(name, _)| self.rest.get(..name.len()).is_some_and(|text| text.eq_ignore_ascii_case(name)))?;
        self.rest = &self.rest[name.len()..];
        Some(index)
    }

    /// Gives the length that it read, which is 0 if there is no fraction.
    fn fraction(&mut self) -> usize {
        let Some(after) = self.rest.strip_prefix(['.', ',']) else { return 0 };
        let (digits, rest) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
        if digits.is_empty() {
            return 0;
        }
        (self.nanosecond, self.rest) = (format!("{digits:0<9.9}").parse().unwrap_or(0), rest);
        digits.len() + 1
    }

    fn field(&mut self, field: &str) -> Option<()> {
        let least = if field.starts_with('0') { field.len() } else { 1 };
        if field.starts_with('_') {
            self.rest = self.rest.trim_start_matches(' ');
        }
        match field {
            "January" => self.month = Some(self.name(&MONTHS, usize::MAX)? + 1),
            "Jan" => self.month = Some(self.name(&MONTHS, 3)? + 1),
            "Monday" => _ = self.name(&WEEKDAYS, usize::MAX)?,
            "Mon" => _ = self.name(&WEEKDAYS, 3)?,
            "PM" | "pm" => self.is_afternoon = Some(self.name(&["am", "pm"], 2)? == 1),
            "MST" => {
                (self.zone, self.rest) =
                    self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_uppercase).count());
                (3..=5).contains(&self.zone.len()).then_some(())?;
            }
            "2006" => self.year = self.number(4, 4)?,
            "06" => self.year = self.number(2, 2).map(|year| year + if year < 69 { 2000 } else { 1900 })?,
            "01" | "1" => self.month = Some(self.number(least, 2)?),
            "02" | "2" | "_2" => self.day = Some(self.number(least, 2)?),
            "002" | "__2" => self.day_of_year = Some(self.number(least, 3)?),
            "15" => self.clock[0] = self.number(1, 2)?,
            "03" | "3" => self.clock[0] = self.number(least, 2).filter(|hour| *hour <= 12)?,
            "04" | "4" => self.clock[1] = self.number(least, 2)?,
            "05" | "5" => self.clock[2] = self.number(least, 2)?,
            _ if field.starts_with('Z') && self.rest.starts_with('Z') => self.rest = &self.rest[1..],
            _ => self.offset_seconds = self.offset(field)?,
        }
        Some(())
    }

    fn offset(&mut self, field: &str) -> Option<i32> {
        let sign = 1 - 2 * i32::from(self.name(&["+", "-"], 1)?);
        let mut seconds = 0;
        for (unit, most) in [(3600, 24), (60, 60), (1, 60)].into_iter().take(field.replace(':', "").len() / 2) {
            if unit < 3600 && field.contains(':') {
                self.rest = self.rest.strip_prefix(':')?;
            }
            seconds += unit * i32::from(self.number(2, 2).filter(|number| *number <= most)?);
        }
        Some(sign * seconds)
    }

    fn finish(self) -> Option<Moment> {
        let mut date = Date::new(self.year, self.month.unwrap_or(1) as i8, self.day.unwrap_or(1) as i8).ok()?;
        if let Some(day) = self.day_of_year {
            date = date.with().day_of_year(day).build().ok()?;
        }
        let [hour, minute, second] = self.clock.map(|number| number as i8);
        let hour = match self.is_afternoon {
            Some(true) if hour < 12 => hour + 12,
            Some(false) if hour == 12 => 0,
            _ => hour,
        };
        let civil = date.to_datetime(jiff::civil::Time::new(hour, minute, second, self.nanosecond).ok()?);
        let zone = if self.zone.is_empty() && self.offset_seconds == 0 { "UTC" } else { self.zone };
        self.rest.is_empty().then(|| Moment { civil, offset_seconds: self.offset_seconds, zone: zone.into() })
    }
}
