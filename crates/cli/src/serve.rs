//! `billhook serve`.

use std::process::ExitCode;

use billhook_config::Settings;
use billhook_console::Console;
use billhook_ingress::Ingress;
use billhook_interpreter::Interpreter;
use billhook_mailer::Mailer;
use billhook_runtime::format_error_chain;
use billhook_runtime::shutdown::Shutdown;
use billhook_service::Process;

pub(crate) fn build_process(settings: &Settings) -> anyhow::Result<Process> {
    let (interpreter, mailer, console) = (Interpreter::new(settings)?, Mailer::new(settings)?, Console::new(settings)?);
    Process::with_all_services(
        settings,
        vec![Box::new(Ingress::new(settings)?), Box::new(interpreter), Box::new(mailer), Box::new(console)],
    )
}

/// Returns the error of each service that cannot start with `settings`. I/O errors, such as a port in use, are ignored,
/// since the service may already be running.
pub(crate) fn format_refusals(settings: &Settings) -> impl Iterator<Item = String> {
    let errors = [
        Ingress::new(settings).err(),
        Interpreter::new(settings).err(),
        Mailer::new(settings).err(),
        Console::new(settings).err(),
    ];
    errors.into_iter().flatten().filter(|error| !error.is::<std::io::Error>()).map(|error| format_error_chain(&*error))
}

pub(crate) async fn run(settings: &Settings) -> anyhow::Result<ExitCode> {
    let shutdown = Shutdown::on_signal()?;
    build_process(settings)?.run(shutdown).await?;
    Ok(ExitCode::SUCCESS)
}
