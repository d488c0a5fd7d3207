//! The default settings, as commented TOML that is also their reference.

use billhook_domain::Kind;

/// Returns `defaults.toml`, followed by the table of each kind whose descriptor has defaults.
pub fn format_defaults() -> String {
    let kinds = Kind::all().map(Kind::descriptor).filter(|descriptor| !descriptor.defaults.is_empty());
    let tables =
        kinds.map(|descriptor| format!("\n[messages.{}]\n{}\n", descriptor.kind, descriptor.defaults.join("\n")));
    include_str!("../defaults.toml").to_owned() + &tables.collect::<String>()
}
