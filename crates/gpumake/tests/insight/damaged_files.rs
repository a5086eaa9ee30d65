//! Truncated and corrupt binaries get an error, never a panic or a huge allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::LazyLock;

use gpumake_report::kernels::{Block, Multiprocessor};
use gpumake_toolchain::binary::{self, Error, Format, Search};
use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::FileHeader;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::samples::{assert_contains, fatbin, printed, resources_cubin, run, small_object};
use crate::support::Cuda;

/// Every sample is under 100 KiB.
const ALLOCATION_LIMIT: usize = 4 << 20;

/// Sizes and offsets that overflow, or nearly do.
const EXTREMES: [u64; 6] = [0, 1, 1 << 30, u32::MAX as u64, u64::MAX - 15, u64::MAX];

thread_local! {
    static LARGEST_ALLOCATION: Cell<usize> = const { Cell::new(0) };
}

struct Watched;

#[allow(
    unsafe_code,
    reason = "an allocator is the only witness of a request that is never used"
)]
// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.set(LARGEST_ALLOCATION.get().max(layout.size()));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the pointer came from `System.alloc` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

/// One whole file of each kind, by name.
static SAMPLES: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    let sandbox = small_object();
    let codes = ["sm_80", "sm_90", "compute_90"];
    fatbin(
        &sandbox,
        Cuda::V13_0,
        "lz4",
        &codes,
        "--compress-all --compress-mode=speed",
    );
    fatbin(&sandbox, Cuda::V13_0, "plain", &codes, "--compress=false");
    fatbin(
        &sandbox,
        Cuda::V13_4,
        "bundle",
        &codes,
        "--compress-all --concat",
    );
    run(&sandbox, "ar", "rc archive small.o");
    sandbox.write("spills", resources_cubin().read("resources.cubin"));
    let names = [
        "small.o",
        "lz4",
        "plain",
        "bundle",
        "spills",
        "archive",
        "sm_80.ptx",
    ];
    names.map(|name| (name, sandbox.read(name))).into()
});

/// Reads all that the commands read, and gives the number of kernels.
fn read_everything(bytes: &[u8]) -> Result<usize, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    LARGEST_ALLOCATION.set(0);
    let result = binary::images_with(file.path(), Search::Everywhere)
        .and_then(|images| images.iter().map(count_kernels).sum());
    assert!(LARGEST_ALLOCATION.get() < ALLOCATION_LIMIT);
    result
}

fn count_kernels(image: &binary::Image) -> Result<usize, Error> {
    if image.format != Format::Cubin {
        return Ok(image.ptx()?.entries.len());
    }
    let kernels = image.cubin()?.kernels;
    for kernel in &kernels {
        binary::demangle(&kernel.symbol);
        let block = Block {
            threads: kernel.launch_bound().unwrap_or(1),
            registers: kernel.registers,
            shared_bytes: kernel.shared_bytes,
            barriers: kernel.barriers,
        };
        if let Some(multiprocessor) = Multiprocessor::of(image.arch) {
            assert!(multiprocessor.occupancy(block).percent <= 100.0);
        }
    }
    Ok(kernels.len())
}

fn overwrite(bytes: &mut [u8], offset: usize, with: &[u8]) {
    std::iter::zip(&mut bytes[offset..], with).for_each(|(byte, new)| *byte = *new);
}

#[test]
fn the_whole_samples_are_read() {
    for (name, bytes) in SAMPLES.iter() {
        assert_ne!(read_everything(bytes).unwrap(), 0, "{name}");
    }
}

#[test]
fn every_word_of_the_first_headers_may_hold_an_extreme() {
    let mut refused = 0;
    for (_, whole) in SAMPLES.iter() {
        for offset in (0..whole.len().min(256)).step_by(4) {
            for extreme in EXTREMES {
                let mut bytes = whole.clone();
                overwrite(&mut bytes, offset, &extreme.to_le_bytes());
                refused += usize::from(read_everything(&bytes).is_err());
            }
        }
    }
    assert!(refused > 500, "{refused}");
}

#[test]
fn sections_that_all_claim_the_same_bytes_are_refused() {
    const COPIES: u16 = 1000;
    for (name, section) in [
        ("small.o", ".nv_fatbin"),
        ("spills", ".nv.info._Z6callerPfi"),
    ] {
        let (_, whole) = SAMPLES.iter().find(|sample| sample.0 == name).unwrap();
        let header = FileHeader64::<LE>::parse(&**whole).unwrap();
        let table = header.sections(LE, &**whole).unwrap();
        let (_, repeated) = table.section_by_name(LE, section.as_bytes()).unwrap();
        let sections = object::bytes_of_slice(table.iter().as_slice());
        let copies = object::bytes_of(repeated).repeat(COPIES.into());
        let mut bytes = [whole, sections, &copies].concat();
        overwrite(&mut bytes, 40, &whole.len().to_le_bytes());
        overwrite(&mut bytes, 60, &(header.e_shnum(LE) + COPIES).to_le_bytes());
        let error = read_everything(&bytes).expect_err(name);
        assert_contains(&error.to_string(), "larger than the whole");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: ProptestConfig::default().cases * 8,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_truncated_file_never_gives_kernels(sample: Index, length: Index) {
        let (name, whole) = sample.get(&SAMPLES);
        // Only the last line break of a text or of an archive can go unnoticed.
        let result = read_everything(&whole[..length.index(whole.len() - 1)]);
        match *name {
            // These can be cut between their parts, which leaves a whole but empty file.
            "archive" | "sm_80.ptx" => prop_assert_eq!(result.unwrap_or(0), 0),
            _ => prop_assert!(result.is_err()),
        }
    }

    #[test]
    fn corruption_anywhere_is_survived(
        sample: Index,
        edits in prop::collection::vec(
            (any::<Index>(), prop_oneof![any::<u64>(), select(&EXTREMES)], 1..=8_usize),
            1..12,
        ),
    ) {
        let mut bytes = sample.get(&SAMPLES).1.clone();
        for (place, value, width) in edits {
            let offset = place.index(bytes.len());
            overwrite(&mut bytes, offset - offset % width, &value.to_le_bytes()[..width]);
        }
        prop_assert!(!matches!(read_everything(&bytes), Err(Error::Io(_))));
    }
}

#[test]
fn the_commands_name_the_file_and_what_is_wrong() {
    let sandbox = small_object();
    let object = sandbox.read("small.o");
    sandbox.write("half.o", &object[..object.len() / 2]);
    sandbox.write("empty.o", "");
    for command in ["inspect", "kernels"] {
        let error = |file| printed(&sandbox, &[command, file], 1);
        assert_contains(&error("half.o"), "half.o is truncated or corrupt");
        assert_contains(&error("empty.o"), "empty.o is not an ELF object");
    }
}
