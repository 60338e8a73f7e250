//! The protocol's framing: each message is JSON after a header with its length.

use std::io::{self, BufRead, Read, Write};

use serde_json::Value;

const LONGEST_MESSAGE: u64 = 16 << 20;
const LONGEST_HEADER: u64 = 1 << 12;

/// `None` at the end of the input. After a message that cannot be read, the next header is found again.
pub fn receive(input: &mut impl BufRead) -> Option<Result<Value, String>> {
    let (mut length, mut has_headers) = (None, false);
    loop {
        let mut line = Vec::new();
        input.by_ref().take(LONGEST_HEADER).read_until(b'\n', &mut line).ok().filter(|&read| read > 0)?;
        let line = String::from_utf8_lossy(&line).trim().to_ascii_lowercase();
        if line.is_empty() && has_headers {
            break;
        }
        has_headers |= !line.is_empty();
        length = line.rsplit_once("content-length:").map_or(length, |(_, number)| number.trim().parse::<u64>().ok());
    }
    let Some(length) = length.filter(|&length| length <= LONGEST_MESSAGE) else {
        return Some(Err(format!("A message needs a Content-Length of at most {LONGEST_MESSAGE}.")));
    };
    let mut body = vec![0; length as usize];
    input.read_exact(&mut body).ok()?;
    Some(serde_json::from_slice(&body).map_err(|why| format!("The message is not JSON: {why}.")))
}

#[derive(Default)]
pub struct Outbox {
    sent: u64,
}

impl Outbox {
    /// An editor that has left closes the input too, which ends the adapter.
    pub fn send(&mut self, mut message: Value) {
        self.sent += 1;
        message["seq"] = self.sent.into();
        let (body, mut out) = (message.to_string(), io::stdout().lock());
        _ = write!(out, "Content-Length: {}\r\n\r\n{body}", body.len()).and_then(|()| out.flush());
    }
}
