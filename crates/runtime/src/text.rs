//! Reads user-edited text files.

use std::io;
use std::path::Path;

/// Reads `path` as UTF-8, or in the encoding that its byte order mark specifies.
pub fn read_text_file(path: &Path) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(&std::fs::read(path)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8")),
    }
}
