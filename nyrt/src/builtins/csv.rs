//! CsvBox.

mod delimiter;
mod reader;
mod record;
mod writer;

use super::arguments::{OptionValue, parse_options};
use super::open_file::open_for_reading;
use super::os_call::run_path_operation;
use super::prelude::*;
use delimiter::{DEFAULT_DELIMITER, is_valid_delimiter};
use reader::{CsvReader, ReaderOptions};
use std::cell::RefCell;
use writer::{WriterOptions, encode_rows};

pub struct Csv(RefCell<CsvReader>);

// SAFETY: no other payload has this class. It traces nothing, and owns only strings.
unsafe impl Payload for Csv {
    const CLASS: ClassId = ClassId::CSV;
}

entries! {
    /// The rows of [CSV text](data-formats.md#csv), as arrays of Strings. Invalid text raises
    /// ValueError with the line.
    CsvDecode: Global ["CsvBox.decode"] (text: Str)
        -> [Container(ClassId::ARRAY, &[Container(ClassId::ARRAY, &[Str])])] RAISES FRESH
        = decode_csv(text, &Owned::NULL)?;
    /// The options are `delimiter`, and `header` for rows as maps.
    CsvDecodeWithOptions: Global ["CsvBox.decode"] (text: Str, options: Any)
        -> [Container(ClassId::ARRAY, &[Container(ClassId::ARRAY, &[Str]), Container(ClassId::MAP, &[Str])])]
        RAISES READS_CONTENT FRESH = decode_csv(text, options)?;
    /// CSV text with CRLF line endings. The rows are all arrays, or all maps, whose keys become the
    /// header.
    CsvEncode: Global ["CsvBox.encode"] (rows: Array) -> [Str] RAISES READS_CONTENT IO
        = encode_csv(rows, &Owned::NULL)?;
    /// The options are `delimiter`, `header` and `lineEnding`.
    CsvEncodeWithOptions: Global ["CsvBox.encode"] (rows: Array, options: Any)
        -> [Str] RAISES READS_CONTENT IO = encode_csv(rows, options)?;
    /// Opens a CSV file, to read its rows one at a time in constant memory. Failure raises IOError.
    CsvOpen: Global ["CsvBox.open"] (path: Str) -> [Object(ClassId::CSV)] RAISES IO FRESH
        = open_csv(path, &Owned::NULL)?;
    /// The options are those of `decode`.
    CsvOpenWithOptions: Global ["CsvBox.open"] (path: Str, options: Any)
        -> [Object(ClassId::CSV)] RAISES READS_CONTENT IO FRESH = open_csv(path, options)?;
    /// The next row, or null at the end. Raises ValueError for an invalid row, and IOError if the
    /// file cannot be read or is not UTF-8.
    CsvNext: Method(CSV) ["next"] (csv: Native<Csv>)
        -> [Null, Container(ClassId::ARRAY, &[Str]), Container(ClassId::MAP, &[Str])] RAISES IO FRESH
        = csv.0.borrow_mut().read_row()?;
    /// The line on which the last row starts, from 1.
    CsvLineNumber: Method(CSV) ["lineNumber"] (csv: Native<Csv>) -> [Int] IO
        = csv.0.borrow().line_number();
    /// Closes the file. Reaching its end or freeing the box also closes it.
    CsvClose: Method(CSV) ["close"] (csv: Native<Csv>) -> [Null] IO = csv.0.borrow_mut().close();
}

fn parse_delimiter(option: &OptionValue) -> RuntimeResult<Option<u8>> {
    let Some(text) = option.to_str()? else { return Ok(None) };
    match *text.as_bytes() {
        [delimiter] if is_valid_delimiter(delimiter) => Ok(Some(delimiter)),
        _ => Err(option.raise_invalid_value(
            "one ASCII character other than a quote or a line break",
            &text.as_str(),
        )),
    }
}

fn parse_reader_options(
    function_name: &'static str,
    options: &Val,
) -> RuntimeResult<ReaderOptions> {
    let [delimiter, header] = parse_options(function_name, 1, options, ["delimiter", "header"])?;
    Ok(ReaderOptions {
        delimiter: parse_delimiter(&delimiter)?,
        has_header: header.to_bool()?.unwrap_or(false),
    })
}

fn decode_csv(text: &Str, options: &Val) -> RuntimeResult<Strong<Array>> {
    let mut reader = CsvReader::from_text(text, parse_reader_options("CsvBox.decode", options)?);
    let rows = Array::new();
    while let Some(row) = reader.read_row()? {
        rows.push(row);
    }
    Ok(rows)
}

fn open_csv(path: &Str, options: &Val) -> RuntimeResult<Strong<Native<Csv>>> {
    let options = parse_reader_options("CsvBox.open", options)?;
    let (file, _) = run_path_operation("read", path, open_for_reading)?;
    Ok(Native::new(Csv(CsvReader::from_file(file, path.to_string(), options).into())))
}

fn encode_csv(rows: &Array, options: &Val) -> RuntimeResult<Strong<Str>> {
    let [delimiter, header, line_ending] =
        parse_options("CsvBox.encode", 1, options, ["delimiter", "header", "lineEnding"])?;
    let options = WriterOptions {
        delimiter: parse_delimiter(&delimiter)?.unwrap_or(DEFAULT_DELIMITER),
        has_header: header.to_bool()?.unwrap_or(true),
        line_ending: match line_ending.to_str()?.map_or("\r\n", Str::as_str) {
            valid @ ("\r\n" | "\n") => valid,
            other => return Err(line_ending.raise_invalid_value(r#""\r\n" or "\n""#, &other)),
        },
    };
    encode_rows(rows, options)
}
