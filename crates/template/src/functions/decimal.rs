//! Sprig's float arithmetic is decimal, so that `addf 0.1 0.2` is 0.3.

use num_bigint::{BigInt, Sign};

use crate::error::{Result, fault};

/// The decimal places that a quotient keeps.
const QUOTIENT_PLACES: i32 = 16;
/// A product of many factors would otherwise grow until one operation outlasts the time limit.
const MOST_DIGITS: i32 = 10_000;

/// `digits` times ten to the power of `exponent`.
pub(super) struct Decimal {
    digits: BigInt,
    exponent: i32,
}

impl Decimal {
    pub fn new(number: f64) -> Result<Self> {
        let text = format!("{number:e}");
        let (mantissa, exponent) = text.split_once('e').ok_or_else(|| fault("a number is NaN or infinite"))?;
        let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        let digits = mantissa.replace('.', "").parse().unwrap_or_default();
        Ok(Self { digits, exponent: exponent.parse().unwrap_or(0) - places })
    }

    pub fn to_float(&self) -> f64 {
        format!("{}e{}", self.digits, self.exponent).parse().unwrap_or(f64::NAN)
    }

    fn bounded(digits: BigInt, exponent: i32) -> Result<Self> {
        if digits.bits() > 4 * MOST_DIGITS as u64 || exponent.abs() > MOST_DIGITS {
            return Err(fault("the result has too many digits"));
        }
        Ok(Self { digits, exponent })
    }

    /// The digits of both over their smaller exponent, and that exponent.
    fn aligned(self, other: Self) -> (BigInt, BigInt, i32) {
        let exponent = self.exponent.min(other.exponent);
        let scaled = |number: Self| number.digits * BigInt::from(10).pow(number.exponent.abs_diff(exponent));
        (scaled(self), scaled(other), exponent)
    }

    pub fn add(self, other: Self) -> Result<Self> {
        let (left, right, exponent) = self.aligned(other);
        Self::bounded(left + right, exponent)
    }

    pub fn subtract(self, other: Self) -> Result<Self> {
        self.add(Self { digits: -other.digits, ..other })
    }

    pub fn multiply(self, other: Self) -> Result<Self> {
        Self::bounded(self.digits * other.digits, self.exponent + other.exponent)
    }

    /// Rounds a half away from zero.
    pub fn divide(self, other: Self) -> Result<Self> {
        if other.digits.sign() == Sign::NoSign {
            return Err(fault("division by zero"));
        }
        let (dividend, divisor, _) = Self { exponent: self.exponent + QUOTIENT_PLACES, ..self }.aligned(other);
        let rounded = (dividend.magnitude() * 2u8 + divisor.magnitude()) / (divisor.magnitude() * 2u8);
        Self::bounded(BigInt::from_biguint(dividend.sign() * divisor.sign(), rounded), -QUOTIENT_PLACES)
    }
}
