fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../proto");
    #[cfg(feature = "rabbitmq")]
    prost_build::compile_fds(protox::compile(["billhook/v1/work.proto"], ["../../proto"])?)?;
    Ok(())
}
