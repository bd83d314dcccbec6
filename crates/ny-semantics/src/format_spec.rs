//! The format specification of an interpolated value, as in `f"{price:>10,.2}"`.

use core::fmt;
use core::str::FromStr;

/// The maximum number of digits after the decimal point.
pub const MAX_DECIMALS: u16 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alignment {
    Left,
    Center,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Radix {
    Binary,
    Hexadecimal,
}

/// A parsed `[[fill]<|>|^][0][width][,][.precision][x|b]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatSpec {
    pub fill: Option<char>,
    pub alignment: Option<Alignment>,
    pub pads_with_zeros: bool,
    /// The minimum width in terminal columns.
    pub width: u16,
    pub groups_digits: bool,
    /// The number of decimals of a number, or the maximum width of other text.
    pub precision: Option<u16>,
    /// `None` for decimal.
    pub radix: Option<Radix>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatSpecError {
    UnexpectedCharacter(char),
    WidthTooLarge,
    InvalidPrecision,
    PrecisionWithRadix,
}

impl fmt::Display for FormatSpecError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::UnexpectedCharacter(found) => {
                write!(out, "unexpected `{found}` in a format specification")
            }
            Self::WidthTooLarge => write!(out, "a format width must be at most {}", u16::MAX),
            Self::InvalidPrecision => {
                write!(out, "a format precision must be a number from 0 to {MAX_DECIMALS}")
            }
            Self::PrecisionWithRadix => out.write_str("a format with `x` or `b` has no precision"),
        }
    }
}

impl core::error::Error for FormatSpecError {}

fn take_prefix(rest: &mut &str, prefix: char) -> bool {
    rest.strip_prefix(prefix).map(|suffix| *rest = suffix).is_some()
}

fn take_digits<'a>(rest: &mut &'a str) -> &'a str {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    digits
}

fn take_alignment(rest: &mut &str) -> Option<Alignment> {
    [('<', Alignment::Left), ('^', Alignment::Center), ('>', Alignment::Right)]
        .into_iter()
        .find_map(|(symbol, alignment)| take_prefix(rest, symbol).then_some(alignment))
}

impl FromStr for FormatSpec {
    type Err = FormatSpecError;

    fn from_str(text: &str) -> Result<Self, FormatSpecError> {
        let (mut spec, mut chars) = (FormatSpec::default(), text.chars());
        spec.fill = chars.next().filter(|_| take_alignment(&mut chars.as_str()).is_some());
        let rest = &mut if spec.fill.is_some() { chars.as_str() } else { text };
        spec.alignment = take_alignment(rest);
        spec.pads_with_zeros = take_prefix(rest, '0');
        spec.width = match take_digits(rest) {
            "" => 0,
            digits => digits.parse().map_err(|_| FormatSpecError::WidthTooLarge)?,
        };
        spec.groups_digits = take_prefix(rest, ',');
        if take_prefix(rest, '.') {
            let precision = take_digits(rest).parse().ok().filter(|&it| it <= MAX_DECIMALS);
            spec.precision = Some(precision.ok_or(FormatSpecError::InvalidPrecision)?);
        }
        spec.radix = [('x', Radix::Hexadecimal), ('b', Radix::Binary)]
            .into_iter()
            .find_map(|(symbol, radix)| take_prefix(rest, symbol).then_some(radix));
        match rest.chars().next() {
            Some(found) => Err(FormatSpecError::UnexpectedCharacter(found)),
            None if spec.precision.is_some() && spec.radix.is_some() => {
                Err(FormatSpecError::PrecisionWithRadix)
            }
            None => Ok(spec),
        }
    }
}
