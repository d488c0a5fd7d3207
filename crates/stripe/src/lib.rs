//! All code that depends on Stripe's formats: signatures, a reader for every API version, and the API client.

pub mod api;
mod envelope;
mod read;
pub mod signature;
pub mod synthetic_event;
pub mod thin;

pub use envelope::{AccountResolver, read_envelope};
pub use read::{ReadError, read_event};
