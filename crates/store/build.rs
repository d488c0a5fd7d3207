fn main() {
    // `sqlx::migrate!` cannot tell Cargo that a migration was added.
    println!("cargo::rerun-if-changed=../../migrations");
    println!("cargo::rerun-if-env-changed=BILLHOOK_BUILD_DATABASE_URL");
}
