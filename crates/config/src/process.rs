//! The sections that configure a process: its connections, listeners and periodic jobs. `defaults.toml` describes each key.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use billhook_domain::{Mailbox, Money};
use billhook_runtime::telemetry::LogFormat;
use jiff::SignedDuration;
use url::Url;

use crate::Secret;
use crate::section::section;

section! {
    /// The top-level secrets.
    SecretSettings {} optional {
        secret_key: Vec<Secret> = (
            "one or more keys of 32 bytes in base64; make one with `openssl rand -base64 32`",
            |keys| !keys.is_empty() && keys.iter().all(|key| STANDARD.decode(key.expose()).is_ok_and(|key| key.len() == 32))
        ),
        admin_token: Secret = (
            "at least 16 characters long; make one with `openssl rand -hex 32`",
            |token| token.expose().len() >= 16
        ),
    }
}

section! {
    DatabaseSettings {
        max_connections: u32 = ("at least 2", |&count| count >= 2),
    } optional {
        url: Secret = ("like postgres://user:password@host/database", |url| has_scheme(url, ["postgres", "postgresql"])),
    }
}

section! {
    BrokerSettings {
        prefix: String = ("at most 100 bytes", |prefix| prefix.len() <= 100),
    } optional {
        url: Secret = ("like amqp://user:password@host/%2f", |url| has_scheme(url, ["amqp", "amqps"])),
        ca: PathBuf,
    }
}

section! {
    TemplateSettings {} optional {
        dir: PathBuf,
    }
}

section! {
    IngressSettings {
        listen: SocketAddr,
        link_life: SignedDuration,
    } optional {
        public_url: Url,
    }
}

section! {
    ConsoleSettings {
        listen: SocketAddr,
        session_life: Duration,
        proxy_user_header: String,
        proxy_support: Vec<String>,
        proxy_operators: Vec<String>,
    } optional {
        public_url: Url,
        trace_url: String = (
            "a URL that contains {trace_id}",
            |url| url.starts_with("http") && url.contains("{trace_id}")
        ),
        proxy_secret: Secret = (
            "at least 32 characters long; make one with `openssl rand -hex 32`",
            |secret| secret.expose().len() >= 32
        ),
    }
}

section! {
    CatchUpSettings {
        enabled: bool,
        // Every 5 minutes is 8,640 requests a month, of the 10,000 that Stripe allows the smallest account.
        every: Duration = (r#"at least "5m""#, |&interval| interval >= Duration::from_mins(5)),
        compare_every: Duration = (r#"at least "1h""#, |&interval| interval >= Duration::from_hours(1)),
    }
}

section! {
    RetentionSettings {
        events: Duration = (r#"at least "1d""#, |&period| period >= Duration::from_hours(24)),
        emails: Duration = (r#"at least "1d""#, |&period| period >= Duration::from_hours(24)),
    }
}

section! {
    AlertSettings {
        every: Duration = (r#"at least "1m""#, |&interval| interval >= Duration::from_mins(1)),
        failed_payment_above: Vec<Money>,
    } optional {
        to: Vec<Mailbox>,
    }
}

section! {
    FinanceSettings {
        to: Vec<Mailbox>,
    }
}

section! {
    HealthSettings {
        listen: SocketAddr,
        drain: Duration,
    }
}

section! {
    LogSettings {
        format: LogFormat,
    }
}

fn has_scheme(url: &Secret, schemes: [&str; 2]) -> bool {
    Url::parse(url.expose()).is_ok_and(|url| schemes.contains(&url.scheme()))
}
