//! Message framing, URLs and header validation.

mod split_reads;

use ny_http::{MessageError, MessageKind, MessageWriter, Url, split_target};
use split_reads::read_messages;

fn build_request(rest: &str) -> String {
    format!("POST / HTTP/1.1\r\nHost: a\r\n{rest}")
}

#[test]
fn pipelined_bodies_do_not_depend_on_the_size_of_reads() {
    let input = [
        "Content-Length: 3\r\n\r\none",
        "\r\n",
        "Transfer-Encoding: Chunked\r\n\r\n1;name=value\r\nt\r\n2\r\nwo\r\n0\r\nTrailer: x\r\n\r\n",
    ];
    let input = input.map(build_request).concat();
    for read_size in 1..input.len() {
        let (messages, error) = read_messages(MessageKind::Request, input.as_bytes(), read_size);
        let bodies: Vec<_> =
            messages.iter().map(|(_, body)| str::from_utf8(body).unwrap()).collect();
        assert_eq!(bodies, ["one", "", "two"], "{error:?}");
        assert!(error.is_none());
    }
}

#[test]
fn ambiguous_framing_is_rejected() {
    for rest in [
        "Content-Length: 1\r\nContent-Length: 1\r\n\r\na",
        "Content-Length: 1, 1\r\n\r\na",
        "Content-Length: +1\r\n\r\na",
        "Content-Length : 1\r\n\r\na",
        "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
        "Transfer-Encoding:\r\n chunked\r\n\r\n0\r\n\r\n",
        "Transfer-Encoding: chunked\r\n\r\n\r\n\r\n",
        "Transfer-Encoding: chunked\r\n\r\n1\na\r\n0\r\n\r\n",
        "Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n0\r\n\r\n",
        "Host: b\r\n\r\n",
    ] {
        let (messages, error) =
            read_messages(MessageKind::Request, build_request(rest).as_bytes(), 7);
        assert!(
            messages.is_empty() && matches!(error, Some(MessageError::Malformed(_))),
            "{rest:?}: {error:?}"
        );
    }
}

#[test]
fn limits_and_truncation_are_reported() {
    let read_error =
        |rest: &str| read_messages(MessageKind::Request, build_request(rest).as_bytes(), 4096).1;
    assert!(matches!(read_error(&"a: b\r\n".repeat(101)), Some(MessageError::HeadTooLarge)));
    assert!(matches!(read_error(&"a".repeat(40_000)), Some(MessageError::HeadTooLarge)));
    assert!(matches!(
        read_error("Content-Length: 99999999999999999999\r\n\r\n"),
        Some(MessageError::BodyTooLarge(_))
    ));
    assert!(matches!(
        read_error("Transfer-Encoding: chunked\r\n\r\nffff\r\n"),
        Some(MessageError::BodyTooLarge(_))
    ));
    assert!(matches!(read_error("Content-Length: 2\r\n\r\na"), Some(MessageError::Incomplete)));
}

#[test]
fn response_without_a_length_ends_with_the_stream() {
    let input = b"HTTP/1.1 204 No Content\r\n\r\nHTTP/1.0 200 OK\r\n\r\nrest";
    let (messages, _) = read_messages(MessageKind::Response, input, 3);
    let summary: Vec<_> =
        messages.iter().map(|(head, body)| (head.get_status(), &body[..])).collect();
    assert_eq!(summary, [(204, &b""[..]), (200, b"rest")]);
}

#[test]
fn text_cannot_add_a_line_to_a_message() {
    let mut writer = MessageWriter::start_request("GET", "/");
    for (name, value) in [("a", "b\r\nc: d"), ("a", "b\n"), ("a: b\r\nc", "d"), ("", "a")] {
        assert!(writer.add_checked_field(name, value).is_err(), "{name:?} {value:?}");
    }
    assert!(Url::parse("http://localhost/a\r\nb: c").is_err());
    assert_eq!(Url::parse("http://localhost/a b?c=é#d").unwrap().target, "/a%20b?c=%C3%A9");
}

#[test]
fn urls_have_a_host_and_a_port() {
    let url = Url::parse("https://[::1]").unwrap();
    assert_eq!((url.is_secure, &*url.host, url.port, &*url.target), (true, "::1", 443, "/"));
    for text in ["localhost", "http://localhost:65536", "http://user@localhost"] {
        assert!(Url::parse(text).is_err(), "{text}");
    }
    assert_eq!(split_target("http://localhost/a?b"), ("/a", "b"));
}
