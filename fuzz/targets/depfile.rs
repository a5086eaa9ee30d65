#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| gpumake_compile::fuzz::depfile(data));
