//! File systems whose attributes can hide a change.

use crate::harness::{Counts, call};
use crate::support::Sandbox;

#[test]
fn a_hit_has_a_network_file_system_ask_its_server_about_each_file() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "#include \"x.h\"\n");
    sandbox.write("x.h", "int value;\n");
    let call = call(&sandbox, "gcc", "-c k.c");
    call.run();
    let calls = call.system_calls("statx");
    Counts::take(&sandbox).assert_hit();
    for file in ["k.c\"", "x.h\"", "cc1\""] {
        let is_fresh = |line: &str| line.contains(file) && line.contains("AT_STATX_FORCE_SYNC");
        assert!(calls.lines().any(is_fresh), "{file}: {calls}");
    }
}

#[test]
fn two_images_with_fixed_times_are_told_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("k.c", "#include \"image/x.h\"\n");
    sandbox.write("image/x.h", "");
    for value in [1, 2] {
        sandbox.write("files/x.h", format!("int value = {value};\n"));
        let pack = format!("mksquashfs files {value}.img -quiet -all-time 1000 -mkfs-time 1000");
        sandbox.command("sh").args(["-c", &pack]).assert().success();
    }
    let in_image = |value, line: &str| {
        let mut unshare = sandbox.process("unshare");
        unshare.args([
            "-m",
            "sh",
            "-c",
            &format!("mount -o loop {value}.img image && {line}"),
        ]);
        unshare.status().unwrap().success()
    };
    if !in_image(1, "true") {
        return crate::support::skip("it cannot mount an image");
    }
    for (value, verdict) in [(1, "built"), (2, "built"), (1, "hit")] {
        assert!(in_image(
            value,
            "gpumake gcc -c k.c -o ours.o && gcc -c k.c && cmp k.o ours.o"
        ));
        assert_eq!(Counts::take(&sandbox).calls(verdict), 1);
    }
}
