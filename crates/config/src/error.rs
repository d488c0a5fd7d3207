//! The errors of loading the settings.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}", path.display())]
    Unreadable { path: PathBuf, source: std::io::Error },
    #[error("{file} is not valid TOML")]
    Syntax { file: String, source: Box<toml::de::Error> },
    /// The line's text is omitted, since it may hold a secret.
    #[error("{}, line {line}: expected NAME=value, with quotes around a value that contains spaces", path.display())]
    VariablesSyntax { path: PathBuf, line: usize },
    #[error("{location}: there is no setting `{name}`; {advice}")]
    UnknownName { name: String, location: String, advice: String },
    #[error("{location}: `{name}` {problem}")]
    InvalidValue { name: String, location: String, problem: String },
    #[error("`{name}` is not set; put it in the settings file, or set {}", to_variable_name(name))]
    Missing { name: String },
    #[error("cannot deserialize the settings")]
    Deserialization(#[from] config::ConfigError),
}

/// The conventional environment variables, each with the setting that it sets.
pub(crate) const CONVENTIONAL_VARIABLES: [(&str, &str); 4] = [
    ("DATABASE_URL", "database.url"),
    ("AMQP_URL", "broker.url"),
    ("STRIPE_WEBHOOK_SECRET", "stripe.webhook_secret"),
    ("STRIPE_API_KEY", "stripe.api_key"),
];

fn to_variable_name(name: &str) -> String {
    match CONVENTIONAL_VARIABLES.iter().find(|(_, setting)| *setting == name) {
        Some((variable, _)) => (*variable).to_owned(),
        None => format!("BILLHOOK_{}", name.replace('.', "__").to_uppercase()),
    }
}
