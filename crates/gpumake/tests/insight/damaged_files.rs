//! Truncated and corrupt binaries get an error, never a panic or a huge allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::LazyLock;

use gpumake_report::kernels::{Block, ComputeUnit, Multiprocessor};
use gpumake_toolchain::arch::Arch;
use gpumake_toolchain::binary::{self, Architecture, Error, Format, Search};
use object::LittleEndian as LE;
use object::elf::FileHeader64;
use object::read::elf::FileHeader;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::amd::samples::{BARE, compile, in_version_1_with_zlib, sources};
use crate::samples::{assert_contains, fatbin, printed, resources_cubin, run, small_object};
use crate::support::Cuda;
use crate::support::clang::Clang;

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
    let nvidia = names.map(|name| (name, sandbox.read(name)));
    nvidia.into_iter().chain(amd_samples()).collect()
});

fn amd_samples() -> Vec<(&'static str, Vec<u8>)> {
    let sandbox = sources();
    let samples = [
        ("hip.o", Clang::Hip22, ""),
        ("code object", Clang::Hip22, BARE),
        ("hip bundle", Clang::Hip22, "--cuda-device-only"),
        (
            "zstd bundle",
            Clang::Hip22,
            "--cuda-device-only --offload-compress",
        ),
        ("rdc.o", Clang::Hip22, "-fgpu-rdc"),
        ("offloading.o", Clang::Hip22NewDriver, "-fgpu-rdc"),
    ];
    let mut samples = Vec::from(samples.map(|(name, clang, flags)| {
        compile(
            &sandbox,
            clang,
            "gfx90a",
            &format!("{flags} one.hip -o out"),
        );
        (name, sandbox.read("out"))
    }));
    run(
        &sandbox,
        "objcopy",
        "--dump-section .llvm.offloading=binaries out",
    );
    samples.push(("offload binaries", sandbox.read("binaries")));
    samples.push(("zlib bundle", in_version_1_with_zlib(&samples[2].1)));
    samples
}

fn sample(name: &str) -> &'static [u8] {
    &SAMPLES.iter().find(|sample| sample.0 == name).unwrap().1
}

/// Reads all that the commands read, and gives the number of kernels. Bitcode counts as one.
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
    match (image.format, image.arch) {
        (Format::Cubin, Architecture::Nvidia(arch)) => count_nvidia_kernels(image, arch),
        (Format::CodeObject, Architecture::Amd(target)) => {
            let kernels = image.code_object()?.kernels;
            let units = kernels
                .iter()
                .filter_map(|it| ComputeUnit::of(target.processor, it));
            for unit in units {
                assert!(unit.occupancy(unit.best_block_size(), 0).percent <= 100.0);
            }
            Ok(kernels.len())
        }
        (Format::Bitcode, _) => image.contents().map(|_| 1),
        _ => Ok(image.ptx()?.entries.len()),
    }
}

fn count_nvidia_kernels(image: &binary::Image, arch: Arch) -> Result<usize, Error> {
    let kernels = image.cubin()?.kernels;
    for kernel in &kernels {
        binary::demangle(&kernel.symbol);
        let block = Block {
            threads: kernel.launch_bound().unwrap_or(1),
            registers: kernel.registers,
            shared_bytes: kernel.shared_bytes,
            barriers: kernel.barriers,
        };
        if let Some(multiprocessor) = Multiprocessor::of(arch) {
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
        ("hip.o", ".hip_fatbin"),
        ("code object", ".note"),
    ] {
        let whole = sample(name);
        let header = FileHeader64::<LE>::parse(whole).unwrap();
        let table = header.sections(LE, whole).unwrap();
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

#[test]
fn a_bundle_whose_entries_share_bytes_is_refused() {
    let id = b"hipv4-amdgcn-amd-amdhsa--gfx90a";
    let code = sample("code object");
    let numbers = [4096, code.len() as u64, id.len() as u64].map(u64::to_le_bytes);
    let entries = [numbers.as_flattened(), id].concat().repeat(2);
    let mut bytes = [
        &b"__CLANG_OFFLOAD_BUNDLE__"[..],
        &2_u64.to_le_bytes(),
        &entries,
    ]
    .concat();
    bytes.resize(4096, 0);
    bytes.extend(code);
    let error = read_everything(&bytes).unwrap_err();
    assert_contains(&error.to_string(), "entries of a bundle overlap");
}

#[test]
fn a_compressed_bundle_is_expanded_without_being_held_in_memory() {
    let mut padded = sample("hip bundle").to_vec();
    padded.resize(2 * ALLOCATION_LIMIT, 0);
    assert_eq!(
        read_everything(&in_version_1_with_zlib(&padded)).unwrap(),
        1
    );
    overwrite(&mut padded, 24, &300_000_u64.to_le_bytes());
    let error = read_everything(&in_version_1_with_zlib(&padded)).unwrap_err();
    assert_contains(&error.to_string(), "a bundle claims 300000 entries");
}

#[test]
fn metadata_that_is_endless_or_nests_without_end_is_refused() {
    let whole = sample("code object");
    let start = gpumake_engine::search::find(whole, "amdhsa.kernels").unwrap() - 2;
    let endless = b"\x81\xaeamdhsa.kernels\xdd\xff\xff\xff\xff".to_vec();
    let nested = [&b"\x81\xa1x"[..], &[0x91; 200]].concat();
    for (metadata, problem) in [(endless, "metadata is malformed"), (nested, "depth limit")] {
        let mut bytes = whole.to_vec();
        overwrite(&mut bytes, start, &metadata);
        assert_contains(&read_everything(&bytes).unwrap_err().to_string(), problem);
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
