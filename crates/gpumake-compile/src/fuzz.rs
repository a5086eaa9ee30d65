//! The parsers of users' and tools' text, each as a function of any bytes that must not panic or
//! hang. The targets in `fuzz/` call them, and so do the seeded tests here.

use std::path::Path;

use gpumake_engine::Command;
use gpumake_toolchain::flags::windows_line;

use super::formats::depfile;
use super::formats::literals::Literals;
use super::formats::options_file::{self, OptionsFiles};
use super::formats::text::Marker;
use super::formats::windows_text;
use super::headers::has_include;
use super::headers::scan::IncludeScan;
use super::nvcc::dry_run::DryRun;
use super::{cc, cl, clang, nvcc};

/// An options file, and its words as a command line of gcc, of nvcc and of cl.
pub fn arguments(data: &[u8]) {
    let words = options_file::split(&String::from_utf8_lossy(data));
    // Below a device, no relative name is a file.
    let directory = Path::new("/dev/null");
    let _ = cc::Arguments::check_mode(&words);
    if let Ok(read) = cc::Arguments::read(&words, directory) {
        assert!(read.kept().any(|word| Path::new(word) == read.source));
        let _ = (read.setup_flags().is_probed(), read.records_lines());
    }
    let relative = Vec::from_iter(words.iter().map(|word| word.replace('/', "_")));
    let mut read = nvcc::arguments::Arguments::default();
    let taken = read.take(&relative, &mut OptionsFiles::new(directory));
    if taken.is_ok() && read.check().is_ok() {
        assert!(!read.inputs.is_empty());
        let _ = (read.output(), read.depfile(), read.depfile_target());
    }
    let words_of_cl = windows_line::split(&String::from_utf8_lossy(&windows_text::narrowed(data)));
    let command =
        Command::new("cl", directory).args(words_of_cl.iter().map(|it| it.replace('/', "-")));
    for flavour in [cl::Flavour::Microsoft, cl::Flavour::Clang] {
        let files = &mut OptionsFiles::new(directory);
        if let Ok(read) = cl::Arguments::of_compile(&command, flavour, files) {
            assert!(!read.output().as_os_str().is_empty() || read.source().file_name().is_none());
        }
    }
    IncludeScan::of_arguments(&Vec::from_iter(words.iter().map(Into::into)));
}

/// What `nvcc --dryrun` or `clang -###` prints.
pub fn dry_run(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    if let Ok(dry_run) = clang::dry_run::DryRun::read(&text) {
        assert!(dry_run.commands.iter().all(|words| !words.is_empty()));
    }
    let on_windows = nvcc::windows::dry_run::read(&text, Path::new("S:/scratch/"));
    for dry_run in [DryRun::read(&text), on_windows].into_iter().flatten() {
        assert!(dry_run.lines.len() <= data.split(|byte| *byte == b'\n').count());
    }
}

/// A depfile.
pub fn depfile(data: &[u8]) {
    let files = depfile::prerequisites(data);
    assert!(
        files
            .iter()
            .all(|file| !file.is_empty() && !file.contains(&b'\n'))
    );
}

/// A source file's directives.
pub fn include_scan(data: &[u8]) {
    let scan = IncludeScan::of(data);
    let in_macros = has_include::names_in_macros(&[&scan.macro_text]).unwrap_or_default();
    for name in [scan.included, scan.defined, scan.tested, in_macros].concat() {
        let bytes = name.path.as_os_str().as_encoded_bytes();
        assert!(!bytes.is_empty() && !bytes.contains(&0));
    }
}

/// Preprocessed source: its line markers and its literals.
pub fn line_markers(data: &[u8]) {
    cl::Listing::read(data);
    let mut literals = Literals::default();
    for line in data.split(|byte| *byte == b'\n') {
        literals.take(line);
        if let Some(marker) = Marker::read_either_form(line) {
            assert!(marker.number.iter().all(u8::is_ascii_digit));
            assert!(
                marker
                    .file()
                    .is_none_or(|file| file.as_os_str().len() < line.len())
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    /// Runs `parser` on texts made of its own `pieces`, which `|` separates, and stray bytes.
    fn survives(parser: fn(&[u8]), pieces: &str) {
        let pieces = Vec::from_iter(pieces.split('|').map(|piece| piece.as_bytes().to_vec()));
        let piece = prop_oneof![9 => prop::sample::select(pieces), 1 => any::<u8>().prop_map(|byte| vec![byte])];
        let mut runner = TestRunner::new(Config {
            cases: 3000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        });
        let test = |text: Vec<Vec<u8>>| {
            parser(&text.concat());
            Ok(())
        };
        runner
            .run(&prop::collection::vec(piece, 0..24), test)
            .unwrap();
    }

    #[test]
    fn arguments() {
        let pieces = " | | |-c|-o|-x|-MD|-MF|-D|-I|-Wp,|-optf|-dlink|-include|-odir|/c|/Fo|/Tp|--|k.c|k.cu|=|,|\"|'|\\|-|é";
        survives(super::arguments, pieces);
    }

    #[test]
    fn dry_runs() {
        let pieces = "#$ |\n#$ |\n \"| |CICC_PATH=|\"$CICC_PATH/cicc\" |rm |cl.exe > |cl.exe -Fo|\"\"%CICC_PATH%\\cicc\" |nvcc |gcc|\"|'|\\|$|#|=|é";
        survives(super::dry_run, pieces);
    }

    #[test]
    fn depfiles() {
        survives(super::depfile, "a|: |:| |\t|\\|\n|\r|$|#|é");
    }

    #[test]
    fn include_scans() {
        let pieces = "\n#|\n#define |\n#if |%:|??=|??/|include|__has_include|defined|H|x|(|)|,| |<|>|\"|'|/*|*/|//|\\|\n|\r";
        survives(super::include_scan, pieces);
    }

    #[test]
    fn line_markers() {
        survives(
            super::line_markers,
            "\n# 1 |\n#line |import|export |# |1| 3|\"|\\|x|7|R\"|(|)|'|asm|.inc|bin|\n| ",
        );
    }
}
