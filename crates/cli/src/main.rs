fn main() -> std::process::ExitCode {
    billhook::run()
}
