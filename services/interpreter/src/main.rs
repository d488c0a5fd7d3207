fn main() -> std::process::ExitCode {
    billhook_service::main(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_DESCRIPTION"), |settings| {
        Ok(Box::new(billhook_interpreter::Interpreter::new(settings)?))
    })
}
