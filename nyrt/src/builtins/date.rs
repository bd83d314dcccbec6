//! DateTimeBox. A date is always in UTC, and has nanosecond precision.

use super::clock::get_unix_time;
use super::prelude::*;
use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};
use std::borrow::Cow;

const UNIX_EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
const SECONDS_PER_MINUTE: i64 = 60;
const SECONDS_PER_HOUR: i64 = 60 * SECONDS_PER_MINUTE;
const SECONDS_PER_DAY: i64 = 24 * SECONDS_PER_HOUR;
const NANOSECONDS_PER_MILLISECOND: i32 = 1_000_000;

pub struct Date(pub DateTime);

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for Date {
    const CLASS: ClassId = ClassId::DATE_TIME;

    fn format_text(&self) -> Option<Strong<Str>> {
        Some(self.to_iso_string())
    }
}

type NewDate = RuntimeResult<Strong<Native<Date>>>;

entries! {
    /// The current time in UTC, in whole seconds. A DateTimeBox prints as `toISOString()`.
    DateNow: Constructor("DateTimeBox") [] () -> [Object(ClassId::DATE_TIME)] RAISES IO FRESH
        = add_duration(UNIX_EPOCH, get_unix_time().as_secs() as i64, 1)?;
    /// The time `seconds` after 1970. A year outside -9999 to 9999 raises ValueError.
    DateAt: Constructor("DateTimeBox") [] (seconds: Int)
        -> [Object(ClassId::DATE_TIME)] RAISES FRESH = add_duration(UNIX_EPOCH, seconds, 1)?;
    /// Reads an ISO 8601 date with an optional time and offset, such as `2000-02-29T01:02:03+09:00`,
    /// and converts it to UTC. Without an offset it is in UTC. Other text raises ValueError.
    DateParse: Global ["DateTimeBox.parse"] (text: Str) -> [Object(ClassId::DATE_TIME)] RAISES FRESH
        = parse_iso_date(text.as_str())?;
    /// Reads a date by a [`strftime` pattern](data-formats.md#dates).
    DateParseWithPattern: Global ["DateTimeBox.parse"] (text: Str, pattern: Str)
        -> [Object(ClassId::DATE_TIME)] RAISES FRESH = parse_date(text.as_str(), pattern.as_str())?;
    /// The date as text, by a [`strftime` pattern](data-formats.md#dates). An unknown directive
    /// raises ValueError.
    DateFormat: Method(DATE_TIME) ["format"] (date: Native<Date>, pattern: Str) -> [Str] RAISES
        = date.format(pattern.as_str())?;
    /// The year.
    DateYear: Method(DATE_TIME) ["year"] (date: Native<Date>) -> [Int] = i64::from(date.0.year());
    /// The month, from 1 to 12.
    DateMonth: Method(DATE_TIME) ["month"] (date: Native<Date>) -> [Int] = i64::from(date.0.month());
    /// The day of the month, from 1.
    DateDay: Method(DATE_TIME) ["day"] (date: Native<Date>) -> [Int] = i64::from(date.0.day());
    /// The day of the week, from 1 for Monday to 7 for Sunday.
    DateWeekday: Method(DATE_TIME) ["weekday"] (date: Native<Date>) -> [Int]
        = i64::from(date.0.weekday().to_monday_one_offset());
    /// The hour, from 0 to 23.
    DateHour: Method(DATE_TIME) ["hour"] (date: Native<Date>) -> [Int] = i64::from(date.0.hour());
    /// The minute, from 0 to 59.
    DateMinute: Method(DATE_TIME) ["minute"] (date: Native<Date>) -> [Int]
        = i64::from(date.0.minute());
    /// The second, from 0 to 59.
    DateSecond: Method(DATE_TIME) ["second"] (date: Native<Date>) -> [Int]
        = i64::from(date.0.second());
    /// Seconds since 1970, rounded down.
    DateTimestamp: Method(DATE_TIME) ["timestamp"] (date: Native<Date>) -> [Int]
        = date.to_unix_seconds();
    /// Milliseconds since 1970, rounded down.
    DateTimestampMs: Method(DATE_TIME) ["timestampMs"] (date: Native<Date>) -> [Int]
        = date.to_unix_seconds() * 1000
            + i64::from(date.0.subsec_nanosecond() / NANOSECONDS_PER_MILLISECOND);
    /// Text such as `2000-02-29T01:02:03Z`, with the fraction of a second unless it is 0.
    DateToIso: Method(DATE_TIME) ["toISOString"] (date: Native<Date>) -> [Str] = date.to_iso_string();
    /// A new DateTimeBox, `days` days later.
    DateAddDays: Method(DATE_TIME) ["addDays"] (date: Native<Date>, days: Int)
        -> [Object(ClassId::DATE_TIME)] RAISES FRESH = add_duration(date.0, days, SECONDS_PER_DAY)?;
    /// A new DateTimeBox, `hours` hours later.
    DateAddHours: Method(DATE_TIME) ["addHours"] (date: Native<Date>, hours: Int)
        -> [Object(ClassId::DATE_TIME)] RAISES FRESH = add_duration(date.0, hours, SECONDS_PER_HOUR)?;
    /// A new DateTimeBox, `minutes` minutes later.
    DateAddMinutes: Method(DATE_TIME) ["addMinutes"] (date: Native<Date>, minutes: Int)
        -> [Object(ClassId::DATE_TIME)] RAISES FRESH
        = add_duration(date.0, minutes, SECONDS_PER_MINUTE)?;
    /// A new DateTimeBox, `seconds` seconds later.
    DateAddSeconds: Method(DATE_TIME) ["addSeconds"] (date: Native<Date>, seconds: Int)
        -> [Object(ClassId::DATE_TIME)] RAISES FRESH = add_duration(date.0, seconds, 1)?;
}

fn add_duration(start: DateTime, count: i64, unit_seconds: i64) -> NewDate {
    let duration = count.checked_mul(unit_seconds).map(SignedDuration::from_secs);
    let date = duration.and_then(|duration| start.checked_add(duration).ok());
    date.map(|date| Native::new(Date(date))).ok_or_else(|| {
        raise_error(ErrorKind::ValueError, "a date must lie in the years -9999 to 9999")
    })
}

fn convert_to_utc(local_time: DateTime, offset: Option<Offset>) -> NewDate {
    match offset.map_or(0, Offset::seconds) {
        0 => Ok(Native::new(Date(local_time))),
        seconds => add_duration(local_time, seconds.into(), -1),
    }
}

#[cold]
fn raise_invalid_date(text: &str, format: &str, cause: &dyn std::fmt::Display) -> PendingException {
    raise_error(ErrorKind::ValueError, format!("cannot read {text:?} as {format}: {cause}"))
}

fn parse_iso_date(text: &str) -> NewDate {
    const FORMAT: &str = "an ISO 8601 date";
    // `to_iso_string` writes a negative year with four digits, but the parser requires six.
    let expanded_text: Cow<str> = match text.as_bytes() {
        [b'-', _, _, _, _, b'-', ..] => format!("-00{}", &text[1..]).into(),
        _ => text.into(),
    };
    let pieces =
        Pieces::parse(&*expanded_text).map_err(|error| raise_invalid_date(text, FORMAT, &error))?;
    let offset = pieces.to_numeric_offset();
    if offset.is_none() && pieces.time_zone_annotation().is_some() {
        return Err(raise_invalid_date(text, FORMAT, &"a time zone name needs a numeric offset"));
    }
    convert_to_utc(pieces.date().to_datetime(pieces.time().unwrap_or_default()), offset)
}

fn parse_date(text: &str, pattern: &str) -> NewDate {
    let raise = |cause: &dyn std::fmt::Display| {
        raise_invalid_date(text, &format!("a date with the pattern {pattern:?}"), cause)
    };
    let fields = BrokenDownTime::parse(pattern, text).map_err(|error| raise(&error))?;
    if let Some(timestamp) = fields.timestamp() {
        return convert_to_utc(Offset::UTC.to_datetime(timestamp), None);
    }
    if fields.offset().is_none() && fields.iana_time_zone().is_some() {
        return Err(raise(&"a time zone name needs a numeric offset"));
    }
    convert_to_utc(fields.to_datetime().map_err(|error| raise(&error))?, fields.offset())
}

impl Date {
    fn to_unix_seconds(&self) -> i64 {
        let duration = self.0.duration_since(UNIX_EPOCH);
        duration.as_secs() - i64::from(duration.subsec_nanos() < 0)
    }

    fn to_iso_string(&self) -> Strong<Str> {
        let printer = jiff::fmt::temporal::DateTimePrinter::new();
        let mut text = printer.datetime_to_string(&self.0);
        if text.starts_with('-') {
            text.replace_range(1..3, "");
        }
        let mut result = Str::with_capacity(text.len() + 1);
        result.push_str(&text);
        result.push_char('Z');
        result
    }

    fn format(&self, pattern: &str) -> RuntimeResult<String> {
        // A zoned time supplies `%Z` and `%s`, but excludes the first and last days of the range.
        let fields = match self.0.to_zoned_datetime(TimeZone::UTC) {
            Ok(zoned) => BrokenDownTime::from(&zoned),
            Err(_) => {
                let mut fields = BrokenDownTime::from(self.0);
                fields.set_offset(Some(Offset::UTC));
                fields
            }
        };
        let config = Config::new().custom(PosixCustom::new());
        fields.to_string_with_config(&config, pattern).map_err(|error| {
            raise_error(ErrorKind::ValueError, format!("invalid date pattern {pattern:?}: {error}"))
        })
    }
}
