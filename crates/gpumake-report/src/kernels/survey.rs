//! Gathers the kernels in files and folders, each once.
//!
//! A build's folder holds the same code several times: in an object, in the archive made of it, and
//! in each program that links the archive. The object best shows where a kernel comes from, so the
//! other copies are left out. Relocatable code is the exception: only its linked copy has the final
//! resource use.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use gpumake_toolchain::binary::{self, Architecture, Error, Format, Image, Search};
use walkdir::{DirEntry, WalkDir};

use super::foreign::is_cmake_probe_folder;
use super::{Launch, Row};
use crate::inspect::named_images;

/// The kernels in some files, and what could not be counted.
#[derive(Debug, Default)]
pub struct Survey {
    /// The kernels, by name, architecture and file.
    pub rows: Vec<Row>,
    /// By format, the code of files and archive members that have no machine code.
    pub without_machine_code: BTreeMap<Format, Uncounted>,
    /// Why files that were found in a folder could not be read.
    pub unreadable: Vec<Error>,
}

/// GPU code of one format that has no figures.
#[derive(Debug, Default)]
pub struct Uncounted {
    /// The files that hold it.
    pub files: BTreeSet<PathBuf>,
    /// The names of its architectures.
    pub archs: BTreeSet<String>,
}

/// The kind of file that a kernel was found in, with the closest to its source first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Object,
    DeviceCode,
    Linked,
}

impl Survey {
    /// Reads each file, which must be a binary, and every binary below each folder.
    pub fn of(paths: &[PathBuf], launch: Launch) -> Result<Self, Error> {
        let mut collector = Collector::new(launch);
        for path in paths {
            if path.is_dir() {
                // Relative names keep a baseline valid when the folder is moved or renamed.
                for file in files_below(path) {
                    collector.add_if_binary(&file, file.strip_prefix(path).unwrap_or(&file));
                }
            } else {
                collector.add(path, path, &named_images(path, Search::Registered)?)?;
            }
        }
        Ok(collector.finish())
    }

    /// Reads those of a build's outputs that are binaries.
    ///
    /// A device link is often not among them: CMake runs it without the launcher, and a build may
    /// have had no need to repeat it. Relocatable code is then read from its linked copy in `folder`.
    pub fn of_outputs(files: &[PathBuf], folder: &Path, launch: Launch) -> Self {
        let mut survey = Collector::of_files(files.iter().cloned(), launch).finish();
        if survey.rows.iter().any(|row| row.relocatable) {
            let nearby = Collector::of_files(files_below(folder), launch);
            survey.rows = with_linked_copies(survey.rows, nearby.found);
        }
        survey
    }
}

struct Collector {
    launch: Launch,
    /// The kernels of each file.
    found: Vec<(Origin, Vec<Row>)>,
    survey: Survey,
}

impl Collector {
    fn new(launch: Launch) -> Self {
        Self {
            launch,
            found: Vec::new(),
            survey: Survey::default(),
        }
    }

    fn of_files(files: impl Iterator<Item = PathBuf>, launch: Launch) -> Self {
        let mut collector = Self::new(launch);
        files.for_each(|file| collector.add_if_binary(&file, &file));
        collector
    }

    /// Adds a file, unless it is of a kind that holds no GPU code.
    fn add_if_binary(&mut self, path: &Path, shown: &Path) {
        match binary::images(path).and_then(|images| self.add(path, shown, &images)) {
            Ok(()) | Err(Error::Unrecognised(_)) => {}
            Err(error) => self.survey.unreadable.push(error),
        }
    }

    fn finish(self) -> Survey {
        let mut rows = without_copies(self.found);
        sort(&mut rows);
        Survey {
            rows,
            ..self.survey
        }
    }

    fn add(&mut self, path: &Path, shown: &Path, images: &[Image]) -> Result<(), Error> {
        let origin = match path.extension().and_then(|extension| extension.to_str()) {
            Some("o" | "obj") => Origin::Object,
            Some("cubin" | "fatbin" | "co" | "hsaco" | "hipfb") => Origin::DeviceCode,
            _ => Origin::Linked,
        };
        let mut rows = Vec::new();
        for images in images.chunk_by(|a, b| a.member == b.member) {
            let mut file = shown.to_owned();
            if let Some(member) = &images[0].member {
                file.as_mut_os_string().push(format!("({member})"));
            }
            let has_machine_code = images.iter().any(|image| image.format.is_machine_code());
            for image in images {
                rows.extend(Row::all_in(image, &file, self.launch)?);
                if !has_machine_code {
                    let code = (self.survey.without_machine_code.entry(image.format)).or_default();
                    code.files.insert(file.clone());
                    code.archs.insert(image.arch_name());
                }
            }
        }
        self.found.push((origin, rows));
        Ok(())
    }
}

/// The files below a folder, in order, except those in hidden folders, Python environments and
/// CMake's probes.
fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_skipped = |entry: &DirEntry| {
        entry.depth() > 0
            && entry.file_type().is_dir()
            && (entry.file_name().as_encoded_bytes().starts_with(b".")
                && entry.file_name() != ".libs"
                || entry.path().join("pyvenv.cfg").exists()
                || is_cmake_probe_folder(entry.path()))
    };
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    walk.filter_entry(move |entry| !is_skipped(entry))
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(DirEntry::into_path)
}

fn sort(rows: &mut [Row]) {
    rows.sort_by(|a, b| (&a.name, a.arch, &a.file).cmp(&(&b.name, b.arch, &b.file)));
}

/// Replaces each relocatable row with its linked copy in `files`, where there is one.
///
/// Linking does not change a kernel's code size, which distinguishes its copy from those of other
/// configurations. Of several matches, the one in the nearest folder is used.
fn with_linked_copies(rows: Vec<Row>, files: Vec<(Origin, Vec<Row>)>) -> Vec<Row> {
    let code = |row: &Row| (row.symbol.clone(), row.arch, row.code_bytes);
    let mut copies = HashMap::<_, Vec<_>>::new();
    for (origin, rows) in files {
        for row in rows.into_iter().filter(|row| !row.relocatable) {
            copies.entry(code(&row)).or_default().push((origin, row));
        }
    }
    let linked = |row: &Row| {
        let nearness = |copy: &Row| {
            let parts = copy.file.iter().zip(&row.file);
            parts.take_while(|(one, other)| one == other).count()
        };
        let copies = copies.get(&code(row)).filter(|_| row.relocatable)?.iter();
        let (_, copy) = copies.min_by_key(|(origin, copy)| (Reverse(nearness(copy)), *origin))?;
        Some(copy.clone())
    };
    let mut rows = Vec::from_iter(rows.into_iter().map(|row| linked(&row).unwrap_or(row)));
    sort(&mut rows);
    // The objects that instantiate one template share its linked copy.
    rows.dedup();
    rows
}

fn without_copies(mut files: Vec<(Origin, Vec<Row>)>) -> Vec<Row> {
    let identity = |row: &Row| -> (String, Architecture) { (row.symbol.clone(), row.arch) };
    let rows = files.iter().flat_map(|(_, rows)| rows);
    let linked: HashSet<_> = rows.filter(|row| !row.relocatable).map(identity).collect();
    files.sort_by_key(|&(origin, _)| origin);

    let mut first_files = HashMap::new();
    let mut kept = Vec::new();
    for (file, (origin, rows)) in files.into_iter().enumerate() {
        for row in rows {
            if row.relocatable && linked.contains(&identity(&row)) {
                continue;
            }
            let code = (
                identity(&row),
                row.registers,
                row.stack_bytes,
                row.shared_bytes,
                row.code_bytes,
            );
            if *first_files.entry(code).or_insert(file) == file || origin == Origin::Object {
                kept.push(row);
            }
        }
    }
    kept
}
