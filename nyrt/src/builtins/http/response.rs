//! Encodes the responses of a server.

use super::headers::write_headers;
use crate::builtins::arguments::{Data, parse_options};
use crate::builtins::clock::get_unix_time;
use crate::builtins::prelude::*;
use crate::error::raise_with_type_name;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use ny_http::{Head, MessageWriter};
use std::cell::RefCell;

const TEXT_TYPE: &str = "text/plain; charset=utf-8";

/// What the request and the server's state require of a response.
#[derive(Clone, Copy)]
pub struct Exchange {
    omits_body: bool,
    is_http_1_0: bool,
    pub keeps_alive: bool,
}

impl Exchange {
    /// For the response to a request that could not be read.
    pub const CLOSING: Exchange =
        Exchange { omits_body: false, is_http_1_0: false, keeps_alive: false };

    pub fn from_request(head: &Head) -> Exchange {
        let omits_body = head.get_request_line()[0] == "HEAD";
        Exchange { omits_body, is_http_1_0: head.is_http_1_0, keeps_alive: head.is_persistent() }
    }
}

/// Caches the Date header, with the second that it is for.
#[derive(Default)]
pub struct ResponseEncoder(RefCell<(u64, String)>);

impl ResponseEncoder {
    /// Encodes what a handler has returned.
    pub fn encode_result(&self, result: &Val, exchange: &mut Exchange) -> RuntimeResult<Vec<u8>> {
        if let Some(body) = Data::from_value(result) {
            return self.encode_response(200, None, Some(body), exchange);
        }
        if result.class() != ClassId::MAP {
            return Err(raise_with_type_name(
                "a handler must return a String, a BufferBox or a MapBox, not ",
                result,
            ));
        }
        let [status, headers, body] =
            parse_options("serve", 0, result, ["status", "headers", "body"])?;
        let status = status.to_count()?.map_or(200, |status| status as i64);
        self.encode_response(status, headers.to_map()?, body.to_data()?, exchange)
    }

    pub fn encode_error(&self, status: i64, message: &str, exchange: &mut Exchange) -> Vec<u8> {
        let body = Str::new(&format!("{message}\n"));
        self.encode_response(status, None, Some(Data::Text(&body)), exchange)
            .expect("the status is valid")
    }

    fn encode_response(
        &self,
        status: i64,
        headers: Option<&Map>,
        body: Option<Data>,
        exchange: &mut Exchange,
    ) -> RuntimeResult<Vec<u8>> {
        let mut writer = MessageWriter::start_response(status).ok_or_else(|| {
            raise_error(
                ErrorKind::ValueError,
                format!("`status` must be from 200 to 599, not {status}"),
            )
        })?;
        let written = write_headers(&mut writer, headers, ["content-type", "date"])?;
        let ([has_type, has_date], has_body) = (written.is_present, !matches!(status, 204 | 304));
        let body = body.filter(|_| has_body);
        match body {
            Some(Data::Text(_)) if !has_type => writer.add_field("content-type", TEXT_TYPE),
            Some(Data::Buffer(_)) if !has_type => {
                writer.add_field("content-type", "application/octet-stream")
            }
            _ => {}
        }
        let body = body.as_deref().unwrap_or_default();
        if has_body {
            writer.add_field("content-length", itoa::Buffer::new().format(body.len()));
        }
        if !has_date {
            self.write_date(&mut writer);
        }
        exchange.keeps_alive &= !written.requests_close;
        if !exchange.keeps_alive || exchange.is_http_1_0 {
            writer
                .add_field("connection", if exchange.keeps_alive { "keep-alive" } else { "close" });
        }
        Ok(writer.finish(if exchange.omits_body { &[] } else { body }))
    }

    fn write_date(&self, writer: &mut MessageWriter) {
        let ((cached_second, text), second) =
            (&mut *self.0.borrow_mut(), get_unix_time().as_secs());
        if std::mem::replace(cached_second, second) != second {
            let now = Timestamp::from_second(second as i64).unwrap_or_default();
            *text = DateTimePrinter::new().timestamp_to_rfc9110_string(&now).unwrap_or_default();
        }
        writer.add_field("date", text);
    }
}
