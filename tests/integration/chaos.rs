//! A short run of `make chaos`.

#[test]
fn no_fault_type_causes_a_lost_duplicate_or_stale_email() -> std::io::Result<()> {
    let mut trial = std::process::Command::new(env!("CARGO_BIN_EXE_billhook-trials"));
    assert!(trial.args("chaos --events 2000 --faults 19".split(' ')).status()?.success());
    Ok(())
}
