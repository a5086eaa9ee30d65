//! Manifests, targets, builds, tests and installation.
//!
//! Data flows one way. A [`Request`] finds a [`Project`], whose manifest is resolved into targets
//! and planned into steps, which gives a [`Configured`] project. That can build its [`Goals`], run
//! a suite of [`runs`], or be installed. Every mistake in a manifest shows before the first step.
//!
//! This crate is internal to gpumake: its API may change in any release.

mod argument_paths;
mod build;
mod configured;
mod cuda_compiler;
mod dependencies;
mod downloads;
mod error;
mod expression;
mod files;
mod glob;
mod goals;
mod init;
mod install;
mod layout;
mod left_out;
mod listing;
mod machine;
pub mod manifest;
mod output_folder;
mod plan;
mod project;
mod python;
mod resolve;
mod resolved;
pub mod runs;
mod scope;
mod standard;
mod target;
mod tools;
pub mod tuning;
mod tuning_run;
mod unrecorded;
mod uses;
mod wheel;

pub use build::{Activity, Ending, Progress, Report, Summary};
pub use configured::{Configured, Goals};
pub use error::Error;
pub use init::{Template, init};
pub use install::{Built, Destination, Installation};
pub use layout::Layout;
pub use listing::{ListedAbsence, ListedOption, ListedTarget, Listing, Overview};
pub use project::{Project, Request};
pub use scope::Setting;
pub use target::Role;
pub use tuning_run::Tuning;
pub use unrecorded::UnrecordedInputs;
pub use wheel::{WheelBuild, WheelContents};
