//! `billhook audit`.

use std::io::Write;
use std::process::ExitCode;

use billhook_admin::audit::audit;
use billhook_config::Settings;

pub(crate) async fn run(settings: &Settings, as_json: bool) -> anyhow::Result<ExitCode> {
    let audit = audit(&crate::settings::connect_to_database(settings).await?).await?;
    let mut out = std::io::stdout().lock();
    if as_json {
        writeln!(out, "{}", serde_json::to_string(&audit)?)?;
    } else {
        for (title, counts) in [
            ("Events", &audit.events),
            ("Messages", &audit.messages),
            ("Deliveries", &audit.deliveries),
            ("Faults", &audit.faults),
        ] {
            writeln!(out, "{title}: {}", counts.values().sum::<i64>())?;
            counts.iter().try_for_each(|(name, count)| writeln!(out, "{count:>10}  {name}"))?;
        }
        writeln!(
            out,
            "{}",
            if audit.ok {
                "Every event and message is accounted for."
            } else {
                "Some events or messages are not accounted for."
            }
        )?;
    }
    Ok(if audit.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
