//! Integration tests of the services on real PostgreSQL and RabbitMQ servers, which `make test` starts.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod accounts;
mod actions;
mod application;
mod billing;
mod browser;
mod catch_up;
mod channels;
mod chaos;
mod circuit_breaker;
mod clock_faults;
mod commands;
mod console;
mod credentials;
mod database;
mod deliveries;
mod deploy;
mod drafts;
mod erasure;
mod failover;
mod fuzz;
mod harness;
mod ingress;
mod layout;
mod lifecycles;
#[cfg(target_os = "linux")]
mod limits;
mod links;
mod outages;
mod outside;
mod properties;
mod provider_replies;
mod providers;
mod relay;
mod released;
mod rolling_updates;
mod schema;
mod sending;
mod setup;
mod stories;
mod stripe_api;
mod team;
mod telemetry;
mod thin_events;
mod upkeep;
