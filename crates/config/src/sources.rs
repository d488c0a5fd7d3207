//! Flattens TOML and the environment into dotted names, each with its source location.

use std::collections::BTreeMap;
use std::path::Path;

use toml::de::{DeTable, DeValue};

use crate::error::CONVENTIONAL_VARIABLES;
use crate::{Error, Setting};

pub(crate) type Entries = BTreeMap<String, Entry>;

#[derive(Clone)]
pub(crate) struct Entry {
    /// A string, or an array of strings.
    pub value: config::Value,
    pub location: String,
}

impl Entry {
    /// Parses the value of the setting `name`.
    pub(crate) fn parse<T: Setting>(&self, name: &str) -> Result<T, Error> {
        crate::value::deserialize(self.value.clone()).map_err(|error| Error::InvalidValue {
            name: name.into(),
            location: self.location.clone(),
            problem: error.to_string(),
        })
    }
}

pub(crate) fn read_file(path: &Path) -> Result<String, Error> {
    billhook_runtime::text::read_text_file(path).map_err(|source| Error::Unreadable { path: path.to_owned(), source })
}

fn to_setting_name(variable: &str) -> Option<String> {
    if let Some((_, name)) = CONVENTIONAL_VARIABLES.iter().find(|(name, _)| *name == variable) {
        return Some((*name).to_owned());
    }
    let name = variable.strip_prefix("BILLHOOK_")?.replace("__", ".").to_lowercase();
    // Kubernetes adds variables such as BILLHOOK_INGRESS_PORT, so only the known top-level names count.
    (name.contains('.') || matches!(&*name, "delivery" | "test_recipients" | "secret_key" | "admin_token"))
        .then_some(name)
}

/// Returns the settings among `variables`. `suffix` follows a variable's name in its location.
pub(crate) fn parse_variables(
    variables: impl IntoIterator<Item = (String, String)>,
    suffix: &str,
) -> Result<Entries, Error> {
    let mut entries = Entries::new();
    for (variable, value) in variables.into_iter().filter(|(_, value)| !value.trim().is_empty()) {
        let file_stem = variable.strip_suffix("_FILE");
        let Some(name) = to_setting_name(file_stem.unwrap_or(&variable)) else { continue };
        let text = if file_stem.is_some() { read_file(Path::new(&value))? } else { value };
        entries.insert(name, Entry { value: text.trim().into(), location: format!("the variable {variable}{suffix}") });
    }
    Ok(entries)
}

/// Returns the settings in the variables file at `path`, if it is readable, and in the environment, which wins. Exports the
/// file's variables, since libraries read others such as OTEL_* and AWS_* themselves.
pub(crate) fn load_environment(path: &Path) -> Result<Entries, Error> {
    let environment =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let from_environment = parse_variables(environment, "")?;
    // A service manager may read a root-only file and pass its variables to an unprivileged process.
    let is_readable = path.is_file() && std::fs::File::open(path).is_ok();
    let text = if is_readable { read_file(path)?.replace("\r\n", "\n") } else { String::new() };
    let convert_error = |error| {
        let offset = if let dotenvy::Error::LineParse(line, _) = error { text.find(line.trim_end()) } else { None };
        Error::VariablesSyntax { path: path.to_owned(), line: text[..offset.unwrap_or(0)].matches('\n').count() + 1 }
    };
    let variables: Vec<_> =
        dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>().map_err(convert_error)?;
    dotenvy::from_read(text.as_bytes()).map_err(convert_error)?;
    let mut entries = parse_variables(variables, &format!(" in {}", path.display()))?;
    entries.extend(from_environment);
    Ok(entries)
}

pub(crate) fn parse_toml(file: &str, text: &str) -> Result<Entries, Error> {
    let table = DeTable::parse(text).map_err(|source| Error::Syntax { file: file.into(), source: Box::new(source) })?;
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let mut entries = Entries::new();
    let mut tables = vec![(String::new(), table.get_ref())];
    while let Some((prefix, table)) = tables.pop() {
        for (key, value) in table {
            let name = format!("{prefix}{}", key.get_ref());
            let location = format!("{file}, line {}", line_ends.partition_point(|&end| end < key.span().start) + 1);
            let value = match value.get_ref() {
                DeValue::Table(inner) => {
                    tables.push((format!("{name}."), inner));
                    continue;
                }
                DeValue::Array(items) => items
                    .iter()
                    .map(|item| format_scalar(item.get_ref()))
                    .collect::<Option<Vec<_>>>()
                    .map(config::Value::from),
                other => format_scalar(other).map(config::Value::from),
            };
            let Some(value) = value else {
                return Err(Error::InvalidValue {
                    name,
                    location,
                    problem: "cannot be a list of tables or of lists".into(),
                });
            };
            entries.insert(name, Entry { value, location });
        }
    }
    Ok(entries)
}

fn format_scalar(value: &DeValue<'_>) -> Option<String> {
    Some(match value {
        DeValue::String(text) => text.trim().to_owned(),
        DeValue::Integer(number) => number.to_string(),
        DeValue::Float(number) => number.to_string(),
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Datetime(time) => time.to_string(),
        DeValue::Array(_) | DeValue::Table(_) => return None,
    })
}
