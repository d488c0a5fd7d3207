//! Tests that emails are true for real billing setups.

mod forecasts;
mod model;
mod services;
mod years;
