//! The HTTP reader finds the same messages however its input is split into reads.

#![no_main]

#[path = "../../crates/ny-http/tests/messages/split_reads.rs"]
mod split_reads;

use ny_http::MessageKind;
use split_reads::read_messages;

const PREFIXES: [(MessageKind, &str); 4] = [
    (MessageKind::Request, ""),
    (MessageKind::Request, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length"),
    (MessageKind::Request, "POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"),
    (MessageKind::Response, "HTTP/1.1 "),
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for (kind, prefix) in PREFIXES {
        let input = [prefix.as_bytes(), bytes].concat();
        let [whole, split] =
            [usize::MAX, 1 + bytes.len() % 7].map(|size| read_messages(kind, &input, size).0);
        assert_eq!(whole, split);
    }
    let text = String::from_utf8_lossy(bytes);
    if let Ok(url) = ny_http::Url::parse(&format!("http://{text}")) {
        assert!((url.target + &url.authority).bytes().all(|byte| byte.is_ascii_graphic()));
    }
    ny_http::decode_query(ny_http::split_target(&text).1).for_each(drop);
});
