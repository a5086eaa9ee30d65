//! The manual's CMake code builds a program that runs.

use crate::pages::{Page, assert_none};
use crate::reader::Reader;

const VERSION: &str = "cmake_minimum_required(VERSION 3.24)\n";

/// What an excerpt takes for granted.
const PROJECT: &str = "project(app C)\nadd_executable(app app.c)\n";

const BUILD: &str = "gpumake cmake-module > cmake/Gpumake.cmake && gpumake install --prefix prefix
    cmake -B build -DCMAKE_PREFIX_PATH=$PWD/prefix && cmake --build build && build/app";

#[test]
fn each_block_builds_its_program() {
    let pages = Page::all();
    let blocks = Vec::from_iter(pages.iter().flat_map(|page| page.blocks_in("cmake")));
    assert!(!blocks.is_empty());
    let reader = Reader::new();
    assert_none(blocks.iter().filter_map(|text| {
        let project = if text.contains("project(") {
            ""
        } else {
            PROJECT
        };
        reader.start_afresh();
        reader.sandbox.write("main.cu", "int main() {}\n");
        reader
            .sandbox
            .write("CMakeLists.txt", [VERSION, project, text].concat());
        reader.enter(BUILD).err()
    }));
}
