//! The README, the manual and `--help` say what the program does.

#[path = "../support/mod.rs"]
mod support;

mod cmake_examples;
mod completions;
mod help;
mod links;
mod manifests;
mod names;
mod pages;
mod reader;
mod reference;
mod shell;
mod shell_examples;
