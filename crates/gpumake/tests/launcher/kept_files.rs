//! `--keep` gives all of nvcc's intermediate files, on a hit too, and its PTX can be compiled further.

use std::collections::BTreeMap;

use crate::harness::{KERNEL, TWO_ARCHS, files_in, nvcc};
use crate::support::{Cuda, Sandbox};

fn a_hit_brings_back_every_file(cuda: Cuda) {
    for flags in [
        &format!("-c -MD {TWO_ARCHS}"),
        "-dc --keep-dir kept",
        "-ptx",
        "-fatbin --keep-dir kept",
    ] {
        let sandbox = Sandbox::with(cuda);
        sandbox.write("src/k.cu", "#include \"k.h\"\n");
        sandbox.write("src/k.h", KERNEL);
        let take = || {
            let files = files_in(&sandbox.path("build")).into_iter();
            let files = BTreeMap::from_iter(files.map(|it| (it.clone(), sandbox.read(it))));
            let _ = std::fs::remove_dir_all(sandbox.path("build"));
            std::fs::create_dir_all(sandbox.path("build/kept")).unwrap();
            files
        };
        take();
        let call = nvcc(&sandbox, &format!("--keep ../src/k.cu {flags}")).within("build");
        call.run().assert_built();
        let built = take();
        call.run().assert_hit();
        let restored = take();
        assert_eq!(
            Vec::from_iter(restored.keys()),
            Vec::from_iter(built.keys())
        );
        assert!(restored == built && built.len() > 1, "{flags}");
        sandbox.write("src/k.h", KERNEL.replace('2', "3"));
        call.run().assert_built();
    }
}

on_toolkits!(a_hit_brings_back_every_file);

fn ptx_is_a_source_like_any_other(cuda: Cuda) {
    let sandbox = Sandbox::with(cuda);
    for (factor, verdict) in [("2", "built"), ("3", "built"), ("2", "hit")] {
        sandbox.write("k.cu", KERNEL.replace('2', factor));
        nvcc(&sandbox, "-ptx -arch=sm_80 k.cu").run();
        for mode in ["-cubin", "-fatbin", "-dc"] {
            let call = nvcc(&sandbox, &format!("{mode} -arch=sm_80 k.ptx -o out"));
            assert_eq!(call.check(&["out"]).calls(verdict), 1, "{mode}");
        }
    }
}

on_toolkits!(ptx_is_a_source_like_any_other);

#[test]
fn options_that_only_move_temporary_files_change_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", KERNEL);
    nvcc(&sandbox, "-c k.cu").run();
    nvcc(&sandbox, "-c k.cu --objdir-as-tempdir")
        .run()
        .assert_hit();
    nvcc(&sandbox, "-c k.cu --keep-dir .").run();
    assert_eq!(files_in(&sandbox.path("")).len(), 2);
}
