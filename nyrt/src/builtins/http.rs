//! HttpBox: a client and a server.

mod client;
mod headers;
mod response;
mod server;

use super::encoding::decode_utf8;
use super::prelude::*;
use crate::byte_buffer::Buffer;
use crate::object::Key;
use ny_http::Head;
use server::{Server, ServerState};
use std::cell::OnceCell;

/// A received message, of the class with this id.
pub struct Message<const CLASS_ID: u16> {
    head: Head,
    body: Strong<Native<Buffer>>,
    headers: OnceCell<Owned>,
    query: OnceCell<Owned>,
}

pub type Request = Message<{ ClassId::HTTP_REQUEST.0 }>;
pub type Response = Message<{ ClassId::HTTP_RESPONSE.0 }>;

// SAFETY: no other payload has either class, and `trace` visits each map once. A buffer holds no value.
unsafe impl<const CLASS_ID: u16> Payload for Message<CLASS_ID> {
    const CLASS: ClassId = ClassId(CLASS_ID);

    fn trace(&self, visit: &mut dyn FnMut(&Val)) {
        [&self.headers, &self.query]
            .into_iter()
            .filter_map(OnceCell::get)
            .for_each(|map| visit(map));
    }
}

entries! {
    /// Sends a [request](network.md#the-http-client) and waits for the whole response, whatever its status.
    HttpRequest: Global ["HttpBox.request"] (method: Str, url: Str)
        -> [Object(ClassId::HTTP_RESPONSE)] RAISES IO FRESH SUSPENDS
        = client::send_request(method.as_str(), url.as_str(), &Owned::NULL)?;
    /// The options are `headers`, `body` and `timeoutMs`.
    HttpRequestWithOptions: Global ["HttpBox.request"] (method: Str, url: Str, options: Any)
        -> [Object(ClassId::HTTP_RESPONSE)] RAISES READS_CONTENT IO FRESH SUSPENDS
        = client::send_request(method.as_str(), url.as_str(), options)?;
    /// A [server](network.md#the-http-server) that listens on an address. Port 0 picks a free one.
    HttpListen: Global ["HttpBox.listen"] (host: Str, port: Int)
        -> [Object(ClassId::HTTP_SERVER)] RAISES IO FRESH SUSPENDS = Server::listen(host, port, &Owned::NULL)?;
    /// The options are `idleTimeoutMs`, `maxBodyBytes` and `maxConnections`.
    HttpListenWithOptions: Global ["HttpBox.listen"] (host: Str, port: Int, options: Any)
        -> [Object(ClassId::HTTP_SERVER)] RAISES READS_CONTENT IO FRESH SUSPENDS = Server::listen(host, port, options)?;

    /// The port that it listens on.
    HttpPort: Method(HTTP_SERVER) ["port"] (server: Native<Server>) -> [Int] = i64::from(server.0.listener.port);
    /// Calls `handler(request)` in a task for each request, until the server is closed and every
    /// running handler has answered.
    HttpServe: Method(HTTP_SERVER) ["serve"] (server: Native<Server>, handler: Function) -> [Null];
    /// `serve`, after the prelude has checked `handler`.
    HttpRunServer: Internal [] (server: Native<Server>, handler: Callback) -> [Null] RAISES IO SUSPENDS
        = ServerState::serve(&server.0, handler)?;
    /// Stops listening, and closes the connections that have no request in progress.
    HttpClose: Method(HTTP_SERVER) ["close"] (server: Native<Server>) -> [Null] IO = server.0.close();

    /// The method, such as `GET`.
    HttpRequestMethod: Field(HTTP_REQUEST) ["method"] (request: Native<Request>) -> [Str]
        = request.head.get_request_line()[0];
    /// The path as it was sent, without the query.
    HttpRequestPath: Field(HTTP_REQUEST) ["path"] (request: Native<Request>) -> [Str] = request.split_target().0;
    /// A MapBox of the decoded parameters. The last of a repeated name wins.
    HttpRequestQuery: Field(HTTP_REQUEST) ["query"] (request: Native<Request>) -> [Any] = request.get_query();
    /// A MapBox with lower-case names.
    HttpRequestHeaders: Field(HTTP_REQUEST) ["headers"] (request: Native<Request>) -> [Any] = request.get_headers();
    /// The bytes of the body.
    HttpRequestBody: Field(HTTP_REQUEST) ["body"] (request: Native<Request>) -> [Object(ClassId::BUFFER)]
        = request.body.clone();
    /// The body as a String, without a leading BOM. Raises ValueError unless it is UTF-8.
    HttpRequestText: Method(HTTP_REQUEST) ["text"] (request: Native<Request>) -> [Str] RAISES IO
        = request.decode_text()?;

    /// The status code.
    HttpResponseStatus: Field(HTTP_RESPONSE) ["status"] (response: Native<Response>) -> [Int]
        = i64::from(response.head.get_status());
    /// A MapBox with lower-case names.
    HttpResponseHeaders: Field(HTTP_RESPONSE) ["headers"] (response: Native<Response>) -> [Any]
        = response.get_headers();
    /// The bytes of the body.
    HttpResponseBody: Field(HTTP_RESPONSE) ["body"] (response: Native<Response>) -> [Object(ClassId::BUFFER)]
        = response.body.clone();
    /// The body as a String, without a leading BOM. Raises ValueError unless it is UTF-8.
    HttpResponseText: Method(HTTP_RESPONSE) ["text"] (response: Native<Response>) -> [Str] RAISES IO
        = response.decode_text()?;
}

impl<const CLASS_ID: u16> Message<CLASS_ID> {
    fn create(head: Head, body: Vec<u8>) -> Strong<Native<Self>> {
        let body = Native::new(Buffer::from_bytes(body));
        Native::new(Self { head, body, headers: OnceCell::new(), query: OnceCell::new() })
    }

    fn split_target(&self) -> (&str, &str) {
        ny_http::split_target(self.head.get_request_line()[1])
    }

    fn get_headers(&self) -> Owned {
        self.headers.get_or_init(|| headers::collect_headers(&self.head).into()).clone()
    }

    fn get_query(&self) -> Owned {
        let decode = || {
            let map = Map::new();
            for (name, value) in ny_http::decode_query(self.split_target().1) {
                map.set(Key::str(&Str::new(&name)), (&*value).into());
            }
            map.into()
        };
        self.query.get_or_init(decode).clone()
    }

    fn decode_text(&self) -> RuntimeResult<Strong<Str>> {
        let bytes = self.body.bytes();
        decode_utf8(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
    }
}
