//! Finds the events in a file: single ones, arrays, Stripe's list replies or JSON Lines, in any mix.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

/// An event's JSON, with its file and line.
#[derive(Debug)]
pub struct RecordedEvent<'a> {
    pub file: &'a str,
    pub line: usize,
    /// `None` means that the event arrives at its `created` time.
    pub received_at: Option<Timestamp>,
    pub body: &'a [u8],
}

/// Input that cannot be simulated, with its file and line.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{file}, line {line}: {problem}")]
pub struct InputError {
    pub file: String,
    pub line: usize,
    pub problem: String,
}

#[derive(Deserialize)]
struct EventContainer<'a> {
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    event: Option<&'a RawValue>,
    received_at: Option<&'a RawValue>,
}

struct EventFileParser<'a> {
    file: &'a str,
    text: &'a str,
    /// The last byte offset and its line number. Values are visited in order, so each line is counted once.
    counted: (usize, usize),
    found: Vec<Result<RecordedEvent<'a>, InputError>>,
}

pub fn parse_events<'a>(file: &'a str, text: &'a str) -> Vec<Result<RecordedEvent<'a>, InputError>> {
    let mut parser = EventFileParser { file, text, counted: (0, 1), found: Vec::new() };
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
        rest = match values.next() {
            Some(Ok(value)) => {
                parser.parse_events(value, true);
                &rest[values.byte_offset()..]
            }
            failure => {
                let problem = match failure.and_then(Result::err) {
                    Some(error) if error.is_eof() => "the JSON value that begins here is incomplete".to_owned(),
                    error => format!(
                        "the JSON value that begins here has a syntax error on its line {}",
                        error.map_or(1, |error| error.line())
                    ),
                };
                parser.record_error(rest, problem);
                // Resume at the next line that starts with `{`, which suits both JSON Lines and pretty-printed events.
                rest.find("\n{").map_or("", |at| &rest[at..])
            }
        }
        .trim_start();
    }
    parser.found
}

impl<'a> EventFileParser<'a> {
    fn get_line_number(&mut self, part: &str) -> usize {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        let (from, line) = self.counted;
        self.counted = (offset, line + self.text[from..offset].matches('\n').count());
        self.counted.1
    }

    fn record_error(&mut self, part: &str, problem: String) {
        let line = self.get_line_number(part);
        self.found.push(Err(InputError { file: self.file.into(), line, problem }));
    }

    fn parse_events(&mut self, value: &'a RawValue, may_be_list: bool) {
        let container: Option<EventContainer<'a>> =
            value.get().starts_with('{').then(|| serde_json::from_str(value.get()).ok()).flatten();
        let list = container
            .as_ref()
            .map_or(Some(value), |container| container.data)
            .filter(|list| list.get().starts_with('['));
        if let Some(items) =
            list.filter(|_| may_be_list).and_then(|list| serde_json::from_str::<Vec<&RawValue>>(list.get()).ok())
        {
            return items.into_iter().for_each(|item| self.parse_events(item, false));
        }
        let (event, received_at) = container.and_then(|c| Some((c.event?, c.received_at))).unwrap_or((value, None));
        let seconds = received_at.map(|at| at.get().parse::<f64>().ok().filter(|at| (0.0..2e11).contains(at)));
        let received_at = match seconds.map(|seconds| Timestamp::from_second(seconds? as i64).ok()) {
            Some(None) => {
                return self.record_error(value.get(), "`received_at` must be a number of Unix seconds".into());
            }
            at => at.flatten(),
        };
        let line = self.get_line_number(value.get());
        self.found.push(Ok(RecordedEvent { file: self.file, line, received_at, body: event.get().as_bytes() }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_parses_every_format_and_resumes_after_a_syntax_error() {
        let text = "{\"id\":1}\r\n\r\n{\"id\":\n{\"received_at\": 7, \"event\": {\"id\":2}}\n\
                    [{\"id\":3},\n {\"id\":4}]\n{\"object\": \"list\", \"data\": [{\"id\":5}]}\n{\"received_at\": \"noon\", \"event\": {}}";
        let actual = parse_events("f", text).into_iter().map(|found| match found {
            Ok(a) => {
                format!("{} {:?} {}", a.line, a.received_at.map(Timestamp::as_second), String::from_utf8_lossy(a.body))
            }
            Err(error) => error.to_string(),
        });
        let expected = [
            "1 None {\"id\":1}",
            "f, line 3: the JSON value that begins here has a syntax error on its line 3",
            "4 Some(7) {\"id\":2}",
            "5 None {\"id\":3}",
            "6 None {\"id\":4}",
            "7 None {\"id\":5}",
            "f, line 8: `received_at` must be a number of Unix seconds",
        ];
        assert_eq!(actual.collect::<Vec<_>>(), expected);
    }
}
