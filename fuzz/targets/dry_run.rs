#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| gpumake_toolchain::compile::fuzz::dry_run(data));
