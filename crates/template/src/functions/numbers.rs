//! Arithmetic. Sprig converts what it is given, and takes 0 for what is no number. Integers wrap round.

use super::decimal::Decimal;
use super::{Call, Function, fixed, variadic};
use crate::error::{Result, fault};
use crate::syntax::parse_integer;
use crate::value::{Element, IntType, List, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("int", 1, |c| Ok(Value::int(to_int(c.value(0))))),
    fixed("int64", 1, |c| Ok(Value::int64(to_int(c.value(0))))),
    fixed("float64", 1, |c| Ok(Value::Float(to_float(c.value(0))))),
    fixed("atoi", 1, |c| Ok(Value::int(atoi(&c.str(0)?)))),
    fixed("toDecimal", 1, |c| Ok(Value::int64(i64::from_str_radix(&c.stringify(c.value(0))?.lossy(), 8).unwrap_or(0)))),
    variadic("add", 0, |c| integers(c, i64::wrapping_add)),
    fixed("add1", 1, |c| Ok(Value::int64(to_int(c.value(0)).wrapping_add(1)))),
    fixed("sub", 2, |c| integers(c, i64::wrapping_sub)),
    variadic("mul", 1, |c| integers(c, i64::wrapping_mul)),
    fixed("div", 2, |c| divide(c, i64::wrapping_div)),
    fixed("mod", 2, |c| divide(c, i64::wrapping_rem)),
    variadic("max biggest", 1, |c| integers(c, i64::max)),
    variadic("min", 1, |c| integers(c, i64::min)),
    variadic("addf", 0, |c| decimals(c, c.arguments, Decimal::add)),
    fixed("add1f", 1, |c| decimals(c, &[c.value(0).clone(), Value::int(1)], Decimal::add)),
    variadic("subf", 1, |c| decimals(c, c.arguments, Decimal::subtract)),
    variadic("mulf", 1, |c| decimals(c, c.arguments, Decimal::multiply)),
    variadic("divf", 1, |c| decimals(c, c.arguments, Decimal::divide)),
    variadic("maxf", 1, |c| floats(c, f64::max)),
    variadic("minf", 1, |c| floats(c, f64::min)),
    fixed("floor", 1, |c| Ok(Value::Float(to_float(c.value(0)).floor()))),
    fixed("ceil", 1, |c| Ok(Value::Float(to_float(c.value(0)).ceil()))),
    variadic("round", 2, round),
    fixed("until", 1, |c| integer_list(c, sequence(0, c.int(0)?.into(), c.int(0)?.signum()))),
    fixed("untilStep", 3, |c| integer_list(c, sequence(c.int(0)?, c.int(1)?.into(), c.int(2)?))),
    variadic("seq", 0, seq),
    fixed("bitwiseShiftLeft", 2, |c| shift(c, u64::checked_shl)),
    fixed("bitwiseShiftRight", 2, |c| shift(c, u64::checked_shr)),
    variadic("bitwiseAnd", 0, |c| bits(c, u64::MAX, |left, right| left & right)),
    variadic("bitwiseOr", 0, |c| bits(c, 0, |left, right| left | right)),
    variadic("bitwiseXor", 0, |c| bits(c, 0, |left, right| left ^ right)),
    fixed("parseIPv4Address", 1, |c| match c.str(0)?.parse::<std::net::Ipv4Addr>() {
        Ok(address) => Ok(Value::Int(address.to_bits().into(), IntType::Uint32)),
        Err(_) => Err(fault("the text is not an IPv4 address")),
    }),
    fixed("formatIPv4Address", 1, |c| match u32::try_from(unsigned(c, 0)?) {
        Ok(bits) => Ok(std::net::Ipv4Addr::from_bits(bits).to_string().into()),
        Err(_) => Err(fault("the number does not fit 32 bits")),
    }),
];

fn whole_number(value: &Value) -> Option<i128> {
    match value {
        Value::Nil => Some(0),
        Value::Bool(flag) => Some((*flag).into()),
        Value::Float(number) => number.is_finite().then_some(*number as i128),
        Value::String(_) => {
            let text = value.as_str()?;
            let zero_fraction =
                |(_, fraction): &(&str, &str)| !fraction.is_empty() && fraction.bytes().all(|digit| digit == b'0');
            parse_integer(text.split_once('.').filter(zero_fraction).map_or(text, |(whole, _)| whole))
        }
        other => other.as_integer(),
    }
}

pub(super) fn to_int(value: &Value) -> i64 {
    match value {
        Value::Uint(number) => *number as i64,
        Value::Float(number) => *number as i64,
        other => whole_number(other).and_then(|number| number.try_into().ok()).unwrap_or(0),
    }
}

fn to_float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::String(text) => {
            let overflowed = |number: &f64| number.is_infinite() && text.iter().any(u8::is_ascii_digit);
            let is_between_digits = |at: usize| {
                at > 0
                    && text
                        .get(at - 1..=at + 1)
                        .is_some_and(|near| near[0].is_ascii_digit() && near[2].is_ascii_digit())
            };
            let is_well_formed = memchr::memchr_iter(b'_', text).all(is_between_digits);
            text.lossy()
                .replace('_', "")
                .parse()
                .ok()
                .filter(|number| is_well_formed && !overflowed(number))
                .unwrap_or(0.0)
        }
        other => whole_number(other).unwrap_or(0) as f64,
    }
}

fn atoi(text: &str) -> i64 {
    text.parse().unwrap_or_else(|error: std::num::ParseIntError| match error.kind() {
        std::num::IntErrorKind::PosOverflow => i64::MAX,
        std::num::IntErrorKind::NegOverflow => i64::MIN,
        _ => 0,
    })
}

/// Converting a long string takes time, so each argument is a step.
fn converted<T>(call: &Call, convert: fn(&Value) -> T) -> Result<impl Iterator<Item = T> + use<T>> {
    let numbers = call.arguments.iter().map(|value| call.budget().step().map(|()| convert(value)));
    numbers.collect::<Result<Vec<T>>>().map(Vec::into_iter)
}

fn integers(call: &Call, combine: fn(i64, i64) -> i64) -> Result<Value> {
    Ok(Value::int64(converted(call, to_int)?.reduce(combine).unwrap_or(0)))
}

fn divide(call: &Call, combine: fn(i64, i64) -> i64) -> Result<Value> {
    if to_int(call.value(1)) == 0 { Err(fault("division by zero")) } else { integers(call, combine) }
}

fn floats(call: &Call, combine: fn(f64, f64) -> f64) -> Result<Value> {
    let keeping_nan =
        |left: f64, right: f64| if left.is_nan() || right.is_nan() { f64::NAN } else { combine(left, right) };
    Ok(Value::Float(converted(call, to_float)?.reduce(keeping_nan).unwrap_or(0.0)))
}

fn decimals(call: &Call, values: &[Value], combine: fn(Decimal, Decimal) -> Result<Decimal>) -> Result<Value> {
    let mut result = Decimal::new(values.first().map_or(0.0, to_float))?;
    for value in values.iter().skip(1) {
        call.budget().step()?;
        result = combine(result, Decimal::new(to_float(value))?)?;
    }
    Ok(Value::Float(result.to_float()))
}

fn round(call: &Call) -> Result<Value> {
    let places = call.int(1)?.clamp(-400, 400) as i32;
    let scale = 10f64.powi(places);
    let scaled = to_float(call.value(0)) * scale;
    let threshold = match call.arguments.get(2) {
        None => 0.5,
        Some(number @ (Value::Float(_) | Value::Int(..))) => to_float(number),
        Some(_) => return Err(call.wrong_type(2, "a number")),
    };
    Ok(Value::Float(if scaled.fract() >= threshold { scaled.ceil() } else { scaled.floor() } / scale))
}

/// Up or down to `stop`, which is left out. Empty if the step leads nowhere.
fn sequence(start: i64, stop: i128, step: i64) -> impl Iterator<Item = i64> {
    let numbers = std::iter::successors(Some(start), move |number| number.checked_add(step));
    numbers.take_while(move |number| step != 0 && (stop - i128::from(*number)).signum() == step.signum().into())
}

fn integer_list(call: &Call, numbers: impl Iterator<Item = i64>) -> Result<Value> {
    Ok(Value::List(List::new(Element::Int, call.collect(numbers.map(|number| Ok(Value::int(number))))?)))
}

fn seq(call: &Call) -> Result<Value> {
    let (start, step, end) = match call.arguments.len() {
        1 => (1, None, call.int(0)?),
        2 => (call.int(0)?, None, call.int(1)?),
        3 => (call.int(0)?, Some(call.int(1)?), call.int(2)?),
        _ => return Ok("".into()),
    };
    let direction = if end < start { -1 } else { 1 };
    let numbers = sequence(start, i128::from(end) + i128::from(direction), step.unwrap_or(direction));
    call.join(numbers.map(|number| Ok(number.to_string().into_bytes())), b" ")
}

fn unsigned(call: &Call, index: usize) -> Result<u64> {
    call.budget().step()?;
    let number = whole_number(call.value(index)).and_then(|number| number.try_into().ok());
    number.ok_or_else(|| fault(format!("argument {} is not an unsigned 64-bit number", index + 1)))
}

fn shift(call: &Call, shifted: fn(u64, u32) -> Option<u64>) -> Result<Value> {
    Ok(Value::Uint(shifted(unsigned(call, 1)?, unsigned(call, 0)?.min(64) as u32).unwrap_or(0)))
}

fn bits(call: &Call, start: u64, combine: fn(u64, u64) -> u64) -> Result<Value> {
    (0..call.arguments.len()).try_fold(start, |bits, index| Ok(combine(bits, unsigned(call, index)?))).map(Value::Uint)
}
